"""`dbt-reach dbt-extract`: the dbt snapshot."""

import click

from dbt_reach.cli import options


@click.command("dbt-extract")
@options.manifest
@options.catalog
@options.adapter
@click.option("-o", "--output", default="dbt_snapshot.json", show_default=True, metavar="PATH", help="A file or URL.")
def command(manifest: str, catalog: str | None, adapter: str | None, output: str) -> None:
    """Snapshot production's dbt artifacts, for impact --base-snapshot."""
    from dbt_reach.dbt.project import load_project
    from dbt_reach.dbt.snapshot import dump_dbt_snapshot
    from dbt_reach.files import store

    project = load_project(manifest, catalog, adapter)
    store.publish(output, dump_dbt_snapshot(project))
    models = [node for node in project.nodes.values() if node.resource_type == "model"]
    click.echo(f"Wrote {store.shown(output)}: {len(models):,} models.", err=True)
    if uncompiled := sum(not node.sql and node.language != "python" and bool(node.template) for node in models):
        click.echo(
            f"Warning: {uncompiled:,} of them have no compiled SQL, so pull requests cannot be compared with them. "
            "Take the manifest from `dbt compile` or `dbt docs generate`, without --select.",
            err=True,
        )
