"""Nothing behind the gate runs unless the newest commit passed, however it is launched."""

import dagster as dg
import pytest

from dbt_reach.core.errors import ReachError
from dbt_reach.dagster import COMMIT_TAG, DEPLOY_GATE, PULL_REQUESTS, DbtReachResource, impact_op
from dbt_reach.dagster.asset_keys import IMPACT_REPORT
from tests.orchestration.deployment import (
    HARMFUL,
    HARMLESS,
    explanation,
    failed_checks,
    materialized,
    metadata,
    uncompiled,
)


@dg.asset(deps=[DEPLOY_GATE], partitions_def=PULL_REQUESTS, automation_condition=dg.AutomationCondition.eager())
def deploy(context: dg.AssetExecutionContext, dbt_reach: DbtReachResource):
    return dg.MaterializeResult(metadata={"commit": dbt_reach.require_approval(context)})


@dg.asset(deps=[DEPLOY_GATE])
def unpartitioned(context: dg.AssetExecutionContext, dbt_reach: DbtReachResource):
    dbt_reach.require_approval(context)


OWN = dg.Definitions(assets=[deploy, unpartitioned])


@pytest.fixture
def gated(site):
    return site.load(OWN, deploy=[deploy, unpartitioned])


def assert_shut(site, reason, **options):
    for key in (DEPLOY_GATE, deploy.key):
        result = site.alone(key, "7", **options)
        assert materialized(result) == set()
        assert reason in explanation(result)


def test_a_passing_commit_deploys_in_the_same_run_and_alone(gated):
    result = gated.assess("7", HARMLESS, "abc")
    assert materialized(result) == {"impact_report", "deploy_gate", "deploy", "unpartitioned"}
    assert metadata(gated.alone(deploy.key, "7"), "deploy") == {"commit": "abc"}
    assert "names no pull request" in explanation(gated.alone(unpartitioned.key))


def test_a_blocked_commit_deploys_neither_in_the_same_run_nor_in_a_later_one(gated):
    result = gated.assess("7", HARMFUL)
    assert (result.success, materialized(result)) == (False, {"impact_report"})
    assert_shut(gated, "The gate is shut for commit c1")


def test_a_pass_does_not_outlive_its_commit(gated):
    assert gated.assess("7", HARMLESS, "old").success
    gated.store.inbox.submit("7", "new", HARMFUL)
    assert_shut(gated, "no report yet for commit new")
    assert_shut(gated, "is new, not old", tags={COMMIT_TAG: "old"})


@pytest.mark.parametrize(("old", "new", "verdict"), [(HARMLESS, HARMFUL, "block"), (HARMFUL, HARMLESS, "allow")])
def test_running_a_superseded_commit_again_shows_the_newest_verdict_and_deploys_nothing(gated, old, new, verdict):
    gated.store.inbox.submit("7", "old", old)
    (superseded,) = gated.requests()
    gated.launch(superseded)
    newest = gated.assess("7", new, "new")
    again = gated.launch(superseded)
    shown = metadata(again, "impact_report")
    assert (shown["commit"], shown["verdict"], materialized(again)) == ("new", verdict, {"impact_report"})
    assert failed_checks(again) == failed_checks(newest)


def test_an_overtaken_run_shows_no_verdict_before_the_newest_commit_has_one(gated):
    gated.store.inbox.submit("7", "old", HARMLESS)
    (overtaken,) = gated.requests()
    gated.store.inbox.submit("7", "new", HARMFUL)
    assert materialized(gated.launch(overtaken)) == set()
    assert [request.tags[COMMIT_TAG] for request in gated.requests()] == ["new"]


@pytest.mark.parametrize("lost", ["the pointer", "the file"])
def test_without_a_metabase_snapshot_the_report_says_block_and_the_gate_is_shut(gated, lost):
    snapshots = gated.store.metabase
    snapshots.folder.remove("latest.json" if lost == "the pointer" else snapshots.latest().file)
    result = gated.assess("7", HARMLESS)
    assert (metadata(result, "impact_report")["verdict"], materialized(result)) == ("block", {"impact_report"})
    assert failed_checks(result) == {"policy": "ERROR", "staleness": "ERROR"}
    assert_shut(gated, "could not check")


