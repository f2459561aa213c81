"""The things that a query refers to by id: tables, fields, cards, snippets and saved definitions."""

import re
from collections.abc import Iterable
from concurrent.futures import Executor
from functools import cached_property
from typing import Any, TypeVar

from dbt_reach.core.errors import ReachError
from dbt_reach.core.escape import terminal
from dbt_reach.core.graph import Unanalysable
from dbt_reach.metabase import listings
from dbt_reach.metabase.client import Client, concerns_one_thing
from dbt_reach.metabase.connections import written_name
from dbt_reach.metabase.replies import Card, Database, Databases, Definition, Field, Snippet, Table
from dbt_reach.metabase.stage_sources import Source

T = TypeVar("T")

NEWEST = 999
"""The release assumed of a server whose version does not parse."""
_HAS_MEASURES = 58


class Unreadable(Unanalysable):
    """A query refers to something that is gone or hidden, so not even its tables are all known."""


def release_of(tag: str | None) -> int:
    """57 for both `v0.57.1` and its paid edition, `v1.57.1`."""
    found = re.match(r"v?[01]\.(\d+)", tag or "")
    return int(found[1]) if found else NEWEST


def is_paid(tag: str | None) -> bool:
    return not (tag or "").startswith("v0.")


class Instance:
    """Reads the long lists at once. Whatever they lack (archived, inactive or just created) is asked for by id."""

    def __init__(self, client: Client, pool: Executor, database_ids: Iterable[int], release: int) -> None:
        self.release, self.base_url = release, client.base_url
        self.used_definitions: set[tuple[str, object]] = set()
        """The kind and id of each segment, measure and metric that has been asked for."""
        self.sources: dict[int, Source] = {}
        """Each table as the query builder reads it, once that has been worked out."""
        self._client = client
        self._pool = pool
        self._asked: dict[str, Any] = {}
        ids = list(dict.fromkeys(database_ids))
        self._databases = [pool.submit(read_database, client, id) for id in ids]
        self._live_cards = [pool.submit(self._card_list, f"card?f=database&model_id={id}") for id in ids]
        self._archived_cards = pool.submit(self._card_list, "card?f=archived")

    @cached_property
    def databases(self) -> dict[int, Database]:
        return {database.id: database for database in (reply.result() for reply in self._databases)}

    @cached_property
    def cards(self) -> dict[int, Card]:
        """Archived or not: a card built on a trashed one still runs."""
        databases = self.databases  # a wrong id is better explained there
        cards = self._archived_cards.result()
        if cards is None:
            cards = self._cards_by_collection(archived=True)
        lists = [download.result() for download in self._live_cards]
        if None in lists:
            lists = [[card for card in self._cards_by_collection(archived=False) if card.database_id in databases]]
        return {card.id: card for listed in (cards, *lists) for card in listed or ()}

    def card(self, id: object) -> Card:
        return self._one(self.cards, "card", id, Card)

    def table(self, id: object) -> Table:
        return self._one(self._tables, "table", id, Table)

    def field(self, id: object) -> Field:
        return self._one(self._fields, "field", id, Field)

    def learn(self, table: Table) -> None:
        """Takes this table in place of the listed one. Fields that it lacks can still be found by id."""
        self._fields.update({field.id: field for field in table.fields or ()})
        self._tables[table.id] = table
        self.sources.pop(table.id, None)

    def table_name(self, id: object) -> tuple[str, ...]:
        table = self.table(id)
        database = self.databases.get(table.db_id or 0)
        return written_name(table, database.engine if database else None)

    def column_name(self, field: Field) -> str:
        """The warehouse column that holds the field."""
        if field.nfc_path:
            return str(field.nfc_path[0])
        return field.name if field.parent_id is None else self.column_name(self.field(field.parent_id))

    def is_foreign_key(self, id: int) -> bool:
        return id in self._fields and self._fields[id].fk_target_field_id is not None

    def hidden_table_of(self, field_id: int) -> Table | None:
        field = self._fields.get(field_id)
        table = self._tables.get(field.table_id or 0) if field else None
        return table if table and table.visibility_type else None

    def is_converted(self, id: int) -> bool:
        """Whether Metabase works the field out from its column, so that the column's own type says little."""
        field = self._fields.get(id)
        return field is not None and (field.is_nested or field.coercion_strategy is not None)

    def snippet(self, id: object, name: str) -> Snippet:
        if id is not None:
            return self._one(self._snippets, "native-query-snippet", id, Snippet)
        if name not in self._snippet_names:
            raise Unreadable(f"the snippet {name!r} is deleted, or hidden from this key")
        return self._snippet_names[name]

    def is_card(self, kind: str) -> bool:
        """Whether a saved definition of this kind is a card, as metrics are from 0.51."""
        return kind == "metric" and self.release >= 51

    def definition(self, kind: str, id: object) -> Any:
        """The query of a segment, a measure or a metric."""
        if self.is_card(kind):
            return self.card(id).dataset_query
        found = self.saved_definition(kind, id)
        self.used_definitions.add((kind, id))
        return found.definition

    def saved_definition(self, kind: str, id: object) -> Definition:
        route = "legacy-metric" if kind == "metric" and self.release == 50 else kind
        return self._one(self.definitions.get(kind, {}), route, id, Definition)

    @cached_property
    def definitions(self) -> dict[str, dict[int, Definition]]:
        """The segments and measures that are not archived."""
        kinds = ["segment", "measure"] if self.release >= _HAS_MEASURES else ["segment"]
        lists = {kind: self._client.optional(f"{kind}s", kind, list[Definition]) or [] for kind in kinds}
        return {kind: {item.id: item for item in listed} for kind, listed in lists.items()}

    def display_fields(self, keys: Iterable[int]) -> dict[int, int]:
        """For each of these foreign keys that is remapped, the field that is shown in its place."""

        def with_remaps(id: int | None) -> Table | None:
            path = f"table/{id}/query_metadata?include_sensitive_fields=true"
            return self._client.optional(f"the display values of table {id}", path, Table)

        return {
            field.id: remap.human_readable_field_id
            for table in self._pool.map(with_remaps, {self.field(key).table_id for key in keys})
            for field in (table.fields if table else None) or ()
            for remap in field.remaps
            if remap.type == "external" and remap.human_readable_field_id
        }

    def _one(self, listed: dict[int, T], route: str, id: object, shape: type[T]) -> T:
        if not isinstance(id, int):
            raise Unreadable(f"it refers to a {route} without an id")
        if id in listed:
            return listed[id]
        path = f"{route}/{id}"
        if path not in self._asked:
            self._asked[path] = self._if_served(path, shape) if 0 < id < 2**31 else None
        found: T | None = self._asked[path]
        if found is None:
            raise Unreadable(f"{route.rpartition('-')[2]} {id} is deleted, or cannot be read with this key")
        return found

    def _if_served(self, path: str, shape: type[T]) -> T | None:
        """No loss is recorded: the caller finds another way, or leaves what needs this unresolved."""
        try:
            return self._client.get(path, shape)
        except ReachError as error:
            if not concerns_one_thing(error):
                raise
            return None

    def _card_list(self, path: str) -> list[Card] | None:
        return self._if_served(path, list[Card])

    def _cards_by_collection(self, archived: bool) -> list[Card]:
        """The list is not paged, and on a large instance it can outlast a proxy's patience."""
        ids = listings.ids_by_collection(self._client, self._pool, listings.CARD_ITEMS, archived)
        return [card for card in listings.one_by_one(self._client, self._pool, "card", ids, Card) if card]

    @cached_property
    def _tables(self) -> dict[int, Table]:
        return {table.id: table for database in self.databases.values() for table in database.tables or ()}

    @cached_property
    def _fields(self) -> dict[int, Field]:
        return {field.id: field for table in self._tables.values() for field in table.fields or ()}

    @cached_property
    def _snippets(self) -> dict[int, Snippet]:
        paths = ("native-query-snippet?archived=true", "native-query-snippet")
        return {snippet.id: snippet for path in paths for snippet in self._if_served(path, list[Snippet]) or ()}

    @cached_property
    def _snippet_names(self) -> dict[str, Snippet]:
        return {snippet.name: snippet for snippet in self._snippets.values()}


def read_database(client: Client, id: int) -> Database:
    """With its tables and their fields, hidden ones included."""
    path = f"database/{id}/metadata?include_hidden=true&include_sensitive_fields=true"
    if database := client.find(path, Database):
        for table in database.tables or ():
            table.db_id = id
            for field in table.fields or ():
                field.table_id = table.id
        return database
    listed = terminal(", ".join(f"{other.id} ({other.name})" for other in client.get("database", Databases).data))
    raise ReachError(
        f"{client.base_url}: this key cannot read the tables of database {id}. Check --database-id and the "
        f"key's group. It sees these databases: {listed or 'none'}."
    )
