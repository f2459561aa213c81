"""Delivers a policy's `notify` actions to Slack."""

from collections import defaultdict
from typing import Any

import httpx
import msgspec

from dbt_reach.ci import http
from dbt_reach.core import escape
from dbt_reach.report import wording
from dbt_reach.result.report import Report

_POST_MESSAGE = "https://slack.com/api/chat.postMessage"
# Slack takes 50 blocks in a message, and 3,000 characters in a block.
_MAX_MESSAGES = 20
_MAX_CHARACTERS = 2900


class _Answer(msgspec.Struct):
    ok: bool
    error: str = "no reason given"


def pending(report: Report) -> dict[str, list[str]]:
    """The messages for each Slack target."""
    by_target = defaultdict(list)
    for notification in report.policy_verdict.notifications if report.policy_verdict else ():
        if notification.channel.lower() == "slack":
            by_target[notification.target].append(notification.message)
    return by_target


def deliver(
    report: Report,
    *,
    token: str | None = None,
    webhook_url: str | None = None,
    link: str | None = None,
    transport: httpx.BaseTransport | None = None,
) -> list[str]:
    """Posts one message per target, and returns a sentence for each that failed.

    A bot `token` posts to the target itself. Without one, `webhook_url` posts to the channel that the webhook
    belongs to. `link` is the address of the pull request or the run.
    """
    failures = []
    with http.client(transport) as client:
        for target, messages in pending(report).items():
            try:
                _post(client, target, _payload(report, target, messages, link), token, webhook_url)
            except http.DeliveryError as error:
                failures.append(escape.terminal(f"Slack {target or 'message'} was not delivered: {error}"))
    return failures


def _post(client: httpx.Client, target: str, payload: dict[str, Any], token: str | None, webhook: str | None) -> None:
    if token:
        response = http.request(client, "POST", _POST_MESSAGE, token, json=payload | {"channel": target})
        answer = http.decode(response, _Answer)
        if not answer.ok:
            raise http.DeliveryError(f"Slack answered {answer.error}.")
    elif webhook:
        http.request(client, "POST", webhook, None, json=payload)
    else:
        raise http.DeliveryError("set SLACK_BOT_TOKEN or SLACK_WEBHOOK_URL.")


def _payload(report: Report, target: str, messages: list[str], link: str | None) -> dict[str, Any]:
    title = f"{report.verdict.upper()} in {report.project}: {wording.headline(report)}"
    texts = [title, *filter(str.strip, messages[:_MAX_MESSAGES])]
    if rest := messages[_MAX_MESSAGES:]:
        texts.append(f"and {len(rest):,} more")
    # In plain_text, Slack finds no formatting, link or mention.
    blocks: list[dict[str, Any]] = [
        {
            "type": "section",
            "text": {"type": "plain_text", "text": escape.slack(text)[:_MAX_CHARACTERS], "emoji": False},
        }
        for text in texts
    ]
    footer = [{"type": "plain_text", "text": escape.slack(f"dbt-reach, for {target or 'this channel'}")[:200]}]
    if address := escape.web_address(link):
        footer.append({"type": "mrkdwn", "text": f"<{address.replace('&', '&amp;')}|See the report>"})
    blocks.append({"type": "context", "elements": footer})
    return {"text": escape.slack(title), "blocks": blocks, "mrkdwn": False, "unfurl_links": False}
