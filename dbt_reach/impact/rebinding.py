"""The delta of a dbt node that has SQL on both sides."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from dbt_reach.core.column_types import differ
from dbt_reach.core.graph import ROWS, Bound, Fault, Reads, Unanalysable
from dbt_reach.dbt import templates
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.schemas import why_no_sql
from dbt_reach.dbt.storage import storage_of
from dbt_reach.edits import branches
from dbt_reach.edits.finder import Edit
from dbt_reach.impact.delta import Delta, altered, merged
from dbt_reach.impact.difference import compare
from dbt_reach.impact.propagation import Bind, Upstream, bind_both, inherited
from dbt_reach.impact.schema_changes import settle
from dbt_reach.impact.step import Step


def followed(step: Step) -> Delta:
    """Raises `Unanalysable`."""
    schemas, id = step.sides.schemas, step.id
    sql = schemas.sql(id)
    if sql is None:
        raise Unanalysable(why_no_sql(schemas.project, id))
    reads = None if step.edit or step.see_through or step.upstream.reshaped else schemas.reads_once(id)
    traces = step.upstream.by_reads(reads) if reads else None
    listed = schemas.listed_types(id) if traces else None
    # If the catalog has other columns than the SQL, its readers' reads rest on the wrong ones.
    if reads is None or traces is None or (listed and listed.keys() != reads.values.keys()):
        return _rebound(step, sql)
    delta = inherited(traces, lambda: schemas.relation(id))
    delta.keys = cache(lambda: _binder(step, schemas.project.nodes[id], sql, on_head=True)(True).keys())
    return _through_macros(step, reads, delta)


def _binder(step: Step, node: Node, sql: str, on_head: bool) -> Bind:
    parents, generated = step.upstream.parents, None
    if on_head and (lost := [name for delta in parents.values() for name in delta.lost]):
        generated = templates.generated_columns(step.sides.head, step.node, lost)
    return cache(lambda keyed: step.sides.bind(node, sql, parents, on_head, keyed, generated))


def _rebound(step: Step, production_sql: str) -> Delta:
    sides, id, edit, upstream = step.sides, step.id, step.edit, step.upstream
    old, old_sql = sides.base.nodes[id], (edit and edit.old_sql) or production_sql
    as_it_was, unedited = (_binder(step, old, old_sql, on_head) for on_head in (False, True))
    as_it_will_be = _binder(step, step.node, edit.new_sql, on_head=True) if edit and edit.new_sql else unedited
    before, after = bind_both(as_it_was, as_it_will_be, upstream)
    listed, head_listed = sides.schemas.listed_types(id), sides.head.catalog_types(step.node.unique_id)
    recast = _recast_by_contract(step, old, listed or {}) if edit else {}
    new = altered(replace(after.relation, id=id), recast)
    difference = compare(replace(before.relation, id=id), new, listed, (head_listed or {}) | recast)

    edited = {*difference.changed, *difference.removed, *difference.added} if edit else set()
    if edit and edited:
        own = bind_both(unedited, as_it_will_be, Upstream("", {})) if upstream.parents else (before, after)
        edited = _own_doing(step, edit, *own) | set(recast)
    traces = upstream.explain(difference, before.reads, after.reads)
    delta = settle(step.ledger, step.node, difference, traces, edited, upstream, bool(edit and edit.uncertain))
    # Bound again if asked, so that the walk does not keep every query's reads.
    node, sql = (step.node, edit.new_sql) if edit and edit.new_sql else (old, old_sql)
    delta.keys = cache(lambda: _binder(step, node, sql, on_head=True)(True).keys())
    delta.reshaped |= bool(listed and listed.keys() != difference.before.columns.keys())
    if _may_gain_columns(step, upstream.parents):
        step.ledger.unbound_models.add(id)

    faults = upstream.new_faults(before, after)
    if old_sql != production_sql and upstream.reshaped:
        faults += _faults_in_production_branch(step, old, production_sql, unedited(False))
    delta = _through_macros(step, after.reads, delta)
    if not faults:
        return upstream.doubted(after, _through_untaken_branches(step, delta))
    own_edits = merged(trace for trace in (delta.traces | delta.added).values() if len(trace.path) == 1)
    return step.fail(delta, faults, own_edits)


def _through_untaken_branches(step: Step, delta: Delta) -> Delta:
    """A branch that neither side compiled may still name a column that is gone."""
    lost = [(name, parent.traces[name]) for parent in step.upstream.parents.values() for name in sorted(parent.lost)]
    words = branches.branch_words(templates.whole_text(step.sides.head, step.node)) if lost else set()
    trace = merged(trace for name, trace in lost if name.lower() in words)
    return delta.with_other_rows(trace.into(step.node.label, ROWS).at_table_grain()) if trace else delta


def _recast_by_contract(step: Step, old: Node, listed: Mapping[str, str | None]) -> dict[str, str | None]:
    """A table with a contract is made with the contract's types."""
    was, now = (dict(storage_of(step.sides.base, node).contract or ()) for node in (old, step.node))
    # Many catalogs leave sizes out, so a first contract is compared only with one that gives them.
    known = {name: type for name, type in listed.items() if "(" in (type or "") and "(" in (now.get(name) or "")} | was
    return {name: type for name, type in now.items() if differ(known.get(name), type)}


def _may_gain_columns(step: Step, parents: Mapping[str, Delta]) -> bool:
    """A macro that lists a parent's columns will find the new ones, which its compiled SQL does not show."""
    return any(delta.added for delta in parents.values()) and templates.lists_columns(step.sides.head, step.node)


def _faults_in_production_branch(step: Step, old: Node, sql: str, without_branch: Bound) -> list[Fault]:
    """The head was compiled without the incremental filter, which must still run."""
    seen = {fault[:2] for fault in without_branch.faults}
    before, after = (_binder(step, old, sql, on_head)(False) for on_head in (False, True))
    return [fault for fault in step.upstream.new_faults(before, after) if fault[:2] not in seen]


def _own_doing(step: Step, edit: Edit, old: Bound, new: Bound) -> set[str]:
    """What differs between the old and the new SQL when both read the same parents."""
    own = compare(old.relation, new.relation, step.sides.schemas.listed_types(step.id))
    names = {*own.removed, *own.added, *own.changed}
    if ROWS not in names or not edit.old_sql or not edit.new_sql:
        return names
    from dbt_reach.sql.formulas import edited_aliases

    # Other rows give every aggregate and joined column another fingerprint, though its formula is as it was.
    aliases = edited_aliases(edit.old_sql, edit.new_sql, step.sides.head.dialect)
    same = {name for name in own.changed if old.reads.values.get(name) == new.reads.values.get(name)}
    return names - (same - aliases - {ROWS, *own.retyped})


def _through_macros(step: Step, reads: Reads, delta: Delta) -> Delta:
    """A parent that the SQL never names feeds a hook, or a macro that queries it while compiling."""
    if ROWS in delta.traces or all((id, ROWS) in reads.required for id in step.upstream.parents):
        return delta
    locations = step.sides.base.locations
    read = {locations.get(id, id) for id, column in reads.required if column == ROWS}
    unread = [parent for id, parent in step.refs.items() if locations.get(id, id) not in read]
    trace = merged(trace for parent in unread for trace in parent.traces.values())
    return delta.with_other_rows(trace.into(step.node.label, ROWS).at_table_grain()) if trace else delta
