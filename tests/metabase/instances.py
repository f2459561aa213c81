"""A small Metabase on a small dbt project, written in a few lines."""

from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qs

import httpx

from dbt_reach.bi.queries import Queries
from dbt_reach.bi.snapshot import QUERY_PREFIX, dump_snapshot, load_snapshot
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.metabase.extract import extract
from dbt_reach.metabase.extract_settings import Credentials, Settings
from tests import projects
from tests.fake_metabase import API_KEY, Api, Refusal

MODELS = {name: f"select * from {{{{ source('raw', '{name}') }}}}" for name in projects.SOURCES}
ORDERS, CUSTOMERS = 1, 2
ORDER_ID, CUSTOMER_KEY, AMOUNT, STATUS, ORDERED_AT = range(10, 15)
CUSTOMER_ID, NAME, EMAIL, COUNTRY = range(20, 24)


def table(id, name, columns, schema="analytics"):
    pairs = [column.split(" ", 1) for column in columns.split(", ")]
    fields = [
        {"id": id * 10 + n, "table_id": id, "name": column, "database_type": type, "database_position": n}
        for n, (column, type) in enumerate(pairs)
    ]
    return {"id": id, "db_id": 2, "schema": schema, "name": name, "fields": fields}


def field(key, **options):
    return ["field", key, {name.replace("_", "-"): value for name, value in options.items()} or None]


def native(sql, **tags):
    return {"database": 2, "type": "native", "native": {"query": sql, "template-tags": tags}}


def built(source=ORDERS, **parts):
    return {"database": 2, "type": "query", "query": stage(source, **parts)}


def stage(source=ORDERS, **parts):
    start = {"source-query" if isinstance(source, dict) else "source-table": source}
    return start | {name.replace("_", "-"): value for name, value in parts.items()}


def stages(*each):
    return {"database": 2, "lib/type": "mbql/query", "stages": list(each)}


def card(id, query, **keys):
    return {"id": id, "name": f"Card {id}", "type": "question", "database_id": 2, "collection_id": None} | {
        "dataset_query": query,
        **keys,
    }


def dashboard(id, *tiles, **keys):
    tiles = [{"series": []} | ({"card_id": tile} if isinstance(tile, int) else tile) for tile in tiles]
    return {"id": id, "name": f"Dashboard {id}", "collection_id": None, "dashcards": tiles} | keys


def filtered(id, card_id, target):
    mapping = {"parameter_id": "p", "card_id": card_id, "target": target}
    return dashboard(
        id, {"card_id": card_id, "parameter_mappings": [mapping]}, parameters=[{"id": "p", "name": "Pick"}]
    )


def instance(*cards, **parts):
    """A card that is given as a query gets its position, from 1, as its id."""
    tables = [table(id, name, columns) for id, (name, columns) in enumerate(projects.SOURCES.items(), 1)]
    tables[0]["fields"][1]["fk_target_field_id"] = CUSTOMER_ID
    return {
        "databases": [{"id": 2, "name": "Warehouse", "engine": "duckdb", "details": {"database_file": "warehouse.db"}}],
        "tables": tables,
        "cards": [item if "dataset_query" in item else card(id, item) for id, item in enumerate(cards, 1)],
        **{kind: [] for kind in ("collections", "snippets", "segments", "dashboards")},
    } | parts


def transport(contents, shape="mixed", denied=(), routes=None):
    """`routes` gives the replies of further paths: JSON, a status, or a function that gives either."""
    api = Api(contents, shape, denied)

    def answer(request):
        reply = (routes or {}).get(request.url.path.removeprefix("/api/"))
        reply = reply(request) if callable(reply) else reply
        try:
            if reply is None:
                reply = api.get(request.url.path, parse_qs(request.url.query.decode()))
        except Refusal as refusal:
            reply = refusal.args[0]
        return httpx.Response(reply) if isinstance(reply, int) else httpx.Response(200, json=reply)

    return httpx.MockTransport(answer)


def snapshot_of(contents, project, shape="mixed", denied=(), routes=None, previous=None, **settings):
    """The snapshot as a gate would get it: written, and read back."""
    settings = Settings(**{"url": "https://metabase.test", "database_ids": [2]} | settings)
    network = transport(contents, shape, denied, routes)
    snapshot = extract(
        settings, Credentials(API_KEY), project, previous=previous, transport=network, sleep=lambda _: None
    )
    with TemporaryDirectory() as folder:
        (file := Path(folder, "metabase.json")).write_bytes(dump_snapshot(snapshot))
        return load_snapshot(file)


def columns_read(snapshot, project, query_ids):
    """Every `table.column` that these queries, or the cards under them, name or return. They must all bind."""
    queries, found, pending = Queries(snapshot, Schemas(project)), set(), list(query_ids)
    while pending:
        bound = queries.bound(id := pending.pop())
        assert bound, queries.by_id[id].reason
        assert not bound.faults
        pending += queries.source_queries(id)
        inputs = (input for input in bound.reads.inputs() if not input[0].startswith(QUERY_PREFIX))
        found |= {f"{relation.rpartition('.')[2]}.{column}" for relation, column in inputs if column}
    return found
