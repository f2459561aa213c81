"""Binds one node's SQL. This is where a run first imports sqlglot, if it has anything to parse."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import msgspec

from dbt_reach.core.graph import EPHEMERAL_PREFIX, EVERY_COLUMN, Bound, Fault, FaultKind, Keys, Name, Relation, Rows
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.storage import OWN_TABLE, batched_parents, header_of, storage_of, stored
from dbt_reach.dbt.templates import words_of


def bind_node(
    project: Project,
    node: Node,
    sql: str,
    lookup: Callable[[Name, Relation], Relation | None],
    own_columns: Callable[[], Mapping[str, str | None] | None],
    keys_of: Callable[[str], Keys] | None = None,
    generated: Mapping[str, bool] | None = None,
) -> Bound:
    """`lookup` is also given the relation to use for the node's own table. Raises `Unanalysable`."""
    from dbt_reach.sql.binder import bind
    from dbt_reach.sql.parse import parse
    from dbt_reach.sql.scripts import declared_names

    parsed = parse(sql, project.dialect)
    variables, _ = declared_names(header_of(node), project.dialect)

    def bind_with(own: Relation) -> Bound:
        return bind(parsed, lambda name: lookup(name, own), keys_of, generated, variables=variables, proofread=True)

    bound = bind_with(Relation.opaque(OWN_TABLE, None))
    if any(id == OWN_TABLE for id, _ in bound.reads.context.get(EVERY_COLUMN, ())):
        # A star over its own table: that has the columns which the rest of the query gives it.
        columns = own_columns() or bound.relation.types
        bound = bind_with(Relation.opaque(OWN_TABLE, columns or None))
    if node.resource_type == "test" or node.unique_id in project.ephemeral:  # no table is made of these
        return replace(bound, faults=frozenset(fault for fault in bound.faults if fault.kind != FaultKind.DUPLICATE))
    for parent, column in batched_parents(project, node):
        location = project.locations.get(parent.unique_id, (EPHEMERAL_PREFIX + parent.name.lower(),))
        if relation := lookup(location, Relation.opaque(OWN_TABLE, None)):
            bound = _filtered_by(bound, relation, parent.label, column)
    return stored(bound, storage_of(project, node))


def _filtered_by(bound: Bound, parent: Relation, label: str, event_time: str) -> Bound:
    """Each batch reads `(select * from parent where event_time >= ...)`, which no compiled SQL need show."""
    name = next((name for name in parent.columns if name.lower() == event_time.lower()), event_time.lower())
    is_column = event_time.isidentifier()
    names = [name] if is_column else sorted(words_of(event_time) & parent.columns.keys())
    inputs = frozenset((parent.id, name) for name in names)
    if is_column and name not in parent.columns and parent.rest is None:
        message = f"its batches filter {label} by its event_time {event_time}, which that lacks"
        return replace(bound, faults=bound.faults | {Fault(FaultKind.CONFIG, name, inputs, message)})
    fingerprints = [parent.columns[name].fingerprint if name in parent.columns else parent.rest for name in names]
    relation = replace(bound.relation, rows=Rows(hash((bound.relation.rows, *fingerprints))))
    reads = msgspec.structs.replace(bound.reads, rows=bound.reads.rows | inputs)
    return replace(bound, relation=relation, reads=reads)


def outside(name: Name) -> Relation | None:
    """A table that dbt does not know. A pasted CTE is none: it is bound where it stands."""
    return None if name[0].startswith(EPHEMERAL_PREFIX) else Relation.opaque(".".join(name), None, name)
