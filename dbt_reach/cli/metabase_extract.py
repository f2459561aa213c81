"""`dbt-reach metabase-extract`."""

from typing import Any

import click

from dbt_reach.bi import acceptance
from dbt_reach.cli import metabase_options, options
from dbt_reach.cli.production import load_production
from dbt_reach.metabase.extract_settings import Settings


@click.command("metabase-extract")
@metabase_options.connection
@metabase_options.database_ids(required=True)
@options.production
@click.option(
    "-o", "--output", default="metabase_lineage.json", show_default=True, metavar="PATH", help="Where to write."
)
@click.option("--previous", metavar="PATH", help="The last good snapshot, if it is not the file at --output.")
@click.option(
    "--dashboard-meta-file", "meta_file", metavar="PATH", help="Your own meta for collections and dashboards."
)
@click.option(
    "--fail-under",
    type=click.FloatRange(0, 1),
    metavar="RATIO",
    help=f"Exit 1, and write nothing, below this coverage.  [default: {acceptance.MIN_COVERAGE}, once it was reached]",
)
@click.option(
    "--max-fall",
    type=click.FloatRange(0, 1),
    default=acceptance.MAX_FALL,
    show_default=True,
    metavar="RATIO",
    help="Exit 1, and write nothing, if a larger share of the cards or dashboards has gone.",
)
@click.option("--include-archived", is_flag=True, help="Report on what is in the trash too.")
@click.option("--exclude-personal", is_flag=True, help="Leave out what is only in personal collections.")
@click.option(
    "--exclude-unused",
    "unused_days",
    type=click.IntRange(0),
    metavar="DAYS",
    help="Leave out what has gone unused for longer.",
)
@click.option(
    "--allow-partial-access",
    "partial_access",
    is_flag=True,
    help="What a non-admin key cannot see is meant to be left out.",
)
@metabase_options.placement
@click.option(
    "--concurrency",
    type=click.IntRange(1, 64),
    default=Settings.concurrency,
    show_default=True,
    metavar="N",
    help="How many downloads run at once.",
)
def command(
    server: metabase_options.Server,
    base_snapshot: str | None,
    manifest: str | None,
    catalog: str | None,
    adapter: str | None,
    output: str,
    previous: str | None,
    fail_under: float | None,
    max_fall: float,
    **choices: Any,
) -> None:
    """Snapshot what Metabase's cards and dashboards read."""
    from dbt_reach.bi.snapshot import dump_snapshot
    from dbt_reach.bi.table_links import tables_only
    from dbt_reach.files import store
    from dbt_reach.metabase.dbt_tables import load_tables
    from dbt_reach.metabase.extract import extract
    from dbt_reach.metabase.summary import concerns, summary

    store.refuse_overwriting(output, base_snapshot, manifest, catalog, choices["meta_file"])
    if manifest and not base_snapshot:
        project = load_tables(manifest, catalog, adapter)
    else:
        project = tables_only(load_production(manifest, catalog, base_snapshot, adapter).project)
    last_good = acceptance.last_good(previous or output)
    snapshot = extract(server.settings(**choices), server.credentials, project, previous=last_good)
    click.echo(summary(snapshot))
    for concern in concerns(snapshot, project):
        click.echo(concern, err=True)
    if objections := acceptance.objections(snapshot, last_good, project, fail_under, max_fall):
        click.echo(" ".join([*objections, f"{store.shown(output)} was not written."]), err=True)
        raise click.exceptions.Exit(1)
    store.publish(output, dump_snapshot(snapshot))
    click.echo(f"Wrote {store.shown(output)}", err=True)
