"""What a rule is given, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from dbt_reach.core.graph import Fault, FaultKind, Input, Reads, Relation
from dbt_reach.dbt.adapters import Adapter, adapter_of
from dbt_reach.dbt.artifacts import Json, Node
from dbt_reach.edits.edit import Edit, Edits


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
    """An ancestor by the base's id: with False as it is, with True as it will be."""

    @cached_property
    def adapter(self) -> Adapter:
        return adapter_of(self.edits.head)

    @cached_property
    def config(self) -> Json:
        return self.new.config

    @cached_property
    def old_config(self) -> Json:
        return self.old.config if self.old else {}

    @property
    def edit(self) -> Edit | None:
        return self.edits.by_id.get(self.edits.key(self.new.unique_id))

    @property
    def sql(self) -> str:
        """On the head. Empty when it has none."""
        if self.edit:
            return self.edit.new_sql or ""
        return (self.old and self.old.sql) or ""

    def is_edited(self, *keys: str) -> bool:
        return self.old is None or any(self.old_config.get(key) != self.config.get(key) for key in keys)

    def lacks(self, column: str) -> bool:
        return lacks(self.after, column)


def lacks(relation: Relation | None, column: str) -> bool:
    """Whether a relation surely has no such column, in any case."""
    if relation is None or relation.rest is not None:
        return False
    return not any(name.lower() == column.lower() for name in relation.columns)


def stays_in_place(edits: Edits, old: Node | None, new: Node) -> bool:
    """Whether the node will be built where production has its table now."""
    location = edits.base.locations.get(old.unique_id) if old else None
    return location is not None and location == edits.placement.production.get(new.unique_id)


@dataclass
class Ruling:
    faults: list[Fault] = field(default_factory=list)
    """Why that build fails."""
    fix: str | None = None
    """Advice for the first of them."""
    changed: dict[str, str] = field(default_factory=dict)
    """A phrase for `ROWS`, or for each column, that will differ beyond what its SQL shows."""
    warnings: list[str] = field(default_factory=list)
    """A sentence for each way in which it may fail that only a run could tell."""

    def fail(self, message: str, fix: str, subject: str = "", inputs: frozenset[Input] = frozenset()) -> None:
        """`inputs` are the parents' columns that it is about."""
        self.faults.append(Fault(FaultKind.CONFIG, subject or message, inputs, message))
        self.fix = self.fix or fix
