"""What each dashboard and declared exposure reads of dbt: small enough to load with Dagster's definitions."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import msgspec

from dbt_reach.bi.dashboards import dashboard_owner, dashboard_queries
from dbt_reach.bi.queries import Queries
from dbt_reach.bi.snapshot import QUERY_PREFIX
from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Consumer, Input
from dbt_reach.dbt.metrics import metrics
from dbt_reach.dbt.project import Project
from dbt_reach.files import store

FORMAT = "dbt-reach/lineage-index"
VERSION = 1


class Exposure(msgspec.Struct, kw_only=True, omit_defaults=True):
    source: str
    """`metabase` or `declared`."""
    kind: str
    id: str
    name: str
    url: str | None = None
    owner: dict[str, str] = {}
    meta: dict[str, Any] = {}
    reads: dict[str, list[str]]
    """Columns by dbt unique id. `*` stands for columns that are not known one by one."""


class Index(msgspec.Struct, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    exposures: list[Exposure]
    default_keys: dict[str, list[str]]
    """By unique id, the asset key that dagster-dbt gives a node unless it is told otherwise."""


def load_index(location: store.Location) -> Index:
    return store.load(location, Index, FORMAT, VERSION, "Run the refresh_snapshots job again.")


def dashboards(queries: Queries) -> list[Exposure]:
    snapshot = queries.snapshot
    known = {QUERY_PREFIX + query.id for query in snapshot.queries}

    @cache
    def query_inputs(table: str) -> set[Input] | None:
        if table not in known:
            return None
        id = table.removeprefix(QUERY_PREFIX)
        reads = queries.reads(id)
        return set(reads.inputs()) if reads else {(parent, EVERY_COLUMN) for parent in queries.parents(id)}

    found = []
    for dashboard, ids in dashboard_queries(snapshot):
        inputs = _resolved(((QUERY_PREFIX + id, ROWS) for id in ids), query_inputs)
        found.append(
            Exposure(
                source=snapshot.source,
                kind=dashboard.kind,
                id=dashboard.id,
                name=dashboard.name,
                url=dashboard.url,
                owner=dashboard_owner(dashboard),
                meta=dashboard.meta,
                reads=_by_node(inputs, queries.schemas.project),
            )
        )
    return found


def declared(consumers: Sequence[Consumer], project: Project) -> list[Exposure]:
    # Neither a metric nor an ephemeral model is an asset, so what they read stands in for them.
    stand_ins = {id: metric.inputs for id, metric in metrics(project).items()} | {
        id: frozenset((parent, EVERY_COLUMN) for parent in project.nodes[id].parents) for id in project.ephemeral
    }
    return [
        Exposure(
            source="declared",
            kind=consumer.kind,
            id=consumer.id,
            name=consumer.name,
            url=consumer.url,
            owner=dict(consumer.owner),
            meta=dict(consumer.meta),
            reads=_by_node(_resolved(consumer.inputs, stand_ins.get), project),
        )
        for consumer in consumers
    ]


def _resolved(inputs: Iterable[Input], inputs_of: Callable[[str], Iterable[Input] | None]) -> Iterator[Input]:
    """Replaces each input by what is behind it, for as long as `inputs_of` knows."""
    pending, seen = list(inputs), set()
    while pending:
        relation, column = pending.pop()
        if (behind := inputs_of(relation)) is None:
            yield relation, column
        elif relation not in seen:
            seen.add(relation)
            pending.extend(behind)


def _by_node(inputs: Iterable[Input], project: Project) -> dict[str, list[str]]:
    columns = defaultdict(set)
    for relation, column in inputs:
        if relation in project.relations:
            columns[relation].add(column)
    return {id: sorted(columns[id] - {ROWS}) for id in sorted(columns)}
