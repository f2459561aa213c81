"""What the user asks to carry through Metabase, and which of Metabase's tables that means."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dbt_reach.core.errors import ReachError
from dbt_reach.core.escape import terminal
from dbt_reach.core.graph import Name
from dbt_reach.dbt.project import Project, same_table
from dbt_reach.dbt.typed_names import column_readings, relation_names
from dbt_reach.metabase import replies
from dbt_reach.metabase.connections import written_name
from dbt_reach.result.report import ChangeKind, Report


class Rename(NamedTuple):
    table: Name
    old: str
    new: str


class Move(NamedTuple):
    table: Name
    to: tuple[str, ...]


@dataclass
class TableChange:
    """All that becomes of one table. Its names leave out the database."""

    table: Name
    moved_to: tuple[str, ...] | None = None
    columns: dict[str, str] = field(default_factory=dict)
    """From each old name, in lower case, to the new one."""
    database: str | None = None

    @property
    def place(self) -> Name:
        """Where it is afterwards."""
        return tuple(part.lower() for part in self.moved_to) if self.moved_to else self.table

    def descriptions(self) -> Iterator[str]:
        name = ".".join(self.table)
        if self.moved_to:
            yield f"{name} -> {'.'.join(self.moved_to)}"
        yield from (f"{name}.{old} -> {new}" for old, new in self.columns.items())


def parse_rename(text: str, project: Project) -> Rename:
    """`MODEL.COLUMN=NEW` or `SCHEMA.TABLE.COLUMN=NEW`."""
    old, _, new = (part.strip() for part in text.partition("="))
    table, _, column = old.rpartition(".")
    if not (table and column and new):
        raise ReachError(f"--rename {terminal(text)}: write it as MODEL.COLUMN=NEW or SCHEMA.TABLE.COLUMN=NEW.")
    if "." in new:
        raise ReachError(f"--rename {terminal(text)}: after `=`, give only the column's new name.")
    for id, name in column_readings(old, relation_names(project)):
        if name == column:
            return Rename(_table_of(id, project), column, new)
    return Rename(_table_name(table, "--rename", project), column, new)


def parse_move(text: str, project: Project) -> Move:
    """`SCHEMA.TABLE=NEW_SCHEMA.NEW_TABLE`."""
    old, _, new = (part.strip() for part in text.partition("="))
    place = tuple(new.split("."))
    if not old or len(place) != 2 or not all(place):
        raise ReachError(f"--move {terminal(text)}: write it as SCHEMA.TABLE=NEW_SCHEMA.NEW_TABLE.")
    id = relation_names(project).get(old)
    return Move(_table_of(id, project) if id else _table_name(old, "--move", project), place)


def from_report(report: Report, project: Project) -> Iterator[Rename | Move]:
    for change in report.changes:
        if change.kind is not ChangeKind.REMOVED or not change.renamed_to:
            continue
        if change.column and change.unique_id in project.ephemeral:
            continue
        if change.column:
            yield Rename(_table_of(change.unique_id, project), change.column, change.renamed_to)
        else:
            table = tuple(change.moved_from.split(".")) if change.moved_from else _table_of(change.unique_id, project)
            yield Move(table, tuple(change.renamed_to.split(".")))


def by_table(wanted: Iterable[Rename | Move]) -> list[TableChange]:
    """A renamed column of a moved table may be given under either of the table's names."""
    changes: list[TableChange] = []
    for item in sorted(wanted, key=lambda item: isinstance(item, Rename)):
        table = item.table[-2:]
        change = next((change for change in changes if table in (change.table, change.place)), None)
        if change is None:
            changes.append(change := TableChange(table, database=item.table[0] if len(item.table) > 2 else None))
        elif isinstance(item, Move) and item.to != change.moved_to:
            raise ReachError(f"{_shown(table)} is part of two moves. Make one, and then the other.")
        if isinstance(item, Move):
            change.moved_to = item.to
        elif change.columns.setdefault(item.old.lower(), item.new) != item.new:
            raise ReachError(f"{_shown([*table, item.old])} is given two new names. Choose one.")
    for change in changes:
        _check(change, changes)
    return changes


def find_table(database: replies.Database, name: Name) -> replies.Table | None:
    return next((table for table in database.tables or () if is_named(table, database, name)), None)


def is_named(table: replies.Table, database: replies.Database, name: Name) -> bool:
    return same_table(tuple(part.lower() for part in written_name(table, database.engine)), name)


def _check(change: TableChange, changes: Sequence[TableChange]) -> None:
    """A name that is both old and new would be renamed again by a second run."""
    table = _shown(change.table)
    if change.moved_to and change.place == change.table:
        raise ReachError(f"{table} is its new place already. Give the old one: --move OLD_SCHEMA.OLD_TABLE={table}.")
    if change.moved_to and any(other.table == change.place for other in changes):
        raise ReachError(f"{_shown(change.place)} is part of two moves. Make one, and then the other.")
    new_names = [new.lower() for new in change.columns.values()]
    for old, new in change.columns.items():
        if old == new.lower():
            raise ReachError(f"{_shown([table, old])}: Metabase follows a change of case by itself, at its next sync.")
        if new.lower() in change.columns or new_names.count(new.lower()) > 1:
            raise ReachError(f"{_shown([table, new])} is part of two renames. Make one, and then the other.")


def _table_of(id: str, project: Project) -> Name:
    if id not in project.locations:
        raise ReachError(f"{project.origin}: {terminal(id)} has no table there. Give production's artifacts.")
    return project.locations[id]


def _table_name(text: str, option: str, project: Project) -> Name:
    name = tuple(text.lower().split("."))
    if len(name) > 1:
        return name[-3:]
    tables = {project.locations[id] for id in project.find(name)}
    if len(tables) != 1:
        raise ReachError(f"{option}: {project.origin} has no model {terminal(text)}. Name the table, as SCHEMA.TABLE.")
    return tables.pop()


def _shown(parts: Iterable[str]) -> str:
    return terminal(".".join(parts))
