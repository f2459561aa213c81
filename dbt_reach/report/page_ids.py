"""The ids under which lineage, and so the page, knows the things that a report names."""

from dbt_reach.core.graph import EVERY_COLUMN, Input
from dbt_reach.explore.lineage.items import card_id, dashboard_id, exposure_id
from dbt_reach.report.entries import Subject
from dbt_reach.result.reading import is_discovered
from dbt_reach.result.report import AffectedCard, AffectedExposure, AffectedNode, Change, NotChecked, Repaired, Report


def point_of(report: Report, subject: Subject) -> Input:
    column = subject.column if isinstance(subject, Change) else None
    return id_of(report, subject), column or EVERY_COLUMN


def id_of(report: Report, subject: Subject) -> str:
    if isinstance(subject, AffectedCard | NotChecked | Repaired):
        return card_id(_label(report, subject.snapshot, subject.source), subject.id)
    if isinstance(subject, AffectedExposure):
        if is_discovered(subject):
            return dashboard_id(_label(report, subject.snapshot or 0, subject.source), subject.id)
        return exposure_id(subject.name)
    assert isinstance(subject, AffectedNode | Change)
    return subject.unique_id


def _label(report: Report, snapshot: int, source: str) -> str:
    return report.snapshots[snapshot].label if snapshot < len(report.snapshots) else source
