"""Models that are read only by cards that nobody has used for long, or by other such models."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from dbt_reach.bi.queries import Queries
from dbt_reach.core.graph import Consumer
from dbt_reach.core.ordering import parents_first
from dbt_reach.dbt.artifacts import Node, as_list, as_mapping
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.schemas import Schemas

_TIME_SPINE = "metricflow_time_spine"


@dataclass(frozen=True)
class DeadWeight:
    unique_id: str
    name: str
    read_by: list[str]
    """The unused cards, and the models that lead to nothing else."""


def needed_by_dbt(project: Project) -> set[str]:
    """The nodes that dbt, or another project, uses with no model reading them."""
    manifest = project.manifest
    needed = {id for id, node in project.relations.items() if _is_time_spine(node) or _is_public(node)}
    for node in manifest.nodes.values():
        if node.resource_type == "operation":  # an on-run-start or on-run-end hook
            needed.update(node.parents)
    for section in (manifest.semantic_models, manifest.functions):
        for item in (section or {}).values():
            needed.update(as_list(as_mapping(item.get("depends_on")).get("nodes")))
    return needed & project.relations.keys()


def _is_time_spine(node: Node) -> bool:
    return node.name == _TIME_SPINE or bool(node.time_spine)


def _is_public(node: Node) -> bool:
    return "public" in (node.access, node.config.get("access"))


def with_twins(project: Project, id: str) -> list[str]:
    """The node, and any other that is the same table, as a seed behind a source is."""
    return project.find(project.locations[id]) if id in project.locations else [id]


def dead_weight(
    schemas: Schemas, bi: Sequence[Queries], consumers: Iterable[Consumer], unused_for: timedelta
) -> list[DeadWeight]:
    """A model that nothing reads at all is not listed here, though what only it reads is."""
    project = schemas.project

    def parents(id: str) -> list[str]:
        twins = [twin for twin in with_twins(project, id) if twin != id] if id.startswith("source.") else []
        return [parent for parent in (*schemas.parents(id), *twins) if parent != id and parent in project.relations]

    roots = needed_by_dbt(project) | {id for consumer in consumers for id, _ in consumer.inputs}
    readers: dict[str, list[str]] = {id: [] for id in project.relations}
    for queries in bi:
        for name, in_use, relations in _bi_readers(queries, unused_for):
            roots.update(twin for id in relations for twin in with_twins(project, id) if in_use)
            for id in relations:
                readers[id].append(name)
    for id, node in project.relations.items():
        for parent in parents(id):
            readers[parent].append(node.label)
    alive = set(parents_first(sorted(roots & project.relations.keys()), parents))
    dead = (node for id, node in project.relations.items() if id not in alive and node.resource_type != "source")
    found = [DeadWeight(node.unique_id, node.label, sorted(set(readers[node.unique_id]))) for node in dead]
    return sorted((item for item in found if item.read_by), key=lambda item: item.name)


def _bi_readers(queries: Queries, unused_for: timedelta) -> Iterator[tuple[str, bool, set[str]]]:
    """Each card and dashboard: its name, whether it is in use, and the dbt nodes that its own queries read."""
    snapshot = queries.snapshot
    since = (snapshot.generated_at - unused_for).date()

    def relations(query_ids: Iterable[str]) -> set[str]:
        with_sources = parents_first(query_ids, queries.source_queries)
        return {
            parent for id in with_sources for parent in queries.parents(id)
        } & queries.schemas.project.relations.keys()

    shown: set[int | str] = set()
    for dashboard in snapshot.dashboards:
        # An alert or a subscription runs with nobody looking.
        in_use = dashboard.kind != "dashboard" or _is_in_use(dashboard.meta, since)
        shown.update(dashboard.cards if in_use else ())
        yield dashboard.name, in_use, relations(control.query for control in dashboard.controls)
    for card in snapshot.cards:
        yield card.name, card.id in shown or _is_in_use(card.meta, since), relations(card.queries)


def _is_in_use(meta: dict[str, Any], since: date) -> bool:
    """What has no date of last use counts as used."""
    try:
        return date.fromisoformat(str(meta.get("last_used"))) >= since
    except ValueError:
        return True
