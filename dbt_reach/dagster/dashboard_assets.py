"""Dashboards and declared exposures as external assets, downstream of the user's dbt assets."""

from collections.abc import Iterable, Sequence

import dagster as dg
import msgspec

from dbt_reach import api
from dbt_reach.dagster.dashboard_translator import DashboardData, DashboardTranslator
from dbt_reach.dbt.artifacts import Node
from dbt_reach.deployment.dashboard_reads import Exposure, Index, load_index
from dbt_reach.files import store

UNIQUE_ID = "dagster_dbt/unique_id"

_TRANSLATOR = "dagster_dbt/dagster_dbt_translator"


def publish_index(location: str, found: list[Exposure], project: api.Project) -> None:
    keys = {id: list(_default_key(project.nodes[id]).path) for id in {id for one in found for id in one.reads}}
    store.publish(location, msgspec.json.encode(Index(exposures=found, default_keys=keys)))


def _default_key(node: Node) -> dg.AssetKey:
    # Importing dagster_dbt takes a second, which every step would pay.
    from dagster_dbt import DagsterDbtTranslator

    named = {key: getattr(node, key) for key in ("resource_type", "name", "source_name", "alias", "version")}
    return DagsterDbtTranslator().get_asset_key(named | {"config": node.config, "meta": node.meta})


def load_exposure_specs(
    location: store.Location, dbt_specs: Sequence[dg.AssetSpec] | None, translator: DashboardTranslator
) -> list[dg.AssetSpec]:
    """Reads one small file. With no `dbt_specs`, the dbt assets are taken to have dagster-dbt's default keys."""
    try:
        index = load_index(location)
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
    described = (DashboardData(**msgspec.structs.asdict(exposure), dbt_keys=keys) for exposure in index.exposures)
    return [translator.get_asset_spec(dashboard) for dashboard in described]


def _keys_in(specs: Sequence[dg.AssetSpec], wanted: Iterable[str]) -> dict[str, dg.AssetKey]:
    keys = {spec.metadata[UNIQUE_ID]: spec.key for spec in specs if UNIQUE_ID in spec.metadata}
    # Sources and unselected models have no spec of their own, but a spec carries the translator that would key them.
    for metadata in {id(s.metadata[_TRANSLATOR]): s.metadata for s in specs if _TRANSLATOR in s.metadata}.values():
        manifest, project = metadata["dagster_dbt/manifest"].manifest, metadata.get("dagster_dbt/project")
        for node in wanted:
            if node not in keys and (node in manifest["nodes"] or node in manifest["sources"]):
                keys[node] = metadata[_TRANSLATOR].get_asset_spec(manifest, node, project).key
    return keys
