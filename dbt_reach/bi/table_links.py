"""Which dbt node a table name in a BI query means."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cached_property
from itertools import islice

from dbt_reach.bi.snapshot import QUERY_PREFIX, Connection, Snapshot, Table
from dbt_reach.core.dialects import dialect_of
from dbt_reach.core.errors import ReachError
from dbt_reach.core.graph import Name, Relation
from dbt_reach.dbt.artifacts import Manifest, Node
from dbt_reach.dbt.project import Project, same_table

_EXAMPLES = 5
_LOCATION_KEYS = ("relation_name", "database", "schema", "identifier", "alias")


class Links:
    def __init__(self, snapshot: Snapshot, project: Project) -> None:
        self._snapshot = snapshot
        self._project = project
        self._connections = {connection.id: connection for connection in snapshot.connections}
        self._places: dict[tuple[str, Name], tuple[str | None, Name]] = {}
        self._outside: dict[tuple[str, Name], Relation] = {}

    def node(self, connection_id: str, name: Name) -> str | None:
        """The unique id of the model, seed, snapshot or source that a name, as a query writes it, means."""
        return self._place(connection_id, name)[0]

    def full_name(self, connection_id: str, name: Name) -> Name:
        return self._place(connection_id, name)[1]

    def table(self, connection_id: str, name: Name) -> Table | None:
        """What the BI tool knew of the table."""
        return self._listed(connection_id, self.full_name(connection_id, name))

    def outside(self, connection_id: str, name: Name) -> Relation:
        """A table that dbt does not own. Its columns are unknown unless the BI tool listed them."""
        key = connection_id, self.full_name(connection_id, name)
        if key not in self._outside:
            table = self.table(connection_id, name)
            stored = dialect_of(self._connections[connection_id].dialect).stored
            types = table and {stored(column): type for column, type in table.columns.items()}
            self._outside[key] = Relation.opaque(".".join(key[1]), types or None)
        return self._outside[key]

    def is_ambiguous(self, connection_id: str, name: Name) -> bool:
        """Whether the name is too short to choose among several dbt tables."""
        node, full = self._place(connection_id, name)
        return node is None and len(full) == 1 and len(self._candidates(connection_id, full)) > 1

    def require_match(self) -> None:
        """Refuses a snapshot that has nothing to do with the project, since every change would look safe."""
        named: dict[tuple[str, Name], None] = {}
        for query in self._snapshot.queries:
            for name in map(tuple, query.tables):
                if not name[0].startswith(QUERY_PREFIX):
                    if self.node(query.connection, name):
                        return
                    named[query.connection, name] = None
        theirs = list(dict.fromkeys(self.full_name(*key) for key in named))
        # Tables of the same last name show best where the two sides differ.
        theirs.sort(key=lambda name: name[-1] not in self._project.tables)
        shared = {name[-1] for name in theirs[:_EXAMPLES]}
        ours = sorted(self._project.locations.values(), key=lambda name: name[-1] not in shared)
        raise ReachError(
            f"no {self._snapshot.source.title()} card reads any table of {self._project.origin}, so no dashboard can "
            f"be checked.\n  Cards read: {_examples(theirs)}\n  dbt has:    {_examples(ours)}\n"
            "Give production's artifacts as the base, check --database-id, or tell metabase-extract which dbt "
            "database a connection opens with --dbt-database ID=NAME."
        )

    def _place(self, connection_id: str, name: Name) -> tuple[str | None, Name]:
        key = connection_id, name
        if key not in self._places:
            self._places[key] = self._resolve(self._connections[connection_id], name)
        return self._places[key]

    def _resolve(self, connection: Connection, name: Name) -> tuple[str | None, Name]:
        for full in _completions(connection, name):
            if nodes := self._candidates(connection.id, full):
                return nodes[0], self._project.locations[nodes[0]]
            if table := self._listed(connection.id, full):
                return None, max(full, tuple(table.name), key=len)
        if len(name) > 1:
            return None, _completions(connection, name)[0]
        # The warehouse user's own search path is not known, so a bare name that has one possible meaning takes it.
        nodes = self._candidates(connection.id, name)
        if len(nodes) > 1:
            nodes = [id for id in nodes if self._listed(connection.id, self._project.locations[id])] or nodes
        if len(nodes) == 1:
            return nodes[0], self._project.locations[nodes[0]]
        tables = self._tables.get((connection.id, name[0]), [])
        return None, tuple(tables[0].name) if len(tables) == 1 and not nodes else name

    def _candidates(self, connection_id: str, name: Name) -> list[str]:
        """One node for each table that the name fits, within the connection's database unless it names another."""
        locations = self._project.locations
        nodes = list({locations[id]: id for id in reversed(self._project.find(name))}.values())
        if len(name) > 2:
            return nodes
        if database := self._connections[connection_id].database:
            return [id for id in nodes if len(locations[id]) < 3 or locations[id][0] == database.lower()]
        if len(nodes) < 2:
            return nodes
        likely = max((locations[id][:-2] for id in nodes), key=lambda db: self._overlap[connection_id, db])
        return [id for id in nodes if locations[id][:-2] == likely]

    def _listed(self, connection_id: str, name: Name) -> Table | None:
        tables = self._tables.get((connection_id, name[-1]), ())
        fitting = [table for table in tables if same_table(tuple(table.name), name)]
        return fitting[0] if len(fitting) == 1 else None

    @cached_property
    def _tables(self) -> dict[tuple[str, str], list[Table]]:
        found = defaultdict(list)
        for table in self._snapshot.tables:
            found[table.connection, table.name[-1]].append(table)
        return dict(found)

    @cached_property
    def _overlap(self) -> Counter[tuple[str, Name]]:
        """How many of each connection's tables each dbt database holds: the clue when its database is unknown."""
        return Counter(
            (table.connection, self._project.locations[id][:-2])
            for table in self._snapshot.tables
            for id in self._project.find(tuple(table.name))
        )


def tables_only(project: Project) -> Project:
    """All that links need of a project, so that a large manifest can be let go before the downloads start."""
    nodes = {
        id: Node(id, node.resource_type, node.name, **{key: getattr(node, key) for key in _LOCATION_KEYS})
        for id, node in project.relations.items()
        if id in project.locations
    }
    return replace(project, manifest=Manifest(project.manifest.metadata, nodes))


def _completions(connection: Connection, name: Name) -> list[Name]:
    """The full names that the warehouse would try, in order."""
    database = (connection.database.lower(),) if connection.database else ()
    schemas = [schema.lower() for schema in connection.search_path]
    match name:
        case (table,):
            return [(*database, schema, table) for schema in schemas]
        case (catalog, "", table):
            return [(catalog, schema, table) for schema in schemas] or [name]
        case (first, table) if connection.dialect == "duckdb":  # the first part may be a schema or a database
            return [(*database, first, table), (first, "main", table)]
        case (_, _):
            return [(*database, *name)]
    return [name]


def _examples(names: list[Name]) -> str:
    more = f" and {len(names) - _EXAMPLES:,} more" if len(names) > _EXAMPLES else ""
    return (", ".join(".".join(name) for name in islice(names, _EXAMPLES)) or "no table") + more
