"""A small dbt project with one node of each kind, whose config a test edits."""

from dataclasses import dataclass, field
from datetime import date

import yaml

YEAR = date.today().year
RAW = f"""
create schema raw;
create table raw.orders (id integer, customer_id integer, amount numeric(8, 2), status text, placed_at timestamp);
create table raw.customers (id integer, name text, updated_at timestamp);
insert into raw.orders values (1, 1, 10, 'paid', '{YEAR}-01-01 01:00'), (2, 1, 20, 'open', '{YEAR}-01-01 02:00');
insert into raw.customers values (1, 'ann', '{YEAR - 3}-01-01'), (2, 'bob', '{YEAR - 3}-01-02');
"""
NEXT_DAY = f"""
insert into raw.orders values (3, 2, 30, 'paid', '{YEAR}-01-01 03:00');
update raw.orders set status = 'paid', amount = 25 where id = 2;
delete from raw.orders where id = 1;
update raw.customers set name = 'anne', updated_at = '{YEAR - 2}-02-01' where id = 1;
delete from raw.customers where id = 2;
"""
"""What happens to the sources between production's last run and the deployment."""

ORDER = {
    "id": "integer",
    "customer_id": "integer",
    "amount": "numeric(8, 2)",
    "status": "text",
    "placed_at": "timestamp",
}
CUSTOMER = {"id": "integer", "name": "text", "updated_at": "timestamp"}


@dataclass
class Resource:
    kind: str
    text: str
    columns: dict[str, str]
    config: dict = field(default_factory=dict)
    properties: dict = field(default_factory=dict)


def resources(adapter):
    batches = {"incremental_strategy": "microbatch", "event_time": "placed_at", "batch_size": "year"}
    batches |= {"begin": f"{YEAR}-01-01"} | ({"unique_key": "id"} if adapter == "postgres" else {})
    return {
        "stg_orders": Resource(
            "model",
            "select * from {{ source('raw', 'orders') }}",
            ORDER,
            {"materialized": "view", "event_time": "placed_at"},
        ),
        "customers": Resource(
            "model",
            "select * from {{ source('raw', 'customers') }}",
            CUSTOMER,
            {"materialized": "table", "grants": {"select": ["reporter"]}},
        ),
        "totals": Resource(
            "model",
            "select customer_id, sum(amount) as spent, max(placed_at) as last_at from {{ ref('orders') }} group by 1",
            {"customer_id": "integer", "spent": "numeric", "last_at": "timestamp"},
            {"materialized": "table"},
        ),
        "orders": Resource(
            "model",
            "select id, customer_id, amount, status, placed_at from {{ ref('stg_orders') }}",
            ORDER,
            {"materialized": "incremental", "unique_key": "id"},
        ),
        "batches": Resource(
            "model",
            "with o as (select * from {{ ref('stg_orders') }}), c as (select * from {{ ref('customers') }})\n"
            "select o.id, o.placed_at, c.name from o left join c on c.id = o.customer_id",
            {"id": "integer", "placed_at": "timestamp", "name": "text"},
            {"materialized": "incremental"} | batches,
        ),
        "history": Resource(
            "snapshot",
            "select * from {{ source('raw', 'customers') }}",
            CUSTOMER,
            {"strategy": "timestamp", "unique_key": "id", "updated_at": "updated_at"},
        ),
        "rates": Resource("seed", "code,Rate\nEUR,1\nUSD,2\n", {"code": "text", "Rate": "integer"}),
    }


def files(nodes):
    """A seed has its config in YAML, and the others in their files."""
    written = {
        "dbt_project.yml": "name: shop\nprofile: shop\n",
        "macros/upkeep.sql": "{% macro refresh_statistics() %}analyze {{ this }}{% endmacro %}",
    }
    properties = {"sources": [{"name": "raw", "tables": [{"name": "orders"}, {"name": "customers"}]}]}
    for name, node in nodes.items():
        if node.kind == "seed":
            written[f"seeds/{name}.csv"] = node.text
        elif node.kind == "snapshot":
            written[f"snapshots/{name}.sql"] = (
                f"{{% snapshot {name} %}}{config_call(node)}{node.text}{{% endsnapshot %}}"
            )
        else:
            written[f"models/{name}.sql"] = config_call(node) + node.text
        config = (
            node.config if node.kind == "seed" else {key: node.config[key] for key in node.config.keys() & {"contract"}}
        )
        properties.setdefault(f"{node.kind}s", []).append({"name": name, "config": config, **node.properties})
    return written | {"models/properties.yml": yaml.safe_dump(properties)}


def config_call(node):
    arguments = ", ".join(f"{key}={value!r}" for key, value in node.config.items() if key != "contract")
    return f"{{{{ config({arguments}) }}}}\n"
