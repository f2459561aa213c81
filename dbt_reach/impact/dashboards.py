"""The affected cards and dashboards of one BI snapshot. A dashboard takes the worst effect of its parts."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from dbt_reach.bi.snapshot import Card, Control, Dashboard, Snapshot
from dbt_reach.core.clock import aware
from dbt_reach.core.graph import Effect
from dbt_reach.impact.delta import Delta
from dbt_reach.impact.listing import Listing, Outcome, pooled
from dbt_reach.result.report import AffectedCard, AffectedExposure, Use

Cards = dict[int | str, AffectedCard]


@dataclass(frozen=True)
class BiListing:
    snapshot: Snapshot
    index: int
    """The snapshot's place among the report's."""
    deltas: Mapping[str, Delta]
    """By query id."""
    listing: Listing

    def affected(self) -> tuple[list[AffectedCard], list[AffectedExposure]]:
        """Dashboards go by importance, and cards by the first dashboard that shows them."""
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
        ordered = sorted(cards.values(), key=lambda card: (first_shown.get(card.id, len(dashboards)), card.name))
        return ordered, dashboards

    def _outcome(self, query_ids: list[str]) -> Outcome | None:
        """Of a card that can run in several forms, the one that fails tells the cause."""
        deltas = [self.deltas[id] for id in query_ids if id in self.deltas and self.deltas[id].traces]
        if not deltas:
            return None
        deltas.sort(key=lambda delta: not delta.failure)
        routes = dict.fromkeys(route for delta in deltas for route in self.listing.routes(delta))
        return Outcome.of(self.listing.cause(deltas[0]), list(routes))

    def _card(self, card: Card) -> AffectedCard | None:
        outcome = self._outcome(card.queries)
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
        worst = next((part for part in parts if part.effect is Effect.BREAKS), parts[0])
        outcome = Outcome.of(worst.cause, pooled(route for part in parts for route in part.routes))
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
