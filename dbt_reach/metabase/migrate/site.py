"""What a plan is made from. Each object is read once, so that a plan can be made again without one that failed."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import cached_property
from typing import Any

import msgspec

from dbt_reach.core.ordering import parents_first
from dbt_reach.dbt.project import Project
from dbt_reach.metabase import listings, replies
from dbt_reach.metabase.client import Client
from dbt_reach.metabase.downloads import Downloads
from dbt_reach.metabase.extract_settings import Settings
from dbt_reach.metabase.instance import Instance, Unreadable
from dbt_reach.metabase.migrate.plan import Subject
from dbt_reach.metabase.migrate.successors import Succession, Successors
from dbt_reach.metabase.migrate.tables import Tables
from dbt_reach.metabase.replies import Json
from dbt_reach.metabase.salvage import salvage
from dbt_reach.metabase.table_search import References

_PAGES = {"dashboard": "dashboard", "segment": "admin/datamodel/segment"}


class Site:
    def __init__(
        self,
        client: Client,
        pool: Executor,
        instance: Instance,
        successions: Sequence[Succession],
        project: Project,
        settings: Settings,
    ) -> None:
        [self.database] = instance.databases.values()
        self.client, self.instance, self.dialect = client, instance, project.dialect
        self.successors = Successors(instance, self.database, successions)
        self.tables = Tables(self.database, self.successors, project, settings)
        self.downloads = Downloads(client, pool, instance.release, archived=False)
        self.dashboards: list[Json] = list(self.downloads.dashboards(dict))
        self._pool = pool
        self._table_names = {name[-1] for each in successions for name in (each.change.table, each.change.place)}
        self._references: dict[int, References] = {}
        self.reached = self._read_reached_cards()
        """The cards that may need a repair, whole and by id."""

    def subject(self, kind: str, id: int | None, name: str | None) -> Subject:
        url = f"{self.client.base_url}/{_PAGES[kind]}/{id}" if kind in _PAGES else None
        return Subject(kind, id, name or f"{kind.capitalize()} {id}", url)

    def card_subject(self, card: replies.Card) -> Subject:
        return Subject("card", card.id, card.name or f"Card {card.id}", f"{self.client.base_url}/{card.page}")

    def snippet_subject(self, id: int) -> Subject:
        return self.subject("snippet", id, self.instance.snippet(id, "").name)

    def references(self, card_id: int) -> References:
        if card_id not in self._references:
            self._references[card_id] = References(
                self.instance.card(card_id).dataset_query, self.instance, self.dialect
            )
        return self._references[card_id]

    def sources_of(self, card_id: int) -> list[int]:
        found = self.references(card_id)
        metrics = (id for kind, id in sorted(found.seen, key=str) if self.instance.is_card(kind))
        return [id for id in (*found.cards, *metrics) if isinstance(id, int) and self._is_ours(id)]

    def has_builder_readers(self, card_id: int) -> bool:
        return card_id in self._builder_sources

    def users_of_snippet(self, snippet_id: int) -> list[int]:
        """On any database, since snippets are shared among them."""
        return [id for id, found in self._snippet_users.items() if ("snippet", snippet_id) in found.seen]

    def reaches(self, raw: Any) -> bool:
        """Whether it may read a changed table, or a card that does."""
        found = References(raw, self.instance, self.dialect)
        return self._names_a_table(found) or not self.reached.keys().isdisjoint(found.cards)

    @cached_property
    def cards_in_order(self) -> list[replies.Card]:
        """The reached cards and all that they are built on, each after its sources."""
        return [self.instance.card(id) for id in self._sources_first(list(self.reached))]

    @cached_property
    def definitions(self) -> list[tuple[str, replies.Definition]]:
        """The segments and measures on changed tables, each after those that it uses. Archived ones still run."""
        listed = [f"{kind} {id}" for kind, by_id in self.instance.definitions.items() for id in by_id]
        used = [key for id in self.reached for key in self._definitions_in(self.references(id))]
        found = []
        for key in parents_first([*listed, *used], self._definitions_used_by):
            if (definition := self._definition(key)) and self.reaches(
                [definition.definition, {"table_id": definition.table_id}]
            ):
                found.append((key.split()[0], definition))
        return found

    def _definition(self, key: str) -> replies.Definition | None:
        kind, id = key.split()
        try:
            return self.instance.saved_definition(kind, int(id))
        except Unreadable:
            return None

    def _definitions_used_by(self, key: str) -> list[str]:
        definition = self._definition(key)
        return self._definitions_in(References(definition and definition.definition, self.instance, self.dialect))

    def _definitions_in(self, found: References) -> list[str]:
        kinds = [kind for kind in ("segment", "measure", "metric") if not self.instance.is_card(kind)]
        return sorted(f"{kind} {id}" for kind, id in found.seen if kind in kinds)

    def _read_reached_cards(self) -> dict[int, Json]:
        """A card in the trash is left alone, unless a live one is built on it."""
        live = [id for id, card in self.instance.cards.items() if not card.archived and self._is_ours(id)]
        reached: dict[int, None] = {}
        for id in self._sources_first(live):
            if self._names_a_table(self.references(id)) or not reached.keys().isdisjoint(self.sources_of(id)):
                reached[id] = None
        for id in live:
            configs = (parameter.values_source_config for parameter in self.instance.card(id).parameters or ())
            if any(config and config.card_id in reached for config in configs):
                reached.setdefault(id)
        cards = {}
        for id, whole in zip(reached, listings.one_by_one(self.client, self._pool, "card", reached, dict), strict=True):
            if whole is not None:
                cards[id] = whole
                self.instance.cards[id] = salvage(whole, replies.Card, lambda key: None)
                del self._references[id]
        return cards

    def _sources_first(self, ids: list[int]) -> Iterator[int]:
        return map(int, parents_first(map(str, ids), lambda id: map(str, self.sources_of(int(id)))))

    def _names_a_table(self, found: References) -> bool:
        if any(name[-1] in self._table_names for name in found.tables):
            return True
        return any(name in text.lower() for text in found.texts for name in self._table_names)

    def _is_ours(self, card_id: int) -> bool:
        try:
            return self.instance.card(card_id).database_id == self.database.id
        except Unreadable:
            return False

    @cached_property
    def _builder_sources(self) -> set[int]:
        readers = map(self.references, self.reached)
        return {source for found in readers if not found.texts for source in found.cards}

    @cached_property
    def _snippet_users(self) -> dict[int, References]:
        live = self.client.get("card", list[replies.Card])
        cards = {card.id: card for card in (*live, *self.cards_in_order)}
        with_snippets = (card for card in cards.values() if b"snippet" in msgspec.json.encode(card.dataset_query))
        return {card.id: References(card.dataset_query, self.instance, self.dialect) for card in with_snippets}
