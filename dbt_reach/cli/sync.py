"""`dbt-reach sync`."""

import click

from dbt_reach.cli import metabase_options


@click.command("sync")
@metabase_options.connection
@metabase_options.database_ids(required=True)
def command(server: metabase_options.Server, database_ids: tuple[int, ...]) -> None:
    """After a deploy, have Metabase read the warehouse's tables and columns again."""
    from dbt_reach.metabase.sync import sync_databases

    sync_databases(server.settings(database_ids=database_ids), server.credentials)
    for id in dict.fromkeys(database_ids):
        click.echo(f"Metabase has started a schema sync of database {id}.")
