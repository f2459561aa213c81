"""`uses`, retiring a model, and what `audit` calls broken or dead."""

from datetime import timedelta

import pytest

from dbt_reach import api
from dbt_reach.report.uses_text import render
from tests.policy import shop
from tests.projects import SOURCES, project


def production(folder, more=None, snapshot=None, sources=SOURCES, **sections):
    models = project(folder, shop.MODELS | (more or {}), sources, **sections)
    return api.Production(models, metabase=snapshot or shop.snapshot())


def fates(uses):
    return {user.name: user.if_dropped for user in uses.users}


def test_a_column_s_users_come_with_what_dropping_it_would_do(tmp_path):
    uses = production(tmp_path).uses("orders.gross")
    assert list(fates(uses).items()) == [("Board", "breaks"), ("Card 1", "breaks"), ("Card 2", "changes")]
    assert render(uses, full=False).splitlines()[:2] == [
        "orders.gross is used by 1 dashboard and 2 cards.",
        "If it were dropped, 1 dashboard and 1 card would break.",
    ]


@pytest.mark.parametrize(
    ("name", "broken"),
    [
        ("raw.orders.amount", "staging"),
        ("orders.status", "paid"),
        ("paid", "Card 3"),
        ("orders.buyer", "not_null_orders_buyer"),
    ],
)
def test_sources_filters_tests_and_whole_models(tmp_path, name, broken):
    assert fates(production(tmp_path).uses(name))[broken] == "breaks"


def test_a_column_that_nobody_uses(tmp_path):
    asked = production(tmp_path)
    assert render(asked.uses("staging.ordered_at"), full=False) == "Nothing uses staging.ordered_at."
    with pytest.raises(api.ReachError, match=r"Did you mean orders\.gross"):
        asked.uses("orders.gros")


def test_asking_changes_no_later_answer(tmp_path):
    asked = production(tmp_path)
    before = asked.lineage("orders.gross", direction="both")
    asked.uses("orders.gross")
    assert asked.lineage("orders.gross", direction="both") == before
    assert asked.impact(project(tmp_path / "head", shop.MODELS), now=shop.NOW).changes == []


def test_a_new_deprecation_date_lists_who_still_reads_the_model(tmp_path):
    dated = shop.edit("paid", deprecation_date="2030-01-31T00:00:00+00:00")
    (retirement,) = shop.review(tmp_path, dated).retirements
    assert (retirement.name, retirement.date) == ("paid", "2030-01-31")
    assert [reader.name for reader in retirement.readers] == ["Payments", "Card 3", "paid_count"]
    moved = dated | shop.edit("paid_count", "ref('paid')", "ref('orders')")
    assert [reader.name for reader in shop.review(tmp_path, moved).retirements[0].readers] == ["Payments", "Card 3"]
    assert shop.review(tmp_path, {}, base=dated).retirements == []


def unused_since(day, *ids):
    snapshot = shop.snapshot()
    snapshot.dashboards = []
    for card in snapshot.cards:
        card.meta = {"last_used": day if card.id in ids else "2026-01-01"}
    return snapshot


def dead(audit):
    return [item.name for item in audit.dead_weight]


def test_dead_weight_is_followed_all_the_way_up(tmp_path):
    assert dead(production(tmp_path, snapshot=unused_since("2025-01-01")).audit()) == []
    assert dead(production(tmp_path, snapshot=unused_since("2025-01-01", 3)).audit()) == ["paid"]
    asked = production(tmp_path, snapshot=unused_since("2025-01-01", 1, 2, 3))
    assert dead(asked.audit()) == ["orders", "paid", "staging"]
    assert dead(asked.audit(unused_for=timedelta(days=400))) == []


def test_a_dashboard_in_use_keeps_its_cards_alive(tmp_path):
    snapshot = unused_since("2025-01-01", 3)
    snapshot.dashboards = shop.DASHBOARDS
    assert dead(production(tmp_path, snapshot=snapshot).audit()) == []


def test_what_dbt_needs_is_never_proposed(tmp_path):
    more = {
        "days": "select 1 as day",
        "calendar": {"sql": "select day from {{ ref('days') }}", "time_spine": {"standard_granularity_column": "day"}},
        "metricflow_time_spine": "select 1 as date_day",
        "shared": {"sql": "select 1 as id", "access": "public"},
        "raw_orders": {"resource_type": "seed", "relation_name": "warehouse.raw.orders"},
    }
    audit = production(tmp_path, more).audit()
    assert ([item.name for item in audit.unread_models], dead(audit)) == (["paid_count"], [])


def test_broken_models_are_listed_with_no_cards_at_hand(tmp_path):
    more = {"slip": "select amout from {{ ref('orders') }}", "torn": "select (1 from"}
    audit = api.Production(project(tmp_path, shop.MODELS | more)).audit()
    assert [model.name for model in audit.broken_models] == ["slip", "torn"]
    assert audit.unread_models == []
