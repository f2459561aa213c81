"""The sensor that starts a run for each pull request's newest submission."""

from collections.abc import Callable
from typing import Any

import dagster as dg

from dbt_reach.dagster.asset_keys import COMMIT_TAG, PULL_REQUESTS
from dbt_reach.dagster.resources import DbtReachResource
from dbt_reach.deployment.inbox import Submission

_INTERVAL_SECONDS = 10


def polling_sensor(job: Any, running: bool) -> Callable[[Callable[..., Any]], dg.SensorDefinition]:
    status = dg.DefaultSensorStatus.RUNNING if running else dg.DefaultSensorStatus.STOPPED
    return dg.sensor(job=job, minimum_interval_seconds=_INTERVAL_SECONDS, default_status=status)


def build_pull_requests_sensor(job: Any, dbt_reach: DbtReachResource, running: bool) -> dg.SensorDefinition:
    @polling_sensor(job, running)
    def pull_requests(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Assesses what `dbt-reach submit` stored, and again after an approval."""
        store = dbt_reach.open_store()
        requests = []
        for submission, approvals in store.waiting().items():
            request = run_request(submission, approvals)
            runs = context.instance.get_runs(dg.RunsFilter(tags={"dagster/run_key": str(request.run_key)}), limit=1)
            if not runs:
                requests.append(request)
            elif _is_over(runs[0], context.instance) and store.reports.outcome(submission) is None:
                # A run that was killed or cancelled cannot say so itself, and CI would wait until its time-out.
                reason = f"the run ended as {runs[0].status.value} before it wrote a report."
                store.reports.record_failure(submission, runs[0].run_id, reason)
        if not requests:
            return dg.SensorResult(skip_reason="No submission is waiting.")
        partitions = PULL_REQUESTS.build_add_request([str(request.partition_key) for request in requests])
        return dg.SensorResult(run_requests=requests, dynamic_partitions_requests=[partitions])

    return pull_requests


def _is_over(run: dg.DagsterRun, instance: dg.DagsterInstance) -> bool:
    # Dagster sets the tag a moment after the status, so a failure without it may be retried too.
    if run.status is dg.DagsterRunStatus.FAILURE and instance.run_retries_enabled:
        return run.tags.get("dagster/will_retry") == "false"
    return run.is_finished


def run_request(submission: Submission, approvals: int = 0) -> dg.RunRequest:
    return dg.RunRequest(
        run_key=f"{submission.path}+{approvals}" if approvals else submission.path,
        partition_key=submission.pull_request,
        tags={COMMIT_TAG: submission.commit},
    )
