"""Plans the writes to fields. A sync gives a new name a new field, with nothing that people set on the old one."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from dbt_reach.metabase.migrate.content import part_of
from dbt_reach.metabase.migrate.field_references import describe
from dbt_reach.metabase.migrate.plan import Plan, Write
from dbt_reach.metabase.migrate.site import Site
from dbt_reach.metabase.migrate.successors import Succession
from dbt_reach.metabase.replies import Database, Field, Json
from dbt_reach.sql.renaming_text import Uncertain

_TARGET = "fk_target_field_id"
_SETTINGS = (
    *("display_name", "description", "caveats", "points_of_interest", "semantic_type", _TARGET),
    *("visibility_type", "coercion_strategy", "has_field_values", "settings"),
)
_KEYS = ("type/PK", "type/FK")
_SET_BY_SYNC: tuple[object, ...] = (None, "", {}, "normal", "retired", "auto-list")


class Remembered(msgspec.Struct):
    """What a sync erases once the old column is gone: its place in the list, and the foreign keys that point to it."""

    fields: list[int] = []
    targets: dict[int, int] = {}

    def __or__(self, other: "Remembered") -> "Remembered":
        return Remembered(sorted({*self.fields, *other.fields}), self.targets | other.targets)


def remember(database: Database, successions: Sequence[Succession]) -> Remembered:
    old = {field.id for each in successions for field in each.old_fields}
    keys = ((field.id, field.fk_target_field_id or 0) for field in _fields_of(database))
    return Remembered(sorted(old), {key: target for key, target in keys if target in old})


class Fields:
    def __init__(self, site: Site, remembered: Remembered, before_sync: Database) -> None:
        self._known_before = {field.id for field in _fields_of(before_sync)}
        self._site, self._successors, self._remembered = site, site.successors, remembered
        self._read: dict[int, Json] = {}

    def add_to(self, plan: Plan, held: Mapping[str, str]) -> None:
        """Once the rest is planned, which may have come across old fields. These writes go first."""
        for id in self._remembered.fields:
            self._successor(id)
        wanted: dict[int, Json] = {}
        for old, new in list(self._successors.replaced.items()):
            wanted[new] = wanted.get(new, {}) | self._carried_over(old, new)
        for key, target in self._foreign_keys():
            if self._successor(key) == key and self._field(key).get(_TARGET) in (None, target):
                wanted[key] = wanted.get(key, {}) | {"semantic_type": "type/FK", _TARGET: self._successor(target)}
        plan.writes[:0] = [write for id, settings in wanted.items() if (write := self._write(id, settings, plan, held))]
        self._list_remaps(plan)
        plan.notes += self._not_carried_over()

    def _write(self, id: int, settings: Json, plan: Plan, held: Mapping[str, str]) -> Write | None:
        # All its settings are sent, since some releases reset those that are left out.
        current = self._field(id)
        before = part_of(current, [key for key in _SETTINGS if key in current or key in settings])
        after, subject = before | settings, self._site.subject("field", id, self._successors.label(id))
        if after != before and subject.key in held:
            plan.manual[subject] = held[subject.key]
        elif after != before:
            return Write(subject, before, after, describe(before, after, self._successors))
        return None

    def _carried_over(self, old_id: int, new_id: int) -> Json:
        """What someone has set on the new field stays."""
        old, new = self._field(old_id), self._field(new_id)
        is_untouched = new_id not in self._known_before  # this run's own sync made it, so all that it has is a guess
        settings = {k: old[k] for k in _SETTINGS if _is_set(old, k) and (is_untouched or not _is_set(new, k))}
        target = old.get(_TARGET) or self._remembered.targets.get(old_id)
        if target and not new.get(_TARGET):
            settings |= {"semantic_type": "type/FK", _TARGET: self._successor(target)}
        elif old.get("semantic_type") == "type/PK" and new.get("semantic_type") not in _KEYS:
            settings["semantic_type"] = "type/PK"  # in place of what the sync guessed
        return settings

    def _not_carried_over(self) -> Iterator[str]:
        found = set(self._successors.replaced.values())
        for each in self._successors.successions:
            for field in (each.new.fields if each.new else None) or ():
                if (old := self._successors.old_name(field.id, field.name)) and field.id not in found:
                    yield f"Metabase has dropped {old}, and no card has its id, so its settings were not looked at."

    def _foreign_keys(self) -> Iterator[tuple[int, int]]:
        """Each key that points to a replaced field, or did before the sync."""
        for field in _fields_of(self._site.database):
            key, target = field.id, field.fk_target_field_id or self._remembered.targets.get(field.id)
            if target and self._successor(target) != target:
                yield key, target

    def _list_remaps(self, plan: Plan) -> None:
        """Display values are stored apart from their field, and are not written here."""
        changed = {table.id for each in self._successors.successions for table in (each.old, each.new) if table}
        fields = list(_fields_of(self._site.database))
        in_changed = {field.id for field in fields if field.table_id in changed}
        keys = [field.id for field in fields if field.fk_target_field_id in in_changed]
        for id in dict.fromkeys([*keys, *self._remembered.targets, *self._successors.replaced]):
            now = self._successor(id)
            labels = [remap.get("human_readable_field_id") for remap in _remaps(self._field(now))]
            is_lost = _remaps(self._field(id)) and not labels
            if is_lost or any(label and self._successor(label) != label for label in labels):
                subject = self._site.subject("field", now if now > 0 else id, self._successors.label(now))
                plan.manual[subject] = "set its display values again, under Table Metadata"

    def _successor(self, id: int) -> int:
        try:
            return self._successors.field(id)
        except Uncertain:  # a column that did not move with its table
            return id

    def _field(self, id: int) -> Json:
        if id not in self._read:
            self._read[id] = (self._site.client.find(f"field/{id}", dict) if id > 0 else None) or {}
        return self._read[id]


def _fields_of(database: Database) -> Iterator[Field]:
    return (field for table in database.tables or () for field in table.fields or ())


def _is_set(field: Json, key: str) -> bool:
    """Whether a person may have chosen it."""
    if key == "display_name":
        return bool(field.get(key)) and _letters(field[key]) != _letters(field.get("name"))
    return key != _TARGET and field.get(key) not in _SET_BY_SYNC and field.get(key) != "type/FK"


def _letters(name: Any) -> str:
    return "".join(filter(str.isalnum, str(name).lower()))


def _remaps(field: Json) -> list[Json]:
    remaps = field.get("dimensions") or []
    return [remaps] if isinstance(remaps, dict) else remaps
