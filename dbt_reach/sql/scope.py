"""What is in sight at one place in a query. `names.py` looks names up in it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, Protocol

from sqlglot import exp

from dbt_reach.sql.sources import Source
from dbt_reach.sql.values import ONE_ROW, Frame, Key, Value

if TYPE_CHECKING:
    from dbt_reach.sql.binder import Binder


class Aliases(Enum):
    """How the aliases of the select list rank against the columns of FROM.

    In `select a + 1 as a from t where a > 0`, it decides which `a` is compared.
    """

    HIDDEN = auto()
    SECOND = auto()
    FIRST = auto()
    EITHER = auto()
    """Warehouses disagree, so a name that is both depends on both."""


class Alias(Protocol):
    """A named item of the select list."""

    node: exp.Expr

    def __call__(self) -> Value | None:
        """None while it is itself being evaluated: in `a + 1 as a`, the first `a` is a column."""


@dataclass(slots=True)
class Windows:
    """What a SELECT's window functions need to know."""

    named: dict[str, exp.Window] = field(default_factory=dict)
    """Those of its WINDOW clause."""
    rows: int = 0
    """The fingerprint of the rows that they run over."""
    function: exp.Expr | None = None
    """While `sum(x) over ()` is evaluated, the `sum`, which then aggregates nothing."""


@dataclass(slots=True)
class Calls:
    """The calls met so far in a SELECT that bear on its rows. To learn what one item holds, count before and after."""

    aggregates: int = 0
    windows: int = 0
    aliases: int = 0
    """Uses of the select list's aliases, each of which may stand for any of these."""
    opaque: int = 0
    """Windows, and functions that we do not know and that may be aggregates."""
    generators: list[Value] = field(default_factory=list)
    """Those that make several rows of one, such as `unnest(tags)` in the select list."""
    numberings: list[Key] = field(default_factory=list)
    """Each `row_number()` with its partition: together they are a unique key."""


@dataclass(slots=True)
class Scope:
    """One SELECT while it is being bound. `selects.bind_select` fills it, clause by clause."""

    binder: Binder
    outer: Scope | None
    """The query that a correlated subquery can also see."""

    # FROM, written by joins.py
    frame: Frame = field(default_factory=lambda: Frame({}, ONE_ROW))
    """The rows of FROM and WHERE; the columns are those of `sources`."""
    sources: list[Source] = field(default_factory=list)
    shared: dict[str, Value] = field(default_factory=dict)
    """The columns that USING made."""
    last_comma: int = 0
    """While ON is bound, how many sources stand before the last comma. Those after it come first."""

    # The select list, written by select_list.py
    aliases: dict[str, Alias] = field(default_factory=dict)
    alias_rank: Aliases = Aliases.HIDDEN
    picked: Value | None = None
    """The column that COLUMNS(...) stands for in this copy of its select item."""

    has_plain_groups: bool = False
    """It has a GROUP BY that gives no group without rows, as `rollup (a)` or `()` would."""

    # Expressions
    variables: dict[str, Value] = field(default_factory=dict)
    """Those of the lambdas that we are inside."""
    windows: Windows = field(default_factory=Windows)
    calls: Calls = field(default_factory=Calls)

    def source(self, alias: str) -> Source | None:
        alias = alias.lower()
        for source in reversed(self.sources):  # ON mostly names the last
            if source.alias == alias:
                return source
        for source in self.sources:
            for member in source.members:
                if member.alias == alias:
                    return member
        return None

    def source_in_sight(self, alias: str) -> Source | None:
        """Like `source`, but the outer queries are searched too."""
        for scope in self.chain():
            if source := scope.source(alias):
                return source
        return None

    def chain(self) -> Iterator[Scope]:
        """This scope, then each that encloses it."""
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def relations(self) -> frozenset[str]:
        """The parents behind its sources."""
        return frozenset().union(*(source.frame.relations for source in self.sources))


Handler = Callable[[Any, Scope], Value]
"""Evaluates one kind of node."""
