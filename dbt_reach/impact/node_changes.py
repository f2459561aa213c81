"""Which of a dbt node's differences the report lists as changes, and in what words."""

from collections.abc import Callable, Collection
from typing import Any

from dbt_reach.core.column_types import for_people
from dbt_reach.core.graph import EVERY_COLUMN, ROWS
from dbt_reach.dbt.artifacts import Node
from dbt_reach.impact.delta import Delta
from dbt_reach.impact.difference import Difference
from dbt_reach.impact.explain import delta_of, follows_from_rows, with_the_rest_guessed
from dbt_reach.impact.step import Step
from dbt_reach.impact.trace import Trace, consequence_trace, edit_trace, merged
from dbt_reach.impact.upstream import Upstream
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


def own_edit(step: Step, delta: Delta) -> Trace:
    """What to blame on the node itself: its own changes, or else an edit that alters no result, such as a typo."""
    if own := merged(trace for trace in delta.every_trace() if trace.is_own_edit):
        return own
    change = change_of(step.node, None, ChangeKind.LOGIC_CHANGED, what_was_done(step), line=step.lines.edited(""))
    return edit_trace(change)


def what_was_done(step: Step) -> str:
    """A phrase for an edit of which no difference in its result tells."""
    if step.edit and step.edit.old is None:
        return "was added"
    return (step.edit and (step.edit.reason or step.edit.settings)) or "was edited"


def node_delta(
    node: Node,
    difference: Difference,
    upstream: Upstream,
    inherited: dict[str, Trace],
    edited: Collection[str],
    described: Callable[[Change], Change] = lambda change: change,
) -> Delta:
    """`edited` has the columns, and `ROWS`, that differ by this node's own doing. `inherited` explains the others.

    An edit is a change, and so is any difference in the schema. Other values from upstream only pass through.
    `described` adds to an edit's change what else is known of it.
    """
    inherited = with_the_rest_guessed(inherited, difference, upstream, edited)
    renames = difference.renames()
    traces = {}
    for name in (*difference.removed, *difference.changed, *difference.added):
        trace = inherited.get(name)
        if name not in edited and trace:
            if not difference.only_in_values(name):
                trace = consequence_trace(_change(node, name, difference, renames), trace)
            traces[name] = trace
        elif name in edited or not follows_from_rows(name, difference):
            change = described(_change(node, name, difference, renames))
            traces[name] = edit_trace(change, also=trace)

    rearranged = None
    detail = "has its columns in another order" if difference.reordered else difference.rearranged
    if detail:
        change = change_of(node, None, ChangeKind.LOGIC_CHANGED, detail)
        rearranged = consequence_trace(change, None if edited else upstream.best_guess(ROWS))
    return delta_of(difference, traces, rearranged)


def _change(node: Node, name: str, difference: Difference, renames: dict[str, str]) -> Change:
    before, after = difference.before.columns, difference.after.columns
    if name == ROWS:
        return change_of(node, None, ChangeKind.LOGIC_CHANGED, "selects other rows", columns=list(after))
    if name == EVERY_COLUMN:
        detail = "passes on other columns of a table that no catalog lists"
        return change_of(node, None, ChangeKind.LOGIC_CHANGED, detail, columns=list(after))
    if name in renames:
        return change_of(node, name, ChangeKind.REMOVED, f"was renamed to {renames[name]}", renamed_to=renames[name])
    if name in difference.removed:
        return change_of(node, name, ChangeKind.REMOVED, "was removed")
    if name in difference.added:
        return change_of(node, name, ChangeKind.ADDED, "was added")
    if name in difference.retyped:
        old, new = for_people(before[name].type), for_people(after[name].type)
        return change_of(node, name, ChangeKind.TYPE_CHANGED, f"changed type from {old} to {new}")
    return change_of(node, name, ChangeKind.LOGIC_CHANGED, "is computed differently", semantic="meaning_changed")
