"""Finds the pull request that a CI job runs for, from the variables that GitHub Actions and GitLab CI set."""

import os
from typing import NamedTuple

import msgspec

from dbt_reach.files import store


class PullRequest(NamedTuple):
    api_url: str
    repository: str | None
    number: int | None
    link: str | None
    token_variable: str


class _Numbered(msgspec.Struct):
    number: int
    html_url: str | None = None


class _Event(msgspec.Struct):
    pull_request: _Numbered | None = None


def host() -> str | None:
    if os.environ.get("GITHUB_ACTIONS"):
        return "github"
    return "gitlab" if os.environ.get("GITLAB_CI") else None


def pull_request(host: str) -> PullRequest:
    return _github() if host == "github" else _gitlab()


def _github() -> PullRequest:
    found = None
    if path := os.environ.get("GITHUB_EVENT_PATH"):
        found = store.decode(store.read(path), _Event, path, "a GitHub event", "Check $GITHUB_EVENT_PATH.").pull_request
    return PullRequest(
        api_url=os.environ.get("GITHUB_API_URL") or "https://api.github.com",
        repository=os.environ.get("GITHUB_REPOSITORY"),
        number=found.number if found else None,
        link=found.html_url if found else None,
        token_variable="GITHUB_TOKEN",
    )


def _gitlab() -> PullRequest:
    number, project_url = os.environ.get("CI_MERGE_REQUEST_IID", ""), os.environ.get("CI_MERGE_REQUEST_PROJECT_URL")
    return PullRequest(
        api_url=os.environ.get("CI_API_V4_URL") or "https://gitlab.com/api/v4",
        # In a fork's pipeline, CI_PROJECT_ID is the fork.
        repository=os.environ.get("CI_MERGE_REQUEST_PROJECT_ID") or os.environ.get("CI_PROJECT_ID"),
        number=int(number) if number.isdecimal() else None,
        link=f"{project_url}/-/merge_requests/{number}" if project_url else None,
        token_variable="GITLAB_TOKEN",
    )
