"""New columns that will not reach their table, because dbt keeps the old one. Whatever names them fails."""

from dbt_reach.core.graph import Relation
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.templates import words_of
from dbt_reach.impact.dbt_rules.incremental import schema_mode
from dbt_reach.impact.dbt_rules.kept import keeps_table, keeps_view
from dbt_reach.impact.dbt_rules.rebuild import Rebuild, Ruling, lacks

_MOST_STARS = 20
"""How many `select *` a column is followed up."""


def withheld_columns(rebuild: Rebuild, ruling: Ruling) -> None:
    edit, edits = rebuild.edit, rebuild.edits
    # A model that is not edited can meet a new column only through a star, which takes what there is.
    if edit is None or rebuild.reads is None:
        return
    named = words_of(rebuild.sql or bytes(rebuild.new.raw_test_metadata).decode())
    for id, column in sorted(set(rebuild.reads.inputs())):
        if column.lower() not in named or id not in edits.base.relations:
            continue
        if found := _withholder(rebuild, id, column, _MOST_STARS):
            node, why = found
            message = f"it reads {column}, which the table of {node.label} will not gain, as {why}"
            ruling.fail(message, f"Deploy {node.label} with --full-refresh.", column)


def _withholder(rebuild: Rebuild, id: str, column: str, depth: int) -> tuple[Node, str] | None:
    """The node, at or above this one, that is given the column and keeps a table without it."""
    edits = rebuild.edits
    old, new = edits.base.nodes[id], edits.head.nodes.get(edits.placement.heirs.get(id, id))
    if new is None or not _is_added(rebuild.parent(id, False), rebuild.parent(id, True), column):
        return None
    if column in (edits.base.catalog_types(id) or ()):
        return None
    if keeps_view(edits, old, new):
        return new, "dbt only refreshes a materialized view"
    if new.resource_type == "model" and keeps_table(edits, old, new) and schema_mode(new.config) == "ignore":
        return new, "its on_schema_change is ignore"
    edit = edits.by_id.get(id)
    if depth == 0 or column.lower() in words_of((edit.new_sql if edit else old.sql) or column):
        return None
    parents = (edits.key(parent) for parent in new.parents)
    found = (_withholder(rebuild, parent, column, depth - 1) for parent in parents if parent in edits.base.relations)
    return next(filter(None, found), None)


def _is_added(before: Relation | None, after: Relation | None, column: str) -> bool:
    return lacks(before, column) and after is not None and column in after.columns
