"""What Metabase does beyond a card's own query: syncs that lag or never come, and readers that are no card."""

import pytest

from dbt_reach import api
from dbt_reach.bi.queries import Queries
from dbt_reach.bi.sync_lag import failing_until_sync
from dbt_reach.core.graph import Precision
from dbt_reach.dbt.schemas import Schemas
from tests import projects
from tests.metabase import instances as mb
from tests.metabase.instances import built, card, field, native, stage

AMOUNT = field(mb.AMOUNT)
COUNT = built(aggregation=[["count"]])
ON_CUSTOMER = ["=", field(mb.CUSTOMER_ID), field(mb.CUSTOMER_KEY, join_alias="O")]
JOINS_ORDERS = built(mb.CUSTOMERS, joins=[stage(alias="O", condition=ON_CUSTOMER)], aggregation=[["count"]])
SAVED = [{"name": name} for name in ("id", "customer_id", "amount", "status", "ordered_at")]
STAR_MODEL = card(1, native("select * from analytics.orders"), type="model", result_metadata=SAVED)


@pytest.fixture
def effects_of(tmp_path, shop):
    def effects(contents, routes=None, select="id, customer_id, status, ordered_at", where="true"):
        orders = f"select {select} from {{{{ source('raw', 'orders') }}}} where {where}"
        head = projects.project(tmp_path, mb.MODELS | {"orders": orders})
        report = api.impact(shop, head, metabase=mb.snapshot_of(contents, shop, "latest", routes=routes))
        return {item.id: item.effect for item in (*report.cards, *report.exposures)}

    return effects


@pytest.mark.parametrize(("version", "failing"), [("v0.56.0", [2, 3, 4, 5]), ("v0.55.0", [3, 4, 5])])
def test_cards_that_fail_until_the_next_sync(shop, version, failing):
    others = built(fields=[field(mb.STATUS)]), native("select * from analytics.orders")
    on_whole = built("card__3", aggregation=[["count"]])
    contents = mb.instance(COUNT, JOINS_ORDERS, built(), built(fields=[AMOUNT]), on_whole, *others)
    snapshot = mb.snapshot_of(contents, shop, routes={"session/properties": {"version": {"tag": version}}})
    orders = next(id for id in shop.relations if id.startswith("model.") and id.endswith(".orders"))
    assert [card.id for card in failing_until_sync(Queries(snapshot, Schemas(shop)), {orders: {"amount"}})] == failing


@pytest.mark.parametrize(
    ("visibility", "expected"), [("hidden", dict.fromkeys([2, 3, 4], "breaks")), (None, {3: "changes", 4: "changes"})]
)
def test_a_hidden_table_never_syncs(effects_of, visibility, expected):
    contents = mb.instance(COUNT, JOINS_ORDERS, built(), built(fields=[AMOUNT]), built(fields=[field(mb.STATUS)]))
    contents["tables"][0]["visibility_type"] = visibility
    assert effects_of(contents) == expected


def test_a_hidden_table_behind_a_foreign_key(shop):
    contents = mb.instance(built(aggregation=[["count"]], breakout=[field(mb.COUNTRY, source_field=mb.CUSTOMER_KEY)]))
    contents["tables"][1]["visibility_type"] = "technical"
    snapshot = mb.snapshot_of(contents, shop)
    assert "customers.email" in mb.columns_read(snapshot, shop, ["card_1"])
    assert "hidden table customers" in snapshot.queries[0].remedy


def test_a_card_selects_the_saved_columns_of_sql(effects_of):
    on = ["=", field(mb.CUSTOMER_ID), field("customer_id", join_alias="M")]
    contents = mb.instance(
        STAR_MODEL,
        built("card__1"),
        built(mb.CUSTOMERS, joins=[stage("card__1", alias="M", condition=on, fields="all")]),
        built("card__1", aggregation=[["count"]]),
    )
    assert effects_of(contents) == {1: "changes", 2: "breaks", 3: "breaks"}


def test_a_column_that_sql_has_not_saved_is_not_selected(effects_of):
    contents = mb.instance(STAR_MODEL | {"result_metadata": [{"name": "id"}, {"name": "long_gone"}]}, built("card__1"))
    assert effects_of(contents) == {1: "changes", 2: "changes"}


