"""`dbt-reach audit`."""

from datetime import timedelta
from typing import Any

import click

from dbt_reach.cli import options
from dbt_reach.cli.production import load_production


@click.command()
@options.production
@options.metabase
@options.exposures
@click.option(
    "--unused-days",
    type=click.IntRange(0, 36500),
    default=90,
    show_default=True,
    metavar="DAYS",
    help="A card that nobody has used for longer keeps no model alive.",
)
@options.format("text", "json")
@click.option("--fail-on-broken", is_flag=True, help="Exit 1 when a model, a card or a dashboard filter is broken.")
def command(unused_days: int, format: str, fail_on_broken: bool, **production: Any) -> None:
    """List what is broken already, and what nobody needs.

    Without --metabase it lists only broken models.
    """
    import msgspec

    from dbt_reach.report.audit_text import render

    found = load_production(**production).audit(unused_for=timedelta(days=unused_days))
    click.echo(msgspec.json.format(msgspec.json.encode(found)) if format == "json" else render(found))
    if fail_on_broken and (found.broken_models or found.broken_cards or found.broken_controls):
        raise click.exceptions.Exit(1)
