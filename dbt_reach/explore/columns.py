"""Each node's columns, with the parent columns that their values come from."""

import msgspec

from dbt_reach.core.graph import EVERY_COLUMN, Precision
from dbt_reach.dbt.schemas import Schemas


class Parent(msgspec.Struct, gc=False):
    unique_id: str
    column: str


class NodeColumns(msgspec.Struct, omit_defaults=True):
    status: Precision
    columns: dict[str, list[Parent]]
    reason: str | None = None


def columns(schemas: Schemas) -> dict[str, NodeColumns]:
    return {id: _columns_of(id, schemas) for id in schemas.analyse(list(schemas.project.relations))}


def _columns_of(id: str, schemas: Schemas) -> NodeColumns:
    node, reads = schemas.project.nodes[id], schemas.reads(id)
    if reads is None:
        listed: dict[str, list[Parent]] = {name: [] for name in schemas.listed_types(id) or ()}
        if node.resource_type in ("seed", "source"):
            return NodeColumns(Precision.COLUMN, listed) if listed else NodeColumns(Precision.TABLE, {}, _NOT_LISTED)
        return NodeColumns(Precision.TABLE if node.parents else Precision.UNRESOLVED, listed, schemas.reason(id))
    found = {name: [Parent(*input) for input in sorted(inputs)] for name, inputs in reads.values.items()}
    if EVERY_COLUMN not in reads.context:
        return NodeColumns(Precision.COLUMN, found)
    starred = sorted(parent for parent, column in reads.context[EVERY_COLUMN] if column == EVERY_COLUMN)
    unlisted = {name: [Parent(parent, name) for parent in starred] for name in schemas.relation(id).columns}
    return NodeColumns(Precision.TABLE, unlisted | found, "it selects * from a table whose columns are not known")


_NOT_LISTED = "the catalog does not list it"
