"""The job that records an approval. The sensor then assesses the commit again."""

import dagster as dg
from pydantic import Field

from dbt_reach import api
from dbt_reach.core.phrases import series
from dbt_reach.dagster.resources import DbtReachResource
from dbt_reach.dagster.user_errors import NO_RUN_RETRY, explained
from dbt_reach.result.approvals import Approval, plain_handle, stakes


class ApprovalConfig(dg.Config):
    pull_request: str
    commit: str = Field(description="The commit whose report you read.")
    name: str = Field(description="Your handle, as the policy's `approvers` or `people` has it.")
    reason: str


@dg.op
def record_approval(context: dg.OpExecutionContext, config: ApprovalConfig, dbt_reach: DbtReachResource) -> None:
    with explained(allow_retries=False):
        if not config.reason.strip():
            raise api.ReachError("Give a reason. It is shown in the report.")
        store = dbt_reach.open_store()
        submission = store.inbox.require_newest(config.pull_request, config.commit)
        outcome = store.reports.outcome(submission)
        if not (outcome and outcome.assessed):
            raise api.ReachError(f"There is no report to approve for {submission}.")
        report = store.reports.report(submission)
        _require_approver(config.name, report)
        approval = Approval(
            reviewer=config.name.strip(), commit=submission.commit, reason=config.reason.strip(), covers=stakes(report)
        )
        store.approvals.add(submission, approval)
    context.log.info(f"{config.name} approved {submission}: {config.reason}")


def _require_approver(name: str, report: api.Report) -> None:
    wanted = sorted({handle for signoff in report.signoffs for handle in signoff.approvers})
    if not wanted:
        raise api.ReachError("No approval would change this verdict. Only a rule with `approvers` waits for one.")
    if plain_handle(name) not in map(plain_handle, wanted):
        raise api.ReachError(f"The approval of {name!r} would not count. The policy asks for {series(wanted)}.")


@dg.job(name="approve_pull_request", tags=NO_RUN_RETRY)
def approve_job() -> None:
    """Records a person's approval of one commit, with a reason. It lapses when more is affected."""
    record_approval()
