"""The delta of a dbt node with no SQL to follow: a seed, a source, or a model that cannot be analysed."""

from dataclasses import replace

from dbt_reach.core.column_types import differ
from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Relation
from dbt_reach.dbt.artifacts import as_mapping
from dbt_reach.edits.finder import Edit
from dbt_reach.impact.delta import Delta, altered
from dbt_reach.impact.difference import compare
from dbt_reach.impact.propagation import inherited
from dbt_reach.impact.schema_changes import change_of, settle
from dbt_reach.impact.step import Step
from dbt_reach.result.report import ChangeKind


def unfollowed(step: Step, reason: str) -> Delta:
    """Only its parents are known: any difference in them, or any edit, reaches all of it."""
    node, edit, ledger = step.node, step.edit, step.ledger
    before, reached = step.sides.schemas.relation(step.id), step.upstream.anything()
    trace = reached and reached.into(node.label, ROWS).at_table_grain()
    if not edit and not trace:
        if step.upstream.reshaped:
            ledger.unbound_models.add(step.id)
        return inherited({}, lambda: before)
    after = _as_edited(step, edit, before) if edit else before
    if edit and edit.contents:
        change = change_of(node, None, ChangeKind.LOGIC_CHANGED, edit.contents, columns=list(after.columns))
        trace = ledger.record(change, trace).at_table_grain()
        if node.resource_type not in ("seed", "source"):
            ledger.unanalysed[step.id] = reason
    difference = compare(before, after, before.types, after.types)
    own = {*difference.removed, *difference.added, *difference.changed}
    delta = settle(ledger, node, difference, {}, own, step.upstream)
    if trace:
        everything = [ROWS, EVERY_COLUMN, *(name for name in before.columns if name not in delta.traces)]
        delta.traces |= dict.fromkeys(everything, trace)
        delta.load = lambda: (difference.before, altered(difference.after, everything))
        delta.reason = None if edit and edit.contents else reason
    return delta


def _as_edited(step: Step, edit: Edit, before: Relation) -> Relation:
    """Its columns on the head: by its SQL, else by the head catalog, else as they were and possibly more."""
    bound = step.try_bind(edit.new, edit.new_sql, on_head=True)
    is_known = bound and bound.relation.rest is None
    listed = step.sides.head.catalog_types(step.node.unique_id)
    types = step.sides.schemas.types_of(step.id, bound) if bound and is_known else listed
    configured = _configured_types(edit)
    new_types = {n: configured.get(n.lower()) or type for n, type in (types or before.types).items()}
    after = before.with_types(new_types)
    if before.rest is None and edit.contents and not types:
        after = replace(after, rest=after.rows.origin)
    # A type that is no longer configured is inferred from the data, and only a catalog can say as what.
    unknown = [name for name in after.columns if not listed and configured.get(name.lower(), "") is None]
    return altered(
        after, [*unknown, *(name for name, type in before.types.items() if differ(type, new_types.get(name)))]
    )


def _configured_types(edit: Edit) -> dict[str, str | None]:
    """The entries of a seed's `column_types` that were edited."""
    was, now = (as_mapping(node and node.config.get("column_types")) for node in (edit.old, edit.new))
    return {name.lower(): now.get(name) for name in was | now if was.get(name) != now.get(name)}


def declared_twice(step: Step) -> Delta:
    """A source whose table a seed or a model builds."""
    twin, label = step.upstream.parents[step.id], step.node.label
    before = step.sides.schemas.relation(step.id)
    if twin.after is None:
        return Delta(lambda: (before, None), {ROWS: twin.traces[ROWS].into(label, ROWS)}, reshaped=True)
    after = replace(before.with_types(twin.after.types), rest=twin.after.rest and before.rows.origin)
    difference = compare(before, altered(after, twin.traces), before.types, after.types)
    traces = {name: trace.into(label, name) for name, trace in (twin.traces | twin.added).items()}
    return settle(step.ledger, step.node, difference, traces, (), step.upstream)
