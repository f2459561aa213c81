"""Runs dbt in this process, in a scratch folder with its own DuckDB file."""

from __future__ import annotations

import contextlib
import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
from dbt.adapters.duckdb.connections import DuckDBConnectionManager
from dbt.cli.main import dbtRunner

from .edits import Files

FLAGS = ["--log-level", "none", "--log-level-file", "none", "--no-send-anonymous-usage-stats", "--no-version-check"]
FIXED_TIME = "2025-01-01T00:00:00Z"


@dataclass
class Build:
    statuses: dict[str, tuple[str, str]]  # dbt's status and message, by unique id
    tables: dict[str, str]  # the SQL of each table that was built, in build order


class Workspace:
    def __init__(self, root: Path, raw_sql: str) -> None:
        self.root = root
        self.project = root / "project"
        self.database = self.project / "warehouse.duckdb"
        with duckdb.connect(str(root / "sources.duckdb")) as connection:
            connection.execute(raw_sql)

    def check_out(self, files: Files) -> None:
        """Write the project. The parse caches saved from the base keep dbt's parsing short."""
        shutil.rmtree(self.project, ignore_errors=True)
        for path, text in files.items():
            (self.project / path).parent.mkdir(parents=True, exist_ok=True)
            (self.project / path).write_text(text)
        if (self.root / "caches").exists():
            shutil.copytree(self.root / "caches", self.project / "target")

    def use_database(self, name: str) -> None:
        """`sources` holds the raw data only; `production` is the built base."""
        shutil.copy(self.root / f"{name}.duckdb", self.database)

    def keep_as_production(self) -> None:
        shutil.copy(self.database, self.root / "production.duckdb")

    def keep_parse_caches(self) -> None:
        for cache in self.project.glob("target/*/partial_parse.msgpack"):
            folder = self.root / "caches" / cache.parent.name
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(cache, folder)

    def build(self) -> Build:
        results = self._dbt("build", "--exclude-resource-type", "test", "--no-write-json")
        built = [r.node for r in results if str(r.status) == "success"]
        return Build(
            statuses={r.node.unique_id: (str(r.status), r.message or "") for r in results},
            tables={
                n.relation_name: n.compiled_code for n in built if n.config.materialized in ("table", "incremental")
            },
        )

    def manifest(self, target: str = "prod") -> dict[str, Any]:
        self._dbt("compile", target=target)
        return self._artifact(f"{target}/manifest.json")

    def catalog(self) -> dict[str, Any]:
        self._dbt("docs", "generate", "--no-compile", "--no-write-json")
        return self._artifact("prod/catalog.json")

    def _dbt(self, *args: str, target: str = "prod") -> Any:
        where = ["--profiles-dir", ".", "--project-dir", ".", "--target", target, "--target-path", f"target/{target}"]
        # While this connection is open, dbt does not have to reopen the file for every node.
        with contextlib.chdir(self.project), duckdb.connect(str(self.database)):
            outcome = dbtRunner().invoke([*args, *where, *FLAGS])
            DuckDBConnectionManager.close_all_connections()
        if outcome.exception:
            raise outcome.exception
        return outcome.result

    def _artifact(self, name: str) -> dict[str, Any]:
        """Read an artifact without the scratch path, the clock and the run's id."""
        text = (self.project / "target" / name).read_text().replace(str(self.project), ".")
        text = text.replace("target/prod/", "target/").replace("target/ci/", "target/")
        artifact = json.loads(
            text, object_hook=lambda o: o | {"created_at": 0.0} if "unique_id" in o and "created_at" in o else o
        )
        metadata = artifact["metadata"]
        metadata.update({key: FIXED_TIME for key in metadata if key.endswith("_at")})
        metadata["invocation_id"] = "00000000-0000-0000-0000-000000000000"
        return artifact
