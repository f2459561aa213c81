"""The cards that fail between a deploy that drops a column and the BI tool's next schema sync.

A query builder writes out the columns that it last saw: those that a card lists, all those of a table that it shows
whole, and all those of a table that it joins. The sync takes a dropped one off those lists, and the card runs again.
"""

from collections.abc import Collection, Mapping

from dbt_reach.bi.queries import Queries
from dbt_reach.bi.snapshot import Card
from dbt_reach.core.graph import EVERY_COLUMN
from dbt_reach.core.ordering import parents_first


def failing_until_sync(queries: Queries, dropped: Mapping[str, Collection[str]]) -> list[Card]:
    """`dropped` has the columns that each dbt node loses. Cards that break for good are among the result."""
    locations = queries.schemas.project.locations
    table_names = {locations[id][-1] for id, columns in dropped.items() if columns and id in locations}
    failing = {
        query.id
        for query in queries.snapshot.queries
        if query.portable
        and any(name[-1] in table_names for name in query.tables)
        and _lists_any(queries, query.id, dropped)
    }
    if not failing:
        return []
    for id in parents_first(queries.by_id, queries.source_queries):
        if not failing.isdisjoint(queries.source_queries(id)):
            failing.add(id)
    return [card for card in queries.snapshot.cards if card.listed and not failing.isdisjoint(card.queries)]


def _lists_any(queries: Queries, query_id: str, dropped: Mapping[str, Collection[str]]) -> bool:
    query = queries.by_id[query_id]
    joined = (queries.links.node(query.connection, tuple(name)) for name in query.joins_whole)
    if any(node and dropped.get(node) for node in joined):
        return True
    reads = queries.reads(query_id)
    for relation, column in reads.inputs() if reads else ():
        lost = dropped.get(relation, ())
        if column in lost or (lost and column == EVERY_COLUMN):
            return True
    return False
