"""What a migration writes, and what it leaves for a person."""

import pytest

from dbt_reach.core.errors import ReachError
from tests.metabase import instances as mb
from tests.metabase.instances import built, card, field, native, stage
from tests.metabase.migrate.shop import (
    AMOUNT,
    BY_AMOUNT,
    LARGE,
    RENAME,
    board,
    everything,
    live,
    manual,
    migration,
    rename,
    tile,
    wanted,
)

NEW = 24
"""The id that the first new field gets."""


@pytest.fixture
def apply(shop, tmp_path):
    def run(metabase, *renames, moves=()):
        changes = wanted(shop, *(renames or ([] if moves else [RENAME])), moves=moves)
        return migration(metabase).apply(changes, shop, tmp_path / "journal", 1)

    return run


@pytest.fixture
def repaired(apply):
    def run(contents, keep_old=False):
        rename(metabase := live(contents), keep_old)
        return metabase, manual(apply(metabase))

    return run


def sql_of(metabase, id):
    return metabase.objects["cards"][id]["dataset_query"]["native"]["query"]


@pytest.mark.parametrize("moment", ["renamed", "renamed and synced", "both names"])
def test_everything_runs_afterwards_and_a_second_run_writes_nothing(apply, moment):
    metabase = live(everything())
    rows, broken = [metabase.rows_of(id) for id in (1, 3, 11)], metabase.broken()
    assert list(broken) == ["card 2"]  # it needs a value
    rename(metabase, keep_old=moment == "both names")
    if moment == "renamed and synced":
        metabase.sync()
    assert manual(apply(metabase)) == {}
    if moment == "both names":
        assert metabase.broken() == broken
        metabase.warehouse.execute("alter table analytics.orders drop amount")
        metabase.sync()
    assert (metabase.broken(), [metabase.rows_of(id) for id in (1, 3, 11)]) == (broken, rows)
    cards = [f"card {id}" for id in (1, 3, 4, 5, 6, 7, 8, 9)]
    assert sorted(metabase.writes) == [*cards, "dashboard 1", "dashboard 2", "native-query-snippet 1", "segment 1"]
    metabase.writes.clear()
    assert (manual(apply(metabase)), metabase.writes) == ({}, [])


def test_what_is_written(repaired):
    metabase, _ = repaired(everything())
    cards, boards = metabase.objects["cards"], metabase.objects["dashboards"]
    assert (
        sql_of(metabase, 1)
        == "select total as amount, -- amount\n status from analytics.orders where true [[and total > {{n}}]]"
    )
    assert metabase.objects["snippets"][1]["content"] == "total > 5"
    assert cards[3]["dataset_query"]["native"]["template-tags"]["f"]["alias"] == "o.total"
    assert cards[4]["visualization_settings"] == {
        "graph.dimensions": ["total"],
        "column_settings": {'["name","total"]': {}, f'["ref",["field",{NEW},null]]': {}},
    }
    assert cards[5]["result_metadata"] == [{"name": "total", "id": NEW}]
    assert [column["name"] for column in cards[8]["result_metadata"]] == ["id", "total"]
    assert boards[1]["dashcards"][0]["series"] == [6]
    assert boards[2]["dashcards"][0]["visualization_settings"] == {"scalar.field": "total"}
    assert boards[2]["parameters"][0]["values_source_config"]["value_field"] == field("total")


def test_a_plan_needs_no_deploy_and_writes_nothing(shop):
    metabase = live(everything())
    plan = migration(metabase, database_ids=[]).plan(wanted(shop, RENAME), shop)
    differences = {write.subject.key: write.differences for write in plan.writes}
    assert differences["snippet 1"] == ["- amount > 5", "+ total > 5"]
    assert differences["segment 1"] == ["- filter: analytics.orders.amount", "+ filter: analytics.orders.total"]
    assert (len(differences), metabase.writes, plan.manual) == (12, [], {})


def test_a_fields_own_settings_go_with_it(repaired):
    contents = mb.instance(built())
    settings = {"display_name": "Takings", "description": "Net", "visibility_type": "sensitive", "settings": {"a": 1}}
    contents["tables"][0]["fields"][2] |= settings
    assert repaired(contents)[0].objects["fields"][NEW].items() >= settings.items()


THROUGH_KEY = built(breakout=[field(mb.COUNTRY, source_field=mb.CUSTOMER_KEY)])


