"""The asset that stores production's dbt project."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dagster as dg

from dbt_reach import api
from dbt_reach.dagster import coverage
from dbt_reach.dagster.asset_keys import DBT_SNAPSHOT, GROUP
from dbt_reach.dagster.coverage import RefreshConfig
from dbt_reach.dagster.user_errors import explained
from dbt_reach.deployment.folder import Folder
from dbt_reach.deployment.inbox import load_artifacts
from dbt_reach.deployment.layout import Store
from dbt_reach.edits.answerable import require_current, require_sql, sql_models
from dbt_reach.files.store import Location
from dbt_reach.jinja.record import share_of, with_inputs

DBT_RESOURCE = "dbt_reach_dbt"

_WHOLE_PROJECT = "Run `dbt docs generate` (with dbt 2.0, `dbt compile --write-catalog`) on the whole project."


@dataclass(frozen=True)
class DbtSource:
    """Where production's artifacts come from, and what its Jinja is rendered with."""

    artifacts: str | None
    """With None, they are made by running `command` through the resource `DBT_RESOURCE`."""
    command: Sequence[str]
    project_dir: Location | None
    target_name: str | None
    env_vars: Sequence[str]


def build_dbt_snapshot(source: DbtSource, freshness: dg.FreshnessPolicy) -> dg.AssetsDefinition:
    # No deps on the user's dbt assets: those may be behind the gate, which would make a cycle.
    @dg.asset(
        key=DBT_SNAPSHOT,
        group_name=GROUP,
        kinds={"dbt"},
        output_required=False,
        freshness_policy=freshness,
        required_resource_keys={"dbt_reach"} if source.artifacts else {"dbt_reach", DBT_RESOURCE},
        check_specs=[coverage.check_spec(DBT_SNAPSHOT, "Production's models come with their compiled SQL.")],
    )
    def dbt_snapshot(context: dg.AssetExecutionContext, config: RefreshConfig) -> Iterator[Any]:
        """Production's SQL and schemas, which pull requests are compared with."""
        with explained(), TemporaryDirectory() as target:
            if source.artifacts:
                project, used = load_artifacts(Folder(source.artifacts), source.project_dir), source
            else:
                dbt = getattr(context.resources, DBT_RESOURCE)
                used = replace(source, target_name=_compile(dbt, source.command, Path(target)) or source.target_name)
                project = load_artifacts(Folder(target), dbt.project_dir)
            yield _publish(project, used, context.resources.dbt_reach.open_store(), config)

    return dbt_snapshot


def _compile(dbt: Any, command: Sequence[str], target: Path) -> str | None:
    """Returns the name of the target that dbt used, which its log has and no artifact does."""
    events = [event.raw_event for event in dbt.cli(command, target_path=target).stream_raw_events()]
    starts = (event["data"] for event in events if event["info"]["name"] == "ConcurrencyLine")
    return next((start.get("target_name") for start in starts), None)


def _publish(
    project: api.Project, source: DbtSource, store: Store, config: RefreshConfig
) -> dg.MaterializeResult[None] | dg.AssetCheckResult:
    models = sql_models(project)
    counts = {"models": len(models), "compiled_models": sum(model.sql is not None for model in models)}
    try:
        require_sql(project)
    except api.ReachError as error:
        advice = "Or pass your DbtProject or DbtCliResource as `production`, to have it compiled here."
        return coverage.refusal([str(error), advice], counts)
    if problems := coverage.falls(counts, store.dbt, config):
        return coverage.refusal(problems, counts)
    require_current(project)
    project = with_inputs(project, target_name=source.target_name, env_vars=source.env_vars)
    pointer = store.dbt.publish(api.dump_dbt_snapshot(project), datetime.now(UTC), counts)
    figures = counts | {"rendered_models": share_of(project).reproduced}
    doubts = []
    if missing := counts["models"] - counts["compiled_models"]:
        doubts.append(f"{missing:,} of {counts['models']:,} models have no compiled SQL.")
    if project.catalog is None:
        doubts.append("There is no catalog.json, so the columns of sources and seeds are unknown.")
    check = dg.AssetCheckResult(
        check_name=coverage.NAME,
        passed=not doubts,
        severity=dg.AssetCheckSeverity.WARN,
        description=" ".join([*doubts, _WHOLE_PROJECT]) if doubts else None,
        metadata=figures,
    )
    return coverage.published(store.dbt, pointer, figures, check)
