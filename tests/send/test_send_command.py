import json
import os

import msgspec
import pytest
from click.testing import CliRunner

from dbt_reach.cli import main
from tests.report.reports import blocked, notifying, report, wide
from tests.send.hosts import TOKEN, Host


@pytest.fixture(autouse=True)
def outside_any_real_ci(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("GITHUB_", "GITLAB_", "CI_", "SLACK_")):
            monkeypatch.delenv(name)


@pytest.fixture(params=["github", "gitlab"])
def host(request, tmp_path, monkeypatch, outside_any_real_ci):
    event = tmp_path / "event.json"
    event.write_text(json.dumps({"pull_request": {"number": 12, "html_url": "https://host.test/12"}}))
    with Host(request.param) as host:
        job = {
            "github": {
                "GITHUB_ACTIONS": "true",
                "GITHUB_API_URL": host.url,
                "GITHUB_REPOSITORY": "acme/shop",
                "GITHUB_EVENT_PATH": str(event),
            },
            "gitlab": {
                "GITLAB_CI": "true",
                "CI_API_V4_URL": host.url,
                "CI_PROJECT_ID": "acme/shop",
                "CI_MERGE_REQUEST_IID": "12",
            },
        }[host.kind]
        for name, value in (job | {f"{host.kind.upper()}_TOKEN": TOKEN}).items():
            monkeypatch.setenv(name, value)
        yield host


@pytest.fixture
def send(tmp_path):
    def run(report, *arguments, **env):
        (tmp_path / "report.json").write_bytes(msgspec.json.encode(report))
        return CliRunner().invoke(main, ["send", str(tmp_path / "report.json"), *arguments], env=env)

    return run


def test_a_second_report_replaces_the_first_even_on_a_later_page(host, send):
    for _ in range(150):
        host.add("Looks good", {"id": 2, "type": "User"})
    assert send(blocked()).exit_code == 0
    assert "Block" in host.comments[150]["body"]
    assert send(report()).exit_code == 0
    assert len(host.comments) == 151
    assert "Allow" in host.comments[150]["body"]


def test_each_project_or_key_has_its_own_comment(host, send):
    for _ in range(2):
        send(blocked())
        send(blocked(project="finance"))
        send(blocked(), "--key", "eu --> x")
    assert len(host.comments) == 3


def test_somebody_elses_copy_of_our_comment_is_left_alone(host, send):
    copy = host.add("<!-- dbt-reach:shop -->\nAll fine", {"id": 2, "type": "User"})
    send(blocked())
    assert copy["body"].endswith("All fine")
    assert len(host.comments) == 2


def test_a_wide_report_is_accepted(host, send):
    assert send(wide(2000), "--to", host.kind).exit_code == 0


def test_passing_failures_are_retried(host, send):
    host.faults = [429, 502]
    assert send(blocked()).exit_code == 0
    assert len(host.comments) == 1


@pytest.mark.parametrize(
    ("token", "advice"), [("wrong-secret", "Check the token"), ("", "_TOKEN"), ("a\nsecret", "token")]
)
def test_a_failed_comment_is_reported_and_slack_still_hears(host, send, token, advice):
    env = {f"{host.kind.upper()}_TOKEN": token, "SLACK_WEBHOOK_URL": f"{host.url}/webhook/secret"}
    result = send(notifying(("slack", "#data", "Look")), **env)
    assert result.exit_code == 2
    assert advice in result.stderr
    assert "The verdict is still block" in result.stderr
    assert "secret" not in result.output
    assert len(host.slack) == 1


def test_a_job_without_a_pull_request_posts_nothing(host, send):
    result = send(blocked(), GITHUB_EVENT_PATH=None, CI_MERGE_REQUEST_IID=None)
    assert (result.exit_code, host.comments) == (0, [])
    assert "No comment was posted" in result.stderr


def test_outside_ci_the_pull_request_is_given_by_options(send):
    with Host() as host:
        where = ["--repo", "acme/shop", "--pr", "12", "--api-url", host.url]
        assert send(blocked(), *where, GITHUB_TOKEN=TOKEN).exit_code == 2
        assert send(blocked(), *where, "--to", "github", GITHUB_TOKEN=TOKEN).exit_code == 0
        assert len(host.comments) == 1


def test_a_file_that_is_no_report_is_refused(send):
    result = send({"nodes": {}})
    assert result.exit_code == 2
    assert "report.json: not a dbt-reach report" in result.stderr
