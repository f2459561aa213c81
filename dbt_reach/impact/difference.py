"""Compares two versions of a relation by their fingerprints."""

from collections.abc import KeysView, Mapping
from dataclasses import dataclass, replace

from dbt_reach.core.column_types import TEXT, differ, differ_in_kind, holds_words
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

    @property
    def reshaped(self) -> bool:
        is_unlisted = EVERY_COLUMN in self.changed or (self.after.rest and not self.before.rest)
        return bool(self.removed or self.added or self.retyped or self.reordered or is_unlisted)

    @property
    def renames(self) -> dict[str, str]:
        """A removed and an added column with one fingerprint."""
        heirs = {self.after.columns[name].fingerprint: name for name in reversed([*self.added])}
        pairs = ((name, heirs.pop(self.before.columns[name].fingerprint, None)) for name in self.removed)
        return {old: new for old, new in pairs if new}


def compare(
    before: Relation, after: Relation, listed: Types | None = None, head_listed: Types | None = None
) -> Difference:
    """`listed` and `head_listed` are what the catalogs say, which the relations' own, inferred types give way to."""
    before, after = _same_names(before, after, listed)
    listed, head_listed = listed or {}, head_listed or {}
    old, new, recast = {}, dict(after.columns), []
    for name, column in before.columns.items():
        old[name] = Column(listed.get(name) or column.type, column.fingerprint)
        if name in new:
            type = _new_type(column, new[name], listed.get(name), head_listed.get(name))
            fingerprint = new[name].fingerprint
            new[name] = (
                Column(type, hash((type, fingerprint)))
                if type
                else Column(_kept_type(old[name], new[name]), fingerprint)
            )
            if type:
                recast.append(name)
    fresh = [name for name in new if name not in old]
    new |= {name: new[name]._replace(type=head_listed[name]) for name in fresh if head_listed.get(name)}
    kept = [name for name in old if name in new]
    differing = [ROWS] if before.rows != after.rows else []
    if before.rest not in (None, after.rest):
        differing.append(EVERY_COLUMN)
    differing += [name for name in kept if old[name].fingerprint != new[name].fingerprint]
    reordered = kept != [name for name in new if name in old]
    before, after = replace(before, columns=old), replace(after, columns=new)
    removed, added, retyped, changed = (
        dict.fromkeys(names).keys() for names in ([n for n in old if n not in new], fresh, recast, differing)
    )
    return Difference(before, after, removed, added, retyped, changed, reordered)


def _kept_type(old: Column, new: Column) -> str | None:
    """Text that held only words may hold anything after an edit."""
    return TEXT if holds_words(old.type) and not holds_words(new.type) else old.type


def _new_type(old: Column, new: Column, listed: str | None, head_listed: str | None) -> str | None:
    """None when the type is as it was, for all we know."""
    if old.fingerprint == new.fingerprint:
        return head_listed if differ_in_kind(listed, head_listed) else None
    if differ(listed, head_listed):
        return new.type if holds_words(new.type) and not differ_in_kind(new.type, head_listed) else head_listed
    # The head catalog may be production's own, so its silence proves nothing.
    known = listed or old.type
    return (
        new.type if differ_in_kind(known, new.type) and (not old.type or differ_in_kind(old.type, new.type)) else None
    )


def _same_names(before: Relation, after: Relation, listed: Types | None) -> tuple[Relation, Relation]:
    """Where a star met unknown columns, spells out on each side the names that the catalog or the other side knows."""
    if before.rest is None and after.rest is None:
        return before, after
    known = listed or [*(after.columns if after.rest is None else ()), *sorted(after.hidden)]
    before_spelt = _spelt_out(before, list(known))
    after_spelt = _spelt_out(
        after, [name for name in before_spelt.columns if name not in before.columns or not before.rest]
    )
    if listed and before.rest:
        return replace(before_spelt, rest=None), replace(
            after_spelt, rest=None if after.rest == before.rest else after.rest
        )
    return before_spelt, after_spelt


def _spelt_out(relation: Relation, names: list[str]) -> Relation:
    if relation.rest is None:
        return relation
    more = {name: Column(None, hash((relation.rest, name))) for name in names if name not in relation.hidden}
    return replace(
        relation, columns={name: c for name, c in more.items() if name not in relation.columns} | dict(relation.columns)
    )
