"""What the engine finds out about one reader: how its result differs, why, and whether it still runs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from dbt_reach.core.column_types import family_of
from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Column, Keys, Relation, Rows
from dbt_reach.impact.trace import Trace, merged
from dbt_reach.impact.trace import place as place


class Failure(NamedTuple):
    """Why a reader will not run."""

    trace: Trace
    message: str
    fix: str | None = None


class LimitKind(Enum):
    UNANALYSED_EDIT = auto()
    """It was edited, and its SQL could not be followed."""
    UNANALYSED_ADDITION = auto()
    """It is new, and its SQL could not be followed."""
    NEW_COLUMNS_UNTRIED = auto()
    """A parent gained a column, and it could not be bound again to see whether that matters."""
    INTERNAL_ERROR = auto()


class Limit(NamedTuple):
    """Something that could not be checked about one reader. The report gives it as a gap or a note."""

    kind: LimitKind
    label: str
    reason: str = ""


@dataclass(eq=False)
class Delta:
    load: Callable[[], tuple[Relation | None, Relation | None]] = lambda: (None, None)
    """Gives the relation before and after; None where it does not exist. Most deltas are never asked."""
    traces: dict[str, Trace] = field(default_factory=dict)
    """For `ROWS`, each old column that differs or is lost, and `EVERY_COLUMN` for those that are not listed."""
    lost: frozenset[str] = frozenset()
    added: dict[str, Trace] = field(default_factory=dict)
    reshaped: bool = False
    """Its ordered, typed schema differs, so its readers must be bound again."""
    reordered: Trace | None = None
    """Its old columns come in another order. That is a change only for a reader that goes by position."""
    created: Trace | None = None
    """It exists only on the head."""
    gone: bool = False
    """It exists only on the base."""
    keys: Callable[[], Keys] = frozenset
    """What the head's SQL proves unique."""
    failure: Failure | None = None
    skipped: str | None = None
    """The failing model upstream, because of which dbt will not rebuild it."""
    reason: str | None = None
    """Why it could not be followed column by column."""
    limits: tuple[Limit, ...] = ()

    @cached_property
    def _sides(self) -> tuple[Relation | None, Relation | None]:
        return self.load()

    @property
    def before(self) -> Relation | None:
        return self._sides[0]

    @property
    def after(self) -> Relation | None:
        return self._sides[1]

    @property
    def matters_to_readers(self) -> bool:
        return bool(self.traces) or self.reshaped

    @property
    def is_not_built(self) -> bool:
        return bool(self.failure or self.skipped)

    def every_trace(self) -> Iterator[Trace]:
        """The traces whose changes the report must list."""
        yield from self.traces.values()
        yield from self.added.values()
        if self.created:
            yield self.created

    def changes_family(self, name: str) -> bool:
        """Whether a column goes from one family of types to another, as from number to text."""
        old, new = _family(self.before, name), _family(self.after, name)
        return bool(old and new and old != new)

    def with_other_rows(self, trace: Trace) -> "Delta":
        def load() -> tuple[Relation | None, Relation | None]:
            return self.before, self.after and altered(self.after, [ROWS])

        rows = merged([trace, self.traces.get(ROWS)]) or trace
        return replace(self, load=load, traces=self.traces | {ROWS: rows})

    def with_limit(self, limit: Limit) -> "Delta":
        return replace(self, limits=(*self.limits, limit))

    def failing(self, failure: Failure) -> "Delta":
        """A query that fails leaves no rows to rely on."""
        return replace(self.with_other_rows(failure.trace), failure=failure)

    def head_keys(self, base_keys: Callable[[], Keys]) -> Keys:
        """What was unique still is, if neither the rows nor those columns differ."""
        if ROWS in self.traces or self.reshaped:
            return self.keys()
        keys = base_keys()
        if all(key.isdisjoint(self.traces) for key in keys):
            return keys
        return self.keys()


def _family(relation: Relation | None, name: str) -> str | None:
    if relation is None or name not in relation.columns:
        return None
    return family_of(relation.columns[name].type)


def same_schema(traces: dict[str, Trace], relation: Callable[[], Relation]) -> Delta:
    """The delta of a relation that keeps its columns and types, and holds other data where it has traces."""

    def load() -> tuple[Relation, Relation]:
        before = relation()
        return before, altered(before, traces)

    return Delta(load, traces)


def altered(relation: Relation, names: Iterable[str]) -> Relation:
    """The relation with other contents in these columns, in its `ROWS`, or in the unlisted `EVERY_COLUMN`."""
    names = set(names)
    columns = dict(relation.columns)
    for name in names & columns.keys():
        columns[name] = Column(columns[name].type, hash(("altered", columns[name].fingerprint)))
    rows, rest = relation.rows, relation.rest
    if ROWS in names:
        rows = Rows(hash(("altered", relation.id, rows)))
    if rest and EVERY_COLUMN in names:
        rest = hash(("altered", rest))
    return replace(relation, columns=columns, rows=rows, rest=rest)
