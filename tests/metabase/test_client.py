"""Faults on the way to Metabase."""

import itertools

import httpx
import pytest

from dbt_reach.core.errors import ReachError
from dbt_reach.metabase.client import ATTEMPTS, Client, RefusedError
from dbt_reach.metabase.extract import extract
from dbt_reach.metabase.extract_settings import Credentials, Settings
from tests.fake_metabase import API_KEY, PASSWORD, USERNAME, FakeMetabase, Fault
from tests.metabase import instances as mb

CONTENTS = mb.instance(mb.built(), dashboards=[mb.dashboard(1, 1), mb.dashboard(2, 1)])
PATHS = ["/api/card", "/api/dashboard/1", "/api/database/2/metadata", "/api/pulse"]
KEY = Credentials(API_KEY)


def read(server, project, credentials=KEY, **settings):
    return extract(Settings(url=server.url, database_ids=[2], **settings), credentials, project, sleep=lambda _: None)


def client(answer, url="https://metabase.test", credentials=KEY, sleep=None):
    return Client(Settings(url=url, database_ids=[2]), credentials, httpx.MockTransport(answer), sleep)


@pytest.mark.parametrize("kind", ["429", "500", "503", "drop", "truncate"])
def test_a_passing_fault_is_retried(shop, kind):
    with FakeMetabase(CONTENTS, faults=[Fault(path, kind, 2) for path in PATHS]) as server:
        assert [board.cards for board in read(server, shop).dashboards] == [[1], [1]]
        assert [fault.times for fault in server.faults] == [0] * len(PATHS)


@pytest.mark.parametrize("path", PATHS[:2])
@pytest.mark.parametrize(
    ("kind", "times", "message"),
    [
        ("429", None, "429 Too Many Requests, 5 times"),
        ("503", None, "503 Service Unavailable, 5 times"),
        ("drop", None, "dropped, 5 times"),
        ("truncate", None, "dropped, 5 times"),
        ("html", None, "a web page"),
        ("html", 1, "a web page"),
        ("401", None, "refused the credentials"),
        ("401", 1, "refused the credentials"),
    ],
)
def test_a_lasting_fault_ends_the_run(shop, path, kind, times, message):
    with FakeMetabase(CONTENTS, faults=[Fault(path, kind, times)]) as server, pytest.raises(ReachError, match=message):
        read(server, shop)


def test_a_dashboard_deleted_mid_run_is_no_failure(shop):
    lists = iter([[{"id": 1}, {"id": 2}], [{"id": 2}]])
    snapshot = mb.snapshot_of(CONTENTS, shop, routes={"dashboard/1": 404, "dashboard": lambda _: next(lists)})
    assert ([board.id for board in snapshot.dashboards], snapshot.blind_spots) == (["2"], [])


@pytest.mark.parametrize("status", [400, 404, 500, 504])
def test_a_listed_dashboard_that_is_never_served_is_a_blind_spot(shop, status):
    snapshot = mb.snapshot_of(CONTENTS, shop, routes={"dashboard/1": status}, partial_access=True)
    assert [board.id for board in snapshot.dashboards] == ["2"]
    assert snapshot.blind_spots == ["These could not be read from Metabase: dashboard 1."]


@pytest.mark.parametrize("status", [403, 500])
def test_an_optional_list_that_fails_is_a_blind_spot(shop, status):
    routes = dict.fromkeys(["notification", "pulse", "document", "transform"], status)
    [spot] = mb.snapshot_of(CONTENTS, shop, routes=routes).blind_spots
    assert spot.endswith("alerts, documents, subscriptions, transforms.")


def test_cards_are_found_without_their_list(shop):
    collections = [{"id": 2, "name": "Sales", "location": "/"}]
    cards = [mb.card(1, mb.built("card__2"), collection_id=2), mb.card(2, mb.built(), archived=True, type="model")]
    snapshot = mb.snapshot_of(mb.instance(*cards, collections=collections), shop, routes={"card": 504})
    assert ([card.id for card in snapshot.cards], snapshot.coverage, snapshot.blind_spots) == ([1, 2], 1, [])


def test_a_reply_that_trickles_is_cut_off(monkeypatch):
    clock = itertools.count(step=50)
    monkeypatch.setattr("dbt_reach.metabase.client.time.monotonic", lambda: next(clock))
    trickle = client(lambda _: httpx.Response(200, content=itertools.repeat(b" ")), sleep=lambda _: None)
    with pytest.raises(ReachError, match="within --timeout, 2 times"):
        trickle.get("card", list)


def test_a_refused_query_is_not_sent_again_and_keeps_its_reason():
    asked = []
    refusing = client(lambda request: asked.append(request) or httpx.Response(500, json={"message": "No\nway"}))
    with pytest.raises(RefusedError) as error:
        refusing.post("dataset", {}, dict)
    assert (len(asked), error.value.detail) == (1, "No way")


