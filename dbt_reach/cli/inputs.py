"""Loads what the options in `options` name, for the commands that look at one project."""

from typing import NamedTuple

from dbt_reach.bi.snapshot import Snapshot, load_snapshot
from dbt_reach.core.graph import Consumer
from dbt_reach.dbt.project import Project, load_project


class Loaded(NamedTuple):
    project: Project
    snapshot: Snapshot | None
    declared: list[Consumer]


def load_inputs(
    manifest: str, catalog: str | None, adapter: str | None, metabase: str | None, exposures: str | None = None
) -> Loaded:
    project = load_project(manifest, catalog, adapter)
    snapshot = load_snapshot(metabase) if metabase else None
    if not exposures:
        return Loaded(project, snapshot, [])
    from dbt_reach.bi.declared import load_declared  # imports pydantic, which is slow

    return Loaded(project, snapshot, load_declared(exposures, [project]))
