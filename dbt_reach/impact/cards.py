"""Follows the dbt project's deltas into the queries of one BI snapshot."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial

from dbt_reach.bi.beyond_dbt import OutsideTable
from dbt_reach.bi.queries import Queries
from dbt_reach.bi.snapshot import QUERY_PREFIX, Snapshot
from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Bound, Fault, FaultKind, Keys, Relation, Unanalysable
from dbt_reach.core.ordering import parents_first
from dbt_reach.core.progress import progress
from dbt_reach.dbt.project import same_table
from dbt_reach.impact.bound_pair import BoundPair, bind_both
from dbt_reach.impact.delta import Delta, Limit, LimitKind, same_schema
from dbt_reach.impact.difference import Difference, compare
from dbt_reach.impact.explain import delta_of, traces_by_reads, with_the_rest_guessed
from dbt_reach.impact.failures import built_on, reads_what_is_denied, reads_what_is_gone
from dbt_reach.impact.follow import follow, guarded
from dbt_reach.impact.project_delta import ProjectDelta
from dbt_reach.impact.reader import Reader
from dbt_reach.impact.stand_ins import StandIns, anything_of
from dbt_reach.impact.upstream import Upstream


def follow_queries(queries: Queries, found: ProjectDelta, stand_ins: StandIns) -> dict[str, Delta]:
    """By query id, the delta of each query that differs or could not be checked."""
    outside = _outside_deltas(queries, found, stand_ins)
    ids = _nearby(queries, found, outside)
    labels = _labels(queries.snapshot) if ids else {}
    at_table = cache(lambda id: found.from_outside(id) if id in found.sides.base.relations else outside.get(id))
    deltas: dict[str, Delta] = {}
    for id in progress(parents_first(ids, queries.source_queries), len(ids), "Checking cards"):
        parents = {}
        for parent in queries.parents(id):
            is_query = parent.startswith(QUERY_PREFIX)
            delta = deltas.get(parent.removeprefix(QUERY_PREFIX)) if is_query else at_table(parent)
            if delta and (delta.matters_to_readers or delta.repaired):
                parents[parent] = delta
        if not parents:
            continue
        upstream = Upstream(labels.get(id, id), parents)
        delta = guarded(QUERY_PREFIX + id, upstream, partial(follow, BiQuery(queries, id, upstream, found)))
        delta = _with_failing_sources(delta, upstream)
        delta.repaired = delta.repaired or _repaired_with_source(queries, id, upstream)
        delta.reads = None
        if delta.matters_to_readers or delta.limits or delta.relies_on or delta.repaired:
            deltas[id] = delta
    return deltas


def _labels(snapshot: Snapshot) -> dict[str, str]:
    labels = {control.query: control.name for dashboard in snapshot.dashboards for control in dashboard.controls}
    for card in snapshot.cards:
        labels.update(dict.fromkeys(card.queries, card.name))
    return labels


def _nearby(queries: Queries, found: ProjectDelta, outside: Iterable[str]) -> list[str]:
    """The queries that name a table like one that differs, and those built on them. The rest need no look."""
    sides = found.sides
    differing = sides.base.locations if found.everywhere else [*found.deltas, *found.displaced, *found.revoked]
    places = (sides.base.locations, sides.placement.production)
    pending = [locations[id][-1] for id in differing for locations in places if id in locations]
    pending += [id.rpartition(".")[2] for id in outside]
    if not pending:
        return []
    readers = defaultdict(list)
    for id in queries.by_id:
        for table in queries.names(id):
            readers[table[-1]].append(id)
    nearby: set[str] = set()
    while pending:
        ids = readers.pop(pending.pop(), [])
        nearby.update(ids)
        pending += [QUERY_PREFIX + id for id in ids]
    return [id for id in queries.by_id if id in nearby]


def _outside_deltas(queries: Queries, found: ProjectDelta, stand_ins: StandIns) -> dict[str, Delta]:
    """The tables outside dbt that differ, by their dotted names."""
    deltas = {}
    for table in sorted(queries.footings.outside_tables, key=lambda table: table.name):
        if delta := _outside_delta(table, found, stand_ins):
            deltas[table.relation.id] = delta
    return deltas


def _outside_delta(table: OutsideTable, found: ProjectDelta, stand_ins: StandIns) -> Delta | None:
    base, production = found.sides.base, found.sides.placement.production
    # A new or moved model may be about to overwrite it.
    for node, trace in found.displaced.items():
        if node in production and not node.startswith("source.") and same_table(production[node], table.name):
            return found.taken_over(table.relation, node, trace)
    if stand_ins.shows_dbt(table.name):
        return stand_ins.delta(table.name, table.relation, found)
    # A bare name that fits several of dbt's tables may mean any of them.
    namesakes = base.find(table.name) if len(table.name) == 1 else []
    return anything_of([delta for id in namesakes if (delta := found.at_table(id))], table.relation)


def _with_failing_sources(delta: Delta, upstream: Upstream) -> Delta:
    """A query that is built on another holds its SQL, and so fails with it. It fails on a closed table too."""
    if delta.failure:
        return delta
    for id, parent in upstream.parents.items():
        if parent.denied:
            return delta.failing(reads_what_is_denied(parent.denied, upstream.label))
        if parent.failure and id.startswith(QUERY_PREFIX):
            return delta.failing(built_on(parent.failure, upstream.label))
    return delta


def _repaired_with_source(queries: Queries, id: str, upstream: Upstream) -> Fault | None:
    """One that fails today only because the query under it does."""
    fault = next((parent.repaired for parent in upstream.parents.values() if parent.repaired), None)
    if fault is None:
        return None
    today = queries.bound(id)
    return fault if today and not today.faults else None


class BiQuery(Reader):
    """The query of a card or of a dashboard's filter. A pull request cannot edit it."""

    def __init__(self, queries: Queries, id: str, upstream: Upstream, found: ProjectDelta) -> None:
        self.queries, self.id, self.upstream = queries, id, upstream
        self.found, self.sides = found, found.sides

    def without_binding(self) -> Delta | None:
        reads = None if self.upstream.reshaped else self.queries.reads(self.id)
        traces = self.upstream.through_reads(reads) if reads else None
        if traces is None:
            return None
        delta = same_schema(traces, self._as_it_is_today)
        delta.keys = self._head_keys()
        return delta

    def bind_both(self) -> BoundPair:
        return bind_both(partial(self._bind, on_head=False), partial(self._bind, on_head=True), self.upstream)

    def compare(self, pair: BoundPair) -> Difference:
        assert pair.before
        id = QUERY_PREFIX + self.id
        return compare(replace(pair.before.relation, id=id), replace(pair.after.relation, id=id))

    def explain(self, pair: BoundPair, difference: Difference) -> Delta:
        assert pair.before
        traces = traces_by_reads(difference, pair.before.reads, pair.after.reads, self.upstream)
        traces = with_the_rest_guessed(traces, difference, self.upstream)
        reorders = (parent.rearranged for parent in self.upstream.parents.values() if parent.rearranged)
        delta = delta_of(difference, traces, rearranged=next(reorders, None))
        delta.keys = self._head_keys()
        delta.relies_on = self.found.tests_behind(pair.join_keys)
        delta.repaired = self._repaired_fault(pair.before, pair.after)
        return delta

    def at_table_grain(self, reason: Unanalysable) -> Delta:
        label, reached = self.upstream.label, self.upstream.anything()
        if reached is None:
            delta = same_schema({}, self._as_it_is_today)
            return delta.with_limit(Limit(LimitKind.NEW_COLUMNS_UNTRIED, label)) if self.upstream.reshaped else delta
        traces = dict.fromkeys([ROWS, EVERY_COLUMN], reached.into(label, ROWS).at_table_grain())
        delta = same_schema(traces, self._as_it_is_today)
        delta.reason = str(reason)
        gone = self.upstream.missing_tables()
        return delta.failing(reads_what_is_gone(gone, label)) if gone else delta

    def _repaired_fault(self, before: Bound, after: Bound) -> Fault | None:
        """Only a model's columns are sure: a source's catalog, or a name's case, may make a card just seem broken."""
        if after.faults:
            return None
        for fault in sorted(before.faults, key=lambda fault: fault.message):
            is_on_source = any(id.startswith("source.") for id, _ in fault.inputs)
            is_sure = (
                fault.kind == FaultKind.COLUMN and not is_on_source and not self.sides.schemas.is_catalog_lag(fault)
            )
            if is_sure and self.upstream.behind(fault.inputs, additions=True):
                return fault
        return None

    def _base_keys(self, id: str) -> Keys:
        return self.queries.keys(id) if id.startswith(QUERY_PREFIX) else self.sides.keys.of(id)

    def _as_it_is_today(self) -> Relation:
        return self.queries.relation(QUERY_PREFIX + self.id)

    def _head_keys(self) -> Callable[[], Keys]:
        return cache(lambda: self._bind(on_head=True, keyed=True).keys())

    def _bind(self, *, on_head: bool, keyed: bool) -> Bound:
        def relation(parent: str) -> Relation | None:
            if parent in self.upstream.parents:
                return self.upstream.relation(parent, on_head)
            return self.queries.relation(parent)

        keys_of = self.upstream.keys_of(on_head, self._base_keys) if keyed else None
        return self.queries.bind(self.id, relation, keys_of)
