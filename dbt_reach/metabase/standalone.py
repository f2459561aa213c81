"""What reads the warehouse with no dashboard: actions, row security, search indexes, segments and measures."""

from functools import partial
from typing import Any

from dbt_reach.bi.snapshot import Control, Dashboard
from dbt_reach.metabase import replies
from dbt_reach.metabase.containers import Consumers
from dbt_reach.metabase.controls import Controls
from dbt_reach.metabase.instance import Instance, Unreadable
from dbt_reach.metabase.mbql import Stage, stages_of
from dbt_reach.metabase.translator import Translator


class Standalone:
    def __init__(self, instance: Instance, translator: Translator, controls: Controls, consumers: Consumers) -> None:
        self._instance, self._translator, self._controls, self._consumers = instance, translator, controls, consumers

    def action(self, reply: replies.Action) -> Dashboard | None:
        """One with no SQL of its own edits a model's rows, and that model is checked as a card."""
        if reply.archived or not (controls := self._consumers.action_controls(reply)):
            return None
        page = f"model/{reply.model_id}/detail/actions/{reply.id}" if reply.model_id else None
        return self._consumer("action", reply.id, reply.name or f"Action {reply.id}", page, controls)

    def row_security(self, reply: replies.Sandbox) -> Dashboard | None:
        """It filters a table, or swaps it for a card. When that fails, so does every query of its group there."""
        if not (table := self._our_table(reply.table_id)):
            return None
        label = f"Every query of group {reply.group_id} on {table.name}"
        targets = list((reply.attribute_remappings or {}).values())
        cards = self._consumers.cards([reply.card_id])
        queries: list[str | None] = [self._controls.filter(card, to) for card in cards.values() for to in targets]
        if reply.card_id is None:
            raw = {"source-table": table.id, "aggregation": [["count"]], "filters": list(map(_not_null, targets))}
            queries += self._add(f"sandbox_{reply.id}", table, raw)
        controls = [Control(name=label, query=query) for query in queries if query]
        name = f"Row security on {table.name} for group {reply.group_id}"
        consumer = self._consumer("row security", reply.id, name, "admin/permissions/data", controls)
        consumer.cards = list(cards)
        return consumer

    def search_index(self, reply: replies.SearchIndex) -> Dashboard | None:
        for card in self._consumers.cards([reply.model_id]).values():
            raw = {"source-card": card.id, "breakout": [reply.pk_ref, reply.value_ref]}
            connection = str(self._translator.connection_of(card))
            ids = self._translator.add_query(f"index_{reply.id}", connection, raw, partial(stages_of, raw), idle=True)
            name = f"Search index of {card.name}"
            controls = [Control(name=name, query=id) for id in ids]
            return self._consumer("search index", reply.id, name, f"model/{card.id}", controls)
        return None

    def definition(self, kind: str, reply: replies.Definition) -> Dashboard | None:
        """A segment or a measure, which people pick in questions that they never save."""
        if reply.archived or not (table := self._our_table(reply.table_id)):
            return None
        raw = [{"source-table": table.id}, reply.definition]

        def stages() -> list[Stage]:
            found = stages_of(reply.definition)
            found[0].table = found[0].table or table.id
            return found

        ids = self._translator.add_query(f"{kind}_{reply.id}", str(table.db_id), raw, stages, idle=True)
        name = reply.name or f"{kind.title()} {reply.id}"
        page = f"admin/datamodel/segment/{reply.id}" if kind == "segment" else None
        return self._consumer(kind, reply.id, name, page, [Control(name=name, query=id) for id in ids])

    def _add(self, id: str, table: replies.Table, raw: Any) -> list[str]:
        return self._translator.add_query(id, str(table.db_id), raw, partial(stages_of, raw))

    def _our_table(self, id: int | None) -> replies.Table | None:
        try:
            table = self._instance.table(id)
        except Unreadable:
            return None
        return table if table.db_id in self._instance.databases else None

    def _consumer(self, kind: str, id: int, name: str, page: str | None, controls: list[Control]) -> Dashboard:
        url = page and f"{self._instance.base_url}/{page}"
        return Dashboard(id=f"{kind.replace(' ', '-')}-{id}", name=name, kind=kind, url=url, controls=controls)


def _not_null(target: Any) -> Any:
    match target:
        case ["dimension", column, *_]:
            return ["not-null", column]
    return ["not-null", target]
