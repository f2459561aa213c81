from types import SimpleNamespace

import pytest

from dbt_reach.ci import http
from tests.report.reports import blocked, notifying, report, wide
from tests.send.hosts import TOKEN, Host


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


@pytest.mark.parametrize("host", ["gitlab"], indirect=True)
def test_a_short_page_is_not_the_last(host, send):
    for _ in range(100):
        host.add("An internal note", {"id": 2})
    host.hidden = 30
    send(blocked())
    send(report())
    assert len(host.comments) == 101


@pytest.mark.parametrize(
    ("body", "headers", "waits"),
    [
        ({}, {"Retry-After": "7"}, [7]),
        ({}, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1020"}, [20]),
        ({"message": "You have exceeded a secondary rate limit."}, {}, [60]),
        ({}, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "4000"}, []),
        ({"message": "Resource not accessible by integration"}, {"X-RateLimit-Remaining": "900"}, []),
    ],
    ids=["retry-after", "primary", "secondary", "resets too late", "no permission"],
)
@pytest.mark.parametrize("host", ["github"], indirect=True)
def test_a_403_is_retried_only_when_it_is_a_rate_limit(host, send, monkeypatch, body, headers, waits):
    waited = []
    monkeypatch.setattr(http, "time", SimpleNamespace(sleep=waited.append, time=lambda: 1000))
    host.faults = [(403, body, headers)]
    assert (send(blocked()).exit_code, waited) == (0 if waits else 2, waits)