@pytest.mark.parametrize(("table", "column"), [("orders", "customer_id"), ("customers", "id")])
def test_a_foreign_key_follows_either_of_its_ends(apply, table, column):
    metabase = live(mb.instance(THROUGH_KEY))
    metabase.warehouse.execute(f"alter table analytics.{table} rename {column} to buyer")
    assert (manual(apply(metabase, f"{table}.{column}=buyer")), metabase.broken()) == ({}, {})


def test_a_key_whose_target_an_earlier_sync_cleared_is_listed(apply):
    metabase = live(mb.instance(THROUGH_KEY))
    metabase.warehouse.execute("alter table analytics.customers rename id to buyer")
    metabase.sync()
    assert "has no target" in manual(apply(metabase, "customers.id=buyer"))["field 11"]


def test_display_values_are_listed(apply):
    contents = mb.instance(built())
    contents["tables"][0]["fields"][1]["dimensions"] = [{"type": "external", "human_readable_field_id": mb.NAME}]
    metabase = live(contents)
    metabase.warehouse.execute("alter table analytics.customers rename name to title")
    assert "display values" in manual(apply(metabase, "customers.name=title"))["field 11"]


def test_names_through_joins_and_stages(shop):
    on = ["=", field(mb.CUSTOMER_KEY), field(mb.CUSTOMER_ID, join_alias="C")]
    joined = stage(
        joins=[stage(mb.CUSTOMERS, alias="C", condition=on, fields="all")], filter=[">", field(mb.ORDER_ID), 0]
    )
    outer = built(joined, fields=[field("id"), field("C__id"), field("id_2"), field("id", join_alias="C")])
    metabase = live(mb.instance(outer))

    def names(rename):
        [write] = [w for w in migration(metabase).plan(wanted(shop, rename), shop).writes if w.subject.kind == "card"]
        return [reference[1] for reference in write.after["dataset_query"]["query"]["fields"]]

    assert names("orders.id=key") == ["key", "C__id", "C__id", "id"]
    assert names("customers.id=key") == ["id", "C__key", "key", "key"]


LEFT = {
    "SQL that does not parse": ([native("selec amount from analytics.orders")], ["card 1"]),
    "but not if it lacks the name": ([native("selec id from analytics.orders")], []),
    "a name that becomes ambiguous": (
        [native("select total from analytics.orders, (select 1 as total) t")],
        ["card 1"],
    ),
    "what is built on unknown columns": (
        [native("select * from analytics.orders where amount >"), built("card__1", breakout=[field("amount")])],
        ["card 1", "card 2"],
    ),
    "a snippet that means another column too": (
        [
            native("select id from analytics.orders where {{snippet: large}}", **LARGE),
            native("select 1 from (select 1 as amount) t where {{snippet: large}}", **LARGE),
        ],
        ["card 1", "snippet 1"],
    ),
    "a snippet on another database": (
        [
            native("select id from analytics.orders where {{snippet: large}}", **LARGE),
            card(2, native("select id from analytics.orders where {{snippet: large}}", **LARGE), database_id=3),
        ],
        ["card 1", "snippet 1"],
    ),
    "a card that was broken already": ([native("select amount, gone from analytics.orders")], ["card 1"]),
}


@pytest.mark.parametrize(("cards", "left"), LEFT.values(), ids=LEFT)
def test_what_is_left_for_a_person(repaired, cards, left):
    metabase, found = repaired(mb.instance(*cards, snippets=everything()["snippets"]))
    assert (sorted(found), metabase.writes) == (left, [])


def test_optional_blocks_that_hide_a_default_or_exclude_each_other(repaired):
    tags = {"a": {"type": "number"}, "b": {"type": "number"}}
    metabase, left = repaired(
        mb.instance(
            native("select id from analytics.orders where id > [[ {{a}} --]] amount\n", **tags),
            native("select id from analytics.orders [[where amount > {{a}}]] [[where amount < {{b}}]]", **tags),
            native("select id from analytics.orders where {{f}}", f=BY_AMOUNT),
        )
    )
    assert (left, metabase.broken()) == ({}, {})
    assert [sql_of(metabase, id).count("total") for id in (1, 2, 3)] == [1, 2, 0]


@pytest.mark.parametrize("reader", ["selec amount from {{#1}} t", "select amount, nope() from {{#1}} t"])
def test_a_model_waits_for_a_reader_that_cannot_follow_while_both_names_exist(repaired, reader):
    contents = mb.instance(built(fields=[AMOUNT]), built("card__1", breakout=[field("amount")]), native(reader))
    metabase, left = repaired(contents, keep_old=True)
    assert (sorted(left), metabase.content()) == (["card 1", "card 2", "card 3"], live(contents).content())
    metabase, left = repaired(contents)
    assert (list(left), list(metabase.broken())) == (["card 3"], ["card 3"])


