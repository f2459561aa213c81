"""The Python interface. The CLI and the Dagster assets call nothing else to get an answer.

A question imports its modules when it is first asked, since importing them all takes longer than a small run.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any

from dbt_reach.bi.queries import Queries
from dbt_reach.bi.snapshot import Snapshot, load_snapshot
from dbt_reach.core.collector import relaxed_collector
from dbt_reach.core.errors import ReachError
from dbt_reach.core.graph import Consumer
from dbt_reach.dbt.project import Project, load_project
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.dbt.snapshot import dump_dbt_snapshot, load_dbt_snapshot
from dbt_reach.files.store import Location, MissingFileError, shown
from dbt_reach.result.report import Report, load_report

if TYPE_CHECKING:
    from dbt_reach.explore.audit.health import Audit
    from dbt_reach.explore.columns import NodeColumns
    from dbt_reach.explore.entities import Record
    from dbt_reach.explore.export import Exported
    from dbt_reach.explore.lineage.links import LinkIndex
    from dbt_reach.explore.lineage.trace import Direction, Lineage

__all__ = [
    "Production",
    "Project",
    "ReachError",
    "Report",
    "Snapshot",
    "dump_dbt_snapshot",
    "impact",
    "load_dbt_snapshot",
    "load_project",
    "load_report",
    "load_snapshot",
]

BiSnapshots = Snapshot | Location | Sequence[Snapshot | Location] | None


class Production:
    """Production's dbt project, and what reads it. It keeps what it has bound, so later questions cost less.

    It makes no network call, except to fetch a file that is given as a URL. It is not safe across threads.
    """

    @relaxed_collector()
    def __init__(self, project: Project, *, metabase: BiSnapshots = None, exposures: Location | None = None) -> None:
        self.project = project
        self.snapshots, self._missing = _load_snapshots(metabase)
        self._exposures = exposures
        self._schemas = Schemas(project)
        self._bi = [Queries(snapshot, self._schemas) for snapshot in self.snapshots]

    @classmethod
    def load(cls, dbt_snapshot: Location, *, adapter: str | None = None, **readers: Any) -> Production:
        """From the file that `dbt-extract` wrote. The other arguments are those of `Production`."""
        return cls(load_dbt_snapshot(dbt_snapshot, adapter), **readers)

    @relaxed_collector()
    def impact(
        self,
        head: Project,
        *,
        policy: Location | None = None,
        fail_on: str = "block",
        overrides: bool = True,
        stale_after: timedelta = timedelta(hours=24),
        scope_git: str | None = None,
        now: datetime | None = None,
    ) -> Report:
        """What the pull request `head` breaks or changes, with the verdict."""
        from dbt_reach.impact.assess import assess
        from dbt_reach.policy.gate import judge

        rules = None
        if policy is not None:
            from dbt_reach.policy.load import load_policy

            rules = load_policy(policy)
        snapshot, missing = next(iter(self.snapshots), None), next(iter(self._missing), None)
        found = assess(self.project, head, snapshot, missing, self._declared(head), stale_after, now)
        if scope_git is not None:
            from dbt_reach.impact.branch_scope import restrict

            found = restrict(found, self.project, head, scope_git)
        return judge(found, self.project, head, rules, fail_on=fail_on, overrides=overrides)

    @relaxed_collector()
    def render(self, report: Report, format: str, head: Project, *, full: bool = False) -> str:
        """The report on `head` as `text`, `markdown`, `json`, `html` or `selector`."""
        if format == "html":
            from dbt_reach.report.html import impact_page

            return impact_page(report, self._links_with(self._declared(head)), head)
        if format == "selector":
            from dbt_reach.ci.selector import selector

            return selector(report, head) + "\n"
        from dbt_reach.report import formats

        return formats.render(report, format, full)

    @relaxed_collector()
    def lineage(self, node: str, *, direction: Direction = "upstream", max_depth: int | None = None) -> Lineage:
        """What `node` is made from, or what is made from it. It is any name that `lineage --node` takes."""
        from dbt_reach.explore.lineage.trace import lineage

        return lineage(self._links, node, direction, max_depth)

    @relaxed_collector()
    def lineage_page(
        self, node: str | None = None, *, direction: Direction = "both", max_depth: int | None = None
    ) -> str:
        """The same as a page. Without `node`, it holds the whole project."""
        from dbt_reach.report.html import lineage_page

        return lineage_page(self._links, node, direction=direction, max_depth=max_depth)

    @relaxed_collector()
    def audit(self) -> Audit:
        """What is broken already, and what nothing reads."""
        from dbt_reach.explore.audit.health import audit

        return audit(self._schemas, self._linked_bi, self._declared())

    @relaxed_collector()
    def columns(self) -> dict[str, NodeColumns]:
        """Each node's columns with their parents, by unique id."""
        from dbt_reach.explore.columns import columns

        return columns(self._schemas)

    @relaxed_collector()
    def entities(self, *, scope: str | None = None, column_lineage: bool = True) -> list[Record]:
        """Records for a data catalog. `scope` names the project inside URNs."""
        from dbt_reach.explore.entities import entities

        return entities(self._schemas, self._linked_bi, scope=scope, column_lineage=column_lineage)

    def export(self, output: Location, *, tags: Sequence[str] = ()) -> Exported:
        """Writes the dashboards and declared exposures as dbt's exposures.yml."""
        from dbt_reach.explore.export import export_exposures

        return export_exposures(self.project, self._linked_bi, self._declared(), output, tags)

    @cached_property
    def _linked_bi(self) -> list[Queries]:
        """For the questions that have no report in which to name a missing snapshot."""
        if self._missing:
            raise MissingFileError(f"{self._missing[0]}: no such file. Check the path.")
        for queries in self._bi:
            queries.links.require_match()
        return self._bi

    @cached_property
    def _links(self) -> LinkIndex:
        return self._links_with(self._declared(), self._linked_bi)

    def _links_with(self, declared: Sequence[Consumer], bi: Sequence[Queries] | None = None) -> LinkIndex:
        from dbt_reach.explore.lineage.items import Items
        from dbt_reach.explore.lineage.links import LinkIndex

        return LinkIndex(Items(self._schemas, self._bi if bi is None else bi, declared))

    def _declared(self, *heads: Project) -> list[Consumer]:
        """A declaration may name what only the pull request has."""
        if self._exposures is None:
            return []
        from dbt_reach.bi.declared import load_declared

        return load_declared(self._exposures, [self.project, *heads])


def impact(
    base: Project, head: Project, *, metabase: BiSnapshots = None, exposures: Location | None = None, **options: Any
) -> Report:
    """One question to a `Production`. The options are those of `Production.impact`."""
    return Production(base, metabase=metabase, exposures=exposures).impact(head, **options)


def _load_snapshots(given: BiSnapshots) -> tuple[list[Snapshot], list[str]]:
    """The snapshots, and the places where one was asked for and none is."""
    if given is None:
        given = []
    elif isinstance(given, Snapshot | str | os.PathLike):
        given = [given]
    snapshots: list[Snapshot] = []
    missing = []
    for one in given:
        try:
            snapshot = one if isinstance(one, Snapshot) else load_snapshot(one)
        except MissingFileError:
            assert not isinstance(one, Snapshot)
            missing.append(shown(one))
        else:
            if snapshot not in snapshots:  # one that is named twice would count each card twice
                snapshots.append(snapshot)
    return snapshots, missing
