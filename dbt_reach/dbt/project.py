"""One state of a dbt project: its nodes, their tables and what the catalog says of them."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path

import msgspec

from dbt_reach.core.dialects import Dialect, dialect_of
from dbt_reach.core.errors import ReachError
from dbt_reach.core.graph import Name
from dbt_reach.core.ordering import parents_first
from dbt_reach.dbt.artifacts import Catalog, CatalogColumn, CatalogEntry, DependsOn, Manifest, Node, as_list, as_mapping
from dbt_reach.dbt.inputs import Inputs
from dbt_reach.dbt.seeds import SeedDigest
from dbt_reach.dbt.sharing import decode_beside, share_catalog
from dbt_reach.files import store

PROJECT_FILE = "dbt_project.yml"
RELATION_KINDS = ("model", "seed", "snapshot", "source")

_CATALOG_COLUMNS = msgspec.json.Decoder(dict[str, CatalogColumn] | None, strict=False)
_NAME_PART = re.compile(r'"((?:[^"]|"")*)"|`([^`]*)`|\[([^\]]*)\]|([^.]+)')


@dataclass(eq=False)
class Project:
    manifest: Manifest
    catalog: Catalog | None
    dialect: Dialect
    origin: str
    """Where it was read from, for messages."""
    stored_reads: Mapping[str, msgspec.Raw] = field(default_factory=dict)
    """From a dbt snapshot: what binding each query would give."""
    folder: Path | None = None
    """The checkout that it was compiled from, where seeds are read. None when that is not at hand."""
    extracted_at: datetime | None = None
    """From a dbt snapshot: when it was made."""
    inputs: Inputs | None = None
    """From a dbt snapshot: what production rendered its Jinja with."""
    seed_digests: Mapping[str, SeedDigest] = field(default_factory=dict)
    """From a dbt snapshot: what each seed's file held."""

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """Models, seeds, snapshots, sources and tests. A disabled test stays in here, as it does in the manifest."""
        listed = (self.manifest.sources or {}) | self.manifest.nodes
        return {id: node for id, node in listed.items() if node.resource_type in (*RELATION_KINDS, "test")}

    @cached_property
    def relations(self) -> dict[str, Node]:
        """Every node that a query can read."""
        return {id: node for id, node in self.nodes.items() if node.resource_type != "test"}

    @cached_property
    def operations(self) -> dict[str, Node]:
        """The hooks that a run starts and ends with."""
        return {id: node for id, node in self.manifest.nodes.items() if node.resource_type == "operation"}

    @cached_property
    def name(self) -> str:
        metadata = self.manifest.metadata
        if metadata.project_name:
            return metadata.project_name
        from hashlib import md5

        # Before dbt 1.6 a manifest gives only the name's hash.
        packages: set[str] = {id.split(".")[1] for id in (*self.nodes, *(self.manifest.macros or ())) if "." in id}
        for name in packages:
            if md5(name.encode(), usedforsecurity=False).hexdigest() == metadata.project_id:
                return name
        return next((node.package_name for node in self.nodes.values() if node.package_name), "dbt")

    @cached_property
    def ephemeral(self) -> frozenset[str]:
        return frozenset(
            id
            for id, node in self.relations.items()
            if b"ephemeral" in bytes(node.raw_config) and node.config.get("materialized") == "ephemeral"
        )

    @cached_property
    def locations(self) -> dict[str, Name]:
        """The table of each node that has one: three parts, or two where the warehouse has no databases."""
        return {id: _location(node) for id, node in self.relations.items() if id not in self.ephemeral}

    @cached_property
    def tables(self) -> dict[str, list[str]]:
        """The nodes under each table's last name. One table can be two nodes; the source then comes last."""
        found = defaultdict(list)
        for id in sorted(self.locations, key=lambda id: id.startswith("source.")):
            found[self.locations[id][-1]].append(id)
        return dict(found)

    def find(self, name: Name) -> list[str]:
        """The nodes whose table a full or partial name could mean."""
        return [id for id in self.tables.get(name[-1], ()) if same_table(self.locations[id], name)]

    def catalog_entry(self, id: str) -> CatalogEntry | None:
        entries = self.catalog and (self.catalog.sources if id.startswith("source.") else self.catalog.nodes)
        return entries.get(id) if entries else None

    def catalog_columns(self, id: str) -> dict[str, str | None] | None:
        """Columns and types in order, spelt as the warehouse does; None when the catalog does not list the node."""
        if not (entry := self.catalog_entry(id)):
            return None
        try:
            columns = _CATALOG_COLUMNS.decode(entry.columns) or {}
        except msgspec.DecodeError as error:
            raise ReachError(
                f"the catalog given with {self.origin}: the columns of {id} are damaged ({error}). "
                "Run `dbt docs generate` again."
            ) from None
        ordered = sorted(columns.items(), key=lambda item: item[1].index or 0)
        # BigQuery lists each field of a struct after it, as `column.field`.
        return {name: c.type for name, c in ordered if "." not in name or name.partition(".")[0] not in columns} or None

    def catalog_types(self, id: str) -> dict[str, str | None] | None:
        """The same, under our names for the columns."""
        columns = self.catalog_columns(id)
        return columns and {self.dialect.stored(name): type for name, type in columns.items()}