def test_one_tile_does_not_hold_up_a_dashboard(repaired):
    tiles = tile(1, 1, ["dimension", field("amount")]), tile(2, 2, ["dimension", AMOUNT])
    contents = mb.instance(
        native("select * from analytics.orders where amount >"), built(), dashboards=[board(1, *tiles)]
    )
    metabase, left = repaired(contents)
    targets = [tile["parameter_mappings"][0]["target"][1][1] for tile in metabase.objects["dashboards"][1]["dashcards"]]
    assert (sorted(left), targets) == (["card 1", "dashboard 1"], ["amount", NEW])


def test_sql_on_a_table_of_another_database(shop):
    metabase = live(mb.instance(native("select amount from warehouse.analytics.orders"), tables=[]))
    plan = migration(metabase, dbt_databases={2: "other"}).plan(wanted(shop, RENAME), shop)
    assert plan.writes[0].differences[1] == "+ select total as amount from warehouse.analytics.orders"


def test_row_security_whose_card_would_lack_the_new_name(shop):
    metabase = live(mb.instance(native("select amount from analytics.orders"), native("from analytics.orders")))
    rules = [{"id": id, "table_id": mb.ORDERS, "card_id": id} for id in (1, 2)]
    get = metabase.get
    metabase.get = lambda path, query: rules if path == "/api/mt/gtap" else get(path, query)
    assert list(manual(migration(metabase).plan(wanted(shop, RENAME), shop))) == ["row security rule 1"]


def test_the_trash_is_left_alone_unless_a_card_is_built_on_it(repaired):
    trashed = [card(id, built(fields=[AMOUNT]), archived=True) for id in (2, 3)]
    assert repaired(mb.instance(built("card__2"), *trashed))[0].writes == ["card 2"]


def test_what_writes_or_guards_is_never_edited(shop):
    metabase = live(mb.instance(built()))
    replies = {
        "/api/action": [{"id": 1, "dataset_query": native("update analytics.orders set amount = 0")}],
        "/api/transform": [
            {"id": 1, "source": {"query": built(fields=[AMOUNT])}},
            {"id": 2, "source": {"query": built()}},
        ],
        "/api/mt/gtap": [{"id": 1, "table_id": 1, "attribute_remappings": {"a": ["dimension", AMOUNT]}}],
    }
    get = metabase.get
    metabase.get = lambda path, query: replies[path] if path in replies else get(path, query)
    plan = migration(metabase).plan(wanted(shop, RENAME), shop)
    assert (sorted(manual(plan)), plan.writes) == (["action 1", "row security rule 1", "transform 1"], [])


@pytest.mark.parametrize("synced", [False, True])
def test_a_moved_table_with_a_renamed_column(apply, synced):
    contents = everything()
    contents["cards"][3]["dataset_query"] = built(breakout=[AMOUNT])
    contents["cards"] += [
        card(12, native("select orders.id from analytics.orders where {{f}}", f=BY_AMOUNT)),
        card(13, THROUGH_KEY),
    ]
    metabase = live(contents)
    metabase.warehouse.execute(
        "create schema sales; create table sales.buys as select * rename (amount as total) from analytics.orders; "
        "drop table analytics.orders"
    )
    if synced:
        metabase.sync()
    options = {"moves": ["analytics.orders=sales.buys"]}
    assert list(manual(apply(metabase, RENAME, **options))) == ["segment 1"]
    assert list(metabase.broken()) == ["card 2"]  # it needs a value
    assert sql_of(metabase, 12) == "select buys.id from sales.buys where {{f}}"
    metabase.writes.clear()
    assert (list(manual(apply(metabase, RENAME, **options))), metabase.writes) == (["segment 1"], [])


@pytest.mark.parametrize(
    ("renames", "message"),
    [
        (["orders.amount"], "write it as MODEL.COLUMN=NEW"),
        (["orders.amount=orders.total"], "only the column's new name"),
        (["ordrs.amount=total"], "has no model ordrs"),
        (["orders.amont=total"], "Did you mean amount"),
        (["dev.orders.amount=total"], "It has analytics.orders"),
        (["orders.amount=AMOUNT"], "change of case"),
        (["orders.amount=a", "orders.amount=b"], "two new names"),
        (["orders.amount=id", "orders.id=amount"], "two renames"),
        ([RENAME], "Deploy the new name first"),
    ],
)
def test_what_cannot_be_done_writes_nothing(apply, renames, message):
    metabase = live(everything())
    with pytest.raises(ReachError, match=message):
        apply(metabase, *renames)
    assert metabase.writes == []
