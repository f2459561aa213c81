"""How a node's config makes its table differ from the result of its query."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from dbt_reach.core.column_types import TEXT, TIMESTAMP, family_of
from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Bound, Column, Fault, FaultKind, Input, Reads, Rows
from dbt_reach.dbt.artifacts import Json, Node, as_mapping
from dbt_reach.dbt.hooks import writing_hooks
from dbt_reach.dbt.project import Project

OWN_TABLE = "#this"
"""The id under which an incremental model reads itself."""

_PLAIN = ("table", "view", "ephemeral", "materialized_view", "dynamic_table", "seed", "test", "external", None)
_DECIDE_DATA = ("sql_header", "ttl", "require_partition_filter", "partition_expiration_days", "hours_to_expiration")
_DECIDE_HISTORY = (
    *("unique_key", "incremental_strategy", "incremental_predicates", "merge_update_columns", "merge_exclude_columns"),
    *("strategy", "updated_at", "check_cols", "hard_deletes", "invalidate_hard_deletes", "dbt_valid_to_current"),
)
_BY_STRATEGY = {
    "insert_overwrite": ("partition_by", "partitions"),
    "microbatch": ("event_time", "batch_size", "lookback", "begin"),
}
_DECIDING_COLUMNS = ("unique_key", "updated_at", "check_cols", "event_time", "partition_by", "order_by")
_HISTORY_COLUMNS = ("unique_key", "updated_at", "check_cols", "merge_update_columns")
"""Keys that name columns, and that dbt ignores unless the table keeps history."""
_LAYOUT_COLUMNS = ("partition_by", "cluster_by", "sort")
_MERGING_ENGINE = re.compile(r"(Replacing|Summing|Aggregating|Collapsing)MergeTree")
_SNAPSHOT_COLUMNS = {
    "dbt_scd_id": TEXT,
    "dbt_updated_at": TIMESTAMP,
    "dbt_valid_from": TIMESTAMP,
    "dbt_valid_to": TIMESTAMP,
}


@dataclass(frozen=True)
class Storage:
    settings: tuple[tuple[str, str], ...] = ()
    """The config that decides data. Empty when the table is just the query's result."""
    deciding: frozenset[str] = frozenset()
    """Words that may name the columns whose values decide what is stored; `EVERY_COLUMN` for all."""
    named: frozenset[tuple[str, str]] = frozenset()
    """Columns that must exist, with the config key that names each."""
    added: tuple[tuple[str, str], ...] = ()
    """The columns that dbt adds to a snapshot, with their types."""
    contract: frozenset[tuple[str, str | None]] | None = None
    """The columns and types that an enforced contract promises."""


def is_incremental(config: Json) -> bool:
    return "incremental" in str(config.get("materialized"))


def storage_of(project: Project, node: Node) -> Storage:
    config = node.config
    settings = _settings(project, node, config)
    deciding = {word for key in (*_DECIDING_COLUMNS, "engine", "hooks") for word in _words(settings.get(key))}
    if settings.get("check_cols") == "all":
        deciding.add(EVERY_COLUMN)
    naming_keys = [*(key for key in _HISTORY_COLUMNS if key in settings), *_LAYOUT_COLUMNS]
    return Storage(
        settings=tuple((key, _text(value)) for key, value in settings.items() if value),
        deciding=frozenset(deciding),
        named=frozenset((key, name.lower()) for key in naming_keys for name in _names(config.get(key))),
        added=_snapshot_columns(config) if node.resource_type == "snapshot" else (),
        contract=_contract(node, config),
    )


def _settings(project: Project, node: Node, config: Json) -> Json:
    keys = list(_DECIDE_DATA)
    if config.get("materialized") not in _PLAIN or node.resource_type == "snapshot":
        keys += ["materialized", *_DECIDE_HISTORY, *_BY_STRATEGY.get(str(config.get("incremental_strategy")), ())]
    if _MERGING_ENGINE.search(str(config.get("engine"))):
        keys += ["engine", "order_by", "partition_by"]
    if config.get("delimiter") != ",":
        keys.append("delimiter")
    return {key: config.get(key) for key in keys} | {"hooks": writing_hooks(project, node)}


