"""Finds what a piece of a template wrote in compiled SQL. Whitespace plays no part."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple


class Hole(Enum):
    """Stands for text that Jinja works out."""

    TABLE = "table"
    ANYTHING = "anything"


Piece = str | Hole


class Span(NamedTuple):
    start: int
    end: int


class Searchable:
    def __init__(self, sql: str) -> None:
        self.sql = sql
        self._offsets = [index for index, character in enumerate(sql) if not character.isspace()]
        self._text = _squeezed(sql)

    def find(self, pieces: Sequence[Piece], before: str, after: str | None) -> Span | None:
        """Where the pieces first stand between these words. With `after` None they must end the SQL.

        The pieces `where id >`, ANYTHING, between `from t` and `order by`, are found in
        `select * from t where id > 10 order by 1` as `where id > 10`.
        """
        texts, holes = _split([before, *pieces, after or ""])
        starts_open = not texts[0] and holes[:1] == [Hole.ANYTHING]
        ends_open = not texts[-1] and holes[-1:] == [Hole.ANYTHING] and after is not None
        if not pieces or starts_open or ends_open:
            return None  # nothing says where its Jinja starts or ends
        start = self._text.find(texts[0])
        while start >= 0:
            end = self._end(start + len(texts[0]), holes, texts[1:], ends_sql=after is None)
            if end is not None:
                return self._span(start + len(_squeezed(before)), end - len(_squeezed(after or "")))
            start = self._text.find(texts[0], start + 1)
        return None

    def widest_fillings(self, pieces: Sequence[Piece]) -> list[str] | None:
        """If the pieces wrote the whole SQL: for each hole, all the text that it may have written."""
        texts, _ = _split(pieces)
        earliest = _positions(self._text, texts)
        from_the_end = _positions(self._text[::-1], [text[::-1] for text in reversed(texts)])
        if earliest is None or from_the_end is None:
            return None
        starts = [span.end for span in earliest[:-1]]
        ends = [len(self._text) - span.end for span in reversed(from_the_end[:-1])]
        return [self._text[start:end] for start, end in zip(starts, ends, strict=True)]

    def _end(self, position: int, holes: list[Hole], texts: list[str], ends_sql: bool) -> int | None:
        """Fills each hole with as little as will do."""
        for index, (hole, text) in enumerate(zip(holes, texts, strict=True)):
            if ends_sql and index == len(holes) - 1:
                found = len(self._text) - len(text) if self._text.endswith(text) else -1
            elif hole is Hole.TABLE and not text:
                found = self._end_of_name(position)
            else:
                found = self._text.find(text, position + (hole is Hole.TABLE))
            if found < position or (hole is Hole.TABLE and not position < found <= self._end_of_name(position)):
                return None
            position = found + len(text)
        return None if ends_sql and position != len(self._text) else position

    def _end_of_name(self, start: int) -> int:
        """A table's name runs up to a space or a bracket."""
        end = start
        while end < len(self._text) and self._text[end] not in "()":
            if end > start and self._offsets[end] != self._offsets[end - 1] + 1:
                break
            end += 1
        return end

    def _span(self, start: int, end: int) -> Span:
        if start >= end:
            position = self._offsets[start - 1] + 1 if start else 0
            return Span(position, position)
        return Span(self._offsets[start], self._offsets[end - 1] + 1)


def _positions(whole: str, texts: list[str]) -> list[Span] | None:
    """Where each text first stands after the one before. The first must open the whole."""
    spans = [Span(0, len(texts[0]))]
    for text in texts[1:]:
        start = whole.find(text, spans[-1].end)
        if start < 0:
            return None
        spans.append(Span(start, start + len(text)))
    return spans if whole.startswith(texts[0]) else None


def _split(pieces: Sequence[Piece]) -> tuple[list[str], list[Hole]]:
    """The holes, and the texts around them: there is one text more than there are holes."""
    texts, holes = [""], []
    for piece in pieces:
        if isinstance(piece, Hole):
            holes.append(piece)
            texts.append("")
        else:
            texts[-1] += _squeezed(piece)
    return texts, holes


def _squeezed(text: str) -> str:
    return "".join(text.split())
