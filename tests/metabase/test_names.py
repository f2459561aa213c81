"""From a connection's details and a written name to a dbt node."""

import pytest

from dbt_reach.bi.table_links import Links
from dbt_reach.core.dialects import dialect_of
from dbt_reach.core.graph import Precision
from dbt_reach.metabase.connections import connection_of
from dbt_reach.metabase.extract_settings import Settings
from dbt_reach.metabase.replies import Database
from tests.metabase import instances as mb


@pytest.mark.parametrize(
    ("engine", "details", "database", "search_path"),
    [
        ("postgres", {"dbname": "Shop", "additional-options": "ssl=1&currentSchema=a,b"}, "shop", ["a", "b"]),
        ("postgres", None, None, ["public"]),
        ("snowflake", {"db": "SHOP", "additional-options": "schema=MARTS"}, "shop", ["marts"]),
        ("bigquery-cloud-sdk", {"project-id": None, "project-id-from-credentials": "p-1"}, "p-1", []),
        ("clickhouse", {"dbname": "a b"}, None, ["a"]),
        ("mysql", {"dbname": "shop"}, None, ["shop"]),
        ("duckdb", {"database_file": "/data/shop.duckdb"}, "shop", ["main"]),
        ("duckdb", {"database_file": "md:shop?motherduck_token=a.b.c"}, "shop", ["main"]),
        ("motherduck", {"dbname": "shop"}, "shop", ["main"]),
        ("sparksql", {"dbname": "marts"}, None, ["marts"]),
        ("starburst", {"catalog": "hive", "schema": "marts"}, "hive", ["marts"]),
    ],
)
def test_connections(engine, details, database, search_path):
    reply = Database(2, engine=engine, details=details)
    connection = connection_of(reply, dialect_of("duckdb"), Settings(url="", database_ids=[2]))
    assert (connection.database, connection.search_path) == (database, search_path)


@pytest.mark.parametrize("engine", ["databricks", "starburst"])
def test_a_schema_may_hold_its_catalog(shop, engine):
    tables = [mb.table(1, "orders", "id integer", schema="warehouse.analytics")]
    contents = mb.instance(mb.built(), databases=[{"id": 2, "engine": engine}], tables=tables)
    assert mb.snapshot_of(contents, shop).queries[0].tables == [["warehouse", "analytics", "orders"]]


@pytest.mark.parametrize("denied", [(), [99]], ids=["admin", "no details"])
@pytest.mark.parametrize(
    ("name", "node"),
    [
        ("analytics.orders", "model.shop.orders"),
        ("warehouse.raw.orders", "source.shop.raw.orders"),
        ("orders", "model.shop.orders"),  # of the two, the one that Metabase syncs
        ("customers", None),  # the default schema has its own
        ("sandbox.orders", None),
        ("copy.analytics.orders", None),
    ],
)
def test_names(shop, denied, name, node):
    contents = mb.instance(mb.native("select 1 from orders, customers"))
    contents["tables"].append(mb.table(3, "customers", "id integer", schema="main"))
    assert Links(mb.snapshot_of(contents, shop, denied=denied), shop).node("2", tuple(name.split("."))) == node


@pytest.mark.parametrize(("search_paths", "precision"), [({}, Precision.UNRESOLVED), ({2: ["raw"]}, Precision.COLUMN)])
def test_a_name_with_two_meanings_is_not_guessed(shop, search_paths, precision):
    contents = mb.instance(mb.native("select id from orders"))
    contents["tables"].append(mb.table(3, "orders", "id integer", schema="raw"))
    assert mb.snapshot_of(contents, shop, search_paths=search_paths).cards[0].precision is precision
