"""The store and the commands' inputs on a real S3 server."""

import os
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from dbt_reach import demo
from dbt_reach.cli import main
from dbt_reach.core.errors import ReachError
from dbt_reach.deployment.layout import Store
from dbt_reach.files import store
from tests.s3_server import MISSING, s3_server, variables

pytestmark = [pytest.mark.slow, pytest.mark.skipif(bool(MISSING), reason=str(MISSING))]


@pytest.fixture(scope="module", autouse=True)
def endpoint(tmp_path_factory):
    import s3fs

    with pytest.MonkeyPatch.context() as patch, s3_server(tmp_path_factory.mktemp("s3")) as endpoint:
        for name, value in variables(endpoint).items():
            patch.setenv(name, value)
        yield endpoint
    s3fs.S3FileSystem.clear_instance_cache()


def test_a_store_lists_what_was_just_written_and_prunes_it():
    shared = Store("s3://bucket/pruned")
    assert shared.inbox.newest() == []
    quiet = shared.inbox.submit("7", "aaa", demo.PRODUCTION, demo.PRODUCTION)
    shared.reports.record_failure(quiet, "run", "stopped")
    cutoff = datetime.now(UTC)
    newer = shared.inbox.submit("70", "bbb", demo.PASSING.manifest)
    assert list(shared.waiting()) == [newer]
    shared.dbt.publish(b"old", cutoff - timedelta(days=1), {})
    last = shared.dbt.publish(b"last", cutoff, {})
    assert shared.prune(cutoff) == ["7"]
    assert (shared.inbox.newest(), shared.reports.finished()) == ([newer], set())
    assert sorted(shared.dbt.folder.files()) == [last.file, "latest.json"]


@pytest.mark.parametrize("folder", ["s3://bucket/production", "s3://bucket/production/"])
def test_a_folder_needs_no_final_slash(folder):
    for name in ("manifest.json", "catalog.json"):
        store.publish(f"s3://bucket/production/{name}", store.read(demo.PRODUCTION / name))
    base = ["--base-manifest", folder, "--base-catalog", folder]
    result = CliRunner().invoke(main, ["impact", "--manifest", str(demo.PASSING.manifest), *base])
    assert (result.exit_code, result.stdout.partition(":")[0]) == (0, "ALLOW")


def test_a_read_during_an_overwrite_gives_one_whole_version():
    location, versions = "s3://bucket/snapshot.json", [b"a" * 9_000_000, b"b" * 1_000]
    store.publish(location, versions[0])

    def overwrite():
        for turn in range(30):
            store.publish(location, versions[turn % 2])

    writer = threading.Thread(target=overwrite)
    writer.start()
    seen = set()
    try:
        while writer.is_alive():
            seen.add(store.read(location))
    finally:
        writer.join()
    assert sorted(map(len, seen & set(versions))) == sorted(map(len, seen)) == [1_000, 9_000_000]


def test_ci_can_submit_and_wait_with_no_more_access_than_the_manual_gives_it(endpoint):
    def as_ci(*arguments):
        environment = os.environ | variables(endpoint, "ci")
        return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)

    where = ["--store", "s3://bucket/dbt-reach", "--pr", "7", "--commit", "aaa", "--manifest", demo.PASSING.manifest]
    waited = as_ci("-m", "dbt_reach", "submit", *where, "--wait", "--timeout", "0")
    assert "No report for commit aaa" in waited.stderr
    forged = "from dbt_reach.files import store; store.publish('s3://bucket/dbt-reach/reports/7/outcome.json', b'')"
    assert "cannot be written" in as_ci("-c", forged).stderr
    with pytest.raises(ReachError, match="no report yet"):
        Store("s3://bucket/dbt-reach").require_approval("7")
