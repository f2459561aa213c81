"""Every way in which a card reads a column."""

import pytest

from dbt_reach.core.graph import Precision
from tests import projects
from tests.metabase import instances as mb
from tests.metabase.instances import built, card, field, native, stage, stages

AMOUNT, STATUS = field(mb.AMOUNT), field(mb.STATUS)
COUNT = [["count"]]
KEYS = "orders.customer_id customers.id"
JOIN = stage(mb.CUSTOMERS, alias="C", condition=["=", field(mb.CUSTOMER_KEY), field(mb.CUSTOMER_ID, join_alias="C")])
JOINED = built(fields=[AMOUNT, field(mb.ORDER_ID)], joins=[JOIN | {"fields": [field(mb.CUSTOMER_ID, join_alias="C")]}])
NUMBER, TEXT, DATE = ({"type": type} for type in ("number", "text", "date"))
SAVED = {
    "snippets": [
        {"id": 1, "name": "paid", "content": "status = 'paid' and {{snippet: large}}", "archived": True},
        {"id": 2, "name": "large", "content": "amount > {{n}}"},
    ],
    "segments": [
        {"id": 1, "table_id": 1, "definition": stage(filter=["and", ["not-null", STATUS], ["segment", 2]])},
        {"id": 2, "table_id": 1, "definition": built(filter=[">", AMOUNT, 5]), "archived": True},
    ],
}
METRIC = card(9, built(aggregation=[["sum", AMOUNT]], filter=["=", STATUS, "paid"]), type="metric")
MEASURE = {"id": 4, "definition": stages({"source-table": 1, "aggregation": [["sum", {}, ["field", {}, mb.AMOUNT]]]})}


def filter_on(definition):
    return native("select 1 from analytics.orders where {{f}}", f={"type": "dimension"} | definition)


