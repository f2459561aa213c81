"""A contract's types. `dbt.storage` compares them with what the SQL suggests; a catalog can tell more exactly."""

from dbt_reach.core.column_types import NUMBER, differ_in_kind, for_people, kind_of
from dbt_reach.dbt.storage import contract_of
from dbt_reach.impact.dbt_rules.rebuild import Rebuild, Ruling

_FIX = "Bring the contract in line with its columns, or cast the column."


def exact_types(rebuild: Rebuild, ruling: Ruling) -> None:
    old, edit = rebuild.old, rebuild.edit
    contract = contract_of(rebuild.new) if edit else None
    if edit is None or contract is None or rebuild.config.get("materialized") == "ephemeral":
        return
    promised = dict(sorted(contract - ((old and contract_of(old)) or frozenset()), key=str))
    for name in (name for name, type in promised.items() if not type):
        ruling.fail(f"its contract gives no data_type for {name}", "Add one.", name)
    # While its SQL and its parents are as they were, its query gives the types that production's table has.
    if old is None or edit.old_sql != edit.new_sql or not _has_same_parents(rebuild):
        return
    for name, type in (rebuild.edits.base.catalog_types(old.unique_id) or {}).items():
        wanted = promised.get(name.lower())
        if kind_of(type) != NUMBER and differ_in_kind(type, wanted):  # Snowflake's numbers are all one type to dbt
            ruling.fail(f"its contract promises {name} as {wanted}, not {for_people(type)}", _FIX, name)


def _has_same_parents(rebuild: Rebuild) -> bool:
    for id in rebuild.old.parents if rebuild.old else ():
        if id in rebuild.edits.base.relations:
            before, after = rebuild.parent(id, False), rebuild.parent(id, True)
            if before is None or after is None or before.types != after.types:
                return False
    return True
