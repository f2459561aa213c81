"""What expressions and queries are bound to.

A value is a function of a row, and a frame is a set of rows with named values. The rule that everything here keeps:
within frames whose rows have equal fingerprints, values with equal fingerprints are equal.
"""

from collections.abc import Callable, Iterable, Sequence

import msgspec
from msgspec.structs import replace

from dbt_reach.core.column_types import fields_of
from dbt_reach.core.graph import EVERY_COLUMN, Input, Rows

Inputs = frozenset[Input]
Key = frozenset[int]
"""Fingerprints of values on which a frame is unique."""

NOTHING: Inputs = frozenset()
ONE_ROW = Rows(hash("one row"), leaves=frozenset())
MADE_UP = frozenset([hash("made up")])
"""The leaves of rows whose values need not come from any table: unions, VALUES, generated constants."""
REPEAT = "\0"
"""Sets apart the second column of one name."""
UNNAMED = "_col"


class Value(msgspec.Struct, gc=False):
    fingerprint: int
    type: str | None = None
    sources: Inputs = NOTHING
    context: Inputs = NOTHING
    copy: bool = False
    fields: "dict[str, Value] | None" = None
    """Of a struct, or an array of structs, that the query built."""
    vanished: bool = False
    """A macro listed this column from a table that has since lost it; a real build would not list it."""
    spelling: str | None = None
    """As `Column.spelling`."""

    @property
    def inputs(self) -> Inputs:
        return self.sources | self.context if self.context else self.sources


NULL = Value(hash("null"))


def combine(label: object, parts: Sequence[Value], type: str | None = None, ordered: bool = True) -> Value:
    fingerprints, sources, context = [], [], []
    for part in parts:
        fingerprints.append(part.fingerprint)
        if part.sources:
            sources.append(part.sources)
        if part.context:
            context.append(part.context)
    if not ordered:
        fingerprints.sort()
    return Value(hash((label, *fingerprints)), type, _union(sources), _union(context) if context else NOTHING)


def _union(groups: list[Inputs]) -> Inputs:
    """One group is shared rather than copied, which saves most of the time and memory of a binding."""
    return groups[0] if len(groups) == 1 else NOTHING.union(*groups)


def inputs_of(values: Iterable[Value]) -> Inputs:
    return NOTHING.union(*[value.inputs for value in values])


def tagged(value: Value, tag: Value) -> Value:
    """The value as seen through a join or from a subquery. What the tag reads decides it without being part of it."""
    context = value.context | tag.context if value.context else tag.context
    fields = value.fields and {name: tagged(field, tag) for name, field in value.fields.items()}
    fingerprint = hash((tag.fingerprint, value.fingerprint))
    return Value(fingerprint, value.type, value.sources, context, value.copy, fields, False, value.spelling)


def spelt(value: Value, written: str) -> Value:
    """The value under a name as the SQL writes it."""
    spelling = None if written == written.lower() else written
    return value if spelling == value.spelling else replace(value, spelling=spelling)


def name_as_data(name: str, value: Value) -> str:
    """A column's name as `to_json(t)` or UNPIVOT gives it."""
    return value.spelling if value.spelling and value.spelling.lower() == name else name


def field_of(value: Value, name: str) -> Value:
    if value.fields and name.lower() in value.fields:
        return value.fields[name.lower()]
    return combine(("field", name), [value], (fields_of(value.type) or {}).get(name.lower()))


def field_names(value: Value) -> list[str] | None:
    known = value.fields or fields_of(value.type)
    return list(known) if known else None


class Rest(msgspec.Struct, gc=False):
    """Columns whose names are not known."""

    shared: Value
    """What every one of them is made of."""
    relations: frozenset[str] = frozenset()
    """The parents in which each has a column of its own name."""
    hidden: frozenset[str] = frozenset()

    def column(self, name: str) -> Value:
        sources = self.shared.sources | {(id, name) for id in self.relations}
        copy = len(self.relations) == 1 and not self.shared.sources
        return Value(hash((self.shared.fingerprint, name)), None, sources, self.shared.context, copy)

    def whole(self) -> Value:
        sources = self.shared.sources | {(id, EVERY_COLUMN) for id in self.relations}
        return Value(hash((self.shared.fingerprint, self.hidden)), None, sources, self.shared.context)


def merge_rests(rests: Sequence[Rest]) -> Rest | None:
    if len(rests) < 2:
        return rests[0] if rests else None
    shared = combine(("rests", *(rest.hidden for rest in rests)), [rest.shared for rest in rests])
    relations = frozenset(id for rest in rests for id in rest.relations)
    return Rest(shared, relations, frozenset.intersection(*(rest.hidden for rest in rests)))


def no_keys() -> frozenset[Key]:
    return frozenset()


class Frame(msgspec.Struct):
    columns: dict[str, Value]
    rows: Rows
    row_inputs: Inputs = NOTHING
    rest: Rest | None = None
    keys: Callable[[], frozenset[Key]] = no_keys
    """Lazy, because the keys of a parent take a parse to find and only some joins ask."""
    order: Value | None = None
    """The order that a subquery leaves its rows in, which an outer LIMIT or list aggregate inherits."""
    relations: frozenset[str] = frozenset()
    """The parents that its columns come from, to say where a missing one was looked for."""
    repeated: str | None = None
    """A name that its select list gives twice."""

    def values(self) -> list[Value]:
        return [*self.columns.values(), *([self.rest.whole()] if self.rest else [])]

    def decided_by(self, label: object, values: Sequence[Value], ordered: bool = True) -> "Frame":
        """The same columns over rows that some operation derives from these."""
        operation = combine(label, values, ordered=ordered)
        leaves = MADE_UP if self.rows.leaves == frozenset() else self.rows.leaves
        rows = Rows(hash((self.rows, operation.fingerprint)), leaves=leaves)
        return replace(self, rows=rows, row_inputs=self.row_inputs | operation.inputs)

    def grouped_by(self, values: Iterable[Value]) -> "Frame":
        distinct = {value.fingerprint: value for value in values}
        keys = frozenset([frozenset(distinct)])
        return replace(self.decided_by("group", list(distinct.values()), ordered=False), keys=lambda: keys)

    def with_keys(self, more: Iterable[Key]) -> "Frame":
        known, added = self.keys, frozenset(more)
        return replace(self, keys=lambda: known() | added)


def base_name(name: str) -> str:
    return name.partition(REPEAT)[0]


def named(pairs: Sequence[tuple[str, Value]], renames_repeats: bool) -> dict[str, Value]:
    """Columns by name. DuckDB renames a repeated one; elsewhere it stays, and is ambiguous."""
    columns = dict(pairs)
    if len(columns) == len(pairs):
        return columns
    columns, counts = {}, dict.fromkeys(columns, 0)
    for name, value in pairs:
        free = name
        while free in columns:
            counts[name] += 1
            free = f"{name}{'_' if renames_repeats else REPEAT}{counts[name]}"
        columns[free] = value
    return columns
