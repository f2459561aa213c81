import json
import re

import httpx
import pytest

from dbt_reach.ci import slack
from tests.report.reports import TROUBLESOME_NAMES, blocked, notifying


def deliver(report, answer=lambda sent: httpx.Response(200, json={"ok": True}), **credentials):
    posted = []

    def handle(request):
        posted.append(json.loads(request.content))
        return answer(posted[-1])

    return slack.deliver(report, transport=httpx.MockTransport(handle), **credentials), posted


def texts(payload):
    return [block["text"]["text"] for block in payload["blocks"] if block["type"] == "section"]


def test_each_slack_target_gets_one_message():
    report = notifying(("slack", "#a", "one"), ("slack", "#b", "two"), ("Slack", "#a", "three"), ("email", "x", "four"))
    failures, posted = deliver(report, token="t")
    assert failures == []
    assert {payload["channel"]: texts(payload)[1:] for payload in posted} == {"#a": ["one", "three"], "#b": ["two"]}


def test_nothing_is_sent_without_a_notification():
    assert deliver(blocked(), token="t") == ([], [])


def test_one_refusal_does_not_stop_the_rest():
    def answer(sent):
        return httpx.Response(200, json={"ok": sent["channel"] == "#b", "error": "channel_not_found"})

    failures, posted = deliver(notifying(("slack", "#a", "x"), ("slack", "#b", "x")), answer, token="t")
    assert failures == ["Slack #a was not delivered: Slack answered channel_not_found."]
    assert len(posted) == 2


def refuse(sent):
    raise httpx.ConnectError("https://hooks.test/secret")


@pytest.mark.parametrize("answer", [refuse, lambda sent: httpx.Response(500, text="secret")])
def test_a_failed_webhook_is_tried_once_and_its_address_stays_secret(answer):
    (failure,), posted = deliver(notifying(("slack", "#a", "x")), answer, webhook_url="https://hooks.test/secret")
    assert "secret" not in failure
    assert len(posted) == 1


def test_missing_credentials_are_a_failure():
    (failure,), _ = deliver(notifying(("slack", "#a", "x")))
    assert "SLACK_BOT_TOKEN" in failure


def test_many_long_messages_fit_slacks_limits():
    _, (payload,) = deliver(notifying(*(("slack", "#a", f"{n}{'&' * 5000}") for n in range(500))), token="t")
    assert len(payload["blocks"]) <= 50
    assert max(map(len, texts(payload))) <= 3000


@pytest.mark.parametrize("name", TROUBLESOME_NAMES)
def test_names_stay_text(name):
    _, (payload,) = deliver(notifying(("slack", name, name)), webhook_url="https://hooks.test/x")
    assert not re.search(r"<|://|@\w|www\.", json.dumps(payload))
    assert '"type": "mrkdwn"' not in json.dumps(payload)


def test_the_link_to_the_report_is_whole():
    _, (payload,) = deliver(notifying(("slack", "#a", "x")), token="t", link="https://www.host.test/runs?a=1&b=2")
    assert payload["blocks"][-1]["elements"][-1]["text"] == "<https://www.host.test/runs?a=1&amp;b=2|See the report>"
