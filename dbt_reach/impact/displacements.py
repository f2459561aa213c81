"""The changes that are known before any SQL is read: tables that go or move, grants, and dbt's own macros."""

from dbt_reach.core.graph import Name
from dbt_reach.dbt.artifacts import Node
from dbt_reach.impact.node_changes import change_of
from dbt_reach.impact.sides import Sides
from dbt_reach.impact.trace import Trace, edit_trace, merged
from dbt_reach.result.report import Change, ChangeKind


def displacements(sides: Sides) -> dict[str, Trace]:
    """For each of production's nodes whose table comes, goes or moves. Their contents are compared later."""
    found = {}
    for id, old in sides.base.relations.items():
        new, was = sides.head_nodes.get(id), sides.base.locations.get(id)
        now = sides.placement.production.get(new.unique_id) if new else None
        if new and (now == was or old.resource_type == "source"):
            continue
        change = _displacement(old, new, was, now)
        change.columns = list(sides.schemas.relation(id).columns)
        found[id] = edit_trace(change)
    return found


def _displacement(old: Node, new: Node | None, was: Name | None, now: Name | None) -> Change:
    if not new:
        return change_of(old, None, ChangeKind.REMOVED, "was deleted")
    if not was:
        return change_of(new, None, ChangeKind.ADDED, "is now built as a table")
    if not now:
        return change_of(new, None, ChangeKind.REMOVED, "becomes ephemeral and loses its table")
    place = ".".join(now[-2:])
    return change_of(
        new, None, ChangeKind.REMOVED, f"moves to {place}", renamed_to=place, moved_from=".".join(was[-2:])
    )


def build_macro_edits(sides: Sides) -> Trace | None:
    """A materialization, or a macro that names tables, may alter any table that dbt builds."""
    before, macros = sides.base.manifest.macros or {}, sides.head.manifest.macros or {}
    traces = []
    for id in sides.edits.build_macros:
        name, file = id.rpartition(".")[2], macros[id].original_file_path if id in macros else None
        kind = ChangeKind.LOGIC_CHANGED
        detail = "was deleted" if id not in macros else "was edited" if id in before else "was added"
        change = Change(unique_id=id, model=name, column=None, kind=kind, detail=detail, file=file)
        traces.append(edit_trace(change).at_table_grain())
    return merged(traces)


def revoked_grants(sides: Sides) -> dict[str, Trace]:
    """For each node that someone may no longer read. dbt itself still can, as it owns the table."""
    found = {}
    for id, edit in sides.edits.by_id.items():
        if edit.revoked and edit.new:
            change = change_of(edit.new, None, ChangeKind.LOGIC_CHANGED, edit.revoked.phrase)
            change.columns = list(sides.schemas.relation(id).columns)
            found[id] = edit_trace(change).at_table_grain()
    return found
