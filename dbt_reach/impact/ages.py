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
            stale=age > stale_after,
            coverage=round(snapshot.coverage, 4),
            table_only_cards=snapshot.count(Precision.TABLE),
            unresolved_cards=snapshot.count(Precision.UNRESOLVED),
        )
        statuses.append(status)
    return statuses


def base_status(base: Project, stale_after: timedelta, now: datetime) -> BaseStatus | None:
    compiled = generated_at(base.manifest.metadata)
    if compiled is None:
        return None
    return BaseStatus(
        generated_at=compiled,
        age_hours=_hours(now - compiled),
        stale=now - compiled > stale_after,
        catalog_generated_at=generated_at(base.catalog.metadata) if base.catalog else None,
    )


def _hours(age: timedelta) -> float:
    return round(max(age / timedelta(hours=1), 0), 1)
