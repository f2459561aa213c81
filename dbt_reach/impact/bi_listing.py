"""The affected cards and dashboards of one BI snapshot. A dashboard takes the worst effect of its parts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from dbt_reach.bi.queries import Queries
from dbt_reach.bi.snapshot import Card, Control, Dashboard, Snapshot
from dbt_reach.core.clock import aware
from dbt_reach.core.graph import Effect, FaultKind
from dbt_reach.core.phrases import series
from dbt_reach.impact.delta import Delta
from dbt_reach.impact.listing import Listing, Outcome, pooled, stale_behind
from dbt_reach.result.report import AffectedCard, AffectedExposure, Cause, Repaired, Use

Cards = dict[int | str, AffectedCard]


@dataclass(frozen=True)
class BiListing:
    queries: Queries
    index: int
    """The snapshot's place among the report's."""
    deltas: Mapping[str, Delta]
    """By query id."""
    listing: Listing

    @property
    def snapshot(self) -> Snapshot:
        return self.queries.snapshot

    def repaired(self) -> list[Repaired]:
        """The cards that fail today, and will not. Any other form of theirs that differs is still told as affected."""
        faults = {id: delta.repaired for id, delta in self.deltas.items() if delta.repaired and not delta.failure}
        found = []
        for card in self.snapshot.cards if faults else ():
            fault = next((faults[id] for id in card.queries if id in faults), None)
            if card.listed and fault and not self._differing(card.queries):
                found.append(
                    Repaired(
                        source=self.snapshot.source,
                        snapshot=self.index,
                        id=card.id,
                        name=card.name,
                        kind=card.kind,
                        url=card.url,
                        fault=fault.message,
                    )
                )
        return found

    def affected(self) -> tuple[list[AffectedCard], list[AffectedExposure]]:
        """Dashboards go by importance. Cards go by the first dashboard that shows them, then by their own use."""
        if not self.deltas:
            return [], []
        cards: Cards = {}
        for card in self.snapshot.cards:
            if card.listed and (affected := self._card(card)):
                cards[card.id] = affected
        dashboards: list[AffectedExposure] = []
        first_shown: dict[int | str, int] = {}
        for dashboard in sorted(self.snapshot.dashboards, key=lambda each: (-each.importance, each.name)):
            if exposure := self._dashboard(dashboard, cards):
                for id in exposure.via_cards:
                    first_shown.setdefault(id, len(dashboards))
                for id in cards.keys() & dashboard.cards:
                    cards[id].dashboards.append(dashboard.id)
                dashboards.append(exposure)

        def by_use(card: AffectedCard) -> tuple[int, bool, float, int, str]:
            use = card.use
            last_used = use.last_used.timestamp() if use.last_used else 0
            return first_shown.get(card.id, len(dashboards)), use.personal, -last_used, -(use.views or 0), card.name

        return sorted(cards.values(), key=by_use), dashboards

    def _differing(self, query_ids: list[str]) -> list[str]:
        """One that fails today has no result that could change."""
        deltas = ((id, self.deltas[id]) for id in query_ids if id in self.deltas)
        return [id for id, delta in deltas if delta.failure or (delta.traces and not delta.repaired)]

    def _outcome(self, query_ids: list[str], drawn: Collection[str] = ()) -> Outcome | None:
        """Of a card that can run in several forms, the one that fares worst tells the cause."""
        ids = self._differing(query_ids)
        if not ids:
            return None
        ids.sort(key=lambda id: (not self.deltas[id].failure, stale_behind(self.deltas[id]) is not None))
        routes = dict.fromkeys(route for id in ids for route in self.listing.routes(self.deltas[id]))
        return Outcome.of(self._cause(ids[0], drawn), list(routes), stale_behind(self.deltas[ids[0]]))

    def _cause(self, query_id: str, drawn: Collection[str]) -> Cause:
        delta, remedy = self.deltas[query_id], self.queries.by_id[query_id].remedy
        cause = self.listing.cause(delta)
        if delta.failure:
            lacks_column = delta.failure.fault and delta.failure.fault.kind == FaultKind.COLUMN
            return replace(cause, fix=remedy) if remedy and lacks_column else cause
        lost_from_chart = sorted(name for name in delta.lost if name.lower() in drawn)
        if lost_from_chart and not stale_behind(delta):
            return replace(cause, message=f"{cause.message} Its chart draws {series(lost_from_chart)}.")
        return cause

    def _card(self, card: Card) -> AffectedCard | None:
        outcome = self._outcome(card.queries, card.drawn)
        if outcome is None:
            return None
        return AffectedCard(
            source=self.snapshot.source,
            snapshot=self.index,
            id=card.id,
            name=card.name,
            kind=card.kind,
            url=card.url,
            meta=card.meta,
            use=_use(card),
            **outcome._asdict(),
        )

    def _control(self, control: Control) -> Outcome | None:
        outcome = self._outcome([control.query])
        if outcome is None:
            return None
        message = outcome.cause.message
        cause = replace(outcome.cause, message=f"{control.name}: {message[0].lower()}{message[1:]}")
        return outcome._replace(cause=cause)

    def _dashboard(self, dashboard: Dashboard, cards: Cards) -> AffectedExposure | None:
        via_cards = [id for id in dict.fromkeys(dashboard.cards) if id in cards]
        parts: list[AffectedCard | Outcome] = [cards[id] for id in via_cards]
        for control in dashboard.controls:
            if outcome := self._control(control):
                parts.append(outcome)
                if control.card is not None:
                    via_cards.append(control.card)
        if not parts:
            return None
        worst = min(parts, key=lambda part: (part.effect is not Effect.BREAKS, part.stale_behind is not None))
        routes = pooled(route for part in parts for route in part.routes)
        outcome = Outcome.of(worst.cause, routes, worst.stale_behind)
        return AffectedExposure(
            source=self.snapshot.source,
            snapshot=self.index,
            id=dashboard.id,
            name=dashboard.name,
            kind=dashboard.kind,
            url=dashboard.url,
            meta=dashboard.meta,
            use=_use(dashboard),
            via_cards=list(dict.fromkeys(via_cards)),
            **outcome._asdict(),
        )


def _use(item: Card | Dashboard) -> Use:
    try:
        last_used = aware(datetime.fromisoformat(item.meta["last_used"]))
    except (KeyError, TypeError, ValueError):  # users can put anything in meta
        last_used = None
    return Use(item.views, last_used, item.meta.get("personal") is True)
