"""How a node's config makes its table differ from the result of its query."""

import re
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from dbt_reach.core.column_types import TEXT, TIMESTAMP, family_of
from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Bound, Column, Fault, Input, Rows
from dbt_reach.dbt.artifacts import Json, Node, as_mapping
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.templates import closure, macros_of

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
_NAMED_COLUMNS = (*_DECIDING_COLUMNS[:3], "partition_by", "cluster_by", "sort", "merge_update_columns")
_SNAPSHOT_COLUMNS = {
    "dbt_scd_id": TEXT,
    "dbt_updated_at": TIMESTAMP,
    "dbt_valid_from": TIMESTAMP,
    "dbt_valid_to": TIMESTAMP,
}
WRITING = (
    r"\b(?:update|delete\s+from|(?:insert|merge|copy)\s+(?:into|overwrite)|truncate(?:\s+table)?"
    r"|(?:drop|create\s+or\s+replace)\s+(?:table|view)(?:\s+if\s+exists)?|alter\s+(?:table|view)(?:\s+if\s+exists)?)"
)
"""The start of a statement that can alter the table which it names next."""
_WRITES = re.compile(rf"{WRITING}\s|\bset\s+time\s*zone|\balter\s+session", re.IGNORECASE)
_HARMLESS = re.compile(
    r"\b(grant|revoke)\s[^;]*|\bupdate\s+statistics|\balter\s+(table|view)\s[^;]*?\s(owner\s+to|cluster\s+by"
    r"|add\s+(constraint|primary|foreign|index|search)|set\s+(comment|tag|tblproperties|options))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Storage:
    settings: tuple[tuple[str, str], ...] = ()
    """The config that decides data. Empty when the table is just the query's result."""
    deciding: frozenset[str] = frozenset()
    """Words that may name the columns whose values decide what is stored; `EVERY_COLUMN` for all."""
    named: frozenset[tuple[str, str]] = frozenset()
    """Columns that must exist, with the config key that names each."""
    added: tuple[tuple[str, str], ...] = ()
    contract: frozenset[tuple[str, str | None]] | None = None


def is_incremental(config: Json) -> bool:
    return "incremental" in str(config.get("materialized"))


def storage_of(project: Project, node: Node) -> Storage:
    config = node.config
    settings = {key: config.get(key) for key in _DECIDE_DATA}
    if config.get("materialized") not in _PLAIN or node.resource_type == "snapshot":
        keys = ("materialized", *_DECIDE_HISTORY, *_BY_STRATEGY.get(str(config.get("incremental_strategy")), ()))
        settings |= {key: config.get(key) for key in keys}
    if re.search(r"(Replacing|Summing|Aggregating|Collapsing)MergeTree", str(config.get("engine"))):
        settings |= {key: config.get(key) for key in ("engine", "order_by", "partition_by")}
    settings["delimiter"] = config.get("delimiter") != "," and config.get("delimiter")
    settings["hooks"] = writing_hooks(project, node)
    deciding = {word for key in (*_DECIDING_COLUMNS, "engine", "hooks") for word in _words(settings.get(key))}
    if settings.get("check_cols") == "all":
        deciding.add(EVERY_COLUMN)
    applies = [key for key in _NAMED_COLUMNS if key in settings or key in ("partition_by", "cluster_by", "sort")]
    documented = node.documented_columns if as_mapping(config.get("contract")).get("enforced") else None
    return Storage(
        tuple((key, _text(value)) for key, value in settings.items() if value),
        frozenset(deciding),
        frozenset((key, name.lower()) for key in applies for name in _names(config.get(key))),
        _snapshot_columns(config) if node.resource_type == "snapshot" else (),
        None if documented is None else frozenset((n.lower(), c.get("data_type")) for n, c in documented.items()),
    )


def _text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = value[0] if len(value) == 1 else sorted(value)
    return value if isinstance(value, str) else msgspec.json.encode(value, order="sorted").decode()


def _words(value: Any) -> list[str]:
    return re.findall(r"\w+", _text(value).lower()) if value else []


def _names(value: Any) -> list[str]:
    listed = [value.get("field")] if isinstance(value, dict) else value if isinstance(value, list) else [value]
    return [name for name in listed if isinstance(name, str) and name.isidentifier() and name not in ("all", "auto")]


def writing_hooks(project: Project, node: Node) -> str:
    """The hooks that can alter data, with the macros that they call. Grants and indexes are not among them."""
    config, texts = node.config, []
    for key in ("pre-hook", "post-hook", "pre_hook", "post_hook"):
        hooks = config.get(key) or []
        for hook in hooks if isinstance(hooks, list) else [hooks]:
            sql = str(hook.get("sql") if isinstance(hook, dict) else hook)
            called = [id for id in macros_of(project, node) if id.rpartition(".")[2] in sql]
            text = " ".join([sql, *closure(project, called).values()])
            if _WRITES.search(_HARMLESS.sub("", text)):
                texts.append(text.strip())
    return "\n".join(texts)


def _snapshot_columns(config: Json) -> tuple[tuple[str, str], ...]:
    columns = _SNAPSHOT_COLUMNS | ({"dbt_is_deleted": TEXT} if config.get("hard_deletes") == "new_record" else {})
    names = as_mapping(config.get("snapshot_meta_column_names"))
    return tuple(((names.get(name) or name).lower(), type) for name, type in columns.items())


def stored(bound: Bound, storage: Storage) -> Bound:
    """The table that a bound query leaves behind."""
    bound = replace(bound, faults=bound.faults | _config_faults(bound, storage))
    if not storage.settings:
        return bound
    relation, reads = bound.relation, bound.reads
    # What it reads of its own history was once an output, so those outputs decide its later rows.
    reread = {column for id, column in reads.inputs() if id == OWN_TABLE and column != ROWS}
    words = storage.deciding | reread
    deciding = sorted(name for name in relation.columns if EVERY_COLUMN in words or name.lower() in words)
    unlisted = relation.rest if words - relation.columns.keys() else None
    origin = hash((storage.settings, relation.rows, unlisted, *(relation.columns[n].fingerprint for n in deciding)))
    groups = [group for name in deciding for group in (reads.values[name], reads.context.get(name, ()))]
    added = {name: Column(type, hash(("history", index))) for index, (name, type) in enumerate(storage.added)}
    reads = msgspec.structs.replace(
        reads,
        rows=_of_parents(reads.rows.union(*groups)),
        values={name: _of_parents(inputs) for name, inputs in reads.values.items()} | dict.fromkeys(added, frozenset()),
        context={name: _of_parents(inputs) for name, inputs in reads.context.items()},
        lookups=_of_parents(reads.lookups),
    )
    relation = replace(relation, columns={**relation.columns, **added}, rows=Rows(origin))
    return replace(bound, relation=relation, reads=reads, keys=frozenset)


def _of_parents(inputs: frozenset[Input]) -> frozenset[Input]:
    return frozenset(input for input in inputs if input[0] != OWN_TABLE)


def _config_faults(bound: Bound, storage: Storage) -> set[Fault]:
    if bound.relation.rest is not None:
        return set()
    types = {name.lower(): column.type for name, column in bound.relation.columns.items()}
    known = types.keys() | {name for name, _ in storage.added}
    messages = {
        name: f"its {key} names column {name}, which it lacks"
        for key, name in sorted(storage.named)
        if name not in known
    }
    if storage.contract is not None:
        promised = dict(storage.contract)
        messages |= {name: f"its contract promises column {name}, which it lacks" for name in promised.keys() - types}
        messages |= {name: f"its contract does not list column {name}" for name in types.keys() - promised}
        for name in promised.keys() & types:
            families = [family_of(promised[name]), family_of(types[name])]
            if all(families) and families[0] != families[1]:
                messages[name] = f"its contract promises {name} as {promised[name]}, not {families[1]}"
    return {Fault("config", name, bound.reads.values.get(name, frozenset()), text) for name, text in messages.items()}
