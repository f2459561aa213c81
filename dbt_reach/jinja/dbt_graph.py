"""Stand-ins for dbt's `model`, `graph` and `config`."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from dbt_reach.dbt.artifacts import Json, Node, as_mapping
from dbt_reach.dbt.checkout import fqn
from dbt_reach.jinja.outcomes import Broken, Declined, StandIn
from dbt_reach.jinja.render_job import Mode, Trace
from dbt_reach.jinja.side import Side

_OWN_KEYS = (
    "unique_id name resource_type package_name path original_file_path language version latest_version source_name "
    "meta tags config"
).split()
_PLACE_KEYS = ("database", "schema", "alias", "identifier", "relation_name")


class NodeView(Mapping[str, Any]):
    """The keys of a node that a dbt snapshot keeps whole. Any other key declines."""

    def __init__(self, side: Side, id: str) -> None:
        self._side, self._node = side, side.project.nodes[id]

    def __getitem__(self, key: str) -> Any:
        node = self._node
        if key in _OWN_KEYS:
            return getattr(node, key)
        if key in _PLACE_KEYS:
            return getattr(self._side.in_production(node.unique_id), key)
        if key == "fqn":
            return list(fqn(node))
        if key == "depends_on":
            return {"nodes": list(node.parents), "macros": list(node.macros)}
        if key == "batch":
            return None
        raise Declined(f"it reads a node's {key}")

    def __iter__(self) -> Iterator[str]:
        raise Declined("it reads a whole node")

    def __len__(self) -> int:
        return len(_OWN_KEYS)

    def __repr__(self) -> str:
        raise Declined("it reads a whole node")


class Graph(StandIn):
    _name = "graph"

    def __init__(self, side: Side) -> None:
        self._side = side

    @cached_property
    def nodes(self) -> dict[str, NodeView]:
        return {id: NodeView(self._side, id) for id in self._side.project.nodes if not id.startswith("source.")}

    @cached_property
    def sources(self) -> dict[str, NodeView]:
        return {id: NodeView(self._side, id) for id in self._side.project.manifest.sources or ()}

    def get(self, key: str, default: Any = None) -> Any:
        return getattr(self, key)


class Config(StandIn):
    _name = "config"

    def __init__(self, node: Node, mode: Mode, trace: Trace) -> None:
        self._node, self._mode, self._trace = node, mode, trace

    def __call__(self, settings: Json | None = None, /, **keywords: Any) -> str:
        self._trace.config.append(settings or keywords)
        return ""

    def set(self, name: str, value: Any) -> str:
        return self({name: value})

    def get(self, name: str, default: Any = None, validator: object = None) -> Any:
        return self._node.config.get(name, default) if self._mode.execute else ""

    def meta_get(self, name: str, default: Any = None, validator: object = None) -> Any:
        return as_mapping(self._node.config.get("meta")).get(name, default) if self._mode.execute else ""

    def require(self, name: str, validator: object = None) -> Any:
        if self._mode.execute and name not in self._node.config:
            raise Broken(f"it requires the config {name}, which is not set")
        return self.get(name)
