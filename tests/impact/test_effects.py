"""What an edit does downstream. Each case is a base, the edits, and every effect that must be reported."""

import pytest

from tests.impact.runs import ORDERS, assess, effects

STAGING = {"stg": f"select id, customer_id, amount, status from {ORDERS}"}
CUSTOMERS = "select id, name from {{ source('raw', 'customers') }}"
STG = "{{ ref('stg') }}"
TOTALS = f"select customer_id, sum(amount) as spent from {STG} group by 1"
WITH_TOTALS = "select c.id, c.name, t.spent from {{ ref('c') }} c left join {{ ref('t') }} t on c.id = t.customer_id"
NAMES = "select name from {{ ref('wide') }}"
BY_TARGET = {
    "schema": "{{ env_var('SCHEMA') }}",
    "materialized": "{{ 'table' if target.name == 'ci' else 'incremental' }}",
}
CONTRACT = {"sql": f"select amount from {ORDERS}", "config": {"contract": {"enforced": True}}}

CASES = {
    "a dropped column breaks its readers alone": (
        STAGING | {"a": f"select amount from {STG}", "b": f"select status from {STG}", "c": f"select * from {STG}"},
        {"stg": f"select id, customer_id, status from {ORDERS}"},
        {"stg": "changes", "a": "breaks", "c": "changes"},
    ),
    "a filter reaches a count far away": (
        STAGING | {"a": f"select id from {STG}", "b": "select count(*) as n from {{ ref('a') }}"},
        {"stg": STAGING["stg"] + " where amount > 0"},
        {"stg": "changes", "a": "changes", "b": "changes"},
    ),
    "a rename whose readers are fixed stops there": (
        STAGING | {"a": f"select amount * 2 as double from {STG}", "b": "select double from {{ ref('a') }}"},
        {
            "stg": f"select id, customer_id, amount as total, status from {ORDERS}",
            "a": f"select total * 2 as double from {STG}",
        },
        {"stg": "changes"},
    ),
    "a CTE made into a model changes nothing": (
        {"a": f"with paid as (select * from {ORDERS} where status = 'paid') select id from paid"},
        {"paid": f"select * from {ORDERS} where status = 'paid'", "a": "select id from {{ ref('paid') }}"},
        {},
    ),
    "a model pasted into its reader and deleted changes nothing": (
        {"paid": f"select * from {ORDERS} where status = 'paid'", "a": "select id from {{ ref('paid') }}"},
        {"paid": None, "a": f"select id from {ORDERS} where status = 'paid'"},
        {},
    ),
    "reading a wider version of a model changes nothing": (
        STAGING | {"a": f"select amount from {STG}"},
        {"v2": f"select ordered_at, amount from {ORDERS}", "a": "select amount from {{ ref('v2') }}"},
        {},
    ),
    "reading past a model that only renames changes nothing": (
        STAGING | {"b": f"select amount as total from {STG}", "a": "select sum(total) as s from {{ ref('b') }}"},
        {"a": f"select sum(amount) as s from {ORDERS}"},
        {},
    ),
    "reading past a model that filters does": (
        STAGING | {"b": f"select amount from {STG} where id > 0", "a": "select sum(amount) as s from {{ ref('b') }}"},
        {"a": f"select sum(amount) as s from {ORDERS}"},
        {"a": "changes"},
    ),
    "config that follows the target is no edit": (
        {"a": {"sql": CUSTOMERS, "config": {"materialized": "incremental"}, "unrendered_config": BY_TARGET}},
        {"a": {"sql": CUSTOMERS, "config": {"schema": "scratch"}, "unrendered_config": BY_TARGET}},
        {},
    ),
    "a lookup proved unique in another model keeps the left rows": (
        STAGING | {"c": CUSTOMERS, "t": TOTALS, "wide": WITH_TOTALS, "names": NAMES},
        {"stg": STAGING["stg"] + " where amount > 0"},
        {"stg": "changes", "t": "changes", "wide": "changes"},
    ),
    "a lookup that loses its key does not": (
        STAGING | {"c": CUSTOMERS, "t": TOTALS, "wide": WITH_TOTALS, "names": NAMES},
        {"t": TOTALS + ", status"},
        {"t": "changes", "wide": "changes", "names": "changes"},
    ),
    "a new lookup only adds a column": (
        STAGING | {"c": CUSTOMERS, "t": TOTALS, "wide": "select c.id, c.name from {{ ref('c') }} c", "names": NAMES},
        {"wide": WITH_TOTALS},
        {},
    ),
    "an added column breaks a union of stars": (
        STAGING | {"other": STAGING["stg"], "u": f"select * from {STG} union all select * from {{{{ ref('other') }}}}"},
        {"stg": f"select id, customer_id, amount, status, ordered_at from {ORDERS}"},
        {"u": "breaks"},
    ),
    "moved columns change a union of stars": (
        STAGING | {"other": STAGING["stg"], "u": f"select * from {STG} union all select * from {{{{ ref('other') }}}}"},
        {"other": f"select customer_id, id, amount, status from {ORDERS}"},
        {"u": "changes"},
    ),
    "an added column changes DISTINCT *": (
        STAGING | {"d": f"select distinct * from {STG}"},
        {"stg": f"select id, customer_id, amount, status, ordered_at from {ORDERS}"},
        {"d": "changes"},
    ),
    "a retype breaks a sum two models on": (
        STAGING | {"a": f"select * from {STG}", "b": "select sum(amount) as s from {{ ref('a') }}"},
        {"stg": f"select id, customer_id, cast(amount as varchar) as amount, status from {ORDERS}"},
        {"stg": "changes", "a": "changes", "b": "breaks"},
    ),
    "an old fault is not this change's": (
        STAGING | {"a": f"select nothing, status from {STG}"},
        {"stg": f"select id, customer_id, status from {ORDERS}"},
        {"stg": "changes"},
    ),
    "an old fault hides no new one": (
        STAGING | {"a": f"select nothing, amount from {STG}"},
        {"stg": f"select id, customer_id, status from {ORDERS}"},
        {"stg": "changes", "a": "breaks"},
    ),
    "all that follows a failure is skipped": (
        STAGING | {"a": f"select id, amount from {STG}", "b": "select id from {{ ref('a') }}"},
        {"stg": f"select id, customer_id, status from {ORDERS}"},
        {"stg": "changes", "a": "breaks", "b": "changes"},
    ),
    "a table named without ref is followed": (
        STAGING | {"a": "select amount from analytics.stg", "b": "select amount from stg"},
        {"stg": f"select id, customer_id, status from {ORDERS}"},
        {"stg": "changes", "a": "breaks", "b": "breaks"},
    ),
    "a CTE named like a model is not that model": (
        STAGING | {"a": f"with stg as (select amount from {ORDERS}) select amount from stg"},
        {"stg": f"select id, customer_id, status from {ORDERS}"},
        {"stg": "changes"},
    ),
    "an alias breaks only those who name the table": (
        STAGING | {"a": "select amount from analytics.stg", "b": f"select amount from {STG}"},
        {"stg": {"sql": STAGING["stg"], "config": {"alias": "orders"}}},
        {"a": "breaks"},
    ),
    "a renamed file that keeps its table changes nothing": (
        STAGING | {"a": "select amount from analytics.stg", "b": f"select amount from {STG}"},
        {
            "stg": None,
            "new": {"sql": STAGING["stg"], "config": {"alias": "stg"}},
            "b": "select amount from {{ ref('new') }}",
        },
        {},
    ),
    "an edit that does not parse reaches everything downstream": (
        STAGING | {"a": f"select status from {STG}", "other": CUSTOMERS},
        {"stg": STAGING["stg"] + " where where"},
        {"stg": "breaks", "a": "changes"},
    ),
    "a comment in SQL that does not parse changes nothing": (
        {"stg": STAGING["stg"] + " where where", "a": f"select status from {STG}"},
        {"stg": "-- broken\n" + STAGING["stg"] + " where where"},
        {},
    ),
    "a Python model passes any difference on, but not an addition": (
        STAGING | {"py": {"sql": STG, "language": "python"}, "a": "select x from {{ ref('py') }}"},
        {"stg": f"select id, customer_id, amount * 2 as amount, status from {ORDERS}"},
        {"stg": "changes", "py": "changes", "a": "changes"},
    ),
    "a parent that only a macro queries counts": (
        STAGING | {"a": f"-- {STG}\nselect 1 as one"},
        {"stg": STAGING["stg"] + " where amount > 0"},
        {"stg": "changes", "a": "changes"},
    ),
    "a new unique key changes rows": (
        {"stg": {"sql": STAGING["stg"], "config": {"materialized": "incremental", "unique_key": "id"}}},
        {"stg": {"sql": STAGING["stg"], "config": {"materialized": "incremental", "unique_key": "customer_id"}}},
        {"stg": "changes"},
    ),
    "a dropped unique key breaks": (
        {"stg": {"sql": STAGING["stg"], "config": {"materialized": "incremental", "unique_key": "id"}}},
        {"stg": {"sql": f"select status from {ORDERS}", "config": {"materialized": "incremental", "unique_key": "id"}}},
        {"stg": "breaks"},
    ),
    "a hook that writes counts": (
        STAGING,
        {"stg": {"sql": STAGING["stg"], "config": {"post-hook": [{"sql": "delete from {{ this }} where amount < 0"}]}}},
        {"stg": "changes"},
    ),
    "a hook that writes to another model changes that one": (
        STAGING | {"c": CUSTOMERS},
        {"c": {"sql": CUSTOMERS, "config": {"pre-hook": [{"sql": f"delete from {STG} where amount < 0"}]}}},
        {"c": "changes", "stg": "changes"},
    ),
    "a contract that rounds a column changes it": (
        {"a": CONTRACT | {"columns": {"amount": {"data_type": "decimal(18,2)"}}}},
        {"a": CONTRACT | {"columns": {"amount": {"data_type": "decimal(18,0)"}}}},
        {"a": "changes"},
    ),
    "a hook that gathers statistics does not": (
        STAGING,
        {"stg": {"sql": STAGING["stg"], "config": {"post-hook": [{"sql": "analyze {{ this }}"}]}}},
        {},
    ),
    "a column that its contract lacks breaks a model": (
        {"a": {"sql": f"select id from {ORDERS}", "config": {"contract": {"enforced": True}}, "columns": {"id": {}}}},
        {
            "a": {
                "sql": f"select id, status from {ORDERS}",
                "config": {"contract": {"enforced": True}},
                "columns": {"id": {}},
            }
        },
        {"a": "breaks"},
    ),
    "a snapshot that checks every column gets other rows from a new one": (
        STAGING
        | {
            "snap": {
                "sql": f"select * from {STG}",
                "resource_type": "snapshot",
                "config": {"materialized": "snapshot", "strategy": "check", "check_cols": "all", "unique_key": "id"},
            },
            "a": "select id from {{ ref('snap') }} where dbt_valid_to is null",
        },
        {"stg": f"select id, customer_id, amount, status, ordered_at from {ORDERS}"},
        {"snap": "changes", "a": "changes"},
    ),
    "a macro that lists its parent's columns drops one without breaking": (
        STAGING
        | {
            "a": {
                "sql": f'select "id", "amount" from {STG}',
                "raw_code": f"select {{{{ star(ref('stg')) }}}} from {STG}",
            },
            "b": "select id from {{ ref('a') }}",
            "c": "select amount from {{ ref('a') }}",
        },
        {"stg": f"select id, customer_id, status from {ORDERS}"},
        {"stg": "changes", "a": "changes", "c": "breaks"},
    ),
}


