"""How old the snapshots behind a report are."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from dbt_reach.bi.labels import snapshot_labels
from dbt_reach.bi.snapshot import Snapshot
from dbt_reach.core.clock import aware
from dbt_reach.core.graph import Precision
from dbt_reach.dbt.compiled import generated_at
from dbt_reach.dbt.project import Project
from dbt_reach.result.report import BaseStatus, SnapshotStatus

_CLOCK_SKEW = timedelta(hours=1)


def snapshot_statuses(snapshots: Sequence[Snapshot], stale_after: timedelta, now: datetime) -> list[SnapshotStatus]:
    statuses = []
    for snapshot, label in zip(snapshots, snapshot_labels(snapshots), strict=True):
        age = now - aware(snapshot.generated_at)
        status = SnapshotStatus(
            source=snapshot.source,
            label=label,
            base_url=snapshot.base_url,
            generated_at=snapshot.generated_at,
            age_hours=_hours(age),
            stale=_is_stale(age, stale_after),
            coverage=round(snapshot.coverage, 4),
            table_only_cards=snapshot.count(Precision.TABLE),
            unresolved_cards=snapshot.count(Precision.UNRESOLVED),
        )
        statuses.append(status)
    return statuses


def base_status(base: Project, stale_after: timedelta, now: datetime) -> BaseStatus | None:
    # Raw artifacts are as old as the last deploy, however current they are. A snapshot's date is that of its job.
    made = aware(base.extracted_at) if base.extracted_at else generated_at(base.manifest.metadata)
    if made is None:
        return None
    return BaseStatus(
        generated_at=made,
        age_hours=_hours(now - made),
        stale=base.extracted_at is not None and _is_stale(now - made, stale_after),
        catalog_generated_at=generated_at(base.catalog.metadata) if base.catalog else None,
    )


def _is_stale(age: timedelta, stale_after: timedelta) -> bool:
    """One that is dated in the future may be of any age."""
    return age > stale_after or age < -_CLOCK_SKEW


def _hours(age: timedelta) -> float:
    if -_CLOCK_SKEW <= age < timedelta():
        return 0
    return round(age / timedelta(hours=1), 1)
