"""The factory: everything that dbt-reach adds to a code location."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import dagster as dg

from dbt_reach.dagster import checks
from dbt_reach.dagster.dashboard_assets import load_exposure_specs
from dbt_reach.dagster.dbt_snapshot import DBT_RESOURCE, build_dbt_snapshot
from dbt_reach.dagster.keys import DBT_SNAPSHOT, DEPLOY_GATE, IMPACT_REPORT, METABASE_SNAPSHOT
from dbt_reach.dagster.metabase_snapshot import build_metabase_snapshot
from dbt_reach.dagster.notify import build_notify_defs
from dbt_reach.dagster.pull_request_assets import build_impact_report, deploy_gate
from dbt_reach.dagster.resources import DbtReachResource, MetabaseResource, SlackResource
from dbt_reach.dagster.sensor import build_pull_requests_sensor
from dbt_reach.dagster.staleness import staleness_checks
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
    slack: SlackResource | None = None,
    refresh_cron: str = REFRESH_CRON,
    dbt_command: Sequence[str] = DBT_COMMAND,
    lineage_index: Location | None = None,
) -> dg.Definitions:
    """Returns the assets, checks, jobs, schedules and sensors, to merge with your own. Calls no API.

    Args:
        dbt_reach: The store and the policy. Your own assets can ask for it as the resource `dbt_reach`.
        production: The folder or URL with production's manifest.json and catalog.json, or a dbt project to compile.
        metabase: The Metabase to read.
        dbt_assets: Your dbt assets, which dashboards then follow. Leave it out if they are in another code location
            and have dagster-dbt's default keys.
        deploy: Your assets downstream of `DEPLOY_GATE` that are to run in the same job, straight after it.
        slack: Where the policy's `notify` actions go.
        refresh_cron: When the snapshots are refreshed, in UTC.
        dbt_command: What writes the manifest and the catalog, when `production` is a dbt project.
        lineage_index: A local copy of the store's snapshots/lineage.json, so that loading reads no bucket.

    Example:
        .. code-block:: python

            reach = build_dbt_reach_defs(
                DbtReachResource(store="s3://bucket/dbt-reach", policy="dbt-reach.policy.yml"),
                production=dbt_project,
                metabase=MetabaseResource(url=url, database_ids=[2], api_key=dg.EnvVar("METABASE_API_KEY")),
                dbt_assets=[shop_models],
            )
            defs = dg.Definitions.merge(defs, reach)
    """
    settings = dbt_reach.process_config_and_initialize()  # resolves any EnvVar
    check_level(settings.fail_on, has_policy=settings.policy is not None)
    store = settings.open_store()
    artifacts = os.fspath(production) if isinstance(production, str | os.PathLike) else None
    freshness = dg.FreshnessPolicy.time_window(fail_window=settings.stale_after)
    definitions = dg.Definitions(
        assets=[
            build_dbt_snapshot(artifacts, dbt_command, freshness),
            build_metabase_snapshot(freshness),
            build_impact_report(checks.rule_checks(settings.policy), notify=slack is not None),
            deploy_gate,
            *load_exposure_specs(lineage_index or store.lineage, _specs(dbt_assets)),
        ],
        asset_checks=staleness_checks,
        resources={"dbt_reach": dbt_reach, "dbt_reach_metabase": metabase}
        | ({DBT_RESOURCE: _dbt_resource(production)} if artifacts is None else {}),
    )
    notifying = [build_notify_defs(slack, store)] if slack else []
    return dg.Definitions.merge(definitions, _upkeep(refresh_cron), _assessment(deploy, store), *notifying)


def _specs(assets: Sequence[dg.AssetsDefinition | dg.AssetSpec] | None) -> list[dg.AssetSpec] | None:
    if assets is None:
        return None
    return [spec for asset in assets for spec in ([asset] if isinstance(asset, dg.AssetSpec) else asset.specs)]


def _dbt_resource(production: Any) -> "DbtCliResource":
    from dagster_dbt import DbtCliResource

    return production if isinstance(production, DbtCliResource) else DbtCliResource(project_dir=production)


def _upkeep(refresh_cron: str) -> dg.Definitions:
    ages = dg.AssetSelection.checks(*staleness_checks)
    refresh = dg.define_asset_job(
        "refresh_snapshots",
        dg.AssetSelection.assets(DBT_SNAPSHOT, METABASE_SNAPSHOT),
        description="Reads production's dbt project and Metabase, then prunes the store.",
    )
    check = dg.define_asset_job("check_staleness", ages, description="Fails when a snapshot is missing or old.")
    schedules = [
        dg.ScheduleDefinition(job=job, cron_schedule=cron, default_status=dg.DefaultScheduleStatus.RUNNING)
        for job, cron in ((refresh, refresh_cron), (check, "45 * * * *"))
    ]
    return dg.Definitions(jobs=[refresh, check], schedules=schedules)


def _assessment(deploy: Sequence[dg.AssetsDefinition | dg.AssetKey], store: Store) -> dg.Definitions:
    job = dg.define_asset_job(
        "assess_pull_request",
        dg.AssetSelection.assets(IMPACT_REPORT, DEPLOY_GATE, *deploy),
        description="Reports on a pull request's commit, and opens the gate if it passes.",
    )
    return dg.Definitions(jobs=[job], sensors=[build_pull_requests_sensor(job, store)])
