import json

import yaml

from tests.lineage.shop import build, run, snapshot
from tests.projects import artifacts, catalog_entry, write


def records(folder, *arguments):
    found = [json.loads(line) for line in run("entities", folder, *arguments).stdout.splitlines()]
    return {record["entity"]["urn"]: record for record in found}


def test_a_model_has_catalog_types_documentation_and_edges(tmp_path):
    model = {
        "sql": "select id, name from {{ source('raw', 'customers') }}",
        "meta": {"owner": "growth"},
        "columns": {"name": {"description": "As typed", "data_type": "string"}, "old": {}},
    }
    manifest, catalog = artifacts({"people": model}, adapter="snowflake")
    catalog["nodes"]["model.shop.people"] = catalog_entry("ID NUMBER, NAME TEXT")
    record = records(write(tmp_path, manifest, catalog), "--scope", "s")["urn:dbt:s:model:model.shop.people"]
    source = "urn:dbt:s:source:source.shop.raw.customers"
    assert [(edge["type"], edge["target_urn"]) for edge in record["edges"]] == [
        ("derived_from", source),
        ("owned_by", "urn:dbt:s:user:growth"),
    ]
    assert record["entity"]["properties"]["columns"] == [
        {"name": "ID", "data_type": "NUMBER"},
        {"name": "name", "data_type": "TEXT", "description": "As typed"},
        {"name": "old"},
    ]
    assert record["entity"]["properties"]["column_lineage"]["ID"] == [{"urn": source, "column": "ID"}]


def test_records_are_sorted_and_every_dependency_has_one(tmp_path):
    found = records(build(tmp_path), "--metabase", snapshot(tmp_path))
    edges = [edge for record in found.values() for edge in record.get("edges", ()) if edge["type"] == "derived_from"]
    assert list(found) == sorted(found)
    assert {edge["target_urn"] for edge in edges} <= found.keys()
    through_a_card = [edge["target_urn"] for edge in edges if edge["source_urn"] == "urn:metabase:shop:collection:2"]
    assert through_a_card == ["urn:dbt:shop:model:model.shop.fct_orders"]


def test_yaml_holds_the_same_records(tmp_path):
    listed = yaml.safe_load(run("entities", build(tmp_path), "--format", "yaml").stdout)
    assert listed == list(records(tmp_path).values())
