"""dbt's tests, as readers: do they still run, and does what they test differ?"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

from dbt_reach.core.graph import ROWS, Bound, Fault, FaultKind, Reads, Unanalysable
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.generic_tests import plain_reads, tested_columns
from dbt_reach.impact.advice import with_advice
from dbt_reach.impact.bound_pair import BoundPair, new_faults
from dbt_reach.impact.build_failures import with_dbt_rules, with_invalid_code, with_known_refusal
from dbt_reach.impact.delta import Delta
from dbt_reach.impact.difference import Difference
from dbt_reach.impact.follow import follow, guarded
from dbt_reach.impact.node_changes import own_edit
from dbt_reach.impact.project_delta import ProjectDelta
from dbt_reach.impact.queried_columns import allowing_for_pivots
from dbt_reach.impact.reader import Leaf, bound_without_sql, lacks
from dbt_reach.impact.stand_ins import StandIns
from dbt_reach.impact.step import Step
from dbt_reach.impact.steps import Steps
from dbt_reach.impact.trace import Trace
from dbt_reach.impact.unknown_calls import misspelt_calls, with_unknown_calls

_RUN_ON_ANY_TYPE = ("unique", "not_null")
_NO_SQL = "its SQL is missing or cannot be followed"


def follow_tests(found: ProjectDelta, stand_ins: StandIns) -> Iterator[tuple[Node, Delta]]:
    """The delta of each test that was edited, or has a parent that differs."""
    sides = found.sides
    if not sides.edits.by_id and not found.displaced and not found.deltas:
        return
    steps = Steps(found, stand_ins)
    for id, test in sides.head.nodes.items():
        if test.resource_type != "test" or _is_out_of_reach(test, found):
            continue
        step = steps.step(id)
        if step is None or not test.config.get("enabled", True):
            continue
        if any(parent.is_not_built for parent in step.upstream.parents.values()):
            continue  # dbt skips it
        yield test, guarded(id, step.upstream, partial(allowing_for_pivots, step, _test_delta))


def _test_delta(step: Step) -> Delta:
    delta = follow(DataTest(step))
    if step.edit:
        delta = with_dbt_rules(step, with_invalid_code(step, delta))
    delta.reads = None
    return with_advice(step, with_known_refusal(step, delta))


def _is_out_of_reach(test: Node, found: ProjectDelta) -> bool:
    """A generic test reads nothing but its parents, and most tests have none that differ."""
    sides = found.sides
    if not test.attached_node or test.unique_id in sides.edits.by_id or sides.placement.renamed:
        return False
    return found.deltas.keys().isdisjoint(test.parents)


class DataTest(Leaf):
    def __init__(self, step: Step) -> None:
        self.step, self.sides, self.upstream = step, step.sides, step.upstream
        self.is_edited = step.edit is not None
        self.is_new = step.id not in step.sides.base.nodes

    def without_binding(self) -> Delta | None:
        if self.is_edited or self.upstream.reshaped:
            return None
        reads = self._plain_reads or self.sides.schemas.reads(self.step.id)
        if reads is None:
            raise Unanalysable(_NO_SQL)
        return self.delta_by(reads)

    def bind_both(self) -> BoundPair:
        # `unique` and `not_null` run on any type, so all that can fail is their column, and no SQL need be parsed.
        if self._plain_reads and self.step.node.test_metadata["name"] in _RUN_ON_ANY_TYPE:
            return self._by_arguments()
        # Any other is bound by its SQL, where there is some that can be followed.
        if pair := self._by_its_sql():
            return BoundPair(pair.before, replace(pair.after, reads=self._plain_reads or pair.after.reads))
        # Failing that, its YAML may still name a column that is gone.
        pair = self._by_arguments()
        if not self._plain_reads and not self._new_faults(pair):
            raise Unanalysable(_NO_SQL)
        return pair

    def reached(self, reads: Reads) -> Trace | None:
        if self.is_new:
            return None  # it has no result today that could differ
        # A test's result is how many rows fail it, so the values in those rows (`reads.values`) play no part.
        context = (input for inputs in reads.context.values() for input in inputs)
        trace = self.upstream.behind([*reads.rows, *reads.lookups, *context])
        return trace and trace.into(self.upstream.label, ROWS)

    def explain(self, pair: BoundPair, difference: Difference) -> Delta:
        # One that fails has no result, so nothing else is worth telling.
        return Delta() if self._new_faults(pair) else super().explain(pair, difference)

    def faults(self, pair: BoundPair, difference: Difference) -> list[Fault]:
        return self._new_faults(pair) + misspelt_calls(self.step, pair)

    def own_edit(self, delta: Delta) -> Trace:
        return own_edit(self.step, delta)

    def with_doubts(self, pair: BoundPair, delta: Delta) -> Delta:
        return with_unknown_calls(self.step, pair, delta)

    def at_table_grain(self, reason: Unanalysable) -> Delta:
        trace = None if self.is_new else self.upstream.anything()
        if trace is None:
            return Delta()
        return Delta(traces={ROWS: trace.into(self.upstream.label, ROWS).at_table_grain()}, reason=_NO_SQL)

    @cached_property
    def _plain_reads(self) -> Reads | None:
        """What one of dbt's own tests reads, which needs no SQL."""
        reads = plain_reads(self.sides.head, self.step.node)
        return reads and Reads(rows=frozenset((self.sides.key(id), column) for id, column in reads.rows))

    def _new_faults(self, pair: BoundPair) -> list[Fault]:
        return new_faults(pair.before, pair.after, self.upstream)

    def _by_its_sql(self) -> BoundPair | None:
        old, new = self.step.old_definition, self.step.new_definition
        if new is None:
            return None
        try:
            before = self.step.bind(old, on_head=False, keyed=False) if old else None
            after = self.step.bind(new, on_head=True, keyed=False)
        except Unanalysable:
            return None
        # It reads so little that a retyped argument is already among its reads.
        return BoundPair(before, replace(after, arguments=frozenset()))

    def _by_arguments(self) -> BoundPair:
        before = None if self.is_new else self._named_columns(on_head=False)
        return BoundPair(before, self._named_columns(on_head=True))

    def _named_columns(self, *, on_head: bool) -> Bound:
        """A generic test needs the columns that its YAML names."""
        faults = []
        for head_id, column in tested_columns(self.sides.head, self.step.node):
            id = self.sides.key(head_id)
            if not lacks(self.step.parent(id, on_head), column):
                continue
            fault = Fault(FaultKind.COLUMN, column, frozenset([(id, column)]), f"column {column} does not exist")
            if id in self.upstream.parents or not self.sides.is_catalog_lag(fault):
                faults.append(fault)
        return bound_without_sql(self._plain_reads or Reads(), faults)
