"""What a rule is given, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass, field

from dbt_reach.core.graph import Fault, Reads, Relation
from dbt_reach.dbt.artifacts import Node
from dbt_reach.edits.edit import Edits


@dataclass(frozen=True)
class Rebuild:
    """The first build of one node after the pull request, on top of the tables that production has."""

    edits: Edits
    old: Node | None
    new: Node
    before: Relation | None
    after: Relation
    reads: Reads | None
    """Of its SQL on the head."""
    parent: Callable[[str, bool], Relation | None]
    """A parent by the base's id: with False as it is, with True as it will be."""


@dataclass
class Ruling:
    faults: list[Fault] = field(default_factory=list)
    """Why that build fails."""
    fix: str | None = None
    """Advice for the first of them."""
    changed: dict[str, str] = field(default_factory=dict)
    """A phrase for `ROWS`, or for each column, that will differ beyond what its SQL shows."""
