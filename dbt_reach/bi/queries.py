"""A BI snapshot's queries, against the tables of a dbt project."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import msgspec

from dbt_reach.bi.beyond_dbt import Footings
from dbt_reach.bi.snapshot import QUERY_PREFIX, Query, Snapshot
from dbt_reach.bi.table_links import Links
from dbt_reach.core.column_types import kind_of
from dbt_reach.core.dialects import Dialect, dialect_of
from dbt_reach.core.graph import (
    EPHEMERAL_PREFIX,
    Bound,
    FaultKind,
    Input,
    Keys,
    Name,
    Reads,
    Relation,
    Unanalysable,
    engine_version,
)
from dbt_reach.core.ordering import parents_first
from dbt_reach.dbt.schemas import Schemas


class Queries:
    """Relations go by dbt's unique id, by `__query_<id>`, or by an outside table's dotted name."""

    def __init__(self, snapshot: Snapshot, schemas: Schemas) -> None:
        self.snapshot, self.schemas = snapshot, schemas
        self.links = Links(snapshot, schemas.project)
        self.by_id = {query.id: query for query in snapshot.queries}
        self._stored_reads_hold = snapshot.analysed_by == engine_version()
        self._tables: dict[str, dict[Name, str]] = {}
        self._parsed_names: dict[str, list[Name]] = {}
        self._outside: dict[str, Relation] = {}
        self._bound: dict[str, Bound | None] = {}
        self._relations: dict[str, Relation] = {}
        self._keys: dict[str, Keys] = {}
        self._same_columns: dict[tuple[str, Name], bool] = {}
        self._same_types: dict[tuple[str, Name], bool] = {}

    @cached_property
    def footings(self) -> Footings:
        return Footings(self)

    def tables(self, query_id: str) -> dict[Name, str]:
        """The relation that each table name in the query means."""
        if query_id not in self._tables:
            query = self.by_id[query_id]
            self._tables[query_id] = {name: self._id_of(query, name) for name in self.names(query_id)}
        return self._tables[query_id]

    def names(self, query_id: str) -> list[Name]:
        """The tables that it names, as written. An extractor may leave these to be found in the SQL."""
        query = self.by_id[query_id]
        if query.tables or query.reads or not query.sql:
            return [tuple(name) for name in query.tables]
        from dbt_reach.sql.parse import table_names

        if query_id not in self._parsed_names:
            self._parsed_names[query_id] = table_names(query.sql, self._dialect_of(query))
        return self._parsed_names[query_id]

    def _dialect_of(self, query: Query) -> Dialect:
        return dialect_of(next(c.dialect for c in self.snapshot.connections if c.id == query.connection))

    def _id_of(self, query: Query, name: Name) -> str:
        if name[0].startswith(QUERY_PREFIX):
            return name[0]
        if node := self.links.node(query.connection, name):
            return node
        relation = self.links.outside(query.connection, name)
        self._outside[relation.id] = relation
        return relation.id

    def parents(self, query_id: str) -> list[str]:
        return list(dict.fromkeys(self.tables(query_id).values()))

    def source_queries(self, query_id: str) -> list[str]:
        ids = (name[0].removeprefix(QUERY_PREFIX) for name in self.names(query_id) if name[0].startswith(QUERY_PREFIX))
        return [id for id in dict.fromkeys(ids) if id in self.by_id]

    def relation(self, id: str) -> Relation:
        if id in self.schemas.project.relations:
            return self.schemas.relation(id)
        if id in self._outside:
            return self._outside[id]
        if id not in self._relations:
            self._relations[id] = Relation.opaque(id, None)  # the answer inside a cycle
            query_id = id.removeprefix(QUERY_PREFIX)
            if query_id in self.by_id and (bound := self.bound(query_id)):
                relation = Relation.opaque(id, bound.relation.types)
                self._relations[id] = replace(relation, rest=bound.relation.rest and relation.rows.origin)
        return self._relations[id]

    def bind(
        self, query_id: str, relation_of: Callable[[str], Relation | None], keys_of: Callable[[str], Keys] | None = None
    ) -> Bound:
        """Raises `Unanalysable`."""
        query = self.by_id[query_id]
        if query.sql is None:
            raise Unanalysable(query.reason or "only its tables are known")
        from dbt_reach.sql.binder import bind
        from dbt_reach.sql.parse import parse

        parsed = parse(query.sql, self._dialect_of(query), query.portable)

        def lookup(name: Name) -> Relation | None:
            # Compiled dbt SQL that was pasted into a card brings its own copy of an ephemeral model.
            return None if name[0].startswith(EPHEMERAL_PREFIX) else relation_of(self._id_of(query, name))

        bound = bind(parsed, lookup, keys_of)
        # A result may repeat a name; only a table may not.
        return replace(
            bound, faults=frozenset(fault for fault in bound.faults if fault.kind is not FaultKind.DUPLICATE)
        )

    def bound(self, query_id: str) -> Bound | None:
        if query_id not in self._bound:
            for id in parents_first([query_id], self._unbound_sources):
                self._bound[id] = None
                with suppress(Unanalysable):
                    self._bound[id] = self.schemas.kept(self.bind(id, self.relation))
        return self._bound[query_id]

    def _unbound_sources(self, query_id: str) -> list[str]:
        return [source for source in self.source_queries(query_id) if source not in self._bound]

    def keys(self, id: str) -> Keys:
        query_id = id.removeprefix(QUERY_PREFIX)
        if query_id not in self.by_id:
            return self.schemas.keys(id)
        if id not in self._keys:
            self._keys[id] = frozenset()
            if self.bound(query_id):
                self._keys[id] = self.bind(query_id, self.relation, self.keys).keys()
        return self._keys[id]

    def reads(self, query_id: str) -> Reads | None:
        reads = self.by_id[query_id].reads
        if reads is None or not reads.complete or not self._stored_reads_apply(query_id):
            bound = self.bound(query_id)
            return bound.reads if bound else None
        ids = {".".join(name): id for name, id in self.tables(query_id).items()}

        def linked(inputs: frozenset[Input]) -> frozenset[Input]:
            return frozenset([(ids.get(name, name), column) for name, column in inputs])

        return msgspec.structs.replace(
            reads,
            rows=linked(reads.rows),
            values={name: linked(inputs) for name, inputs in reads.values.items()},
            context={name: linked(inputs) for name, inputs in reads.context.items()},
            lookups=linked(reads.lookups),
            required=linked(reads.required),
        )

    def is_sound(self, query_id: str) -> bool:
        """True when binding it is sure to find no fault: the extractor found none, on the same columns and types."""
        return self.by_id[query_id].sound and self._was_bound_alike(query_id, self._has_same_types)

    def _stored_reads_apply(self, query_id: str) -> bool:
        return self._was_bound_alike(query_id, self._has_same_columns)

    def _was_bound_alike(self, query_id: str, is_alike: Callable[[str, Name, str], bool]) -> bool:
        """The extractor bound it to the tables that the BI tool knew, which can lag the warehouse."""
        if not self._stored_reads_hold:
            return False
        for id in parents_first([query_id], self.source_queries):
            connection = self.by_id[id].connection
            for name, relation in self.tables(id).items():
                if relation in self.schemas.project.relations and not is_alike(connection, name, relation):
                    return False
        return True

    def _has_same_columns(self, connection: str, name: Name, id: str) -> bool:
        if (connection, name) not in self._same_columns:
            known = self._known_types(connection, name)
            self._same_columns[connection, name] = list(known) == list(self.schemas.relation(id).columns) != []
        return self._same_columns[connection, name]

    def _has_same_types(self, connection: str, name: Name, id: str) -> bool:
        if (connection, name) not in self._same_types:
            sides = self._known_types(connection, name), self.schemas.relation(id).types
            known, built = ([(column, kind_of(type)) for column, type in side.items()] for side in sides)
            self._same_types[connection, name] = known == built != []
        return self._same_types[connection, name]

    def _known_types(self, connection: str, name: Name) -> dict[str, str | None]:
        table, stored = self.links.table(connection, name), self.schemas.project.dialect.stored
        return {stored(column): type for column, type in table.columns.items()} if table else {}
