"""The list of changes, and the sentences that explain an effect by them."""

from collections.abc import Iterable
from typing import TypeVar

from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Effect, Fault, Precision
from dbt_reach.core.phrases import sentence
from dbt_reach.impact.delta import Delta, Failure, Trace, place
from dbt_reach.impact.propagation import Upstream
from dbt_reach.result.report import Affected, Cause, Change, ChangeKind, Mechanism, Route

A = TypeVar("A", bound=Affected)


class Ledger:
    def __init__(self) -> None:
        self.changes: list[Change] = []
        self.unanalysed: dict[str, str] = {}
        """Edited nodes that could not be followed, with the reason."""
        self.unbound_models: set[str] = set()
        """Readers of a table that gained a column, which could not be bound again to see if that matters."""
        self.unchecked_additions: list[str] = []
        """New models that could not be analysed."""
        self._sorted: dict[frozenset[int], tuple[int, ...]] = {}

    def record(self, change: Change, upstream: Trace | None = None, is_edit: bool = True) -> Trace:
        """Lists a change. One that is no edit follows from `upstream`; an edit may be reached from there as well."""
        index = len(self.changes)
        self.changes.append(change)
        if upstream and not is_edit:
            change.follows = sorted(upstream.changes)
            return upstream._replace(changes=upstream.changes | {index}, cause=index)
        changes = frozenset([index, *(upstream.changes if upstream else ())])
        mechanism = Mechanism.DERIVED if change.column else Mechanism.ROWS
        return Trace(changes, index, (place(change.model, change.column),), Precision.COLUMN, mechanism)

    def told(self, trace: Trace) -> str:
        change = self.changes[trace.cause]
        return f"{place(change.model, change.column)} {change.detail}"

    def _fix(self, trace: Trace) -> str | None:
        change = self.changes[trace.cause]
        if change.renamed_to:
            return f"Use {change.renamed_to}, or keep {change.column or change.model} until its readers have moved."
        if change.kind is ChangeKind.REMOVED:
            return f"Keep the {'column' if change.column else 'table'}, or stop reading it."
        if change.kind is ChangeKind.TYPE_CHANGED:
            return "Keep the type, or cast the column where it is read."
        return None

    def missing(self, trace: Trace, label: str) -> Failure:
        """For a reader of something that is gone."""
        change = self.changes[trace.cause]
        message = f"Reads {place(change.model, change.column)}, which {change.detail}."
        return self._failure(trace.into(label, ROWS), message, self._fix(trace))

    def caused_upstream(self, faults: list[Fault], upstream: Upstream, is_edited: bool = False) -> Failure | None:
        """None if the parents' differences do not explain these faults, which an unedited query's must."""
        explained = [(fault, trace) for fault in faults if (trace := upstream.behind_fault(fault))]
        if not explained and not is_edited and (trace := upstream.shapes() or upstream.anything()):
            explained = [(faults[0], trace)]
        if not explained:
            return None
        fault, trace = explained[0]
        trace = trace._replace(changes=trace.changes.union(*(other.changes for _, other in explained)))
        if fault.kind in ("table", "column", "case") and self.changes[trace.cause].kind is ChangeKind.REMOVED:
            return self.missing(trace, upstream.label)
        message = f"{sentence(fault.message)}, now that {self.told(trace)}."
        return self._failure(trace.into(upstream.label, ROWS), message, _FIXES.get(fault.kind) or self._fix(trace))

    def caused_by_edit(self, fault: Fault, edit: Trace) -> Failure:
        return self._failure(edit, f"{sentence(fault.message)}.", _FIXES.get(fault.kind))

    def built_on(self, failure: Failure, label: str) -> Failure:
        """For a query that holds a failing one."""
        source = failure.trace.path[-1]
        message = f"Is built on {source}, which breaks because {self.told(failure.trace)}."
        return self._failure(failure.trace.into(label, ROWS), message, failure.cause.fix)

    def _failure(self, trace: Trace, message: str, fix: str | None) -> Failure:
        trace = trace._replace(precision=Precision.COLUMN)
        return Failure(trace, Cause(trace.cause, trace.path, message, fix))

    def cause(self, delta: Delta, label: str) -> Cause:
        if delta.failure:
            return delta.failure.cause
        traces = delta.traces
        name = min(
            traces, key=lambda n: (len(traces[n].path) > 1, n not in delta.lost, n != ROWS, len(traces[n].path), n)
        )
        trace, change = traces[name], self.changes[traces[name].cause]
        if len(trace.path) == 1 and change.model == label:
            message = f"Column {change.column} {change.detail}." if change.column else f"It {change.detail}."
        elif delta.skipped:
            message = f"Is skipped, because {delta.skipped} fails."
        elif delta.reason:
            message = f"May change, because {self.told(trace)}. {sentence(delta.reason)}, so only its tables are known."
        else:
            effect = "Loses a column" if name in delta.lost else f"May return other {'values' if name else 'rows'}"
            message = f"{effect}, because {self.told(trace)}."
        return Cause(trace.cause, trace.path, message)

    def routes(self, delta: Delta) -> list[Route]:
        failure = delta.failure
        routes = [self.route(failure.trace, Effect.BREAKS)] if failure else []
        for name, trace in delta.traces.items():
            column = None if name in (ROWS, EVERY_COLUMN) else name
            if column or not failure or trace.changes != failure.trace.changes:
                breaks = failure and trace.changes <= failure.trace.changes
                routes.append(self.route(trace, Effect.BREAKS if breaks else Effect.CHANGES, column))
        return routes

    def route(self, trace: Trace, effect: Effect, column: str | None = None) -> Route:
        if trace.changes not in self._sorted:
            self._sorted[trace.changes] = tuple(sorted(trace.changes))
        return Route(self._sorted[trace.changes], effect, trace.precision, trace.mechanism, column)


def pooled(routes: Iterable[Route]) -> list[Route]:
    """The routes of a container's parts, as its own."""
    groups: dict[tuple[Effect, Precision, Mechanism], set[int]] = {}
    for route in routes:
        groups.setdefault((route.effect, route.precision, route.mechanism), set()).update(route.changes)
    return [Route(tuple(sorted(changes)), *key) for key, changes in sorted(groups.items())]


def worst(routes: list[Route]) -> tuple[Effect, Precision]:
    """The worst effect, and the best precision at which it is known."""
    effect = Effect.BREAKS if any(route.effect is Effect.BREAKS for route in routes) else Effect.CHANGES
    is_sure = any(route.precision is Precision.COLUMN for route in routes if route.effect is effect)
    return effect, Precision.COLUMN if is_sure else Precision.TABLE


def worst_first(items: list[A]) -> list[A]:
    return sorted(items, key=lambda item: -item.effect.rank)


_FIXES = {
    "ambiguous": "Qualify the column with its table, or give the new one another name.",
    "duplicate": "Rename one of them, or leave one out of the star.",
    "width": "List the columns in place of *, or give every arm the same ones.",
    "grouping": "Bring GROUP BY in line with the select list.",
    "config": "Bring the model's config in line with its columns.",
}
