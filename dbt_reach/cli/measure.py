"""`dbt-reach measure`: the gate, with how far each result moves on today's data."""

from typing import Any

import click

from dbt_reach.cli import check, metabase_options
from dbt_reach.cli.verdict_command import Request, shared_options
from dbt_reach.core.escape import terminal
from dbt_reach.measure.options import MeasureOptions

_SECONDS = click.FloatRange(0, 86400, min_open=True)


@click.command("measure")
@click.option("--manifest", metavar="PATH", help="The pull request's manifest.json.  [default: the working tree]")
@click.option("--profiles-dir", metavar="PATH", help="The folder of profiles.yml.  [default: as dbt finds it]")
@click.option("--target", metavar="NAME", help="A target that can read production.  [default: the profile's]")
@click.option(
    "--time-limit",
    type=_SECONDS,
    default=MeasureOptions.time_limit,
    show_default=True,
    metavar="SECONDS",
    help="For each statement.",
)
@click.option(
    "--budget",
    type=_SECONDS,
    default=MeasureOptions.budget,
    show_default=True,
    metavar="SECONDS",
    help="For all statements. The most used dashboards come first.",
)
@click.option(
    "--max-scan-gb",
    type=click.FloatRange(0, 10**6, min_open=True),
    default=MeasureOptions.max_scan_gb,
    show_default=True,
    metavar="N",
    help="What a statement may read, on BigQuery, ClickHouse and Trino.",
)
@click.option("--values", is_flag=True, help="Also show totals, and errors that may quote data.")
@metabase_options.optional_connection
@check.base_branch
@shared_options
def command(
    manifest: str | None,
    profiles_dir: str | None,
    target: str | None,
    time_limit: float,
    budget: float,
    max_scan_gb: float,
    values: bool,
    server: metabase_options.Server | None,
    base_branch: str | None,
    **given: Any,
) -> None:
    """Report how far a pull request moves each card's numbers.

    Runs production's SQL and the pull request's over the same rows, through your dbt profile. It only reads, and
    builds nothing.
    """
    from dbt_reach import api

    request = Request(**given)
    production = request.production(cache=True)
    if manifest is None:
        head = check.working_tree(request, production, base_branch)
    else:
        head = api.load_project(
            manifest, None, request.adapter, project_dir=request.project_dir, like=production.project
        )
        request.scope_git = request.scope_git or base_branch
    options = MeasureOptions(
        profiles_dir=profiles_dir,
        target=target,
        metabase=(server.settings(database_ids=[]), server.credentials) if server else None,
        time_limit=time_limit,
        budget=budget,
        max_scan_gb=max_scan_gb,
        values=values,
        say=lambda line: click.echo(terminal(line), err=True),
    )
    request.finish(production, head, production.measure(head, options, **request.judging()))
