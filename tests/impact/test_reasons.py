"""Each effect comes with the real reason."""

import pytest

from tests.impact.pull_request import card_effects, named, review
from tests.impact.runs import ORDERS

PEOPLE = "{{ source('raw', 'customers') }}"
IDS = f"select id\nfrom {ORDERS}"
JOINED = f"with c as (select * from {PEOPLE})\nselect o.id\nfrom {ORDERS} o\nleft join c on c.id = o.customer_id"
GROUPED = f"select status, count(*) as n\nfrom {ORDERS}\ngroup by 1"
BY_ALL = GROUPED.replace("by 1", "by all")
FLAGGED = f"with o as (select id,\namount > 10 as is_big\nfrom {ORDERS})\nselect id from o where is_big"


@pytest.mark.parametrize(
    ("old", "new", "clause", "line"),
    [
        (IDS, f"-- paid only\n{IDS}\nwhere amount > 0", "gains the filter `amount > 0`", 4),
        (IDS, f"{IDS}\nwhere status is not null", "gains the filter `status IS NOT NULL`", 3),
        (f"{IDS}\nwhere id > 1\nand amount > 0", f"{IDS}\nwhere id > 1", "loses the filter `amount > 0`", 3),
        (
            f"{IDS}\nwhere status = 'a'",
            f"{IDS}\nwhere status not in ('b')",
            "filters on `status NOT IN ('b')` in place of `status = 'a'`",
            3,
        ),
        (JOINED, JOINED.replace("left", "inner"), "changes its join to customers from LEFT to INNER", 4),
        (JOINED, f"select o.id\nfrom {ORDERS} o", "loses its LEFT join to customers", 2),
        (GROUPED, GROUPED + ", customer_id", "now groups by `customer_id` too", 3),
        (BY_ALL, BY_ALL.replace("status,", "status, id,"), "now groups by `id` too", 1),
        (
            IDS,
            f"{IDS}\nwhere id in (select id from {PEOPLE})",
            "gains the filter `id IN (SELECT id FROM customers)`",
            3,
        ),
        (IDS, IDS.replace("select", "select distinct"), "gains a DISTINCT", 1),
        (IDS, IDS + "\nlimit 10", "gains `LIMIT 10`", 3),
        (f"{IDS}\nunion all\n{IDS}", f"{IDS}\nunion\n{IDS}", "has UNION in place of UNION ALL", 3),
        (IDS, f"select id\nfrom {PEOPLE}", "reads customers in place of orders", 2),
        (FLAGGED, FLAGGED.replace("10", "20"), "picks or groups its rows by is_big, which is now `amount > 20`", 2),
    ],
)
def test_an_edit_to_rows_names_its_clause_and_line(tmp_path, old, new, clause, line):
    report = review(tmp_path, {"m": old}, {"m": new}, {"tally": "select count(*) from analytics.m"})
    assert [(change.clause, change.line) for change in report.changes if not change.column] == [(clause, line)]
    assert report.cards[0].cause.message == f"May return other values, because m {clause}."


def test_each_column_is_blamed_on_its_own_cause(tmp_path):
    old = f"with o as (\nselect amount * 2 as gross,\nid + 1 as code\nfrom {ORDERS})\n"
    old += "select gross - 1 as net, code from o"
    new = old.replace("* 2", "* 3").replace("+ 1", "+ 5")
    report = review(tmp_path, {"m": old, "child": "select * from {{ ref('m') }}"}, {"m": new})
    causes = {route.column: report.changes[route.cause] for route in named(report.nodes, "child").routes}
    assert {column: (change.clause, change.line) for column, change in causes.items()} == {
        "net": ("is made from gross, which is now `amount * 3`", 2),
        "code": ("is now `id + 5`", 3),
    }


CHAIN = {
    "staged": f"select id, amount, status from {ORDERS}",
    "orders": "select id, amount from {{ ref('staged') }}",
    "totals": "select sum(amount) as total from {{ ref('orders') }}",
}


def test_cards_behind_a_failing_model_only_go_stale(tmp_path):
    cards = {
        "amounts": "select amount from analytics.orders",
        "total": "select total from analytics.totals",
        "both": "select s.status from analytics.orders o join analytics.staged s on s.id = o.id",
    }
    edits = {"staged": f"select id, amount as paid, upper(status) as status from {ORDERS}"}
    report = review(tmp_path, CHAIN, edits, cards)
    assert {card.name: card.stale_behind for card in report.cards} == {
        "amounts": "orders",
        "total": "orders",
        "both": None,
    }
    assert named(report.cards, "total").cause.message == "Goes stale, because orders fails."
    assert "upper(status)" in named(report.cards, "both").cause.message
    assert [named(report.nodes, name).stale_behind for name in ("orders", "totals")] == [None, "orders"]
    assert report.exposures[0].stale_behind is None


def test_a_pull_request_that_repairs_cards_says_so(tmp_path):
    cards = {
        "states": "select status from analytics.orders",
        "on_states": "select count(*) from __query_states",
        "on_states_in_vain": "select tax from __query_states",
        "hopeless": "select status, tax from analytics.orders",
    }
    report = review(tmp_path, CHAIN, {"orders": "select id, amount, status from {{ ref('staged') }}"}, cards)
    assert [card.name for card in report.repaired] == ["states", "on_states"]
    assert not {"states", "on_states"} & card_effects(report).keys()


def test_a_card_that_loses_what_its_chart_draws_says_so(tmp_path):
    cards = {"chart": {"sql": "select * from analytics.totals", "card": {"drawn": ["total"]}}}
    report = review(tmp_path, CHAIN, {"totals": "select count(*) as n from {{ ref('orders') }}"}, cards)
    assert report.cards[0].cause.message.endswith("Its chart draws total.")


def test_cards_go_by_use(tmp_path):
    def card(**meta):
        return {"sql": "select total from analytics.totals", "card": {"meta": meta}}

    cards = {
        "a": card(personal=True, last_used="2025-12-31"),
        "b": card(last_used="2024-01-01"),
        "c": card(last_used="2025-12-01"),
    }
    report = review(tmp_path, CHAIN, {"totals": CHAIN["totals"] + " where id > 0"}, cards)
    assert [card.name for card in report.cards] == ["c", "b", "a"]


@pytest.mark.parametrize(
    ("old", "new", "expected"), [("a", "b", "was edited"), ("a", None, "was deleted"), (None, "a", "was added")]
)
def test_a_macro_that_dbt_calls_is_told_by_what_was_done(tmp_path, old, new, expected):
    def tweak(base, catalog, head):
        for manifest, text in ((base, old), (head, new)):
            manifest["macros"] = {"macro.shop.materialization_table_default": {"macro_sql": text}} if text else {}

    report = review(tmp_path, {"m": "select 1 as id"}, {}, tweak=tweak)
    assert [change.detail for change in report.changes] == [expected]
