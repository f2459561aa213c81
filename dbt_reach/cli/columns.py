"""`dbt-reach columns`: each column's parents."""

import click

from dbt_reach.cli import options
from dbt_reach.cli.output import echo_lines


@click.command("columns")
@options.manifest
@options.catalog
@options.adapter
@options.format("text", "json")
def command(manifest: str, catalog: str | None, adapter: str | None, format: str) -> None:
    """List each model's columns and where their values come from."""
    import msgspec

    from dbt_reach.dbt.project import load_project
    from dbt_reach.explore.columns import columns

    project = load_project(manifest, catalog, adapter)
    nodes = columns(project)
    if format == "json":
        click.echo(msgspec.json.encode({"nodes": nodes}))
        return
    labels = {id: node.label for id, node in project.relations.items()}
    lines = []
    for id in sorted(nodes, key=labels.__getitem__):
        found = nodes[id]
        lines.append(labels[id] + (f"  ({found.status}: {found.reason})" if found.reason else ""))
        width = max(map(len, found.columns), default=0)
        for name, parents in found.columns.items():
            origin = ", ".join(f"{labels.get(p.unique_id, p.unique_id)}.{p.column}" for p in parents)
            lines.append(f"  {name:{width}}  <- {origin}" if origin else f"  {name}")
    echo_lines(lines)
