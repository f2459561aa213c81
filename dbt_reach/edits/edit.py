"""What a pull request edited. An edit says how a node is defined anew; what that does to its data is for `impact`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.project_functions import Function, defined_functions
from dbt_reach.dbt.references import References
from dbt_reach.dbt.seeds import SeedDigest
from dbt_reach.dbt.unit_tests import UnitTests, unit_tests
from dbt_reach.edits.placement import Placement


class SqlPair(NamedTuple):
    """One node's SQL on both sides, in production's names and in one mode."""

    old: str
    new: str


@dataclass(frozen=True)
class TableEdit:
    """What is known of a seed's edit, from its file."""

    columns: Mapping[str, str | None] | None
    """Its columns on the head, in order, with their types. None when they are not known."""
    differs: Mapping[str, str]
    """A phrase for `ROWS` and for each column whose values differ. Nothing else does."""
    file: SeedDigest | None = None
    """What its file holds on the head."""
    before: SeedDigest | None = None
    """What it holds in production, if that is known."""


class Revoked(NamedTuple):
    """A lost right to read a table. dbt itself reads as the table's owner, so only outside readers feel it."""

    phrase: str
    from_all: bool
    """No one is granted it any more."""


@dataclass
class Edit:
    """One node on both sides. It has no SQL where it is absent, is not compiled or is no query.

    Each phrase follows the node's name in a sentence: "orders *became incremental*".
    """

    old: Node | None
    new: Node | None
    old_sql: str | None = None
    new_sql: str | None = None
    """In production's names, and compiled in the same mode as `old_sql`."""
    other_mode: SqlPair | None = None
    """Its SQL with the other answer to `is_incremental()`, where that was rendered too."""
    declined: str | None = None
    """Why its Jinja could not be rendered."""
    broken: str | None = None
    """Why dbt will refuse it, whatever its SQL: "it refs orders, which does not exist"."""
    only_sql: bool = False
    """Its parents and config are as they were."""
    uncertain: bool = False
    """Its SQL differs though its file and macros do not: a var, or a value that was read while compiling."""
    reason: str | None = None
    """A phrase for why its SQL differs, when that is not an edit to its own file."""
    settings: str | None = None
    """A phrase for an edit to the config that decides what is stored."""
    contents: str | None = None
    """A phrase for how its contents were edited, when no SQL shows it. All of it differs, unless `table` is set."""
    table: TableEdit | None = None
    unseen: str | None = None
    """A phrase for how its rows may change beyond what its SQL shows."""
    revoked: Revoked | None = None


class Unchecked(NamedTuple):
    """An edit whose effect no rule here can tell."""

    kind: str
    message: str
    subjects: list[str]
    blocks: bool = False
    """Whether it shuts the gate, where most only warn."""


@dataclass
class Edits:
    base: Project
    """Production, with the head's SQL for the unedited models that it has none for."""
    head: Project
    """The pull request, with production's value for each setting that follows the target."""
    placement: Placement
    head_references: References
    by_id: dict[str, Edit] = field(default_factory=dict)
    """Under the base's id, where the node has one."""
    uncompared: list[str] = field(default_factory=list)
    """Models whose file is the same, but whose compiled SQL is not there to compare."""
    assumed_same: list[str] = field(default_factory=list)
    """Of those that the head did not compile, the ones that a var could have changed."""
    build_macros: list[str] = field(default_factory=list)
    """The edited macros that dbt calls by itself, so that any table may differ."""
    unchecked: list[Unchecked] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Limits of the comparison that do not affect the verdict."""

    def key(self, head_id: str) -> str:
        """The id under which `by_id` has a head node."""
        return self.placement.renamed.get(head_id, head_id)

    @cached_property
    def unit_tests(self) -> tuple[UnitTests, UnitTests]:
        """The base's and the head's."""
        return unit_tests(self.base), unit_tests(self.head)

    @cached_property
    def functions(self) -> tuple[dict[str, Function], dict[str, Function]]:
        """The base's and the head's."""
        return defined_functions(self.base), defined_functions(self.head)
