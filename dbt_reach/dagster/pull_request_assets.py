"""The assets of a pull request: its report, and the gate after it. Neither needs a credential."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg

from dbt_reach import api
from dbt_reach.dagster import checks, staleness
from dbt_reach.dagster.failures import explained
from dbt_reach.dagster.keys import (
    COMMIT_TAG,
    DBT_SNAPSHOT,
    DEPLOY_GATE,
    GROUP,
    IMPACT_REPORT,
    METABASE_SNAPSHOT,
    PULL_REQUESTS,
)
from dbt_reach.dagster.resources import DbtReachResource
from dbt_reach.deployment.inbox import Submission
from dbt_reach.deployment.reports import Outcome
from dbt_reach.files.store import shown
from dbt_reach.policy.language import Rule


def build_impact_report(rules: Mapping[str, Rule], notify: bool) -> dg.AssetsDefinition:
    # The checks are inline and the asset cannot be subset, so no launch can leave them out.
    @dg.asset(
        key=IMPACT_REPORT,
        deps=[DBT_SNAPSHOT, METABASE_SNAPSHOT],
        group_name=GROUP,
        partitions_def=PULL_REQUESTS,
        check_specs=_check_specs(rules),
    )
    def impact_report(context: dg.AssetExecutionContext, dbt_reach: DbtReachResource) -> Iterator[Any]:
        """What a pull request breaks or changes, and the verdict."""
        with explained():
            store = dbt_reach.open_store()
            submission = store.inbox.find(context.partition_key, context.run.tags.get(COMMIT_TAG))
            report = _record(dbt_reach, submission, context.run.run_id)
            if notify and report.policy_verdict and report.policy_verdict.notifications:
                store.outbox.add(submission)
        path = dg.MetadataValue.path(shown(store.reports.location(submission)))
        yield dg.MaterializeResult(
            metadata={"commit": submission.commit, **checks.summary(report), "path": path},
            check_results=list(checks.check_results(report, rules, submission.commit)),
        )

    return impact_report


@dg.asset(key=DEPLOY_GATE, deps=[IMPACT_REPORT], group_name=GROUP, partitions_def=PULL_REQUESTS)
def deploy_gate(context: dg.AssetExecutionContext, dbt_reach: DbtReachResource) -> dg.MaterializeResult[None]:
    """Materializes only for a pull request's newest commit, once that has passed. Put deploys downstream of it."""
    return dg.MaterializeResult(metadata={"commit": dbt_reach.require_approval(context)})


def _check_specs(rules: Mapping[str, Rule]) -> list[dg.AssetCheckSpec]:
    described = {
        checks.POLICY: "The verdict: `block` is an error and `warn` a warning.",
        staleness.NAME: "The report rests on a Metabase snapshot, and a recent one.",
        **{name: rule.description for name, rule in rules.items()},
    }
    # Without partitions of its own, a check has one status, and one pull request's pass hides another's failure.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Specifying a partitions_def on an AssetCheckSpec", dg.PreviewWarning)
        return [
            dg.AssetCheckSpec(name, asset=IMPACT_REPORT, description=text, blocking=True, partitions_def=PULL_REQUESTS)
            for name, text in described.items()
        ]


def _record(dbt_reach: DbtReachResource, submission: Submission, run_id: str) -> api.Report:
    store = dbt_reach.open_store()
    try:
        report, digests = dbt_reach.assess(store.inbox.project(submission))
    except api.ReachError as error:
        store.reports.record_failure(submission, run_id, str(error))
        raise
    outcome = Outcome(run_id=run_id, shut=checks.why_shut(report), assessed=True, snapshots=digests)
    store.reports.record(submission, report, outcome)
    return report
