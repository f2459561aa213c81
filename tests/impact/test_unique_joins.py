"""A LEFT JOIN on a key that production tests for uniqueness keeps its rows."""

import pytest

from tests.impact.pull_request import card_effects, review
from tests.impact.runs import ORDERS

CUSTOMERS = "select id, name, country from {{ source('raw', 'customers') }}"
PLAIN = f"select o.id, o.amount from {ORDERS} o"
JOINED = f"select o.id, o.amount, c.name from {ORDERS} o left join {{{{ ref('customers') }}}} c on c.id = o.customer_id"
CARDS = {"revenue": "select sum(amount) from analytics.orders"}


def unique(model="customers", test="unique", namespace=None, config=None, **arguments):
    parent = model if "." in model else f"model.shop.{model}"
    arguments = arguments or {"column_name": "id"}
    node = {
        "resource_type": "test",
        "depends_on": {"nodes": [parent], "macros": []},
        "attached_node": parent,
        "test_metadata": {"name": test, "namespace": namespace, "kwargs": arguments},
        "config": {"severity": "ERROR", "error_if": "!= 0", "fail_calc": "count(*)", "where": None} | (config or {}),
    }
    return {"one_each": node}


def combination(*columns):
    return unique(test="unique_combination_of_columns", namespace="dbt_utils", combination_of_columns=list(columns))


@pytest.mark.parametrize(
    ("test", "edits"),
    [
        (unique(), {}),
        (combination("id"), {}),
        (unique("source.shop.raw.customers"), {}),
        (unique(), {"customers": CUSTOMERS.replace("country", "country, email")}),
        (unique(), {"customers": CUSTOMERS.replace("name", "upper(name) as name")}),
    ],
)
@pytest.mark.parametrize("from_snapshot", [False, True])
def test_a_lookup_is_harmless_and_names_its_test(tmp_path, test, edits, from_snapshot):
    report = review(
        tmp_path,
        {"customers": CUSTOMERS, "orders": PLAIN} | test,
        {"orders": JOINED} | edits,
        CARDS,
        from_snapshot=from_snapshot,
    )
    assert (report.cards, [(each.test, each.columns) for each in report.relies_on]) == ([], [("one_each", ("id",))])


@pytest.mark.parametrize(
    ("test", "edits"),
    [
        ({}, {}),
        ({}, unique()),  # a test that the pull request adds has never run
        (unique(config={"severity": "warn"}), {}),
        (unique(config={"where": "id > 9"}), {}),
        (unique(config={"error_if": ">10"}), {}),
        (unique(config={"enabled": False}), {}),
        (unique(test="not_null"), {}),
        (unique(column_name="name"), {}),
        (unique(column_name="id || name"), {}),
        (combination("id", "country"), {}),
        (combination("id", "lower(country)"), {}),
        (unique(), {"customers": CUSTOMERS.replace("id,", "id // 2 as id,")}),
        (unique(), {"customers": f"{CUSTOMERS} union all {CUSTOMERS}"}),
    ],
)
def test_without_proof_rows_may_multiply(tmp_path, test, edits):
    report = review(tmp_path, {"customers": CUSTOMERS, "orders": PLAIN} | test, {"orders": JOINED} | edits, CARDS)
    assert (card_effects(report), report.relies_on) == ({"revenue": "changes"}, [])
    assert "gains a LEFT join to customers, so rows may multiply" in report.cards[0].cause.message


def test_a_renamed_key_is_still_unique(tmp_path):
    edits = {"customers": CUSTOMERS.replace("id,", "id as key,"), "orders": JOINED.replace("c.id", "c.key")}
    base = {"customers": CUSTOMERS, "orders": PLAIN} | unique()
    assert review(tmp_path, base, edits | unique(column_name="key"), CARDS).cards == []


def test_new_rows_on_the_right_may_be_duplicates(tmp_path):
    base = {"customers": CUSTOMERS, "orders": JOINED} | unique()
    report = review(tmp_path, base, {"customers": f"{CUSTOMERS} union all {CUSTOMERS}"}, CARDS)
    assert card_effects(report) == {"revenue": "changes"}


def test_another_key_on_the_left_reaches_only_what_is_looked_up(tmp_path):
    base = {"customers": CUSTOMERS, "orders": JOINED} | unique()
    cards = CARDS | {"names": "select name from analytics.orders"}
    report = review(tmp_path, base, {"orders": JOINED.replace("o.customer_id", "o.id")}, cards)
    assert card_effects(report) == {"names": "changes"}
    assert "now joins customers on `c.id = o.id`" in report.cards[0].cause.message


def test_an_inner_join_can_still_drop_rows(tmp_path):
    base = {"customers": CUSTOMERS, "orders": PLAIN} | unique()
    report = review(tmp_path, base, {"orders": JOINED.replace("left join", "join")}, CARDS)
    assert report.cards[0].cause.message.endswith("because orders gains an INNER join to customers.")


def test_a_key_that_a_new_model_passes_on_names_the_test_behind_it(tmp_path):
    edits = {
        "locals": "select * from {{ ref('customers') }} where country = 'FR'",
        "orders": JOINED.replace("customers", "locals"),
    }
    report = review(tmp_path, {"customers": CUSTOMERS, "orders": PLAIN} | unique(), edits, CARDS)
    assert (report.cards, [each.test for each in report.relies_on]) == ([], ["one_each"])


def test_a_test_that_cleared_nothing_is_not_named(tmp_path):
    cards = {"tally": "select count(*) from raw.orders o left join analytics.customers c on c.id = o.customer_id"}
    report = review(
        tmp_path, {"customers": CUSTOMERS} | unique(), {"customers": f"{CUSTOMERS} union all {CUSTOMERS}"}, cards
    )
    assert (card_effects(report), report.relies_on) == ({"tally": "changes"}, [])
