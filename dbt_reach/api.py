"""The Python interface. The CLI and the Dagster assets call nothing else to get an answer.

A question imports its modules when it is first asked, since importing them all takes longer than a small run.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict, Unpack

from dbt_reach.bi.queries import Queries
from dbt_reach.bi.snapshot import Snapshot, load_snapshot
from dbt_reach.core.collector import relaxed_collector
from dbt_reach.core.errors import ReachError
from dbt_reach.core.graph import Consumer
from dbt_reach.dbt.checkout import project_folder
from dbt_reach.dbt.project import Project, load_project
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.dbt.snapshot import dump_dbt_snapshot, load_dbt_snapshot
from dbt_reach.files.store import Location, MissingFileError, shown
from dbt_reach.policy.trusted import TrustedFiles
from dbt_reach.result.approvals import Approvals, load_approvals
from dbt_reach.result.report import Assessment, Report, load_report
from dbt_reach.result.verdict import Retirement

if TYPE_CHECKING:
    from dbt_reach.bi.outside_tables import OutsideTables
    from dbt_reach.deployment.dashboard_reads import Exposure
    from dbt_reach.edits.branch_edits import BranchEdits
    from dbt_reach.explore.audit.health import Audit
    from dbt_reach.explore.columns import NodeColumns
    from dbt_reach.explore.entities import Record
    from dbt_reach.explore.export import Exported
    from dbt_reach.explore.lineage.answer import Direction, Lineage
    from dbt_reach.explore.lineage.links import LinkIndex
    from dbt_reach.explore.uses import Uses
    from dbt_reach.measure.options import MeasureOptions
    from dbt_reach.policy.language import Policy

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
    "with_inputs",
]

BiSnapshots = Snapshot | Location | Sequence[Snapshot | Location] | None


class Judging(TypedDict, total=False):
    """The options of a question that ends in a verdict. Each is named after its flag."""

    policy: Location | None
    fail_on: str
    overrides: bool
    stale_after: timedelta
    scope_git: str | BranchEdits | None
    trusted_ref: str | TrustedFiles | None
    approvals: Approvals | Location | None
    now: datetime | None


class Production:
    """Production's dbt project, and what reads it. It keeps what it has bound, so later questions cost less.

    It makes no network call, except to fetch a file that is given as a URL. It is not safe across threads.
    """

    def __init__(
        self,
        project: Project,
        *,
        metabase: BiSnapshots = None,
        exposures: Location | None = None,
        outside_tables: Location | None = None,
    ) -> None:
        self.project = project
        self._metabase = metabase
        self._exposures = exposures
        self._outside_tables = outside_tables
        self._schemas = Schemas(project)

    @classmethod
    @relaxed_collector()
    def load(cls, dbt_snapshot: Location, *, adapter: str | None = None, **readers: Any) -> Production:
        """From the file that `dbt-extract` wrote. The other arguments are those of `Production`."""
        return cls(load_dbt_snapshot(dbt_snapshot, adapter), **readers)

    @relaxed_collector()
    def impact(self, head: Project, **judging: Unpack[Judging]) -> Report:
        """What the pull request `head` breaks or changes, with the verdict."""
        return self._report(head, **judging)

    def check(self, project_dir: Location = ".", **judging: Unpack[Judging]) -> Report:
        """The same for the files of a dbt project as they are now, uncommitted edits included."""
        return self.impact(self.working_tree(project_dir), **judging)

    @relaxed_collector()
    def working_tree(self, project_dir: Location = ".", announce: Callable[[str], None] = lambda _: None) -> Project:
        """Those files as a head. Where that takes `dbt parse`, `announce` is first told why."""
        from dbt_reach.edits.tree.head import head_of

        return head_of(self.project, Path(project_dir), announce)

    @relaxed_collector()
    def measure(self, head: Project, options: MeasureOptions, **judging: Unpack[Judging]) -> Report:
        """The same, with how far each result moves. This connects to the warehouse and to Metabase, and only reads."""
        return self._report(head, options, **judging)

    @relaxed_collector()
    def render(self, report: Report, format: str, head: Project, *, full: bool = False) -> str:
        """The report on `head` as `text`, `markdown`, `json`, `html` or `selector`."""
        if format == "html":
            from dbt_reach.report.html import impact_page

            return impact_page(report, self._links_with(self._bi, ()), head)
        if format == "selector":
            from dbt_reach.ci.selector import selector

            return selector(report, head, self.project) + "\n"
        from dbt_reach.report import formats

        return formats.render(report, format, full)

    @relaxed_collector()
    def lineage(self, node: str, *, direction: Direction = "upstream", max_depth: int | None = None) -> Lineage:
        """What `node` is made from, or what is made from it. It is any name that `lineage --node` takes."""
        from dbt_reach.explore.lineage.answer import lineage

        return lineage(self._links, node, direction, max_depth)

    @relaxed_collector()
    def lineage_page(
        self, node: str | None = None, *, direction: Direction = "both", max_depth: int | None = None
    ) -> str:
        """The same as a page. Without `node`, it holds the whole project."""
        from dbt_reach.report.html import lineage_page

        return lineage_page(self._links, node, direction=direction, max_depth=max_depth)

    @relaxed_collector()
    def uses(self, name: str) -> Uses:
        """Who reads `MODEL.COLUMN` or `MODEL`, and what dropping it would do to each."""
        from dbt_reach.explore.uses import target_of, users_of, without
        from dbt_reach.impact.assess import assess_change

        target = target_of(self._links.items, name)
        head = without(self._links.items, target)
        dropped = None
        if head:
            outside = _load_outside_tables(self._outside_tables, self.project)
            dropped = assess_change(self._schemas, head, bi=self._bi, declared=self._declared, outside_tables=outside)
        return users_of(self._links, target, dropped)

    @relaxed_collector()
    def audit(self, *, unused_for: timedelta = timedelta(days=90)) -> Audit:
        """What is broken already, and what nothing reads but cards that are unused for that long."""
        from dbt_reach.explore.audit.health import audit

        return audit(self._schemas, self._linked_bi, self._declared, unused_for)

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

        return export_exposures(self.project, self._linked_bi, self._declared, output, tags)

    def dashboard_reads(self) -> list[Exposure]:
        """What each dashboard and declared exposure reads of dbt, for Dagster's asset graph."""
        from dbt_reach.deployment import dashboard_reads

        found = [exposure for queries in self._linked_bi for exposure in dashboard_reads.dashboards(queries)]
        return found + dashboard_reads.declared(self._declared, self.project)

    def _report(
        self,
        head: Project,
        measuring: MeasureOptions | None = None,
        *,
        policy: Location | None = None,
        fail_on: str = "block",
        overrides: bool = True,
        stale_after: timedelta = timedelta(hours=24),
        scope_git: str | BranchEdits | None = None,
        trusted_ref: str | TrustedFiles | None = None,
        approvals: Approvals | Location | None = None,
        now: datetime | None = None,
    ) -> Report:
        from dbt_reach.edits.answerable import require_answerable
        from dbt_reach.impact.assess import assess_change
        from dbt_reach.policy.gate import judge

        require_answerable(self.project, head)
        trusted = _trusted_files(trusted_ref or scope_git, head)
        rules = _load_policy(trusted.file(policy, may_be_new=True))
        if approvals is not None and not isinstance(approvals, Approvals):
            approvals = load_approvals(approvals)
        declared = _load_declared(trusted.file(self._exposures, may_be_new=True), self.project, head)
        outside = _load_outside_tables(trusted.file(self._outside_tables, may_be_new=False), self.project, head)

        branch = _branch_edits(scope_git, head)

        def assess(refused: Mapping[str, str]) -> Assessment:
            found = assess_change(
                self._schemas,
                head,
                bi=self._bi,
                missing=self._loaded.missing,
                declared=declared,
                outside_tables=outside,
                refused=refused,
                edited_vars=branch.vars if branch else (),
                stale_after=stale_after,
                now=now,
            )
            if branch is None:
                return found
            from dbt_reach.impact.branch_scope import restrict

            return restrict(found, self.project, head, branch)

        if measuring:
            from dbt_reach.measure.run import measure

            found = measure(assess, self.project, head, self._bi, measuring)
        else:
            found = assess({})
        report = judge(
            found,
            self.project,
            head,
            rules,
            fail_on=fail_on,
            overrides=overrides,
            approvals=approvals,
            merged_pragmas=branch.merged_pragmas if branch else {},
        )
        report.gate_files = list(trusted.edits)
        report.retirements = self._retirements(head, declared)
        return report

    def _retirements(self, head: Project, declared: Sequence[Consumer]) -> list[Retirement]:
        if not any(node.deprecation_date for node in head.relations.values()):
            return []
        from dbt_reach.explore.retiring import newly_deprecated, retirement

        nodes = newly_deprecated(self.project, head)
        items = self._links_with(self._bi, declared).items if nodes else None
        return [retirement(node, items, head) for node in nodes if items]

    @property
    def snapshots(self) -> list[Snapshot]:
        """The BI snapshots that exist."""
        return self._loaded.snapshots

    @cached_property
    def _loaded(self) -> _Loaded:
        """Read at the first question, by when a head's large file has been let go."""
        return _load_snapshots(self._metabase)

    @cached_property
    def _bi(self) -> list[Queries]:
        return [Queries(snapshot, self._schemas) for snapshot in self.snapshots]

    @cached_property
    def _linked_bi(self) -> list[Queries]:
        """For the questions that have no report in which to name a missing snapshot."""
        if self._loaded.missing:
            raise MissingFileError(f"{self._loaded.missing[0]}: no such file. Check the path.")
        for queries in self._bi:
            queries.links.require_match()
        return self._bi

    @cached_property
    def _links(self) -> LinkIndex:
        return self._links_with(self._linked_bi, self._declared)

    def _links_with(self, bi: Sequence[Queries], declared: Sequence[Consumer]) -> LinkIndex:
        from dbt_reach.explore.lineage.items import Items
        from dbt_reach.explore.lineage.links import LinkIndex

        return LinkIndex(Items(self._schemas, bi, declared))

    @cached_property
    def _declared(self) -> list[Consumer]:
        return _load_declared(self._exposures, self.project)


