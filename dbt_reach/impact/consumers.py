"""Metrics, saved queries and exposures, as readers. They have no SQL: they declare what they read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Consumer, Fault, FaultKind, Input, Precision, Reads, Unanalysable
from dbt_reach.core.spelling import closest
from dbt_reach.dbt.exposures import dbt_exposures
from dbt_reach.dbt.metrics import metrics
from dbt_reach.impact.bound_pair import BoundPair
from dbt_reach.impact.delta import Delta, Limit, LimitKind
from dbt_reach.impact.failures import blame_edit, built_on
from dbt_reach.impact.follow import follow, guarded
from dbt_reach.impact.project_delta import ProjectDelta
from dbt_reach.impact.reader import Leaf, bound_without_sql, lacks
from dbt_reach.impact.trace import Trace, edit_trace, merged
from dbt_reach.impact.upstream import Upstream
from dbt_reach.result.report import Change, ChangeKind


def follow_metrics(found: ProjectDelta, after: Mapping[str, Consumer]) -> dict[str, Delta]:
    """The delta of each of production's metrics that differs or is gone. `after` has the head's."""

    def delta_of_node(head_id: str) -> Delta | None:
        return found.deltas.get(found.sides.key(head_id))

    before = metrics(found.sides.base)
    deltas = {}
    for id, metric in before.items():
        if id not in after:
            deleted = edit_trace(_change(metric, ChangeKind.REMOVED, "was deleted"))
            deltas[id] = Delta(traces={ROWS: deleted}, gone=True)
    for id, metric in after.items():
        old = before.get(id)
        delta = follow_consumer(metric, delta_of_node, deltas) if old else Delta()
        if old is None or old.definition != metric.definition:
            delta = _with_own_edit(found, old, metric, delta)
        if delta.traces or delta.limits:
            deltas[id] = delta
    return deltas


def _with_own_edit(found: ProjectDelta, old: Consumer | None, metric: Consumer, delta: Delta) -> Delta:
    """`dbt parse` lets a measure name a column that its model does not have. The metric fails when it is queried."""
    if old:
        change = _change(metric, ChangeKind.LOGIC_CHANGED, "is defined differently")
        delta.traces[ROWS] = edit = edit_trace(change, also=delta.traces.get(ROWS))
    else:
        edit = edit_trace(_change(metric, ChangeKind.ADDED, "was added"))
    newly_named = sorted(metric.inputs - (old.inputs if old else frozenset()))
    for id, column in newly_named:
        fault = _missing_column(found, (id, column))
        if fault is None or delta.failure:
            continue
        parent = found.deltas.get(found.sides.key(id))
        if parent and parent.pivot and column not in parent.lost:
            delta = delta.with_limit(Limit(LimitKind.PIVOT_READER, metric.name, parent.pivot))
        else:
            delta = delta.failing(blame_edit(fault, edit))
    return delta


def _missing_column(found: ProjectDelta, input: Input) -> Fault | None:
    sides = found.sides
    id, column = sides.key(input[0]), input[1]
    if column in (ROWS, EVERY_COLUMN) or input[0] not in sides.head.relations:
        return None
    relation = found.after(id)
    if not lacks(relation, column):
        return None
    assert relation
    message = f"column {column} does not exist in {sides.node(id).label}"
    fault = Fault(FaultKind.COLUMN, column, frozenset([(id, column)]), message, closest(column, relation.columns))
    return None if sides.is_catalog_lag(fault, found.deltas) else fault


def _change(metric: Consumer, kind: ChangeKind, detail: str) -> Change:
    return Change(unique_id=metric.id, model=metric.name, column=None, kind=kind, detail=detail)


def follow_exposures(
    found: ProjectDelta, exposures: Sequence[Consumer], metric_deltas: Mapping[str, Delta]
) -> Iterator[tuple[Consumer, Delta]]:
    """Each exposure with its delta. It stands for something outside dbt, which knows a model by its table."""

    def at_table(head_id: str) -> Delta | None:
        id = found.sides.key(head_id)
        if id in found.sides.base.locations and not id.startswith("source."):
            return found.from_outside(id)
        return found.deltas.get(id)

    before = {exposure.id: exposure for exposure in dbt_exposures(found.sides.base)}
    for exposure in exposures:
        old = before.get(exposure.id, exposure)
        delta = follow_consumer(exposure, at_table, metric_deltas)
        # dbt makes whoever deletes a model take it off the exposure, which says nothing of the real thing.
        dropped = follow_consumer(replace(old, inputs=old.inputs - exposure.inputs), at_table, metric_deltas)
        if dropped.traces:
            delta = delta.with_other_rows(dropped.traces[ROWS].at_table_grain())
        # The pull request cannot take an exposure out of a rule's sight by deleting its meta.
        yield replace(exposure, meta={**old.meta, **exposure.meta}), delta


def follow_consumer(
    consumer: Consumer, delta_of_node: Callable[[str], Delta | None], metric_deltas: Mapping[str, Delta]
) -> Delta:
    parents = {}
    for id in sorted({id for id, _ in consumer.inputs}):
        delta = metric_deltas.get(id) or delta_of_node(id)
        if delta and delta.traces:
            parents[id] = delta
    if not parents:
        return Delta()
    running = {id: delta for id, delta in parents.items() if not delta.failure}
    reader = Declared(consumer, Upstream(consumer.name, running), metric_deltas)
    delta = guarded(consumer.id, reader.upstream, partial(follow, reader))

    failures = [built_on(parent.failure, consumer.name) for parent in parents.values() if parent.failure]
    if not failures:
        return delta
    failure = delta.failure or failures[0]
    return delta.failing(failure._replace(trace=failure.trace.with_origins_of(other.trace for other in failures)))


class Declared(Leaf):
    """To bind it is to look up each of its inputs."""

    def __init__(self, consumer: Consumer, upstream: Upstream, metric_deltas: Mapping[str, Delta]) -> None:
        self.consumer, self.upstream, self.metric_deltas = consumer, upstream, metric_deltas

    def bind_both(self) -> BoundPair:
        present, faults = [], []
        for input in self.consumer.inputs:
            if fault := self._fault(input):
                faults.append(fault)
            else:
                present.append(input)
        before = bound_without_sql(Reads(rows=self.consumer.inputs), [])
        return BoundPair(before, bound_without_sql(Reads(rows=frozenset(present)), faults))

    def _fault(self, input: Input) -> Fault | None:
        id, column = input
        parent = self.upstream.parents.get(id)
        if parent and parent.gone:
            return Fault(FaultKind.TABLE, id, frozenset([input]), f"{id} does not exist")
        if parent and column in parent.lost:
            return Fault(FaultKind.COLUMN, column, frozenset([input]), f"column {column} does not exist")
        return None

    def reached(self, reads: Reads) -> Trace | None:
        trace = merged(trace for input in sorted(reads.rows) for trace in self._behind(input))
        if trace is None:
            return None
        trace = trace.into(self.consumer.name, ROWS, trace.mechanism)
        return trace if self.consumer.precision is Precision.COLUMN else trace.at_table_grain()

    def _behind(self, input: Input) -> list[Trace | None]:
        id, column = input
        if id not in self.upstream.parents:
            return []
        traces = self.upstream.parents[id].traces
        if column == ROWS:
            return [traces.get(ROWS)]
        if column != EVERY_COLUMN:
            return [traces.get(column) or traces.get(EVERY_COLUMN)]
        if id in self.metric_deltas:
            return list(traces.values())
        # It names a whole model, and may or may not read the columns that differ.
        return [trace.at_table_grain() for trace in traces.values()]

    def at_table_grain(self, reason: Unanalysable) -> Delta:
        raise reason  # with no SQL to parse, binding it cannot fail
