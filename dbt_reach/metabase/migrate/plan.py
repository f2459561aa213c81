"""What a migration will write, and what it leaves for a person."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import unified_diff

import msgspec

from dbt_reach.metabase.replies import Json


class Subject(msgspec.Struct, frozen=True):
    """Something in Metabase."""

    kind: str
    id: int | None
    name: str
    url: str | None = None

    @property
    def key(self) -> str:
        return f"{self.kind} {self.id}"


@dataclass
class Write:
    subject: Subject
    before: Json
    after: Json
    """Only the keys that are sent."""
    differences: list[str]
    """For people: lines that start with `-`, `+` or a space."""
    trials: list[Json] = field(default_factory=list)
    """Queries, of which one must run before this is saved."""
    loses_verified: bool = False


@dataclass
class Plan:
    writes: list[Write] = field(default_factory=list)
    """In the order in which they are made."""
    manual: dict[Subject, str] = field(default_factory=dict)
    """With the reason."""
    notes: list[str] = field(default_factory=list)
    would_break: dict[str, frozenset[str]] = field(default_factory=dict)
    """For the key of something that is left for a person, the writes that rename columns under it."""


def text_differences(before: str, after: str) -> Iterator[str]:
    lines = list(unified_diff(before.splitlines(), after.splitlines(), lineterm="", n=1))
    for line in lines[3:]:
        yield "  ..." if line.startswith("@@") else f"{line[0]} {line[1:]}"
