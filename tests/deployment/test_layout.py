"""The store, on a folder and on an fsspec file system."""

import shutil
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from dbt_reach import demo
from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.checkout import checkout_of
from dbt_reach.deployment.layout import Store
from dbt_reach.files import store

EXAMPLES = Path(__file__).parents[2] / "examples"
MANIFEST = demo.PASSING.manifest
NOW = datetime(2026, 6, 1, tzinfo=UTC)


@pytest.fixture(params=["folder", "url"])
def shared(request, tmp_path):
    return Store(tmp_path / "a störe" if request.param == "folder" else f"memory://{uuid.uuid4().hex}/reach/")


def test_an_empty_store_has_nothing_and_approves_nothing(shared):
    assert (shared.inbox.newest(), shared.dbt.latest(), shared.prune(NOW)) == ([], None, [])
    with pytest.raises(ReachError, match="Nothing was submitted for pull request 7"):
        shared.require_approval("7")


@pytest.mark.parametrize(
    ("pushes", "newest"),
    [
        ([("aaa", None), ("bbb", None)], "bbb"),
        ([("aaa", None), ("bbb", None), ("aaa", None)], "aaa"),
        ([("bbb", 10), ("aaa", 9)], "bbb"),
        ([("aaa", 9), ("bbb", None)], "bbb"),
    ],
    ids=["in order", "forced back", "a slow job finishes last", "by hand after CI"],
)
def test_which_commit_is_newest(shared, pushes, newest):
    for commit, sequence in pushes:
        shared.inbox.submit("7", commit, MANIFEST, sequence=sequence)
    shared.inbox.submit("70", "other", MANIFEST)
    assert [(found.pull_request, found.commit) for found in shared.inbox.newest()] == [("7", newest), ("70", "other")]


def test_an_unfinished_upload_is_not_a_submission(shared):
    cut = shared.inbox.submit("7", "aaa", MANIFEST)
    shared.inbox.folder.remove(f"{cut.path}/ready")
    assert shared.inbox.newest() == []


def test_a_catalog_travels_with_its_manifest(shared):
    with_catalog = shared.inbox.submit("7", "aaa", demo.PRODUCTION, demo.PRODUCTION)
    with shared.inbox.opened(with_catalog) as submitted:
        assert submitted.head.catalog is not None
    with shared.inbox.opened(shared.inbox.submit("7", "bbb", MANIFEST)) as submitted:
        assert submitted.head.catalog is None


def test_the_projects_files_travel_with_it_and_its_profile_does_not(shared, tmp_path):
    checkout = shutil.copytree(EXAMPLES / "shop", tmp_path / "checkout")
    (checkout / ".env").write_text("PASSWORD=hunter2")
    with shared.inbox.opened(shared.inbox.submit("7", "aaa", demo.PRODUCTION, project_dir=checkout)) as submitted:
        files = {path.name for path in submitted.head.folder.rglob("*")}
    assert {"dbt_project.yml", "orders.sql", "raw_orders.csv"} <= files
    assert files.isdisjoint({"profiles.yml", ".env"})


def test_a_manifest_that_is_older_than_its_files_is_refused(shared):
    with pytest.raises(ReachError, match="was not made from the files now in"):
        shared.inbox.submit("7", "aaa", MANIFEST, project_dir=EXAMPLES / "shop")
    assert shared.inbox.folder.files() == []


def test_a_store_inside_a_dbt_project_does_not_lend_it_to_a_pull_request(tmp_path):
    inbox = Store(shutil.copytree(EXAMPLES / "shop", tmp_path / "shop") / "store").inbox
    with inbox.opened(inbox.submit("7", "aaa", MANIFEST)) as submitted:
        assert checkout_of(submitted.head) is None


def test_a_snapshot_cut_off_before_its_pointer_is_never_used(shared, monkeypatch):
    good = shared.dbt.publish(b"good", NOW, {})
    publish = store.publish

    def die_at_the_pointer(location, data):
        if location.endswith("latest.json"):
            raise KeyboardInterrupt
        publish(location, data)

    monkeypatch.setattr(store, "publish", die_at_the_pointer)
    with pytest.raises(KeyboardInterrupt):
        shared.dbt.publish(b"newer", NOW + timedelta(days=1), {})
    assert shared.dbt.latest() == good
    assert store.read(shared.dbt.location(good)) == b"good"


def test_pruning_keeps_the_last_good_snapshot_however_old_and_what_is_not_ours(shared):
    shared.dbt.publish(b"first", NOW - timedelta(days=90), {})
    last = shared.dbt.publish(b"last", NOW - timedelta(days=60), {})
    store.publish(shared.dbt.folder.file("0-notes.txt"), b"")
    shared.prune(NOW)
    assert sorted(shared.dbt.folder.files()) == ["0-notes.txt", last.file, "latest.json"]


def test_pruning_drops_quiet_pull_requests_and_superseded_artifacts(shared):
    quiet = shared.inbox.submit("7", "aaa", MANIFEST)
    superseded = shared.inbox.submit("70", "bbb", MANIFEST)
    for submission in (quiet, superseded):
        shared.reports.record_failure(submission, "run", "stopped")
    cutoff = datetime.now(UTC)
    newest = shared.inbox.submit("70", "ccc", MANIFEST)
    assert shared.prune(cutoff) == ["7"]
    assert shared.reports.finished() == {superseded}
    kept = {f"{superseded.path}/ready", f"{newest.path}/ready", f"{newest.path}/manifest.json"}
    assert set(shared.inbox.folder.files()) == kept
