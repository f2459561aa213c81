"""Runs dbt in this process, in a scratch folder."""

from __future__ import annotations

import contextlib
import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dbt.cli.main import dbtRunner

from .edits import Files
from .warehouses import Warehouse

FLAGS = ["--log-level", "none", "--log-level-file", "none", "--no-send-anonymous-usage-stats", "--no-version-check"]
FIXED_TIME = "2025-01-01T00:00:00Z"
KINDS = {"table": "table", "incremental": "table", "view": "view", "materialized_view": "materialized view"}


class DbtRefusedError(Exception):
    """dbt cannot parse or compile the project."""


@dataclass
class Build:
    statuses: dict[str, tuple[str, str]]  # dbt's status and message, by unique id
    relations: dict[str, tuple[str, str]]  # the kind and the full SQL of each model that was built, in build order


class Workspace:
    def __init__(self, root: Path, warehouse: Warehouse) -> None:
        self.root = root
        self.project = root / "project"
        self.warehouse = warehouse

    def check_out(self, files: Files) -> None:
        """Write the project. The parse caches saved from the base keep dbt's parsing short."""
        shutil.rmtree(self.project, ignore_errors=True)
        for path, text in files.items():
            (self.project / path).parent.mkdir(parents=True, exist_ok=True)
            (self.project / path).write_text(text)
        if (self.root / "caches").exists():
            shutil.copytree(self.root / "caches", self.project / "target")

    def keep_parse_caches(self) -> None:
        for cache in self.project.glob("target/*/partial_parse.msgpack"):
            folder = self.root / "caches" / cache.parent.name
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(cache, folder)

    def build(self, *flags: str) -> Build:
        """Data tests are left out, so that one that fails does not hide what lies behind it."""
        results = self._dbt("build", "--exclude-resource-type", "test", "--no-write-json", *flags)
        statuses = {r.node.unique_id: (str(r.status), r.message or "") for r in results}
        for result in results:
            if result.node.resource_type == "unit_test" and str(result.status) in ("error", "fail"):
                statuses[result.node.depends_on.nodes[0]] = ("error", f"\nunit test {result.node.name} stops it")
        built = [r.node for r in results if str(r.status) == "success" and r.node.resource_type == "model"]
        sql = {node.unique_id: node.compiled_code for node in built}
        if self.warehouse.deploys:
            full = self._dbt("compile", "--full-refresh", "-s", "config.materialized:incremental", "--no-write-json",
                             "--indirect-selection", "empty")  # fmt: skip
            sql |= {r.node.unique_id: r.node.compiled_code for r in full}
        kept = [node for node in built if node.config.materialized in KINDS]
        return Build(statuses, {n.relation_name: (KINDS[n.config.materialized], sql[n.unique_id]) for n in kept})

    def manifest(self, target: str = "prod") -> dict[str, Any]:
        # Unit tests are left out because compiling one needs its inputs' tables, which a CI schema lacks.
        self._dbt("compile", "--exclude", "resource_type:unit_test", target=target)
        return self._artifact(f"{target}/manifest.json")

    def catalog(self) -> dict[str, Any]:
        self._dbt("docs", "generate", "--no-compile", "--no-write-json")
        return self._artifact("prod/catalog.json")

    def _dbt(self, *args: str, target: str = "prod") -> Any:
        where = ["--profiles-dir", ".", "--project-dir", ".", "--target", target, "--target-path", f"target/{target}"]
        with contextlib.chdir(self.project), self.warehouse.lent_to_dbt():
            outcome = dbtRunner().invoke([*args, *where, *FLAGS])
        if outcome.exception:
            raise DbtRefusedError(str(outcome.exception)) from outcome.exception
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
