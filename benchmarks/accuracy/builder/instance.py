"""Turns a set's metabase.yml into the objects that the Metabase API returns."""

from __future__ import annotations

import uuid
from typing import Any

from .execute import Result
from .mbql5 import Converter
from .synced import DATABASE_ID, STAMPS, Json, Synced, base_type, title
from .twins import TAG, referenced_card

OTHER_DATABASE_ID = 3
COMMON = {"description": None, "archived": False, "creator_id": 1, **STAMPS}
UNSHARED = {"public_uuid": None, "enable_embedding": False, "moderation_reviews": []}


def template_tags(card: Json, spec: Json, synced: Synced) -> Json:
    tags = {}
    for name in TAG.findall(card["sql"]):
        tag: Json = {"id": str(uuid.uuid5(uuid.NAMESPACE_OID, name)), "name": name, "display-name": title(name)}
        if name.startswith("#"):
            tag |= {"type": "card", "card-id": referenced_card(name)}
        elif name.startswith("snippet:"):
            wanted = name.removeprefix("snippet:").strip()
            snippet_id = next(i for i, s in spec["snippets"].items() if s["name"] == wanted)
            tag |= {"type": "snippet", "snippet-name": wanted, "snippet-id": snippet_id}
        elif field := card["tags"][name].get("field"):
            tag |= {
                "type": "dimension",
                "dimension": ["field", synced.fields[field]["id"], None],
                "widget-type": "string/=",
            }
        else:
            tag |= {"type": card["tags"][name]["type"]}
        tags[name] = tag
    return tags


def legacy_query(card: Json, spec: Json, synced: Synced) -> Json:
    database = OTHER_DATABASE_ID if card.get("other_database") else DATABASE_ID
    if "sql" in card:
        native = {"query": card["sql"], "template-tags": template_tags(card, spec, synced)}
        return {"database": database, "type": "native", "native": native}
    return {"database": database, "type": "query", "query": synced.resolve(card["mbql"])}


def sources(card: Json, spec: Json) -> tuple[str | None, int | None]:
    """The table at the bottom of a query-builder card, and the card it starts from."""
    query = card.get("mbql")
    if query is None:
        return None, None
    while "source-query" in query:
        query = query["source-query"]
    if query["source-table"].startswith("$$"):
        return query["source-table"][2:], None
    parent = int(query["source-table"].removeprefix("card__"))
    return sources(spec["cards"][parent], spec)[0], parent


def result_metadata(result: Result, table: str | None, synced: Synced) -> list[Json]:
    columns = []
    for name, database_type in result.types.items():
        kind = base_type(database_type)
        column = {"name": name, "display_name": title(name), "base_type": kind, "effective_type": kind}
        if field := synced.fields.get(f"{table}.{name}"):
            column |= {"id": field["id"], "table_id": field["table_id"], "field_ref": ["field", field["id"], None]}
        else:
            column |= {"field_ref": ["field", name, {"base-type": kind}]}
        columns.append(column)
    return columns


def card_object(card_id: int, spec: Json, synced: Synced, result: Result) -> Json:
    card = spec["cards"][card_id]
    query = legacy_query(card, spec, synced)
    table, parent = sources(card, spec)
    homes = [d["collection"] for d in spec["dashboards"].values() if card_id in d["cards"]]
    return {
        "id": card_id, "name": card["name"], "type": card.get("type", "question"), "display": "table",
        "database_id": query["database"], "table_id": table and synced.tables[table]["id"], "source_card_id": parent,
        "query_type": query["type"], "collection_id": homes[0] if homes else None, "dashboard_id": None,
        "dataset_query": Converter(card_id).query(query) if card.get("shape") == "mbql5" else query,
        "result_metadata": result_metadata(result, table, synced), "parameters": [], "parameter_mappings": [],
        "visualization_settings": {}, "view_count": card_id * 37 % 200, "last_used_at": STAMPS["updated_at"],
        **COMMON, **UNSHARED,
    }  # fmt: skip


