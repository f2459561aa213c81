"""The queries, the dbt nodes and the owner behind each dashboard of a BI snapshot."""

from collections.abc import Iterator

from dbt_reach.bi.queries import Queries
from dbt_reach.bi.snapshot import Dashboard, Snapshot
from dbt_reach.core.ordering import parents_first
from dbt_reach.dbt.exposures import owner_fields


def dashboard_queries(snapshot: Snapshot) -> Iterator[tuple[Dashboard, list[str]]]:
    """Each dashboard proper, not an alert or the like, with the ids of its cards' and its filters' queries."""
    queries_of = {card.id: card.queries for card in snapshot.cards}
    listed = {query.id for query in snapshot.queries}
    for dashboard in snapshot.dashboards:
        if dashboard.kind == "dashboard":
            ids = [id for card in dashboard.cards for id in queries_of.get(card, ())]
            ids += [control.query for control in dashboard.controls]
            yield dashboard, [id for id in ids if id in listed]


def dashboard_nodes(queries: Queries) -> Iterator[tuple[Dashboard, set[str]]]:
    """Each dashboard, with the unique ids that its cards and filters read, directly or through other cards."""
    relations = queries.schemas.project.relations
    for dashboard, ids in dashboard_queries(queries.snapshot):
        with_sources = parents_first(ids, queries.source_queries)
        yield dashboard, {parent for id in with_sources for parent in queries.parents(id) if parent in relations}


def dashboard_owner(dashboard: Dashboard) -> dict[str, str]:
    """The `owner` in its meta, as dbt's `name` and `email`."""
    owner = dashboard.meta.get("owner")
    if isinstance(owner, dict):
        return owner_fields(owner)
    return owner_fields({"email" if "@" in str(owner) else "name": owner})
