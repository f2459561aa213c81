"""The `indexes` config. dbt creates them when it makes the table, so a kept table meets them only at a full refresh."""

from collections.abc import Iterator

from dbt_reach.core.graph import Relation
from dbt_reach.dbt.artifacts import Json, as_list, as_mapping
from dbt_reach.dbt.storage import LIVE
from dbt_reach.impact.dbt_rules.kept import keeps_table, keeps_view
from dbt_reach.impact.dbt_rules.rebuild import Rebuild, Ruling, lacks
from dbt_reach.impact.dbt_rules.settings import slip_for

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
        if index not in old_indexes and not is_kept and (index.get("unique") or _method(index) not in _FOR_ANY_TYPE):
            ruling.warnings.append(f"A new index of {label} fails the run unless the data and its types suit it.")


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
