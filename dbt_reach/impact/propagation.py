"""What its parents' differences do to one query. It knows nothing of dbt or of any BI tool."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Bound, Fault, Input, Reads, Relation
from dbt_reach.impact.delta import Delta, Trace, altered, merged
from dbt_reach.impact.difference import Difference
from dbt_reach.result.report import Mechanism

Bind = Callable[[bool], Bound]
"""Binds a query on one side; with True, using its parents' keys."""


@dataclass
class Upstream:
    """The parents of one query that differ, by the id under which it reads them."""

    label: str
    parents: Mapping[str, Delta]

    @cached_property
    def _differing(self) -> dict[Input, Trace]:
        return {(id, name): trace for id, delta in self.parents.items() for name, trace in delta.traces.items()}

    @property
    def reshaped(self) -> bool:
        return any(delta.reshaped for delta in self.parents.values())

    def anything(self) -> Trace | None:
        """Every difference but additions."""
        return merged(self._differing.values())

    def behind(self, inputs: Iterable[Input], additions: bool = False) -> Trace | None:
        found = [self._differing[input] for input in self._differing.keys() & inputs]
        if additions:
            parents = ((self.parents[id], name) for id, name in inputs if id in self.parents)
            found += [delta.added[name] for delta, name in parents if name in delta.added]
        return merged(found)

    def shapes(self, ids: Iterable[str] | None = None) -> Trace | None:
        """What explains a difference that no read does: a column that came, went or moved under a star."""
        deltas = [self.parents[id] for id in (self.parents if ids is None else ids) if id in self.parents]
        found = [trace for delta in deltas for trace in delta.added.values()]
        found += [
            delta.traces[name] for delta in deltas for name in (*delta.lost, EVERY_COLUMN) if name in delta.traces
        ]
        return merged(found or [delta.reordered() for delta in deltas if delta.reordered])

    def into(self, name: str, *reads: Reads, additions: bool = False) -> Trace | None:
        """The differences that arrive at one output, or at `ROWS`, by these reads."""
        if name == ROWS:
            trace = self.behind([input for each in reads for input in each.rows], additions)
            return trace and trace.into(self.label, ROWS)
        values = [input for each in reads for input in _value_inputs(each, name)]
        context = [
            input for each in reads for input in each.context.get(name if name in each.values else EVERY_COLUMN, ())
        ]
        by_value = self.behind(values, additions)
        trace = merged(filter(None, [by_value, self.behind(context, additions)]))
        return trace and trace.into(self.label, name, _mechanism(name, reads[-1]) if by_value else None)

    def by_reads(self, reads: Reads) -> dict[str, Trace] | None:
        """The differences of an unedited query, without binding it; None when its reads cannot tell."""
        if self.reshaped or not reads.complete:
            return None
        differing = self._differing.keys()
        reached = [name for name, inputs in reads.values.items() if not differing.isdisjoint(inputs)]
        rows = self.into(ROWS, reads)
        if not rows:
            if not differing.isdisjoint(reads.lookups):
                return None
            reached += [name for name, inputs in reads.context.items() if not differing.isdisjoint(inputs)]
        traces = {name: trace for name in dict.fromkeys(reached) if (trace := self.into(name, reads))}
        return {ROWS: rows, **traces} if rows else traces

    def explain(self, difference: Difference, before: Reads, after: Reads) -> dict[str, Trace]:
        """A trace for each difference, additions too, that the parents can account for."""
        traces = {}
        reorders = [delta.reordered for delta in self.parents.values() if delta.reordered]
        for name in (*difference.changed, *difference.removed, *difference.added):
            found = [self.into(name, before, after, additions=True)]
            if reorders and name in difference.changed and _inputs_of(name, before) != _inputs_of(name, after):
                found += [reordered().into(self.label, name) for reordered in reorders]
            if trace := merged(filter(None, found)):
                traces[name] = trace
        if ROWS in difference.changed and ROWS not in traces:
            trace = self.behind(before.lookups | after.lookups, additions=True)
            traces |= {ROWS: trace.into(self.label, ROWS)} if trace else {}
        return traces

    def last_resort(self, name: str) -> Trace | None:
        trace = self.shapes() or self.anything()
        return trace and trace.into(self.label, name, None if name == ROWS else Mechanism.DERIVED)

    def new_faults(self, before: Bound | None, after: Bound) -> list[Fault]:
        """A fault that the base has too is not this change's, and must not hide one that is."""
        old: dict[tuple[str, str], set[Input]] = {}
        for fault in before.faults if before else ():
            old.setdefault(fault[:2], set()).update(fault.inputs)
        found = []
        for fault in after.faults:
            is_traced = self.behind(fault.inputs - old.get(fault[:2], set()), additions=True)
            # A name in another case may be a catalog's quirk, unless the column was just respelt.
            if is_traced or (fault[:2] not in old and fault.kind != "case"):
                found.append(fault)
        return sorted(found, key=lambda fault: (fault.kind != "table", fault.kind != "column", fault.message))

    def doubted(self, after: Bound, delta: Delta) -> Delta:
        """A function may refuse a retyped column by a rule that is not known here, even if its result is never used."""
        if delta.traces or not self.reshaped:
            return delta
        passed = after.arguments & self._differing.keys()
        trace = self.behind([(id, name) for id, name in passed if self.parents[id].changes_family(name)])
        return delta.with_other_rows(trace.into(self.label, ROWS)) if trace else delta

    def behind_fault(self, fault: Fault) -> Trace | None:
        if fault.kind == "table":
            gone = (delta.traces[ROWS] for delta in self.parents.values() if delta.after is None)
            return merged(gone)
        if fault.kind in ("width", "grouping"):
            return self.shapes(id for id, _ in fault.inputs)
        return self.behind(fault.inputs, additions=True)


def _inputs_of(name: str, reads: Reads) -> frozenset[Input] | None:
    return reads.rows if name == ROWS else reads.values.get(name)


def _value_inputs(reads: Reads, name: str) -> Iterable[Input]:
    if name in reads.values:
        return reads.values[name]
    return [(id, name) for id, column in reads.context.get(EVERY_COLUMN, ()) if column == EVERY_COLUMN]


def _mechanism(name: str, reads: Reads) -> Mechanism:
    if name not in reads.values:
        return Mechanism.DIRECT
    if name not in reads.copies:
        return Mechanism.DERIVED
    return Mechanism.DIRECT if any(column == name for _, column in reads.values[name]) else Mechanism.RENAMED


def bind_both(before: Bind, after: Bind, upstream: Upstream) -> tuple[Bound, Bound]:
    """Parents' keys take more parsing to find, so they are asked for only when a LEFT JOIN hangs on them."""
    old, new = before(False), after(False)
    parents = upstream.parents
    sure_rows = (id for id, name in old.reads.rows & new.reads.rows if name == ROWS and id in parents)
    if old.unproven_joins == new.unproven_joins or any(ROWS in parents[id].traces for id in sure_rows):
        return old, new
    return before(True), after(True)


def inherited(traces: dict[str, Trace], relation: Callable[[], Relation]) -> Delta:
    """The delta of a relation that keeps its schema."""

    def load() -> tuple[Relation, Relation]:
        before = relation()
        return before, altered(before, traces)

    return Delta(load, traces)
