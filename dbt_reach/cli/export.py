"""`dbt-reach export`: dbt's exposures.yml."""

from typing import Any

import click

from dbt_reach.cli import options
from dbt_reach.cli.output import warn
from dbt_reach.cli.production import load_production


@click.command("export")
@options.production
@options.metabase
@options.exposures
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="A dbt tag for every exposure. Repeatable.")
@click.option("-o", "--output", default="models/exposures.yml", show_default=True, metavar="PATH", help="The file.")
def command(tags: tuple[str, ...], output: str, **production: Any) -> None:
    """Write dashboards and declared exposures as dbt exposures.

    Then `dbt ls --select +exposure:*` lists what they need. A file that this command did not write is never replaced.
    """
    if not production["metabase"] and not production["exposures"]:
        raise click.UsageError("Give --metabase, --exposures or both: there is nothing to export without them.")

    from dbt_reach.core.phrases import count

    exported = load_production(**production).export(output, tags=tags)
    warn(exported.warnings)
    written = f"Wrote {count(len(exported.names), 'exposure')} to {output}."
    click.echo(written if exported.names else f"There is no exposure to write, so there is no {output}.", err=True)
