"""What its parents' deltas mean for one reader. It knows nothing of dbt or of any BI tool."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Input, Keys, Reads, Relation
from dbt_reach.impact.delta import Delta
from dbt_reach.impact.trace import Trace, merged
from dbt_reach.result.report import Mechanism


@dataclass
class Upstream:
    label: str
    """The reader's name, for paths."""
    parents: Mapping[str, Delta]
    """Its parents that differ, by the id under which it reads them."""

    @cached_property
    def differing(self) -> dict[Input, Trace]:
        """Every old column, and the rows, that differ in a parent."""
        return {(id, name): trace for id, delta in self.parents.items() for name, trace in delta.traces.items()}

    @property
    def reshaped(self) -> bool:
        return any(delta.reshaped for delta in self.parents.values())

    def relation(self, id: str, on_head: bool) -> Relation | None:
        """One of the differing parents on one side; None where it does not exist."""
        delta = self.parents[id]
        relation = delta.after if on_head else delta.before
        if relation is None or relation.id == id:
            return relation
        return replace(relation, id=id)

    def keys_of(self, on_head: bool, base_keys: Callable[[str], Keys]) -> Callable[[str], Keys]:
        """Gives the unique keys of any parent on one side."""

        def keys(id: str) -> Keys:
            if on_head and id in self.parents:
                return self.parents[id].head_keys(lambda: base_keys(id))
            return base_keys(id)

        return keys

    def anything(self) -> Trace | None:
        """Every difference but additions."""
        return merged(self.differing.values())

    def missing_tables(self) -> Trace | None:
        return merged(delta.traces[ROWS] for delta in self.parents.values() if delta.gone)

    def behind(self, inputs: Iterable[Input], additions: bool = False) -> Trace | None:
        """Why any of these inputs differs or, with `additions`, is new."""
        found = [self.differing[input] for input in self.differing.keys() & inputs]
        if additions:
            for id, name in inputs:
                if id in self.parents and name in self.parents[id].added:
                    found.append(self.parents[id].added[name])
        return merged(found)

    def behind_shapes(self, ids: Iterable[str] | None = None) -> Trace | None:
        """What explains a difference that no read does: a column that came, went or moved under a star."""
        deltas = [self.parents[id] for id in (self.parents if ids is None else ids) if id in self.parents]
        found: list[Trace | None] = [trace for delta in deltas for trace in delta.added.values()]
        for delta in deltas:
            found += [delta.traces.get(name) for name in (*delta.lost, EVERY_COLUMN)]
        return merged(found) or merged(delta.rearranged for delta in deltas)

    def best_guess(self, name: str) -> Trace | None:
        """For an output whose fingerprint differs although nothing that it reads does."""
        trace = self.behind_shapes() or self.anything()
        if trace is None:
            return None
        return trace.into(self.label, name, Mechanism.ROWS if name == ROWS else Mechanism.DERIVED)

    def into(self, name: str, *sides: Reads, additions: bool = False) -> Trace | None:
        """The differences that arrive at one output, or at `ROWS`, by the reads of one or both sides."""
        if name == ROWS:
            trace = self.behind([input for reads in sides for input in reads.rows], additions)
            return trace and trace.into(self.label, ROWS)
        by_value = self.behind([input for reads in sides for input in _value_inputs(reads, name)], additions)
        by_context = self.behind([input for reads in sides for input in _context_inputs(reads, name)], additions)
        trace = merged([by_value, by_context])
        if trace is None:
            return None
        return trace.into(self.label, name, _mechanism(name, sides[-1]) if by_value else Mechanism.ROWS)

    def through_reads(self, reads: Reads) -> dict[str, Trace] | None:
        """The differences of an unedited query, without binding it; None when its reads cannot tell."""
        if self.reshaped or not reads.complete:
            return None
        differing = self.differing.keys()
        reached = [name for name, inputs in reads.values.items() if not differing.isdisjoint(inputs)]
        traces = {}
        if rows := self.into(ROWS, reads):
            traces[ROWS] = rows
        elif not differing.isdisjoint(reads.lookups):
            return None  # whether the rows differ hangs on a parent's keys
        else:
            reached += [name for name, inputs in reads.context.items() if not differing.isdisjoint(inputs)]
        for name in dict.fromkeys(reached):
            if trace := self.into(name, reads):
                traces[name] = trace
        return traces


def _value_inputs(reads: Reads, name: str) -> Iterable[Input]:
    if name in reads.values:
        return reads.values[name]
    # It came through a star over unlisted columns, under its own name.
    return [(id, name) for id, column in reads.context.get(EVERY_COLUMN, ()) if column == EVERY_COLUMN]


def _context_inputs(reads: Reads, name: str) -> Iterable[Input]:
    return reads.context.get(name if name in reads.values else EVERY_COLUMN, ())


def _mechanism(name: str, reads: Reads) -> Mechanism:
    if name not in reads.values:
        return Mechanism.DIRECT
    if name not in reads.copies:
        return Mechanism.DERIVED
    if any(column == name for _, column in reads.values[name]):
        return Mechanism.DIRECT
    return Mechanism.RENAMED
