"""Whatever goes wrong at whichever write, a run can be resumed or undone, and nobody's edit is lost."""

import uuid

import httpx
import pytest

from dbt_reach.core.errors import ReachError
from dbt_reach.metabase.migrate import content
from tests.fake_metabase import Refusal
from tests.metabase import instances as mb
from tests.metabase.migrate.live import Live
from tests.metabase.migrate.shop import AMOUNT, RENAME, everything, live, manual, migration, rename, wanted

WRITES = 13


class Killed(BaseException):
    pass


def fail_at(metabase, moment, number, error):
    calls = iter(range(1000))

    def hook(path, sent):
        if next(calls) == number:
            raise error

    setattr(metabase, moment, hook)


@pytest.fixture
def metabase():
    contents = everything()
    contents["tables"][0]["fields"][2]["description"] = "Net"
    rename(metabase := live(contents), keep_old=True)
    return metabase


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "journal.jsonl"


@pytest.fixture
def apply(shop, metabase, journal):
    return lambda: migration(metabase).apply(wanted(shop, RENAME), shop, journal, 1)


def is_as_it_was(metabase):
    return metabase.content() == Live(everything(), None).content() and not metabase.objects["fields"][24].get(
        "description"
    )


FAILURES = {
    "killed before": ("before_write", Killed()),
    "killed after": ("after_write", Killed()),
    "refused": ("before_write", Refusal(403, "No.")),
    "saved with an error": ("after_write", Refusal(500, "Oops.")),
    "saved with no reply": ("after_write", httpx.ReadError("")),
}


@pytest.mark.parametrize("number", range(WRITES))
@pytest.mark.parametrize(("moment", "error"), FAILURES.values(), ids=FAILURES)
def test_undo_restores_everything(metabase, apply, journal, moment, error, number):
    fail_at(metabase, moment, number, error)
    if isinstance(error, Killed | httpx.ReadError):
        with pytest.raises((Killed, ReachError)):
            apply()
    else:
        assert bool(apply().manual) == (moment == "before_write")
        assert list(metabase.broken()) == ["card 2"]  # it needs a value
    assert migration(metabase).undo(journal).manual == {}
    assert is_as_it_was(metabase)


@pytest.mark.parametrize("number", range(WRITES))
def test_a_killed_run_resumes_and_so_does_a_killed_undo(metabase, apply, journal, number):
    fail_at(metabase, "after_write", number, Killed())
    with pytest.raises(Killed):
        apply()
    with journal.open("ab") as file:
        file.write(b'{"step":"sav')
    assert (apply().manual, len(metabase.writes), len(set(metabase.writes))) == ({}, WRITES, WRITES)
    fail_at(metabase, "after_write", number, Killed())
    with pytest.raises(Killed):
        migration(metabase).undo(journal)
    assert (migration(metabase).undo(journal).manual, is_as_it_was(metabase)) == ({}, True)


def test_a_resumed_run_remembers_the_keys_that_the_sync_cleared(shop, journal):
    metabase = live(mb.instance(mb.built(breakout=[mb.field(mb.COUNTRY, source_field=mb.CUSTOMER_KEY)])))
    metabase.warehouse.execute("alter table analytics.customers rename id to buyer")
    fail_at(metabase, "before_write", 0, Killed())
    arguments = wanted(shop, "customers.id=buyer"), shop, journal, 1
    with pytest.raises(Killed):
        migration(metabase).apply(*arguments)
    assert (migration(metabase).apply(*arguments).manual, metabase.broken()) == ({}, {})


def test_an_edit_during_the_run_is_kept(metabase, apply):
    edited = mb.native("select 1")
    metabase.before_write = lambda path, sent: metabase.objects["cards"][3].update(dataset_query=edited)
    assert manual(apply()) == {"card 3": "someone edited it meanwhile; run migrate again"}
    assert metabase.objects["cards"][3]["dataset_query"] == edited


def test_an_edit_since_is_not_undone(metabase, apply, journal):
    apply()
    metabase.objects["dashboards"][1]["dashcards"][0]["row"] = 99
    metabase.objects["cards"][4]["dataset_query"]["query"]["limit"] = 5
    metabase.objects["cards"][1]["name"] = "Only a new title"
    assert sorted(manual(migration(metabase).undo(journal))) == ["card 4", "dashboard 1"]
    assert "select amount" in metabase.objects["cards"][1]["dataset_query"]["native"]["query"]
    assert metabase.objects["cards"][4]["dataset_query"]["query"]["limit"] == 5


def test_a_write_that_is_saved_otherwise_is_put_back_and_ends_the_run(metabase, apply):
    tiles = metabase.content()["dashboards"][1]["dashcards"]
    metabase.before_write = lambda path, sent: "total" in str(sent) and sent.get("dashcards", [0]).pop()
    with pytest.raises(ReachError, match="saved dashboard 1 otherwise"):
        apply()
    assert (metabase.objects["dashboards"][1]["dashcards"], metabase.writes[-2:]) == (tiles, ["dashboard 1"] * 2)


def test_a_write_that_is_ignored_is_listed(metabase, apply):
    metabase.before_write = lambda path, sent: path.endswith("card/3") and sent.clear()
    assert manual(apply()) == {"card 3": "Metabase did not save it"}


def test_the_verified_mark_is_mentioned_before_any_write(shop, metabase, journal):
    metabase.objects["cards"][1]["moderation_reviews"] = [{"status": "verified", "most_recent": True}]
    run, told = migration(metabase), []
    run.tell = lambda message: told.append((message, len(metabase.writes)))
    run.apply(wanted(shop, RENAME), shop, journal, 1)
    assert ("These cards will lose their verified mark: Card 1.", 0) in told


def test_a_key_that_sees_only_part_does_not_write(metabase, apply):
    metabase.denied = {99}
    with pytest.raises(ReachError, match="not an admin's"):
        apply()
    assert metabase.writes == []


def test_a_journal_is_private_and_of_one_metabase(metabase, apply, journal):
    apply()
    assert journal.stat().st_mode & 0o077 == 0
    with pytest.raises(ReachError, match="this is the journal of https://metabase"):
        migration(metabase, url="https://other.test").undo(journal)


def test_another_file_is_not_taken_for_a_journal(metabase, apply, journal):
    journal.write_text("notes")
    with pytest.raises(ReachError, match="not a migration journal"):
        apply()
    assert (journal.read_text(), metabase.writes) == ("notes", [])


def test_what_metabase_derives_is_no_edit():
    def query(sorted_by):
        ids = [str(uuid.uuid4()) for _ in range(2)]
        sums = [["sum", {"lib/uuid": id, "effective-type": id}, AMOUNT] for id in ids]
        return {"dataset_query": mb.stages({"aggregation": sums, "order-by": [["aggregation", {}, ids[sorted_by]]]})}

    assert content.is_same(query(0), query(0))
    assert not content.is_same(query(0), query(1))
