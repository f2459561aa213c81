"""Dashboards and declared exposures as external assets, downstream of the user's dbt assets."""

import re
from collections.abc import Iterable, Mapping, Sequence

import dagster as dg
import msgspec

from dbt_reach import api
from dbt_reach.bi.declared import load_declared
from dbt_reach.bi.queries import Queries
from dbt_reach.core import escape
from dbt_reach.core.graph import EVERY_COLUMN
from dbt_reach.dbt.artifacts import Node
from dbt_reach.deployment import dashboard_reads
from dbt_reach.deployment.dashboard_reads import Exposure, Index
from dbt_reach.files import store

UNIQUE_ID = "dagster_dbt/unique_id"

_TRANSLATOR = "dagster_dbt/dagster_dbt_translator"
# Dagster refuses to load an owner that is neither an address of this form nor a team.
_ADDRESS = re.compile(r"[A-Za-z0-9][A-Za-z0-9._%+-]*@[A-Za-z0-9.-]+\.[A-Za-z]{2,7}")


def publish_index(location: str, queries: Queries, exposures: str | None) -> None:
    project = queries.schemas.project
    found = dashboard_reads.dashboards(queries)
    if exposures:
        found += dashboard_reads.declared(load_declared(exposures, [project]), project)
    keys = {id: list(_default_key(project.nodes[id]).path) for id in {id for one in found for id in one.reads}}
    store.publish(location, msgspec.json.encode(Index(exposures=found, default_keys=keys)))


def _default_key(node: Node) -> dg.AssetKey:
    # Importing dagster_dbt takes a second, which every step would pay.
    from dagster_dbt import DagsterDbtTranslator

    named = {key: getattr(node, key) for key in ("resource_type", "name", "source_name", "alias", "version")}
    return DagsterDbtTranslator().get_asset_key(named | {"config": node.config, "meta": node.meta})


def load_exposure_specs(location: store.Location, dbt_specs: Sequence[dg.AssetSpec] | None) -> list[dg.AssetSpec]:
    """Reads one small file. With no `dbt_specs`, the dbt assets are taken to have dagster-dbt's default keys."""
    try:
        index = dashboard_reads.load_index(location)
    except store.MissingFileError:
        return []
    except api.ReachError as error:
        # The user's own assets are in this code location too, and must not go down with the store.
        dg.get_dagster_logger().warning(f"Dashboards are left out of the asset graph. {error}")
        return []
    if dbt_specs is None:
        keys = {id: dg.AssetKey(path) for id, path in index.default_keys.items()}
    else:
        keys = _keys_in(dbt_specs, index.default_keys)
    return [_spec(exposure, keys) for exposure in index.exposures]


def _keys_in(specs: Sequence[dg.AssetSpec], wanted: Iterable[str]) -> dict[str, dg.AssetKey]:
    keys = {spec.metadata[UNIQUE_ID]: spec.key for spec in specs if UNIQUE_ID in spec.metadata}
    # Sources and unselected models have no spec of their own, but a spec carries the translator that would key them.
    for metadata in {id(s.metadata[_TRANSLATOR]): s.metadata for s in specs if _TRANSLATOR in s.metadata}.values():
        manifest, project = metadata["dagster_dbt/manifest"].manifest, metadata.get("dagster_dbt/project")
        for node in wanted:
            if node not in keys and (node in manifest["nodes"] or node in manifest["sources"]):
                keys[node] = metadata[_TRANSLATOR].get_asset_spec(manifest, node, project).key
    return keys


def _spec(exposure: Exposure, keys: Mapping[str, dg.AssetKey]) -> dg.AssetSpec:
    """Keyed by id, so that a renamed dashboard keeps its history."""
    reads = [(keys[id], columns) for id, columns in exposure.reads.items() if id in keys]
    columns = {f"{key.path[-1]}.{column}": (key, column) for key, names in reads for column in names}
    url = escape.web_address(exposure.url)
    metadata = {
        "title": exposure.name,
        "url": url and dg.MetadataValue.url(url),
        "owner": ", ".join(exposure.owner.values()),
        "meta": exposure.meta and dg.MetadataValue.json(exposure.meta),
        "dbt_nodes_without_an_asset": len(exposure.reads) - len(reads),
        "dagster/column_schema": dg.TableSchema([dg.TableColumn(name, type="") for name in columns]),
        "dagster/column_lineage": dg.TableColumnLineage(
            {name: [dg.TableColumnDep(*read)] for name, read in columns.items() if read[1] != EVERY_COLUMN}
        ),
    }
    return dg.AssetSpec(
        key=[exposure.source, exposure.kind, exposure.id],
        deps={key for key, _ in reads},
        description=escape.markdown(exposure.name),
        group_name=exposure.source,
        kinds={exposure.source, exposure.kind},
        owners=_owners(exposure.owner),
        metadata={name: value for name, value in metadata.items() if value},
    )


def _owners(owner: Mapping[str, str]) -> list[str]:
    given = (owner.get("email") or owner.get("name") or "").removeprefix("team:")
    if _ADDRESS.fullmatch(given):
        return [given]
    team = re.sub(r"\W+", "_", given).strip("_")
    return [f"team:{team}"] if team else []
