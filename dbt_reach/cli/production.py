"""Turns the options that name production into an `api.Production`."""

from typing import TYPE_CHECKING, Any

import click

from dbt_reach.files.store import MissingFileError

if TYPE_CHECKING:
    from dbt_reach.api import Production


def load_production(
    manifest: str | None = None,
    catalog: str | None = None,
    base_snapshot: str | None = None,
    adapter: str | None = None,
    manifest_flag: str = "--manifest",
    cache: bool = False,
    **readers: Any,
) -> "Production":
    """From raw artifacts or from the dbt snapshot. `readers` are the keyword arguments of `Production`.

    With `cache`, a snapshot at a URL is downloaded only when it has changed.
    """
    from dbt_reach import api

    if cache:
        base_snapshot = base_snapshot and _cached(base_snapshot)
        readers["metabase"] = [_cached(location) for location in readers.get("metabase", ())]
    if manifest is not None and base_snapshot is None:
        return api.Production(api.load_project(manifest, catalog, adapter), **readers)
    if base_snapshot is not None and manifest is None and catalog is None:
        try:
            return api.Production.load(base_snapshot, adapter=adapter, **readers)
        except MissingFileError as error:
            raise MissingFileError(f"{error} `dbt-reach dbt-extract` writes it.") from None
    catalog_flag = manifest_flag.replace("manifest", "catalog")
    advice = ""
    if not (manifest or base_snapshot):
        advice = " A dbt-reach.yml can say it once; with --scope-git or --trusted-ref, only one that is merged counts."
    raise click.UsageError(
        f"Give production either as {manifest_flag} (with {catalog_flag}) or as --base-snapshot.{advice}"
    )


def _cached(location: str) -> str:
    from dbt_reach.cli.output import warn
    from dbt_reach.files.cache import cached

    return cached(location, lambda warning: warn([warning]))
