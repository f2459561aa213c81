"""The parts of a store, and the rules that span them: what is assessed, deployed and kept."""

import os
from datetime import datetime

from dbt_reach.core.errors import ReachError
from dbt_reach.deployment.approval_log import ApprovalLog
from dbt_reach.deployment.folder import Folder
from dbt_reach.deployment.inbox import Inbox, Submission
from dbt_reach.deployment.outbox import Outbox
from dbt_reach.deployment.reports import Reports
from dbt_reach.deployment.snapshots import Pointer, Snapshots
from dbt_reach.files.store import Location


class Store:
    """CI needs to write only `inbox/`, and to read that and `reports/`."""

    def __init__(self, location: Location) -> None:
        if not os.fspath(location).strip():
            raise ReachError("The store's location is empty. Give a folder, or an s3:// or gs:// URL.")
        root = Folder(os.fspath(location))
        self.dbt = Snapshots(root / "snapshots/dbt")
        self.metabase = Snapshots(root / "snapshots/metabase")
        self.lineage = root.file("snapshots/lineage.json")
        self.inbox = Inbox(root / "inbox")
        self.reports = Reports(root / "reports")
        self.approvals = ApprovalLog(root / "approvals")
        self.outbox = Outbox(root / "outbox")

    def production(self) -> Pointer:
        """The dbt snapshot, without which nothing else can be done."""
        if pointer := self.dbt.latest():
            return pointer
        raise ReachError("There is no dbt snapshot of production. Run the refresh_snapshots job first.")

    def waiting(self) -> dict[Submission, int]:
        """The newest submissions that have no outcome or a newer approval, each with its count of approvals."""
        finished, approvals = self.reports.finished(), self.approvals.counts()
        found = {}
        for submission in self.inbox.newest():
            count = approvals[submission.pull_request, submission.commit]
            outcome = self.reports.outcome(submission) if count else None
            if submission not in finished or (outcome and outcome.approvals < count):
                found[submission] = count
        return found

    def require_approval(self, pull_request: str, commit: str | None = None) -> Submission:
        """The pull request's newest submission, if it passed. It has to be of `commit` if that is given."""
        submission = self.inbox.require_newest(pull_request, commit)
        outcome = self.reports.outcome(submission)
        if outcome is None:
            raise ReachError(f"There is no report yet for {submission}.")
        if outcome.shut is not None:
            raise ReachError(f"The gate is shut for {submission}: {outcome.shut}")
        return submission

    def prune(self, before: datetime) -> list[str]:
        """Deletes older snapshots and the pull requests that have been quiet since. Returns those pull requests."""
        self.dbt.prune(before)
        self.metabase.prune(before)
        quiet = self.inbox.prune(before)
        for pull_request in quiet:
            # The inbox goes first: a submission without its report would be assessed again.
            for part in (self.inbox, self.reports, self.approvals, self.outbox):
                part.folder.remove(pull_request)
        return quiet