CASES = {
    "whole table": ([built(mb.CUSTOMERS)], "customers.id customers.name customers.email customers.country"),
    "sort": ([built(fields=[AMOUNT], order_by=[["asc", STATUS]])], "orders.amount orders.status"),
    "sort by aggregation": (
        [built(aggregation=[["sum", AMOUNT]], order_by=[["asc", ["aggregation", 0, None]]])],
        "orders.amount",
    ),
    "legacy case default": (
        [built(aggregation=[["max", ["case", [[["is-null", STATUS], 0]], {"default": AMOUNT}]]])],
        "orders.amount orders.status",
    ),
    "conditional aggregates": (
        [
            built(
                aggregation=[["sum-where", AMOUNT, ["contains", STATUS, "a", {"case-sensitive": False}]], ["cum-count"]]
            )
        ],
        "orders.amount orders.status",
    ),
    "unused custom column": ([built(expressions={"x": ["*", AMOUNT, 2]}, breakout=[STATUS])], "orders.status"),
    "unused custom column's implicit join": (
        [built(expressions={"x": field(mb.NAME, source_field=mb.CUSTOMER_KEY)}, aggregation=COUNT)],
        KEYS,
    ),
    "a metric's custom column, named like the question's": (
        [
            built(expressions={"x": STATUS}, breakout=[["expression", "x"]], aggregation=[["metric", 9]]),
            card(9, built(expressions={"x": AMOUNT}, aggregation=[["sum", ["expression", "x"]]]), type="metric"),
        ],
        "orders.amount orders.status",
    ),
    "conditional sum by name": (
        [built(stage(aggregation=[["sum-where", AMOUNT, ["is-null", STATUS]]]), fields=[field("sum_where_amount")])],
        "orders.amount orders.status",
    ),
    "date arithmetic": (
        [built(aggregation=COUNT, filter=[">", ["+", field(mb.ORDERED_AT), ["interval", 1, "day"]], ["now"]])],
        "orders.ordered_at",
    ),
    "join": ([built(joins=[JOIN], aggregation=COUNT)], KEYS),
    "implicit join": ([built(breakout=[field(mb.COUNTRY, source_field=mb.CUSTOMER_KEY)])], f"{KEYS} customers.country"),
    "implicit join, named in a later stage": (
        [built(stage(breakout=[field(mb.NAME, source_field=mb.CUSTOMER_KEY)]), filter=["not-null", field("name")])],
        f"{KEYS} customers.name",
    ),
    "implicit join from a join, by name": (
        [
            built(
                stage(
                    joins=[stage(alias="O", condition=["=", field(mb.ORDER_ID), field(mb.ORDER_ID, join_alias="O")])],
                    breakout=[field(mb.NAME, source_field=mb.CUSTOMER_KEY, source_field_join_alias="O")],
                ),
                fields=[field("customers__via__customer_id__via__O__name")],
            )
        ],
        f"{KEYS} orders.id customers.name",
    ),
    "numbered aggregate": (
        [built(stage(aggregation=[["avg", AMOUNT], ["avg", field(mb.ORDER_ID)]]), filter=[">", field("avg_2"), 1])],
        "orders.amount orders.id",
    ),
    "joined column by alias": ([built("card__2", fields=[field("C__id")]), JOINED], f"{KEYS} orders.amount orders.id"),
    "joined column by number": ([built("card__2", fields=[field("id_2")]), JOINED], f"{KEYS} orders.amount orders.id"),
    "native card on a joined column": (
        [native('select "C__id" from {{#2}} t'), JOINED],
        f"{KEYS} orders.amount orders.id",
    ),
    "trashed source": (
        [built("card__2", fields=[AMOUNT]), card(2, built(fields=[AMOUNT]), archived=True)],
        "orders.amount",
    ),
    "native model tied to a field": (
        [
            built("card__2", aggregation=[["sum", AMOUNT]]),
            card(2, native("select amount as paid from orders"), result_metadata=[{"name": "paid", "id": mb.AMOUNT}]),
        ],
        "orders.amount",
    ),
    "native stage": (
        [stages({"native": "select status from orders"}, {"breakout": [["field", {}, "status"]]})],
        "orders.status",
    ),
    "nested, archived segment": ([built(aggregation=COUNT, filter=["segment", 1])], "orders.amount orders.status"),
    "metric": ([built(aggregation=[["metric", 9]]), METRIC], "orders.amount orders.status"),
    "question on a metric": (
        [stages({"source-card": 9, "aggregation": [["metric", {}, 9]]}), METRIC],
        "orders.amount orders.status",
    ),
    "measure": ([stages({"source-table": 1, "aggregation": [["measure", {}, 4]]})], "orders.amount"),
    "legacy field filter": ([filter_on({"dimension": STATUS})], "orders.status"),
    "MBQL 5 field filter": ([filter_on({"dimension": ["field", {}, mb.STATUS]})], "orders.status"),
    "bare field filter": ([filter_on({"field-id": mb.STATUS})], "orders.status"),
    "aliased field filter": (
        [
            native(
                "select 1 from orders o where {{f}}", f={"type": "dimension", "dimension": STATUS, "alias": "o.status"}
            )
        ],
        "orders.status",
    ),
    "time grouping": (
        [native("select {{u}} from orders", u={"type": "temporal-unit", "field-id": mb.ORDERED_AT})],
        "orders.ordered_at",
    ),
    "table variable": (
        [
            native(
                "select t.id from {{t}}",
                t={"type": "table", "table-id": 1, "emit-alias": True, "source-filters": [{"field-id": mb.STATUS}]},
            )
        ],
        "orders.id orders.status",
    ),
    "renamed, nested, archived snippet": (
        [native("select 1 from orders where {{snippet: old}}", n=NUMBER, **{"snippet: old": {"snippet-id": 1}})],
        "orders.amount orders.status",
    ),
    "variables anywhere": (
        [
            native(
                "select id from orders where ordered_at > date {{d}} - interval {{n}} day "
                "and status like '%{{t}}%' limit {{n}}",
                n=NUMBER,
                d=DATE,
                t=TEXT,
            )
        ],
        "orders.id orders.ordered_at orders.status",
    ),
    "a variable as a position": ([native("select id from orders order by {{n}}", n=NUMBER)], "orders.id"),
    "default behind a comment": (
        [native("select 1 from orders where id = [[ {{n}} --]] amount", n=NUMBER)],
        "orders.id orders.amount",
    ),
    "a block behind another's comment": (
        [native("select 1 from orders where id = [[ {{n}} --]] amount [[and customer_id = {{n}}]]", n=NUMBER)],
        "orders.id orders.amount orders.customer_id",
    ),
    "a default inside a block": (
        [native("select 1 from orders [[where id = {{n}} and 2 = [[ {{n}} --]] amount\n]]", n=NUMBER)],
        "orders.id orders.amount",
    ),
    "a source's default behind a comment": (
        [built("card__2"), native("select 1 as n from orders where id = [[ {{n}} --]] amount", n=NUMBER)],
        "orders.id orders.amount",
    ),
    "blocks that exclude each other": (
        [native("select 1 from orders [[where id = {{n}}]] [[where amount = {{n}}]]", n=NUMBER)],
        "orders.id orders.amount",
    ),
    "tags in comments": ([native("select id -- {{#77}} [[\nfrom orders /* {{ */")], "orders.id"),
}


