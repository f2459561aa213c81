"""The Python interface. The CLI and the Dagster assets call nothing else to get an answer."""

from datetime import datetime, timedelta

from dbt_reach.bi.snapshot import Snapshot, load_snapshot
from dbt_reach.core.collector import relaxed_collector
from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.project import Project, load_project
from dbt_reach.dbt.snapshot import dump_dbt_snapshot, load_dbt_snapshot
from dbt_reach.files.store import Location, MissingFileError, shown
from dbt_reach.impact.assess import assess
from dbt_reach.policy.gate import judge
from dbt_reach.result.report import Report, load_report

__all__ = [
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


@relaxed_collector()
def impact(
    base: Project,
    head: Project,
    *,
    metabase: Snapshot | Location | None = None,
    exposures: Location | None = None,
    policy: Location | None = None,
    fail_on: str = "block",
    overrides: bool = True,
    stale_after: timedelta = timedelta(hours=24),
    scope_git: str | None = None,
    now: datetime | None = None,
) -> Report:
    """What the step from `base` (production) to `head` (the pull request) breaks or changes, with the verdict.

    Makes no network call, except to fetch a file that is given as a URL.
    """
    # Files that people write need pydantic, which takes longer to import than a small run takes.
    rules = None
    if policy is not None:
        from dbt_reach.policy.load import load_policy

        rules = load_policy(policy)
    declared = []
    if exposures is not None:
        from dbt_reach.bi.declared import load_declared

        declared = load_declared(exposures, [base, head])
    snapshot, missing = _snapshot_or_missing(metabase)
    report = assess(base, head, snapshot, missing, declared, stale_after, now)
    if scope_git is not None:
        from dbt_reach.impact.branch_scope import restrict

        report = restrict(report, base, head, scope_git)
    return judge(report, base, head, rules, fail_on=fail_on, overrides=overrides)


def _snapshot_or_missing(given: Snapshot | Location | None) -> tuple[Snapshot | None, str | None]:
    if given is None or isinstance(given, Snapshot):
        return given, None
    try:
        return load_snapshot(given), None
    except MissingFileError:
        return None, shown(given)
