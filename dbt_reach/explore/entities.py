"""A project as records for a data catalog, in the shape that raystack/meteor writes."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import msgspec

from dbt_reach.bi.dashboards import dashboard_nodes
from dbt_reach.bi.labels import snapshot_labels
from dbt_reach.bi.queries import Queries
from dbt_reach.core.graph import EVERY_COLUMN, ROWS
from dbt_reach.dbt.artifacts import Json, Node
from dbt_reach.dbt.exposures import dbt_exposures
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.dbt.semantic_layer import Resource, section


class Edge(msgspec.Struct):
    """Points from the dependant to the dependency, the reverse of `lineage`."""

    source_urn: str
    target_urn: str
    type: str
    source: str


class Entity(msgspec.Struct, kw_only=True, omit_defaults=True):
    urn: str
    type: str
    name: str
    description: str = ""
    source: str
    properties: Json


class Record(msgspec.Struct, kw_only=True, omit_defaults=True):
    edges: list[Edge] = []
    entity: Entity


class _Described(Resource):
    description: str | None = None
    label: str | None = None
    type: str | None = None
    url: str | None = None
    tags: list[str] | str | None = None


def entities(schemas: Schemas, bi: Sequence[Queries], *, scope: str | None, column_lineage: bool) -> list[Record]:
    """Sorted by URN. `scope` names the project inside URNs. Only `column_lineage` needs any SQL to be parsed."""
    project = schemas.project
    writer = _Writer(schemas, scope or project.name, column_lineage)
    ids = schemas.analyse(list(project.relations)) if column_lineage else project.relations
    records = [writer.node(project.nodes[id]) for id in ids]
    records += [writer.node(node) for node in project.nodes.values() if node.resource_type == "test"]
    records += writer.consumers()
    for label, queries in zip(snapshot_labels(queries.snapshot for queries in bi), bi, strict=True):
        records += writer.dashboards(label, queries)
    return sorted(records, key=lambda record: record.entity.urn)


def _present(**properties: object) -> Json:
    return {key: value for key, value in properties.items() if value}


def _record(entity: Entity, parents: Iterable[str], owner: str | None) -> Record:
    edges = [Edge(entity.urn, parent, "derived_from", entity.source) for parent in parents]
    if owner:
        edges.append(Edge(entity.urn, owner, "owned_by", entity.source))
    return Record(edges=edges, entity=entity)


class _Writer:
    def __init__(self, schemas: Schemas, scope: str, column_lineage: bool) -> None:
        self._project = schemas.project
        self._scope = scope
        self._column_lineage = column_lineage
        self._schemas = schemas
        self._columns = cache(self._list_columns)

    def node(self, node: Node) -> Record:
        meta = node.meta
        properties = self._test(node) if node.resource_type == "test" else self._relation(node)
        properties |= _present(tags=node.tags, meta=meta)
        return self._dbt(node.unique_id, node.name, node.description, properties, node.parents, meta.get("owner"))

    def consumers(self) -> Iterator[Record]:
        owners = {e.id: e.owner.get("email") or e.owner.get("name") for e in dbt_exposures(self._project)}
        for key in ("exposures", "metrics", "semantic_models", "saved_queries"):
            for id, item in section(self._project, key, _Described).items():
                meta = item.merged_meta
                tags = [item.tags] if isinstance(item.tags, str) else item.tags
                properties = _present(label=item.label, type=item.type, url=item.url, tags=tags, meta=meta)
                owner = owners.get(id) or meta.get("owner")
                yield self._dbt(id, item.name, item.description, properties, dict.fromkeys(item.parents), owner)

    def dashboards(self, label: str, queries: Queries) -> Iterator[Record]:
        prefix = f"urn:{label}:{self._scope}"
        for dashboard, nodes in dashboard_nodes(queries):
            entity = Entity(
                urn=f"{prefix}:collection:{dashboard.id}",
                type="dashboard",
                name=dashboard.name,
                description=str(dashboard.meta.get("description") or ""),
                source=queries.snapshot.source,
                properties={"id": dashboard.id} | _present(url=dashboard.url, meta=dashboard.meta),
            )
            creator = dashboard.meta.get("creator_id")
            yield _record(entity, map(self._urn, sorted(nodes)), f"{prefix}:user:{creator}" if creator else None)

    def _urn(self, id: str) -> str:
        return f"urn:dbt:{self._scope}:{id.partition('.')[0]}:{id}"

    def _dbt(
        self, id: str, name: str, description: str | None, properties: Json, parents: Iterable[str], owner: object
    ) -> Record:
        entity = Entity(
            urn=self._urn(id),
            type=id.partition(".")[0],
            name=name,
            description=description or "",
            source="dbt",
            properties=properties,
        )
        user = f"urn:dbt:{self._scope}:user:{owner}" if owner and isinstance(owner, str) else None
        return _record(entity, map(self._urn, parents), user)

    def _test(self, node: Node) -> Json:
        return _present(
            test_name=node.test_metadata.get("name"),
            column=node.column_name,
            severity=str(node.config.get("severity") or "").lower(),
            sql_path=node.path,
        )

    def _relation(self, node: Node) -> Json:
        properties: Json = {"database": node.database or "", "schema": node.schema or ""}
        if node.resource_type == "source":
            properties |= {"source_name": node.source_name or ""} | _present(loader=node.loader)
        else:
            properties |= {"materialization": node.config.get("materialized") or "", "sql_path": node.path or ""}
            properties |= _present(language=node.language)
        lineage = self._lineage(node.unique_id) if self._column_lineage else None
        return properties | _present(columns=list(self._columns(node.unique_id).values()), column_lineage=lineage)

    def _list_columns(self, id: str) -> dict[str, Json]:
        """By our name for each: the catalog's in its order, then those that are only documented."""
        dialect = self._project.dialect
        catalog = self._project.catalog_columns(id) or {}
        columns = {dialect.stored(name): _present(name=name, data_type=type) for name, type in catalog.items()}
        for name, documented in self._project.relations[id].documented_columns.items():
            key = dialect.stored(name) if name in catalog else dialect.written(name, bool(documented.get("quote")))
            type = columns.get(key, {}).get("data_type") or documented.get("data_type")
            columns[key] = _present(name=name, data_type=type, description=documented.get("description"))
        return columns

    def _lineage(self, id: str) -> dict[str, list[Json]]:
        reads = self._schemas.reads(id)
        found = {}
        for column, inputs in (reads.values if reads else {}).items():
            parents = [
                {"urn": self._urn(parent), "column": self._spelt(parent, name)}
                for parent, name in sorted(inputs)
                if parent in self._project.relations and name not in (ROWS, EVERY_COLUMN)
            ]
            if parents:
                found[self._spelt(id, column)] = parents
        return found

    def _spelt(self, id: str, column: str) -> str:
        return str(self._columns(id).get(column, {}).get("name", column))
