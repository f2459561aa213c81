"""How a node's config makes its table differ from the result of its query."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from dbt_reach.core.column_types import DATE, TEXT, TIMESTAMP, family_of, kind_of
from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Bound, Column, Fault, FaultKind, Input, Reads, Rows
from dbt_reach.dbt.adapters import Adapter, adapter_of, strategy_of
from dbt_reach.dbt.artifacts import Json, Node, as_mapping
from dbt_reach.dbt.hooks import writing_hooks
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.templates import whole_text

OWN_TABLE = "#this"
"""The id under which an incremental model reads itself."""

LIVE = ("view", "ephemeral")
"""The materializations whose SQL runs anew for each reader."""

_PLAIN = (*LIVE, "table", "materialized_view", "dynamic_table", "seed", "test", "external", None)
_DECIDE_DATA = ("sql_header", "ttl", "require_partition_filter", "partition_expiration_days", "hours_to_expiration")
_MATCHING = ("unique_key", "incremental_predicates", "predicates")
_MERGING = (*_MATCHING, "merge_update_columns", "merge_exclude_columns")
_BATCHING = ("event_time", "batch_size", "lookback", "begin")
_BY_STRATEGY = {
    "append": (),
    "delete+insert": _MATCHING,
    "merge": _MERGING,
    "insert_overwrite": (*_MATCHING, "partition_by", "partitions"),
    "microbatch": (*_MERGING, *_BATCHING),
}
"""The keys that each incremental strategy reads."""
_OF_SNAPSHOTS = ("strategy", "unique_key", "updated_at", "check_cols", "dbt_valid_to_current")
_DECIDING_COLUMNS = ("unique_key", "updated_at", "check_cols", "event_time", "partition_by", "order_by")
_HISTORY_COLUMNS = ("unique_key", "updated_at", "check_cols", "merge_update_columns")
"""Keys whose columns must exist, where dbt reads the key."""
_NO_COLUMNS = ("all", "auto", "even")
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


def is_microbatch(node: Node) -> bool:
    if b"microbatch" not in bytes(node.raw_config):
        return False
    config = node.config
    return config.get("materialized") == "incremental" and config.get("incremental_strategy") == "microbatch"


def header_of(node: Node) -> str:
    """The SQL that dbt runs before the node's own. `set_sql_header` leaves it in the config, like `sql_header`."""
    if b"sql_header" not in bytes(node.raw_config):
        return ""
    return str(node.config.get("sql_header") or "")


def storage_of(project: Project, node: Node) -> Storage:
    config = node.config
    settings = _settings(project, node, config)
    deciding = {word for key in (*_DECIDING_COLUMNS, "engine", "hooks") for word in _words(settings.get(key))}
    if settings.get("check_cols") == "all":
        deciding.add(EVERY_COLUMN)
    naming_keys = _naming_keys(adapter_of(project), config, settings)
    return Storage(
        settings=tuple((key, _text(value)) for key, value in sorted(settings.items()) if value),
        deciding=frozenset(deciding),
        named=frozenset((key, name.lower()) for key in naming_keys for name in _names(config.get(key))),
        added=snapshot_columns(config) if node.resource_type == "snapshot" else (),
        contract=contract_of(node),
    )


def _settings(project: Project, node: Node, config: Json) -> Json:
    settings = {key: config.get(key) for key in _DECIDE_DATA}
    if node.resource_type == "snapshot":
        settings |= _snapshot_settings(config)
    elif node.resource_type == "seed":
        settings |= _seed_settings(adapter_of(project), config)
    elif config.get("materialized") not in _PLAIN:
        settings |= _history_settings(project, node, config)
    if _MERGING_ENGINE.search(str(config.get("engine"))):
        settings |= {key: config.get(key) for key in ("engine", "order_by", "partition_by")}
    return settings | {"hooks": writing_hooks(project, node)}


def _snapshot_settings(config: Json) -> Json:
    settings = {key: config.get(key) for key in ("materialized", *_OF_SNAPSHOTS)}
    if config.get("strategy") == "timestamp":
        del settings["check_cols"]
    deletes = "invalidate" if config.get("invalidate_hard_deletes") else config.get("hard_deletes")
    return settings | {"hard_deletes": None if deletes == "ignore" else deletes}


