"""Keeps one comment up to date on a GitHub pull request or a GitLab merge request."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import quote

import httpx
import msgspec

from dbt_reach.ci import http, shown_stakes
from dbt_reach.report import markdown
from dbt_reach.result.report import Report

_MARKER = "<!-- dbt-reach:"


@dataclass(frozen=True)
class Thread:
    """A pull request in its host's API. The two hosts' comments differ only in these."""

    api_url: str
    request_path: str
    comments_path: str
    edit_path: str
    edit_method: str


def github(api_url: str, repository: str, number: int) -> Thread:
    root = f"/repos/{quote(repository)}"
    comments = f"{root}/issues/{number}/comments"
    return Thread(api_url.rstrip("/"), f"{root}/pulls/{number}", comments, f"{root}/issues/comments", "PATCH")


def gitlab(api_url: str, project: str, number: int) -> Thread:
    request = f"/projects/{quote(project, safe='')}/merge_requests/{number}"
    return Thread(api_url.rstrip("/"), request, f"{request}/notes", f"{request}/notes", "PUT")


class Account(msgspec.Struct):
    id: int | None = None
    type: str | None = None
    login: str | None = None
    username: str | None = None

    @property
    def handle(self) -> str | None:
        return self.login or self.username


class Comment(msgspec.Struct):
    id: int
    body: str | None = None
    user: Account | None = None
    author: Account | None = None
    created_at: datetime | None = None
    system: bool = False
    """GitLab wrote it, to record an event."""


def publish(
    report: Report, thread: Thread, token: str, key: str | None = None, transport: httpx.BaseTransport | None = None
) -> str:
    """Returns "posted" or "updated". There is one comment per `key`, which defaults to the dbt project's name."""
    marker = f"{_MARKER}{quote(key or report.project, safe='')[:200]} -->"
    with http.client(transport) as client:
        existing = next(ours(client, thread, token, marker), None)
        hidden = f"{marker}\n{shown_stakes.line(report, existing.body if existing else None, datetime.now(UTC))}"
        body = {"body": hidden + markdown.render(report, max_bytes=markdown.MAX_BYTES - len(hidden))}
        if existing is None:
            http.request(client, "POST", thread.api_url + thread.comments_path, token, json=body)
            return "posted"
        http.request(client, thread.edit_method, f"{thread.api_url}{thread.edit_path}/{existing.id}", token, json=body)
        return "updated"


def comments(client: httpx.Client, thread: Thread, token: str) -> Iterator[Comment]:
    return http.listing(client, thread.api_url + thread.comments_path, token, list[Comment])


def ours(client: httpx.Client, thread: Thread, token: str, marker: str = _MARKER) -> Iterator[Comment]:
    """The reports that were posted with this token; by default under any key."""
    for comment in comments(client, thread, token):
        if (comment.body or "").startswith(marker) and _is_ours(client, thread, token, comment):
            yield comment


def _is_ours(client: httpx.Client, thread: Thread, token: str, comment: Comment) -> bool:
    """Anyone can paste the marker, and could then rewrite a verdict that we put in their comment."""
    writer = comment.user or comment.author or Account()
    try:
        return writer.id == http.decode(http.request(client, "GET", f"{thread.api_url}/user", token), Account).id
    except http.DeliveryError:
        return writer.type == "Bot"  # the token of a GitHub workflow or app has no user
