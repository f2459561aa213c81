"""What the engine finds out about one reader: how its result differs, why, and whether it still runs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from dbt_reach.core.column_types import family_of
from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Column, Fault, Keys, Reads, Relation, Rows
from dbt_reach.impact.trace import Trace, merged
from dbt_reach.result.report import Assumption


class Failure(NamedTuple):
    """Why a reader will not run."""

    trace: Trace
    message: str
    fix: str | None = None
    line: int | None = None
    fault: Fault | None = None
    """The one that the message tells of."""


class LimitKind(Enum):
    UNANALYSED_EDIT = auto()
    """It was edited, and its SQL could not be followed."""
    UNCOMPILED_EDIT = auto()
    """It is a SQL model that was edited or added, and was neither compiled nor rendered."""
    UNKNOWN_FUNCTION = auto()
    DBT_RUN = auto()
    """One of `dbt_rules` cannot tell how its next run will go. The reason is a whole sentence."""
    UNANALYSED_ADDITION = auto()
    """It is new, and its SQL could not be followed."""
    NEW_COLUMNS_UNTRIED = auto()
    """A parent gained a column, and it could not be bound again to see whether that matters."""
    UNCONFIRMED_COLUMN = auto()
    """Its edit leaves a column to a star over a table that no catalog lists. The reason is that column."""
    PIVOT = auto()
    """Its Jinja names columns after rows that it queries, and those rows differ."""
    POSSIBLE_PIVOT = auto()
    """Its Jinja queries rows that differ, and names no column after them today."""
    PIVOT_READER = auto()
    """It runs only if one of those two gains a column. The reason is that model's name."""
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
    rearranged: Trace | None = None
    """Its columns or stored rows come in another order, or a name has other capitals. Few readers can tell."""
    created: Trace | None = None
    """It exists only on the head."""
    gone: bool = False
    """It exists only on the base."""
    denied: Trace | None = None
    """Nobody but dbt may read it on the head."""
    keys: Callable[[], Keys] = frozenset
    """What the head's SQL proves unique."""
    failure: Failure | None = None
    skipped: str | None = None
    """The failing model upstream, because of which dbt will not rebuild it."""
    pivot: str | None = None
    """The model, itself or one above it, whose queried rows may give it further columns."""
    reason: str | None = None
    """Why it could not be followed column by column."""
    limits: tuple[Limit, ...] = ()
    relies_on: tuple[Assumption, ...] = ()
    repaired: Fault | None = None
    """Why it cannot run today, if it can on the head."""
    reads: Reads | None = None
    """Of its SQL on the head, if that was bound. They are large, and so are dropped once its turn is over."""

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
        return bool(self.traces or self.pivot) or self.reshaped

    @property
    def is_not_built(self) -> bool:
        return bool(self.failure or self.skipped)

    def every_trace(self) -> Iterator[Trace]:
        """The traces whose changes the report must list."""
        yield from self.traces.values()
        yield from self.added.values()
        if self.failure:
            yield self.failure.trace
        if self.created:
            yield self.created

    def changes_family(self, name: str) -> bool:
        """Whether a column goes from one family of types to another, as from number to text."""
        old, new = _family(self.before, name), _family(self.after, name)
        return bool(old and new and old != new)

    def with_other(self, traces: dict[str, Trace]) -> "Delta":
        """With other data in these columns too, or in its `ROWS`."""

        def load() -> tuple[Relation | None, Relation | None]:
            return self.before, self.after and altered(self.after, traces)

        both = {name: merged([trace, self.traces.get(name)]) or trace for name, trace in traces.items()}
        # Something that its SQL does not show has happened to it, so that SQL proves no key.
        return replace(self, load=load, traces=self.traces | both, keys=frozenset)

    def with_other_rows(self, trace: Trace) -> "Delta":
        return self.with_other({ROWS: trace})

    def going_stale(self, failing_model: str) -> "Delta":
        """Its table is not rebuilt, so all that its readers get from it is old data."""
        traces = {name: trace._replace(stale_behind=failing_model) for name, trace in self.traces.items()}
        return replace(self, traces=traces)

    def with_limit(self, limit: Limit) -> "Delta":
        return replace(self, limits=(*self.limits, limit))

    def failing(self, failure: Failure) -> "Delta":
        """A query that fails leaves no rows to rely on."""
        return replace(self.with_other_rows(failure.trace), failure=failure)

    def head_keys(self, base_keys: Callable[[], Keys]) -> Keys:
        """What was unique still is, if neither the rows nor those columns differ. The rest needs a new proof."""
        if self.created or ROWS in self.traces or EVERY_COLUMN in self.traces:
            return self.keys()
        old = base_keys()
        altered_columns = self.traces.keys() - self._new_names.keys()
        kept = frozenset(
            frozenset(self._new_names.get(name, name) for name in key) for key in old if key.isdisjoint(altered_columns)
        )
        return kept if kept == old and not self.reshaped else kept | self.keys()

    @cached_property
    def _new_names(self) -> dict[str, str]:
        """The lost columns that were only renamed."""
        if not (self.lost and self.before and self.after):
            return {}
        by_fingerprint = {column.fingerprint: name for name, column in self.after.columns.items()}
        lost = {name: self.before.columns[name].fingerprint for name in self.lost}
        return {
            name: by_fingerprint[fingerprint] for name, fingerprint in lost.items() if fingerprint in by_fingerprint
        }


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
