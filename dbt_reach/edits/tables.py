"""Compares a seed or a source, which has no SQL."""

from dbt_reach.dbt.artifacts import Node
from dbt_reach.edits.comparison import Comparison
from dbt_reach.edits.edit import Edit


def source_edit(comparison: Comparison, old: Node, new: Node) -> Edit | None:
    place = comparison.placement.production[new.unique_id]
    if place != comparison.base.locations[old.unique_id]:
        return Edit(old, new, contents=f"now points at {'.'.join(place)}")
    return Edit(old, new) if comparison.catalogs_differ(old, new) else None


def seed_edit(comparison: Comparison, old: Node, new: Node) -> Edit | None:
    if old.checksum != new.checksum and not (_is_too_large_to_sum(old) or _is_too_large_to_sum(new)):
        return Edit(old, new, contents="has other data")
    if not comparison.same_storage(old, new):
        return Edit(old, new, contents="is loaded with other settings")
    is_retyped = old.raw_config != new.raw_config and _column_types(old) != _column_types(new)
    return Edit(old, new) if is_retyped or comparison.catalogs_differ(old, new) else None


def _is_too_large_to_sum(seed: Node) -> bool:
    """For a file over 1 MB, dbt records the path in place of a checksum."""
    return seed.checksum is not None and seed.checksum.name == "path"


def _column_types(seed: Node) -> object:
    return seed.config.get("column_types") or None
