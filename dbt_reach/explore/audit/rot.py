"""Finds exposures that no longer match the dashboard at their URL."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from dbt_reach.bi.dashboards import dashboard_nodes
from dbt_reach.bi.queries import Queries
from dbt_reach.core.graph import Consumer
from dbt_reach.dbt.metrics import metrics


@dataclass(frozen=True)
class Rot:
    name: str
    url: str
    message: str


def rotten(consumers: Iterable[Consumer], queries: Queries) -> list[Rot]:
    """An exposure whose URL is not a dashboard of the snapshot's own site is never judged."""
    project = queries.schemas.project
    site = re.escape(queries.snapshot.base_url.partition("://")[2].rstrip("/"))
    # A link copied from a browser has the title after the id, and perhaps filter values.
    address = re.compile(rf"(?:https?://)?{site}/dashboard/(\d+)(?:[-/?#]|$)", re.IGNORECASE)
    linked = [(c, c.url, match[1]) for c in consumers if c.url and (match := address.match(c.url.strip()))]
    if not linked:
        return []
    read = {dashboard.id: nodes for dashboard, nodes in dashboard_nodes(queries)}
    defined = metrics(project)
    found = []
    for consumer, url, id in linked:
        if id not in read:
            message = f"dashboard {id} is not in the snapshot: it is deleted, archived or hidden from the API key."
            found.append(Rot(consumer.name, url, f"{message} Remove the exposure or correct its URL."))
            continue
        declared = {node for node, _ in consumer.inputs}
        declared |= {node for metric in declared if metric in defined for node, _ in defined[metric].inputs}
        if lacking := sorted(project.relations[node].label for node in read[id] - declared):
            pronoun = "them" if len(lacking) > 1 else "it"
            message = f"dashboard {id} also reads {', '.join(lacking)}. Add {pronoun} to depends_on."
            found.append(Rot(consumer.name, url, message))
    return sorted(found, key=lambda rot: rot.name)
