"""Nested lines of styled text, which the terminal and Markdown each draw in their own way."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

T = TypeVar("T")


class Span(NamedTuple):
    text: str
    style: Literal["plain", "code", "path", "strong", "faint", "more", "breaks", "changes"] = "plain"
    url: str | None = None


@dataclass(frozen=True)
class Entry:
    spans: Sequence[Span]
    """Drawn with a space between them."""
    children: Sequence["Entry"] = ()
    aside: str | None = None


@dataclass(frozen=True)
class Section:
    title: str
    entries: Sequence[Entry]
    summary: str | None = None
    """What to show in its place when it is long, if a reader in a hurry can skip it."""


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
