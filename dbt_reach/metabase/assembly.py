"""Fills a snapshot from what was read: its tables, then its cards, then whatever shows them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from dbt_reach.bi.analysis import Analysis
from dbt_reach.bi.snapshot import QUERY_PREFIX, Card, Dashboard, Snapshot
from dbt_reach.bi.table_links import Links
from dbt_reach.core.errors import ReachError
from dbt_reach.core.graph import Name
from dbt_reach.core.ordering import parents_first
from dbt_reach.core.progress import progress
from dbt_reach.dbt.project import Project
from dbt_reach.metabase import replies
from dbt_reach.metabase.charts import drawn_columns
from dbt_reach.metabase.connections import describe_databases
from dbt_reach.metabase.containers import Consumers
from dbt_reach.metabase.controls import Controls
from dbt_reach.metabase.downloads import Downloads
from dbt_reach.metabase.extract_settings import Settings
from dbt_reach.metabase.instance import Instance
from dbt_reach.metabase.standalone import Standalone
from dbt_reach.metabase.standing import Context
from dbt_reach.metabase.translator import Translator


class Assembly:
    def __init__(
        self,
        snapshot: Snapshot,
        instance: Instance,
        context: Context,
        project: Project,
        settings: Settings,
        previous: Snapshot | None,
    ) -> None:
        describe_databases(snapshot, instance.databases.values(), project.dialect, settings)
        self._snapshot, self._instance, self._context = snapshot, instance, context
        self._links = Links(snapshot, project)
        self._analysis = Analysis(snapshot, project, previous)
        self._translator = Translator(instance, project.dialect, self._analysis)
        self._controls = Controls(instance, self._translator)
        self.consumers = Consumers(instance, self._translator, self._controls, context, snapshot.base_url)
        self._listed: set[int | str] = set()
        self._written: dict[tuple[str, Name], list[str]] = {}

    def add_cards(self) -> None:
        ours = [card for card in self._instance.cards.values() if self._translator.connection_of(card)]
        wanted = list(filter(self._context.is_wanted, ours))
        if not wanted:
            why = "All of them are archived or filtered out." if ours else "Check --database-id and the key's group."
            ids = ", ".join(map(str, self._instance.databases))
            raise ReachError(f"{self._snapshot.base_url}: found no cards to check on database {ids}. {why}")
        with self._analysis.binding_ahead(self._translator.draft(wanted)):
            for card in progress(wanted, len(wanted), "Cards     "):
                self._translator.add_card(card)
                self._listed.add(card.id)

    def add_consumers(self, downloads: Downloads, dashboards: Iterable[replies.Dashboard]) -> None:
        consumers = self.consumers
        found = [
            *map(consumers.dashboard, dashboards),
            *map(consumers.alert, downloads.alerts()),
            *map(consumers.subscription, downloads.subscriptions()),
            *map(consumers.document, downloads.documents()),
        ]
        for reply in downloads.transforms():
            found.append(transform := consumers.transform(reply))
            if transform and reply.target:
                self._note_target(reply.target, [control.query for control in transform.controls])
        found += self._standalone(downloads)
        self._snapshot.dashboards = [consumer for consumer in found if consumer]
        self._listed.update(id for consumer in self._snapshot.dashboards for id in consumer.cards)

    def finish(self) -> None:
        beside: dict[int, list[str]] = defaultdict(list)
        for id in [id for id in self._translator.cards if id in self._listed]:
            beside[id] += [control.query for control in self._controls.dropdowns(self._instance.card(id))]
        for id, labels in self._controls.display_values().items():
            beside[id] += labels
        unnamed = self._unnamed_sources()
        for id, own in sorted(self._translator.cards.items()):
            behind = [source for query in own for source in unnamed.get(query, ())]
            self._snapshot.cards.append(
                self._card(self._instance.card(id), list(dict.fromkeys(own + beside[id] + behind)))
            )
        self._analysis.finish()

    def _standalone(self, downloads: Downloads) -> Iterator[Dashboard | None]:
        instance = self._instance
        standalone = Standalone(instance, self._translator, self._controls, self.consumers)
        yield from map(standalone.action, downloads.actions())
        yield from map(standalone.row_security, downloads.row_security())
        models = [id for id, card in instance.cards.items() if card.kind == "model" and id in self._listed]
        yield from map(standalone.search_index, downloads.search_indexes(models))
        # One that a card uses is checked, and reported, as part of that card.
        in_cards = set(instance.used_definitions)
        for kind, definitions in instance.definitions.items():
            unused = (definition for id, definition in definitions.items() if (kind, id) not in in_cards)
            yield from (standalone.definition(kind, definition) for definition in unused)

    def _card(self, card: replies.Card, queries: list[str]) -> Card:
        drawn = drawn_columns(card.visualization_settings, card.display) + self.consumers.drawn.get(card.id, [])
        return Card(
            id=card.id,
            name=card.name or f"Card {card.id}",
            kind=card.kind,
            url=f"{self._snapshot.base_url}/{card.page}",
            queries=queries,
            precision=self._analysis.precision(queries),
            meta=self._context.meta(card),
            listed=card.id in self._listed,
            drawn=self._translator.drawn(card.id, drawn) if drawn else [],
            views=card.view_count,
        )

    def _note_target(self, target: replies.Json, queries: list[str]) -> None:
        connection = next(query.connection for query in reversed(self._snapshot.queries) if query.id in queries)
        name = tuple(str(target[key]).lower() for key in ("schema", "name") if target.get(key))
        if name:
            self._written[connection, self._links.full_name(connection, name)] = queries
            if table := self._links.table(connection, name):
                table.kind = "table"

    def _unnamed_sources(self) -> dict[str, list[str]]:
        """What each query rests on unnamed: the transforms that write its tables, and its sources' other forms."""
        other_forms = self._translator.other_forms
        if not (self._written or other_forms):
            return {}
        parents: dict[str, list[str]] = {}
        for query in self._snapshot.queries:
            parents[query.id] = list(other_forms.get(query.id, ()))
            for name in map(tuple, query.tables):
                is_query = name[0].startswith(QUERY_PREFIX)
                written = self._written.get((query.connection, self._links.full_name(query.connection, name)), [])
                parents[query.id] += [name[0].removeprefix(QUERY_PREFIX)] if is_query else written
        unnamed = {id for ids in (*self._written.values(), *other_forms.values()) for id in ids}
        behind: dict[str, list[str]] = {}
        for id in parents_first(parents, lambda id: parents.get(id, ())):
            above = (other for parent in parents.get(id, ()) for other in (parent, *behind.get(parent, ())))
            behind[id] = [other for other in dict.fromkeys(above) if other in unnamed]
        return behind
