"""The step that gives a pull request its verdict: stores it for the gate, and shows the same in the UI."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import dagster as dg

from dbt_reach import api
from dbt_reach.dagster import checks
from dbt_reach.dagster.asset_keys import COMMIT_TAG
from dbt_reach.dagster.resources import DbtReachResource
from dbt_reach.dagster.user_errors import explained
from dbt_reach.deployment.inbox import Submission
from dbt_reach.deployment.layout import Store
from dbt_reach.deployment.reports import Outcome
from dbt_reach.files.store import shown
from dbt_reach.measure.options import MeasureOptions
from dbt_reach.policy.language import Rule
from dbt_reach.report import formats


@dataclass(frozen=True)
class VerdictStep:
    rules: Mapping[str, Rule]
    """By the name of their check."""
    notify: bool

    def run(
        self, context: dg.AssetExecutionContext, dbt_reach: DbtReachResource, measure: MeasureOptions | None = None
    ) -> dg.MaterializeResult[None]:
        """A partition shows its last run, so even a run for an old commit ends by showing the newest one's verdict."""
        with explained():
            store = dbt_reach.open_store()
            if submission := current_submission(context, store):
                report, outcome = assess(context, dbt_reach, submission, measure)
                store.reports.record(submission, report, outcome)
                if self.notify and report.policy_verdict and report.policy_verdict.notifications:
                    store.outbox.add(submission)
            newest = store.inbox.find(context.partition_key)
            if newest != submission:
                context.log.warning(f"This run was overtaken. What it shows is the stored verdict on {newest}.")
                report = _stored_report(store, newest)
        log = context.log.error if report.failed else context.log.info
        log(formats.render(report, "text"))
        path = dg.MetadataValue.path(shown(store.reports.location(newest)))
        return dg.MaterializeResult(
            metadata={"commit": newest.commit, **checks.summary(report), "path": path},
            check_results=list(checks.check_results(report, self.rules, newest.commit, measured=measure is not None)),
        )


def current_submission(context: dg.AssetExecutionContext, store: Store) -> Submission | None:
    """The pull request's newest submission, unless the run is about another commit."""
    newest = store.inbox.find(context.partition_key)
    return newest if context.run.tags.get(COMMIT_TAG) in (None, newest.commit) else None


def assess(
    context: dg.AssetExecutionContext,
    dbt_reach: DbtReachResource,
    submission: Submission,
    measure: MeasureOptions | None = None,
) -> tuple[api.Report, Outcome]:
    store = dbt_reach.open_store()
    with _failure_recorded(store, submission, context.run.run_id), store.inbox.opened(submission) as (head, edits):
        approvals = store.approvals.of(submission, store.inbox.author(submission))
        report, digests = dbt_reach.assess(head, edits, approvals, measure)
    outcome = Outcome(
        run_id=context.run.run_id,
        shut=checks.why_shut(report),
        assessed=True,
        snapshots=digests,
        approvals=len(approvals.approvals),
    )
    return report, outcome


@contextmanager
def _failure_recorded(store: Store, submission: Submission, run_id: str) -> Iterator[None]:
    """Shuts the gate, so that an earlier pass does not stand behind a failed step."""
    try:
        yield
    except Exception as error:
        is_for_users = isinstance(error, api.ReachError)
        reason = str(error) if is_for_users else f"{type(error).__name__} inside dbt-reach. The run's log has more."
        store.reports.record_failure(submission, run_id, reason)
        raise


def _stored_report(store: Store, submission: Submission) -> api.Report:
    outcome = store.reports.outcome(submission)
    if outcome is None:
        raise api.ReachError(f"This run was overtaken, and there is no report yet for {submission}.")
    report = store.reports.report(submission) if outcome.assessed else None
    if report is None or report.failed != (outcome.shut is not None):
        raise api.ReachError(f"The gate is shut for {submission}: {outcome.shut}")
    return report
