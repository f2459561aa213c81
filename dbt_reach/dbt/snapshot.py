"""The dbt snapshot: production's artifacts cut down to what we read, with each query's reads worked out."""

from dataclasses import replace
from datetime import UTC, datetime

import msgspec

from dbt_reach.core.collector import relaxed_collector
from dbt_reach.core.graph import engine_version
from dbt_reach.dbt.artifacts import Catalog, Manifest, Node
from dbt_reach.dbt.checkout import digest_seeds
from dbt_reach.dbt.inputs import Inputs
from dbt_reach.dbt.project import Project, assemble
from dbt_reach.dbt.reuse import reads_that_hold
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.dbt.seeds import SeedDigest
from dbt_reach.files import store

FORMAT = "dbt-reach/dbt-snapshot"
VERSION = 1

_COLUMN_KEYS = ("data_type", "meta", "config", "constraints", "quote")


class DbtSnapshot(msgspec.Struct):
    format: str
    version: int
    generated_at: datetime
    manifest: Manifest
    catalog: Catalog | None
    dialect: str
    analysed_by: str
    reads: dict[str, msgspec.Raw]
    """The `StoredReads` for each query. Another release of the engine works them out anew."""
    inputs: Inputs | None = None
    seeds: dict[str, SeedDigest] = {}


@relaxed_collector()
def dump_dbt_snapshot(project: Project, earlier: Project | None = None) -> bytes:
    """With the `earlier` snapshot, only what has changed since is bound. The result is the same."""
    manifest, catalog = _trimmed_manifest(project), project.catalog
    kept = replace(project, manifest=manifest)
    holding = reads_that_hold(earlier, kept) if earlier else {}
    reads = Schemas(replace(project, stored_reads=holding)).all_stored_reads()
    snapshot = DbtSnapshot(
        format=FORMAT,
        version=VERSION,
        generated_at=datetime.now(UTC),
        manifest=manifest,
        catalog=catalog,
        dialect=project.dialect.name,
        analysed_by=engine_version(),
        reads=reads,
        inputs=project.inputs,
        seeds=digest_seeds(project),
    )
    return msgspec.json.encode(snapshot)


def _trimmed_manifest(project: Project) -> Manifest:
    manifest = project.manifest
    return msgspec.structs.replace(
        manifest,
        nodes={id: _without_prose(node) for id, node in manifest.nodes.items() if _is_kept(node)},
        disabled=msgspec.Raw(b"null"),
        stored_prose=manifest.prose_digest(),
    )


def _is_kept(node: Node) -> bool:
    """An analysis matters only for the pragmas that it may hold."""
    return node.resource_type != "analysis" or "lineage:" in node.template


def _without_prose(node: Node) -> Node:
    """Of its documented columns, only what policies and contracts ask for."""
    documented = node.documented_columns
    if not documented:
        return node
    columns = {
        name: {key: column[key] for key in _COLUMN_KEYS if column.get(key)} for name, column in documented.items()
    }
    return msgspec.structs.replace(node, raw_columns=msgspec.Raw(msgspec.json.encode(columns)), description=None)


def load_dbt_snapshot(location: store.Location, adapter: str | None = None) -> Project:
    snapshot = store.load(location, DbtSnapshot, FORMAT, VERSION, "Write it with `dbt-reach dbt-extract`.")
    project = assemble(snapshot.manifest, snapshot.catalog, location, adapter or snapshot.dialect)
    project.inputs, project.seed_digests = snapshot.inputs, snapshot.seeds
    project.extracted_at = snapshot.generated_at
    if snapshot.analysed_by == engine_version() and project.dialect.name == snapshot.dialect:
        project.stored_reads = {id: reads.copy() for id, reads in snapshot.reads.items()}  # frees the file
    return project
