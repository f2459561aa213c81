"""Keeps one comment up to date on a GitHub pull request or a GitLab merge request."""

from dataclasses import dataclass
from itertools import count
from urllib.parse import quote

import httpx
import msgspec

from dbt_reach.ci import http
from dbt_reach.report import markdown
from dbt_reach.result.report import Report

_PAGE_SIZE = 100


@dataclass(frozen=True)
class Thread:
    """The two hosts' comment APIs differ only in these."""

    api_url: str
    comments_path: str
    edit_path: str
    edit_method: str


def github(api_url: str, repository: str, number: int) -> Thread:
    issues = f"/repos/{quote(repository)}/issues"
    return Thread(api_url.rstrip("/"), f"{issues}/{number}/comments", f"{issues}/comments", "PATCH")


def gitlab(api_url: str, project: str, number: int) -> Thread:
    notes = f"/projects/{quote(project, safe='')}/merge_requests/{number}/notes"
    return Thread(api_url.rstrip("/"), notes, notes, "PUT")


class _Account(msgspec.Struct):
    id: int | None = None
    type: str | None = None


class _Comment(msgspec.Struct):
    id: int
    body: str | None = None
    user: _Account | None = None
    author: _Account | None = None


def publish(
    report: Report, thread: Thread, token: str, key: str | None = None, transport: httpx.BaseTransport | None = None
) -> str:
    """Returns "posted" or "updated". There is one comment per `key`, which defaults to the dbt project's name."""
    marker = f"<!-- dbt-reach:{quote(key or report.project, safe='')[:200]} -->"
    body = {"body": f"{marker}\n{markdown.render(report)}"}
    with http.client(transport) as client:
        existing = _find(client, thread, token, marker)
        if existing is None:
            http.request(client, "POST", thread.api_url + thread.comments_path, token, json=body)
            return "posted"
        http.request(client, thread.edit_method, f"{thread.api_url}{thread.edit_path}/{existing}", token, json=body)
        return "updated"


def _find(client: httpx.Client, thread: Thread, token: str, marker: str) -> int | None:
    for page in count(1):
        query = {"per_page": _PAGE_SIZE, "page": page}
        response = http.request(client, "GET", thread.api_url + thread.comments_path, token, params=query)
        comments = http.decode(response, list[_Comment])
        for comment in comments:
            if (comment.body or "").startswith(marker) and _is_ours(client, thread, token, comment):
                return comment.id
        if len(comments) < _PAGE_SIZE:
            break
    return None


def _is_ours(client: httpx.Client, thread: Thread, token: str, comment: _Comment) -> bool:
    """Anyone can paste the marker, and could then rewrite a verdict that we put in their comment."""
    writer = comment.user or comment.author or _Account()
    try:
        return writer.id == http.decode(http.request(client, "GET", f"{thread.api_url}/user", token), _Account).id
    except http.DeliveryError:
        return writer.type != "User"  # the token of a GitHub workflow or app has no user, and writes as a bot
