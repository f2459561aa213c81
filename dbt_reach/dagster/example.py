"""The bundled example as Dagster definitions. `python -m dbt_reach.dagster.example` runs its jobs."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import dagster as dg
import httpx

from dbt_reach import api, demo
from dbt_reach.dagster.asset_keys import PULL_REQUESTS
from dbt_reach.dagster.dashboard_assets import UNIQUE_ID
from dbt_reach.dagster.definitions import build_dbt_reach_defs
from dbt_reach.dagster.resources import DbtReachResource, MetabaseResource, WarehouseResource
from dbt_reach.dagster.sensor import run_request
from dbt_reach.demo import metabase, warehouse
from dbt_reach.deployment.layout import Store
from dbt_reach.report import formats

_LABEL = "Bundled example"
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
_NO_TELEMETRY = {"telemetry": {"enabled": False}, "nux": {"enabled": False}}


class ExampleMetabase(MetabaseResource):
    """A stand-in that answers from memory."""

    def transport(self) -> httpx.BaseTransport:
        return metabase.transport()


def example_metabase() -> ExampleMetabase:
    return ExampleMetabase(
        url=demo.METABASE_URL,
        database_ids=[demo.DATABASE_ID],
        api_key="example",
        dashboard_meta_file=str(demo.DASHBOARD_META),
    )


@dg.op
def submit_examples(dbt_reach: DbtReachResource) -> None:
    for pull_request in demo.PULL_REQUESTS:
        dbt_reach.open_store().inbox.submit(pull_request.number, pull_request.commit, pull_request.manifest)


@dg.job
def submit_example_pull_requests() -> None:
    """Bundled example: does what `dbt-reach submit` does in CI. Run refresh_snapshots first."""
    submit_examples()


@dg.sensor(job_name="refresh_snapshots", minimum_interval_seconds=600, default_status=dg.DefaultSensorStatus.RUNNING)
def first_refresh() -> dg.RunRequest:
    """Bundled example: starts one refresh, so that the UI has a run of it before the schedule's first."""
    return dg.RunRequest(run_key="first")


def build_example_defs(home: str | None = None, measure: WarehouseResource | None = None) -> dg.Definitions:
    models = _dbt_specs(api.load_project(demo.PRODUCTION))
    reach = build_dbt_reach_defs(
        DbtReachResource(store=_store(home), policy=str(demo.POLICY)),
        production=demo.PRODUCTION,
        metabase=example_metabase(),
        dbt_assets=models,
        measure=measure,
        autostart=True,  # its store is its own
    )
    assets: list[Any] = [*models, *(reach.assets or ())]
    return dg.Definitions(
        assets=dg.map_asset_specs(_labelled, assets),
        asset_checks=reach.asset_checks,
        jobs=[*(reach.jobs or ()), submit_example_pull_requests],
        schedules=reach.schedules,
        sensors=[*(reach.sensors or ()), first_refresh],
        resources=reach.resources,
    )


def _store(home: str | None) -> str:
    return str(Path(home or os.environ.get("DAGSTER_HOME") or ".dagster", "example_store").resolve())


def _labelled(spec: dg.AssetSpec) -> dg.AssetSpec:
    return spec.replace_attributes(description=f"{spec.description} ({_LABEL})")


def _dbt_specs(project: api.Project) -> list[dg.AssetSpec]:
    """These stand where a user's @dbt_assets would, so that the example needs no dbt."""
    return [
        dg.AssetSpec(
            node.name,
            deps=[project.nodes[parent].name for parent in node.parents],
            description=node.description or f"A dbt {node.resource_type}.",
            group_name="example_shop",
            kinds={"dbt"},
            metadata={UNIQUE_ID: id},
        )
        for id, node in project.relations.items()
    ]


def run_jobs(home: str) -> None:
    """Does in this process what the schedule and the sensor do in a deployment."""
    definitions, store = build_example_defs(home), Store(_store(home))
    with dg.DagsterInstance.local_temp(home, overrides=_NO_TELEMETRY) as instance:
        definitions.resolve_job_def("refresh_snapshots").execute_in_process(_QUIET, instance=instance)
        click.echo("Dagster job refresh_snapshots: succeeded\n")
        for pull_request in demo.PULL_REQUESTS:
            _assess(pull_request, definitions, store, instance)
        project = warehouse.build(Path(home, "warehouse"))
        measuring = build_example_defs(home, WarehouseResource(project_dir=str(project)))
        _assess(demo.MEASURED, measuring, store, instance)


def prepare(home: str) -> None:
    """Fills the store for `dagster dev`, whose sensors then start the runs.

    A run that was made outside a code location cannot be re-executed from the UI, so none is kept.
    """
    with dg.DagsterInstance.ephemeral(settings=_NO_TELEMETRY) as instance:
        build_example_defs(home).resolve_job_def("refresh_snapshots").execute_in_process(_QUIET, instance=instance)
    inbox = Store(_store(home)).inbox
    for pull_request in demo.PULL_REQUESTS:
        inbox.submit(pull_request.number, pull_request.commit, pull_request.manifest)


def _assess(
    pull_request: demo.PullRequest, definitions: dg.Definitions, store: Store, instance: dg.DagsterInstance
) -> None:
    submission = store.inbox.submit(pull_request.number, pull_request.commit, pull_request.manifest)
    request, job = run_request(submission), definitions.resolve_job_def("assess_pull_request")
    instance.add_dynamic_partitions(str(PULL_REQUESTS.name), [pull_request.number])
    result = job.execute_in_process(
        _QUIET, instance=instance, partition_key=request.partition_key, tags=request.tags, raise_on_error=False
    )
    outcome = store.reports.outcome(submission)
    if not (outcome and outcome.assessed):
        raise click.ClickException(f"{submission} could not be assessed: {outcome and outcome.shut}")
    click.secho(f"{pull_request.heading}\n", underline=True)
    formats.echo(store.reports.report(submission), "text")
    click.echo(f"\nDagster job {job.name}: {_summary(result)}\n")


def _summary(result: dg.ExecuteInProcessResult) -> str:
    failed = [check.check_name for check in result.get_asset_check_evaluations() if not check.passed]
    checks = f"failed checks {', '.join(failed)}" if failed else "every check passed"
    return f"{checks}; deploy_gate {'opened' if result.success else 'stayed shut'}"


@click.command()
@click.argument("home", required=False, type=click.Path(exists=True, file_okay=False))
def main(home: str | None) -> None:
    """Runs the example's jobs and prints the reports. Given HOME, leaves that to a `dagster dev` that uses it."""
    if home:
        prepare(home)
        return
    with TemporaryDirectory() as scratch:
        run_jobs(scratch)


if __name__ == "__main__":
    main()
