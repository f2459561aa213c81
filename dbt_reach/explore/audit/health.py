"""Gathers an audit's findings, with the coverage that they rest on."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from dbt_reach.bi.merge import merged_exposures
from dbt_reach.bi.queries import Queries
from dbt_reach.bi.snapshot import Snapshot
from dbt_reach.core.clock import aware
from dbt_reach.core.graph import Consumer, Precision
from dbt_reach.dbt.metrics import metrics
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.explore.audit.broken import BrokenCard, BrokenControl, Failures
from dbt_reach.explore.audit.broken_models import BrokenModel, broken_models
from dbt_reach.explore.audit.dead_weight import DeadWeight, dead_weight
from dbt_reach.explore.audit.rot import Rot, rotten
from dbt_reach.explore.audit.unread import Unread, unread


@dataclass(frozen=True)
class Basis:
    generated_at: datetime
    coverage: float
    cards: int
    table_only_cards: int
    unresolved_cards: int
    blind_spots: list[str]


@dataclass(frozen=True)
class Audit:
    broken_cards: list[BrokenCard]
    broken_controls: list[BrokenControl]
    rotten_exposures: list[Rot]
    unread_models: list[Unread]
    unread_columns: list[Unread]
    snapshot: Basis | None
    broken_models: list[BrokenModel]
    dead_weight: list[DeadWeight]
    unused_days: int


def audit(schemas: Schemas, bi: Sequence[Queries], declared: Sequence[Consumer], unused_for: timedelta) -> Audit:
    """With no BI snapshot nothing is called unread, since every model that only cards read would be."""
    project = schemas.project
    snapshots = [queries.snapshot for queries in bi]
    broken = broken_models(schemas)
    failures = [Failures(queries) for queries in bi]
    # An exposure that repeats a dashboard would claim every column that its cards leave unread.
    consumers = [*merged_exposures(project, declared, *snapshots), *metrics(project).values()]
    unused = unread(schemas, bi, consumers) if bi else []
    exposures = merged_exposures(project, declared)
    return Audit(
        broken_cards=[card for found in failures for card in found.cards()],
        broken_controls=[control for found in failures for control in found.controls()],
        rotten_exposures=[rot for queries in bi for rot in rotten(exposures, queries)],
        unread_models=[item for item in unused if item.columns is None],
        unread_columns=[item for item in unused if item.columns],
        snapshot=_basis(snapshots) if bi else None,
        broken_models=broken,
        dead_weight=dead_weight(schemas, bi, consumers, unused_for) if bi else [],
        unused_days=unused_for.days,
    )


def _basis(snapshots: Sequence[Snapshot]) -> Basis:
    """Of several snapshots, the date of the oldest and the cards of all."""
    counts = {precision: sum(snapshot.count(precision) for snapshot in snapshots) for precision in Precision}
    cards = sum(counts.values())
    return Basis(
        generated_at=min((snapshot.generated_at for snapshot in snapshots), key=aware),
        coverage=1 - counts[Precision.UNRESOLVED] / cards if cards else 0.0,
        cards=cards,
        table_only_cards=counts[Precision.TABLE],
        unresolved_cards=counts[Precision.UNRESOLVED],
        blind_spots=[spot for snapshot in snapshots for spot in snapshot.blind_spots],
    )
