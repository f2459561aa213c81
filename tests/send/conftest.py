import json
import os

import msgspec
import pytest
from click.testing import CliRunner

from dbt_reach.cli import main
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
