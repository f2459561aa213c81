"""How one relation differs between base and head, and which changes are behind each difference."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from dbt_reach.core.column_types import family_of
from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Column, Keys, Precision, Relation, Rows
from dbt_reach.result.report import Cause, Mechanism

_LONGEST_PATH = 12


class Trace(NamedTuple):
    """Why a column, or the rows, differ."""

    changes: frozenset[int]
    cause: int
    """The one of them to name: the nearest."""
    path: tuple[str, ...]
    precision: Precision = Precision.COLUMN
    mechanism: Mechanism = Mechanism.DERIVED

    def into(self, label: str, column: str, mechanism: Mechanism | None = None) -> "Trace":
        path = (*self.path, place(label, column))
        if len(path) > _LONGEST_PATH:
            path = (*path[:5], "…", *path[-6:])
        return Trace(self.changes, self.cause, path, self.precision, mechanism or Mechanism.ROWS)

    def at_table_grain(self) -> "Trace":
        return self._replace(precision=Precision.TABLE)


def place(label: str, column: str | None) -> str:
    return label if column in (None, ROWS, EVERY_COLUMN) else f"{label}.{column}"


def merged(traces: Iterable[Trace]) -> Trace | None:
    """All their changes, told by the surest and shortest of them."""
    found = list(traces)
    if len(found) < 2:
        return found[0] if found else None
    best = min(
        found, key=lambda trace: (trace.precision is not Precision.COLUMN, len(trace.path), trace.path, trace.cause)
    )
    return best._replace(changes=best.changes.union(*(trace.changes for trace in found)))


class Failure(NamedTuple):
    trace: Trace
    cause: Cause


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
    reordered: Callable[[], Trace] | None = None
    """Records the new order of its columns as a change, should that turn out to matter."""
    keys: Callable[[], Keys] = frozenset
    """What the head's SQL proves."""
    failure: Failure | None = None
    skipped: str | None = None
    """The failing model upstream, because of which dbt will not rebuild it."""
    reason: str | None = None
    """Why it could not be followed column by column."""

    @cached_property
    def _sides(self) -> tuple[Relation | None, Relation | None]:
        return self.load()

    @property
    def before(self) -> Relation | None:
        return self._sides[0]

    @property
    def after(self) -> Relation | None:
        return self._sides[1]

    def changes_family(self, name: str) -> bool:
        columns = (side.columns.get(name) if side else None for side in self._sides)
        old, new = (family_of(column.type) if column else None for column in columns)
        return bool(old and new and old != new)

    def with_other_rows(self, trace: Trace) -> "Delta":
        def load() -> tuple[Relation | None, Relation | None]:
            return self.before, self.after and altered(self.after, [ROWS])

        rows = merged([trace, *filter(None, [self.traces.get(ROWS)])]) or trace
        return replace(self, load=load, traces=self.traces | {ROWS: rows})

    def fail(self, failure: Failure) -> "Delta":
        """A query that fails leaves no rows to rely on."""
        return replace(self.with_other_rows(failure.trace), failure=failure)

    def head_keys(self, base_keys: Callable[[], Keys]) -> Keys:
        """What was unique still is, if neither the rows nor those columns differ."""
        if ROWS in self.traces or self.reshaped:
            return self.keys()
        keys = base_keys()
        return keys if all(key.isdisjoint(self.traces) for key in keys) else self.keys()


def altered(relation: Relation, names: Iterable[str]) -> Relation:
    """The relation with other contents in these columns, or in its `ROWS`."""
    names = set(names)
    columns = {
        name: Column(column.type, hash(("altered", column.fingerprint))) if name in names else column
        for name, column in relation.columns.items()
    }
    rows = Rows(hash(("altered", relation.id, relation.rows))) if ROWS in names else relation.rows
    rest = hash(("altered", relation.rest)) if relation.rest and EVERY_COLUMN in names else relation.rest
    return replace(relation, columns=columns, rows=rows, rest=rest)
