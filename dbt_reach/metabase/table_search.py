"""Finds the tables and cards behind a query that cannot be translated, whatever its clauses are."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dbt_reach.core.dialects import Dialect
from dbt_reach.core.graph import Name, Unanalysable
from dbt_reach.metabase.instance import Instance
from dbt_reach.metabase.mbql import nested, source_card, tags_of
from dbt_reach.metabase.native import card_of, snippet_of
from dbt_reach.metabase.replies import Json
from dbt_reach.metabase.tags import TAG
from dbt_reach.sql.masking import mask
from dbt_reach.sql.parse import table_names

_BLOCK_MARK = re.compile(r"\[\[|\]\]")


class References:
    def __init__(self, raw: Any, instance: Instance, dialect: Dialect) -> None:
        self.tables: dict[Name, None] = {}
        self.guesses: dict[Name, None] = {}
        """Names from SQL with an unclosed quote, where a word of a value can pass for a table."""
        self.cards: dict[int, None] = {}
        self.texts: list[str] = []
        """Its SQL, with the snippets filled in."""
        self.complete = True
        """False when something that it refers to could not be looked up."""
        self._instance, self._dialect = instance, dialect
        self.seen: set[tuple[str, object]] = set()
        """The kind and id of each snippet, saved definition, table and field that it refers to."""
        self._pending = [raw]
        while self._pending:
            for value in nested(self._pending.pop()):
                if isinstance(value, dict):
                    self._read_map(value)
                elif len(value) > 1 and isinstance(value[0], str):
                    self._read_clause(value[0], value[2] if isinstance(value[1], dict) and value[2:] else value[1])

    def _read_map(self, raw: Json) -> None:
        if isinstance(card := source_card(raw) or raw.get("card-id"), int):
            self.cards[card] = None
        if isinstance(table := raw.get("table"), str) and not raw.get("table_id"):  # a Python transform's, by name
            self.tables[tuple(str(part).lower() for part in (raw.get("schema"), table) if part)] = None
        for key, value in raw.items():
            if isinstance(value, int) and key in ("source-table", "table-id", "table_id"):
                self._read_clause("table", value)
            elif isinstance(value, int) and key in ("source-field", "field-id", "checkpoint-filter-field-id"):
                self._read_clause("field", value)
            elif isinstance(value, str) and key in ("native", "query"):
                with self._looking_up():
                    self._read_sql(value, tags_of(raw.get("template-tags")))

    def _read_clause(self, kind: str, id: object) -> None:
        if not isinstance(id, int) or (kind, id) in self.seen:
            return
        self.seen.add((kind, id))
        with self._looking_up():
            if kind in ("segment", "measure", "metric"):
                self._pending.append(self._instance.definition(kind, id))
            elif kind in ("table", "field", "field-id"):
                table = id if kind == "table" else self._instance.field(id).table_id
                self.tables[tuple(part.lower() for part in self._instance.table_name(table))] = None

    def _read_sql(self, sql: str, tags: dict[str, Json]) -> None:
        """The scanner may have refused this text, so anything that looks like a tag counts as one."""
        snippets: list[int] = []

        def replace(found: re.Match[str]) -> str:
            name = found[1].strip()
            if isinstance(card := card_of(name, tags.get(name, {})), int):
                self.cards[card] = None
            elif name.startswith("snippet:"):
                with self._looking_up():
                    snippet = snippet_of(name, tags, self._instance)
                    if ("snippet", snippet.id) not in self.seen:
                        self.seen.add(("snippet", snippet.id))
                        snippets.append(snippet.id)
                        return snippet.content
            return "()"

        sql = TAG.sub(replace, sql)
        while snippets:
            snippets.clear()
            sql = TAG.sub(replace, sql)
        sql = _BLOCK_MARK.sub(" ", sql)
        self.texts.append(sql)
        try:
            self.tables.update(dict.fromkeys(table_names(mask(sql, self._dialect), self._dialect)))
        except Unanalysable:
            self.guesses.update(dict.fromkeys(table_names(sql, self._dialect)))

    @contextmanager
    def _looking_up(self) -> Iterator[None]:
        try:
            yield
        except Unanalysable:
            self.complete = False
