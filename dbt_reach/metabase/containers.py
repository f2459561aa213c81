"""Dashboards, alerts, subscriptions, documents and transforms, as the snapshot's containers of cards."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from dbt_reach.bi.snapshot import Control, Dashboard
from dbt_reach.core.graph import Unanalysable
from dbt_reach.metabase import replies
from dbt_reach.metabase.charts import drawn_columns
from dbt_reach.metabase.controls import Controls
from dbt_reach.metabase.instance import Instance, Unreadable
from dbt_reach.metabase.mbql import Stage, nested, stages_of
from dbt_reach.metabase.standing import Context
from dbt_reach.metabase.translator import Translator


class Consumers:
    def __init__(
        self, instance: Instance, translator: Translator, controls: Controls, context: Context, base_url: str
    ) -> None:
        self.hidden_cards: set[int] = set()
        self.drawn: defaultdict[int, list[str]] = defaultdict(list)
        """For each card, the columns that the settings of its tiles name."""
        self._instance, self._translator, self._controls = instance, translator, controls
        self._context, self._base_url = context, base_url
        self._dashboards: dict[int, Dashboard] = {}
        self._actions: dict[int, list[str]] = {}

    def dashboard(self, reply: replies.Dashboard) -> Dashboard | None:
        if not self._context.is_wanted(reply):
            return None
        tiles = reply.dashcards or reply.ordered_cards or []
        shown = (card for tile in tiles for card in (tile.card, *(tile.series or ())) if card and card.database_id)
        elsewhere = {card.id for card in shown if card.database_id not in self._instance.databases}
        cards = self.cards(id for tile in tiles for id in _cards_on(tile) if id not in elsewhere)
        for tile in tiles:
            if tile.visualization_settings and (card := cards.get(tile.card_id or 0)):
                self.drawn[card.id] += drawn_columns(tile.visualization_settings, card.display)
        controls = [*self._filters(reply, tiles, cards), *self._controls.dropdowns(reply)]
        controls += [control for tile in tiles if tile.action for control in self.action_controls(tile.action)]
        dashboard = self._dashboards[reply.id] = self._container("dashboard", reply, f"dashboard/{reply.id}")
        dashboard.id, dashboard.cards = str(reply.id), list(cards)
        dashboard.controls = list({(control.name, control.query): control for control in controls}.values())
        dashboard.meta = {"creator_id": reply.creator_id} | self._context.meta(reply, reply.id)
        dashboard.views = reply.view_count
        return dashboard

    def alert(self, reply: replies.Alert) -> Dashboard | None:
        id = reply.payload.card_id if reply.payload else reply.card.id if reply.card else None
        if reply.active is False or id is None or not (card := self.cards([id], wanted_only=True).get(id)):
            return None
        alert = self._container("alert", card, f"question/{id}")
        alert.id, alert.name, alert.cards = f"alert-{reply.id}", f"Alert on {alert.name}", [id]
        return alert

    def subscription(self, reply: replies.Subscription) -> Dashboard | None:
        if reply.archived or not self._context.is_wanted(reply):
            return None
        subscription = self._container("subscription", reply, None)
        if reply.dashboard_id is None:
            subscription.cards = list(self.cards(card.id for card in reply.cards or ()))
        elif sent := self._dashboards.get(reply.dashboard_id):
            sent.importance += 1
            subscription.name = f"Subscription to {sent.name}"
            subscription.url, subscription.meta = sent.url, sent.meta
            subscription.cards, subscription.controls = sent.cards, sent.controls
        return subscription if subscription.cards else None

    def document(self, reply: replies.Document) -> Dashboard | None:
        if not self._context.is_wanted(reply):
            return None
        embeds = (node for node in nested(reply.document) if isinstance(node, dict) and node.get("type") == "cardEmbed")
        document = self._container("document", reply, f"document/{reply.id}")
        document.cards = list(
            self.cards(node["attrs"].get("id") for node in embeds if isinstance(node.get("attrs"), dict))
        )
        return document if document.cards else None

    def transform(self, reply: replies.Transform) -> Dashboard | None:
        source = reply.source or {}
        query = source.get("query")
        database = query.get("database") if isinstance(query, dict) else source.get("source-database")
        database = reply.source_database_id or database
        if not isinstance(database, int) or database not in self._instance.databases:
            return None
        stages: Callable[[], list[Stage]]
        if query:
            raw, stages = query, partial(stages_of, query)
        else:
            tables = source.get("source-tables")
            listed = tables.values() if isinstance(tables, dict) else tables or ()
            raw, stages = [{"table_id": table} if isinstance(table, int) else table for table in listed], _python
        transform = self._container("transform", reply, f"data-studio/transforms/{reply.id}")
        ids = self._translator.add_query(f"transform_{reply.id}", str(database), raw, stages)
        match source.get("source-incremental-strategy"):
            case {"checkpoint-filter-field-id": int(field)} as strategy:
                checkpoint = partial(self._checkpoint, field)
                ids += self._translator.add_query(f"checkpoint_{reply.id}", str(database), strategy, checkpoint)
        transform.controls = [Control(name=transform.name, query=id) for id in ids]
        return transform

    def action_controls(self, action: replies.Action) -> list[Control]:
        raw = action.dataset_query
        if raw and action.id not in self._actions and (connection := self._translator.connection_of(action)):
            stages = partial(stages_of, raw)
            self._actions[action.id] = self._translator.add_query(f"action_{action.id}", connection, raw, stages)
        return [Control(name=action.name or "Action", query=id) for id in self._actions.get(action.id, ())]

    def _checkpoint(self, field: int) -> list[Stage]:
        """An incremental transform reads only the rows past the last value that it saw in this column."""
        newest = ["max", ["field", field, None]]
        return stages_of({"source-table": self._instance.field(field).table_id, "aggregation": [newest]})

    def _container(self, kind: str, item: replies.Content, path: str | None) -> Dashboard:
        return Dashboard(
            id=f"{kind}-{item.id}",
            name=item.name or f"{kind.title()} {item.id}",
            kind=kind,
            url=path and f"{self._base_url}/{path}",
            meta=self._context.meta(item),
            importance=self._context.importance(item),
        )

    def cards(self, ids: Iterable[Any], wanted_only: bool = False) -> dict[int, replies.Card]:
        """Those that are on our databases and still shown. A dashboard's cards count even if a filter left them out."""
        cards = {}
        for id in (id for id in ids if isinstance(id, int)):
            try:
                card = self._instance.card(id)
            except Unreadable:
                self.hidden_cards.add(id)
                continue
            is_shown = self._context.is_wanted(card) or not (card.archived or wanted_only)
            if is_shown and self._translator.connection_of(card):
                self._translator.add_card(card)
                cards[id] = card
        return cards

    def _filters(
        self, dashboard: replies.Dashboard, tiles: list[replies.Tile], cards: dict[int, replies.Card]
    ) -> Iterator[Control]:
        names = {str(parameter.id): parameter.name for parameter in dashboard.parameters or ()}
        for tile in tiles:
            for mapping in tile.parameter_mappings or ():
                card = cards.get(mapping.card_id or tile.card_id or 0)
                # Metabase keeps the mappings of a deleted filter, and never applies them.
                if (
                    card
                    and str(mapping.parameter_id) in names
                    and (query := self._controls.filter(card, mapping.target))
                ):
                    yield Control(name=names[str(mapping.parameter_id)] or "Filter", query=query, card=card.id)


def _cards_on(tile: replies.Tile) -> Iterator[int | None]:
    yield tile.card_id
    yield from (card.id for card in tile.series or ())
    for node in nested((tile.visualization_settings or {}).get("visualization")):
        if isinstance(node, dict) and str(node.get("sourceId")).startswith("card:"):  # a combined chart
            with suppress(ValueError):
                yield int(node["sourceId"].removeprefix("card:"))


def _python() -> list[Stage]:
    raise Unanalysable("it is Python")
