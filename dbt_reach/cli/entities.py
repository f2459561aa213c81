"""`dbt-reach entities`: records for a data catalog."""

from typing import Any

import click

from dbt_reach.cli import options
from dbt_reach.cli.production import load_production


@click.command("entities")
@options.production
@options.metabase
@click.option("--scope", metavar="NAME", help="The project's name inside URNs.  [default: the dbt project's name]")
@click.option("--no-column-lineage", is_flag=True, help="Leave out each column's parents, and so parse no SQL.")
@options.format("ndjson", "yaml", help="One JSON object a line, or a YAML list.")
def command(scope: str | None, no_column_lineage: bool, format: str, **production: Any) -> None:
    """Print the project as records for a data catalog.

    Models, sources, seeds, snapshots, tests, metrics, exposures and dashboards, with their URNs, properties and edges,
    in the record shape of raystack/meteor.
    """
    import msgspec

    records = load_production(**production).entities(scope=scope, column_lineage=not no_column_lineage)
    encode = msgspec.yaml.encode if format == "yaml" else msgspec.json.Encoder().encode_lines
    click.echo(encode(records), nl=False)
