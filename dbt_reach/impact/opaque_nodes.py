"""The delta of a dbt node with no SQL to follow: a seed, a source, a deleted model, or one that cannot be analysed."""

from dataclasses import replace

from dbt_reach.core.column_types import differ
from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Relation
from dbt_reach.dbt.artifacts import Node, as_mapping
from dbt_reach.edits.edit import Edit, TableEdit
from dbt_reach.impact.delta import Delta, Limit, LimitKind, altered, same_schema
from dbt_reach.impact.difference import compare
from dbt_reach.impact.keys import seed_keys
from dbt_reach.impact.node_changes import change_of, node_delta, what_was_done
from dbt_reach.impact.step import Step
from dbt_reach.impact.trace import Trace, edit_trace
from dbt_reach.result.report import Change, ChangeKind


def opaque_delta(step: Step, reason: str) -> Delta:
    """Only its parents are known, so any difference in them, or any edit, reaches all of it."""
    node, edit = step.node, step.edit
    before = step.sides.schemas.relation(step.id)
    reached = step.upstream.anything()
    if not edit and not reached:
        delta = same_schema({}, lambda: before)
        return delta.with_limit(Limit(LimitKind.NEW_COLUMNS_UNTRIED, node.label)) if step.upstream.reshaped else delta

    after = _as_edited(step, edit, before) if edit else before
    trace = reached and reached.into(node.label, ROWS).at_table_grain()
    if edit and edit.contents:
        detail = what_was_done(step) if edit.broken or edit.declined else edit.contents
        change = change_of(node, None, ChangeKind.LOGIC_CHANGED, detail, columns=list(after.columns))
        change.line = step.lines.edited("")
        trace = edit_trace(change, also=trace).at_table_grain()
    difference = compare(before, after, before.types, after.types)
    delta = node_delta(node, difference, step.upstream, inherited={}, edited=difference.names)
    if trace is None:
        return delta

    delta = _with_everything_altered(delta, trace)
    if not (edit and edit.contents):
        return replace(delta, reason=reason)
    if node.resource_type in ("seed", "source"):
        return delta
    return delta.with_limit(uncompiled(step) or Limit(LimitKind.UNANALYSED_EDIT, node.label, reason))


def uncompiled(step: Step) -> Limit | None:
    """For an edited SQL model of which nothing is known, though one command would tell."""
    node, edit = step.node, step.edit
    if edit is None or edit.new_sql or node.language == "python" or (node.sql and not edit.declined):
        return None
    return Limit(LimitKind.UNCOMPILED_EDIT, node.label, edit.declined or "it is not compiled")


def seed_delta(step: Step, edit: Edit, table: TableEdit) -> Delta:
    """Its file was compared with production's row by row, so only what `table` names differs."""
    before = step.sides.schemas.relation(step.id)
    after = before
    if table.columns is not None:
        after = before.with_types({name: type or before.types.get(name) for name, type in table.columns.items()})
    retyped = [name for name, type in before.types.items() if differ(type, after.types.get(name))]
    difference = compare(before, altered(after, [*table.differs, *retyped]), before.types, after.types)

    def described(change: Change) -> Change:
        if change.kind is ChangeKind.LOGIC_CHANGED:
            change.detail = table.differs.get(change.column or ROWS) or edit.contents or change.detail
        return change

    delta = node_delta(step.node, difference, step.upstream, {}, difference.names, described)
    delta.keys = lambda: seed_keys(step.sides.head, step.node, table.file)
    if unlisted := [name for name in table.differs if name != ROWS and name not in difference.names]:
        # No catalog has its columns, so a reader's columns cannot be told apart either.
        change = change_of(step.node, None, ChangeKind.LOGIC_CHANGED, edit.contents or table.differs[unlisted[0]])
        return _with_everything_altered(delta, edit_trace(change).at_table_grain())
    return delta


def _with_everything_altered(delta: Delta, trace: Trace) -> Delta:
    before, after = delta.before, delta.after
    assert before and after
    names = [ROWS, EVERY_COLUMN, *(name for name in before.columns if name not in delta.traces)]
    traces = delta.traces | dict.fromkeys(names, trace)
    return replace(delta, load=lambda: (before, altered(after, names)), traces=traces)


def _as_edited(step: Step, edit: Edit, before: Relation) -> Relation:
    """Its columns on the head: by its SQL, else by the head catalog, else as they were and possibly more."""
    listed = step.sides.head.catalog_types(step.node.unique_id)
    bound = step.try_bind(step.new_definition, on_head=True)
    known = step.sides.schemas.types_of(step.id, bound) if bound and bound.relation.rest is None else listed
    configured = _edited_column_types(edit)
    types = {name: configured.get(name.lower()) or type for name, type in (known or before.types).items()}

    after = before.with_types(types)
    if before.rest is None and edit.contents and not known:
        after = replace(after, rest=after.rows.origin)
    retyped = [name for name, type in before.types.items() if differ(type, types.get(name))]
    if not listed:
        # A type that is no longer configured is inferred from the data, and only a catalog can say as what.
        retyped += [name for name in types if configured.get(name.lower(), "") is None]
    return altered(after, retyped)


def _edited_column_types(edit: Edit) -> dict[str, str | None]:
    """The entries of a seed's `column_types` that were edited, with None for one that was taken out."""
    was, now = _column_types(edit.old), _column_types(edit.new)
    return {name.lower(): now.get(name) for name in was | now if was.get(name) != now.get(name)}


def _column_types(node: Node | None) -> dict[str, str]:
    return as_mapping(node.config.get("column_types")) if node else {}


def deleted_delta(step: Step) -> Delta:
    def load() -> tuple[Relation, None]:
        # Bound rather than opaque, so that pasting a model into its reader and deleting it changes nothing.
        bound = step.try_bind(step.old_definition, on_head=False)
        return replace(bound.relation, id=step.id) if bound else step.sides.schemas.relation(step.id), None

    return Delta(load, {ROWS: step.earlier.displaced[step.id]}, reshaped=True, gone=True)


def built_source_delta(step: Step) -> Delta:
    """A source whose table a seed or a model builds differs as that table does."""
    table, label = step.upstream.parents[step.id], step.node.label
    before = step.sides.schemas.relation(step.id)
    if table.after is None:
        return Delta(lambda: (before, None), {ROWS: table.traces[ROWS].into(label, ROWS)}, reshaped=True, gone=True)
    after = replace(before.with_types(table.after.types), rest=table.after.rest and before.rows.origin)
    difference = compare(before, altered(after, table.traces), before.types, after.types)
    inherited = {name: trace.into(label, name) for name, trace in (table.traces | table.added).items()}
    return node_delta(step.node, difference, step.upstream, inherited, edited=())