def _contract(node: Node, config: Json) -> frozenset[tuple[str, str | None]] | None:
    if not as_mapping(config.get("contract")).get("enforced"):
        return None
    return frozenset((name.lower(), column.get("data_type")) for name, column in node.documented_columns.items())


def _text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = value[0] if len(value) == 1 else sorted(value)
    return value if isinstance(value, str) else msgspec.json.encode(value, order="sorted").decode()


def _words(value: Any) -> list[str]:
    return re.findall(r"\w+", _text(value).lower()) if value else []


def _names(value: Any) -> list[str]:
    """The plain column names in a setting, which may be one name, a list, or BigQuery's `{field: name}`."""
    if isinstance(value, dict):
        value = value.get("field")
    listed = value if isinstance(value, list) else [value]
    return [name for name in listed if isinstance(name, str) and name.isidentifier() and name not in ("all", "auto")]


def _snapshot_columns(config: Json) -> tuple[tuple[str, str], ...]:
    columns = _SNAPSHOT_COLUMNS | ({"dbt_is_deleted": TEXT} if config.get("hard_deletes") == "new_record" else {})
    names = as_mapping(config.get("snapshot_meta_column_names"))
    return tuple(((names.get(name) or name).lower(), type) for name, type in columns.items())


def stored(bound: Bound, storage: Storage) -> Bound:
    """The table that a bound query leaves behind.

    With `unique_key='id'`, the values of `id` decide which stored rows are replaced, and so decide the rows.
    """
    bound = replace(bound, faults=bound.faults | _config_faults(bound, storage))
    if not storage.settings:
        return bound
    relation, reads = bound.relation, bound.reads
    # What it reads of its own history was once an output, so those outputs decide its later rows.
    reread = {column for id, column in reads.inputs() if id == OWN_TABLE and column != ROWS}
    words = storage.deciding | reread
    deciding = sorted(name for name in relation.columns if EVERY_COLUMN in words or name.lower() in words)
    unlisted = relation.rest if words - relation.columns.keys() else None
    fingerprints = [relation.columns[name].fingerprint for name in deciding]
    rows = Rows(hash((storage.settings, relation.rows, unlisted, *fingerprints)))
    added = {name: Column(type, hash(("history", index))) for index, (name, type) in enumerate(storage.added)}
    relation = replace(relation, columns={**relation.columns, **added}, rows=rows)
    return replace(bound, relation=relation, reads=_stored_reads(reads, deciding, list(added)), keys=frozenset)


def _stored_reads(reads: Reads, deciding: list[str], added: list[str]) -> Reads:
    rows = set(reads.rows)
    for name in deciding:
        rows.update(reads.values[name], reads.context.get(name, ()))
    values = {name: _of_parents(inputs) for name, inputs in reads.values.items()}
    return msgspec.structs.replace(
        reads,
        rows=_of_parents(rows),
        values=values | dict.fromkeys(added, frozenset()),
        context={name: _of_parents(inputs) for name, inputs in reads.context.items()},
        lookups=_of_parents(reads.lookups),
    )


def _of_parents(inputs: Iterable[Input]) -> frozenset[Input]:
    return frozenset(input for input in inputs if input[0] != OWN_TABLE)


def _config_faults(bound: Bound, storage: Storage) -> set[Fault]:
    if bound.relation.rest is not None:
        return set()
    types = {name.lower(): column.type for name, column in bound.relation.columns.items()}
    known = types.keys() | {name for name, _ in storage.added}
    messages = {}
    for key, name in sorted(storage.named):
        if name not in known:
            messages[name] = f"its {key} names column {name}, which it lacks"
    if storage.contract is not None:
        messages |= _broken_promises(dict(storage.contract), types)
    inputs = bound.reads.values
    return {Fault(FaultKind.CONFIG, name, inputs.get(name, frozenset()), text) for name, text in messages.items()}


def _broken_promises(promised: dict[str, str | None], types: dict[str, str | None]) -> dict[str, str]:
    messages = {}
    for name in promised | types:
        if name not in types:
            messages[name] = f"its contract promises column {name}, which it lacks"
        elif name not in promised:
            messages[name] = f"its contract does not list column {name}"
        else:
            wanted, given = family_of(promised[name]), family_of(types[name])
            if wanted and given and wanted != given:
                messages[name] = f"its contract promises {name} as {promised[name]}, not {given}"
    return messages
