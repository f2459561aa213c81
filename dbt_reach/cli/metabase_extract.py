"""`dbt-reach metabase-extract`."""

from typing import Any

import click

from dbt_reach.cli import options


def _by_database(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[int, str]:
    pairs = [value.partition("=") for value in values]
    if not all(id.strip().isdecimal() and name.strip() for id, _, name in pairs):
        raise click.BadParameter("write a database id, `=` and the value, as in 2=analytics")
    return {int(id): name.strip() for id, _, name in pairs}


def _headers(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [line.partition(":") for value in values for line in value.splitlines() if line.strip()]
    if not all(colon for _, colon, _ in pairs):
        raise click.BadParameter("write it as 'Name: value'")
    return {name: value for name, _, value in pairs}


class _Lines(click.types.StringParamType):
    envvar_list_splitter = "\n"


@click.command()
@click.option(
    "--metabase-url", required=True, envvar="METABASE_URL", show_envvar=True, metavar="URL", help="Its home page."
)
@click.option(
    "--metabase-api-key", envvar="METABASE_API_KEY", show_envvar=True, metavar="KEY", help="Preferably an admin's."
)
@click.option(
    "--metabase-username", envvar="METABASE_USERNAME", show_envvar=True, metavar="EMAIL", help="In place of a key."
)
@click.option("--metabase-password", envvar="METABASE_PASSWORD", show_envvar=True, metavar="TEXT")
@click.option(
    "--database-id",
    "database_ids",
    required=True,
    multiple=True,
    type=int,
    metavar="ID",
    help="A Metabase database that dbt builds in. Repeatable.",
)
@options.manifest
@options.catalog
@options.adapter
@click.option(
    "-o", "--output", default="metabase_lineage.json", show_default=True, metavar="PATH", help="Where to write."
)
@click.option(
    "--dashboard-meta-file", "meta_file", metavar="PATH", help="Your own meta for collections and dashboards."
)
@click.option(
    "--fail-under", type=click.FloatRange(0, 1), metavar="RATIO", help="Exit 1, and write nothing, below this coverage."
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
@click.option(
    "--dbt-database",
    "dbt_databases",
    multiple=True,
    callback=_by_database,
    metavar="ID=NAME",
    help="The dbt database that a connection opens.",
)
@click.option(
    "--search-path",
    "search_paths",
    multiple=True,
    callback=_by_database,
    metavar="ID=SCHEMA,...",
    help="Where a connection finds bare table names.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86400, min_open=True),
    default=120,
    show_default=True,
    metavar="SECONDS",
    help="For each reply.",
)
@click.option("--ca-bundle", metavar="PATH", help="A PEM file of the certificate authorities to trust.")
@click.option(
    "--header",
    "headers",
    multiple=True,
    type=_Lines(),
    callback=_headers,
    envvar="METABASE_HEADERS",
    show_envvar=True,
    metavar="'NAME: VALUE'",
    help="Sent with every request, as for a proxy. Repeatable.",
)
def command(
    metabase_url: str,
    metabase_api_key: str | None,
    metabase_username: str | None,
    metabase_password: str | None,
    headers: dict[str, str],
    manifest: str,
    catalog: str | None,
    adapter: str | None,
    output: str,
    fail_under: float | None,
    search_paths: dict[int, str],
    **choices: Any,
) -> None:
    """Snapshot what Metabase's cards and dashboards read."""
    from dbt_reach.bi.snapshot import dump_snapshot
    from dbt_reach.bi.table_links import tables_only
    from dbt_reach.dbt.project import load_project
    from dbt_reach.files import store
    from dbt_reach.metabase.extract import extract
    from dbt_reach.metabase.extract_settings import Credentials, Settings
    from dbt_reach.metabase.summary import concerns, summary

    settings = Settings(url=metabase_url, search_paths={id: s.split(",") for id, s in search_paths.items()}, **choices)
    credentials = Credentials(metabase_api_key, metabase_username, metabase_password, headers)
    project = tables_only(load_project(manifest, catalog, adapter))
    snapshot = extract(settings, credentials, project)
    click.echo(summary(snapshot))
    for concern in concerns(snapshot, project):
        click.echo(concern, err=True)
    if fail_under is not None and snapshot.coverage < fail_under:
        click.echo(f"Coverage is below --fail-under {fail_under}, so {store.shown(output)} was not written.", err=True)
        raise click.exceptions.Exit(1)
    store.publish(output, dump_snapshot(snapshot))
    click.echo(f"Wrote {store.shown(output)}", err=True)
