"""What each change does downstream, in the broad terms that the verdict and the structural facts use."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass

from dbt_reach.core.graph import Effect
from dbt_reach.result.measured import Outcome
from dbt_reach.result.reading import affected
from dbt_reach.result.report import Affected, AffectedNode, Assessment, Mechanism, Route

MODEL_KINDS = ("model", "snapshot", "seed")
UNEXPLAINED = -1


@dataclass(frozen=True)
class Consequences:
    """Sets of indexes into a report's changes. `UNEXPLAINED` stands for an effect that no change accounts for."""

    breaks: frozenset[int]
    fails_build: frozenset[int]
    exposed: frozenset[int]
    unresolved: frozenset[int]
    """The edits to SQL that could not be analysed: what they reach is known, but not how."""

    @classmethod
    def of(cls, report: Assessment) -> "Consequences":
        built = [node for node in report.nodes if node.kind in (*MODEL_KINDS, "test")]
        unanalysed = {id for gap in report.gaps if gap.kind == "unanalysed" for id in gap.subjects}
        return cls(
            unresolved=frozenset(i for i, change in enumerate(report.changes) if change.unique_id in unanalysed),
            breaks=_failures(affected(report)),
            fails_build=_failures(built),
            exposed=_causes(report.exposures, Effect.CHANGES),
        )


def _failures(items: Sequence[Affected]) -> frozenset[int]:
    """A test that still runs, but was measured to find failing rows, fails the build as one that cannot run does."""
    measured = [item for item in items if item.measured and item.measured.outcome is Outcome.FAILS]
    return _causes(items, Effect.BREAKS) | _causes(measured, Effect.CHANGES)


def _causes(items: Iterable[Affected], at_least: Effect) -> frozenset[int]:
    effects = {effect for effect in Effect if effect.rank >= at_least.rank}
    groups: set[tuple[int, ...]] = set()
    for item in items:
        if item.effect in effects:
            causes = [route.changes or (UNEXPLAINED,) for route in item.routes if route.effect in effects]
            groups.update(causes or [(UNEXPLAINED,)])
    return frozenset().union(*groups)


def arrives_by(route: Route, mechanisms: Container[Mechanism]) -> bool:
    """What breaks loses every column, however each was made, so no choice of mechanism may overlook it."""
    return route.mechanism in mechanisms or route.effect is Effect.BREAKS


def reaches_anything(report: Assessment) -> bool:
    """An edited model is not part of its own reach, unless the edit breaks it."""
    return bool(report.cards or report.exposures) or any(
        node.effect is Effect.BREAKS or any(_arriving(report, node)) for node in report.nodes
    )


def recomputes_a_column(report: Assessment) -> bool:
    models = (node for node in report.nodes if node.kind in MODEL_KINDS)
    return any(arrives_by(route, [Mechanism.DERIVED]) for node in models for route in _arriving(report, node))


def _arriving(report: Assessment, node: AffectedNode) -> Iterator[Route]:
    for route in node.routes:
        if any(report.changes[index].unique_id != node.unique_id for index in route.changes):
            yield route
