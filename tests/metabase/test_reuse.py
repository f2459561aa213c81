"""An extract that is given the last snapshot binds only what changed, and gives the same answer."""

import copy

import msgspec
import pytest

from dbt_reach.bi import analysis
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
    plain = [msgspec.structs.replace(query, stored_reads=msgspec.Raw(b"null")) for query in snapshot.queries]
    return plain, [query.reads for query in snapshot.queries], snapshot.cards, snapshot.tables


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


def test_another_release_binds_everything(shop, binds, monkeypatch):
    previous = mb.snapshot_of(CONTENTS, shop)
    monkeypatch.setattr(analysis, "engine_version", lambda: "other")
    binds.clear()
    mb.snapshot_of(CONTENTS, shop, previous=previous)
    assert len(binds) == 5
