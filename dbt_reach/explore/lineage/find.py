"""Turns what someone typed after `--node` into an item or one of its columns."""

import re
from collections.abc import Mapping
from difflib import get_close_matches

from dbt_reach.core.errors import ReachError
from dbt_reach.core.graph import EVERY_COLUMN, Input
from dbt_reach.dbt.typed_names import column_readings, find_column, relation_names
from dbt_reach.explore.lineage.items import Item, Items

_SUGGESTIONS = 5


def find(items: Items, text: str, given_as: str = "--node ") -> Input:
    text = text.strip()
    names = _names(items)
    if id := names.get(text) or names.get(text.lower()):
        return id, EVERY_COLUMN
    relations = {name: id for name, id in names.items() if id in items.project.relations}
    for id, column in column_readings(text, relations):
        if found := find_column(items.schemas, id, column):
            return id, found
    raise ReachError(f"{given_as}{text!r} was not found. {_advice(items, text, relations)}")


def _names(items: Items) -> dict[str, str]:
    """Every accepted spelling. Later ones win, so an exact name comes before a lower-cased one."""
    exact = {id: id for id in items.listed}
    exact |= {consumer.id: id for id, consumer in items.consumers.items() if consumer.id != consumer.name}
    exact |= {item.name: id for id, item in items.listed.items()} | relation_names(items.project)
    return {name.lower(): id for name, id in exact.items()} | exact


def _advice(items: Items, text: str, relations: Mapping[str, str]) -> str:
    for id, column in column_readings(text, relations):
        columns = items.columns(id)
        if close := get_close_matches(column.lower(), columns, _SUGGESTIONS):
            return f"Did you mean {', '.join(f'{items[id].name}.{name}' for name in close)}?"
        return f"{items[id].name} has the columns {', '.join(columns)}."
    if text.startswith("metabase.") and not items.bi:
        return "Cards and dashboards come from a snapshot: give it with --metabase."
    if any(re.fullmatch(rf"{re.escape(label)}\.(card|dashboard)\.\d+", text) for label in items.bi):
        return "The snapshot lacks it: it may be newer, archived, on another database or hidden from the API key."
    visible = [item for item in items.listed.values() if item.kind != "test"]
    if close := _similar_names(text, visible):
        return f"Did you mean {', '.join(close)}?"
    examples = {item.kind: item.name for item in reversed(visible)}
    kinds = ", ".join(f"{kind.replace('_', ' ')} ({name})" for kind, name in sorted(examples.items()))
    return f"Give a column as MODEL.COLUMN, a dbt unique id, or the name of one of: {kinds}."


def _similar_names(text: str, visible: list[Item]) -> list[str]:
    close = [item.name for item in visible if item.title.lower() == text.lower()][:_SUGGESTIONS]
    close = close or get_close_matches(text.lower(), [item.name for item in visible], _SUGGESTIONS, cutoff=0.7)
    if not close and "." in text:
        relation, _, column = text.rpartition(".")
        tables = [item.name for item in visible if item.has_columns]
        close = [f"{name}.{column}" for name in get_close_matches(relation.lower(), tables, _SUGGESTIONS, cutoff=0.7)]
    return close
