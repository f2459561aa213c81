"""Step 1 of `follow`: one query, bound against production's parents and against the pull request's."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from dbt_reach.core.graph import ROWS, Bound, Fault, FaultKind, Input
from dbt_reach.impact.difference import compare
from dbt_reach.impact.upstream import Upstream

Bind = Callable[[bool], Bound]
"""Binds a query on one side; with True, using its parents' unique keys. Raises `Unanalysable`."""


@dataclass(frozen=True)
class BoundPair:
    before: Bound | None
    """None for a reader that is new."""
    after: Bound
    join_keys: frozenset[Input] = frozenset()
    """The columns of the LEFT JOINs that differ, where keys then cleared the rows or some output."""


def bind_both(before: Bind, after: Bind, upstream: Upstream) -> BoundPair:
    """Parents' keys take more parsing to find, so they are asked for only when a LEFT JOIN hangs on them."""
    old, new = before(False), after(False)
    if old.unproven_joins == new.unproven_joins or _rows_differ_anyway(old, new, upstream):
        return BoundPair(old, new)
    keyed_old, keyed_new = before(True), after(True)
    if _differing_outputs(keyed_old, keyed_new) >= _differing_outputs(old, new):
        return BoundPair(keyed_old, keyed_new)
    return BoundPair(keyed_old, keyed_new, _differing_lookups(old, new, upstream))


def _differing_outputs(old: Bound, new: Bound) -> set[str]:
    return set(compare(old.relation, new.relation).changed)


def _differing_lookups(old: Bound, new: Bound, upstream: Upstream) -> frozenset[Input]:
    """Leaves out the tables whose joins are surely as they were, as no key of theirs was needed."""
    lookups = old.reads.lookups | new.reads.lookups
    edited = old.reads.lookups ^ new.reads.lookups
    ids = {id for id, _ in edited | (lookups & upstream.differing.keys())}
    looked_up = {id for id, column in lookups if column == ROWS}
    ids = (ids & looked_up) or looked_up
    return frozenset(input for input in lookups if input[0] in ids)


def _rows_differ_anyway(old: Bound, new: Bound, upstream: Upstream) -> bool:
    """Whether both sides take their rows from a parent whose rows differ."""
    shared = old.reads.rows & new.reads.rows
    return any((id, ROWS) in upstream.differing for id, name in shared if name == ROWS)


def new_faults(before: Bound | None, after: Bound, upstream: Upstream) -> list[Fault]:
    """A fault that the base has too is not this change's, and must not hide one that is."""
    old_inputs: defaultdict[tuple[FaultKind, str], set[Input]] = defaultdict(set)
    for fault in before.faults if before else ():
        old_inputs[fault.kind, fault.subject].update(fault.inputs)
    found = []
    for fault in after.faults:
        known = old_inputs.get((fault.kind, fault.subject))
        has_new_cause = upstream.behind(fault.inputs - (known or set()), additions=True)
        # A name in another case may be a catalog's quirk, unless the column was just respelt.
        if has_new_cause or (known is None and fault.kind is not FaultKind.CASE):
            found.append(fault)
    return sorted(found, key=_root_causes_first)


def _root_causes_first(fault: Fault) -> tuple[bool, bool, str]:
    return fault.kind != FaultKind.TABLE, fault.kind != FaultKind.COLUMN, fault.message