def mapping_target(mapping: Json, spec: Json, synced: Synced) -> list[Any]:
    if "target" in mapping:
        return ["dimension", synced.resolve(mapping["target"]), {"stage-number": 0}]
    is_field_filter = "field" in spec["cards"][mapping["card"]]["tags"][mapping["tag"]]
    return ["dimension" if is_field_filter else "variable", ["template-tag", mapping["tag"]]]


def dashboard_object(dashboard_id: int, spec: Json, synced: Synced) -> Json:
    """`series` holds card ids here; the server puts the cards themselves in."""
    dashboard = spec["dashboards"][dashboard_id]
    mappings = [
        {"parameter_id": f"{dashboard_id:04x}{n:04x}", "card_id": m["card"], "target": mapping_target(m, spec, synced)}
        for n, m in enumerate(dashboard.get("filters", []))
    ]
    dashcards = []
    for n, tile in enumerate(dashboard["cards"]):
        shown = tile if isinstance(tile, list) else [tile]
        text = {"virtual_card": {"name": None, "display": "text", "dataset_query": {}}, "text": "Updated every night."}
        dashcards.append({
            "id": dashboard_id * 100 + n, "dashboard_id": dashboard_id, "card_id": None if tile == "text" else shown[0],
            "series": shown[1:], "parameter_mappings": [m for m in mappings if m["card_id"] in shown],
            "visualization_settings": text if tile == "text" else {}, "dashboard_tab_id": None, "action_id": None,
            "row": 6 * n, "col": 0, "size_x": 12, "size_y": 6, **STAMPS,
        })  # fmt: skip
    parameters = [
        {"id": m["parameter_id"], "name": f"Filter {n}", "slug": f"filter_{n}", "type": "category"}
        for n, m in enumerate(mappings, 1)
    ]
    return {
        "id": dashboard_id, "name": dashboard["name"], "collection_id": dashboard["collection"], "tabs": [],
        "parameters": parameters, "dashcards": dashcards, "view_count": dashboard_id * 53 % 300,
        "last_viewed_at": STAMPS["updated_at"], **COMMON, **UNSHARED,
    }  # fmt: skip


def both_shapes(item_id: int, legacy: Json) -> Json:
    return {"legacy": legacy, "mbql5": Converter(item_id).query(legacy)}


def build_instance(spec: Json, synced: Synced, results: dict[str, Result], engine: str) -> Json:
    databases = [
        {"id": i, "name": title(name), "engine": engine, "is_sample": False,
         "details": {"dbname": name} | ({"database_file": f"{name}.duckdb"} if engine == "duckdb" else {}), **STAMPS}
        for i, name in ((DATABASE_ID, "warehouse"), (OTHER_DATABASE_ID, "old_warehouse"))
    ]  # fmt: skip
    segments = []
    for i, segment in spec["segments"].items():
        definition = synced.resolve(segment["definition"])
        segments.append(
            {"id": i, **segment, "definition": definition, "table_id": definition["source-table"], **COMMON}
        )
    return {
        "databases": databases,
        "tables": list(synced.tables.values()),
        "collections": [
            {"id": i, "name": name, "slug": name.lower(), "location": "/", "personal_owner_id": None, "archived": False}
            for i, name in spec["collections"].items()
        ],
        "snippets": [{"id": i, **snippet, "collection_id": None, **COMMON} for i, snippet in spec["snippets"].items()],
        "segments": segments,
        "cards": [card_object(i, spec, synced, results.get(f"card:{i}", Result())) for i in spec["cards"]],
        "dashboards": [dashboard_object(i, spec, synced) for i in spec["dashboards"]],
        "shapes": {
            "cards": {i: both_shapes(i, legacy_query(card, spec, synced)) for i, card in spec["cards"].items()},
            "segments": {
                s["id"]: both_shapes(s["id"], {"database": DATABASE_ID, "type": "query", "query": s["definition"]})
                for s in segments
            },
        },
    }
