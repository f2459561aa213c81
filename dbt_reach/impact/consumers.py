"""Metrics and exposures, which have no SQL: they say what they read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from dbt_reach.bi.merge import merged_exposures
from dbt_reach.bi.snapshot import Snapshot
from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Consumer, Precision
from dbt_reach.dbt.exposures import dbt_exposures
from dbt_reach.dbt.metrics import metrics
from dbt_reach.impact.delta import Delta, merged
from dbt_reach.impact.ledger import Ledger, pooled, worst
from dbt_reach.impact.sides import Sides
from dbt_reach.result.report import AffectedExposure, Change, ChangeKind


class ConsumerWalk:
    def __init__(self, sides: Sides, ledger: Ledger) -> None:
        self.sides, self.ledger = sides, ledger
        self.metrics = metrics(sides.head)
        self.deltas: dict[str, Delta] = {}
        self.checked_exposures = 0

    def affected_metrics(self) -> Iterator[tuple[Consumer, Delta]]:
        before = metrics(self.sides.base)
        for id, metric in before.items():
            if id not in self.metrics:
                trace = self.ledger.record(_change(metric, ChangeKind.REMOVED, "was deleted"))
                self.deltas[id] = Delta(traces={ROWS: trace})
        for id, metric in self.metrics.items():
            if id not in before:
                continue
            delta = self._reached(metric, self.sides.deltas.get)
            if before[id].definition != metric.definition:
                change = _change(metric, ChangeKind.LOGIC_CHANGED, "is defined differently")
                delta.traces[ROWS] = self.ledger.record(change, delta.traces.get(ROWS))
            if delta.traces:
                self.deltas[id] = delta
                yield metric, delta

    def affected_exposures(self, declared: Sequence[Consumer], snapshot: Snapshot | None) -> list[AffectedExposure]:
        exposures = merged_exposures(self.sides.head, declared, snapshot)
        # The pull request cannot take an exposure out of a rule's sight by deleting its meta.
        before = {exposure.id: exposure for exposure in dbt_exposures(self.sides.base)}
        self.checked_exposures = len(exposures)
        found = []
        for position, exposure in enumerate(exposures):
            old = before.get(exposure.id, exposure)
            delta = self._reached(exposure, self._at_table)
            # dbt makes whoever deletes a model take it off the exposure, which says nothing of the real thing.
            dropped = self._reached(replace(old, inputs=old.inputs - exposure.inputs), self._at_table)
            if dropped.traces:
                delta = delta.with_other_rows(dropped.traces[ROWS].at_table_grain())
            if delta.traces:
                routes = pooled(self.ledger.routes(delta))
                effect, precision = worst(routes)
                found.append(
                    AffectedExposure(
                        source="declared" if position < len(declared) else "dbt",
                        id=exposure.id,
                        name=exposure.name,
                        kind=exposure.kind,
                        url=exposure.url,
                        owner=dict(exposure.owner),
                        meta={**old.meta, **exposure.meta},
                        effect=effect,
                        precision=precision,
                        cause=self.ledger.cause(delta, ""),
                        routes=routes,
                    )
                )
        return sorted(found, key=lambda exposure: exposure.name)

    def _at_table(self, id: str) -> Delta | None:
        sides = self.sides
        return (
            sides.at_table(id) if id in sides.base.locations and not id.startswith("source.") else sides.deltas.get(id)
        )

    def _reached(self, consumer: Consumer, delta_of: Callable[[str], Delta | None]) -> Delta:
        traces, failures = [], []
        for id, column in sorted(consumer.inputs):
            parent = self.deltas.get(id) or delta_of(self.sides.key(id))
            if not parent or not parent.traces:
                continue
            if parent.failure:
                failures.append(self.ledger.built_on(parent.failure, consumer.name))
            elif column in parent.lost or self._is_gone(id, parent):
                failures.append(self.ledger.missing(parent.traces.get(column) or parent.traces[ROWS], consumer.name))
            elif column == EVERY_COLUMN:
                exact = id in self.deltas
                traces += [trace if exact else trace.at_table_grain() for trace in parent.traces.values()]
            elif trace := parent.traces.get(column) or (column and parent.traces.get(EVERY_COLUMN)):
                traces.append(trace)
        delta = Delta()
        if trace := merged(traces):
            trace = trace.into(consumer.name, ROWS, trace.mechanism)
            delta.traces[ROWS] = trace if consumer.precision is Precision.COLUMN else trace.at_table_grain()
        if failures:
            changes = frozenset(index for failure in failures for index in failure.trace.changes)
            return delta.fail(failures[0]._replace(trace=failures[0].trace._replace(changes=changes)))
        return delta

    def _is_gone(self, id: str, delta: Delta) -> bool:
        return id not in self.metrics if id in self.deltas else delta.reshaped and delta.after is None


def _change(metric: Consumer, kind: ChangeKind, detail: str) -> Change:
    return Change(unique_id=metric.id, model=metric.name, column=None, kind=kind, detail=detail)
