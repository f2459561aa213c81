"""`dbt-reach uses`."""

from typing import Any

import click

from dbt_reach.cli import options
from dbt_reach.cli.production import load_production


@click.command("uses")
@click.argument("name")
@options.production
@options.metabase
@options.exposures
@options.outside_tables
@options.format("text", "json")
@click.option("--full", is_flag=True, help="List everything, however long.")
def command(name: str, format: str, full: bool, **production: Any) -> None:
    """Show who uses a column, and what a drop would break.

    NAME is MODEL.COLUMN or MODEL, or the same for a seed or a source, as in `dbt-reach uses orders.amount`.
    """
    import msgspec

    from dbt_reach.report.uses_text import render

    found = load_production(**production, cache=True).uses(name)
    click.echo(msgspec.json.encode(found) if format == "json" else render(found, full).encode())
