"""Turns the options that name production into an `api.Production`."""

from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from dbt_reach.api import Production


def load_production(
    manifest: str | None = None,
    catalog: str | None = None,
    base_snapshot: str | None = None,
    adapter: str | None = None,
    manifest_flag: str = "--manifest",
    **readers: Any,
) -> "Production":
    """From raw artifacts or from the dbt snapshot. `readers` are the keyword arguments of `Production`."""
    from dbt_reach import api

    if manifest is not None and base_snapshot is None:
        return api.Production(api.load_project(manifest, catalog, adapter), **readers)
    if base_snapshot is not None and manifest is None and catalog is None:
        return api.Production.load(base_snapshot, adapter=adapter, **readers)
    catalog_flag = manifest_flag.replace("manifest", "catalog")
    raise click.UsageError(f"Give production either as {manifest_flag} (with {catalog_flag}) or as --base-snapshot.")
