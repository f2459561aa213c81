"""Everything that lineage can visit, and what each reads at table grain. None of this needs SQL to be bound."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from dbt_reach.bi.labels import snapshot_labels
from dbt_reach.bi.merge import merged_exposures
from dbt_reach.bi.queries import Queries
from dbt_reach.bi.snapshot import QUERY_PREFIX, Card, Dashboard, Snapshot
from dbt_reach.core.graph import Consumer
from dbt_reach.dbt.metrics import metrics
from dbt_reach.dbt.project import RELATION_KINDS
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.dbt.typed_names import relation_names
from dbt_reach.result.owners import owner_text


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    """The unique id of a dbt node or metric; otherwise the same as `name`."""
    name: str
    """How `--node` and the output spell it."""
    kind: str
    """A dbt resource type, `card`, what a BI snapshot calls a dashboard, or `table` for one outside dbt."""
    title: str
    url: str | None = None
    owner: str | None = None
    queries: tuple[str, ...] = ()
    """A card's queries, or those of a dashboard's filters."""
    cards: tuple[str, ...] = ()
    snapshot: str | None = None
    """The label of the BI snapshot that it comes from."""

    @property
    def has_columns(self) -> bool:
        """A card's outputs are followed too, but it is shown as one node."""
        return self.kind in (*RELATION_KINDS, "table")


def card_id(source: str, id: int | str) -> str:
    return f"{source}.card.{id}"


def dashboard_id(source: str, id: str) -> str:
    return f"{source}.dashboard.{id}"


def exposure_id(name: str) -> str:
    return f"exposure.{name}"


class Items:
    def __init__(self, schemas: Schemas, bi: Sequence[Queries] = (), declared: Sequence[Consumer] = ()) -> None:
        self.project = schemas.project
        self.schemas = schemas
        self.bi = dict(zip(snapshot_labels(queries.snapshot for queries in bi), bi, strict=True))
        """Each BI snapshot's queries, by the snapshot's label."""
        merged = merged_exposures(self.project, declared, *(queries.snapshot for queries in bi))
        exposures = {exposure_id(exposure.name): exposure for exposure in merged}
        self.consumers = metrics(self.project) | exposures
        self.listed: dict[str, Item] = {}
        self.records: dict[str, Card | Dashboard] = {}
        self._card_of_query: dict[tuple[str | None, str], str] = {}
        self._add_dbt()
        for label, queries in self.bi.items():
            self._add_snapshot(label, queries.snapshot)

    def __getitem__(self, id: str) -> Item:
        return self.listed.get(id) or Item(id, id, "table", id)

    def item_behind(self, reader: Item, relation: str) -> str:
        """The item behind a relation that `reader` reads: for `__query_<id>`, its card."""
        return self._card_of_query.get((reader.snapshot, relation), relation)

    def queries_of(self, item: Item) -> Queries:
        assert item.snapshot
        return self.bi[item.snapshot]

    def parents(self, id: str) -> list[str]:
        if id in self.project.nodes:
            return list(self.schemas.parents(id))
        if id in self.consumers:
            return sorted({*self.built_on(id), *(parent for parent, _ in self.consumers[id].inputs)})
        read = [parent for query in self[id].queries for parent in self.query_parents(self[id], query)]
        return list(dict.fromkeys([*self[id].cards, *read]))

    def query_parents(self, item: Item, query: str) -> list[str]:
        return [self.item_behind(item, parent) for parent in self.queries_of(item).parents(query)]

    def built_on(self, id: str) -> list[str]:
        """The metrics under a metric or a saved query."""
        manifest = self.project.manifest
        written = (manifest.metrics or {}).get(id) or (manifest.saved_queries or {}).get(id) or {}
        return [parent for parent in (written.get("depends_on") or {}).get("nodes") or () if parent in self.consumers]

    @cached_property
    def children(self) -> dict[str, list[str]]:
        """Without tests, which would be most of any answer."""
        found = defaultdict(list)
        for id, item in self.listed.items():
            for parent in self.parents(id) if item.kind != "test" else ():
                found[parent].append(id)
        return dict(found)

    def columns(self, id: str) -> list[str]:
        """Those of a dbt relation. Where the catalog and the SQL disagree, those of both."""
        if id not in self.project.relations:
            return []
        reads = self.schemas.reads(id)
        return list(dict.fromkeys([*(reads.values if reads else ()), *self.schemas.relation(id).columns]))

    def _add(self, items: Iterable[Item]) -> None:
        self.listed.update((item.id, item) for item in items)

    def _add_dbt(self) -> None:
        names = relation_names(self.project)
        # Two packages can have a model of one name, and only one of them gets it.
        self._add(
            Item(id, node.label if names.get(node.label) == id else id, node.resource_type, node.label)
            for id, node in self.project.nodes.items()
        )
        for id, consumer in self.consumers.items():
            kind = id.partition(".")[0]
            owner = owner_text(dict(consumer.owner))
            self.listed[id] = Item(id, f"{kind}.{consumer.name}", kind, consumer.name, consumer.url, owner)

    def _add_snapshot(self, label: str, snapshot: Snapshot) -> None:
        for card in snapshot.cards:
            id = card_id(label, card.id)
            self.listed[id] = Item(id, id, "card", card.name, card.url, queries=tuple(card.queries), snapshot=label)
            self.records[id] = card
            self._card_of_query.update(((label, QUERY_PREFIX + query), id) for query in card.queries)
        for dashboard in snapshot.dashboards:
            id = dashboard_id(label, dashboard.id)
            filters = tuple(control.query for control in dashboard.controls)
            cards = tuple(shown for key in dashboard.cards if (shown := card_id(label, key)) in self.listed)
            self.listed[id] = Item(id, id, dashboard.kind, dashboard.name, dashboard.url, None, filters, cards, label)
            self.records[id] = dashboard
