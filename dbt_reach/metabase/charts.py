"""Where the settings of a chart or a dashboard tile name the columns of a card's result."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

Rename = Callable[[str], str]

_AXES = frozenset(
    {"graph.dimensions", "graph.metrics", "scatter.bubble", "pie.dimension", "pie.metric", "scalar.field"}
    | {"funnel.dimension", "funnel.metric", "sankey.source", "sankey.target", "sankey.value", "progress.value"}
    | {"map.latitude_column", "map.longitude_column", "map.metric_column", "map.metric", "map.dimension"}
    | {"table.pivot_column", "table.cell_column"}
)
_PIVOT = "pivot_table.column_split"
_GRAPHS = ("area", "bar", "boxplot", "combo", "funnel", "line", "row", "scatter", "smartscalar", "waterfall")
_LINK_TEXTS = ("linkTemplate", "linkTextTemplate", "link_url", "link_text")
_COLUMN_IN_LINK = re.compile(r"(?<=\{\{)[^{}]+(?=\}\})")


def drawn_columns(settings: Any, display: str | None) -> list[str]:
    """The columns that the chart draws, or that a click on it passes on."""
    found: dict[str, None] = {}

    def note(name: str) -> str:
        found[name] = None
        return name

    for key, value in settings.items() if isinstance(settings, dict) else ():
        is_axis = (key in _AXES or key == _PIVOT) and _is_shown(key, display)
        if is_axis or key == "click_behavior":
            _setting(key, value, note)
        elif key == "column_settings" and isinstance(value, dict):
            for own in value.values():
                with_columns_renamed(own, note)
    return list(found)


def with_columns_renamed(settings: Any, rename: Rename) -> Any:
    if not isinstance(settings, dict):
        return settings
    return {key: _setting(key, value, rename) for key, value in settings.items()}


def json_in(text: Any) -> Any:
    """Some keys and ids are JSON in a string, such as `["name","total"]`. None for any other value."""
    if isinstance(text, str) and text.startswith('["'):
        with suppress(json.JSONDecodeError, RecursionError):
            return json.loads(text)
    return None


def with_json_text_changed(text: Any, change: Callable[[Any], Any]) -> Any:
    """Written as the front end writes it, since that compares them as text."""
    if (value := json_in(text)) and (changed := change(value)) != value:
        return json.dumps(changed, separators=(",", ":"), ensure_ascii=False)
    return text


def _is_shown(key: str, display: str | None) -> bool:
    """A card keeps the settings of every kind of chart that it has ever been."""
    chart = key.partition(".")[0].removesuffix("_table")
    return display is None or chart in display or (chart == "graph" and display in _GRAPHS)


def _setting(key: str, value: Any, rename: Rename) -> Any:
    if key in _AXES:
        return _names(value, rename)
    if key in _LINK_TEXTS and isinstance(value, str):
        return _COLUMN_IN_LINK.sub(lambda found: rename(found[0]), value)
    if isinstance(value, dict):
        return _map_setting(key, value, rename)
    if isinstance(value, list):
        return [_list_entry(key, entry, rename) for entry in value]
    return value


def _map_setting(key: str, value: dict[str, Any], rename: Rename) -> Any:
    match key:
        case "pivot_table.column_split":
            return {part: _names(names, rename) for part, names in value.items()}
        case "column_settings":
            return {_column_key(column, rename): with_columns_renamed(own, rename) for column, own in value.items()}
        case "series_settings":
            return {rename(series): own for series, own in value.items()}
        case "click_behavior":
            return with_columns_renamed(value, rename)
        case "parameterMapping":
            return {target: _click_mapping(mapping, rename) for target, mapping in value.items()}
    return value


def _list_entry(key: str, entry: Any, rename: Rename) -> Any:
    match key, entry:
        case "table.columns", {"name": str(name), "key": column}:
            return entry | {"name": rename(name), "key": _column_key(column, rename)}
        case "table.columns", {"name": str(name)}:
            return entry | {"name": rename(name)}
        case "table.column_formatting", {"columns": names}:
            return entry | {"columns": _names(names, rename)}
        case "graph.tooltip_columns", _:
            return _column_key(entry, rename)
    return entry


def _click_mapping(mapping: Any, rename: Rename) -> Any:
    match mapping:
        case {"source": {"type": "column", "id": str(name)} as source}:
            return mapping | {"source": source | {"id": rename(name)}}
    return mapping


def _names(value: Any, rename: Rename) -> Any:
    if isinstance(value, list):
        return [rename(name) if isinstance(name, str) else name for name in value]
    return rename(value) if isinstance(value, str) else value


def _column_key(text: Any, rename: Rename) -> Any:
    def renamed(key: Any) -> Any:
        match key:
            case ["name", str(name)]:
                return ["name", rename(name)]
        return key

    return with_json_text_changed(text, renamed)
