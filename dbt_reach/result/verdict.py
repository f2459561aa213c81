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