SEGMENT = {"id": 1, "name": "Large", "table_id": mb.ORDERS, "definition": {"filter": [">", AMOUNT, 9]}}
MEASURE = {"id": 1, "table_id": mb.ORDERS, "definition": built(aggregation=[["sum", AMOUNT]])}
SANDBOX = {"id": 1, "group_id": 3, "table_id": mb.ORDERS, "attribute_remappings": {"a": ["dimension", AMOUNT]}}
CHECKPOINT = {
    "query": native("select id from analytics.orders"),
    "source-incremental-strategy": {"checkpoint-filter-field-id": mb.AMOUNT},
}
ACTION = {"id": 1, "database_id": 2, "dataset_query": native("update analytics.orders set amount = 0")}
READERS = {
    "segment": ({"segment": [SEGMENT]}, {"segment-1": "breaks"}),
    "measure": ({"measure": [MEASURE]}, {"measure-1": "breaks"}),
    "row security": ({"mt/gtap": [SANDBOX]}, {"row-security-1": "breaks"}),
    "row security elsewhere": ({"mt/gtap": [SANDBOX | {"table_id": 77}]}, {}),
    "checkpoint": ({"transform": [{"id": 1, "source": CHECKPOINT}]}, {"transform-1": "breaks"}),
    "action": ({"action": [ACTION, {"id": 2, "database_id": 2}]}, {"action-1": "changes"}),
}


@pytest.mark.parametrize(("routes", "expected"), READERS.values(), ids=READERS)
def test_readers_that_are_no_card(effects_of, routes, expected):
    assert effects_of(mb.instance(COUNT), routes) == expected


def test_row_security_through_a_card_and_a_search_index(effects_of):
    index = {"id": 1, "model_id": 1, "pk_ref": field(mb.ORDER_ID), "value_ref": AMOUNT}
    found = effects_of(
        mb.instance(card(1, built(), type="model")), {"mt/gtap": [SANDBOX | {"card_id": 1}], "model-index": [index]}
    )
    assert found == {1: "changes", "row-security-1": "breaks", "search-index-1": "breaks"}


def test_a_definition_that_nobody_looks_at_is_reached_only_by_failing(effects_of):
    contents, routes = mb.instance(built(mb.CUSTOMERS)), {"segment": [SEGMENT], "measure": [MEASURE]}
    assert effects_of(contents, routes, "id, customer_id, amount * 2 as amount, status, ordered_at", "id > 1") == {}


def test_a_segment_that_a_card_uses_is_reported_as_the_card(effects_of):
    contents = mb.instance(built(filter=["segment", 1]))
    assert effects_of(contents, {"segment": [SEGMENT]}) == {1: "breaks"}


def test_the_columns_that_a_chart_draws(shop):
    settings = {"graph.dimensions": ["status"], "graph.metrics": ["AMOUNT", "gone"], "pie.metric": "id"}
    click = {"click_behavior": {"linkTemplate": "https://crm.test/{{customer_id}}?key=secret"}}
    board = mb.dashboard(1, {"card_id": 1, "visualization_settings": {"column_settings": {'["name","id"]': click}}})
    contents = mb.instance(card(1, built(), display="bar", visualization_settings=settings), dashboards=[board])
    assert mb.snapshot_of(contents, shop).cards[0].drawn == ["amount", "customer_id", "status"]


def test_a_query_that_an_upgrade_left_behind(shop):
    kept = '{"database": 2, "type": "native", "native": {"query": "select amount from analytics.orders"}}'
    snapshot = mb.snapshot_of(mb.instance(card(1, {}, legacy_query=kept), card(2, {}, legacy_query="{")), shop)
    assert [card.precision for card in snapshot.cards] == [Precision.COLUMN, Precision.UNRESOLVED]


def test_null_options_hide_no_column(shop):
    snapshot = mb.snapshot_of(mb.instance(built(aggregation=[["offset", None, ["sum", AMOUNT], -1]])), shop)
    assert mb.columns_read(snapshot, shop, ["card_1"]) == {"orders.amount"}


def test_a_column_in_an_unforeseen_argument_is_not_dropped(shop):
    contents = mb.instance(built(expressions={"a": ["round", field(mb.ORDER_ID), AMOUNT]}))
    assert mb.snapshot_of(contents, shop).cards[0].precision is Precision.TABLE


@pytest.mark.parametrize(
    ("sql", "mentions"),
    [
        ("call run('select 1 from Orders where name = ''Ada''')", ["orders"]),
        ("select {{snippet: gone}} from orders_{{year}}", ["orders_2020"]),
        ("call nothing()", []),
    ],
)
def test_what_is_not_followed_keeps_the_known_names_in_its_text(shop, sql, mentions):
    contents = mb.instance(native(sql))
    contents["tables"].append(mb.table(3, "orders_2020", "id int"))
    assert mb.snapshot_of(contents, shop).queries[0].mentions == mentions


def test_only_proof_makes_a_table_no_view(shop):
    contents = mb.instance(built(), built(mb.CUSTOMERS))
    contents["tables"][0]["fields"][0]["database_is_pk"] = True
    assert [table.kind for table in mb.snapshot_of(contents, shop).tables] == ["table", None]
