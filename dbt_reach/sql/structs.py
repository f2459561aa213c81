"""Keeps apart the fields of a struct that a query built, as it passes through arrays, branches, casts and unions."""

from collections.abc import Sequence

from dbt_reach.core import column_types as types
from dbt_reach.sql.type_inference import common_type
from dbt_reach.sql.values import NOTHING, NULL, Rest, Value, combine, field_names, field_of, name_as_data

_LONGEST_TYPE = 50_000
"""A larger struct is followed as a whole: one made of two copies of another doubles at each step."""


def struct(fields: list[tuple[str, Value]], rest: Rest | None = None) -> Value:
    """Names are data here, as in `to_json(t)`."""
    parts = [value for _, value in fields] + ([rest.whole()] if rest else [])
    whole = combine(("struct", *(name_as_data(name, value) for name, value in fields)), parts, types.STRUCT)
    by_name = {name.lower(): value for name, value in fields}
    type = f"struct<{', '.join(f'`{name}` {value.type}' for name, value in by_name.items())}>"
    if not rest and len(type) <= _LONGEST_TYPE:
        whole.fields, whole.type = by_name, type
    return whole


def part_of(whole: Value, label: object, options: Sequence[Value], by_name: bool = False) -> Value:
    """A piece of `whole` whose value is one of `options`. The rest of the whole decides it without being part of it."""
    sources = NOTHING.union(*[option.sources for option in options])
    part = Value(hash((whole.fingerprint, label)), common_type(options), sources, whole.inputs)
    return with_fields(part, options, by_name)


def with_fields(whole: Value, options: Sequence[Value], by_name: bool = False) -> Value:
    """Gives fields to a value that is one of `options`. DuckDB lines structs up `by_name`, the others by position."""
    if not any(option.fields for option in options):
        return whole
    options = [option for option in options if option.fingerprint != NULL.fingerprint]
    naming = options if by_name else options[:1]
    if all(option.fields for option in naming):
        names = dict.fromkeys(name for option in naming for name in option.fields or ())
        columns = zip(*(_lined_up(option, list(names), by_name) for option in options), strict=True)
        whole.fields = {name: part_of(whole, name, parts, by_name) for name, parts in zip(names, columns, strict=True)}
    return whole


def _lined_up(value: Value, names: list[str], by_name: bool) -> list[Value]:
    if not value.fields:
        return [Value(value.fingerprint, None, value.sources)] * len(names)
    if by_name and not value.fields.keys().isdisjoint(names):
        return [value.fields.get(name, NULL) for name in names]
    return [*value.fields.values(), *[NULL] * len(names)][: len(names)]


def with_cast_fields(cast: Value, operand: Value, by_name: bool) -> Value:
    declared = types.fields_of(types.element_of(cast.type) or cast.type)
    if operand.fields and declared:
        cast.fields = {}
        for (name, type), field in zip(declared.items(), _lined_up(operand, list(declared), by_name), strict=True):
            cast.fields[name] = Value(hash((cast.fingerprint, name)), type, field.sources, cast.inputs)
    return cast


def element(array: Value, rows: Value) -> Value:
    """What UNNEST makes of an array."""
    value = combine(("element", rows.fingerprint), [array], types.element_of(array.type))
    if array.fields:
        value.fields = {name: part_of(value, name, [field]) for name, field in array.fields.items()}
    return value


def listed_fields(value: Value) -> list[tuple[str, Value]]:
    return [(name, field_of(value, name)) for name in field_names(value) or ()]


def field_at(value: Value, index: int) -> Value:
    fields = listed_fields(value)
    whole = combine(("field at", index), [value])
    return part_of(whole, index, [fields[index][1]]) if 0 <= index < len(fields) else whole
