"""The example's Metabase: the replies that an extract and `measure` ask for, served without a network."""

import json
from typing import Any

import httpx

from dbt_reach.demo import DATABASE_ID

Json = dict[str, Any]

_COLUMNS = {
    "orders": "order_id customer_id ordered_on status coupon amount",
    "customers": "customer_id company country signed_up_on order_count lifetime_value",
}
_TABLE_IDS = {table: id for id, table in enumerate(_COLUMNS, 1)}
_FIELD_IDS = {
    (table, column): 100 * _TABLE_IDS[table] + position
    for table, columns in _COLUMNS.items()
    for position, column in enumerate(columns.split())
}


def _field(table: str, column: str, unit: str | None = None) -> list[Any]:
    return ["field", _FIELD_IDS[table, column], {"temporal-unit": unit} if unit else None]


def _built(table: str, aggregation: list[Any], *breakout: list[Any]) -> Json:
    query = {"source-table": _TABLE_IDS[table], "aggregation": [aggregation], "breakout": list(breakout)}
    return {"type": "query", "query": query}


def _native(sql: str) -> Json:
    return {"type": "native", "native": {"query": sql}}


_QUERIES = {
    "Revenue by month": _built("orders", ["sum", _field("orders", "amount")], _field("orders", "ordered_on", "month")),
    "Orders per week": _built("orders", ["count"], _field("orders", "ordered_on", "week")),
    "New customers": _built("customers", ["count"], _field("customers", "signed_up_on", "month")),
    "Top customers": _native("select company, lifetime_value from analytics.customers order by 2 desc limit 10"),
    "Customers by country": _built("customers", ["count"], _field("customers", "country")),
    "Repeat buyers": _native("select count(*) as buyers from analytics.customers where order_count > 1"),
    "Orders by status": _built("orders", ["count"], _field("orders", "status")),
    "Returns by country": _native(
        "select c.country, count(*) from analytics.orders o join analytics.customers c using (customer_id) "
        "where o.status = 'returned' group by 1"
    ),
}
_COMPILED = {
    "Revenue by month": "select date_trunc('month', ordered_on), sum(amount) as revenue from orders group by 1",
    "Orders per week": "select date_trunc('week', ordered_on), count(*) as orders from analytics.orders group by 1",
    "New customers": "select date_trunc('month', signed_up_on), count(*) from analytics.customers group by 1",
    "Customers by country": "select country, count(*) as customers from analytics.customers group by 1",
    "Orders by status": "select status, count(*) as orders from analytics.orders group by 1",
}
"""What Metabase would make of each query-builder card."""
_COLLECTIONS = {2: "Executive", 3: "Teams"}
_DASHBOARDS = {
    "Executive overview": (2, ["Revenue by month", "Orders per week", "New customers"]),
    "Account management": (3, ["Top customers", "Customers by country", "Repeat buyers"]),
    "Fulfilment": (3, ["Orders per week", "Orders by status", "Returns by country"]),
}


def instance() -> Json:
    """The contents, as the API gives them."""
    cards = {
        name: {"id": id, "name": name, "type": "question", "database_id": DATABASE_ID, "collection_id": 3}
        | {"dataset_query": query | {"database": DATABASE_ID}}
        for id, (name, query) in enumerate(_QUERIES.items(), 1)
    }
    return {
        "databases": [
            {"id": DATABASE_ID, "name": "Shop", "engine": "duckdb", "details": {"database_file": "warehouse.duckdb"}}
        ],
        "tables": [_table(name) for name in _COLUMNS],
        "collections": [{"id": id, "name": name, "location": "/"} for id, name in _COLLECTIONS.items()],
        "cards": list(cards.values()),
        "dashboards": [
            {"id": id, "name": name, "collection_id": collection}
            | {"dashcards": [{"card_id": cards[card]["id"], "card": cards[card], "series": []} for card in shown]}
            for id, (name, (collection, shown)) in enumerate(_DASHBOARDS.items(), 1)
        ],
    }


def _table(name: str) -> Json:
    id = _TABLE_IDS[name]
    fields = [{"id": _FIELD_IDS[name, column], "table_id": id, "name": column} for column in _COLUMNS[name].split()]
    return {"id": id, "db_id": DATABASE_ID, "schema": "analytics", "name": name, "fields": fields}


def _compiled(query: Json) -> str:
    name = next(name for name, saved in _QUERIES.items() if saved.items() <= query.items())
    return _COMPILED.get(name) or str(query["native"]["query"])


def transport() -> httpx.MockTransport:
    contents = instance()
    replies = {
        "/api/user/current": {"id": 1, "is_superuser": True},
        "/api/session/properties": {"version": {"tag": "v0.56.0"}},
        f"/api/database/{DATABASE_ID}/metadata": contents["databases"][0] | {"tables": contents["tables"]},
        "/api/card": contents["cards"],
        "/api/collection": contents["collections"],
        "/api/dashboard": contents["dashboards"],
        **{f"/api/dashboard/{dashboard['id']}": dashboard for dashboard in contents["dashboards"]},
        **{f"/api/card/{card['id']}": card for card in contents["cards"]},
        **{f"/api/{kind}": [] for kind in ("native-query-snippet", "segment", "notification", "pulse")},
    }

    def answer(request: httpx.Request) -> httpx.Response:
        if request.url.path == "/api/dataset/native":
            return httpx.Response(200, json={"query": _compiled(json.loads(request.content)), "params": None})
        if request.url.path not in replies:
            return httpx.Response(404, text="API endpoint does not exist.")
        return httpx.Response(200, json=[] if b"archived" in request.url.query else replies[request.url.path])

    return httpx.MockTransport(answer)
