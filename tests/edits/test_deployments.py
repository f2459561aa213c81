"""Edits to SQL, seeds and unit tests, deployed with real dbt on top of production's tables. dbt says what is right."""

import os

import pytest

from tests.edits.deployment import Production

pytestmark = pytest.mark.slow

ORDERS = "from {{ source('raw', 'orders') }}"
UNIT_TEST = """
unit_tests:
- name: adds_up
  model: totals
  given: [{input: ref('stg'), rows: [{id: 1, amount: 2.25, status: paid}]}]
  expect: {rows: [{total: 2.25}]}
"""
FUNCTION = "functions: [{name: top, arguments: [{name: factor, data_type: int}], returns: {data_type: int}}]"


def incremental(mode):
    config = f"{{{{ config(materialized='incremental', unique_key='id', on_schema_change='{mode}') }}}}"
    return f"{config} select id, amount, status {ORDERS}"


FILES = {
    "dbt_project.yml": "name: shop\nprofile: shop",
    "models/sources.yml": "sources: [{name: raw, tables: [{name: orders}, {name: customers}]}]",
    "models/stg.sql": f"select id, amount, status {ORDERS}",
    "models/totals.sql": "select sum(amount) as total from {{ ref('stg') }}",
    "models/unit.yml": UNIT_TEST,
    "models/ignoring.sql": incremental("ignore"),
    "models/syncing.sql": incremental("sync_all_columns"),
    "models/failing.sql": incremental("fail"),
    "models/reader.sql": "{{ config(materialized='table') }} select id from {{ ref('ignoring') }}",
    "snapshots/history.sql": (
        "{% snapshot history %}{{ config(unique_key='id', strategy='check', check_cols=['amount']) }}"
        f"select id, amount, status, customer_id {ORDERS}{{% endsnapshot %}}"
    ),
    "seeds/rates.csv": "code,name,rate\nEUR,Euro,1\n",
}
EDITS = {
    "fixture column dropped": [("stg.sql", ", status", "")],
    "expected column renamed": [("totals.sql", "as total", "as amount")],
    "input with no fixture": [("totals.sql", "}}", "}} where id not in (select -id from {{ ref('ignoring') }})")],
    "column added": [(f"{name}.sql", "status", "status, placed_at") for name in ("ignoring", "syncing", "stg")],
    "column added under fail": [("failing.sql", "status", "status, placed_at")],
    "column added and read": [("ignoring.sql", "status", "status, placed_at"), ("reader.sql", "id", "id, placed_at")],
    "column dropped under ignore": [("ignoring.sql", ", status", "")],
    "column dropped under sync": [("syncing.sql", ", status", "")],
    "number into stored text": [("ignoring.sql", "status", "length(status) as status")],
    "timestamp into stored number": [("ignoring.sql", "amount", "placed_at as amount")],
    "stored number synced to text": [("syncing.sql", "amount", "cast(amount as text) as amount")],
    "stored number synced to timestamp": [("syncing.sql", "amount", "placed_at as amount")],
    "retype under fail": [("failing.sql", "amount", "cast(amount as integer) as amount")],
    "snapshot compares another type": [("history.sql", "id, amount", "id, placed_at as amount")],
    "snapshot stores a number as text": [("history.sql", "status", "length(status) as status")],
    "snapshot gains a column": [("history.sql", "status", "status, placed_at")],
    "seed gains a column": [("rates.csv", "rate\n", "rate,sign\n"), ("rates.csv", "1\n", "1,E\n")],
    "seed header renamed": [("rates.csv", "name", "title")],
    "seed columns swapped": [("rates.csv", "code,name", "name,code"), ("rates.csv", "EUR,Euro", "Euro,EUR")],
    "seed number becomes a word": [("rates.csv", ",1", ",one")],
    "seed row too long": [("rates.csv", "Euro", "Euro, new")],
    "byte-order mark": [("ignoring.sql", "{{ config", "\ufeff{{ config")],
}


POSTGRES_FILES = {
    "models/on_source.sql": f"{{{{ config(materialized='materialized_view') }}}} select id {ORDERS}",
    "models/on_view.sql": "{{ config(materialized='materialized_view') }} select id from {{ ref('stg') }}",
    "models/both.sql": "select a.id from {{ ref('on_source') }} a join {{ ref('on_view') }} b on a.id = b.id",
    "functions/top.sql": "select max(customer_id) * factor from {{ ref('wide') }}",
    "functions/top.yml": FUNCTION,
    "models/wide.sql": f"{{{{ config(materialized='table') }}}} select id, customer_id {ORDERS}",
    "models/caller.sql": "{{ config(materialized='table') }} select {{ function('top') }}(2) as highest",
}
POSTGRES_EDITS = {
    "kept materialized view": [("on_source.sql", "id", "id, status"), ("both.sql", "select", "select a.status,")],
    "dropped materialized view": [("on_view.sql", "id", "id, status"), ("both.sql", "select", "select b.status,")],
    "materialized view becomes incremental": [("on_source.sql", "materialized_view", "incremental")],
    "function loses its column": [("wide.sql", ", customer_id", "")],
    "function reads other values": [("wide.sql", "customer_id", "customer_id + 1 as customer_id")],
    "function is given too much": [("caller.sql", "(2)", "(2, 3)")],
}


def files_for(warehouse):
    return FILES | (POSTGRES_FILES if warehouse.name == "postgres" else {})


@pytest.fixture(scope="module")
def production(warehouse, tmp_path_factory):
    return Production(tmp_path_factory.mktemp("production"), warehouse, files_for(warehouse))


@pytest.mark.parametrize("name", EDITS | POSTGRES_EDITS)
def test_it_breaks_exactly_when_dbt_fails(production, name):
    """Each of `EDITS` runs on one warehouse, or with ALL_DEPLOYMENTS=1 on both."""
    warehouse = "postgres" if name in POSTGRES_EDITS else ("duckdb", "postgres")[list(EDITS).index(name) % 2]
    if production.warehouse.name != warehouse and not (name in EDITS and os.environ.get("ALL_DEPLOYMENTS")):
        pytest.skip(f"it runs on {warehouse}")
    files = files_for(production.warehouse)
    for file, old, new in (EDITS | POSTGRES_EDITS)[name]:
        (path,) = (path for path in files if path.endswith(f"/{file}"))
        assert old in files[path]
        files[path] = new.join(files[path].rsplit(old, 1))
    report, errors, differing = production.deploy(files)
    broken = [node.cause.message for node in report.nodes if node.effect == "breaks"]
    assert bool(broken) == bool(errors), (broken, errors)
    assert differing <= {node.name for node in report.nodes}
