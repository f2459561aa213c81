"""`dbt-reach export`: dbt's exposures.yml."""

import click

from dbt_reach.cli import options
from dbt_reach.cli.output import warn


@click.command("export")
@options.manifest
@options.catalog
@options.metabase
@options.exposures
@options.adapter
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="A dbt tag for every exposure. Repeatable.")
@click.option("-o", "--output", default="models/exposures.yml", show_default=True, metavar="PATH", help="The file.")
def command(
    manifest: str,
    catalog: str | None,
    metabase: str | None,
    exposures: str | None,
    adapter: str | None,
    tags: tuple[str, ...],
    output: str,
) -> None:
    """Write dashboards and declared exposures as dbt exposures.

    Then `dbt ls --select +exposure:*` lists what they need. A file that this command did not write is never replaced.
    """
    if not metabase and not exposures:
        raise click.UsageError("Give --metabase, --exposures or both: there is nothing to export without them.")

    from dbt_reach.cli.inputs import load_inputs
    from dbt_reach.core.phrases import count
    from dbt_reach.explore.export import export_exposures

    project, snapshot, declared = load_inputs(manifest, catalog, adapter, metabase, exposures)
    exported = export_exposures(project, output, declared=declared, snapshot=snapshot, tags=tags)
    warn(exported.warnings)
    written = f"Wrote {count(len(exported.names), 'exposure')} to {output}."
    click.echo(written if exported.names else f"There is no exposure to write, so there is no {output}.", err=True)
