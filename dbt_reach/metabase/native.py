"""Turns a native query's template into SQL that parses, with every column that its tags bring in."""

import re
from collections.abc import Callable, Container
from typing import NamedTuple

from dbt_reach.core.dialects import Dialect
from dbt_reach.core.graph import Unanalysable
from dbt_reach.metabase.cycles import cycle_error
from dbt_reach.metabase.instance import Instance, Unreadable
from dbt_reach.metabase.mbql import Clause, Native, expression, tags_of
from dbt_reach.metabase.replies import Json, Snippet
from dbt_reach.metabase.tags import MAX_DEPTH, Block, Part, Tag, scan

MAX_CHARACTERS = 1_000_000
MOST_FORMS = 20
"""The most optional blocks that are tried one at a time."""

Owner = tuple[str, int | str]
"""A text that someone typed: `OWN_TEXT`, a snippet by its id, or the alias of a field filter by the filter's name."""
OWN_TEXT: Owner = ("query", 0)

_BACKTICKS = ("bigquery", "databricks", "doris", "hive", "mysql", "singlestore", "spark", "starrocks")
_TEXT = "'?'"
# A date has no literal that every dialect reads. The number is not 1, since `LIMIT 1` would prove a key.
_PLACEHOLDERS = {"text": _TEXT, "number": "2", "date": "NULL", "boolean": "TRUE"}
_AROUND_A_COLUMN = {"dimension": ("(", " is not null)"), "temporal-unit": ("to_time_unit(", ")")}
_WANTS_STRING = re.compile(r"\b(?:date|timestamp|interval)\s+$", re.IGNORECASE)
_WANTS_POSITION = re.compile(r"\bby\s+$", re.IGNORECASE)
_COMMENT = re.compile(r"--|#|/[*/]")
_CARD_TAG = re.compile(r"#(\d{1,12})")


class Origin(NamedTuple):
    """Where a stretch of the expanded SQL comes from."""

    start: int
    end: int
    owner: Owner | None
    """None for what a tag stands for."""
    offset: int
    """Where it starts in its owner's text."""


