"""The field or table that takes the place of each old one. Metabase gives a new name a new id."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from msgspec.structs import replace

from dbt_reach.core.dialects import Dialect
from dbt_reach.core.errors import ReachError
from dbt_reach.core.escape import terminal
from dbt_reach.metabase.instance import Instance, Unreadable
from dbt_reach.metabase.migrate.changes import TableChange, find_table, is_named
from dbt_reach.metabase.replies import Database, Field, Table
from dbt_reach.sql.renaming_text import Uncertain


@dataclass
class Succession:
    """One table's change, as Metabase has synced it so far."""

    change: TableChange
    old: Table | None
    """As Metabase lists it under its old name."""
    new: Table | None
    """As it will be: without the old columns, and with stand-ins, whose ids are negative, for what is not synced."""
    columns: dict[str, str]
    """From each old name to the new one, both as the warehouse spells them."""
    awaited: list[str]
    """What Metabase has yet to find."""
    old_fields: list[Field]
    """Those that are replaced, and still listed."""


def succession(change: TableChange, database: Database, dialect: Dialect) -> Succession:
    old, current = find_table(database, change.table), find_table(database, change.place)
    awaited = []
    if change.moved_to and old and not (current and current.fields):
        awaited.append(".".join(change.moved_to))
        current = _stand_in(old, change.moved_to, dialect)
    if current is None:
        columns = {_as_stored(name, dialect): _as_stored(new, dialect) for name, new in change.columns.items()}
        return Succession(change, None, None, columns, [], [])
    listed = {field.name.lower(): field for field in current.fields or ()}
    fields, columns = dict(listed), {}
    for old_name, new_name in change.columns.items():
        was, now = fields.pop(old_name, None), listed.get(new_name.lower())
        if now is None:
            if was is None:
                raise _no_such_column(current, old_name)
            now = fields[new_name.lower()] = replace(was, id=-abs(was.id), name=_as_stored(new_name, dialect))
            awaited.append(f"{current.name}.{new_name}")
        columns[was.name if was else _as_stored(old_name, dialect)] = now.name
    kept = [field for field in fields.values() if str((field.nfc_path or [""])[0]).lower() not in change.columns]
    old_fields = [f for f in (old and old.fields) or () if change.moved_to or f.name.lower() in change.columns]
    return Succession(change, old, replace(current, fields=kept), columns, awaited, old_fields)


def awaited(successions: Sequence[Succession]) -> list[str]:
    return [name for each in successions for name in each.awaited]


class Successors:
    """Makes the instance show each changed table as it will be, so that a repaired query can be followed in it."""

    def __init__(self, instance: Instance, database: Database, successions: Sequence[Succession]) -> None:
        self.successions = successions
        self.has_moves = any(each.change.moved_to for each in successions)
        self.old_still_exists = any(each.old_fields and not each.awaited for each in successions)
        """Whether cards that are left alone go on working."""
        self.replaced: dict[int, int] = {}
        """Each old field that has been met, with its successor."""
        self._instance, self._database = instance, database
        self._old_names: dict[int, str] = {}
        for each in successions:
            if each.new:
                instance.learn(each.new)
                old_names = {new: old for old, new in each.columns.items()}
                self._old_names |= {f.id: old_names[f.name] for f in each.new.fields or () if f.name in old_names}

    def field(self, id: int) -> int:
        """The same id, unless it is replaced. Raises `Uncertain` for a field with no successor."""
        try:
            field = self._instance.field(id)
            each = self._succession_of(field.table_id)
            path = self._path(field)
        except Unreadable:
            return id
        if not (each and each.new):
            return id
        new_path = (each.change.columns.get(path[0], path[0]).lower(), *path[1:])
        if new_path == path and field.table_id == each.new.id:
            return id
        found = next((other for other in each.new.fields or () if self._path(other) == new_path), None)
        if found is None and each.awaited and field.is_nested:
            return -id
        if found is None:
            raise Uncertain(f"{each.new.name} has no column {'.'.join(new_path)}")
        self.replaced[id] = found.id
        return found.id

    def table(self, id: int) -> int:
        try:
            each = self._succession_of(id)
        except Unreadable:
            return id
        return each.new.id if each and each.new else id

    def old_name(self, field_id: int | None, name: str) -> str | None:
        """What a result's column used to be called, if it goes by the name of a renamed field."""
        if field_id in self._old_names and self._instance.field(field_id).name.lower() == name.lower():
            return self._old_names[field_id]
        return None

    def label(self, field_id: int) -> str:
        try:
            field = self._instance.field(field_id)
            return f"{self.table_label(field.table_id)}.{field.name}"
        except Unreadable:
            return f"field {field_id}"

    def table_label(self, table_id: int | None) -> str:
        return ".".join(self._instance.table_name(table_id))

    def _succession_of(self, table_id: int | None) -> Succession | None:
        table = self._instance.table(table_id)
        if table.db_id != self._database.id:
            return None
        for each in self.successions:
            if any(is_named(table, self._database, name) for name in (each.change.table, each.change.place)):
                return each
        return None

    def _path(self, field: Field) -> tuple[str, ...]:
        """The column, and for a field within JSON or a struct, the way to it."""
        if not field.is_nested:
            return (field.name.lower(),)
        inner = [*map(str, (field.nfc_path or [])[1:]), field.name.rpartition(" → ")[2]]
        return (self._instance.column_name(field).lower(), *inner)


def _stand_in(old: Table, place: tuple[str, ...], dialect: Dialect) -> Table:
    fields = [replace(field, id=-field.id, table_id=-old.id) for field in old.fields or ()]
    schema, name = (_as_stored(part, dialect) for part in place)
    return replace(old, id=-old.id, schema=old.schema and schema, name=name, fields=fields, visibility_type=None)


def _as_stored(name: str, dialect: Dialect) -> str:
    """How the warehouse spells a name that was typed in lower case."""
    return name.upper() if dialect.case == "folds_upper" and name.islower() else name


def _no_such_column(table: Table, name: str) -> ReachError:
    close = get_close_matches(name, [field.name.lower() for field in table.fields or ()], 1)
    advice = f"Did you mean {close[0]}?" if close else "Check --rename."
    return ReachError(terminal(f"Metabase's table {table.name} has no column {name}, nor its new name. {advice}"))
