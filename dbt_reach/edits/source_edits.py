"""Compares a source: where it points, and what the catalogs say of it."""

from dbt_reach.dbt.artifacts import Node, mapping
from dbt_reach.edits.comparison import Comparison
from dbt_reach.edits.edit import Edit


def source_edit(comparison: Comparison, old: Node, new: Node) -> Edit | None:
    place = comparison.placement.production[new.unique_id]
    if place != comparison.base.locations[old.unique_id]:
        return Edit(old, new, contents=f"now points at {'.'.join(place)}")
    if _reads_other_files(old, new):
        # The location is left out, since it may be a signed URL.
        return Edit(old, new, contents="is read from another external location")
    return Edit(old, new) if comparison.catalogs_differ(old, new) else None


def _reads_other_files(old: Node, new: Node) -> bool:
    if old.external and new.external and _set(old.external) != _set(new.external):
        return True
    if old.relation_name == new.relation_name or not (old.is_external or new.is_external):
        return False
    # dbt-duckdb pastes `external_location` into the SQL. One that asks the environment differs with no edit.
    before, after = (mapping(node.unrendered_config).get("external_location") for node in (old, new))
    return not (before == after and "{{" in str(after) and "var(" not in str(after).replace("env_var(", ""))


def _set(settings: dict[str, object]) -> dict[str, object]:
    return {key: value for key, value in settings.items() if value}
