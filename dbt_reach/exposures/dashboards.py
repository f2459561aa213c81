"""The dbt nodes behind each dashboard of a BI snapshot."""

from collections.abc import Iterator

from dbt_reach.exposures.queries import Queries
from dbt_reach.exposures.snapshot import Dashboard


def dashboard_nodes(queries: Queries) -> Iterator[tuple[Dashboard, set[str]]]:
    """Each dashboard, with the unique ids that its cards and filters read, directly or through other cards."""
    cards = {card.id: card for card in queries.snapshot.cards}
    for dashboard in queries.snapshot.dashboards:
        if dashboard.kind != "dashboard":
            continue
        pending = [query for id in dashboard.cards if id in cards for query in cards[id].queries]
        pending += [control.query for control in dashboard.controls]
        seen: set[str] = set()
        nodes: set[str] = set()
        while pending:
            if (query := pending.pop()) in queries.by_id and query not in seen:
                seen.add(query)
                pending += queries.source_queries(query)
                nodes.update(id for id in queries.parents(query) if id in queries.schemas.project.relations)
        yield dashboard, nodes
