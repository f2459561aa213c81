"""The links into each item, column by column. An item's SQL is bound only when its links are asked for."""

from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from functools import partial
from typing import NamedTuple

from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Input, Precision, Reads
from dbt_reach.explore.lineage.items import Item, Items


class Label(StrEnum):
    DIRECT = "direct"
    RENAMED = "renamed"
    DERIVED = "derived"
    FILTER = "filter"
    ROWS = "rows"
    MENTIONS = "mentions"
    TABLE = "table"
    REQUIRES = "requires"
    REQUIRES_METRICS = "requires_metrics"
    DEPENDS_ON = "depends_on"


VALUE_LABELS = frozenset({Label.DIRECT, Label.RENAMED, Label.DERIVED})


class Link(NamedTuple):
    """From a dependency to a dependant. Each end is an item's id with a column, `ROWS` or `EVERY_COLUMN`."""

    source: Input
    target: Input
    label: Label


class LinkIndex:
    def __init__(self, items: Items) -> None:
        self.items = items
        self.coarse: dict[str, str] = {}
        """The items met so far that could not be followed column by column, and why."""
        self._into: dict[str, list[Link]] = {}

    def into(self, id: str) -> list[Link]:
        if id not in self._into:
            # An incremental model reads itself.
            self._into[id] = [link for link in dict.fromkeys(self._find(self.items[id])) if link.source[0] != id]
        return self._into[id]

    def _find(self, item: Item) -> Iterator[Link]:
        if item.kind in ("model", "snapshot", "test"):
            return self._into_node(item.id)
        if item.id in self.items.consumers:
            return self._into_consumer(item)
        return self._into_card(item) if item.kind == "card" else self._into_dashboard(item)

    def _into_node(self, id: str) -> Iterator[Link]:
        schemas = self.items.schemas
        if reads := schemas.reads(id):
            return _query_links(id, reads, lambda relation: relation)
        self.coarse[id] = schemas.reason(id) or "its SQL is not known"
        return table_links(id, self.items.parents(id))

    def _into_card(self, card: Item) -> Iterator[Link]:
        for query in card.queries:
            if reads := self._reads(card, query):
                yield from _query_links(card.id, reads, partial(self.items.item_behind, card))
            else:
                yield from table_links(card.id, self.items.query_parents(card, query))

    def _into_dashboard(self, dashboard: Item) -> Iterator[Link]:
        target = dashboard.id, ROWS
        yield from (Link((card, EVERY_COLUMN), target, Label.DEPENDS_ON) for card in dashboard.cards)
        for query in dashboard.queries:
            if reads := self._reads(dashboard, query):
                for relation, column in sorted(set(reads.inputs())):
                    label = Label.ROWS if column == ROWS else Label.FILTER
                    yield Link((self.items.item_behind(dashboard, relation), column), target, label)
            else:
                yield from table_links(dashboard.id, self.items.query_parents(dashboard, query))

    def _reads(self, item: Item, query: str) -> Reads | None:
        reads = self.items.queries_of(item).reads(query)
        if not reads:
            self.coarse[item.id] = "the snapshot does not have its columns"
        return reads

    def _into_consumer(self, item: Item) -> Iterator[Link]:
        target = item.id, ROWS
        consumer = self.items.consumers[item.id]
        if item.kind == "exposure":
            whole = {id for id, column in consumer.inputs if column == EVERY_COLUMN}
            for id, column in sorted(consumer.inputs):
                if column == EVERY_COLUMN or id not in whole:
                    yield Link((id, column), target, Label.ROWS if column == ROWS else Label.DEPENDS_ON)
            return
        if consumer.precision is not Precision.COLUMN:
            self.coarse[item.id] = "the columns that it reads could not be found"
        parents = self.items.built_on(item.id)
        yield from (Link((parent, EVERY_COLUMN), target, Label.REQUIRES_METRICS) for parent in parents)
        for source in sorted(consumer.inputs.difference(*(self.items.consumers[id].inputs for id in parents))):
            yield Link(source, target, {ROWS: Label.ROWS, EVERY_COLUMN: Label.TABLE}.get(source[1], Label.REQUIRES))


def table_links(id: str, parents: Iterable[str]) -> Iterator[Link]:
    return (Link((parent, EVERY_COLUMN), (id, EVERY_COLUMN), Label.TABLE) for parent in parents)


def _query_links(id: str, reads: Reads, item_behind: Callable[[str], str]) -> Iterator[Link]:
    used: set[Input] = set()
    for output, inputs in reads.values.items():
        # A count has no column of its own to come from.
        for relation, column in inputs or reads.context.get(output, frozenset()):
            used.add((relation, column))
            yield Link((item_behind(relation), column), (id, output), _value_label(column, output, reads))
    deciding = reads.rows.union(reads.lookups, *reads.context.values())
    for relation, column in deciding | (reads.required - used):
        if column == EVERY_COLUMN:  # a star over columns that are not known
            yield from table_links(id, [item_behind(relation)])
            continue
        role = Label.FILTER if (relation, column) in deciding else Label.MENTIONS
        yield Link((item_behind(relation), column), (id, ROWS), Label.ROWS if column == ROWS else role)


def _value_label(column: str, output: str, reads: Reads) -> Label:
    if output not in reads.copies:
        return Label.DERIVED
    return Label.DIRECT if column == output else Label.RENAMED
