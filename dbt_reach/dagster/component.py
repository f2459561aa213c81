"""The factory as a Component, for projects that are written in YAML."""

from pkgutil import resolve_name
from typing import Any

import dagster as dg
from pydantic import Field

from dbt_reach.core.errors import ReachError
from dbt_reach.dagster.definitions import DBT_COMMAND, REFRESH_CRON, build_dbt_reach_defs
from dbt_reach.dagster.resources import DbtReachResource, MetabaseResource, SlackResource, WarehouseResource


class DbtReachComponent(dg.Component, dg.Model, dg.Resolvable):
    """Checks dbt pull requests against Metabase, and shows dashboards downstream of the dbt assets.

    In a resource's fields, a key such as `api_key_env` names the environment variable that holds `api_key`. It is read
    only by the steps that need it, whereas `{{ env.NAME }}` is read whenever definitions load.
    """

    dbt_reach: dict[str, Any] = Field(description="The fields of DbtReachResource: `store`, `policy` and so on.")
    metabase: dict[str, Any] = Field(description="The fields of MetabaseResource: `url`, `database_ids` and so on.")
    slack: dict[str, Any] | None = Field(default=None, description="The fields of SlackResource.")
    measure: dict[str, Any] | None = Field(default=None, description="The fields of WarehouseResource.")
    dbt: str | None = Field(default=None, description="The folder of your DbtProjectComponent, from the defs root.")
    production: str | None = Field(
        default=None, description="Where production's artifacts are. Without it, the project of `dbt` is compiled."
    )
    deploy: list[str] = Field(default=[], description="The keys of assets to run straight after deploy_gate.")
    refresh_cron: str = REFRESH_CRON
    dbt_command: list[str] = Field(default=list(DBT_COMMAND))
    lineage_index: str | None = None
    project_dir: str | None = None
    target_name: str | None = None
    env_vars: list[str] = []
    sync_metabase: bool = False
    autostart: bool | None = None
    translator: str | None = Field(default=None, description="A DashboardTranslator subclass, as `module.Class`.")

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        return build_dbt_reach_defs(
            DbtReachResource(**_fields(self.dbt_reach)),
            production=self.production or self._dbt_project(context),
            metabase=MetabaseResource(**_fields(self.metabase)),
            dbt_assets=context.build_defs(self.dbt).resolve_all_asset_specs() if self.dbt else None,
            deploy=[dg.AssetKey.from_user_string(key) for key in self.deploy],
            slack=None if self.slack is None else SlackResource(**_fields(self.slack)),
            refresh_cron=self.refresh_cron,
            dbt_command=self.dbt_command,
            lineage_index=self.lineage_index,
            project_dir=self.project_dir,
            target_name=self.target_name,
            env_vars=self.env_vars,
            measure=None if self.measure is None else WarehouseResource(**_fields(self.measure)),
            sync_metabase=self.sync_metabase,
            autostart=self.autostart,
            translator=resolve_name(self.translator)() if self.translator else None,
        )

    def _dbt_project(self, context: dg.ComponentLoadContext) -> Any:
        from dagster_dbt import DbtProjectComponent

        if not self.dbt:
            raise ReachError(f"{context.path}: give `production` (a folder or URL), `dbt` (a component), or both.")
        return context.load_component(self.dbt, DbtProjectComponent).dbt_project


def _fields(given: dict[str, Any]) -> dict[str, Any]:
    return {
        key.removesuffix("_env"): dg.EnvVar(value) if key.endswith("_env") else value for key, value in given.items()
    }
