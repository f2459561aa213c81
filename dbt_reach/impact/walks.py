"""Runs each walk on what the one before it found. Nothing here is worded or numbered yet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dbt_reach.bi.merge import merged_exposures
from dbt_reach.bi.queries import Queries
from dbt_reach.core.graph import Consumer
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.metrics import metrics
from dbt_reach.impact.cards import follow_queries
from dbt_reach.impact.consumers import follow_exposures, follow_metrics
from dbt_reach.impact.delta import Delta, Limit, LimitKind
from dbt_reach.impact.node_walk import follow_nodes
from dbt_reach.impact.project_delta import ProjectDelta
from dbt_reach.impact.sides import Sides
from dbt_reach.impact.stand_ins import StandIns
from dbt_reach.impact.tests import follow_tests
from dbt_reach.impact.trace import Trace
from dbt_reach.result.report import Assumption


class FollowedSnapshot(NamedTuple):
    queries: Queries
    deltas: dict[str, Delta]
    """By query id."""


@dataclass(frozen=True)
class Findings:
    project: ProjectDelta
    tests: list[tuple[Node, Delta]]
    metrics: dict[str, Consumer]
    """All that the head has."""
    metric_deltas: dict[str, Delta]
    exposures: list[tuple[Consumer, Delta]]
    """All of them, whether or not they differ. The declared ones come first."""
    bi: list[FollowedSnapshot]

    def every_trace(self) -> Iterator[Trace]:
        yield from self.project.every_trace()
        for _, delta in self._downstream():
            yield from delta.every_trace()

    def limits(self, kind: LimitKind) -> list[tuple[str, Limit]]:
        """Each with the id of the node or query that could not be checked."""
        return [(id, limit) for id, limit in self._limits if limit.kind is kind]

    def relies_on(self) -> list[Assumption]:
        downstream = (test for _, delta in self._downstream() for test in delta.relies_on)
        return list(dict.fromkeys([*self.project.relies_on, *downstream]))

    @cached_property
    def _limits(self) -> list[tuple[str, Limit]]:
        return self.project.limits + [(id, limit) for id, delta in self._downstream() for limit in delta.limits]

    def _downstream(self) -> Iterator[tuple[str, Delta]]:
        """Every reader that is no relation of dbt's."""
        for test, delta in self.tests:
            yield test.unique_id, delta
        yield from self.metric_deltas.items()
        for exposure, delta in self.exposures:
            yield exposure.id, delta
        for index, followed in enumerate(self.bi):
            for id, delta in followed.deltas.items():
                yield f"snapshot.{index}.query.{id}", delta


def follow_everything(
    sides: Sides, bi: Sequence[Queries], stand_ins: StandIns, declared: Sequence[Consumer]
) -> Findings:
    project = follow_nodes(sides, stand_ins)
    tests = list(follow_tests(project, stand_ins))
    head_metrics = metrics(sides.head)
    metric_deltas = follow_metrics(project, head_metrics)
    snapshots = [FollowedSnapshot(queries, follow_queries(queries, project, stand_ins)) for queries in bi]
    exposures = merged_exposures(sides.head, declared, *(queries.snapshot for queries in bi))
    followed_exposures = list(follow_exposures(project, exposures, metric_deltas))
    return Findings(project, tests, head_metrics, metric_deltas, followed_exposures, snapshots)
