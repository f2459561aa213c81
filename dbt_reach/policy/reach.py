"""Turns a report's routes around: from each change, the objects of one kind that it reaches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from dbt_reach.core.graph import Effect, Precision
from dbt_reach.dbt.artifacts import Json
from dbt_reach.policy.consequences import MODEL_KINDS, arrives_by
from dbt_reach.policy.context import Context, Side
from dbt_reach.result.reading import card_key, exposure_key, is_discovered
from dbt_reach.result.report import Affected, AffectedCard, AffectedExposure, AffectedNode, Assessment, Mechanism, Route

ROW_SET = "(row-set)"

_NODE_KINDS = {"model": MODEL_KINDS, "column": MODEL_KINDS, "test": ("test",), "metric": ("metric", "saved_query")}


class Reached(NamedTuple):
    name: str
    """As hits list it."""
    item: Affected
    routes: Sequence[Route]
    column: str | None = None

    @property
    def node(self) -> str | None:
        return self.item.unique_id if isinstance(self.item, AffectedNode) else None


class ReachIndex:
    """Objects go by their position in `objects`, so that a rule intersects sets of numbers."""

    def __init__(self, report: Assessment, context: Context) -> None:
        self._report = report
        self._context = context
        self.objects: list[Reached] = []
        self.of_kind = cache(self._of_kind)
        self.by_change = cache(self._by_change)

    def meta(self, reached: Reached, side: Side) -> Json:
        """What `meta` reads in a `where`."""
        item = reached.item
        if isinstance(item, AffectedNode):
            facts = self._context.facts(item.unique_id, side)
            return facts.meta if reached.column is None else facts.columns.get(reached.column, {})
        assert isinstance(item, AffectedCard | AffectedExposure)
        own: Json = {"name": item.name, "type": item.kind}
        if isinstance(item, AffectedExposure) and not is_discovered(item):
            # These have no `source`: policies tell them from dashboards by its absence.
            return self._context.facts(item.id, side).meta or item.meta | own | {"owner": item.owner}
        own |= {"source": item.source, "id": str(item.id), "url": item.url, "precision": item.precision}
        return own | item.meta

    def _of_kind(self, kind: str) -> range:
        start = len(self.objects)
        self.objects.extend(self._list(kind))
        return range(start, len(self.objects))

    def _list(self, kind: str) -> Iterator[Reached]:
        if kind == "exposure":
            yield from (Reached(exposure_key(item, self._report), item, item.routes) for item in self._report.exposures)
        elif kind == "card":
            yield from (Reached(card_key(self._report, card), card, card.routes) for card in self._report.cards)
        else:
            for node in self._report.nodes:
                if node.kind in _NODE_KINDS[kind]:
                    yield from self._columns(node) if kind == "column" else [Reached(node.name, node, node.routes)]

    def _columns(self, node: AffectedNode) -> Iterator[Reached]:
        # Other rows are other values in every column, so a rule that protects a column by its meta must see them.
        with_meta = self._context.columns_with_meta(node.unique_id)
        routes = defaultdict(list)
        for route in node.routes:
            for column in [route.column.lower()] if route.column else [ROW_SET, *with_meta]:
                routes[column].append(route)
        return (Reached(f"{node.name}.{column}", node, found, column) for column, found in routes.items())

    def _by_change(
        self,
        kind: str,
        mechanisms: tuple[Mechanism, ...] = (),
        effects: tuple[Effect, ...] = (),
        precisions: tuple[Precision, ...] = (),
    ) -> list[set[int]]:
        """An empty filter lets everything through."""
        mechanisms, effects = mechanisms or tuple(Mechanism), effects or tuple(Effect)
        precisions = precisions or tuple(Precision)
        by_causes = defaultdict(list)
        by_node = defaultdict(list)
        for number in self.of_kind(kind):
            reached = self.objects[number]
            by_node[reached.node].append(number)
            for route in reached.routes:
                if arrives_by(route, mechanisms) and route.effect in effects and route.precision in precisions:
                    by_causes[route.changes].append(number)
        found: list[set[int]] = [set() for _ in self._report.changes]
        for causes, numbers in by_causes.items():
            for index in causes:
                found[index].update(numbers)
        for change, numbers_reached in zip(self._report.changes, found, strict=True):
            numbers_reached.difference_update(by_node.get(change.unique_id, ()))
        return found
