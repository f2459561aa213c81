import pytest

from dbt_reach.ci.selector import selector
from tests.projects import project
from tests.report.reports import change, node, report


def reading(*parents, **keys):
    return {"sql": " union all ".join(f"select * from {{{{ ref('{parent}') }}}}" for parent in parents), **keys}


MODELS = {
    "stg": "select * from {{ source('raw', 'orders') }}",
    "orders": reading("stg"),
    "visits": reading("stg"),
    "daily": reading("orders"),
    "both": reading("orders", "visits"),
    "unique_orders": reading("orders", resource_type="test"),
    "finance": {"sql": "select 1"},
    "ledger": {"sql": "select 1", "fqn": ["shop", "finance", "ledger"]},
    "odd": {"sql": "select 1", "name": "a b;c", "fqn": ["shop", "a b;c"]},
    "users": {"sql": "select 1", "version": 2, "fqn": ["shop", "users", "v2"]},
}


@pytest.mark.parametrize(
    ("changed", "affected", "expected"),
    [
        ([], [], ""),
        (["deleted"], [], ""),
        (["stg"], ["orders", "daily"], "daily orders stg"),
        (["orders"], ["daily", "both"], "orders+"),
        (["stg"], ["orders", "daily", "both"], "orders+ stg"),
        (["stg"], ["orders", "visits", "daily", "both"], "stg+"),
        (["orders"], ["unique_orders"], "orders"),
        ([], ["unique_orders"], "unique_orders"),
        (["finance"], [], "shop.finance,file:finance.sql"),
        (["odd"], [], "shop.a?b?c"),
        (["users"], [], "users.v2"),
    ],
)
def test_selector(tmp_path, changed, affected, expected):
    nodes = [node(name, kind="test" if name.startswith("unique") else "model") for name in affected]
    assert selector(report(changes=list(map(change, changed)), nodes=nodes), project(tmp_path, MODELS)) == expected


def test_an_edit_that_alters_no_result_is_still_built_and_tested(tmp_path):
    inlined = {"inlined": {"sql": "select 1", "config": {"materialized": "ephemeral"}}, "host": reading("inlined")}
    edits = {
        "orders": {"sql": "select s.* from {{ ref('stg') }} s"},
        "inlined": inlined["inlined"] | {"sql": "select  1"},
    }
    base, head = project(tmp_path / "base", MODELS | inlined), project(tmp_path / "head", MODELS | inlined | edits)
    assert selector(report(), base, base) == ""
    assert selector(report(), head, base) == "inlined+ orders"


@pytest.mark.parametrize(("adapter", "expected"), [("postgres", "near orders through_inlined"), ("duckdb", "orders")])
def test_views_that_the_build_would_drop_are_built_again(tmp_path, adapter, expected):
    view, ephemeral = {"materialized": "view"}, {"materialized": "ephemeral"}
    models = MODELS | {
        "near": reading("orders", config=view),
        "inlined": reading("near", config=ephemeral),
        "through_inlined": reading("inlined", config=view),
        "behind_a_table": reading("daily", config=view),
    }
    assert selector(report(changes=[change("orders")]), project(tmp_path, models, adapter=adapter)) == expected