def _seed_settings(adapter: Adapter, config: Json) -> Json:
    """Each is listed only where it departs from the default."""
    quoted, delimiter = config.get("quote_columns"), config.get("delimiter")
    is_default = quoted is None or quoted == adapter.quotes_seed_columns
    return {"delimiter": None if delimiter == "," else delimiter, "quote_columns": None if is_default else str(quoted)}


def _history_settings(project: Project, node: Node, config: Json) -> Json:
    """For an incremental model, or a materialization of the project's own, which may read any of the keys."""
    adapter, materialized = adapter_of(project), config.get("materialized")
    strategy = strategy_of(adapter, config) if materialized == "incremental" else config.get("incremental_strategy")
    if materialized == "incremental" and _starts_afresh(project, node, config, strategy):
        return {}
    keys = _BY_STRATEGY.get(str(strategy), _MERGING)
    if materialized != "incremental":
        keys = (*keys, *_MERGING, *_OF_SNAPSHOTS)
    batched = [f"{parent.label}.{column}" for parent, column in batched_parents(project, node)]
    settings = {key: config.get(key) for key in keys} | {"full_refresh": config.get("full_refresh") is True}
    return settings | {"materialized": materialized, "incremental_strategy": strategy, "batched": batched}


def _starts_afresh(project: Project, node: Node, config: Json, strategy: str | None) -> bool:
    """Whether each run of an incremental model leaves just its query's result, as a table's does."""
    if config.get("full_refresh") is True:
        return strategy != "microbatch"
    overwrites_all = adapter_of(project).overwrites_whole_table and not config.get("partition_by")
    return strategy == "insert_overwrite" and overwrites_all and "is_incremental" not in whole_text(project, node)


def batched_parents(project: Project, node: Node) -> list[tuple[Node, str]]:
    """The parents that dbt filters to each batch of a microbatch model, with their `event_time`."""
    if not is_microbatch(node):
        return []
    found = []
    for id in node.parents:
        parent = project.relations.get(id)
        if not parent or not (column := parent.config.get("event_time")):
            continue
        # `ref('x').render()` asks for all of it.
        endings = re.findall(rf"""['"]{re.escape(parent.name)}['"][^()]*\)(\s*\.render\(\))?""", node.template)
        if not endings or not all(endings):
            found.append((parent, str(column)))
    return found


def _naming_keys(adapter: Adapter, config: Json, settings: Json) -> list[str]:
    keys = [key for key in _HISTORY_COLUMNS if key in settings]
    if settings.get("incremental_strategy") == "microbatch" and adapter.microbatch_key != "required":
        keys.append("event_time")  # else the key finds a batch's rows
    if config.get("materialized") not in (*LIVE, "seed"):
        keys += adapter.layout_keys
    return keys


def contract_of(node: Node) -> frozenset[tuple[str, str | None]] | None:
    if not as_mapping(node.config.get("contract")).get("enforced"):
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
    return [name for name in listed if isinstance(name, str) and name.isidentifier() and name not in _NO_COLUMNS]


def snapshot_columns(config: Json) -> tuple[tuple[str, str], ...]:
    columns = _SNAPSHOT_COLUMNS | ({"dbt_is_deleted": TEXT} if config.get("hard_deletes") == "new_record" else {})
    names = as_mapping(config.get("snapshot_meta_column_names"))
    return tuple(((names.get(name) or name).lower(), type) for name, type in columns.items())


def stored(bound: Bound, storage: Storage) -> Bound:
    """The table that a bound query leaves behind.

    With `unique_key='id'`, the values of `id` decide which stored rows are replaced, and so decide the rows.
    """
    bound = replace(bound, faults=bound.faults | _config_faults(bound, storage))
    relation, reads = bound.relation, bound.reads
    if not storage.settings and (OWN_TABLE, ROWS) not in reads.required:
        return bound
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
            wanted, given = kind_of(promised[name]), kind_of(types[name])
            # The kind of a number is often a guess, and that of a date or a timestamp is not.
            if {wanted, given} != {DATE, TIMESTAMP}:
                wanted, given = family_of(promised[name]), family_of(types[name])
            if wanted and given and wanted != given:
                messages[name] = f"its contract promises {name} as {promised[name]}, not {given}"
    return messages
