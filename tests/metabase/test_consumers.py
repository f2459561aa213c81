"""Dashboards and the other things that run cards, with their context."""

import json
from datetime import UTC, datetime

import pytest

from dbt_reach import api
from dbt_reach.bi.snapshot import dump_snapshot
from tests import projects
from tests.metabase import instances as mb
from tests.metabase.instances import built, card, dashboard, field, native

BY_STATUS = built(aggregation=[["count"]], breakout=[field(mb.STATUS)])
AMOUNTS = built(aggregation=[["sum", field(mb.AMOUNT)]])
COLLECTIONS = [
    {"id": 2, "name": "Finance", "location": "/", "authority_level": "official"},
    {"id": 3, "name": "Close", "location": "/2/"},
    {"id": 4, "name": "Ada's Personal Collection", "location": "/", "personal_owner_id": 1},
    {"id": 5, "name": "Ada's drafts", "location": "/4/"},
]


@pytest.fixture
def dropping_amount(tmp_path, shop):
    orders = "select id, customer_id, status, ordered_at from {{ source('raw', 'orders') }}"
    head = projects.project(tmp_path, mb.MODELS | {"orders": orders})
    return lambda snapshot: api.impact(shop, head, metabase=snapshot)


def effects(items):
    return {item.id: item.effect for item in items}


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (card(1, BY_STATUS), ["dimension", field(mb.AMOUNT)]),
        (card(1, built(BY_STATUS["query"])), ["dimension", field(mb.AMOUNT), {"stage-number": 0}]),
        (card(1, BY_STATUS, type="metric"), ["dimension", field(mb.AMOUNT), {"stage-number": 0}]),
    ],
)
def test_a_dashboard_breaks_while_its_card_runs(shop, dropping_amount, source, target):
    report = dropping_amount(mb.snapshot_of(mb.instance(source, dashboards=[mb.filtered(7, 1, target)]), shop))
    assert (effects(report.cards), effects(report.exposures)) == ({}, {"7": "breaks"})


def test_a_filter_after_the_last_stage_reads_the_result(shop):
    board = mb.filtered(7, 1, ["dimension", field("count"), {"stage-number": 1}])
    snapshot = mb.snapshot_of(mb.instance(BY_STATUS, dashboards=[board]), shop)
    assert ("__query_card_1", "count") in snapshot.queries[-1].reads.rows


@pytest.mark.parametrize(
    ("version", "effect"), [("v0.50.9", "breaks"), ("v0.51.0", "changes"), ("vUNKNOWN", "changes")]
)
def test_a_listed_column_is_pruned_by_newer_releases(shop, dropping_amount, version, effect):
    contents = mb.instance(built(fields=[field(mb.AMOUNT), field(mb.STATUS)]))
    snapshot = mb.snapshot_of(contents, shop, routes={"session/properties": {"version": {"tag": version}}})
    assert effects(dropping_amount(snapshot).cards) == {1: effect}


def test_a_listed_column_of_native_sql_is_not_pruned(shop, dropping_amount):
    contents = mb.instance(native("select * from analytics.orders"), built("card__1", fields=[field("amount")]))
    assert effects(dropping_amount(mb.snapshot_of(contents, shop)).cards) == {1: "changes", 2: "breaks"}


def test_documents_and_transforms_at_their_first_address(shop):
    routes = {
        "ee/document": {"items": [{"id": 1, "document": {"type": "cardEmbed", "attrs": {"id": 1}}}]},
        "ee/transform": [{"id": 1, "source": {"query": AMOUNTS}}],
    }
    snapshot = mb.snapshot_of(mb.instance(AMOUNTS), shop, routes=routes)
    assert [board.id for board in snapshot.dashboards] == ["document-1", "transform-1"]
    assert {"documents", "transforms"}.isdisjoint(snapshot.unavailable)


def test_verified_cards_come_from_a_search(shop):
    found = [
        {"id": id, "model": model, "moderated_status": "verified"} for id, model in [(1, "card"), (2, "dashboard")]
    ]
    routes = {"session/properties": {"version": {"tag": "v1.56.0"}}, "search": {"data": found}}
    snapshot = mb.snapshot_of(mb.instance(AMOUNTS, AMOUNTS), shop, routes=routes)
    assert [card.meta["verified"] for card in snapshot.cards] == [True, False]


def test_an_alert_does_not_bring_in_an_excluded_card(shop):
    contents = mb.instance(BY_STATUS, card(2, AMOUNTS, collection_id=5), collections=COLLECTIONS)
    routes = {"notification": [{"id": 1, "payload": {"card_id": 2}}]}
    snapshot = mb.snapshot_of(contents, shop, routes=routes, exclude_personal=True)
    assert ([card.id for card in snapshot.cards], snapshot.dashboards) == ([1], [])


