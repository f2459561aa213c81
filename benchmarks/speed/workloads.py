"""A generated project, and the commands that are timed on it."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed.answers import check_columns, check_impact
from benchmarks.speed.measure import Run, measure
from tests.fake_metabase import API_KEY

OURS = Path(sys.executable).with_name("dbt-reach")
PULL_REQUESTS = ("leaf", "hub", "wide", "retarget")


def artifacts(folder: Path, prefix: str = "") -> list[object]:
    return [f"--{prefix}manifest", folder / "manifest.json", f"--{prefix}catalog", folder / "catalog.json"]


@dataclass
class Workload:
    folder: Path

    @classmethod
    def generated(cls, build: Path, models: int, seed: int, dialect: str) -> "Workload":
        folder = build / f"{dialect}-{models}-{seed}"
        if not (folder / "summary.json").exists():
            options = ["--models", models, "--seed", seed, "--dialect", dialect, "--output", folder]
            subprocess.run([sys.executable, "-m", "benchmarks.speed.workload.generate", *map(str, options)], check=True)
        return cls(folder)

    @property
    def base(self) -> list[object]:
        return artifacts(self.folder / "base")

    @property
    def dbt_snapshot(self) -> Path:
        return self.folder / "dbt-snapshot.json"

    def snapshot(self, tool: Path = OURS) -> Path:
        return self.folder / f"{tool.name}-metabase.json"

    @contextmanager
    def _metabase(self) -> Iterator[str]:
        command = [sys.executable, "-m", "tests.fake_metabase", self.folder / "instance.json", "--latency", "0.02"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                yield server.stdout.readline().strip()
            finally:
                server.terminate()

    def metabase_extract(self, tool: Path = OURS) -> Run:
        self.snapshot(tool).unlink(missing_ok=True)
        with self._metabase() as url:
            options = ["--metabase-url", url, "--metabase-api-key", API_KEY, "--database-id", 2, *self.base[:2]]
            return measure(tool, "metabase-extract", *options, "--output", self.snapshot(tool))

    def dbt_extract(self) -> Run:
        self.dbt_snapshot.unlink(missing_ok=True)
        return measure(OURS, "dbt-extract", *self.base, "--output", self.dbt_snapshot)

    def daily_dbt_extract(self) -> Run:
        """Over yesterday's snapshot, after an edit to one model in a hundred."""
        manifest = json.loads((self.folder / "base/manifest.json").read_bytes())
        models = [node for node in manifest["nodes"].values() if node["resource_type"] == "model"]
        for model in models[::100]:
            for key in ("raw_code", "compiled_code"):
                model[key] = f"select * from (\n{model[key]}\n) as edited limit 7"
        today, output = self.folder / "today.json", self.folder / "daily-snapshot.json"
        today.write_text(json.dumps(manifest))
        shutil.copyfile(self.dbt_snapshot, output)
        return measure(OURS, "dbt-extract", "--manifest", today, *self.base[2:], "--output", output)

    def columns(self) -> Run:
        run = measure(OURS, "columns", *self.base, "--format", "json")
        check_columns(self.folder, run.output)
        return run

    def impact_options(self, pull_request: str, tool: Path = OURS, from_snapshot: bool = False) -> list[object]:
        raw = artifacts(self.folder / "base", "base-")
        base = ["--base-snapshot", self.dbt_snapshot] if from_snapshot else raw
        return [*artifacts(self.folder / pull_request), *base, "--metabase", self.snapshot(tool), "--fail-on", "none"]

    def impact(self, pull_request: str, tool: Path = OURS, from_snapshot: bool = False) -> Run:
        run = measure(tool, "impact", *self.impact_options(pull_request, tool, from_snapshot), "--format", "json")
        if tool == OURS:
            check_impact(self.folder, pull_request, run.output)
        return run
