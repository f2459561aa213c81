"""Nested lines of styled text, which the terminal, Markdown and the page each draw in their own way."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from dbt_reach.result.report import Affected, Change, NotChecked, Repaired

T = TypeVar("T")

Style = Literal["plain", "name", "code", "path", "strong", "faint", "more", "mention", "breaks", "changes"]
Subject = Affected | Change | NotChecked | Repaired


class Span(NamedTuple):
    text: str
    style: Style = "plain"
    """`plain` is a sentence, in which backticks mark SQL. `name` is a card's or a dashboard's."""
    url: str | None = None
    about: Subject | None = None
    """What it names, so that the page can lead there."""


@dataclass(frozen=True)
class Entry:
    spans: Sequence[Span]
    """Drawn with a space between them."""
    children: Sequence["Entry"] = ()
    layout: Literal["nested", "compact", "inline"] = "nested"
    """`inline` children share its line. `compact` ones do so in a comment, where lines are scarce."""
    paste: Sequence[str] = ()
    """Lines to copy, which are never wrapped or styled."""
    figure: str | None = None
    """A measurement, set in a column beside it."""
    move: float | None = None
    """The signed size of that measurement, for the page to draw."""


@dataclass(frozen=True)
class Section:
    title: str
    entries: Sequence[Entry]
    summary: str | None = None
    """What it holds, for the label of a fold. Counts only, never a user's words."""
    unfolded: Literal["start", "whole", "never"] = "never"
    """How much of it a comment shows outside a fold, if there is room."""


def line(text: str) -> Entry:
    return Entry([Span(text)])


def first(
    items: Sequence[T],
    limit: int,
    entry: Callable[[T], Entry],
    rest: Callable[[Sequence[T]], str] = lambda left: f"{len(left):,} more",
) -> list[Entry]:
    """Entries for the first items, then a line that sums up the others."""
    if len(items) <= limit + 1:
        return list(map(entry, items))
    return [*map(entry, items[:limit]), Entry([Span(f"… and {rest(items[limit:])}", "more")])]


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """In order of first appearance."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
