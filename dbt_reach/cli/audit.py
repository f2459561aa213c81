"""`dbt-reach audit`."""

from typing import Any

import click

from dbt_reach.cli import options
from dbt_reach.cli.inputs import load_production


@click.command()
@options.production
@options.metabase
@options.exposures
@options.format("text", "json")
@click.option("--fail-on-broken", is_flag=True, help="Exit 1 when a card or a dashboard filter is broken.")
def command(format: str, fail_on_broken: bool, **production: Any) -> None:
    """List broken cards, and models and columns that nothing reads."""
    import msgspec

    from dbt_reach.report.audit_text import render

    if not production["metabase"]:
        raise click.UsageError(
            "Missing option '--metabase'. Without it, every model that cards read would look unread."
        )
    found = load_production(**production).audit()
    click.echo(msgspec.json.format(msgspec.json.encode(found)) if format == "json" else render(found))
    if fail_on_broken and (found.broken_cards or found.broken_controls):
        raise click.exceptions.Exit(1)
