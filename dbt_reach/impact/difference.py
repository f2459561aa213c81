"""Compares two versions of a relation by their fingerprints. It says what differs, and not why."""

from collections.abc import Iterable, KeysView, Mapping
from dataclasses import dataclass, replace

from dbt_reach.core.column_types import after_edit, differ, differ_in_kind, holds_words
from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Column, Relation

Types = Mapping[str, str | None]
Names = KeysView[str]
"""In order, and quick to search."""


@dataclass(frozen=True)
class Difference:
    before: Relation
    after: Relation
    removed: Names
    added: Names
    retyped: Names
    changed: Names
    """`ROWS`, `EVERY_COLUMN`, and the old columns that have other values; retyped ones among them."""
    reordered: bool
    rearranged: str | None = None
    """What else only some readers can tell, as a phrase: its stored order, or the case of a name."""

    @property
    def names(self) -> list[str]:
        """All that differs in any way."""
        return [*self.changed, *self.removed, *self.added]

    @property
    def reshaped(self) -> bool:
        """Whether a reader would see another schema."""
        unlisted_columns_differ = EVERY_COLUMN in self.changed or (self.after.rest and not self.before.rest)
        if self.removed or self.added or self.retyped or self.reordered or self.rearranged or unlisted_columns_differ:
            return True
        # Stored reads know whole columns, so a reader of one field of a struct is bound again.
        columns = self.after.columns
        return ROWS not in self.changed and any(columns[name].fields for name in self.changed if name in columns)

    def only_in_values(self, name: str) -> bool:
        """Whether it is still there, with the type that it had."""
        return name in self.changed and name not in self.retyped

    def renames(self) -> dict[str, str]:
        """Old names to new: a removed and an added column with one fingerprint."""
        added_by_fingerprint: dict[int, str] = {}
        for name in self.added:
            added_by_fingerprint.setdefault(self.after.columns[name].fingerprint, name)
        renames = {}
        for name in self.removed:
            if new_name := added_by_fingerprint.pop(self.before.columns[name].fingerprint, None):
                renames[name] = new_name
        return renames


def names_of(names: Iterable[str]) -> Names:
    return dict.fromkeys(names).keys()


def compare(
    before: Relation, after: Relation, listed: Types | None = None, head_listed: Types | None = None
) -> Difference:
    """`listed` and `head_listed` are what the catalogs say, which the relations' own, inferred types give way to."""
    before, after = _with_same_names(before, after, listed)
    listed, head_listed = listed or {}, head_listed or {}

    old = {name: column._replace(type=listed.get(name) or column.type) for name, column in before.columns.items()}
    new = dict(after.columns)
    kept = [name for name in old if name in new]
    added = [name for name in new if name not in old]

    retyped = []
    for name in kept:
        fingerprint = new[name].fingerprint
        if type := _new_type(before.columns[name], new[name], listed.get(name), head_listed.get(name)):
            fields = new[name].fields if type == new[name].type else ()
            new[name] = Column(type, hash((type, fingerprint)), new[name].spelling, fields)
            retyped.append(name)
        else:
            new[name] = new[name]._replace(type=_kept_type(old[name], new[name]))
    for name in added:
        if type := head_listed.get(name):
            new[name] = new[name]._replace(type=type)

    changed = []
    if before.rows != after.rows:
        changed.append(ROWS)
    if before.rest not in (None, after.rest):
        changed.append(EVERY_COLUMN)
    changed += [name for name in kept if old[name].fingerprint != new[name].fingerprint]

    return Difference(
        before=replace(before, columns=old),
        after=replace(after, columns=new),
        removed=names_of([name for name in old if name not in new]),
        added=names_of(added),
        retyped=names_of(retyped),
        changed=names_of(changed),
        reordered=kept != [name for name in new if name in old],
        rearranged=_rearrangement(before, after, kept),
    )


def _rearrangement(before: Relation, after: Relation, kept: list[str]) -> str | None:
    for name in kept:
        if before.columns[name].spelling != after.columns[name].spelling:
            return f"now spells {name} as {after.columns[name].spelling or name}"
    if before.order != after.order and before.rows == after.rows:
        return "stores its rows in another order"
    return None


def _kept_type(old: Column, new: Column) -> str | None:
    return old.type if old.fingerprint == new.fingerprint else after_edit(old.type, new.type)


def _new_type(old: Column, new: Column, listed: str | None, head_listed: str | None) -> str | None:
    """None when the type is as it was, for all we know."""
    if old.fingerprint == new.fingerprint:
        # The SQL is the same, so only the warehouse can have retyped it.
        return head_listed if differ_in_kind(listed, head_listed) else None
    if differ(listed, head_listed):
        # The inferred type says more, if it is text that no cast could turn into a number.
        if holds_words(new.type) and not differ_in_kind(new.type, head_listed):
            return new.type
        return head_listed
    # The head catalog may be production's own, so its silence proves nothing.
    if not differ_in_kind(listed or old.type, new.type):
        return None
    # Inference that was wrong about the base in the same way is no evidence either.
    if old.type and not differ_in_kind(old.type, new.type):
        return None
    return new.type


def _with_same_names(before: Relation, after: Relation, listed: Types | None) -> tuple[Relation, Relation]:
    """Where a star met unknown columns, spells out on each side the names that the catalog or the other side knows.

    So `select * from unlisted` against `select id from unlisted` compares `id` with `id`.
    """
    if before.rest is None and after.rest is None:
        return before, after
    if listed:
        known = list(listed)
    elif after.rest is None:
        known = [*after.columns, *sorted(after.hidden)]
    else:
        known = sorted(after.hidden)
    old = _spelt_out(before, known)
    under_star = [name for name in old.columns if name not in before.columns or not before.rest]
    new = _spelt_out(after, under_star)
    if listed and before.rest:
        # The catalog has every column that the star gave.
        old = replace(old, rest=None)
        if after.rest == before.rest:
            new = replace(new, rest=None)
    return old, new


def _spelt_out(relation: Relation, names: list[str]) -> Relation:
    if relation.rest is None:
        return relation
    columns = {}
    for name in names:
        if name not in relation.hidden and name not in relation.columns:
            columns[name] = Column(None, hash((relation.rest, name)))
    return replace(relation, columns=columns | dict(relation.columns))
