"""The reports whose notifications are still to be sent, and a receipt for each that was."""

from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256

import msgspec
from msgspec.structs import replace

from dbt_reach.deployment.folder import Folder
from dbt_reach.deployment.inbox import Submission, filed
from dbt_reach.files import store
from dbt_reach.result.report import Report

_PENDING = "pending"


@dataclass(frozen=True)
class Outbox:
    folder: Folder

    def add(self, submission: Submission) -> None:
        store.publish((self.folder / submission.path).file(_PENDING), b"")

    def pending(self) -> list[Submission]:
        return [submission for submission, files in filed(self.folder).items() if _PENDING in files]

    def send(self, submission: Submission, report: Report, deliver: Callable[[Report], list[str]]) -> list[str]:
        """Returns the failures. A retry, or the same commit submitted again, repeats nothing that arrived."""
        receipts = self.folder / submission.pull_request / "sent"
        sent = set(receipts.files())
        failures = []
        for digest, part in _by_target(report).items():
            if (receipt := f"{submission.commit}-{digest}") in sent:
                continue
            if failed := deliver(part):
                failures += failed
            else:
                store.publish(receipts.file(receipt), b"")
        if not failures:
            self.folder.remove(submission.path)
        return failures


def _by_target(report: Report) -> dict[str, Report]:
    """A copy of the report for each target, holding only its notifications, by their digest."""
    parts = {}
    if verdict := report.policy_verdict:
        for target in dict.fromkeys(notification.target for notification in verdict.notifications):
            own = [notification for notification in verdict.notifications if notification.target == target]
            digest = sha256(msgspec.json.encode(own)).hexdigest()[:16]
            parts[digest] = replace(report, policy_verdict=replace(verdict, notifications=own))
    return parts
