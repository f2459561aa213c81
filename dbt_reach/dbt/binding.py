"""Binds one node's SQL. This is where a run first imports sqlglot, if it has anything to parse."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from dbt_reach.core.graph import EPHEMERAL_PREFIX, EVERY_COLUMN, Bound, FaultKind, Keys, Name, Relation
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.storage import OWN_TABLE, storage_of, stored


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

    parsed = parse(sql, project.dialect)

    def bind_with(own: Relation) -> Bound:
        return bind(parsed, lambda name: lookup(name, own), keys_of, generated)

    bound = bind_with(Relation.opaque(OWN_TABLE, None))
    if any(id == OWN_TABLE for id, _ in bound.reads.context.get(EVERY_COLUMN, ())):
        # A star over its own table: that has the columns which the rest of the query gives it.
        columns = own_columns() or bound.relation.types
        bound = bind_with(Relation.opaque(OWN_TABLE, columns or None))
    if node.resource_type == "test" or node.unique_id in project.ephemeral:  # no table is made of these
        return replace(bound, faults=frozenset(fault for fault in bound.faults if fault.kind != FaultKind.DUPLICATE))
    return stored(bound, storage_of(project, node))


def outside(name: Name) -> Relation | None:
    """A table that dbt does not know. A pasted CTE is none: it is bound where it stands."""
    return None if name[0].startswith(EPHEMERAL_PREFIX) else Relation.opaque(".".join(name), None, name)
