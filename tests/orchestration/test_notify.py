"""`notify` actions reach Slack once, in a run of their own."""

import json

import dagster as dg
import httpx
import pytest

from dbt_reach import demo
from dbt_reach.dagster import SlackResource
from dbt_reach.dagster.notify import post_to_slack
from tests.orchestration.deployment import HARMFUL, HARMLESS

SENSOR, JOB = "dbt_reach_notifications", "dbt_reach_notify"


def slack(posted, archived=()):
    def answer(request):
        message = json.loads(request.content)
        if message["channel"] in archived:
            return httpx.Response(200, json={"ok": False, "error": "is_archived"})
        posted.append(message)
        return httpx.Response(200, json={"ok": True})

    class Mocked(SlackResource):
        def transport(self):
            return httpx.MockTransport(answer)

    return Mocked(token="xoxb-test", dagster_url="https://dagster.example.com/")


def test_a_failed_check_still_notifies_and_only_once(site):
    posted = []
    site.load(slack=slack(posted))
    assert site.assess("8", HARMLESS).success
    assessed = site.assess("7", HARMFUL)
    assert (assessed.success, posted) == (False, [])
    (request,) = site.requests(SENSOR)
    assert site.launch(request, JOB).success
    assert [message["channel"] for message in posted] == ["#data"]
    assert f"https://dagster.example.com/runs/{assessed.run_id}" in json.dumps(posted)
    assert site.requests(SENSOR) == []

    site.assess("7", HARMFUL)  # CI runs again for the same commit
    assert site.run(JOB).success
    assert len(posted) == 1


def test_a_retry_sends_only_what_did_not_arrive(site, tmp_path):
    second_target = '      - {type: notify, channel: slack, target: "#finance", message: "look"}\n'
    (tmp_path / "policy.yml").write_text(demo.POLICY.read_text() + second_target)
    posted = []
    site.load(settings={"policy": str(tmp_path / "policy.yml")}, slack=slack(posted)).assess("7", HARMFUL)
    resources = {"dbt_reach": site.defs.resources["dbt_reach"], "dbt_reach_slack": slack(posted, ["#finance"])}
    with pytest.raises(dg.Failure, match="is_archived"):
        post_to_slack(dg.build_op_context(resources=resources))
    assert site.run(JOB).success
    assert [message["channel"] for message in posted] == ["#data", "#finance"]
