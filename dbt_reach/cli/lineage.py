"""`dbt-reach lineage`: what something is made from, and what uses it."""

from typing import TYPE_CHECKING, Any

import click

from dbt_reach.cli import options
from dbt_reach.cli.production import load_production

if TYPE_CHECKING:
    from dbt_reach.explore.lineage.answer import Direction


@click.command("lineage")
@options.production
@options.metabase
@options.exposures
@click.option(
    "--node",
    metavar="ID",
    help="MODEL, MODEL.COLUMN, SOURCE.TABLE, metric.NAME, exposure.NAME, metabase.card.N, metabase.dashboard.N or a "
    "dbt unique id. Without it, --format html holds the whole project.",
)
@click.option(
    "--direction",
    type=click.Choice(["upstream", "downstream", "both"]),
    default="upstream",
    show_default=True,
    help="Toward the sources, or toward the dashboards.",
)
@click.option("--max-depth", type=click.IntRange(0), metavar="N", help="Stop after N steps; 0 is the node alone.")
@options.format("text", "json", "dot", "html")
def command(node: str | None, direction: "Direction", max_depth: int | None, format: str, **given: Any) -> None:
    """Show what a column, model or card comes from, or what uses it.

    \b
    Where does this column come from?
      dbt-reach lineage --base-snapshot dbt_snapshot.json --node orders.amount
    """
    import msgspec

    from dbt_reach.report import lineage_text

    production = load_production(**given)
    if format == "html":
        text = production.lineage_page(node, direction=direction, max_depth=max_depth)
    elif node is None:
        raise click.UsageError("Missing option '--node'. Only --format html can show the whole project.")
    else:
        found = production.lineage(node, direction=direction, max_depth=max_depth)
        if format == "json":
            text = msgspec.json.encode(found).decode() + "\n"
        else:
            text = lineage_text.dot(found) if format == "dot" else lineage_text.text(found)
    click.echo(text.encode(), nl=False)