@pytest.mark.parametrize(("cards", "expected"), CASES.values(), ids=CASES)
def test_a_card_reads(shop, cards, expected):
    snapshot = mb.snapshot_of(mb.instance(*cards, **SAVED), shop, routes={"measure/4": MEASURE})
    assert snapshot.cards[0].precision is Precision.COLUMN
    assert mb.columns_read(snapshot, shop, snapshot.cards[0].queries) == set(expected.split())


@pytest.mark.parametrize(("tag", "route"), [("v0.49.3", "metric/9"), ("v1.50.1", "legacy-metric/9")])
def test_an_old_metric_is_no_card(shop, tag, route):
    routes = {
        "session/properties": {"version": {"tag": tag}},
        route: {"id": 9, "definition": stage(aggregation=[["max", STATUS]])},
    }
    snapshot = mb.snapshot_of(mb.instance(built(aggregation=[["metric", 9]]), METRIC), shop, routes=routes)
    assert mb.columns_read(snapshot, shop, snapshot.cards[0].queries) == {"orders.status"}


@pytest.mark.parametrize(("adapter", "comment"), [("bigquery", "#"), ("snowflake", "//")])
def test_a_default_behind_a_warehouses_own_comment(tmp_path, adapter, comment):
    project = projects.project(tmp_path, mb.MODELS, adapter=adapter)
    query = native("select 1 from analytics.orders where id = [[ {{n}} " + comment + "]] amount", n=NUMBER)
    snapshot = mb.snapshot_of(mb.instance(query), project)
    read = mb.columns_read(snapshot, project, snapshot.cards[0].queries)
    assert {column.lower() for column in read} == {"orders.id", "orders.amount"}


def test_a_remapped_key_reads_its_label(shop):
    contents = mb.instance(built(breakout=[field(mb.CUSTOMER_KEY)]), built(breakout=[STATUS]))
    contents["tables"][0]["fields"][1]["dimensions"] = [{"type": "external", "human_readable_field_id": mb.NAME}]
    snapshot = mb.snapshot_of(contents, shop)
    read = [mb.columns_read(snapshot, shop, card.queries) for card in snapshot.cards]
    assert read == [{*KEYS.split(), "customers.name"}, {"orders.status"}]


def test_a_whole_table_leaves_out_sensitive_columns(shop):
    contents = mb.instance(built(mb.CUSTOMERS))
    contents["tables"][1]["fields"][2]["visibility_type"] = "sensitive"
    assert list(mb.snapshot_of(contents, shop, "latest").queries[0].reads.values) == ["id", "name", "country"]


def test_masks_and_placeholders_raise_no_type_fault(tmp_path):
    strict = projects.project(tmp_path, mb.MODELS, adapter="postgres")
    weekday, day = (field(mb.ORDERED_AT, temporal_unit=unit) for unit in ("day-of-week", "day"))
    contents = mb.instance(
        built(aggregation=COUNT, filter=["and", ["=", weekday, 1], ["between", day, "2020", "2021"]]),
        native("select 1 from orders where id = '5' and amount > {{t}} and ordered_at > {{d}}", t=TEXT, d=DATE),
    )
    read = mb.columns_read(mb.snapshot_of(contents, strict), strict, ["card_1", "card_2"])
    assert read == {"orders.id", "orders.amount", "orders.ordered_at"}


def test_a_json_path_reads_its_column(shop):
    contents = mb.instance(built(aggregation=[["sum", field(19)]]))
    contents["tables"][0]["fields"].append({"id": 19, "name": "status → code", "nfc_path": ["status", "code"]})
    assert mb.columns_read(mb.snapshot_of(contents, shop), shop, ["card_1"]) == {"orders.status"}


