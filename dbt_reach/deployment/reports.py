"""What became of each submission: its report, and the outcome that the gate reads."""

from dataclasses import dataclass

import msgspec

from dbt_reach.deployment.folder import Folder
from dbt_reach.deployment.inbox import Submission, filed
from dbt_reach.files import store
from dbt_reach.result.report import Report, load_report

FORMAT = "dbt-reach/outcome"
VERSION = 1

_OUTCOME = "outcome.json"


class Outcome(msgspec.Struct, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    run_id: str
    shut: str | None
    """Why the commit may not be deployed; null when it may."""
    assessed: bool
    """False when the run ended without a report."""
    snapshots: dict[str, str] = {}
    """The digests of the snapshots that the report rests on, under `dbt` and `metabase`."""
    approvals: int = 0
    """How many approvals of the commit were recorded when it was assessed."""


@dataclass(frozen=True)
class Reports:
    folder: Folder

    def location(self, submission: Submission) -> str:
        return (self.folder / submission.path).file("report.json")

    def report(self, submission: Submission) -> Report:
        return load_report(self.location(submission))

    def outcome(self, submission: Submission) -> Outcome | None:
        try:
            return store.load(self._outcome(submission), Outcome, FORMAT, VERSION, "Submit the commit again.")
        except store.MissingFileError:
            return None

    def finished(self) -> set[Submission]:
        return {submission for submission, files in filed(self.folder).items() if _OUTCOME in files}

    def record(self, submission: Submission, report: Report, outcome: Outcome) -> None:
        # An earlier run's outcome must never vouch for this run's report.
        (self.folder / submission.path).remove(_OUTCOME)
        store.publish(self.location(submission), msgspec.json.encode(report))
        store.publish(self._outcome(submission), msgspec.json.encode(outcome))

    def record_failure(self, submission: Submission, run_id: str, reason: str) -> None:
        outcome = Outcome(run_id=run_id, shut=reason, assessed=False)
        store.publish(self._outcome(submission), msgspec.json.encode(outcome))

    def _outcome(self, submission: Submission) -> str:
        return (self.folder / submission.path).file(_OUTCOME)
