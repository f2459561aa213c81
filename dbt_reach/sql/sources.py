"""One item of FROM, as the rest of its query sees it."""

from __future__ import annotations

from dataclasses import dataclass, field

from msgspec.structs import replace

from dbt_reach.sql.structs import struct
from dbt_reach.sql.values import REPEAT, Frame, Inputs, Rest, Value, base_name, field_of, tagged


@dataclass(slots=True)
class Source:
    alias: str
    frame: Frame
    tag: Value | None = None
    """The join that its values come through. It is what tells `a.id` from `b.id` in `from t a left join t b`."""
    element: Value | None = None
    """What the alias alone means: `tag` in `from unnest(tags) as tag`."""
    loose: bool = False
    """The element may be a struct whose fields can be named bare."""
    merged: set[str] = field(default_factory=set)
    """Its columns that USING has replaced with a shared one."""
    members: list[Source] = field(default_factory=list)
    """In `from (a join b) join c`, the brackets are one source, and `a` and `b` are its members."""
    within: Source | None = None
    """The source of which it is a member."""
    is_table: bool = False
    """As opposed to a CTE, a subquery or a function."""
    uses: int = 0
    """Counts reads, so that a caller can tell whether an expression touched this source."""

    def seen(self, value: Value) -> Value:
        """One of its own values, as it looks from outside its joins."""
        self.uses += 1
        if self.tag:
            value = tagged(value, self.tag)
        return self.within.seen(value) if self.within else value

    def listed(self) -> list[tuple[str, Value]]:
        """What `alias.*` gives, but for the columns that are not known."""
        has_repeats = REPEAT in "".join(self.frame.columns)
        if self.tag or self.within or has_repeats:
            return [(base_name(name), self.seen(value)) for name, value in self.frame.columns.items()]
        self.uses += 1
        return list(self.frame.columns.items())

    def rest(self) -> Rest | None:
        rest = self.frame.rest
        return replace(rest, shared=self.seen(rest.shared)) if rest else None

    def guess(self, name: str) -> Value | None:
        """The column, if it can be among those that are not listed."""
        if self.frame.rest and name not in self.frame.rest.hidden:
            return self.seen(self.frame.rest.column(name))
        if self.loose and self.element:
            return self.seen(field_of(self.element, name))
        return None

    def whole(self) -> Value:
        """What the alias alone means, as in `to_json(o)`."""
        if self.element:
            return self.seen(self.element)
        return struct(self.listed(), self.rest())

    def places_for(self, name: str) -> Inputs:
        """The parents' columns that would have given it a column of this name."""
        return frozenset((id, name) for id in self.frame.relations)
