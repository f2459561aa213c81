"""`dbt-reach impact`: the gate, for a pull request's manifest."""

from typing import Any

import click

from dbt_reach.cli import options
from dbt_reach.cli.verdict_command import Request, shared_options


@click.command("impact")
@options.manifest
@options.catalog
@shared_options
def command(manifest: str, catalog: str | None, **given: Any) -> None:
    """Report what a pull request's manifest breaks or changes.

    Compares the manifest, from `dbt parse` or `dbt compile`, with production. Works offline; any PATH may also be an
    https://, s3:// or gs:// URL.
    """
    from dbt_reach import api

    request = Request(**given)
    production = request.production()
    head = api.load_project(
        manifest, catalog, request.adapter, project_dir=request.project_dir, like=production.project
    )
    request.finish(production, head, production.impact(head, **request.judging()))
