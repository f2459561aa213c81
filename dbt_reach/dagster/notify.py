"""Delivers `notify` actions in a job of its own: a failed check skips every later step of the report's run."""

from functools import partial

import dagster as dg

from dbt_reach.dagster.resources import DbtReachResource, SlackResource
from dbt_reach.dagster.sensor import polling_sensor
from dbt_reach.dagster.user_errors import explained

_SUBMISSION_TAG = "dbt_reach/submission"


@dg.op(retry_policy=dg.RetryPolicy(max_retries=3, delay=20, backoff=dg.Backoff.EXPONENTIAL))
def post_to_slack(context: dg.OpExecutionContext, dbt_reach: DbtReachResource, dbt_reach_slack: SlackResource) -> None:
    """Sends the notifications of the report that the run's tag names, or all that are pending."""
    from dbt_reach.ci.slack import deliver  # imports httpx, which the other steps do without

    slack, store, failures = dbt_reach_slack, dbt_reach.open_store(), []
    send = partial(deliver, token=slack.token, webhook_url=slack.webhook_url, transport=slack.transport())
    with explained():
        for submission in store.outbox.pending():
            if context.get_tag(_SUBMISSION_TAG) in (None, submission.path):
                outcome = store.reports.outcome(submission)
                link = slack.dagster_url and outcome and f"{slack.dagster_url.rstrip('/')}/runs/{outcome.run_id}"
                failures += store.outbox.send(submission, store.reports.report(submission), partial(send, link=link))
    if failures:
        raise dg.Failure("\n".join(failures))


@dg.job(name="dbt_reach_notify")
def notify_job() -> None:
    """Posts a report's `notify` actions to Slack. A failed delivery never alters the verdict."""
    post_to_slack()


def build_notify_defs(slack: SlackResource, dbt_reach: DbtReachResource, running: bool) -> dg.Definitions:
    @polling_sensor(notify_job, running)
    def dbt_reach_notifications() -> list[dg.RunRequest]:
        """Starts one run for each report that has something to send."""
        paths = [submission.path for submission in dbt_reach.open_store().outbox.pending()]
        return [dg.RunRequest(run_key=f"notify/{path}", tags={_SUBMISSION_TAG: path}) for path in paths]

    return dg.Definitions(jobs=[notify_job], sensors=[dbt_reach_notifications], resources={"dbt_reach_slack": slack})
