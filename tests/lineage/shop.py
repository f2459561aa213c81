"""A small project with metrics, and a Metabase that reads it."""

import msgspec
import yaml
from click.testing import CliRunner

from dbt_reach.cli import main
from dbt_reach.dbt.project import load_project
from tests.metabase import instances as mb
from tests.projects import artifacts, write

HTML_TITLE = """</script><img src=x onerror="document.title='run'"><b>Total</b>"""
MODELS = {
    "stg_orders": "select id as order_id, customer_id, amount, status, ordered_at from {{ source('raw', 'orders') }}",
    "fct_orders": """select order_id, customer_id, amount * 2 as revenue, amount / 5 as tax, ordered_at
        from {{ ref('stg_orders') }} where status = 'paid'""",
    "dim_customers": "select id as customer_id, country, email from {{ source('raw', 'customers') }}",
}


def semantic_model(name, model, **keys):
    return {f"semantic_model.shop.{name}": {"name": name, "depends_on": {"nodes": [f"model.shop.{model}"]}, **keys}}


def metric(name, parameters, where=None, type="simple", parents=("semantic_model.shop.orders",)):
    body = {"name": name, "type": type, "type_params": parameters, "depends_on": {"nodes": list(parents)}}
    return {f"metric.shop.{name}": body | {"filter": where and {"where_filters": [{"where_sql_template": where}]}}}


def semantic_models(revenue="revenue", agg="sum"):
    return semantic_model(
        "orders",
        "fct_orders",
        defaults={"agg_time_dimension": "day"},
        entities=[
            {"name": "order", "type": "primary", "expr": "order_id"},
            {"name": "customer", "type": "foreign", "expr": "customer_id"},
        ],
        dimensions=[{"name": "day", "type": "time", "expr": "ordered_at"}, {"name": "tax", "type": "categorical"}],
        measures=[{"name": "revenue", "agg": agg, "expr": revenue}, {"name": "orders", "agg": "sum", "expr": "1"}],
    ) | semantic_model(
        "customers",
        "dim_customers",
        entities=[{"name": "customer", "type": "primary", "expr": "customer_id"}],
        dimensions=[{"name": "country", "type": "categorical"}],
    )


METRICS = (
    metric("revenue", {"measure": {"name": "revenue"}})
    | metric("orders", {"measure": {"name": "orders"}})
    | metric(
        "basket",
        {"numerator": {"name": "revenue"}, "denominator": {"name": "orders"}},
        type="ratio",
        parents=["metric.shop.revenue", "metric.shop.orders"],
    )
)


def build(folder, edits=None, **sections):
    sections = {"metrics": METRICS, "semantic_models": semantic_models()} | sections
    models = {name: model for name, model in (MODELS | (edits or {})).items() if model}
    return write(folder, *artifacts(models, **sections))


def load(folder):
    return load_project(folder, folder)


def snapshot(folder):
    contents = mb.instance(
        mb.card(1, mb.native("select revenue, tax from analytics.fct_orders"), name=HTML_TITLE),
        mb.card(2, mb.native("select count(*) as n from analytics.fct_orders")),
        mb.card(3, mb.native("select sum(tax) as t from {{#1}} c", **{"#1": {"type": "card", "card-id": 1}})),
        mb.card(4, mb.native("select country from analytics.dim_customers")),
        dashboards=[mb.dashboard(1, 1, 4, name="Sales"), mb.dashboard(2, 3, name="Sales")],
    )
    path = folder / "metabase.json"
    path.write_bytes(msgspec.json.encode(mb.snapshot_of(contents, load(folder))))
    return path


def declare(folder, url=None, **exposures):
    common = {"kind": "notebook", "owner": "data@example.com", "url": url}
    declared = {name: common | {"depends_on": depends_on} for name, depends_on in exposures.items()}
    path = folder / "declared.yml"
    path.write_text(yaml.safe_dump({"exposures_version": 1, "exposures": declared}))
    return path


def run(command, folder, *arguments):
    arguments = [command, "--manifest", folder, "--catalog", folder, *arguments]
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def impact(base, head, *arguments):
    return run("impact", head, "--base-manifest", base, "--base-catalog", base, *arguments)