def test_a_forbidden_dashboard_is_a_blind_spot(shop):
    assert "dashboard 1" in mb.snapshot_of(CONTENTS, shop, routes={"dashboard/1": 403}).blind_spots[0]


def test_a_feature_that_is_off_is_no_gap_but_one_that_is_not_understood_is(shop):
    snapshot = mb.snapshot_of(CONTENTS, shop, routes={"transform": 402, "pulse": {"data": []}})
    assert "transforms" in snapshot.unavailable
    assert snapshot.blind_spots == ["These could not be read from Metabase: subscriptions."]


def test_an_odd_value_that_hides_no_read_is_dropped(shop):
    odd = mb.card(1, mb.built(), view_count="3", name=7, result_metadata=[None, {"name": 1}], parameters=[None])
    board = mb.dashboard(1, {"card_id": 1, "series": [None]}, collection_id="root")
    snapshot = mb.snapshot_of(CONTENTS, shop, routes={"card": [odd], "dashboard/1": board})
    assert (snapshot.coverage, snapshot.dashboards[0].cards, snapshot.blind_spots) == (1, [1], [])


def test_an_odd_value_that_may_hide_a_read_is_a_blind_spot(shop):
    routes = {"card": [*CONTENTS["cards"], {"id": None}], "dashboard/1": mb.dashboard(1, 1, {"card_id": "2"})}
    snapshot = mb.snapshot_of(CONTENTS, shop, routes=routes, partial_access=True)
    assert snapshot.dashboards[0].cards == [1]
    assert snapshot.blind_spots == [
        "These could not be read from Metabase: card_id in /api/dashboard/1, entries in /api/card."
    ]


def test_an_odd_snippet_leaves_its_card_unresolved(shop):
    query = mb.native("select {{snippet: a}} from orders", **{"snippet: a": {"snippet-id": 1}})
    contents = mb.instance(query, mb.built(), snippets=[{"id": 1, "name": "a", "content": None}])
    assert mb.snapshot_of(contents, shop).coverage == 0.5


def test_every_dashboard_missing_is_a_failure(shop):
    with pytest.raises(ReachError, match="does not serve most"):
        mb.snapshot_of(CONTENTS, shop, routes={"dashboard/1": 404, "dashboard/2": 404})


def test_a_slow_reply_times_out(shop):
    with FakeMetabase(CONTENTS, latency=0.3) as server, pytest.raises(ReachError, match="within --timeout"):
        read(server, shop, timeout=0.05)


def test_a_session_is_opened_once_and_closed(shop):
    with FakeMetabase(CONTENTS) as server:
        read(server, shop, Credentials(username=USERNAME, password=PASSWORD))
        with pytest.raises(ReachError, match="refused the credentials"):
            read(server, shop, Credentials(username=USERNAME, password="wrong"))
    sessions = [(method, status) for method, path, status in server.requests if path == "/api/session"]
    assert sessions == [("POST", 200), ("DELETE", 204), ("POST", 401)]


@pytest.mark.parametrize(
    ("header", "expected"),
    [("7", [7] * 4), ("9999", [60] * 4), ("Wed, 21 Oct 2015 07:28:00 GMT", [0] * 4), ("soon", [0.5, 1, 2, 4])],
)
def test_waits_are_bounded(header, expected):
    waits = []
    with pytest.raises(ReachError, match=f"{ATTEMPTS} times"):
        client(lambda _: httpx.Response(429, headers={"Retry-After": header}), sleep=waits.append).get("card", list)
    assert waits == expected


@pytest.mark.parametrize("elsewhere", ["https://other.test/", "http://metabase.test/", "https://metabase.test:8443/"])
def test_a_redirect_to_another_origin_is_not_followed(elsewhere):
    asked = []

    def answer(request):
        asked.append(str(request.url))
        return httpx.Response(302, headers={"Location": f"{elsewhere}?secret"})

    with pytest.raises(ReachError, match="no credential was sent") as error:
        client(answer).get("card", list)
    assert asked == ["https://metabase.test/api/card"]
    assert "secret" not in str(error.value)


def test_a_sub_path_a_header_and_a_local_redirect():
    def answer(request):
        if request.url.path == "/bi/api/card":
            return httpx.Response(307, headers={"Location": "/bi/api/card/"})
        return httpx.Response(200, json=[request.url.path, request.headers["X-Proxy"], request.headers["X-API-Key"]])

    credentials = Credentials("key\n", headers={"X-Proxy": " token"})
    assert client(answer, "https://metabase.test/bi/", credentials).get("card", list) == [
        "/bi/api/card/",
        "token",
        "key",
    ]
