"""`dbt-reach lineage`: what something is made from, and what uses it."""

from typing import TYPE_CHECKING

import click

from dbt_reach.cli import options

if TYPE_CHECKING:
    from dbt_reach.explore.lineage.trace import Direction


@click.command("lineage")
@options.manifest
@options.catalog
@options.metabase
@options.exposures
@options.adapter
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
def command(
    manifest: str,
    catalog: str | None,
    metabase: str | None,
    exposures: str | None,
    adapter: str | None,
    node: str | None,
    direction: "Direction",
    max_depth: int | None,
    format: str,
) -> None:
    """Show what a column, model or card comes from, or what uses it.

    \b
    Which cards use this column?
      dbt-reach lineage --manifest prod --catalog prod --metabase metabase_lineage.json \\
          --node orders.amount --direction downstream
    """
    import msgspec

    from dbt_reach.cli.inputs import load_inputs
    from dbt_reach.explore.lineage.trace import lineage
    from dbt_reach.report import lineage_text

    project, snapshot, declared = load_inputs(manifest, catalog, adapter, metabase, exposures)
    if format == "html":
        from dbt_reach.report.html import lineage_page

        text = lineage_page(
            project, node, direction=direction, max_depth=max_depth, snapshot=snapshot, declared=declared
        )
    elif node is None:
        raise click.UsageError("Missing option '--node'. Only --format html can show the whole project.")
    else:
        found = lineage(project, node, direction=direction, max_depth=max_depth, snapshot=snapshot, declared=declared)
        if format == "json":
            text = msgspec.json.encode(found).decode() + "\n"
        else:
            text = lineage_text.dot(found) if format == "dot" else lineage_text.text(found)
    click.echo(text.encode(), nl=False)
