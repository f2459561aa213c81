"""Rewrites the places in Metabase's JSON that refer to a field or a table by its id, in either query format."""

from collections.abc import Callable, Iterator
from typing import Any

from dbt_reach.metabase.charts import json_in, with_json_text_changed
from dbt_reach.metabase.migrate.plan import text_differences
from dbt_reach.metabase.migrate.results import NewNames
from dbt_reach.metabase.migrate.successors import Successors
from dbt_reach.metabase.replies import Json

_FIELD_KEYS = ("source-field", "field-id", "fk-field-id", "checkpoint-filter-field-id", "fk_target_field_id")
_TABLE_KEYS = ("source-table", "table-id", "table_id")
_DESCRIPTIONS = ("source-metadata", "lib/stage-metadata")


def with_new_ids(value: Any, successors: Successors, in_texts: bool = False) -> Any:
    """A copy. `in_texts` is for chart settings, whose keys and ids can be JSON in a string."""

    def rewritten(part: Any) -> Any:
        if isinstance(part, list):
            items = [rewritten(item) for item in part]
            if (at := key_position(items)) and _is_id(items[at]):
                items[at] = successors.field(items[at])
            return items
        if isinstance(part, dict):
            return {rewritten(key): entry(key, item) for key, item in part.items()}
        return with_json_text_changed(part, rewritten) if in_texts else part

    def entry(key: str, item: Any) -> Any:
        if key in _FIELD_KEYS and _is_id(item):
            return successors.field(item)
        return successors.table(item) if key in _TABLE_KEYS and _is_id(item) else rewritten(item)

    return rewritten(value)


def with_new_names(value: Any, rename: Callable[[str], str]) -> Any:
    """A copy, in which each reference by name to one result's columns has the new name."""

    def rewritten(part: Any) -> Any:
        if isinstance(part, list):
            items = [rewritten(item) for item in part]
            if (at := key_position(items)) and isinstance(items[at], str):
                items[at] = rename(items[at])
            return items
        if isinstance(part, dict):
            return {rewritten(key): rewritten(item) for key, item in part.items()}
        return with_json_text_changed(part, rewritten)

    return rewritten(value)


def with_new_columns(columns: Any, names: NewNames, successors: Successors) -> Any:
    """A card's saved columns, which on a model hold what people wrote about each."""
    if not isinstance(columns, list):
        return columns
    present = {str(column.get("name")).lower() for column in columns if isinstance(column, dict)}

    def rewritten(column: Json) -> Json:
        name = str(column.get("name"))
        new_name = name if names.is_ambiguous else names.by_old.get(name.lower(), name)
        if new_name.lower() in present and new_name.lower() not in names.by_old:
            return column  # it has run while both names exist
        column = with_new_names(with_new_ids(column, successors), lambda old: new_name if old == name else old)
        if _is_id(column.get("id")):
            column["id"] = successors.field(column["id"])
        return column | {"name": new_name} if new_name != name else column

    return [rewritten(column) if isinstance(column, dict) else column for column in columns]


def key_position(clause: list[Any]) -> int | None:
    """Where a reference to a column has its id or name; None for any other list."""
    match clause:
        case ["field", dict() | None, int() | str()]:
            return 2
        case ["field" | "field-id", int()] | ["field", int() | str(), dict() | None]:
            return 1
    return None


def options_of(reference: list[Any]) -> Json:
    return next((part for part in reference[1:] if isinstance(part, dict)), {})


def own_references(value: Any) -> Iterator[list[Any]]:
    """The references to columns in a stage or a clause, but not those in the queries that it reads from."""
    if isinstance(value, dict):
        for key, item in value.items():
            if key not in ("source-query", "stages", *_DESCRIPTIONS):
                yield from own_references(item)
    elif isinstance(value, list):
        if key_position(value):
            yield value
        else:
            for item in value:
                yield from own_references(item)


def describe(before: Any, after: Any, successors: Successors) -> list[str]:
    """The differences between two values of one shape, as lines for people."""
    lines: list[str] = []
    for place, old, new in dict.fromkeys(_differences(before, after, successors)):
        if place in ("native", "query"):
            lines += text_differences(old, new)
        else:
            lines += [f"- {place}: {old}", f"+ {place}: {new}"]
    return lines


def _differences(before: Any, after: Any, successors: Successors, place: str = "") -> Iterator[tuple[str, str, str]]:
    """The key that holds each, what was there, and what is."""
    if before == after or place in _DESCRIPTIONS:
        return
    if (old_json := json_in(before)) and (new_json := json_in(after)):
        yield from _differences(old_json, new_json, successors, place)
    elif isinstance(before, list) and isinstance(after, list) and (at := key_position(before)):
        yield place, _reference(before, at, successors), _reference(after, at, successors)
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for old, new in zip(before, after, strict=True):
            yield from _differences(old, new, successors, place)
    elif isinstance(before, dict) and isinstance(after, dict) and len(before) == len(after):
        for (old_key, old), (new_key, new) in zip(before.items(), after.items(), strict=True):
            yield from _differences(old_key, new_key, successors, place)
            yield from _differences(old, new, successors, old_key)
    else:
        yield place, _value(before, place, successors), _value(after, place, successors)


def _value(value: Any, key: str, successors: Successors) -> str:
    if value is None:
        return "none"
    if key in _FIELD_KEYS:
        return successors.label(value)
    return successors.table_label(value) if key in _TABLE_KEYS else str(value)


def _reference(reference: list[Any], at: int, successors: Successors) -> str:
    key, options = reference[at], options_of(reference)
    text = successors.label(key) if _is_id(key) else key
    via = options.get("source-field")
    return f"{text} through {options.get('source-field-name') or successors.label(via)}" if via else text


def _is_id(value: Any) -> bool:
    return type(value) is int
