"""Numbers the changes that the walks found, and writes each delta as the report gives it."""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Effect, Precision
from dbt_reach.core.phrases import sentence
from dbt_reach.impact.delta import Delta
from dbt_reach.impact.failures import told
from dbt_reach.impact.trace import Origin, Trace
from dbt_reach.result.report import Affected, Cause, Change, ChangeKind, Mechanism, Route

A = TypeVar("A", bound=Affected)


class Outcome(NamedTuple):
    """The fields that every affected item has, besides its names."""

    effect: Effect
    precision: Precision
    cause: Cause
    routes: list[Route]
    stale_behind: str | None

    @classmethod
    def of(cls, cause: Cause, routes: list[Route], stale_behind: str | None) -> "Outcome":
        """Takes the worst effect of the routes, and the best precision at which that is known."""
        effect = Effect.BREAKS if any(route.effect is Effect.BREAKS for route in routes) else Effect.CHANGES
        is_sure = any(route.precision is Precision.COLUMN for route in routes if route.effect is effect)
        return cls(effect, Precision.COLUMN if is_sure else Precision.TABLE, cause, routes, stale_behind)


class Listing:
    def __init__(self, traces: Iterable[Trace]) -> None:
        """Takes every trace that the report will tell of."""
        groups = {trace.origins for trace in traces}
        self._origins = sorted(frozenset().union(*groups), key=lambda origin: origin.found_at)
        self._index = {origin: index for index, origin in enumerate(self._origins)}
        # Many routes share one set, and so share one tuple.
        self._indexes: dict[frozenset[Origin], tuple[int, ...]] = {}

    def indexes(self, origins: frozenset[Origin]) -> tuple[int, ...]:
        if origins not in self._indexes:
            self._indexes[origins] = tuple(sorted(map(self._index.__getitem__, origins)))
        return self._indexes[origins]

    def changes(self, affected: Iterable[Affected]) -> list[Change]:
        """An addition is breaking only if it reaches one of the affected."""
        changes = [replace(origin.change, follows=list(self.indexes(origin.follows))) for origin in self._origins]
        harmless = {index for index, change in enumerate(changes) if change.kind is ChangeKind.ADDED}
        if harmless:
            harmless.difference_update(*(route.changes for item in affected for route in item.routes))
        for index in harmless:
            changes[index].breaking = False
        return changes

    def outcome(self, delta: Delta, label: str = "") -> Outcome:
        """`label` is the name under which its own edits are listed, if it can have any."""
        return Outcome.of(self.cause(delta, label), self.routes(delta), stale_behind(delta))

    def cause(self, delta: Delta, label: str = "") -> Cause:
        if failure := delta.failure:
            trace = failure.trace
            return Cause(self._index[trace.nearest], trace.path, failure.message, failure.fix, failure.line)
        name = _most_telling(delta)
        trace = delta.traces[name]
        return Cause(self._index[trace.nearest], trace.path, _sentence(delta, name, label))

    def routes(self, delta: Delta) -> list[Route]:
        failure = delta.failure
        routes = [self._route(failure.trace, Effect.BREAKS, None)] if failure else []
        for name, trace in delta.traces.items():
            column = None if name in (ROWS, EVERY_COLUMN) else name
            if failure and column is None and trace.origins == failure.trace.origins:
                continue  # the failure itself, which is already there
            breaks = failure and trace.origins <= failure.trace.origins
            routes.append(self._route(trace, Effect.BREAKS if breaks else Effect.CHANGES, column))
        return routes

    def _route(self, trace: Trace, effect: Effect, column: str | None) -> Route:
        changes, cause = self.indexes(trace.origins), self._index[trace.nearest]
        return Route(changes, effect, trace.precision, trace.mechanism, column, cause)


def stale_behind(delta: Delta) -> str | None:
    """The failing model, if all that happens to this reader is that it gets no new data from it."""
    if delta.failure or any(trace.stale_behind is None for trace in delta.traces.values()):
        return None
    return delta.traces[_most_telling(delta)].stale_behind


def _most_telling(delta: Delta) -> str:
    """New data before stale, its own edit before another's, a lost column, then the rows, then the shortest way."""

    def rank(name: str) -> tuple[bool, bool, bool, bool, int, str]:
        trace = delta.traces[name]
        is_stale = trace.stale_behind is not None
        return is_stale, not trace.is_own_edit, name not in delta.lost, name != ROWS, len(trace.path), name

    return min(delta.traces, key=rank)


def _sentence(delta: Delta, name: str, label: str) -> str:
    trace = delta.traces[name]
    change = trace.change
    if trace.is_own_edit and change.model == label:
        subject = f"Column {change.column}" if change.column else "It"
        return f"{subject} {change.clause or change.detail}."
    if delta.skipped:
        return f"Is skipped, because {delta.skipped} fails."
    if trace.stale_behind:
        return f"Goes stale, because {trace.stale_behind} fails."
    if delta.reason:
        return f"May change, because {told(change)}. {sentence(delta.reason)}, so only its tables are known."
    if name in delta.lost:
        return f"Loses a column, because {told(change)}."
    return f"May return other {'rows' if name == ROWS else 'values'}, because {told(change)}."


def pooled(routes: Iterable[Route]) -> list[Route]:
    """The routes of a container's parts, as its own."""
    groups: dict[tuple[Effect, Precision, Mechanism], set[int]] = {}
    for route in routes:
        groups.setdefault((route.effect, route.precision, route.mechanism), set()).update(route.changes)
    return [Route(tuple(sorted(changes)), *key) for key, changes in sorted(groups.items())]


def worst_first(items: list[A]) -> list[A]:
    return sorted(items, key=lambda item: -item.effect.rank)
