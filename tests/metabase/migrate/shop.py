"""A Metabase that uses `orders.amount` in every way that a migration has to follow."""

import duckdb

from dbt_reach.metabase.extract_settings import Credentials, Settings
from dbt_reach.metabase.migrate import changes
from dbt_reach.metabase.migrate.migration import Migration
from tests import projects
from tests.fake_metabase import API_KEY
from tests.metabase import instances as mb
from tests.metabase.instances import built, card, field, native
from tests.metabase.migrate.live import Live

AMOUNT, STATUS = field(mb.AMOUNT), field(mb.STATUS)
RENAME = "orders.amount=total"
LARGE = {"snippet: large": {"type": "snippet", "snippet-id": 1}}
BY_AMOUNT = {"type": "dimension", "dimension": AMOUNT}
CHART = {"graph.dimensions": ["amount"], "column_settings": {'["name","amount"]': {}, '["ref",["field",12,null]]': {}}}


def tile(id, card_id, *targets, **keys):
    mappings = [{"parameter_id": "p", "card_id": card_id, "target": target} for target in targets]
    return {"id": id, "card_id": card_id, "parameter_mappings": mappings, "row": id, "series": []} | keys


def board(id, *tiles, **keys):
    return mb.dashboard(id, *tiles, **{"tabs": [], "parameters": [{"id": "p", "name": "Pick"}]} | keys)


def everything():
    dropdown = {"id": "d", "values_source_config": {"card_id": 5, "value_field": field("amount")}}
    return mb.instance(
        native(
            "select amount, -- amount\n status from analytics.orders where true [[and amount > {{n}}]]",
            n={"type": "number"},
        ),
        native(
            "select count(*) from analytics.orders where {{snippet: large}} and id > {{n}}",
            n={"type": "number"},
            **LARGE,
        ),
        native("select id from analytics.orders o where {{f}}", f=BY_AMOUNT | {"alias": "o.amount"}),
        card(4, built(breakout=[AMOUNT], filter=["segment", 1]), visualization_settings=CHART),
        card(5, built(fields=[AMOUNT, STATUS]), type="model", result_metadata=[{"name": "amount", "id": mb.AMOUNT}]),
        built("card__5", aggregation=[["sum", field("amount")]]),
        native("select max(amount) as most from {{#5}} t"),
        card(8, native("select * from analytics.orders"), result_metadata=[{"name": "id"}, {"name": "amount"}]),
        built("card__8", filter=[">", field("amount"), 1]),
        built("card__1", aggregation=[["sum", field("amount")]]),
        native("select amount from (select 1 as amount) t, analytics.customers"),
        snippets=[{"id": 1, "name": "large", "content": "amount > 5"}],
        segments=[{"id": 1, "table_id": 1, "definition": {"source-table": 1, "filter": [">", AMOUNT, 5]}}],
        dashboards=[
            board(1, tile(1, 4, ["dimension", AMOUNT], series=[6]), tile(2, 6, ["dimension", field("amount")])),
            board(2, tile(3, 5, visualization_settings={"scalar.field": "amount"}), parameters=[dropdown]),
        ],
    )


def live(contents):
    warehouse = duckdb.connect(config={"threads": 1})
    warehouse.execute("create schema analytics")
    for name, columns in projects.SOURCES.items():
        warehouse.execute(f"create table analytics.{name} ({columns})")
    warehouse.execute("insert into analytics.orders (id, amount) values (1, 3), (2, 9)")
    return Live(contents, warehouse)


def rename(metabase, keep_old=False):
    change = (
        "add column total decimal; update analytics.orders set total = amount" if keep_old else "rename amount to total"
    )
    metabase.warehouse.execute(f"alter table analytics.orders {change}")


def migration(metabase, **settings):
    settings = Settings(**{"url": "https://metabase.test", "database_ids": [2]} | settings)
    return Migration(settings, Credentials(API_KEY), transport=metabase.transport(), sleep=lambda _: None)


def wanted(project, *renames, moves=()):
    parsed = [changes.parse_rename(text, project) for text in renames]
    return changes.by_table([*parsed, *(changes.parse_move(text, project) for text in moves)])


def manual(plan):
    return {subject.key: reason for subject, reason in plan.manual.items()}
