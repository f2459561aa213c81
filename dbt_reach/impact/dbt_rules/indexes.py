"""The `indexes` config. dbt creates them when it makes the table, so a kept table meets them only at a full refresh."""

from collections.abc import Iterator

from dbt_reach.core.graph import Relation
from dbt_reach.dbt.artifacts import Json, as_list, as_mapping
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.dbt.storage import LIVE
from dbt_reach.impact.dbt_rules.kept import keeps_table, keeps_view
from dbt_reach.impact.dbt_rules.lookups import slip_for
from dbt_reach.impact.dbt_rules.rebuild import Rebuild, Ruling, lacks
from dbt_reach.impact.keys import ProductionKeys

_FOR_ANY_TYPE = ("btree", "hash", "brin")
_METHODS = (*_FOR_ANY_TYPE, "gin", "gist", "spgist", "hnsw", "ivfflat", "bloom")


def indexes(rebuild: Rebuild, ruling: Ruling) -> None:
    config, old_config, label = rebuild.config, rebuild.old_config, rebuild.new.label
    if not rebuild.adapter.has_indexes or config.get("materialized") in LIVE:
        return
    if not config.get("indexes") and not old_config.get("indexes"):
        return
    edits, old, new = rebuild.edits, rebuild.old, rebuild.new
    if rebuild.is_edited("indexes") and config.get("on_configuration_change") == "fail" and keeps_view(edits, old, new):
        ruling.fail("its indexes were edited, and its on_configuration_change is fail", "Run it with --full-refresh.")

    had_indexes = rebuild.before and old_config.get("materialized") not in LIVE
    known = set(_faults(rebuild, old_config, rebuild.before)) if had_indexes else set()
    is_kept = keeps_table(edits, old, new)
    for message in _faults(rebuild, config, rebuild.after):
        if message in known:
            continue
        if is_kept:
            ruling.warnings.append(f"The next full refresh of {label} will fail: {message}.")
        else:
            ruling.fail(message, "Bring its `indexes` in line with its columns.")
    old_indexes = as_list(old_config.get("indexes")) if had_indexes else []
    for index in map(as_mapping, as_list(config.get("indexes"))):
        if index in old_indexes or is_kept or ruling.faults:
            continue
        if _method(index) not in _FOR_ANY_TYPE:
            ruling.warnings.append(
                f"A new {_method(index)} index of {label} fails the run unless it suits its columns."
            )
        elif index.get("unique") and not _is_known_unique(rebuild, as_list(index.get("columns"))):
            ruling.warnings.append(f"A new unique index of {label} fails the run if its data has duplicates.")


def _is_known_unique(rebuild: Rebuild, columns: list[str]) -> bool:
    """By production's SQL or tests, while neither its rows nor those columns differ."""
    old, before, after = rebuild.old, rebuild.before, rebuild.after
    if old is None or before is None or before.rows != after.rows:
        return False
    kept = {name for name in map(str.lower, columns) if before.columns.get(name) == after.columns.get(name)}
    return any(key <= kept for key in ProductionKeys(Schemas(rebuild.edits.base)).of(old.unique_id))


def _faults(rebuild: Rebuild, config: Json, table: Relation | None) -> Iterator[str]:
    listed = config.get("indexes") or []
    if not isinstance(listed, list) or not all(_is_well_formed(index) for index in listed):
        yield "its indexes are not a list of `{columns: [...]}`"
        return
    for index in listed:
        for column in index["columns"]:
            if column.isidentifier() and lacks(table, column):
                yield f"its indexes name column {column}, which it lacks"
        if rebuild.adapter.has_index_types and (meant := slip_for(_method(index), _METHODS)):
            yield f"an index of it has the type {index['type']}, a slip for {meant}"


def _is_well_formed(index: object) -> bool:
    columns = as_mapping(index).get("columns")
    return isinstance(columns, list) and bool(columns) and all(isinstance(column, str) for column in columns)


def _method(index: Json) -> str:
    return str(index.get("type") or "btree").lower()
