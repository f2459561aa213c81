"""The sensor that starts a run for each pull request's newest submission."""

from typing import Any

import dagster as dg

from dbt_reach.dagster.keys import COMMIT_TAG, PULL_REQUESTS
from dbt_reach.deployment.inbox import Submission
from dbt_reach.deployment.layout import Store

INTERVAL_SECONDS = 10


def build_pull_requests_sensor(job: Any, store: Store) -> dg.SensorDefinition:
    @dg.sensor(job=job, minimum_interval_seconds=INTERVAL_SECONDS, default_status=dg.DefaultSensorStatus.RUNNING)
    def pull_requests(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Assesses what `dbt-reach submit` stored."""
        finished = store.reports.finished()
        waiting = []
        for submission in (newest for newest in store.inbox.newest() if newest not in finished):
            runs = context.instance.get_runs(dg.RunsFilter(tags={"dagster/run_key": submission.path}), limit=1)
            if not runs:
                waiting.append(submission)
            elif runs[0].is_finished and store.reports.outcome(submission) is None:
                # A run that was killed or cancelled cannot say so itself, and CI would wait until its time-out.
                reason = f"the run ended as {runs[0].status.value} before it wrote a report."
                store.reports.record_failure(submission, runs[0].run_id, reason)
        if not waiting:
            return dg.SensorResult(skip_reason="No submission is waiting.")
        return dg.SensorResult(
            run_requests=[run_request(submission) for submission in waiting],
            dynamic_partitions_requests=[PULL_REQUESTS.build_add_request([new.pull_request for new in waiting])],
        )

    return pull_requests


def run_request(submission: Submission) -> dg.RunRequest:
    return dg.RunRequest(
        run_key=submission.path, partition_key=submission.pull_request, tags={COMMIT_TAG: submission.commit}
    )
