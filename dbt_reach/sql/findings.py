"""What binding notes on the way, beside the query's value: its faults, what it needs to exist, and its joins."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from math import inf

from sqlglot import exp

from dbt_reach.core.graph import Fault, FaultKind, Input
from dbt_reach.sql.values import REPEAT, Frame, base_name

Join = tuple[str, Callable[[], bool]]
"""A joined table's alias, and whether a row on its left matches at most one of its rows."""


@dataclass(eq=False)
class Findings:
    """Kept apart for each CTE, since one that is never used counts for nothing."""

    faults: list[Fault] = field(default_factory=list)
    required: set[Input] = field(default_factory=set)
    joins: list[Join] = field(default_factory=list)
    uses: list[Findings] = field(default_factory=list)
    """Those of the CTEs that it reads."""
    is_read: bool = False

    def with_all_it_uses(self) -> Findings:
        whole, seen, pending = Findings(), set(), [self]
        while pending:
            findings = pending.pop()
            if findings not in seen:
                seen.add(findings)
                whole.faults += findings.faults
                whole.required |= findings.required
                whole.joins += findings.joins
                pending += findings.uses
        return whole


def line_of(node: exp.Expr) -> int | None:
    """The parser notes the place of names, constants and calls, so any other node goes by the first of those in it."""
    return next((part.meta["line"] for part in node.walk() if "line" in part.meta), None)


def duplicate_columns(frame: Frame) -> list[Fault]:
    faults = []
    for name, value in frame.columns.items():
        if REPEAT in name:
            first = base_name(name)
            inputs = value.sources | frame.columns.get(first, value).sources
            faults.append(Fault(FaultKind.DUPLICATE, first, inputs, f"two columns are named {first}"))
    return faults


def once_each(faults: Iterable[Fault]) -> frozenset[Fault]:
    """A fault that is met on several lines is given for the first."""
    first: dict[Fault, Fault] = {}
    for fault in sorted(faults, key=lambda fault: fault.line or inf):
        first.setdefault(fault._replace(line=None, suggestion=None), fault)
    return frozenset(first.values())


def repeating(joins: list[Join]) -> frozenset[str]:
    """The aliases of those that may repeat a row."""
    try:
        return frozenset(alias for alias, matches_once in joins if not matches_once())
    except RecursionError:  # through a thousand CTEs; with no key known, any may
        return frozenset(alias for alias, _ in joins)
