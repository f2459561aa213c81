"""A time counts only if the answer is right."""

import json
import sys
from pathlib import Path


def _require(what: str, found: set, at_least: set, at_most: set) -> None:
    if not at_least <= found <= at_most:
        sys.exit(f"wrong {what}: {len(at_least - found)} missing, {len(found - at_most)} unexpected")


def _edges(document: dict) -> set:
    return {
        (id, name.lower(), parent["unique_id"], parent["column"].lower())
        for id, node in document["nodes"].items()
        for name, parents in node["columns"].items()
        for parent in parents
    }


def check_columns(folder: Path, output: bytes) -> None:
    expected = _edges(json.loads((folder / "columns.json").read_bytes()))
    _require("column edges", _edges(json.loads(output)), expected, expected)


def check_impact(folder: Path, pull_request: str, output: bytes) -> None:
    """Everything that a changed value flows into, nothing that is not downstream, and exactly what breaks."""
    report, truth = json.loads(output), json.loads((folder / "summary.json").read_bytes())[pull_request]
    edited = {edit["unique_id"] for edit in truth.pop("edited")}
    ids = {key: set(values) for key, values in truth.items()}
    models = {node["unique_id"] for node in report["nodes"] if node["kind"] == "model"}
    _require("changes", {change["unique_id"] for change in report["changes"]}, edited, ids["models_downstream"])
    _require("models", models, ids["models_reached_by_value"], ids["models_downstream"])
    _require("cards", {card["id"] for card in report["cards"]}, ids["cards_reached_by_value"], ids["cards_downstream"])
    for key, expected in (("cards", ids["cards_broken"]), ("exposures", ids["dashboards_broken"])):
        _require(f"broken {key}", {int(i["id"]) for i in report[key] if i["effect"] == "breaks"}, expected, expected)
