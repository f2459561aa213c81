"""The Metabase extract on real recordings, and on real artifacts from nine warehouses."""

import gzip
import json
from itertools import chain
from pathlib import Path

import pytest

from dbt_reach import api
from dbt_reach.core.graph import Precision
from dbt_reach.dbt.project import load_project
from tests import projects
from tests.metabase import instances as mb

SHARED = Path(__file__).parents[3] / "shared"
RECORDINGS = SHARED / "metabase" / "recordings"
WAREHOUSES = {
    "bigquery": ("bigquery-cloud-sdk", "project-id"),
    "clickhouse": ("clickhouse", None),
    "databricks": ("databricks", "catalog"),
    "duckdb": ("duckdb", "database_file"),
    "postgres": ("postgres", "dbname"),
    "redshift": ("redshift", "db"),
    "snowflake": ("snowflake", "db"),
    "sqlserver": ("sqlserver", "db"),
    "trino": ("starburst", "catalog"),
}


def read(path):
    return json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())


def each(folder, pattern):
    return [read(path) for path in sorted(folder.glob(pattern))]


def replay(project, cards, dashboards, tables, databases, version="v0.50.0"):
    """Serves the recorded objects exactly as they are."""
    routes = {"session/properties": {"version": {"tag": version}}, "card": cards, "dashboard": dashboards}
    routes |= {f"dashboard/{dashboard['id']}": dashboard for dashboard in dashboards}
    for database in databases:
        own = [table for table in tables if table.get("db_id", 2) == database["id"]]
        routes[f"database/{database['id']}/metadata"] = database | {"tables": own}
    ids = [database["id"] for database in databases]
    return mb.snapshot_of(mb.instance(tables=[]), project, routes=routes, database_ids=ids)


def recorded(folder, project):
    root = RECORDINGS / "dbt-metabase" / folder / "api"
    database = read(root / "database" / "2" / "metadata.json")
    return replay(project, each(root, "card/*.json"), each(root, "dashboard/*.json"), database["tables"], [database])


def without(manifest, model, kept):
    """The manifest, with a model cut down to these columns."""
    head = json.loads(json.dumps(manifest))
    node = next(node for node in head["nodes"].values() if node["name"] == model)
    node["compiled_code"] = f"select {', '.join(kept)} from (\n{node['compiled_code']}\n) as whole"
    node["raw_code"] = f"-- narrowed\n{node['raw_code']}"
    return head


def test_both_query_formats_read_the_same():
    project = load_project(RECORDINGS / "dbt-metabase" / "manifest.json")
    old, new = (recorded(folder, project) for folder in ("mbql4", "mbql5"))
    assert old.count(Precision.COLUMN) == 7
    assert {query.id: query.reads for query in old.queries} == {query.id: query.reads for query in new.queries}


@pytest.mark.parametrize("folder", ["mbql4", "mbql5"])
@pytest.mark.parametrize("dropped", ["status", "amount"])
def test_a_dropped_column_reaches_the_recorded_dashboard(tmp_path, folder, dropped):
    path = RECORDINGS / "dbt-metabase" / "manifest.json"
    base = load_project(path)
    snapshot = recorded(folder, base)
    columns = next(table.columns for table in snapshot.tables if table.name[-1] == "orders")
    head = projects.write(tmp_path, without(read(path), "orders", [name for name in columns if name != dropped]))
    report = api.impact(base, load_project(head), metabase=snapshot)
    assert [exposure.id for exposure in report.exposures if exposure.source == "metabase"] == ["2"]


