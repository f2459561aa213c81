"""Gathers an audit's findings, with the coverage that they rest on."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from dbt_reach.bi.merge import merged_exposures
from dbt_reach.bi.queries import Queries
from dbt_reach.bi.snapshot import Snapshot
from dbt_reach.core.graph import Consumer, Precision
from dbt_reach.dbt.metrics import metrics
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.explore.audit.broken import BrokenCard, BrokenControl, Failures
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
    snapshot: Basis


def audit(project: Project, snapshot: Snapshot, declared: Sequence[Consumer] = ()) -> Audit:
    queries = Queries(snapshot, Schemas(project))
    queries.links.require_match()
    failures = Failures(queries)
    # An exposure that repeats a dashboard would claim every column that its cards leave unread.
    unused = unread(queries, [*merged_exposures(project, declared, snapshot), *metrics(project).values()])
    return Audit(
        broken_cards=list(failures.cards()),
        broken_controls=list(failures.controls()),
        rotten_exposures=rotten(merged_exposures(project, declared, None), queries),
        unread_models=[item for item in unused if item.columns is None],
        unread_columns=[item for item in unused if item.columns],
        snapshot=Basis(
            generated_at=snapshot.generated_at,
            coverage=snapshot.coverage,
            cards=sum(map(snapshot.count, Precision)),
            table_only_cards=snapshot.count(Precision.TABLE),
            unresolved_cards=snapshot.count(Precision.UNRESOLVED),
            blind_spots=snapshot.blind_spots,
        ),
    )
