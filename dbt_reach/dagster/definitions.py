"""The factory: everything that dbt-reach adds to a code location."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import dagster as dg

from dbt_reach.core.errors import ReachError
from dbt_reach.dagster import checks
from dbt_reach.dagster.approve import approve_job
from dbt_reach.dagster.asset_keys import DBT_SNAPSHOT, METABASE_SNAPSHOT
from dbt_reach.dagster.dashboard_assets import load_exposure_specs
from dbt_reach.dagster.dashboard_translator import DashboardTranslator
from dbt_reach.dagster.dbt_snapshot import DBT_RESOURCE, DbtSource, build_dbt_snapshot
from dbt_reach.dagster.gating import deploy_keys, deploy_selection
from dbt_reach.dagster.metabase_snapshot import build_metabase_snapshot
from dbt_reach.dagster.metabase_sync import build_metabase_sync
from dbt_reach.dagster.notify import build_notify_defs
from dbt_reach.dagster.pinned import pinned
from dbt_reach.dagster.pull_request_assets import build_pull_request_assets
from dbt_reach.dagster.resources import DbtReachResource, MetabaseResource, SlackResource, WarehouseResource, value_now
from dbt_reach.dagster.sensor import build_pull_requests_sensor
from dbt_reach.dagster.staleness import staleness_checks
from dbt_reach.dagster.user_errors import NO_RUN_RETRY
from dbt_reach.dagster.verdict_step import VerdictStep
from dbt_reach.deployment.layout import Store
from dbt_reach.files.store import Location
from dbt_reach.policy.gate import check_level

if TYPE_CHECKING:
    from dagster_dbt import DbtCliResource, DbtProject

REFRESH_CRON = "0 5 * * *"
DBT_COMMAND = ("docs", "generate")


def build_dbt_reach_defs(
    dbt_reach: DbtReachResource,
    *,
    production: "Location | DbtProject | DbtCliResource",
    metabase: MetabaseResource,
    dbt_assets: Sequence[dg.AssetsDefinition | dg.AssetSpec] | None = None,
    deploy: Sequence[dg.AssetsDefinition | dg.AssetKey] = (),
    sync_metabase: bool = False,
    measure: WarehouseResource | None = None,
    slack: SlackResource | None = None,
    translator: DashboardTranslator | None = None,
    autostart: bool | None = None,
    refresh_cron: str = REFRESH_CRON,
    dbt_command: Sequence[str] = DBT_COMMAND,
    project_dir: Location | None = None,
    target_name: str | None = None,
    env_vars: Sequence[str] = (),
    lineage_index: Location | None = None,
) -> dg.Definitions:
    """Returns the assets, checks, jobs, schedules and sensors, to merge with your own. Calls no API.

    Args:
        dbt_reach: The store and the policy. Your own assets can ask for it as the resource `dbt_reach`.
        production: The folder or URL with production's manifest.json and catalog.json, or a dbt project to compile.
        metabase: The Metabase to read.
        dbt_assets: Your dbt assets, which dashboards then follow. Leave it out if they are in another code location
            and have dagster-dbt's default keys.
        deploy: Your `@gated` assets that are to run in the same job, straight after the gate.
        sync_metabase: Whether Metabase is to read the warehouse's columns again after those.
        measure: The warehouse in which to measure each pull request, before the verdict.
        slack: Where the policy's `notify` actions go.
        translator: Makes each dashboard's asset spec.
        autostart: Whether the schedules and sensors start switched on. By default they do, except under `dagster dev`
            and in a branch deployment, which would share production's store.
        refresh_cron: When the snapshots are refreshed, in UTC.
        dbt_command: What writes the manifest and the catalog, when `production` is a dbt project.
        project_dir: Production's dbt project, when `production` is a folder of artifacts that lies elsewhere.
        target_name: The name of production's target, when `production` is a folder of artifacts.
        env_vars: The environment variables that models read and that are no secret, to record for rendering.
        lineage_index: A local copy of the store's snapshots/lineage.json, so that loading reads no bucket.

    Example:
        .. code-block:: python

            reach = build_dbt_reach_defs(
                DbtReachResource(store="s3://bucket/dbt-reach", policy="dbt-reach.policy.yml"),
                production=dbt_project,
                metabase=MetabaseResource(url=url, database_ids=[2], api_key=dg.EnvVar("METABASE_API_KEY")),
                dbt_assets=[shop_models],
            )
            return dg.Definitions.merge(own, reach)
    """
    if fail_on := value_now(dbt_reach.fail_on):
        check_level(fail_on, has_policy=dbt_reach.policy is not None)
    running = _is_production() if autostart is None else autostart
    artifacts = os.fspath(production) if isinstance(production, str | os.PathLike) else None
    source = DbtSource(artifacts, dbt_command, project_dir, target_name, env_vars)
    resources: dict[str, Any] = {"dbt_reach": dbt_reach, "dbt_reach_metabase": metabase}
    if artifacts is None:
        resources[DBT_RESOURCE] = pinned(_dbt_resource(production), "Compiles production's dbt project.")
    if measure:
        resources["dbt_reach_warehouse"] = measure

    step = VerdictStep(checks.rule_checks(value_now(dbt_reach.policy)), notify=slack is not None)
    assessing = build_pull_request_assets(step, measure=measure is not None)
    if sync_metabase and not deploy:
        raise ReachError("`sync_metabase` runs after the assets in `deploy`, and there are none.")
    if sync_metabase:
        assessing.append(build_metabase_sync(deploy_keys(deploy)))
    return dg.Definitions.merge(
        dg.Definitions(assets=_dashboards(dbt_reach, lineage_index, dbt_assets, translator), resources=resources),
        _upkeep(source, dbt_reach, refresh_cron, running),
        _assessment(assessing, deploy, dbt_reach, running),
        build_notify_defs(slack, dbt_reach, running) if slack else dg.Definitions(),
    )


def _is_production() -> bool:
    return not os.environ.get("DAGSTER_IS_DEV_CLI") and os.environ.get("DAGSTER_CLOUD_IS_BRANCH_DEPLOYMENT") != "1"


def _dbt_resource(production: Any) -> "DbtCliResource":
    from dagster_dbt import DbtCliResource

    return production if isinstance(production, DbtCliResource) else DbtCliResource(project_dir=production)


def _dashboards(
    dbt_reach: DbtReachResource,
    index: Location | None,
    dbt_assets: Sequence[dg.AssetsDefinition | dg.AssetSpec] | None,
    translator: DashboardTranslator | None,
) -> list[dg.AssetSpec]:
    if index is None and (store := value_now(dbt_reach.store)) is not None:
        index = Store(store).lineage
    if index is None:
        dg.get_dagster_logger().warning("Dashboards are left out of the asset graph: the store's variable is not set.")
        return []
    specs = None
    if dbt_assets is not None:
        specs = [spec for asset in dbt_assets for spec in ([asset] if isinstance(asset, dg.AssetSpec) else asset.specs)]
    return load_exposure_specs(index, specs, translator or DashboardTranslator())


def _upkeep(source: DbtSource, dbt_reach: DbtReachResource, refresh_cron: str, running: bool) -> dg.Definitions:
    freshness = dg.FreshnessPolicy.time_window(fail_window=dbt_reach.stale_after)
    refresh = dg.define_asset_job(
        "refresh_snapshots",
        dg.AssetSelection.assets(DBT_SNAPSHOT, METABASE_SNAPSHOT),
        description="Reads production's dbt project and Metabase, then prunes the store.",
    )
    ages = dg.AssetSelection.checks(*staleness_checks)
    check = dg.define_asset_job("check_staleness", ages, description="Fails when a snapshot is missing or old.")
    status = dg.DefaultScheduleStatus.RUNNING if running else dg.DefaultScheduleStatus.STOPPED
    return dg.Definitions(
        assets=[build_dbt_snapshot(source, freshness), build_metabase_snapshot(freshness)],
        asset_checks=staleness_checks,
        jobs=[refresh, check],
        schedules=[
            dg.ScheduleDefinition(job=refresh, cron_schedule=refresh_cron, default_status=status),
            dg.ScheduleDefinition(job=check, cron_schedule="45 * * * *", default_status=status),
        ],
    )


def _assessment(
    assets: list[dg.AssetsDefinition],
    deploy: Sequence[dg.AssetsDefinition | dg.AssetKey],
    dbt_reach: DbtReachResource,
    running: bool,
) -> dg.Definitions:
    job = dg.define_asset_job(
        "assess_pull_request",
        dg.AssetSelection.assets(*assets) | deploy_selection(deploy),
        description="Reports on a pull request's commit, and opens the gate if it passes.",
        tags=NO_RUN_RETRY,
    )
    sensor = build_pull_requests_sensor(job, dbt_reach, running)
    return dg.Definitions(assets=assets, jobs=[job, approve_job], sensors=[sensor])