@pytest.mark.parametrize("denied", [(), [99]], ids=["admin", "not admin"])
@pytest.mark.parametrize("warehouse", WAREHOUSES)
def test_each_warehouse(tmp_path, warehouse, denied):
    manifest, catalog = (
        read(SHARED / "corpus" / f"jaffle-{warehouse}" / f"{name}.json.gz") for name in ("manifest", "catalog")
    )
    id, node = next((id, node) for id, node in manifest["nodes"].items() if node["name"] == "customers")
    stored, columns = catalog["nodes"][id]["metadata"], catalog["nodes"][id]["columns"]
    listed = ", ".join(f"{name} {column['type'].replace(', ', ',')}" for name, column in columns.items())
    engine, key = WAREHOUSES[warehouse]
    dropped = 10 + [name.lower() for name in columns].index("customer_name")
    cards = []
    for table, schema in enumerate([node["schema"], "sandbox"], 1):
        column = mb.field(dropped + 10 * (table - 1))
        cards += [
            mb.native(f"select customer_name from {schema}.customers"),
            mb.native(
                f"select 1 from {schema}.customers where {{{{f}}}}", f={"type": "dimension", "dimension": column}
            ),
            mb.built(table, aggregation=[["count"]], breakout=[column]),
        ]
    cards += [
        mb.native(f"select customer_name from {node['relation_name']}"),
        mb.native("select customer_name from customers"),
    ]
    cards += [mb.native(f"select customer_id from {node['relation_name']}")]
    contents = mb.instance(
        *cards,
        databases=[{"id": 2, "engine": engine, "details": {key: node["database"]} if key else {}}],
        tables=[mb.table(1, stored["name"], listed, stored["schema"]), mb.table(2, stored["name"], listed, "sandbox")],
    )
    folder = projects.write(tmp_path / "base", manifest, catalog)
    base = load_project(folder, folder)
    head = without(manifest, "customers", [name for name in columns if name.lower() != "customer_name"])
    snapshot = mb.snapshot_of(contents, base, denied=denied)
    report = api.impact(base, load_project(projects.write(tmp_path / "head", head)), metabase=snapshot)
    assert {card.id: card.effect for card in report.cards} == dict.fromkeys([1, 2, 3, 7, 8], "breaks")


def references(raw):
    if isinstance(raw, list) and raw[:1] == ["field"]:
        yield raw
    elif isinstance(raw, list | dict):
        for value in raw.values() if isinstance(raw, dict) else raw:
            yield from references(value)


def test_faros(tmp_path):
    cards, dashboards, tables = (
        read(RECORDINGS / "faros" / f"{name}.json") for name in ("cards", "dashboards", "tables")
    )
    names = {f["id"]: (f"public.{table['name']}".lower(), f["name"]) for table in tables for f in table["fields"]}
    project = projects.project(tmp_path, mb.MODELS, adapter="postgres")
    tables = [table | {"schema": "public"} for table in tables]
    snapshot = replay(project, cards, dashboards, tables, [{"id": 2, "engine": "postgres"}])
    queries = {query.id: query for query in snapshot.queries}
    boards = {int(board.id): board for board in snapshot.dashboards}

    def reads(id):
        if id not in queries or queries[id].reads is None:
            return set()
        own = set(queries[id].reads.inputs())
        return own.union(*(reads(table[0].removeprefix("__query_")) for table in queries[id].tables))

    implicit = [
        (card["id"], ref)
        for card in cards
        for ref in references(card["dataset_query"].get("query"))
        if "source-field" in (ref[2] or {})
    ]
    assert len(dict(implicit)) == 16
    assert [
        (id, ref) for id, ref in implicit if not {names[ref[1]], names[ref[2]["source-field"]]} <= reads(f"card_{id}")
    ] == []

    tiles = [(board["id"], tile) for board in dashboards for tile in board["ordered_cards"]]
    assert [card["id"] in boards[id].cards for id, tile in tiles for card in tile["series"]] == [True] * 13

    mapped = [
        (id, mapping["card_id"], names[ref[1]])
        for id, tile in tiles
        for mapping in tile["parameter_mappings"]
        for ref in references(mapping["target"])
        if isinstance(ref[1], int)
    ]
    unread = [
        (id, card, column)
        for id, card, column in mapped
        if not any(column in reads(control.query) for control in boards[id].controls if control.card == card)
    ]
    assert (len(mapped), unread) == (146, [])
    assert snapshot.count(Precision.COLUMN) == 160


@pytest.mark.parametrize("folder", ["dbt-metabase/older", "datahub", "meteor"])
def test_other_recordings_are_read_whole(tmp_path, folder):
    root = RECORDINGS / folder / "api"
    dashboards = each(root, "dashboard/*.json")
    tiles = [tile for board in dashboards for tile in board.get("dashcards") or board["ordered_cards"]]
    found = [
        *(tile["card"] for tile in tiles if tile["card_id"]),
        *chain(*each(root, "card.json")),
        *each(root, "card/*.json"),
    ]
    cards = list({card["id"]: card for card in found}.values())
    tables = [table for database in each(root, "database/*/metadata.json") for table in database["tables"]]
    known = {database["id"]: database for database in each(root, "database/*.json")}
    databases = [known.get(id, {"id": id}) for id in {card["database_id"] for card in cards}]
    project = projects.project(tmp_path, mb.MODELS, adapter="snowflake" if folder == "datahub" else "postgres")
    snapshot = replay(project, cards, dashboards, tables or each(root, "table/*.json"), databases)
    assert (len(snapshot.cards), len(snapshot.dashboards)) == (len(cards), len(dashboards))
    assert snapshot.coverage > 0
