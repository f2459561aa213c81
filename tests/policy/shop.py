"""A small shop with two dashboards, and pull requests against it."""

import re
from datetime import UTC, datetime

import yaml

from dbt_reach import api
from dbt_reach.bi import snapshot as bi
from dbt_reach.core.graph import Precision
from tests.projects import artifacts, write

NOW = datetime(2026, 1, 2, tzinfo=UTC)
ANYTHING = {"all": []}

STAGING = "select\n  id,\n  customer_id,\n  amount,\n  status,\n  ordered_at\nfrom {{ source('raw', 'orders') }}"
ORDERS = (
    "select\n  id,\n  amount,\n  amount * 2 as gross,\n  customer_id as buyer,\n  status\nfrom {{ ref('staging') }}"
)
MODELS = {
    "staging": {
        "sql": STAGING,
        "config": {"materialized": "view"},
        "columns": {"Customer_ID": {"meta": {"pii": True}}, "amount": {"config": {"meta": {"pii": False}}}},
    },
    "orders": {
        "sql": ORDERS,
        "meta": {"critical": False, "team": {"name": "sales"}, "owner": "ana"},
        "config": {"meta": {"critical": True}, "tags": ["core"], "grants": {"select": ["bi"]}},
        "columns": {"buyer": {"meta": {"critical": False}}, "gross": {"meta": {"audited": True}}},
    },
    "paid": "select id, amount from {{ ref('orders') }} where status = 'paid'",
    "paid_count": "select count(*) as n from {{ ref('paid') }}",
    "not_null_orders_buyer": {
        "resource_type": "test",
        "sql": "select buyer from {{ ref('orders') }} where buyer is null",
        "column_name": "buyer",
        "attached_node": "model.shop.orders",
        "test_metadata": {"name": "not_null", "kwargs": {"column_name": "buyer"}},
    },
}
SEMANTIC_LAYER = {
    "semantic_models": {
        "semantic_model.shop.sales": {
            "name": "sales",
            "depends_on": {"nodes": ["model.shop.orders"]},
            "measures": [{"name": "gross", "agg": "sum"}],
        }
    },
    "metrics": {
        "metric.shop.revenue": {
            "name": "revenue",
            "type": "simple",
            "type_params": {"measure": {"name": "gross"}},
            "depends_on": {"nodes": ["semantic_model.shop.sales"]},
            "config": {"meta": {"certified": True}},
        }
    },
}
CARDS = {
    1: "select sum(gross) as revenue from analytics.orders",
    2: "select * from analytics.orders",
    3: "select id from analytics.paid",
}
DASHBOARDS = [
    bi.Dashboard(id="55", name="Board", cards=[1, 2], meta={"tier": "executive", "owner": "cfo@example.com"}),
    bi.Dashboard(id="56", name="Payments", cards=[3]),
]


def exposure(model, **more):
    listed = {"name": "ledger", "type": "application", "owner": {"name": "Finance", "email": None}}
    return {"exposure.shop.ledger": listed | {"depends_on": {"nodes": [f"model.shop.{model}"]}} | more}


def snapshot(generated_at=NOW, **more):
    def query(id, sql):
        return bi.Query(id=f"c{id}", connection="1", sql=sql, tables=[re.findall(r"from (\S+)", sql)[0].split(".")])

    return bi.Snapshot(
        format=bi.FORMAT,
        version=bi.VERSION,
        source="metabase",
        generated_at=generated_at,
        base_url="https://bi.example",
        connections=[bi.Connection(id="1", dialect="duckdb", database="warehouse")],
        queries=[query(id, sql) for id, sql in CARDS.items()],
        cards=[bi.Card(id=id, name=f"Card {id}", queries=[f"c{id}"], precision=Precision.COLUMN) for id in CARDS],
        dashboards=DASHBOARDS,
        **more,
    )


def edit(name, old="", new="", *, header="", models=MODELS, **keys):
    """The model with one piece of its SQL replaced, and any keys of its node."""
    spec = {"sql": models[name]} if isinstance(models[name], str) else models[name]
    assert old in spec["sql"]
    return {name: spec | {"sql": header + spec["sql"].replace(old, new, 1)} | keys}


NEW_GROSS = edit("orders", "* 2", "* 3")
NEW_AMOUNT = edit("staging", "  amount,", "  amount + 1 as amount,")
NEW_STATUS = edit("staging", "  status,", "  lower(status) as status,")
NEW_BUYER = edit("orders", "customer_id as", "customer_id + 1 as")
NEW_ROWS = edit("orders", "{{ ref('staging') }}", "{{ ref('staging') }} where id > 0")
NEW_COLUMN = edit("orders", "  id,", "  id,\n  ordered_at,")
NO_GROSS = edit("orders", "  amount * 2 as gross,\n", "")
NO_BUYER = edit("orders", "  customer_id as buyer,\n", "")
UNREAD_EDIT = edit("staging", "  ordered_at\n", "  ordered_at + interval 1 day as ordered_at\n")


def rule(predicate, action="block", **more):
    return {"id": "r", "predicate": predicate, "action": {"type": action} if isinstance(action, str) else action} | more


def write_policy(folder, *rules, **more):
    path = folder / "policy.yml"
    path.write_text(yaml.safe_dump({"version": 1, "rules": list(rules), **more}))
    return path


def write_sides(folder, edits, base=None, exposures=None, head_exposures=None):
    """An edit of None deletes the model."""
    before = MODELS | (base or {})
    after = {name: model for name, model in (before | edits).items() if model}
    return (
        write(folder / "base", *artifacts(before, exposures=exposures, **SEMANTIC_LAYER)),
        write(folder / "head", *artifacts(after, exposures=head_exposures or exposures, **SEMANTIC_LAYER)),
    )


def review(
    folder, edits, *rules, base=None, exposures=None, head_exposures=None, defaults=None, people=None, **options
):
    sides = (api.load_project(side, side) for side in write_sides(folder, edits, base, exposures, head_exposures))
    policy = write_policy(folder, *rules, defaults=defaults or {}, people=people or {}) if rules or defaults else None
    return api.impact(*sides, policy=policy, now=NOW, **{"metabase": snapshot()} | options)


def truth(folder, edits, predicate, scope="change", **options):
    """`true`, `false`, `missing` or `error`: the strongest that the predicate is for any change."""
    hits = review(folder, edits, rule(predicate, scope=scope), **options).policy_verdict.hits
    return max((hit.unknown_cause or "true" for hit in hits), key=["missing", "error", "true"].index, default="false")


def key_test(source):
    return lambda key, op="is_true", value=None: {source: {"key": key, "op": op, "value": value}}


meta, config, inferred = map(key_test, ("meta", "config", "inferred_meta"))


def change(field, op="eq", value=None):
    return {"change": {"field": field, "op": op, "value": value}}


def reach(kind, where=ANYTHING, **more):
    return {"reach": {"kind": kind, "where": where, **more}}


def fact(name):
    return {"structural": {"fact": name}}


EXECUTIVE = rule(
    {"all": [change("breaking", "is_true"), reach("exposure", meta("tier", "eq", "executive"))]},
    on_missing_meta="fail_open",
)
