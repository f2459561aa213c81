"""`dbt-reach audit`."""

import click

from dbt_reach.cli import options


@click.command()
@options.manifest
@options.catalog
@options.adapter
@click.option("--metabase", required=True, metavar="PATH", help="The snapshot that metabase-extract wrote.")
@options.exposures
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option("--fail-on-broken", is_flag=True, help="Exit 1 when a card or a dashboard filter is broken.")
def command(
    manifest: str,
    catalog: str | None,
    adapter: str | None,
    metabase: str,
    exposures: str | None,
    form: str,
    fail_on_broken: bool,
) -> None:
    """List broken cards, and models and columns that nothing reads."""
    import msgspec

    from dbt_reach.cli.inputs import load_inputs
    from dbt_reach.explore.audit import audit
    from dbt_reach.report.audit_text import render

    project, snapshot, declared = load_inputs(manifest, catalog, adapter, metabase, exposures)
    if snapshot is None:
        raise click.BadParameter("give the snapshot's path", param_hint="--metabase")
    found = audit(project, snapshot, declared)
    click.echo(msgspec.json.format(msgspec.json.encode(found)) if form == "json" else render(found))
    if fail_on_broken and (found.broken_cards or found.broken_controls):
        raise click.exceptions.Exit(1)
