"""`dbt-reach columns`: each column's parents."""

from typing import Any

import click

from dbt_reach.cli import options
from dbt_reach.cli.output import echo_lines
from dbt_reach.cli.production import load_production


@click.command("columns")
@options.production
@options.format("text", "json")
def command(format: str, **given: Any) -> None:
    """List each model's columns and where their values come from."""
    import msgspec

    production = load_production(**given)
    nodes = production.columns()
    if format == "json":
        click.echo(msgspec.json.encode({"nodes": nodes}))
        return
    labels = {id: node.label for id, node in production.project.relations.items()}
    lines = []
    for id in sorted(nodes, key=labels.__getitem__):
        found = nodes[id]
        lines.append(labels[id] + (f"  ({found.status}: {found.reason})" if found.reason else ""))
        width = max(map(len, found.columns), default=0)
        for name, parents in found.columns.items():
            origin = ", ".join(f"{labels.get(p.unique_id, p.unique_id)}.{p.column}" for p in parents)
            lines.append(f"  {name:{width}}  <- {origin}" if origin else f"  {name}")
    echo_lines(lines)
