"""What becomes of each table that native SQL names."""

from datetime import UTC, datetime

from dbt_reach.bi.snapshot import Table
from dbt_reach.bi.table_links import Links
from dbt_reach.core.graph import Name, Relation, Unanalysable
from dbt_reach.dbt.project import Project
from dbt_reach.metabase import replies
from dbt_reach.metabase.connections import describe_databases, full_name, written_name
from dbt_reach.metabase.extract import empty_snapshot
from dbt_reach.metabase.extract_settings import Settings
from dbt_reach.metabase.migrate.successors import Succession, Successors
from dbt_reach.sql.renaming_proof import Parent


class Tables:
    def __init__(
        self, database: replies.Database, successors: Successors, project: Project, settings: Settings
    ) -> None:
        snapshot = empty_snapshot("", None, datetime.now(UTC))
        describe_databases(snapshot, [database], project.dialect, settings)
        self._database, self._dialect, self._connection = database, project.dialect, snapshot.connections[0]
        self._changed: dict[Name, Succession] = {}
        listed = {tuple(table.name) for table in snapshot.tables}
        for each in successors.successions:
            for name in (each.change.table, each.change.place):
                full = self._full_name(name, each)
                self._changed[full] = each
                if full not in listed:  # gone, not there yet, or never synced
                    listed.add(full)
                    snapshot.tables.append(Table(connection=self._connection.id, name=list(full), columns={}))
        self._last_names = {name[-1] for name in self._changed}
        self._links = Links(snapshot, project)

    def parent(self, name: Name) -> Parent:
        table = self._links.table(self._connection.id, name)
        each = self._changed.get(tuple(table.name)) if table else None
        if each is None and not table and len(name) == 1 and name[0] in self._last_names:
            raise Unanalysable(f"it is not known which table {name[0]} is; give --search-path")
        if each is None:
            return Parent(self._links.outside(self._connection.id, name))
        stored = self._dialect.stored
        renamed = {stored(old): new for old, new in each.columns.items()}
        return Parent(self._as_it_was(each), renamed, self._destination(name, each))

    def _full_name(self, name: Name, each: Succession) -> Name:
        known = each.old or each.new
        if not known and each.change.database:  # SQL can read another database, which Metabase does not sync
            return (each.change.database, *name)
        catalog = written_name(known, self._database.engine)[:-2] if known else ()
        return tuple(full_name((*catalog, *name), self._connection))

    def _as_it_was(self, each: Succession) -> Relation:
        id, stored = ".".join(each.change.table), self._dialect.stored
        if each.new is None:
            return Relation.opaque(id, None).with_types(dict.fromkeys(map(stored, each.columns)))
        old_names = {new: old for old, new in each.columns.items()}
        fields = sorted((f for f in each.new.fields or () if not f.is_nested), key=lambda f: f.database_position or 0)
        return Relation.opaque(id, {stored(old_names.get(f.name, f.name)): f.database_type for f in fields})

    def _destination(self, name: Name, each: Succession) -> tuple[str, ...] | None:
        """None for a name that reaches the table in its new place too."""
        if not each.change.moved_to:
            return None
        schema, table = each.change.place
        is_found = name[-2] == schema if len(name) > 1 else schema in self._connection.search_path
        if name[-1] == table and is_found:
            return None
        return (
            written_name(each.new, self._database.engine)[-2:] if each.new and each.new.schema else each.change.moved_to
        )
