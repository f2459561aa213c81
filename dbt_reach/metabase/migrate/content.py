"""Reads and writes the part of an object that a migration touches, and tells whether two such parts are the same."""

from collections.abc import Iterable
from typing import Any

from dbt_reach.metabase.client import Client
from dbt_reach.metabase.mbql import nested
from dbt_reach.metabase.migrate.plan import Subject
from dbt_reach.metabase.replies import Json

ROUTES = {
    "card": "card",
    "dashboard": "dashboard",
    "field": "field",
    "measure": "measure",
    "segment": "segment",
    "snippet": "native-query-snippet",
}
SAVED_COLUMNS = "result_metadata"
"""Metabase works these out again when it likes, so they are sent and never compared."""

_ADDED_TO_TILES = ("action", "card", "collection_authority_level", "created_at", "updated_at")
_DERIVED = ("base-type", "effective-type", "ident", "info", "source-metadata")
_DERIVED_PREFIXES = ("lib/", "lib.", "metabase.")
_MEANINGFUL = ("lib/expression-name",)


def read(client: Client, subject: Subject, keys: Iterable[str]) -> Json | None:
    """None if it is gone."""
    whole = client.find(f"{ROUTES[subject.kind]}/{subject.id}", dict, absent=[404])
    return None if whole is None else part_of(whole, keys)


def write(client: Client, subject: Subject, content: Json) -> None:
    reason = {"revision_message": "dbt-reach migrate"} if subject.kind in ("segment", "measure") else {}
    client.put(f"{ROUTES[subject.kind]}/{subject.id}", content | reason)


def part_of(whole: Json, keys: Iterable[str]) -> Json:
    """In the form in which Metabase takes it back."""
    part = {key: whole.get(key) for key in keys}
    if "dashcards" in part:
        part["dashcards"] = sorted(map(_tile, part["dashcards"] or ()), key=lambda tile: tile["id"])
    if "tabs" in part:
        part["tabs"] = [{"id": tab["id"], "name": tab.get("name")} for tab in part["tabs"] or ()]
    return part


def is_same(one: Json, other: Json) -> bool:
    return bool(_comparable(one) == _comparable(other))


def holds(saved: Json, sent: Json) -> bool:
    """Whether all that was sent is there. Metabase may add defaults."""
    return _holds(_comparable(saved), _comparable(sent))


def _tile(tile: Json) -> Json:
    kept = {key: value for key, value in tile.items() if key not in _ADDED_TO_TILES}
    return kept | {"series": [{"id": card["id"]} for card in tile.get("series") or ()]}


def _comparable(content: Json) -> Any:
    """Without what Metabase derives. It can make up new uuids each time that it serves a query."""
    stages = (part for part in nested(content) if isinstance(part, dict) and isinstance(part.get("aggregation"), list))
    positions = {
        str(clause[1].get("lib/uuid")): f"aggregation {position}"
        for stage in stages
        for position, clause in enumerate(stage["aggregation"])
        if isinstance(clause, list) and clause[1:] and isinstance(clause[1], dict) and "lib/uuid" in clause[1]
    }

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            entries = ((key, plain(item)) for key, item in value.items() if not _is_derived(key))
            return {key: item for key, item in entries if item is not None} or None
        if isinstance(value, list):
            return [plain(item) for item in value] or None
        return positions.get(value, value) if isinstance(value, str) else value

    if content.keys() == {SAVED_COLUMNS}:
        return [column.get("name") for column in content[SAVED_COLUMNS] or ()]
    return plain({key: value for key, value in content.items() if key != SAVED_COLUMNS})


def _is_derived(key: str) -> bool:
    return key in _DERIVED or key.endswith("-idents") or (key.startswith(_DERIVED_PREFIXES) and key not in _MEANINGFUL)


def _holds(saved: Any, sent: Any) -> bool:
    if isinstance(saved, dict) and isinstance(sent, dict | None):
        return all(_holds(saved.get(key), value) for key, value in (sent or {}).items())
    if isinstance(saved, list) and isinstance(sent, list):
        return len(saved) == len(sent) and all(map(_holds, saved, sent))
    return bool(saved == sent)
