"""The example's warehouse: a DuckDB file that holds production's tables, and a profile that reads it."""

from pathlib import Path

from dbt_reach.core.ordering import parents_first
from dbt_reach.dbt.project import PROJECT_FILE, load_project
from dbt_reach.demo import PRODUCTION

_PROFILE = "shop: {target: prod, outputs: {prod: {type: duckdb, path: warehouse.duckdb, schema: analytics}}}\n"
# The seeds have a few rows each. These take their place, with a year of invented orders.
_RAW_TABLES = """
create schema analytics;
create table analytics.raw_customers as
select n::integer as id, 'Cafe ' || n as company, ['PT', 'DE', 'NL', 'FR'][1 + n % 4] as country,
       date '2024-01-01' + (n * 9)::integer as signed_up_on
from range(1, 41) as numbers (n);

create table analytics.raw_orders as
select n::integer as id,
       (case when n % 9 = 0 and n > 600 then 40 else 1 + n * 7 % 39 end)::integer as customer_id,
       date '2025-01-01' + (n * 3 // 10)::integer as ordered_on,
       case when n % 9 = 4 and n % 2 = 0 then 'returned' when n > 1180 then 'shipped' else 'delivered' end as status,
       case when n % 9 = 0 and n > 600 then 'STAFF' when n % 5 = 0 then 'SPRING' end as coupon
from range(1, 1201) as numbers (n);

create table analytics.raw_payments as
select id, id as order_id, 'card' as method,
       case when coupon = 'STAFF' then 4000 else 4000 + id * 7919 % 26000 end as cents
from analytics.raw_orders;
"""


def build(folder: Path) -> Path:
    """Returns the folder, as the project directory for `measure`. Needs dbt-duckdb."""
    import duckdb

    folder.mkdir(parents=True, exist_ok=True)
    (folder / PROJECT_FILE).write_text("name: shop\nprofile: shop\n")
    (folder / "profiles.yml").write_text(_PROFILE)
    (folder / "warehouse.duckdb").unlink(missing_ok=True)
    nodes = load_project(PRODUCTION).relations
    with duckdb.connect(folder / "warehouse.duckdb") as connection:
        connection.execute(_RAW_TABLES)
        for id in parents_first(nodes, lambda id: nodes[id].parents):
            if nodes[id].sql:
                connection.execute(f"create table {nodes[id].relation_name} as {nodes[id].sql}")
    return folder