@pytest.mark.parametrize("fail_on", ["block", "warn", "policy", "none"])
@pytest.mark.parametrize("has_snapshot", [True, False])
def test_the_gate_is_the_reports_own(site, fail_on, has_snapshot):
    if not has_snapshot:
        site.store.metabase.folder.remove("latest.json")
    result = site.load(settings={"fail_on": fail_on}).assess("7", HARMFUL)
    failed = site.store.reports.report(site.store.inbox.find("7")).failed
    assert ("deploy_gate" not in materialized(result), "ERROR" in failed_checks(result).values()) == (failed, failed)


@pytest.mark.parametrize("setting", [{"fail_on": "none"}, {"policy": None}, {"store": "elsewhere"}])
def test_a_launch_cannot_change_the_settings(gated, setting):
    assert not gated.assess("7", HARMFUL).success
    config = {"resources": {"dbt_reach": {"config": {"store": gated.location} | setting}}}
    with pytest.raises(dg.DagsterInvalidConfigError):
        gated.run("assess_pull_request", partition_key="7", run_config=config)
    assert_shut(gated, "The gate is shut")
    with pytest.raises(ReachError, match="cannot be configured at launch"):
        DbtReachResource.configure_at_launch()


def test_a_reported_materialization_of_the_gate_approves_nothing(gated):
    gated.assess("7", HARMFUL)
    gated.instance.report_runless_asset_event(dg.AssetMaterialization(DEPLOY_GATE, partition="7"))
    assert materialized(gated.alone(deploy.key, "7")) == set()
    assert "approves nothing" in gated.defs.resolve_asset_graph().get(DEPLOY_GATE).description


def test_a_crash_in_a_second_run_does_not_leave_the_first_ones_pass(gated, monkeypatch):
    assert gated.assess("7", HARMLESS).success
    monkeypatch.setattr(DbtReachResource, "assess", lambda *_: 1 / 0)
    assert not gated.alone(IMPACT_REPORT, "7").success
    assert_shut(gated, "ZeroDivisionError inside dbt-reach")


def test_without_a_dbt_snapshot_nothing_is_assessed(empty):
    assert materialized(empty.load(OWN, deploy=[deploy]).assess("7", HARMLESS)) == set()
    assert_shut(empty, "Run the refresh_snapshots job first")


def test_a_head_that_was_only_parsed_is_rendered(gated, tmp_path):
    assert materialized(gated.assess("7", uncompiled(HARMFUL, tmp_path, ""))) == {"impact_report"}
    assert "Revenue by month" in {card.name for card in gated.store.reports.report(gated.store.inbox.find("7")).cards}
    assert gated.assess("8", uncompiled(HARMLESS, tmp_path, "")).success


def test_models_that_were_not_edited_need_no_compiled_sql(gated, tmp_path):
    assert gated.assess("7", uncompiled(HARMLESS, tmp_path, "stg_")).success


def test_eager_automation_deploys_only_the_passing_pull_request(site):
    site.load(OWN)
    before = dg.evaluate_automation_conditions(site.defs, site.instance)
    site.assess("7", HARMFUL)
    site.assess("8", HARMLESS)
    after = dg.evaluate_automation_conditions(site.defs, site.instance, cursor=before.cursor)
    assert after.get_requested_partitions(deploy.key) == {"8"}


def test_leaving_the_checks_out_of_a_launch_does_not_open_the_gate(gated):
    gated.store.inbox.submit("7", "c1", HARMFUL)
    gated.requests()
    assert failed_checks(gated.alone(IMPACT_REPORT, "7"))["policy"] == "ERROR"
    selection = dg.AssetSelection.assets(IMPACT_REPORT, DEPLOY_GATE).without_checks()
    gated.load(dg.Definitions(jobs=[dg.define_asset_job("unchecked", selection)]))
    with pytest.raises(dg.DagsterInvalidDefinitionError, match="unchecked"):
        gated.run("unchecked", partition_key="7")


@pytest.mark.parametrize(("manifest", "verdicts"), [(HARMLESS, ["allow"]), (HARMFUL, [])])
def test_the_op_gates_a_job_of_the_users_own(site, manifest, verdicts):
    seen = []

    @dg.op
    def compile_branch() -> str:
        return str(manifest)

    @dg.op
    def release(report):
        seen.append(report["verdict"])

    @dg.job
    def own():
        release(impact_op(compile_branch()))

    assert site.load(dg.Definitions(jobs=[own])).run("own").success == bool(verdicts)
    assert seen == verdicts
