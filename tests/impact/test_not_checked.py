"""A card is cleared only if it was followed all the way."""

from datetime import UTC, datetime

import pytest

from dbt_reach import api
from tests.impact.pull_request import card_effects, review
from tests.impact.runs import ORDERS
from tests.projects import catalog_entry

BASE = {"orders": f"select id, amount from {ORDERS}", "states": f"select status from {ORDERS}"}
NO_AMOUNT = {"orders": f"select id from {ORDERS}"}
ONE_MORE = {"orders": f"select id, amount, status from {ORDERS}"}
ON_A_VIEW = {"revenue": "select sum(amount) from reports.sales"}
FILLERS = {f"filler_{n}": "select status from analytics.states" for n in range(9)}


def listed_as(kind):
    return {"tables": [{"connection": "1", "name": ["reports", "sales"], "columns": {"amount": None}, "kind": kind}]}


def unresolved(mentions):
    return {"odd": {"reason": "its SQL does not parse", "mentions": mentions, "card": {"precision": "unresolved"}}}


@pytest.mark.parametrize(
    ("edits", "cards", "bi", "verdict"),
    [
        (NO_AMOUNT, ON_A_VIEW, None, "warn"),
        (NO_AMOUNT, ON_A_VIEW, listed_as("view"), "warn"),
        (NO_AMOUNT, ON_A_VIEW, listed_as("table"), "allow"),
        (ONE_MORE, ON_A_VIEW, None, "allow"),
        ({}, ON_A_VIEW, None, "allow"),
        (NO_AMOUNT, unresolved(["orders"]) | FILLERS, None, "warn"),
        (NO_AMOUNT, unresolved(None) | FILLERS, None, "warn"),
        (NO_AMOUNT, unresolved(["states"]) | FILLERS, None, "allow"),
        (NO_AMOUNT, unresolved(["states"]), None, "warn"),  # half of all cards are unresolved
    ],
)
def test_it_is_never_cleared_and_warns_only_within_reach(tmp_path, edits, cards, bi, verdict):
    report = review(tmp_path, BASE, edits, cards, bi=bi)
    [card] = report.not_checked
    assert (report.verdict, card.within_reach) == (verdict, verdict == "warn")
    checked = report.checked
    assert (checked.cards_not_checked, checked.dashboards_not_checked) == (1, 1)
    assert checked.cards_reading_dbt == checked.cards - 1


def test_a_card_built_on_one_is_not_checked_either(tmp_path):
    report = review(tmp_path, BASE, NO_AMOUNT, ON_A_VIEW | {"again": "select * from __query_revenue"})
    assert [(card.name, card.tables) for card in report.not_checked] == [
        ("revenue", ["reports.sales"]),
        ("again", ["reports.sales"]),
    ]
    assert "reports.sales" in report.gaps[0].message


@pytest.mark.parametrize(
    ("said", "effects"),
    [
        ("views: {reports.sales: [orders]}", {"revenue": "changes"}),
        ("views: {Reports.*: [states, orders]}", {"revenue": "changes"}),
        ("views: {reports.sales: [states]}", {}),
        ("unrelated: [reports.*]", {}),
        ("unrelated: [warehouse.reports.sales]", {}),
    ],
)
def test_users_can_say_once_what_a_table_is(tmp_path, said, effects):
    report = review(tmp_path, BASE, NO_AMOUNT, ON_A_VIEW, outside=f"version: 1\n{said}")
    assert (card_effects(report), report.not_checked, report.gaps) == (effects, [], [])


def test_what_is_said_of_another_schema_clears_nothing(tmp_path):
    assert review(tmp_path, BASE, NO_AMOUNT, ON_A_VIEW, outside="version: 1\nunrelated: [uploads.*]").not_checked


@pytest.mark.parametrize(
    ("said", "words"),
    [
        ("views:\n  reports.sales: [ordres]", r"outside.yml, line 3.*no 'ordres'. Did you mean `orders`"),
        ("views: {reports.sales: []}", "at least 1"),
        ("unrelated: [reports..sales]", "not a table's name"),
        ("unrelted: [a.b]", "Did you mean `unrelated`"),
    ],
)
def test_a_slip_in_that_file_is_refused(tmp_path, said, words):
    with pytest.raises(api.ReachError, match=words):
        review(tmp_path, BASE, NO_AMOUNT, ON_A_VIEW, outside=f"version: 1\n{said}")


def with_view(sql):
    return {"sql": sql, "config": {"post-hook": [{"sql": "create view reports.sales as select * from {{ this }}"}]}}


@pytest.mark.parametrize(
    ("head", "effects"),
    [
        (with_view(NO_AMOUNT["orders"]), {"revenue": "breaks"}),
        (with_view(ONE_MORE["orders"]), {}),
        (BASE["orders"], {"revenue": "breaks", "ids": "breaks"}),
    ],
)
def test_a_view_that_a_hook_makes_is_followed(tmp_path, head, effects):
    cards = ON_A_VIEW | {"ids": "select id from reports.sales"}
    report = review(tmp_path, {"orders": with_view(BASE["orders"])}, {"orders": head}, cards)
    assert (card_effects(report), report.not_checked) == (effects, [])


def test_the_view_of_the_latest_version_follows_it(tmp_path):
    def versions(latest):
        keys = {"name": "orders", "latest_version": latest}
        return {
            "orders_v1": {"sql": BASE["orders"], "version": 1, **keys},
            "orders_v2": {"sql": NO_AMOUNT["orders"], "version": 2, **keys},
        }

    report = review(tmp_path, versions(1), versions(2), {"revenue": "select amount from analytics.orders"})
    assert card_effects(report) == {"revenue": "breaks"}


