"""The SQL that Metabase would run for each card and each dashboard filter."""

from __future__ import annotations

import json
import re
from typing import Any

TAG = re.compile(r"\{\{\s*(.+?)\s*\}\}")


def literal(tag: dict[str, Any]) -> str:
    value = tag["value"]
    if not isinstance(value, str):
        return json.dumps(value)
    return f"date '{value}'" if tag.get("type") == "date" else f"'{value}'"


def referenced_card(tag_name: str) -> int:
    return int(tag_name[1:].split("-")[0])


def expand(sql: str, tags: dict[str, Any], spec: dict[str, Any], schemas: dict[str, str]) -> str:
    """Fill every template tag and switch every optional clause on."""

    def fill(match: re.Match[str]) -> str:
        name = match[1]
        if name.startswith("#"):
            return f"(\n{card_twin(referenced_card(name), spec, schemas)}\n)"
        if name.startswith("snippet:"):
            wanted = name.removeprefix("snippet:").strip()
            return next(s["content"] for s in spec["snippets"].values() if s["name"] == wanted)
        if "field" in tags[name]:
            table, column = tags[name]["field"].split(".")
            return f'"{schemas[table]}"."{table}"."{column}" = {literal(tags[name])}'
        return literal(tags[name])

    return TAG.sub(fill, sql).replace("[[", "").replace("]]", "").strip().rstrip(";")


def check_twin(mbql: Any, twin: str) -> str:
    """A twin must name every table and column that its MBQL names."""
    for reference in re.findall(r"[$^<][\w.]+", json.dumps(mbql)):
        for name in reference[1:].split("."):
            if not re.search(rf"\b{name}\b", twin):
                raise ValueError(f"twin lacks {name}: {twin}")
    return twin


def card_twin(card_id: int, spec: dict[str, Any], schemas: dict[str, str]) -> str:
    card = spec["cards"][card_id]
    if "sql" in card:
        return expand(card["sql"], card.get("tags", {}), spec, schemas)
    return check_twin(card["mbql"], expand(card["twin"], {}, spec, schemas))


def all_twins(spec: dict[str, Any], schemas: dict[str, str]) -> dict[str, str]:
    """A filter wired to a template tag needs no twin: the card's own has every tag active."""
    twins = {
        f"card:{i}": card_twin(i, spec, schemas) for i, card in spec["cards"].items() if not card.get("other_database")
    }
    for i, dashboard in spec["dashboards"].items():
        for n, mapping in enumerate(dashboard.get("filters", [])):
            if "target" in mapping:
                named = [mapping["target"], spec["cards"][mapping["card"]]["mbql"]]
                twins[f"filter:{i}:{n}"] = check_twin(named, expand(mapping["twin"], {}, spec, schemas))
    return twins