def impact(
    base: Project,
    head: Project,
    *,
    metabase: BiSnapshots = None,
    exposures: Location | None = None,
    outside_tables: Location | None = None,
    **judging: Unpack[Judging],
) -> Report:
    """One question to a `Production`."""
    return Production(base, metabase=metabase, exposures=exposures, outside_tables=outside_tables).impact(
        head, **judging
    )


def with_inputs(
    project: Project,
    *,
    target_name: str | None = None,
    vars: Mapping[str, Any] | None = None,
    env_vars: Iterable[str] = (),
    earlier: Project | None = None,
) -> Project:
    """Records what production renders its Jinja with, for `dump_dbt_snapshot`, as `dbt-extract` does."""
    from dbt_reach.jinja import record

    return record.with_inputs(project, target_name=target_name, vars=vars, env_vars=env_vars, earlier=earlier)


def _trusted_files(ref: str | TrustedFiles | BranchEdits | None, head: Project) -> TrustedFiles:
    if isinstance(ref, TrustedFiles):
        return ref
    return TrustedFiles(ref, project_folder(head)) if isinstance(ref, str) else TrustedFiles(None)


def _branch_edits(scope: str | BranchEdits | None, head: Project) -> BranchEdits | None:
    if not isinstance(scope, str):
        return scope
    from dbt_reach.edits.branch_edits import read_branch_edits

    return read_branch_edits(project_folder(head), scope)


def _load_policy(location: Location | None) -> Policy | None:
    if location is None:
        return None
    from dbt_reach.policy.load import load_policy

    return load_policy(location)


def _load_declared(location: Location | None, *projects: Project) -> list[Consumer]:
    """A declaration may name what only one of the projects has."""
    if location is None:
        return []
    from dbt_reach.bi.declared import load_declared

    return load_declared(location, projects)


def _load_outside_tables(location: Location | None, *projects: Project) -> OutsideTables | None:
    if location is None:
        return None
    from dbt_reach.bi.outside_file import load_outside_tables

    return load_outside_tables(location, projects)


class _Loaded(NamedTuple):
    snapshots: list[Snapshot]
    missing: list[str]
    """The places where a snapshot was asked for, and none is."""


def _load_snapshots(given: BiSnapshots) -> _Loaded:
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
    return _Loaded(snapshots, missing)
