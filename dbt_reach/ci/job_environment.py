"""Finds the pull request that a CI job runs for, from the variables that GitHub Actions and GitLab CI set."""

import os
import re
from typing import NamedTuple

import msgspec

from dbt_reach.ci import comment, http
from dbt_reach.files import store

_QUEUED = re.compile(r"/pr-(\d+)-[0-9a-f]+$")


class PullRequest(NamedTuple):
    host: str
    api_url: str
    repository: str | None
    number: int | None
    link: str | None
    commit: str | None
    """The branch's commit that the job assesses, which is not the merge commit that it has checked out."""

    def thread(self) -> comment.Thread:
        if not (self.repository and self.number):
            raise http.DeliveryError("the pull request is unknown. Pass --repo and --pr.")
        locate = comment.github if self.host == "github" else comment.gitlab
        return locate(self.api_url, self.repository, self.number)

    def token(self, purpose: str) -> str:
        variable = f"{self.host.upper()}_TOKEN"
        if not (token := os.environ.get(variable)):
            raise http.DeliveryError(f"set {variable} to a token that may {purpose}.")
        return token


class _Head(msgspec.Struct):
    sha: str


class _Numbered(msgspec.Struct):
    number: int
    html_url: str | None = None
    head: _Head | None = None


class _MergeGroup(msgspec.Struct):
    head_ref: str


class _Event(msgspec.Struct):
    pull_request: _Numbered | None = None
    merge_group: _MergeGroup | None = None


def host() -> str | None:
    if os.environ.get("GITHUB_ACTIONS"):
        return "github"
    return "gitlab" if os.environ.get("GITLAB_CI") else None


def pull_request(host: str) -> PullRequest:
    return _github() if host == "github" else _gitlab()


def _github() -> PullRequest:
    event = _Event()
    if path := os.environ.get("GITHUB_EVENT_PATH"):
        event = store.decode(store.read(path), _Event, path, "a GitHub event", "Check $GITHUB_EVENT_PATH.")
    found = event.pull_request
    # A merge queue's event names its pull request only in its branch: gh-readonly-queue/main/pr-12-<commit>.
    if event.merge_group and (queued := _QUEUED.search(event.merge_group.head_ref)):
        found = _Numbered(int(queued[1]))
    return PullRequest(
        host="github",
        api_url=os.environ.get("GITHUB_API_URL") or "https://api.github.com",
        repository=os.environ.get("GITHUB_REPOSITORY"),
        number=found.number if found else None,
        link=found.html_url if found else None,
        commit=found.head.sha if found and found.head else None,
    )


def _gitlab() -> PullRequest:
    number, project_url = os.environ.get("CI_MERGE_REQUEST_IID", ""), os.environ.get("CI_MERGE_REQUEST_PROJECT_URL")
    # In a merged results pipeline, CI_COMMIT_SHA is the merge.
    commit = os.environ.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or os.environ.get("CI_COMMIT_SHA")
    return PullRequest(
        host="gitlab",
        api_url=os.environ.get("CI_API_V4_URL") or "https://gitlab.com/api/v4",
        # In a fork's pipeline, CI_PROJECT_ID is the fork.
        repository=os.environ.get("CI_MERGE_REQUEST_PROJECT_ID") or os.environ.get("CI_PROJECT_ID"),
        number=int(number) if number.isdecimal() else None,
        link=f"{project_url}/-/merge_requests/{number}" if project_url else None,
        commit=commit if number else None,
    )
