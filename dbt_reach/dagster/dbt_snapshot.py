"""The asset that stores production's dbt project."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dagster as dg

from dbt_reach import api
from dbt_reach.dagster import coverage
from dbt_reach.dagster.coverage import RefreshConfig
from dbt_reach.dagster.failures import explained
from dbt_reach.dagster.keys import DBT_SNAPSHOT, GROUP
from dbt_reach.deployment.folder import Folder
from dbt_reach.deployment.has_sql import sql_models
from dbt_reach.deployment.inbox import load_artifacts
from dbt_reach.deployment.layout import Store

DBT_RESOURCE = "dbt_reach_dbt"


def build_dbt_snapshot(
    artifacts: str | None, dbt_command: Sequence[str], freshness: dg.FreshnessPolicy
) -> dg.AssetsDefinition:
    """With `artifacts` None, they are made by running `dbt_command` through the resource `DBT_RESOURCE`."""

    # No deps on the user's dbt assets: those may be behind the gate, which would make a cycle.
    @dg.asset(
        key=DBT_SNAPSHOT,
        group_name=GROUP,
        kinds={"dbt"},
        output_required=False,
        freshness_policy=freshness,
        required_resource_keys={"dbt_reach"} if artifacts else {"dbt_reach", DBT_RESOURCE},
        check_specs=[coverage.check_spec(DBT_SNAPSHOT, "Production's models come with their compiled SQL.")],
    )
    def dbt_snapshot(context: dg.AssetExecutionContext, config: RefreshConfig) -> Iterator[Any]:
        """Production's SQL and schemas, which pull requests are compared with."""
        with explained():
            if artifacts:
                project = load_artifacts(Folder(artifacts))
            else:
                project = _compile(getattr(context.resources, DBT_RESOURCE), dbt_command)
            yield _publish(project, context.resources.dbt_reach.open_store(), config)

    return dbt_snapshot


def _compile(dbt: Any, command: Sequence[str]) -> api.Project:
    with TemporaryDirectory() as target:
        dbt.cli(command, target_path=Path(target)).wait()
        return load_artifacts(Folder(target))


def _publish(
    project: api.Project, store: Store, config: RefreshConfig
) -> dg.MaterializeResult[None] | dg.AssetCheckResult:
    models = sql_models(project)
    counts = {"models": len(models), "compiled_models": sum(model.sql is not None for model in models)}
    if not counts["compiled_models"]:
        problem = (
            f"{project.origin} has no compiled SQL, as happens when `dbt parse` writes it. Store the artifacts of "
            "`dbt docs generate`, or pass your DbtProject or DbtCliResource as `production` to have them compiled here."
        )
        return coverage.refusal([problem], counts)
    if problems := coverage.falls(counts, store.dbt, config):
        return coverage.refusal(problems, counts)
    pointer = store.dbt.publish(api.dump_dbt_snapshot(project), datetime.now(UTC), counts)
    doubts = []
    if missing := counts["models"] - counts["compiled_models"]:
        doubts.append(f"{missing:,} of {counts['models']:,} models have no compiled SQL.")
    if project.catalog is None:
        doubts.append("There is no catalog.json, so the columns of sources and seeds are unknown.")
    check = dg.AssetCheckResult(
        check_name=coverage.NAME,
        passed=not doubts,
        severity=dg.AssetCheckSeverity.WARN,
        description=" ".join([*doubts, "Run `dbt docs generate` on the whole project."]) if doubts else None,
        metadata=counts,
    )
    return coverage.published(store.dbt, pointer, counts, check)
