"""What an extract tells the person who ran it."""

from collections import Counter
from collections.abc import Iterator

from dbt_reach.bi.snapshot import Snapshot
from dbt_reach.bi.table_links import Links
from dbt_reach.core.errors import ReachError
from dbt_reach.core.escape import terminal
from dbt_reach.core.graph import Precision
from dbt_reach.core.phrases import sentence
from dbt_reach.dbt.project import Project

_CARDS_SHOWN = 10
_PLURALS = {
    "measure": "measures that no card uses",
    "row security": "row security rules",
    "search index": "search indexes",
    "segment": "segments that no card uses",
}


def summary(snapshot: Snapshot) -> str:
    column, table, unresolved = (snapshot.count(p) for p in (Precision.COLUMN, Precision.TABLE, Precision.UNRESOLVED))
    kinds = Counter(dashboard.kind for dashboard in snapshot.dashboards)
    total = column + table + unresolved
    lines = [
        f"Cards: {total:,} ({column:,} column-precise, {table:,} table-only, {unresolved:,} unresolved)",
        f"Dashboards: {kinds.pop('dashboard', 0):,}",
        *(f"{sentence(_PLURALS.get(kind, f'{kind}s'))}: {count:,}" for kind, count in kinds.items()),
        f"Coverage: {min(snapshot.coverage, 0.999) if unresolved else 1:.1%}",
    ]
    return "\n".join(lines)


def concerns(snapshot: Snapshot, project: Project) -> Iterator[str]:
    reasons = {query.id: query.reason for query in snapshot.queries if query.reason}
    cards = [card for card in snapshot.cards if card.listed and card.precision is not Precision.COLUMN]
    for card in sorted(cards, key=lambda card: card.precision is Precision.TABLE)[:_CARDS_SHOWN]:
        reason = next((reasons[id] for id in card.queries if id in reasons), "so is a card that it is built on")
        grain = "table-only" if card.precision is Precision.TABLE else "unresolved"
        yield terminal(f"  {card.name} ({card.url}) is {grain}: {reason}")
    if len(cards) > _CARDS_SHOWN:
        yield f"  and {len(cards) - _CARDS_SHOWN:,} more; each `reason` is in the snapshot"
    for warning in snapshot.warnings:
        yield terminal(f"Warning: {warning}")
    for spot in snapshot.blind_spots:
        yield terminal(f"Warning: {spot} Reports will call this a gap.")
    if snapshot.blind_spots:
        yield "If the key's rights are the cause, use an admin key, or pass --allow-partial-access."
    try:
        Links(snapshot, project).require_match()
    except ReachError as error:
        yield "\n".join(map(terminal, f"Warning: {error}".splitlines()))
