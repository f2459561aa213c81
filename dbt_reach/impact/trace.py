"""Why something differs: the changes behind it, and the way by which they arrived."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Precision
from dbt_reach.result.report import Change, Mechanism

_LONGEST_PATH = 12


@dataclass(frozen=True, eq=False)
class Origin:
    """A change that has no index yet. The report lists it only if some trace ends up holding it."""

    change: Change
    follows: frozenset["Origin"] = frozenset()
    """The upstream changes that cause it; empty for an edit."""
    found_at: int = field(default_factory=count().__next__)
    """Rises with each one that is made, so that the report can list parents' changes before their children's."""


class Trace(NamedTuple):
    """Why a column, or the rows, differ."""

    origins: frozenset[Origin]
    nearest: Origin
    """The one of them to name."""
    path: tuple[str, ...]
    precision: Precision = Precision.COLUMN
    mechanism: Mechanism = Mechanism.DERIVED
    stale_behind: str | None = None
    """The failing model on its way, if there is one. Past that, nothing is rebuilt and no new data arrives."""

    @property
    def change(self) -> Change:
        return self.nearest.change

    @property
    def is_own_edit(self) -> bool:
        """Whether it starts at the relation that holds it."""
        return len(self.path) == 1

    def into(self, label: str, column: str, mechanism: Mechanism = Mechanism.ROWS) -> "Trace":
        """One hop further, into a column or the rows of the relation called `label`."""
        path = (*self.path, place(label, column))
        if len(path) > _LONGEST_PATH:
            path = (*path[:5], "…", *path[-6:])
        return Trace(self.origins, self.nearest, path, self.precision, mechanism, self.stale_behind)

    def at_table_grain(self) -> "Trace":
        return self._replace(precision=Precision.TABLE)

    def at_column_grain(self) -> "Trace":
        return self._replace(precision=Precision.COLUMN)

    def with_origins_of(self, others: Iterable["Trace"]) -> "Trace":
        return self._replace(origins=self.origins.union(*(other.origins for other in others)))


def place(label: str, column: str | None) -> str:
    """`orders.total` for a column, and `orders` for the rows."""
    if column in (None, ROWS, EVERY_COLUMN):
        return label
    return f"{label}.{column}"


def edit_trace(change: Change, also: Trace | None = None) -> Trace:
    """The trace that starts at an edit. `also` is what reaches the same place from upstream."""
    origin = Origin(change)
    origins = frozenset([origin, *(also.origins if also else ())])
    mechanism = Mechanism.DERIVED if change.column else Mechanism.ROWS
    return Trace(origins, origin, (place(change.model, change.column),), Precision.COLUMN, mechanism)


def consequence_trace(change: Change, upstream: Trace | None) -> Trace:
    """The trace of a change that nobody typed, such as a column that vanishes from under a `select *`."""
    if upstream is None:
        return edit_trace(change)
    origin = Origin(change, follows=upstream.origins)
    return upstream._replace(origins=upstream.origins | {origin}, nearest=origin)


def merged(traces: Iterable[Trace | None]) -> Trace | None:
    """All their changes, told by the surest and shortest of them."""
    found = [trace for trace in traces if trace]
    if len(found) < 2:
        return found[0] if found else None
    return min(found, key=_surest_then_shortest).with_origins_of(found)


def _surest_then_shortest(trace: Trace) -> tuple[bool, bool, int, tuple[str, ...], int]:
    is_stale, is_coarse = trace.stale_behind is not None, trace.precision is not Precision.COLUMN
    return is_stale, is_coarse, len(trace.path), trace.path, trace.nearest.found_at
