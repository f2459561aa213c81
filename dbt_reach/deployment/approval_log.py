"""The approvals that people recorded in Dagster: one file each, under the pull request and the commit."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec

from dbt_reach.deployment.folder import TIME_IN_NAME, Folder
from dbt_reach.deployment.inbox import Submission
from dbt_reach.files import store
from dbt_reach.result.approvals import Approval, Approvals, load_approvals


@dataclass(frozen=True)
class ApprovalLog:
    folder: Folder

    def add(self, submission: Submission, approval: Approval) -> None:
        document = Approvals(commit=submission.commit, approvals=[approval])
        file = f"{datetime.now(UTC):{TIME_IN_NAME}}.json"
        store.publish(self._of_commit(submission).file(file), msgspec.json.encode(document))

    def of(self, submission: Submission, author: str | None) -> Approvals:
        """They hold for each submission of the commit, so CI can run again."""
        folder = self._of_commit(submission)
        files = [file for file in sorted(folder.files()) if file.endswith(".json")]
        given = [approval for file in files for approval in load_approvals(folder.file(file)).approvals]
        return Approvals(commit=submission.commit, author=author, approvals=given)

    def counts(self) -> Counter[tuple[str, ...]]:
        """By pull request and commit, from one listing."""
        return Counter(tuple(path.split("/")[:-1]) for path in self.folder.files() if path.endswith(".json"))

    def _of_commit(self, submission: Submission) -> Folder:
        return self.folder / submission.pull_request / submission.commit
