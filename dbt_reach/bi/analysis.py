"""Works out what each query of a BI snapshot reads, once, so that a gate run need not parse it."""

from dataclasses import replace

from dbt_reach.bi.snapshot import QUERY_PREFIX, Query, Snapshot
from dbt_reach.bi.table_links import Links
from dbt_reach.core.dialects import dialect_of
from dbt_reach.core.graph import EPHEMERAL_PREFIX, Name, Precision, Relation, Unanalysable, engine_version
from dbt_reach.dbt.project import Project
from dbt_reach.sql.binder import bind
from dbt_reach.sql.parse import parse, table_names

_ORDER = list(Precision)


class Analysis:
    """Fills a snapshot that has its connections and tables. Each query must come after those that it reads."""

    def __init__(self, snapshot: Snapshot, project: Project) -> None:
        self._snapshot, self._project = snapshot, project
        self._links = Links(snapshot, project)
        self._dialects = {connection.id: dialect_of(connection.dialect) for connection in snapshot.connections}
        self._precisions: dict[str, Precision] = {}
        self._results: dict[str, dict[str, str | None] | None] = {}
        self._relations: dict[tuple[str, Name], Relation] = {}

    def analyse(self, query: Query) -> bool:
        """Sets the query's `tables` and `reads`. One that cannot be followed loses its SQL and gains a reason."""
        if query.sql is None:
            return False
        dialect = self._dialects[query.connection]
        named: dict[Name, None] = {}

        def lookup(name: Name) -> Relation | None:
            if name[0].startswith(EPHEMERAL_PREFIX):  # SQL copied from dbt defines these itself
                return None
            named[name] = None
            return self._relation(query.connection, name)

        try:
            bound = bind(parse(query.sql, dialect, query.portable), lookup)
        except Unanalysable as error:
            named.update(dict.fromkeys(table_names(query.sql, dialect)) if not query.portable else {})
            query.sql, query.reason = None, str(error)
        else:
            result = bound.relation
            query.reads = bound.reads
            self._results[query.id] = None if result.rest else {name: c.type for name, c in result.columns.items()}
        query.tables = [list(name) for name in named]
        return query.sql is not None

    def add(self, query: Query, complete: bool = True) -> None:
        """Adds an analysed query. `complete` is false when it may read more tables than it lists."""
        self._snapshot.queries.append(query)
        precisions = [Precision.COLUMN if query.sql else Precision.TABLE]
        if not complete or not (query.sql or query.tables):
            precisions.append(Precision.UNRESOLVED)
        for name in map(tuple, query.tables):
            if name[0].startswith(QUERY_PREFIX):
                source = name[0].removeprefix(QUERY_PREFIX)
                precisions.append(self._precisions.get(source, Precision.UNRESOLVED))
                if source not in self._precisions:  # typed by hand; a snapshot that listed it would be refused
                    query.tables = [table for table in query.tables if tuple(table) != name]
                    query.sql, query.reads, query.reason = None, None, f"the table name {name[0]} is reserved"
            elif self._links.is_ambiguous(query.connection, name):
                query.reason = f"several dbt tables are named {name[-1]}; give the connection's search path"
                precisions.append(Precision.UNRESOLVED)
        self._precisions[query.id] = min(precisions, key=_ORDER.index)

    def is_table(self, connection: str, name: Name) -> bool:
        """Whether dbt or the BI tool knows a table by this name."""
        links = self._links
        return bool(
            links.node(connection, name) or links.table(connection, name) or links.is_ambiguous(connection, name)
        )

    def precision(self, query_ids: list[str]) -> Precision:
        return min((self._precisions[id] for id in query_ids), key=_ORDER.index)

    def finish(self) -> None:
        """Drops the tables that play no part, which is most of a large warehouse."""
        named = {name[-1] for query in self._snapshot.queries for name in query.tables}
        self._snapshot.tables = [table for table in self._snapshot.tables if table.name[-1] in named]
        self._snapshot.analysed_by = engine_version()

    def _relation(self, connection: str, name: Name) -> Relation:
        if (connection, name) not in self._relations:
            self._relations[connection, name] = self._describe(connection, name)
        return self._relations[connection, name]

    def _describe(self, connection: str, name: Name) -> Relation:
        id = ".".join(name)
        if id.startswith(QUERY_PREFIX):
            return Relation.opaque(id, self._results.get(id.removeprefix(QUERY_PREFIX)))
        node = self._links.node(connection, name)
        if node and not self._links.table(connection, name):  # the BI tool never synced it
            return Relation.opaque(id, self._project.catalog_types(node))
        return replace(self._links.outside(connection, name), id=id)
