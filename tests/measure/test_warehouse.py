"""The connection only reads, keeps to its limits, and leaves no query running."""

import signal
import subprocess
import sys
import time

import duckdb
import pytest
import yaml

from benchmarks.accuracy.postgres import NOT_INSTALLED, find_programs, start_postgres
from dbt_reach import api
from dbt_reach.core.errors import ReachError
from dbt_reach.measure.not_measured import NotMeasurable, QueryFailed, TimedOut
from dbt_reach.measure.options import MeasureOptions
from dbt_reach.measure.warehouse import Warehouse
from tests.projects import project

pytestmark = pytest.mark.slow

SLEEPING = "select count(*) from pg_stat_activity where wait_event = 'PgSleep'"


def profile(folder, output):
    (folder / "dbt_project.yml").write_text("{name: shop, profile: shop}")
    (folder / "profiles.yml").write_text(yaml.safe_dump({"shop": {"target": "prod", "outputs": {"prod": output}}}))
    return folder


@pytest.fixture(scope="module")
def postgres():
    if not find_programs():
        pytest.skip(NOT_INSTALLED)
    with start_postgres() as server:
        server.execute("create sequence counter")
        yield server


def test_postgres_stays_read_only_and_within_its_limits(postgres, tmp_path):
    folder = profile(tmp_path, postgres.dbt_output("postgres", "public"))
    with Warehouse(folder, "postgres", MeasureOptions(time_limit=2)) as warehouse:
        for _ in range(2):  # the second comes after a rollback
            with pytest.raises(QueryFailed, match="tries to write"):
                warehouse.rows("select nextval('counter')")
        with pytest.raises(TimedOut):
            warehouse.rows("select pg_sleep(600)")
        assert warehouse.rows("select is_called, '100%s' from counter") == [[False, "100%s"]]
        warehouse.seconds_left = 0
        with pytest.raises(NotMeasurable, match="budget"):
            warehouse.rows("select 1")
    assert postgres.execute(SLEEPING) == [(0,)]


def test_a_large_model_that_differs_is_not_compared_row_by_row(postgres, tmp_path):
    def side(name, condition):
        sql = f"select n as id, n % 7 as amount from generate_series(1, 60000) as numbers (n) where {condition}"
        return project(tmp_path / name, {"orders": sql}, adapter="postgres")

    options = MeasureOptions(project_dir=profile(tmp_path, postgres.dbt_output("postgres", "public")))
    (orders,) = api.Production(side("base", "true")).measure(side("head", "n % 7 < 6"), options).nodes
    assert (orders.measured.rows_before, orders.measured.rows_after) == (60000, 51429)
    assert orders.measured.rows_differing is None
    assert [(column.name, round(column.move, 2)) for column in orders.measured.columns] == [("amount", -0.29)]


def test_ctrl_c_cancels_the_query(postgres, tmp_path):
    script = """
import pathlib, signal
from dbt_reach.measure.options import MeasureOptions
from dbt_reach.measure.warehouse import Warehouse
from tests.projects import project
signal.signal(signal.SIGINT, signal.default_int_handler)
with Warehouse(pathlib.Path(), "postgres", MeasureOptions(time_limit=600)) as warehouse:
    warehouse.rows("select pg_sleep(600)")
"""

    def wait_for(sleepers):
        deadline = time.monotonic() + 180
        while postgres.execute(SLEEPING) != [(sleepers,)]:
            assert time.monotonic() < deadline
            time.sleep(0.2)

    folder = profile(tmp_path, postgres.dbt_output("postgres", "public"))
    with subprocess.Popen([sys.executable, "-c", script], cwd=folder, stderr=subprocess.DEVNULL) as process:
        wait_for(1)
        process.send_signal(signal.SIGINT)
        wait_for(0)


def test_duckdb_is_opened_read_only_and_can_be_stopped(tmp_path):
    duckdb.connect(tmp_path / "shop.duckdb").execute("create sequence counter").close()
    before = (tmp_path / "shop.duckdb").read_bytes()
    folder = profile(tmp_path, {"type": "duckdb", "path": "shop.duckdb"})
    (folder / "json.py").write_text("raise SystemExit('a file of the pull request was imported')")
    with Warehouse(folder, "duckdb", MeasureOptions(time_limit=2)) as warehouse:
        with pytest.raises(TimedOut):
            warehouse.rows("select sum(hash(n)) from range(1000000000000) numbers (n)")
        with pytest.raises(QueryFailed, match="tries to write"):
            warehouse.rows("select nextval('counter')")
    assert (tmp_path / "shop.duckdb").read_bytes() == before


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("shop: {target: prod, outputs: {dev: {type: duckdb}}}", "does not have a target named 'prod'"),
        ("shop:\n  outputs:\n    prod:\n      password: hunter2\n     type: [", "not valid YAML"),
        ("shop: {target: prod, outputs: {prod: {type: duckdb, path: missing.duckdb}}}", "missing.duckdb"),
    ],
)
def test_a_profile_that_does_not_connect(text, said, tmp_path):
    (profile(tmp_path, {}) / "profiles.yml").write_text(text)
    with Warehouse(tmp_path, "duckdb", MeasureOptions()) as warehouse, pytest.raises(ReachError) as error:
        warehouse.rows("select 1")
    assert said in str(error.value)
    assert "profiles.yml" in str(error.value)
    assert "hunter2" not in str(error.value)
    assert not (tmp_path / "missing.duckdb").exists()
