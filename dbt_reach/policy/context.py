"""What rules can ask about a node: its meta, its config and its columns' meta, in the base and in the head."""

import re
from collections.abc import KeysView
from dataclasses import dataclass
from enum import StrEnum
from functools import cache

import msgspec

from dbt_reach.dbt.artifacts import Json, Node, merged_meta
from dbt_reach.dbt.project import Project
from dbt_reach.edits.placement import Placement
from dbt_reach.result.report import Assessment

_SOME_META = re.compile(rb'"meta":\s*\{\s*"')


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

    def columns_with_meta(self, id: str) -> KeysView[str]:
        """On either side."""
        return (self.facts(id, Side.HEAD).columns | self.facts(id, Side.BASE).columns).keys()


def capture(report: Assessment, base: Project, head: Project) -> Context:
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
