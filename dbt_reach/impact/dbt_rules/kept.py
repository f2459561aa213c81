"""Which of production's tables the next run keeps, and what such a table takes."""

from dbt_reach.core import column_types as types
from dbt_reach.dbt.adapters import Adapter, adapter_of
from dbt_reach.dbt.artifacts import Node
from dbt_reach.edits.edit import Edits
from dbt_reach.impact.dbt_rules.rebuild import Rebuild, stays_in_place

FULL_REFRESH = "Deploy it with --full-refresh, or alter its table first."

_TABLES = ("table", "incremental", "seed", "snapshot")
_NEVER_CAST = ({types.NUMBER, types.TIMESTAMP}, {types.BOOLEAN, types.TIMESTAMP})


def keeps_table(edits: Edits, old: Node | None, new: Node) -> bool:
    """Whether dbt writes into the table that is there, instead of making a new one."""
    if old is None or not stays_in_place(edits, old, new) or old.config.get("materialized") not in _TABLES:
        return False
    config = new.config
    if new.resource_type == "snapshot":  # which ignores a full refresh
        return True
    if config.get("full_refresh") is True:
        return False
    if new.resource_type == "seed":
        return adapter_of(edits.head).truncates_seeds
    return config.get("materialized") == "incremental"


def keeps_view(edits: Edits, old: Node | None, new: Node) -> bool:
    """Whether dbt only refreshes the materialized view that is there, with its old query."""
    adapter = adapter_of(edits.head)
    if old is None or not adapter.keeps_materialized_views or new.config.get("full_refresh") is True:
        return False
    if not stays_in_place(edits, old, new) or {node.config.get("materialized") for node in (old, new)} != {
        "materialized_view"
    }:
        return False
    return not adapter.drops_dependants or all(_survives(edits, id) for id in old.parents if id in edits.base.relations)


def _survives(edits: Edits, id: str) -> bool:
    """Whether a run leaves a node's relation standing, and so the views on it."""
    old, new = edits.base.nodes[id], edits.head.nodes.get(edits.placement.heirs.get(id, id))
    if id in edits.base.ephemeral:
        return all(_survives(edits, parent) for parent in old.parents if parent in edits.base.relations)
    if new is None or old.resource_type == "source":
        return True
    return keeps_table(edits, old, new) or keeps_view(edits, old, new)


def stored_columns(rebuild: Rebuild) -> list[str] | None:
    """Those of production's table, in order. It may lack a column that was added to its SQL since it was made."""
    old, before = rebuild.old, rebuild.before
    if old and (listed := rebuild.edits.base.catalog_types(old.unique_id)):
        return list(listed)
    return list(before.columns) if before and before.rest is None else None


def retyped_columns(rebuild: Rebuild) -> list[tuple[str, str | None, str | None]]:
    """Each with its stored type and its new one."""
    before = rebuild.before.types if rebuild.before else {}
    after = rebuild.after.types
    return [
        (name, before[name], after[name])
        for name in before
        if name in after and rebuild.edits.head.dialect.types_differ(before[name], after[name])
    ]


def takes(adapter: Adapter, column: str | None, value: str | None) -> bool:
    """False only if a column of one type surely refuses a value of another."""
    families = {types.family_of(column), types.family_of(value)}
    if len(families) == 1 or not families <= set(types.SCALARS) or adapter.assignment is None:
        return True
    if types.family_of(column) == types.TEXT:
        return adapter.assignment != "same_family"
    if adapter.assignment == "tries_cast":
        return not types.holds_words(value) and families not in _NEVER_CAST
    return False


def compares(adapter: Adapter, one: str | None, other: str | None) -> bool:
    """False only if `=` surely refuses the two types."""
    return takes(adapter, one, other) and takes(adapter, other, one)
