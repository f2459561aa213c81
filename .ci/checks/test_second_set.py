"""A few pull requests of each benchmark set, built with dbt and scored, so that the benchmark cannot rot."""

import json
import subprocess
import sys
from pathlib import Path


def scored(folder, cases, *options):
    figures = folder / "figures.json"
    command = [sys.executable, "-m", "benchmarks.accuracy", *options, f"--out={folder}", f"--json={figures}"]
    subprocess.run([*command, *(f"--case={case}" for case in cases)], cwd=Path(__file__).parents[2], check=True)
    total = json.loads(figures.read_text())
    assert total["cards"]["affected"] > 0
    return total


def test_a_sample_on_duckdb_is_answered_exactly(tmp_path):
    cases = ["drop-behind-filter", "add-column-under-pivot", "hook-edit", "harmless-extract-model"]
    total = scored(tmp_path, cases)
    assert total["exact"] == total["runs"] == 3 * len(cases)


def test_a_sample_on_postgres_is_answered_and_measured_exactly(tmp_path):
    cases = ["rename-in-incremental", "logic-in-var", "harmless-column-beside-dev-limit"]
    total = scored(tmp_path, cases, "--set=gyms", "--mode=ci-checkout", "--mode=check", "--mode=measure")
    assert total["exact"] == total["runs"] == 3 * len(cases)
    assert total["measured"]["right"] > 0
