"""A policy's context as a report holds it, so that the report can be replayed under another policy."""

import re
from functools import cache
from typing import Any

import msgspec

from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.artifacts import Json
from dbt_reach.files import store
from dbt_reach.policy.context import Context, Facts
from dbt_reach.result.report import Report

WITHHELD = "(withheld)"

_SENSITIVE_KEY = re.compile(
    r"hook|sql_header|passw|secret|token|credential|authori[sz]ation|(api|access|private|account).?key|dsn|conn.*str",
    re.IGNORECASE,
)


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

    configs = {node.config for node in (*stored.head.values(), *stored.base.values())}
    if configs.difference(range(len(stored.configs))):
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