class Template:
    def __init__(
        self, native: Native, instance: Instance, dialect: Dialect, card_table: Callable[[object], str]
    ) -> None:
        self._native, self._instance, self._dialect, self._card_table = native, instance, dialect, card_table
        self.blocks = 0
        """How many outermost optional blocks the last expansion met."""
        self.hides_text = False
        """Whether a block opens a comment, so that more can be read without it."""
        self.origins: list[Origin] = []
        """Of the last expansion, in order."""
        self._kept: Container[int] | None = None
        self._comments = True
        self._pieces: list[str] = []
        self._length = 0

    def expand(self, kept: Container[int] | None = None, comments: bool = True) -> str:
        """The SQL with these optional blocks, by position, or else all. Without `comments`, none that holds one."""
        self.blocks, self._kept, self._comments, self._pieces, self._length = 0, kept, comments, [], 0
        self.origins = []
        self._write(scan(self._native.sql), self._native.tags, (), optional=False)
        return "".join(self._pieces)

    def _write(self, parts: list[Part], tags: dict[str, Json], within: tuple[Snippet, ...], optional: bool) -> None:
        for part in parts:
            if isinstance(part, str):
                self.hides_text |= optional and _has_comment([part])
                self._append(part, ("snippet", within[-1].id) if within else OWN_TEXT, part.offset)
            elif isinstance(part, Block):
                self.blocks += not optional
                is_kept = optional or self._kept is None or self.blocks - 1 in self._kept
                if is_kept and (self._comments or not _has_comment(part.parts)):
                    self._write(part.parts, tags, within, optional=True)
            elif part.name.startswith("snippet:"):
                snippet = snippet_of(part.name, tags, self._instance)
                if snippet in within:
                    raise cycle_error(within[within.index(snippet) :])
                if len(within) == MAX_DEPTH:
                    raise Unreadable(f"its snippets nest more than {MAX_DEPTH} deep")
                self._append("")  # even empty snippets count towards the limit
                inner = tags_of(snippet.template_tags) | tags
                self._write(scan(snippet.content), inner, (*within, snippet), optional)
            else:
                self._write_tag(part, tags.get(part.name, {}))

    def _write_tag(self, tag: Tag, definition: Json) -> None:
        around = _AROUND_A_COLUMN.get(str(definition.get("type")))
        if around is None or card_of(tag.name, definition) is not None:
            self._append(self._value(tag, definition))
            return
        column = self._column(definition)
        self._append(around[0])
        self._append(column, ("alias", tag.name) if column == definition.get("alias") else None)
        self._append(around[1])

    def _append(self, text: str, owner: Owner | None = None, offset: int = 0) -> None:
        self._length += len(text) or 20
        if self._length > MAX_CHARACTERS:
            raise Unanalysable(f"its SQL expands to more than {MAX_CHARACTERS:,} characters")
        if text:
            start = self.origins[-1].end if self.origins else 0
            self.origins.append(Origin(start, start + len(text), owner, offset))
            self._pieces.append(text)

    def _value(self, tag: Tag, definition: Json) -> str:
        if (card := card_of(tag.name, definition)) is not None:
            return f"(select * from {self._card_table(card)})"
        kind = str(definition.get("type", "text"))
        if kind in _PLACEHOLDERS:
            return "1" if tag.in_string else self._placeholder(kind)
        if kind == "table" and not definition.get("source-filters"):
            name = self._quoted(*self._instance.table_name(definition.get("table-id")))
            return f"{name} as {tag.name}" if definition.get("emit-alias") else name
        if kind == "table":
            return self._filtered_table(tag, definition)
        raise Unanalysable(f"its variable {tag.name!r} is of a type that is not understood")

    def _placeholder(self, kind: str) -> str:
        before = self._pieces[-1][-40:] if self._pieces else ""
        if kind == "number" and before.endswith("_"):
            raise Unreadable("a variable is part of a table's or column's name")
        if kind == "number" and _WANTS_POSITION.search(before):
            return "1"
        # The space keeps `limit{{n}}` two words.
        return f" {_TEXT if kind == 'date' and _WANTS_STRING.search(before) else _PLACEHOLDERS[kind]}"

    def _column(self, definition: Json) -> str:
        if alias := definition.get("alias"):
            return self._quoted(*str(alias).split(".")) if re.search(r"[^\w.\"`]", str(alias)) else str(alias)
        field = self._instance.field(field_of(definition))
        return self._quoted(self._instance.table(field.table_id).name, self._instance.column_name(field))

    def _filtered_table(self, tag: Tag, definition: Json) -> str:
        filters = definition["source-filters"]
        if not isinstance(filters, list) or not all(isinstance(item, dict) for item in filters):
            raise Unanalysable(f"the filters of its variable {tag.name!r} are not understood")
        columns = (self._instance.column_name(self._instance.field(item.get("field-id"))) for item in filters)
        table = self._quoted(*self._instance.table_name(definition.get("table-id")))
        query = f"(select * from {table} where {' and '.join(f'{self._quoted(c)} is not null' for c in columns)})"
        return f"{query} as {tag.name}" if definition.get("emit-alias") else query

    def _quoted(self, *parts: str) -> str:
        mark = "`" if self._dialect.name in _BACKTICKS else '"'
        return ".".join(f"{mark}{part.replace(mark, mark * 2)}{mark}" for part in parts)


def _has_comment(parts: list[Part]) -> bool:
    return any(isinstance(part, str) and _COMMENT.search(part) for part in parts)


def snippet_of(tag_name: str, tags: dict[str, Json], instance: Instance) -> Snippet:
    """A renamed snippet keeps its old name in the SQL, so the id in the tag's definition comes first."""
    name = tag_name.removeprefix("snippet:").strip()
    definition = tags.get(tag_name) or tags.get(f"snippet: {name}") or {}
    return instance.snippet(definition.get("snippet-id"), name)


def card_of(tag_name: str, definition: Json) -> object:
    in_name = _CARD_TAG.match(tag_name)
    return definition.get("card-id") or (int(in_name[1]) if in_name else None)


def field_of(definition: Json) -> object:
    """A field filter's field: a bare id from 0.66, and a reference in either format before."""
    reference = expression(definition.get("dimension"))
    return reference.args[0] if isinstance(reference, Clause) and reference.args else definition.get("field-id")
