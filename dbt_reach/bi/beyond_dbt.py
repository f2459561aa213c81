"""Which of a BI snapshot's queries read dbt's tables, and which read others. No pull request changes this."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from dbt_reach.bi.snapshot import QUERY_PREFIX
from dbt_reach.core.graph import Name, Relation
from dbt_reach.core.ordering import parents_first

if TYPE_CHECKING:
    from dbt_reach.bi.queries import Queries


class OutsideTable(NamedTuple):
    """A table that is no node of dbt's."""

    name: Name
    """As fully as it is known."""
    kind: str | None
    """`table`, `view`, or None when the BI tool cannot tell."""
    relation: Relation


class Footing(NamedTuple):
    """What a query rests on, directly or through the queries that it reads."""

    reads_dbt: bool = False
    outside: frozenset[OutsideTable] = frozenset()


_ON_NOTHING = Footing()
_ON_DBT = Footing(reads_dbt=True)


class Footings:
    """Every run asks this of every card, and most rest on dbt alone, so those share one value."""

    def __init__(self, queries: "Queries") -> None:
        self._queries = queries
        self._of_table: dict[tuple[str, Name], Footing] = {}
        self._of_query: dict[str, Footing] = {}
        self.nodes_read: set[str] = set()
        self.outside_tables: set[OutsideTable] = set()
        for id in queries.by_id:
            self._add(id)

    def of(self, query_ids: Iterable[str]) -> Footing:
        return _combined([self._of_query[id] for id in query_ids])

    def _add(self, id: str) -> None:
        if id not in self._of_query:
            self._of_query[id] = _ON_NOTHING  # the answer inside a cycle
            connection = self._queries.by_id[id].connection
            self._of_query[id] = _combined([self._table(connection, name) for name in self._queries.names(id)])

    def _source(self, id: str) -> Footing:
        if id not in self._queries.by_id:
            return _ON_NOTHING
        if id not in self._of_query:
            for earlier in parents_first([id], self._queries.source_queries):
                self._add(earlier)
        return self._of_query[id]

    def _table(self, connection: str, name: Name) -> Footing:
        if name[0].startswith(QUERY_PREFIX):
            return self._source(name[0].removeprefix(QUERY_PREFIX))
        if (connection, name) not in self._of_table:
            self._of_table[connection, name] = self._look_up(connection, name)
        return self._of_table[connection, name]

    def _look_up(self, connection: str, name: Name) -> Footing:
        links = self._queries.links
        if node := links.node(connection, name):
            self.nodes_read.add(node)
            return _ON_DBT
        listed = links.table(connection, name)
        table = OutsideTable(
            links.full_name(connection, name), listed.kind if listed else None, links.outside(connection, name)
        )
        self.outside_tables.add(table)
        return Footing(outside=frozenset([table]))


def _combined(parts: list[Footing]) -> Footing:
    if not parts:
        return _ON_NOTHING
    if all(part is parts[0] for part in parts):
        return parts[0]
    return Footing(any(part.reads_dbt for part in parts), frozenset().union(*(part.outside for part in parts)))
