"""Nothing behind the gate runs unless the newest commit passed, however it is launched."""

import dagster as dg
import pytest

from dbt_reach.dagster import COMMIT_TAG, DEPLOY_GATE, PULL_REQUESTS, DbtReachResource, impact_op
from dbt_reach.dagster.keys import IMPACT_REPORT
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


def test_a_run_that_is_overtaken_reports_but_does_not_deploy(gated):
    gated.store.inbox.submit("7", "old", HARMLESS)
    (overtaken,) = gated.requests()
    assert gated.assess("7", HARMLESS, "new").success
    assert materialized(gated.launch(overtaken)) == {"impact_report"}


def test_without_a_metabase_snapshot_the_gate_stays_shut(gated):
    gated.store.metabase.folder.remove("latest.json")
    result = gated.assess("7", HARMLESS)
    assert (failed_checks(result)["staleness"], materialized(result)) == ("ERROR", {"impact_report"})
    assert_shut(gated, "no dashboard was checked")


def test_a_snapshot_that_vanished_under_its_pointer_counts_as_missing(gated):
    gated.store.metabase.folder.remove(gated.store.metabase.latest().file)
    assert materialized(gated.assess("7", HARMLESS)) == {"impact_report"}


def test_without_a_dbt_snapshot_nothing_is_assessed(empty):
    assert materialized(empty.load(OWN, deploy=[deploy]).assess("7", HARMLESS)) == set()
    assert_shut(empty, "Run the refresh_snapshots job first")


def test_an_edit_that_was_only_parsed_is_not_assessed(gated, tmp_path):
    assert materialized(gated.assess("7", uncompiled(HARMFUL, tmp_path, ""))) == set()
    assert_shut(gated, "Give the manifest of `dbt compile`")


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
