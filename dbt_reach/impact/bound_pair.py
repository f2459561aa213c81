"""One query, bound against production's parents and against the pull request's."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Protocol

from dbt_reach.core.graph import ROWS, Bound, Fault, FaultKind, Input
from dbt_reach.impact.difference import compare
from dbt_reach.impact.upstream import Upstream


class Bind(Protocol):
    def __call__(self, *, keyed: bool) -> Bound:
        """Binds a query on one side, if `keyed` with its parents' unique keys. Raises `Unanalysable`."""


@dataclass(frozen=True)
class BoundPair:
    before: Bound | None
    """None for a reader that is new."""
    after: Bound
    join_keys: frozenset[Input] = frozenset()
    """The columns of the LEFT JOINs that differ, where keys then cleared the rows or some output."""


def bind_both(before: Bind, after: Bind, upstream: Upstream) -> BoundPair:
    """Binds each side without its parents' unique keys, which take more parsing to find, and again if they matter.

        from orders o   ->   from orders o left join customers c on c.id = o.customer_id

    Without keys the new join may repeat orders, so the rows differ. If `customers.id` is unique, they do not.
    """
    old, new = before(keyed=False), after(keyed=False)
    if old.unproven_joins == new.unproven_joins or _rows_differ_anyway(old, new, upstream):
        return BoundPair(old, new)
    keyed_old, keyed_new = before(keyed=True), after(keyed=True)
    cleared_by_keys = _differing_outputs(old, new) - _differing_outputs(keyed_old, keyed_new)
    join_keys = _differing_lookups(old, new, upstream) if cleared_by_keys else frozenset()
    return BoundPair(keyed_old, keyed_new, join_keys)


def _differing_outputs(old: Bound, new: Bound) -> set[str]:
    return set(compare(old.relation, new.relation).changed)


def _differing_lookups(old: Bound, new: Bound, upstream: Upstream) -> frozenset[Input]:
    """What is read of the LEFT JOINed tables whose keys were needed. A join that is as it was needs none."""
    lookups = old.reads.lookups | new.reads.lookups
    on_one_side = old.reads.lookups ^ new.reads.lookups
    with_other_data = lookups & upstream.differing.keys()
    joined_tables = {id for id, column in lookups if column == ROWS}
    needed = joined_tables & {id for id, _ in on_one_side | with_other_data}
    if not needed:  # only the left side of a condition differs, which does not say of which join
        needed = joined_tables
    return frozenset((id, column) for id, column in lookups if id in needed)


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
