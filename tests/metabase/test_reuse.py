"""An extract that is given the last snapshot binds only what changed, and gives the same answer."""

import copy
import time

import msgspec
import pytest

from dbt_reach.bi import analysis
from dbt_reach.core.graph import InternalError
from dbt_reach.core.workers import Workers
from tests.metabase import instances as mb
from tests.metabase.instances import built, field, native

CONTENTS = mb.instance(
    native("select * from analytics.orders"),
    native("select * from {{#1}} t"),
    native("select * from {{#2}} t"),
    built(mb.CUSTOMERS, fields=[field(mb.EMAIL)]),
    native("select {{snippet: a}} from customers"),
    snippets=[{"id": 1, "name": "a", "content": "name"}],
)


def edit_card(id, sql):
    return lambda contents: contents["cards"][id - 1].update(dataset_query=native(sql))


EDITS = {
    "nothing": (lambda contents: None, 0),
    "a source": (edit_card(1, "select id from analytics.orders"), 3),
    "a reader, whose sources' columns are needed again": (edit_card(3, "select t.* from {{#2}} t"), 3),
    "a snippet": (lambda contents: contents["snippets"][0].update(content="email"), 1),
    "a column goes": (lambda contents: contents["tables"][0]["fields"].pop(), 3),
    "a type": (lambda contents: contents["tables"][1]["fields"][0].update(database_type="text"), 2),
    "a name now means another table": (lambda c: c["tables"].append(mb.table(3, "customers", "a int", "main")), 1),
}


def comparable(snapshot):
    return msgspec.json.encode([snapshot.queries, snapshot.cards, snapshot.tables])


@pytest.fixture
def binds(monkeypatch):
    calls, bind = [], analysis.bind
    monkeypatch.setattr(analysis, "bind", lambda *args, **keys: calls.append(1) or bind(*args, **keys))
    return calls


@pytest.mark.parametrize(("edit", "bound"), EDITS.values(), ids=EDITS)
def test_only_what_changed_is_bound_again(shop, binds, edit, bound):
    previous, contents = mb.snapshot_of(CONTENTS, shop), copy.deepcopy(CONTENTS)
    edit(contents)
    fresh = mb.snapshot_of(contents, shop)
    binds.clear()
    assert comparable(mb.snapshot_of(contents, shop, previous=previous)) == comparable(fresh)
    assert len(binds) == bound


@pytest.mark.slow
def test_a_worker_in_a_new_python_gives_the_same_bytes(shop, binds, monkeypatch):
    contents = CONTENTS | {"cards": [*CONTENTS["cards"], mb.card(6, native("selec 1 from analytics.orders"))]}
    alone = mb.snapshot_of(contents, shop)
    take = Workers.take

    def once_ready(workers, item):
        deadline = time.monotonic() + 120
        while item >= 0 and item not in workers._ready and time.monotonic() < deadline:
            time.sleep(0.01)
        return take(workers, item)

    monkeypatch.setenv("DBT_REACH_WORKERS", "1")
    monkeypatch.setattr("dbt_reach.bi.analysis._CARDS_FOR_A_WORKER", 1)
    monkeypatch.setattr(Workers, "take", once_ready)
    binds.clear()
    assert comparable(mb.snapshot_of(contents, shop)) == comparable(alone)
    assert len(binds) == 2  # the cards that are built on others


def test_a_bug_of_ours_is_not_blamed_on_the_card(shop, monkeypatch):
    def broken(*_):
        raise InternalError("KeyError while following its SQL")

    monkeypatch.setattr(analysis, "bind", broken)
    contents = mb.instance(native("select id from analytics.orders"))
    with pytest.raises(InternalError):
        mb.snapshot_of(contents, shop)
    monkeypatch.delenv("DBT_REACH_TRACEBACK")
    snapshot = mb.snapshot_of(contents, shop)
    [query] = snapshot.queries
    assert (bool(query.sql), query.tables, query.reads, query.digest) == (True, [["analytics", "orders"]], None, None)
    assert "dbt-reach has a bug" in snapshot.warnings[0]


def test_another_release_binds_everything(shop, binds, monkeypatch):
    previous = mb.snapshot_of(CONTENTS, shop)
    monkeypatch.setattr(analysis, "engine_version", lambda: "other")
    binds.clear()
    mb.snapshot_of(CONTENTS, shop, previous=previous)
    assert len(binds) == 5
