"""From a BI snapshot that another extractor might write, with SQL and no stored reads, to cards and dashboards."""

import json
from datetime import UTC, datetime

import pytest

from dbt_reach import api
from tests.impact.runs import ORDERS
from tests.projects import project

BASE = {"orders": f"select id, amount, status from {ORDERS}"}
NO_AMOUNT = {"orders": f"select id, status from {ORDERS}"}
DOUBLED = {"orders": f"select id, amount * 2 as amount, status from {ORDERS}"}
FILTERED = {"orders": BASE["orders"] + " where id > 0"}
ONE_MORE = {"orders": f"select id, amount, status, customer_id from {ORDERS}"}
TABLE_ONLY = {"tables": [["analytics", "orders"]]}


def snapshot(path, queries):
    queries = [{"sql": query} if isinstance(query, str) else query for query in queries]
    document = {
        "format": "dbt-reach/bi-snapshot",
        "version": 1,
        "source": "example",
        "generated_at": "2026-01-01T00:00:00Z",
        "base_url": "https://bi.example.com",
        "connections": [{"id": "1", "dialect": "duckdb"}],
        "queries": [{"id": "anchor", "connection": "1", "tables": [["raw", "customers"]]}]
        + [{"id": str(n), "connection": "1", **query} for n, query in enumerate(queries)],
        "cards": [
            {"id": n, "name": f"Card {n}", "queries": [str(n)], "precision": "column"} for n in range(len(queries))
        ],
        "dashboards": [{"id": "1", "name": "Sales", "cards": [0]}],
    }
    path.write_text(json.dumps(document))
    return path


def assess(folder, head, queries, **options):
    sides = project(folder / "base", BASE), project(folder / "head", head, schema="pr_7")
    return api.impact(*sides, metabase=snapshot(folder / "bi.json", queries), **options)


@pytest.mark.parametrize(
    ("head", "queries", "expected"),
    [
        (NO_AMOUNT, ["select sum(amount) from analytics.orders"], {0: "breaks column"}),
        (NO_AMOUNT, ["select * from analytics.orders", "select id from __query_0"], {0: "changes column"}),
        (
            NO_AMOUNT,
            ["select id, amount from analytics.orders", "select id from __query_0"],
            dict.fromkeys([0, 1], "breaks column"),
        ),
        (NO_AMOUNT, ["select amount from sandbox.orders", "select id from analytics.orders"], {}),
        (DOUBLED, ["select count(*) from analytics.orders"], {}),
        (FILTERED, ["select count(*) from analytics.orders"], {0: "changes column"}),
        (DOUBLED, [TABLE_ONLY], {0: "changes table"}),
        (ONE_MORE, [TABLE_ONLY], {}),
        ({}, [TABLE_ONLY], {0: "breaks column"}),
        (DOUBLED, ["select amount from orders"], {0: "changes table"}),  # raw.orders has that name too
    ],
)
def test_effects_on_cards(tmp_path, head, queries, expected):
    report = assess(tmp_path, head, queries)
    assert {card.id: f"{card.effect} {card.precision}" for card in report.cards} == expected
    assert [exposure.via_cards for exposure in report.exposures] == ([[0]] if 0 in expected else [])


def test_a_new_model_that_overwrites_a_table_reaches_its_cards(tmp_path):
    sides = project(tmp_path / "base", BASE), project(tmp_path / "head", BASE | {"uploads": "select 1 as id"})
    report = api.impact(*sides, metabase=snapshot(tmp_path / "bi.json", ["select id from analytics.uploads"]))
    assert [card.effect for card in report.cards] == ["changes"]


@pytest.mark.parametrize(
    ("queries", "words"),
    [
        ([{"tables": [["__query_1"]]}, {"tables": [["__query_0"]]}], "cycle"),
        ([{"tables": [["__query_9"]]}], "reads the query 9, which is not listed"),
        ([{"connection": "9"}], "connection '9', which is not listed"),
        ([{"tables": [[]]}], "empty name"),
        ([], "dashboard 1 has the card 0"),
    ],
)
def test_a_snapshot_whose_references_lead_nowhere_is_refused(tmp_path, queries, words):
    with pytest.raises(api.ReachError, match=f"bi.json: .*{words}"):
        assess(tmp_path, FILTERED, queries)


def test_an_addition_counts_the_cards_that_could_not_be_checked(tmp_path):
    assert "1 card on a table with new columns" in assess(tmp_path, ONE_MORE, [TABLE_ONLY]).notes[0]


def test_a_stale_snapshot_is_flagged_and_used(tmp_path):
    report = assess(
        tmp_path, NO_AMOUNT, ["select amount from analytics.orders"], now=datetime(2026, 1, 2, 6, tzinfo=UTC)
    )
    assert (report.snapshot.age_hours, report.snapshot.stale, report.verdict) == (30, True, "block")


def test_a_missing_snapshot_is_a_gap(tmp_path):
    sides = project(tmp_path / "base", BASE), project(tmp_path / "head", BASE)
    report = api.impact(*sides, metabase=tmp_path / "none.json")
    assert (report.verdict, report.gaps[0].message.split(":")[0]) == ("warn", "No dashboard was checked")
