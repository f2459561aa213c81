"""Fetches a pull request's approvals from GitHub or GitLab, so that the gate itself can stay offline."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

import httpx
import msgspec

from dbt_reach.ci import comment, http, shown_stakes
from dbt_reach.ci.comment import Account, Thread
from dbt_reach.result.approvals import Approval, Approvals

_GITLAB_APPROVAL_NOTE = "approved this merge request"


class _Given(NamedTuple):
    reviewer: str
    commit: str
    at: datetime


class _Head(msgspec.Struct):
    sha: str


class _Request(msgspec.Struct):
    """GitHub gives `user` and `head`; GitLab gives `author` and `sha`."""

    user: Account | None = None
    head: _Head | None = None
    author: Account | None = None
    sha: str | None = None


class _Review(msgspec.Struct):
    state: str
    user: Account | None = None
    commit_id: str | None = None
    submitted_at: datetime | None = None


class _Approver(msgspec.Struct):
    user: Account


class _ApprovalState(msgspec.Struct):
    approved_by: list[_Approver] = []


class _Push(msgspec.Struct):
    head_commit_sha: str
    created_at: datetime


def fetch(
    host: str, thread: Thread, token: str, commit: str | None = None, transport: httpx.BaseTransport | None = None
) -> Approvals:
    """The approvals that stand now. `commit` is the one that is assessed; by default the pull request's newest."""
    with http.client(transport) as client:
        request = http.decode(http.request(client, "GET", thread.api_url + thread.request_path, token), _Request)
        author = (request.user or request.author or Account()).handle
        commit = commit or (request.head.sha if request.head else request.sha)
        if not (author and commit):
            raise http.DeliveryError("the answer names no author or no commit. Check the address.")
        given = list(_on_github(client, thread, token) if host == "github" else _on_gitlab(client, thread, token))
        reports = comment.ours(client, thread, token) if given else ()
        shown = [found for report in reports if (found := shown_stakes.read(report.body))]
    approvals = [
        Approval(reviewer=one.reviewer, commit=one.commit, covers=shown_stakes.covered_at(one.at, shown))
        for one in given
    ]
    return Approvals(commit=commit, author=author, approvals=approvals)


def _on_github(client: httpx.Client, thread: Thread, token: str) -> Iterator[_Given]:
    """Reviews come oldest first. A person's last decision stands, and a mere comment is no decision."""
    decisions = {}
    for review in http.listing(client, f"{thread.api_url}{thread.request_path}/reviews", token, list[_Review]):
        if review.user and review.user.handle and review.state not in ("COMMENTED", "PENDING"):
            decisions[review.user.handle] = review
    for handle, review in decisions.items():
        if review.state == "APPROVED" and review.commit_id and review.submitted_at:
            yield _Given(handle, review.commit_id, review.submitted_at)


def _on_gitlab(client: httpx.Client, thread: Thread, token: str) -> Iterator[_Given]:
    """An approval names no commit, and can outlive a push. It is of the last push before its system note."""
    url = thread.api_url + thread.request_path
    state = http.decode(http.request(client, "GET", f"{url}/approvals", token), _ApprovalState)
    approvers = {approver.user.handle for approver in state.approved_by}
    if not approvers:
        return
    approved_at: dict[str, datetime] = {}
    for note in comment.comments(client, thread, token):
        handle = note.author and note.author.handle
        if note.system and note.body == _GITLAB_APPROVAL_NOTE and handle and handle in approvers and note.created_at:
            approved_at[handle] = max(note.created_at, approved_at.get(handle, note.created_at))
    pushes = sorted(http.listing(client, f"{url}/versions", token, list[_Push]), key=lambda push: push.created_at)
    for handle, at in approved_at.items():
        if earlier := [push for push in pushes if push.created_at <= at]:
            yield _Given(handle, earlier[-1].head_commit_sha, at)
