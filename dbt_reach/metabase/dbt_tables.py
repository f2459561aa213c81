"""Reads of a manifest only where its tables are. That is all that an extract needs, and a twentieth of the file."""

import msgspec

from dbt_reach.bi.table_links import tables_only
from dbt_reach.dbt.artifacts import Manifest, Metadata, Node
from dbt_reach.dbt.project import RELATION_KINDS, Project, assemble, in_folder, load_catalog, load_project
from dbt_reach.files import store


class _Config(msgspec.Struct, gc=False):
    materialized: str | None = None


class _Node(msgspec.Struct, gc=False):
    unique_id: str
    resource_type: str
    name: str
    database: str | None = None
    schema: str | None = None
    alias: str | None = None
    identifier: str | None = None
    relation_name: str | None = None
    config: _Config | None = None


class _Manifest(msgspec.Struct):
    metadata: Metadata
    nodes: dict[str, _Node]
    sources: dict[str, _Node] | None = None


def load_tables(manifest: store.Location, catalog: store.Location | None, adapter: str | None) -> Project:
    manifest = in_folder(manifest, "manifest.json")
    data = store.read(manifest)
    try:
        decoded = msgspec.json.decode(data, type=_Manifest)
    except (msgspec.DecodeError, RecursionError):  # the whole reader knows dbt's oddities, and explains the rest
        return tables_only(load_project(manifest, catalog, adapter))
    nodes = {id: _node(node) for id, node in ((decoded.sources or {}) | decoded.nodes).items() if _has_table(node)}
    return assemble(Manifest(decoded.metadata, nodes), load_catalog(catalog) if catalog else None, manifest, adapter)


def _has_table(node: _Node) -> bool:
    return node.resource_type in RELATION_KINDS and not (node.config and node.config.materialized == "ephemeral")


def _node(node: _Node) -> Node:
    return Node(**{key: value for key, value in msgspec.structs.asdict(node).items() if key != "config"})
