"""The things that a query refers to by id: tables, fields, cards, snippets and saved definitions."""

import re
from collections.abc import Iterable
from concurrent.futures import Executor
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar

from dbt_reach.core.errors import ReachError
from dbt_reach.core.escape import terminal
from dbt_reach.core.graph import Unanalysable
from dbt_reach.metabase.client import Client, UnexpectedReplyError
from dbt_reach.metabase.connections import written_name
from dbt_reach.metabase.replies import Card, Database, Databases, Definition, Field, Snippet, Table

T = TypeVar("T")

NEWEST = 999
"""The release assumed of a server whose version does not parse."""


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
        self._client = client
        self._pool = pool
        self._asked: dict[str, Any] = {}
        self._databases = [pool.submit(self._database, id) for id in dict.fromkeys(database_ids)]
        self._cards = [pool.submit(client.get, path, list[Card]) for path in ("card?f=archived", "card")]

    @cached_property
    def databases(self) -> dict[int, Database]:
        return {database.id: database for database in (reply.result() for reply in self._databases)}

    @cached_property
    def cards(self) -> dict[int, Card]:
        """Of every database, archived or not: a card built on a trashed one still runs."""
        return {card.id: card for reply in self._cards for card in reply.result()}

    def card(self, id: object) -> Card:
        return self._one(self.cards, "card", id, Card)

    def table(self, id: object) -> Table:
        return self._one(self._tables, "table", id, Table)

    def field(self, id: object) -> Field:
        return self._one(self._fields, "field", id, Field)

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
        route = "legacy-metric" if kind == "metric" and self.release == 50 else kind
        return self._one(self._segments if kind == "segment" else {}, route, id, Definition).definition

    def display_fields(self, keys: Iterable[int]) -> dict[int, int]:
        """For each of these foreign keys that is remapped, the field that is shown in its place."""
        tables = {self.field(key).table_id for key in keys}
        paths = [f"table/{id}/query_metadata?include_sensitive_fields=true" for id in tables]
        return {
            field.id: remap.human_readable_field_id
            for table in self._pool.map(lambda path: self._client.find(path, Table), paths)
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
            self._asked[path] = None
            with suppress(UnexpectedReplyError):  # whatever needs it is then unresolved
                self._asked[path] = self._client.find(path, shape) if 0 < id < 2**31 else None
        found: T | None = self._asked[path]
        if found is None:
            raise Unreadable(f"{route.rpartition('-')[2]} {id} is deleted, or hidden from this key")
        return found

    def _database(self, id: int) -> Database:
        path = f"database/{id}/metadata?include_hidden=true&include_sensitive_fields=true"
        if database := self._client.find(path, Database):
            for table in database.tables or ():
                table.db_id = id
                for field in table.fields or ():
                    field.table_id = table.id
            return database
        others = self._client.get("database", Databases).data
        listed = terminal(", ".join(f"{other.id} ({other.name})" for other in others))
        raise ReachError(
            f"{self._client.base_url}: this key cannot read the tables of database {id}. Check --database-id and the "
            f"key's group. It sees these databases: {listed or 'none'}."
        )

    @cached_property
    def _tables(self) -> dict[int, Table]:
        return {table.id: table for database in self.databases.values() for table in database.tables or ()}

    @cached_property
    def _fields(self) -> dict[int, Field]:
        return {field.id: field for table in self._tables.values() for field in table.fields or ()}

    @cached_property
    def _snippets(self) -> dict[int, Snippet]:
        paths = ("native-query-snippet?archived=true", "native-query-snippet")
        return {snippet.id: snippet for path in paths for snippet in self._client.find(path, list[Snippet]) or ()}

    @cached_property
    def _snippet_names(self) -> dict[str, Snippet]:
        return {snippet.name: snippet for snippet in self._snippets.values()}

    @cached_property
    def _segments(self) -> dict[int, Definition]:
        return {segment.id: segment for segment in self._client.find("segment", list[Definition]) or ()}
