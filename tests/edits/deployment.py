"""Deploys a pull request with real dbt on top of production's tables, and asks dbt-reach beforehand."""

import contextlib
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import duckdb
import yaml
from dbt.adapters.duckdb.connections import DuckDBConnectionManager
from dbt.adapters.factory import cleanup_connections
from dbt.cli.main import dbtRunner

from dbt_reach import api
from tests.edits.small_shop import NEXT_DAY, RAW

FLAGS = "--profiles-dir . --log-level none --log-level-file none --no-send-anonymous-usage-stats --no-version-check"
COLUMNS = "select table_name, column_name from information_schema.columns where table_schema = 'analytics'"


class DuckDb:
    name = "duckdb"

    def __init__(self, folder):
        self.file, self.saved = folder / "warehouse.duckdb", folder / "saved.duckdb"
        self.output = {"type": "duckdb", "path": str(self.file), "schema": "analytics"}

    def execute(self, sql):
        with duckdb.connect(self.file) as connection:
            return connection.execute(sql).fetchall()

    def save(self):
        self.execute("checkpoint")
        shutil.copy(self.file, self.saved)

    def restore(self):
        self.file.with_suffix(".duckdb.wal").unlink(missing_ok=True)
        shutil.copy(self.saved, self.file)


class Postgres:
    name = "postgres"

    def __init__(self, server):
        self.server = server
        self.output = server.dbt_output("warehouse", "analytics")
        server.create_database("warehouse")
        server.execute("drop role if exists reporter; create role reporter")

    def execute(self, sql):
        return self.server.execute(sql, "warehouse")

    def save(self):
        self.server.create_database("saved", template="warehouse")

    def restore(self):
        self.server.create_database("warehouse", template="saved")


class Outcome(NamedTuple):
    report: api.Report
    errors: list[str]
    """Why `dbt build` failed."""
    differing: set[str]
    """The tables whose old columns hold other rows than they would without the pull request."""


class Production:
    def __init__(self, folder, warehouse, files):
        self.warehouse, self.project = warehouse, folder / "project"
        warehouse.execute(RAW)
        self._check_out(files)
        errors = self._build()
        assert not errors, errors
        assert self._dbt("docs generate").success
        state = shutil.copytree(self.project / "target", folder / "state")
        (folder / "snapshot.json").write_bytes(
            api.dump_dbt_snapshot(api.load_project(state, state, None, self.project))
        )
        self.base = api.load_dbt_snapshot(folder / "snapshot.json")
        self._parse_cache = state / "partial_parse.msgpack"
        warehouse.execute(NEXT_DAY)
        warehouse.save()
        assert self._build() == []
        self._columns = self._listed_columns()
        self._expected = {table: self._rows(table) for table in self._columns}

    def deploy(self, files):
        """None when `dbt compile` refuses it, so that CI fails before dbt-reach is asked."""
        self.warehouse.restore()
        self._check_out(files)
        (self.project / "target").mkdir()
        shutil.copy(self._parse_cache, self.project / "target")
        if not self._dbt("compile --exclude resource_type:unit_test").success:
            return None
        report = api.impact(self.base, api.load_project(self.project / "target"))
        if errors := self._build():
            return Outcome(report, errors, set())
        columns = self._listed_columns()
        kept = [table for table in self._columns if self._columns[table] <= columns.get(table, set())]
        same = {table for table in kept if self._rows(table) == self._expected[table]}
        return Outcome(report, [], self._columns.keys() - same)

    def _check_out(self, files):
        shutil.rmtree(self.project, ignore_errors=True)
        profile = {"shop": {"target": "prod", "outputs": {"prod": self.warehouse.output}}}
        for path, text in (files | {"profiles.yml": yaml.safe_dump(profile)}).items():
            (self.project / path).parent.mkdir(parents=True, exist_ok=True)
            (self.project / path).write_text(text, encoding="utf-8")

    def _build(self):
        outcome = self._dbt("build --no-write-json")
        if outcome.exception:
            return [str(outcome.exception)]
        failed = [result for result in outcome.result if str(result.status) in ("error", "fail", "partial success")]
        return [f"{result.node.name}: {' '.join(str(result.message).split())}" for result in failed]

    def _dbt(self, command):
        # dbt inspects the whole call stack many times, and a new thread's is short.
        with contextlib.chdir(self.project), ThreadPoolExecutor(1) as thread:
            outcome = thread.submit(dbtRunner().invoke, f"{command} {FLAGS}".split()).result()
        cleanup_connections()
        DuckDBConnectionManager.close_all_connections()
        return outcome

    def _listed_columns(self):
        columns = {}
        for table, column in self.warehouse.execute(COLUMNS):
            if column not in ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from"):  # these may hold the clock
                columns.setdefault(table, set()).add(column)
        return columns

    def _rows(self, table):
        names = ", ".join(
            "dbt_valid_to is null" if name == "dbt_valid_to" else f'"{name}"' for name in sorted(self._columns[table])
        )
        return Counter(self.warehouse.execute(f'select {names} from analytics."{table}"'))
