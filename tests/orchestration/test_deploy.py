"""`@gated`, the refusal of a deploy that is not behind the gate, and the Metabase sync after it."""

import dagster as dg
import httpx
import pytest

from dbt_reach.core.errors import ReachError
from dbt_reach.dagster import DEPLOY_GATE, PULL_REQUESTS, gated
from dbt_reach.dagster.asset_keys import IMPACT_REPORT
from dbt_reach.dagster.example import ExampleMetabase, example_metabase
from dbt_reach.demo import metabase
from tests.orchestration.deployment import HARMFUL, HARMLESS, explanation, materialized


class Release(dg.ConfigurableResource):
    channel: str


class Notes(dg.Config):
    text: str = "none"


def bare(ran):
    @dg.asset(partitions_def=PULL_REQUESTS)
    def deploy():
        ran.append("deploy")

    return deploy


def with_everything(ran):
    @dg.asset(partitions_def=PULL_REQUESTS, check_specs=[dg.AssetCheckSpec("live", asset="deploy")])
    def deploy(context: dg.AssetExecutionContext, config: Notes, release: Release):
        assert (context.asset_key.path, config.text, release.channel) == (["deploy"], "none", "stable")
        ran.append("deploy")
        return dg.MaterializeResult(check_results=[dg.AssetCheckResult(passed=True)])

    return deploy


def several(ran):
    specs = [dg.AssetSpec("deploy"), dg.AssetSpec("announced", deps=["deploy"])]

    @dg.multi_asset(specs=specs, partitions_def=PULL_REQUESTS, can_subset=True)
    def deploy(context):
        ran.append("deploy")
        yield from (
            dg.MaterializeResult(asset_key=spec.key) for spec in specs if spec.key in context.selected_asset_keys
        )

    return deploy


def patched_afterwards(ran):
    return bare(ran).map_asset_specs(lambda spec: spec.merge_attributes(deps=[DEPLOY_GATE]))


def behind_the_report(ran):
    return dg.asset(name="deploy", deps=[IMPACT_REPORT], partitions_def=PULL_REQUESTS)(lambda: ran.append("deploy"))


@pytest.mark.parametrize("make", [bare, with_everything, several, patched_afterwards])
def test_a_gated_asset_runs_only_for_a_passing_commit_however_it_is_launched(site, make):
    ran = []
    deploy = gated(make(ran))
    site.load(dg.Definitions(assets=[deploy], resources={"release": Release(channel="stable")}), deploy=[deploy])
    blocked = site.assess("7", HARMFUL)
    assert [event.step_key for event in blocked.all_events if event.is_step_start] == ["dbt_reach__impact_report"]
    assert "The gate is shut" in explanation(site.alone(dg.AssetKey("deploy"), "7"))
    assert ran == []
    assert site.assess("8", HARMLESS).success
    assert site.alone(dg.AssetKey("deploy"), "8").success
    assert ran == ["deploy", "deploy"]


@pytest.mark.parametrize("make", [bare, several, patched_afterwards, behind_the_report])
@pytest.mark.parametrize("by_key", [False, True])
def test_a_deploy_that_would_not_wait_for_the_gate_is_refused_at_load(empty, make, by_key):
    deploy = make([])
    with pytest.raises(Exception, match=r"assess_pull_request|would not wait for the gate") as refused:
        empty.load(dg.Definitions(assets=[deploy]), deploy=list(deploy.keys) if by_key else [deploy])
        dg.Definitions.validate_loadable(empty.defs)
    assert "@gated" in f"{refused.value} {refused.value.__cause__}"


@pytest.mark.parametrize("by_key", [False, True])
def test_an_asset_may_wait_for_the_gate_through_another_of_the_job(empty, by_key):
    first = gated(bare([]))
    second = dg.asset(name="second", deps=[first], partitions_def=PULL_REQUESTS)(lambda: None)
    own = dg.Definitions(assets=[first, second])
    empty.load(own, deploy=[second.key, first.key] if by_key else [second, first])
    dg.Definitions.validate_loadable(empty.defs)
    with pytest.raises(ReachError, match="has second"):
        empty.load(own, deploy=[second])


def test_what_cannot_be_wrapped_is_refused():
    @dg.asset
    async def waits():
        pass

    with pytest.raises(ReachError, match="async"):
        gated(waits)
    with pytest.raises(ReachError, match="above @asset"):
        gated(lambda: None)


def test_metabase_is_synced_after_a_deploy_and_only_then(site):
    events = []

    def answer(request):
        if request.method != "POST":
            return metabase.transport().handle_request(request)
        events.append(request.url.path)
        return httpx.Response(200, json={"status": "ok"})

    class Syncing(ExampleMetabase):
        def transport(self):
            return httpx.MockTransport(answer)

    deploy = gated(bare(events))
    stand_in = Syncing(**example_metabase().model_dump())
    site.load(dg.Definitions(assets=[deploy]), deploy=[deploy], metabase=stand_in, sync_metabase=True)
    site.assess("7", HARMFUL)
    assert "metabase_sync" in materialized(site.assess("8", HARMLESS))
    assert events == ["deploy", "/api/database/2/sync_schema"]
