"""The verdict, and what the policy and pragmas add to a report."""

from collections.abc import Iterable
from enum import StrEnum

import msgspec


class Verdict(StrEnum):
    ALLOW = "allow"
    WARN = "warn"
    BLOCK = "block"

    @property
    def rank(self) -> int:
        return _RANKS[self]


_RANKS = {verdict: rank for rank, verdict in enumerate(Verdict)}


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=_RANKS.__getitem__, default=Verdict.ALLOW)


class Hit(msgspec.Struct, kw_only=True):
    rule_id: str
    decision: Verdict
    description: str | None = None
    change_model: str | None = None
    change_column: str | None = None
    changes: list[int] = []
    """Indexes into the report's `changes`: the one that it fired on, or those that an aggregate rule matched."""
    matched_columns: list[str] = []
    """For a change of rows or of a whole relation: the columns for which the rule held, unless it held for all."""
    matched_reach: list[str] = []
    actions: list[str] = []
    fired_on_unknown: bool = False
    unknown_cause: str | None = None
    overridden: bool = False
    original_decision: Verdict | None = None
    override_reason: str | None = None


class Notification(msgspec.Struct, frozen=True):
    channel: str
    target: str
    message: str


class PolicyVerdict(msgspec.Struct, kw_only=True):
    decision: Verdict
    hits: list[Hit] = []
    build_set: list[str] = []
    test_set: list[str] = []
    notifications: list[Notification] = []
    evaluated_rules: int = 0
    fired_rules: int = 0
    unresolved_reach_count: int = 0
    skipped_missing_meta: int = 0
    warnings: list[str] = []


class Override(msgspec.Struct, kw_only=True):
    """A pragma in a model's SQL."""

    verb: str
    model: str
    column: str | None
    reason: str
    note: str | None = None
    """Why it is stale, or lowered nothing."""


class Remedy(msgspec.Struct, kw_only=True):
    """A way past a block."""

    instruction: str
    """One sentence, which names the place when there is something to paste."""
    file: str | None = None
    paste: list[str] = []
    """Lines for `file` or for a shell, exactly as they are."""


class Signoff(msgspec.Struct, kw_only=True):
    """Where a rule that names approvers stands."""

    rule_id: str
    approved: bool
    approvers: list[str]
    """Those whose approval would still help. Only the team's own files give these, so they may be mentioned."""
    approved_by: list[str] = []
    notes: list[str] = []
    """Why an approval that was given does not count, or why none can."""


class Retirement(msgspec.Struct, kw_only=True):
    """A model that the pull request gives a `deprecation_date`."""

    unique_id: str
    name: str
    date: str
    readers: list["Reader"]


class Reader(msgspec.Struct, kw_only=True):
    kind: str
    name: str
    url: str | None = None