@pytest.mark.parametrize(
    ("edits", "effects"),
    [
        (dict.fromkeys(["sales_2025", "sales_2026"], NO_AMOUNT["orders"]), {"revenue": "breaks"}),
        ({"sales_2025": NO_AMOUNT["orders"]}, {"revenue": "changes"}),
        ({"sales_2027": BASE["orders"]}, {"revenue": "changes", "tally": "changes"}),
        ({"sales_2025": None}, {"revenue": "changes", "tally": "changes"}),
        ({"orders": NO_AMOUNT["orders"]}, {}),
    ],
)
def test_a_wildcard_reads_every_table_that_fits(tmp_path, edits, effects):
    base = dict.fromkeys(["sales_2025", "sales_2026", "orders"], BASE["orders"])
    cards = {
        "revenue": "select sum(amount) from `analytics.sales_*` where _TABLE_SUFFIX > '2024'",
        "tally": "select count(*) from `analytics.sales_*`",
    }
    report = review(tmp_path, base, edits, cards, adapter="bigquery")
    assert (card_effects(report), report.not_checked) == (effects, [])


@pytest.mark.parametrize(
    ("table", "base", "options"),
    [
        ("reports.sales", {"orders": with_view(BASE["orders"])}, {}),
        ("reports.sales", BASE, {"outside": "version: 1\nviews: {reports.sales: [orders]}"}),
        ("`analytics.ord*`", BASE, {"adapter": "bigquery"}),
        ("{{ source('raw', 'customers') }}", BASE, {"outside": "version: 1\nviews: {raw.customers: [orders]}"}),
    ],
)
def test_a_model_that_reads_through_one_is_reached_too(tmp_path, table, base, options):
    base = {"again": f"select count(*) as n from {table}"} | base
    cards = {"tally": "select n from analytics.again"}

    def edited(sql):
        return {"orders": with_view(sql) if isinstance(base["orders"], dict) else sql}

    report = review(tmp_path, base, edited(BASE["orders"] + " where id > 0"), cards, **options)
    assert [(card.name, card.precision) for card in report.cards] == [("tally", "table")]
    assert review(tmp_path, base, edited(ONE_MORE["orders"]), cards, **options).cards == []


def test_a_base_from_another_target_is_refused(tmp_path):
    cards = {"revenue": "select amount from marts.orders", "people": "select name from raw.customers"}
    with pytest.raises(api.ReachError, match=r"(?s)another target.*marts\.orders.*analytics\.orders"):
        review(tmp_path, BASE, NO_AMOUNT, cards, anchor=False)
    said = "version: 1\nunrelated: [marts.*]"
    assert review(tmp_path, BASE, NO_AMOUNT, cards, anchor=False, outside=said).verdict == "allow"


@pytest.mark.parametrize(("now", "words"), [((2026, 1, 4), "is 3 days old"), ((2025, 1, 1), "dated in the future")])
def test_a_stale_snapshot_warns_unless_the_change_is_additive(tmp_path, now, words):
    cards, now = {"ids": "select id from analytics.orders"}, datetime(*now, tzinfo=UTC)
    report = review(tmp_path, BASE, NO_AMOUNT, cards, now=now)
    assert report.verdict == "warn" and words in report.gaps[0].message
    assert review(tmp_path, BASE, ONE_MORE, cards, now=now).verdict == "allow"


@pytest.mark.parametrize(("edits", "verdict"), [(NO_AMOUNT, "block"), (ONE_MORE, "warn")])
def test_a_missing_snapshot_shuts_the_gate_unless_the_change_is_additive(tmp_path, edits, verdict):
    assert review(tmp_path, BASE, edits, missing=["metabse.json"]).verdict == verdict


def test_a_public_model_gets_a_note(tmp_path):
    base = {"orders": {"sql": BASE["orders"], "access": "public"}}
    assert "orders is public" in review(tmp_path, base, NO_AMOUNT).notes[0]
    assert review(tmp_path, base, ONE_MORE).notes == []


@pytest.mark.parametrize(
    ("old", "card", "expected"),
    [
        ("select id, 1 as n from {{ source('raw', 'orders') }}", "select n from analytics.m", ["unconfirmed_columns"]),
        ("select id, 1 as n from raw.unlisted", "select id from analytics.m where n > 0", ["unconfirmed_columns"]),
        ("select id, 1 as n from raw.unlisted", "select id from analytics.m", []),
        ("select id, n from raw.unlisted", "select n from analytics.m", []),
    ],
)
def test_a_column_that_is_left_to_a_star_over_unknown_columns(tmp_path, old, card, expected):
    report = review(tmp_path, {"m": old}, {"m": "select * from raw.unlisted where id > 0"}, {"Card": card})
    assert [gap.kind for gap in report.gaps] == expected


def test_a_star_that_moves_to_another_unlisted_table(tmp_path):
    def tweak(base, catalog, head):
        catalog["nodes"]["model.shop.m"] = catalog_entry("id integer, n integer")

    base = {"m": "select * from raw.one", "reader": "select n from {{ ref('m') }}"}
    report = review(tmp_path, base, {"m": "select * from raw.other"}, tweak=tweak)
    assert [gap.kind for gap in report.gaps] == ["unconfirmed_columns"]