def same_table(one: Name, other: Name) -> bool:
    """Whether two names agree in the parts that both have."""
    shared = min(len(one), len(other))
    return one[-shared:] == other[-shared:]


def _location(node: Node) -> Name:
    if node.relation_name and not node.is_external:
        return tuple(map("".join, _NAME_PART.findall(node.relation_name.lower())))
    parts = (node.database, node.schema, node.identifier or node.alias or node.name)
    return tuple(part.lower() for part in parts if part)


def load_project(
    manifest: store.Location,
    catalog: store.Location | None = None,
    adapter: str | None = None,
    project_dir: str | os.PathLike[str] | None = None,
    *,
    like: Project | None = None,
) -> Project:
    """Reads raw artifacts. A folder such as `target/` stands for the file in it.

    `project_dir` is the checkout that they were compiled from. `like` is another state of the project, with which
    it shares the memory of what is equal.
    """
    manifest = in_folder(manifest, "manifest.json")
    decoded = _load_manifest(manifest, like)
    project = assemble(decoded, load_catalog(catalog) if catalog else None, manifest, adapter)
    if project.catalog and like and like.catalog:
        share_catalog(project.catalog, like.catalog)
    if project_dir is not None:
        project.folder = Path(project_dir)
        if not (project.folder / PROJECT_FILE).is_file():
            raise ReachError(f"{project.folder}: it has no {PROJECT_FILE}. Give the folder of the dbt project.")
    return project


def assemble(manifest: Manifest, catalog: Catalog | None, origin: store.Location, adapter: str | None) -> Project:
    adapter = adapter or manifest.metadata.adapter_type
    nodes = (*manifest.nodes.items(), *(manifest.sources or {}).items())
    if misfiled := next((id for id, node in nodes if node.unique_id != id), None):
        raise ReachError(f"{store.shown(origin)}: the node under {misfiled} has another unique_id. Compile it again.")
    if not adapter:
        raise ReachError(f"{store.shown(origin)}: metadata.adapter_type is missing. Pass --adapter.")
    if manifest.functions:
        _add_parents_of_functions(manifest)
    return Project(manifest, catalog, dialect_of(adapter), store.shown(origin))


def function_parents(manifest: Manifest, node: Node) -> list[str]:
    """The relations that are read by the functions which a node calls."""
    functions = manifest.functions or {}

    def parents_of(id: str) -> list[str]:
        return as_list(as_mapping(functions[id].get("depends_on")).get("nodes")) if id in functions else []

    called = [id for id in node.parents if id in functions]
    return [id for id in parents_first(called, parents_of) if id not in functions]


def _add_parents_of_functions(manifest: Manifest) -> None:
    """What a function reads, its callers read."""
    for node in list(manifest.nodes.values()):
        if more := [id for id in function_parents(manifest, node) if id not in node.parents]:
            depends_on = DependsOn((*node.parents, *more), node.macros)
            manifest.nodes[node.unique_id] = msgspec.structs.replace(node, depends_on=depends_on)  # it may be shared


def _load_manifest(location: store.Location, like: Project | None) -> Manifest:
    what, fix = "a dbt manifest", "Give the target/manifest.json that `dbt parse` or `dbt compile` writes."
    data = store.read(location)
    _check_kind(data, "manifest", location, fix)
    if like:
        return decode_beside(like.manifest, data, location, what, fix)
    return store.decode(data, Manifest, location, what, fix)


def load_catalog(location: store.Location) -> Catalog:
    location = in_folder(location, "catalog.json")
    fix = "Give the target/catalog.json that `dbt docs generate` writes."
    data = store.read(location)
    _check_kind(data, "catalog", location, fix)
    return store.decode(data, Catalog, location, "a dbt catalog", fix)


def in_folder(location: store.Location, file: str) -> store.Location:
    """The location itself, or the file of that name in it, if it is a folder."""
    if store.is_url(location):
        path, mark, query = str(location).partition("?")
        is_signed = bool(query) and not path.endswith("/")  # a signature is for one object, whatever its name
        if is_signed or path.endswith((".json", ".gz")):
            return location
        return f"{path.rstrip('/')}/{file}{mark}{query}"
    if not Path(location).is_dir():
        return location
    plain, packed = Path(location, file), Path(location, f"{file}.gz")
    return packed if packed.exists() and not plain.exists() else plain


def _check_kind(data: bytes, kind: str, location: store.Location, fix: str) -> None:
    """dbt's artifacts share many keys, so one given for another could decode."""
    found = re.search(rb'"dbt_schema_version":\s*"[^"]*/dbt/([\w-]+)/v', data)
    if found and found[1] != kind.encode():
        raise ReachError(f"{store.shown(location)}: this is a dbt {found[1].decode()} file, not a {kind}. {fix}")
