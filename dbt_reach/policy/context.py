"""What rules can ask about a node: its meta, its config and its columns' meta, in the base and in the head."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import Any

import msgspec

from dbt_reach import store
from dbt_reach.dbt.artifacts import Json, Node, merged_meta
from dbt_reach.dbt.placement import Placement
from dbt_reach.dbt.project import Project
from dbt_reach.errors import ReachError
from dbt_reach.impact.result import Report

WITHHELD = "(withheld)"

_SOME_META = re.compile(rb'"meta":\s*\{\s*"')
_SENSITIVE_KEY = re.compile(
    r"hook|sql_header|passw|secret|token|credential|authori[sz]ation|(api|access|private|account).?key|dsn|conn.*str",
    re.IGNORECASE,
)


class Side(StrEnum):
    HEAD = "head"
    BASE = "base"


class Facts(msgspec.Struct, gc=False):
    meta: Json = {}
    config: Json = {}
    columns: dict[str, Json] = {}
    """The meta of each column that has any, by lower-case name."""
    name: str | None = None
    """The bare name of a versioned model."""


_NOTHING = Facts()


@dataclass
class Context:
    """Covers the nodes and dbt exposures that one report names."""

    head: dict[str, Facts]
    base: dict[str, Facts]
    """Only where the head differs or lacks the node."""

    def facts(self, id: str, side: Side) -> Facts:
        """A node that one side lacks has the facts of the other."""
        first, second = (self.head, self.base) if side is Side.HEAD else (self.base, self.head)
        return first.get(id) or second.get(id) or _NOTHING


def capture(report: Report, base: Project, head: Project) -> Context:
    ids = [item.unique_id for item in report.changes] + [node.unique_id for node in report.nodes]
    ids += [exposure.id for exposure in report.exposures if exposure.source == "dbt"]
    reader = _Reader()
    placement = cache(lambda: Placement(base, head))
    context = Context({}, {})
    for id in dict.fromkeys(ids):
        old_id = placement().renamed.get(id, id) if id in head.relations and id not in base.relations else id
        now, before = reader.facts(head, id), reader.facts(base, old_id)
        if now:
            context.head[id] = now
        if before and before != now:
            context.base[id] = before
    return context


class _Reader:
    """Most nodes share their config with many others, and their columns with the other side: decode each once."""

    def __init__(self) -> None:
        self._mapping = cache(lambda raw: msgspec.json.decode(raw) or {})
        self._columns = cache(column_meta)

    def facts(self, project: Project, id: str) -> Facts | None:
        if node := project.nodes.get(id):
            return self._node(node)
        manifest = project.manifest
        if exposure := (manifest.exposures or {}).get(id):
            return Facts(merged_meta(exposure) | {key: exposure.get(key) for key in ("name", "type", "owner")})
        if metric := (manifest.metrics or {}).get(id) or (manifest.saved_queries or {}).get(id):
            return Facts(merged_meta(metric), metric.get("config") or {})
        return None

    def _node(self, node: Node) -> Facts:
        config = self._mapping(bytes(node.raw_config))
        meta = merged_meta({"meta": self._mapping(bytes(node.raw_meta)), "config": config})
        columns = self._columns(bytes(node.raw_columns)) if _SOME_META.search(node.raw_columns) else {}
        return Facts(meta, config, columns, node.name if node.version else None)


def column_meta(raw_columns: bytes) -> dict[str, Json]:
    documented = msgspec.json.decode(raw_columns) or {}
    return {name.strip('"`').lower(): meta for name, column in documented.items() if (meta := merged_meta(column))}


class _StoredFacts(msgspec.Struct, omit_defaults=True, gc=False):
    config: int
    """An index into `configs`."""
    meta: Json = {}
    columns: dict[str, Json] = {}
    name: str | None = None


class _Stored(msgspec.Struct):
    configs: list[Json] = []
    head: dict[str, _StoredFacts] = {}
    base: dict[str, _StoredFacts] = {}


def dump(context: Context) -> dict[str, msgspec.Raw]:
    """The `context` of a report. Reports get shared, so hooks and what looks like a credential are withheld."""
    numbers: dict[bytes, int] = {}
    by_identity: dict[int, int] = {}

    def stored(facts: Facts) -> _StoredFacts:
        if id(facts.config) not in by_identity:
            config = _withhold({key: value for key, value in facts.config.items() if key != "meta"})
            by_identity[id(facts.config)] = numbers.setdefault(_encode(config), len(numbers))
        columns = {name: _withhold(meta) for name, meta in facts.columns.items()}
        return _StoredFacts(by_identity[id(facts.config)], _withhold(facts.meta), columns, facts.name)

    head = {node: stored(facts) for node, facts in context.head.items()}
    base = {node: before for node, facts in context.base.items() if (before := stored(facts)) != head.get(node)}
    parts = {"configs": [msgspec.Raw(config) for config in numbers], "head": head, "base": base}
    return {name: msgspec.Raw(_encode(part)) for name, part in parts.items()}


def restore(report: Report, origin: str) -> Context:
    fix = "Write it again with `dbt-reach impact --format json`."
    stored = store.decode(_encode(report.context), _Stored, origin, "a report that can be replayed", fix)

    def side(nodes: dict[str, _StoredFacts]) -> dict[str, Facts]:
        return {
            id: Facts(n.meta, stored.configs[n.config] | {"meta": n.meta}, n.columns, n.name) for id, n in nodes.items()
        }

    changes = {
        index for item in (*report.nodes, *report.cards, *report.exposures) for r in item.routes for index in r.changes
    }
    configs = {node.config for node in (*stored.head.values(), *stored.base.values())}
    if changes.difference(range(len(report.changes))) or configs.difference(range(len(stored.configs))):
        raise ReachError(f"{origin}: the report is damaged; it refers to entries that it lacks. {fix}")
    return Context(side(stored.head), side(stored.base))


def _encode(value: object) -> bytes:
    return msgspec.json.encode(value, order="sorted")


def _withhold(value: Any, sensitive: bool = False) -> Any:
    """Keeps the keys and what is empty, so that `exists` and `is_true` replay as they ran."""
    if isinstance(value, dict):
        return {key: _withhold(item, sensitive or is_sensitive(key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_withhold(item, sensitive) for item in value]
    if isinstance(value, str) and value:
        return WITHHELD if sensitive or (store.is_url(value) and is_sensitive(value)) else store.shown(value)
    return value


@cache
def is_sensitive(key: str) -> bool:
    return bool(_SENSITIVE_KEY.search(key))
