"""Makes a subject of a card, from the SQL that Metabase compiles for it."""

from collections.abc import Callable, Iterable
from functools import cached_property

from dbt_reach.bi.queries import Queries
from dbt_reach.core.graph import Name
from dbt_reach.core.ordering import parents_first
from dbt_reach.dbt.project import same_table
from dbt_reach.dbt.templates import words_of
from dbt_reach.dbt.views import side_views
from dbt_reach.measure.inlining import Inliner, Linked
from dbt_reach.measure.not_measured import NotMeasurable
from dbt_reach.measure.recomputed import BOTH, Scope, Side
from dbt_reach.sql.splicing import Select


class CardLinker:
    """For the cards of one BI snapshot."""

    def __init__(self, queries: Queries, scope: Scope, inliner: Inliner) -> None:
        self._queries, self._scope, self._inliner = queries, scope, inliner
        self._cards = {card.id: card for card in queries.snapshot.cards}

    def linking(self, card_id: int | str, sql: str) -> tuple[Callable[[Side], Linked], str | None]:
        """What gives its query on each side, and why equal results would prove nothing."""
        forms = self._cards[card_id].queries
        connection = self._queries.by_id[forms[0]].connection
        select = self._inliner.read(sql, "the card")

        def query_on(side: Side) -> Linked:
            return self._inliner.link(select, side, self._finder(connection, side))

        if not any(query_on(side).reads for side in BOTH):
            raise NotMeasurable("its default view reads none of the models that differ")
        if unused := sorted(self.differing_columns(forms) - words_of(sql)):
            return query_on, f"it can be filtered by `{unused[0]}`, which its default view does not use"
        return query_on, self._unseen_table(connection, select)

    def differing_columns(self, query_ids: Iterable[str]) -> set[str]:
        """The columns that these queries name, and whose values differ."""
        found = set()
        for id in parents_first(query_ids, self._queries.source_queries):
            words = words_of(self._queries.by_id[id].sql or "")
            for table in self._queries.parents(id):
                found |= {name for name in self._scope.differing_columns(table) if words_of(name) <= words}
        return {word for name in found for word in words_of(name)}

    def reached_filter(self, dashboard_id: str) -> str | None:
        """The name of a filter of the dashboard that may give another result."""
        dashboard = next(dashboard for dashboard in self._queries.snapshot.dashboards if dashboard.id == dashboard_id)
        return next((control.name for control in dashboard.controls if self._may_differ(control.query)), None)

    def _may_differ(self, query_id: str) -> bool:
        """Whether it names a column that differs, or reads a table whose rows do."""
        ids = list(parents_first([query_id], self._queries.source_queries))
        reached = [self._scope.reached.get(table) for id in ids for table in self._queries.parents(id)]
        routes = [route for node in reached if node for route in node.routes]
        is_opaque = any(self._queries.by_id[id].sql is None for id in ids)
        return any(is_opaque or route.column is None for route in routes) or bool(self.differing_columns(ids))

    def _finder(self, connection: str, side: Side) -> Callable[[Name], str | None]:
        links = self._queries.links

        def node_of(name: Name) -> str | None:
            if links.is_ambiguous(connection, name):
                raise NotMeasurable(f"its table {name[-1]} could be one of several")
            owner = links.node(connection, name)
            full_name = links.full_name(connection, name)
            if shown := self._model_behind(full_name):
                return shown
            if side is Side.HEAD and len(full_name) > 1:
                return self._scope.occupant(full_name) or owner
            return owner

        return node_of

    def _model_behind(self, table: Name) -> str | None:
        """For a view that shows all of one model, such as that of its latest version."""
        views = self._side_views.items() if len(table) > 1 else ()
        return next((id for view, id in views if same_table(view, table)), None)

    @cached_property
    def _side_views(self) -> dict[Name, str]:
        """Less those that the pull request points elsewhere."""
        kept = set(side_views(self._scope.edits.head).values())
        return {view: id for view, id in side_views(self._scope.edits.base).items() if id in kept}

    def _unseen_table(self, connection: str, select: Select) -> str | None:
        """A view over a recomputed model would show production's rows on both sides."""
        links, base = self._queries.links, self._scope.edits.base
        for name in select.tables:
            listed = links.table(connection, name)
            is_dbts = links.node(connection, name) or self._model_behind(links.full_name(connection, name))
            if not is_dbts and not (listed and listed.kind == "table"):
                return f"it also reads {'.'.join(name)}, which may be a view over what differs"
        for word in sorted(select.hidden_names):
            if not self._scope.recomputed.isdisjoint(base.tables.get(word, ())):
                return f"it reads {word} through a function"
        return None