@pytest.mark.parametrize("through_snapshot", [False, True])
@pytest.mark.parametrize("schema", ["analytics", "pr_7"])
@pytest.mark.parametrize("name", CASES)
def test_effects(tmp_path, name, schema, through_snapshot):
    base, edits, expected = CASES[name]
    assert effects(assess(tmp_path, base, edits, schema=schema, through_snapshot=through_snapshot)) == expected


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ("select * exclude (amount) from {0}", {"stg": "changes", "a": "breaks"}),
        ("select * replace (amount + 1 as amount) from {0}", {"stg": "changes", "a": "changes"}),
        ("select *, 1 as one from {0}", {}),
        ("select * from {0} where id > 0", {"stg": "changes", "a": "changes", "b": "changes"}),
    ],
)
def test_a_source_that_no_catalog_lists(tmp_path, edit, expected):
    base = {"stg": f"select * from {ORDERS}", "a": f"select amount from {STG}", "b": f"select status from {STG}"}
    assert effects(assess(tmp_path, base, {"stg": edit.format(ORDERS)}, sources={"orders": ""})) == expected


def test_a_long_chain_needs_no_recursion(tmp_path):
    chain = {f"m{n + 1}": f"select * from {{{{ ref('m{n}') }}}}" for n in range(1200)} | {"m0": STAGING["stg"]}
    report = assess(tmp_path, chain, {"m0": STAGING["stg"] + " where id > 0"})
    assert len(report.nodes) == 1201
    assert report.nodes[-1].cause.path[::11] == ("m0", "m1200")