BOTH = ["analytics.customers", "analytics.orders"]
LOOP = [{"id": 1, "name": "a", "content": "{{snippet: b}}"}, {"id": 2, "name": "b", "content": "orders {{snippet: a}}"}]
DEGRADED = {
    "unknown clause": (built(filter=["novel", field(mb.NAME, source_field=mb.CUSTOMER_KEY)]), Precision.TABLE, BOTH),
    "unknown step": (built(pivot=[field(mb.NAME)]), Precision.TABLE, BOTH),
    "unknown tag": (
        native("select {{x}} from analytics.orders", x={"type": "novel", "field-id": mb.NAME}),
        Precision.TABLE,
        BOTH,
    ),
    "bad SQL": (native("selec id from analytics.orders join analytics.customers on"), Precision.TABLE, BOTH),
    "unclosed block": (native("select 1 from analytics.orders [[, analytics.customers"), Precision.TABLE, BOTH),
    "unclosed quote": (native("select 1 from analytics.orders, analytics.customers where 'a"), Precision.TABLE, BOTH),
    "empty query": ({}, Precision.UNRESOLVED, []),
    "reserved name": (native("select 1 from __query_card_1, orders"), Precision.UNRESOLVED, ["orders"]),
    "deleted source": (built("card__77"), Precision.UNRESOLVED, []),
    "deleted field": (built(fields=[field(999)]), Precision.UNRESOLVED, ["analytics.orders"]),
    "cycle of custom columns": (
        built(expressions={"a": ["expression", "a"]}),
        Precision.UNRESOLVED,
        ["analytics.orders"],
    ),
}


@pytest.mark.parametrize(("query", "precision", "tables"), DEGRADED.values(), ids=DEGRADED)
def test_what_is_not_understood_keeps_its_tables(shop, query, precision, tables):
    snapshot = mb.snapshot_of(mb.instance(card(1, query), native("select * from {{#1}} t")), shop)
    assert [card.precision for card in snapshot.cards] == [precision, precision]
    assert snapshot.queries[0].reason
    assert sorted(map(".".join, snapshot.queries[0].tables)) == tables


TRASHED_CYCLE = [card(8, built("card__9"), archived=True), card(9, native("select * from {{#8}} t"), archived=True)]
CYCLES = {
    "built on itself": ([built("card__1")], "card 1 'Card 1' -> card 1 'Card 1'"),
    "through a join": (
        [built(joins=[stage("card__2")]), built("card__1")],
        "card 1 'Card 1' -> card 2 'Card 2' -> card 1 'Card 1'",
    ),
    "not understood": ([built("card__1", pivot=[AMOUNT])], "not understood"),
    "depended on": ([built("card__8"), *TRASHED_CYCLE], "card 8 'Card 8' -> card 9 'Card 9' -> card 8 'Card 8'"),
    "metrics": ([card(1, built(aggregation=[["metric", 1]]), type="metric")], "card 1 'Card 1' -> card 1 'Card 1'"),
    "snippets": ([native("select * from {{snippet: a}}")], "snippet 1 'a' -> snippet 2 'b' -> snippet 1 'a'"),
}


@pytest.mark.parametrize(("cards", "cycle"), CYCLES.values(), ids=CYCLES)
def test_a_cycle_costs_only_its_own_cards(shop, cards, cycle):
    snapshot = mb.snapshot_of(mb.instance(*cards, card(20, built()), snippets=LOOP), shop)
    assert [card.id for card in snapshot.cards if card.precision is not Precision.UNRESOLVED] == [20]
    assert cycle in snapshot.queries[0].reason


def test_a_cycle_that_nothing_in_scope_needs_is_no_failure(shop):
    assert mb.snapshot_of(mb.instance(built(), *TRASHED_CYCLE, snippets=LOOP), shop).coverage == 1


def test_cards_nest_deeper_than_python_recurses(shop):
    chain = [built(f"card__{id + 1}") for id in range(1, 1200)]
    snapshot = mb.snapshot_of(mb.instance(*chain, built(fields=[AMOUNT])), shop)
    assert snapshot.count(Precision.COLUMN) == 1200
    assert list(snapshot.queries[-1].reads.values) == ["amount"]


def test_definitions_that_double_are_refused(shop):
    snippets = [{"id": n, "name": f"s{n}", "content": f"{{{{snippet: s{n + 1}}}}}" * 2 * (n < 40)} for n in range(41)]
    doubled = {f"e{n}": ["+", *[["expression", f"e{n + 1}"]] * 2] for n in range(40)} | {"e40": AMOUNT}
    contents = mb.instance(
        native("select 1 {{snippet: s0}} from orders"), built(expressions=doubled), snippets=snippets
    )
    assert ["expands to more than" in query.reason for query in mb.snapshot_of(contents, shop).queries] == [True, True]
