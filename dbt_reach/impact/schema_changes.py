"""Turns the difference of one dbt node into changes and a delta."""

from collections.abc import Collection
from functools import cache
from typing import Any

from dbt_reach.core.column_types import for_people
from dbt_reach.core.graph import EVERY_COLUMN, ROWS
from dbt_reach.dbt.artifacts import Node
from dbt_reach.impact.delta import Delta, Trace
from dbt_reach.impact.difference import Difference
from dbt_reach.impact.ledger import Ledger
from dbt_reach.impact.propagation import Upstream
from dbt_reach.result.report import Change, ChangeKind


def change_of(node: Node, column: str | None, kind: ChangeKind, detail: str, **more: Any) -> Change:
    return Change(
        unique_id=node.unique_id,
        model=node.label,
        column=column,
        kind=kind,
        detail=detail,
        file=node.original_file_path,
        **more,
    )


def settle(
    ledger: Ledger,
    node: Node,
    difference: Difference,
    inherited: dict[str, Trace],
    edited: Collection[str],
    upstream: Upstream,
    uncertain: bool = False,
) -> Delta:
    """`edited` holds the names, and `ROWS`, that differ by this node's own doing; `inherited` explains the rest."""
    renames, traces = difference.renames, {}
    for name in (*difference.removed, *difference.changed, *difference.added):
        trace, is_edit = inherited.get(name), name in edited
        is_schema = name in difference.retyped or name not in difference.changed
        if not (trace or is_edit):
            if ROWS in traces and not is_schema:
                continue  # an aggregate or a joined column, which differs because the rows do
            trace = upstream.last_resort(name)
        if is_edit or is_schema or not trace:
            change = _change(node, name, difference, renames)
            change.uncertain = uncertain and (is_edit or not trace)
            trace = ledger.record(change, trace, is_edit)
        traces[name] = trace

    @cache
    def reordered() -> Trace:
        change = change_of(node, None, ChangeKind.LOGIC_CHANGED, "has its columns in another order")
        return ledger.record(change, None if edited else upstream.last_resort(ROWS), is_edit=False)

    added = {name: traces.pop(name) for name in difference.added}
    sides = difference.before, difference.after
    lost = frozenset(difference.removed)
    return Delta(lambda: sides, traces, lost, added, difference.reshaped, reordered if difference.reordered else None)


def _change(node: Node, name: str, difference: Difference, renames: dict[str, str]) -> Change:
    before, after = difference.before.columns, difference.after.columns
    if name in (ROWS, EVERY_COLUMN):
        detail = "selects other rows" if name == ROWS else "passes on other columns of a table that no catalog lists"
        return change_of(node, None, ChangeKind.LOGIC_CHANGED, detail, columns=list(after))
    if name not in after:
        detail = f"was renamed to {renames[name]}" if name in renames else "was removed"
        return change_of(node, name, ChangeKind.REMOVED, detail, renamed_to=renames.get(name))
    if name not in before:
        return change_of(node, name, ChangeKind.ADDED, "was added")
    if name in difference.retyped:
        old, new = (for_people(column[name].type) for column in (before, after))
        return change_of(node, name, ChangeKind.TYPE_CHANGED, f"changed type from {old} to {new}")
    return change_of(node, name, ChangeKind.LOGIC_CHANGED, "is computed differently", semantic="meaning_changed")
