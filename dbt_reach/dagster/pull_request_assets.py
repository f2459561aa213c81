"""The assets of a pull request: its report, perhaps a measured one, and the gate after them."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from dbt_reach.dagster import checks
from dbt_reach.dagster.asset_keys import (
    DBT_SNAPSHOT,
    DEPLOY_GATE,
    GROUP,
    IMPACT_REPORT,
    MEASURED_REPORT,
    METABASE_SNAPSHOT,
    PULL_REQUESTS,
)
from dbt_reach.dagster.resources import DbtReachResource, MetabaseResource, WarehouseResource
from dbt_reach.dagster.user_errors import explained
from dbt_reach.dagster.verdict_step import VerdictStep, assess, current_submission

_SNAPSHOTS = [DBT_SNAPSHOT, METABASE_SNAPSHOT]


def build_pull_request_assets(step: VerdictStep, measure: bool) -> list[dg.AssetsDefinition]:
    """The checks are inline on the asset that gives the verdict, so no launch can leave them out."""
    if measure:
        return [unmeasured_report, _build_measured_report(step), _build_deploy_gate(MEASURED_REPORT)]
    return [_build_impact_report(step), _build_deploy_gate(IMPACT_REPORT)]


def _build_impact_report(step: VerdictStep) -> dg.AssetsDefinition:
    @dg.asset(
        key=IMPACT_REPORT,
        deps=_SNAPSHOTS,
        group_name=GROUP,
        partitions_def=PULL_REQUESTS,
        check_specs=checks.specs(IMPACT_REPORT, step.rules, measured=False),
    )
    def impact_report(context: dg.AssetExecutionContext, dbt_reach: DbtReachResource) -> Iterator[Any]:
        """What a pull request breaks or changes, and the verdict."""
        yield step.run(context, dbt_reach)

    return impact_report


# Measuring can raise a verdict or lower it, so this one has none, and no check that could stop the run.
@dg.asset(key=IMPACT_REPORT, deps=_SNAPSHOTS, group_name=GROUP, partitions_def=PULL_REQUESTS)
def unmeasured_report(context: dg.AssetExecutionContext, dbt_reach: DbtReachResource) -> dg.MaterializeResult[None]:
    """What a pull request can break or change, going by its SQL. The verdict is on measured_report."""
    with explained():
        store = dbt_reach.open_store()
        submission = current_submission(context, store)
        if submission is None:
            return dg.MaterializeResult(metadata={"overtaken_by": store.inbox.find(context.partition_key).commit})
        report, _ = assess(context, dbt_reach, submission)
    found = checks.summary(report)
    del found["verdict"], found["gate"]
    found["before_measuring"] = found.pop("report")
    return dg.MaterializeResult(metadata={"commit": submission.commit, **found})


def _build_measured_report(step: VerdictStep) -> dg.AssetsDefinition:
    @dg.asset(
        key=MEASURED_REPORT,
        deps=[IMPACT_REPORT],
        group_name=GROUP,
        partitions_def=PULL_REQUESTS,
        check_specs=checks.specs(MEASURED_REPORT, step.rules, measured=True),
    )
    def measured_report(
        context: dg.AssetExecutionContext,
        dbt_reach: DbtReachResource,
        dbt_reach_metabase: MetabaseResource,
        dbt_reach_warehouse: WarehouseResource,
    ) -> Iterator[Any]:
        """How far the numbers move on today's data, and the verdict. It only reads the warehouse."""
        yield step.run(context, dbt_reach, dbt_reach_warehouse.options(dbt_reach_metabase, context.log.info))

    return measured_report


def _build_deploy_gate(report: dg.AssetKey) -> dg.AssetsDefinition:
    @dg.asset(key=DEPLOY_GATE, deps=[report], group_name=GROUP, partitions_def=PULL_REQUESTS)
    def deploy_gate(context: dg.AssetExecutionContext, dbt_reach: DbtReachResource) -> dg.MaterializeResult[None]:
        """Materializes only for a pull request's newest commit, once that has passed. Put deploys behind it with
        `@gated`.

        "Report materialization events" turns it green but approves nothing: a gated asset reads the stored verdict
        itself. To approve, launch the job approve_pull_request.
        """
        return dg.MaterializeResult(metadata={"commit": dbt_reach.require_approval(context)})

    return deploy_gate