def test_every_kind_of_consumer_is_reached(shop, dropping_amount):
    values = {"card_id": 2, "value_field": field("sum")}
    dropdown = {"id": "p", "name": "Pick", "values_source_type": "card", "values_source_config": values}
    action = {"id": 1, "database_id": 2, "dataset_query": native("delete from orders where amount = 0")}
    boards = [
        dashboard(1, 1),
        dashboard(2, {"card_id": 1, "series": [2]}),
        dashboard(3, 1, parameters=[dropdown]),
        dashboard(4, {"card_id": 1, "action": action}),
    ]
    routes = {
        "notification": [{"id": 1, "payload": {"card_id": 2}}, {"id": 2, "active": False, "payload": {"card_id": 2}}],
        "pulse": [{"id": 1, "dashboard_id": 1}, {"id": 2, "dashboard_id": 2}],
        "document": {"items": [{"id": 1, "document": {"content": [{"type": "cardEmbed", "attrs": {"id": 2}}]}}]},
        "transform": [
            {"id": 1, "source": {"query": AMOUNTS}, "target": {"schema": "derived", "name": "totals"}},
            {"id": 2, "source": {"type": "python", "source-database": 2, "source-tables": {"o": mb.ORDERS}}},
            {"id": 3, "source": {"source-database": 2, "source-tables": [{"schema": "analytics", "table": "orders"}]}},
        ],
    }
    contents = mb.instance(BY_STATUS, AMOUNTS, native("select * from derived.totals"), dashboards=boards)
    report = dropping_amount(mb.snapshot_of(contents, shop, "latest", routes=routes))
    reached = {"2", "3", "4", "alert-1", "subscription-2", "document-1", "transform-1", "transform-2", "transform-3"}
    assert (effects(report.cards).keys(), effects(report.exposures).keys()) == ({2, 3}, reached)


def test_dashboards_are_found_without_their_list(shop):
    contents = mb.instance(
        BY_STATUS, collections=COLLECTIONS, dashboards=[dashboard(1, 1), dashboard(2, collection_id=3)]
    )
    assert [board.id for board in mb.snapshot_of(contents, shop, routes={"dashboard": 404}).dashboards] == ["1", "2"]


@pytest.mark.parametrize(("intended", "gaps"), [(False, 1), (True, 0)])
def test_a_key_that_sees_only_part_is_a_gap(shop, dropping_amount, intended, gaps):
    contents = mb.instance(
        BY_STATUS, card(2, AMOUNTS, collection_id=2), collections=COLLECTIONS, dashboards=[dashboard(1, 1, 2)]
    )
    snapshot = mb.snapshot_of(contents, shop, denied=[2], partial_access=intended)
    assert len(dropping_amount(snapshot).gaps) == gaps
    assert "1 of them on dashboards" in (snapshot.blind_spots + snapshot.warnings)[0]


def test_meta_is_inherited_and_overlaid(shop, tmp_path):
    meta = {
        "by_collection": {"2": {"tier": "executive", "team": "a"}, "finance / close": {"team": "b"}, "Gone": {}},
        "by_dashboard": {"1": {"official": "ours"}, "99": {}},
    }
    (tmp_path / "meta.json").write_text(json.dumps(meta))
    boards = [
        dashboard(1, collection_id=3, creator_id=8, last_viewed_at="2026-03-04T05:06:07Z"),
        dashboard(2, collection_id=2),
    ]
    contents = mb.instance(BY_STATUS, collections=COLLECTIONS, dashboards=boards)
    snapshot = mb.snapshot_of(contents, shop, meta_file=tmp_path / "meta.json")
    assert snapshot.dashboards[0].meta == {
        "collection": "Finance/Close",
        "creator_id": 8,
        "last_used": "2026-03-04",
        "official": "ours",
        "personal": False,
        "verified": False,
        "team": "b",
        "tier": "executive",
    }
    assert snapshot.dashboards[1].importance > snapshot.dashboards[0].importance
    assert snapshot.warnings[0].endswith("match nothing: by_collection.Gone, by_dashboard.99.")


@pytest.mark.parametrize(
    ("settings", "listed"),
    [
        ({}, [1, 2, 3, 4]),
        ({"exclude_personal": True}, [1, 3, 4]),
        ({"unused_days": 90}, [1, 2, 4]),
        ({"include_archived": True}, [1, 2, 3, 4, 5]),
    ],
)
def test_filters_keep_what_a_kept_dashboard_shows(shop, settings, listed):
    contents = mb.instance(
        card(1, BY_STATUS, last_used_at=datetime.now(UTC).isoformat()),
        card(2, BY_STATUS, collection_id=5),
        card(3, BY_STATUS, last_used_at="2020-01-01T00:00:00Z"),
        card(4, BY_STATUS, last_used_at="2020-01-01T00:00:00Z", collection_id=5),
        card(5, BY_STATUS, archived=True),
        collections=COLLECTIONS,
        dashboards=[dashboard(1, 4, 5)],
    )
    assert [card.id for card in mb.snapshot_of(contents, shop, **settings).cards if card.listed] == listed


def test_the_snapshot_holds_nothing_private(shop):
    sql = "select id /* Ada */ from orders -- Ada\nwhere status in ('Ada', $$Ada$$, E'Ada') [[and status = {{s}}]]"
    contents = mb.instance(
        card(
            1, native(sql, s={"type": "text", "default": "Ada"}), public_uuid="Ada", description="Ada", collection_id=5
        ),
        built(filter=["and", ["=", field(mb.STATUS), "Ada"], [">", field(mb.AMOUNT), 987654]]),
        native("select 'Ada from orders"),
        native("select 1 from orders where status = 'a or status = 'a call from Ada'"),
        native("select 1 from orders where status is distinct from E'Ada' [[ unclosed"),
        native("select nonsense 'Ada' 'Ada' from"),
        collections=COLLECTIONS,
        dashboards=[dashboard(1, 1, collection_id=4, parameters=[{"id": "p", "default": "Ada"}])],
    )
    text = dump_snapshot(mb.snapshot_of(contents, shop, url="https://user:Ada@metabase.test/?token=Ada")).decode()
    assert [secret for secret in ("ada", "987654", "example", mb.API_KEY) if secret in text.lower()] == []
