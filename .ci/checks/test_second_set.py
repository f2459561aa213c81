"""A few pull requests of the `parcels` benchmark, built with dbt and scored, so that the benchmark cannot rot."""

import json
import subprocess
import sys
from pathlib import Path

CASES = ["drop-behind-filter", "add-column-under-pivot", "hook-edit", "harmless-extract-model"]


def test_a_sample_is_built_and_answered_exactly(tmp_path):
    figures = tmp_path / "figures.json"
    options = [f"--case={case}" for case in CASES] + [f"--out={tmp_path}", f"--json={figures}"]
    subprocess.run([sys.executable, "-m", "benchmarks.accuracy", *options], cwd=Path(__file__).parents[2], check=True)
    total = json.loads(figures.read_text())
    assert total["cards"]["affected"] > 0
    assert total["exact"] == total["runs"] == 3 * len(CASES)
