"""`measure` against the executed truth in ../shared. MEASURE_CASES='*' scores all of it, in about five minutes."""

import json
import os
import subprocess
import sys
from pathlib import Path

TRUTH = Path(__file__).parents[3] / "shared/truth"
SAMPLE = "[lsw][oeh]*"  # edits to logic, to a seed and to filters


def test_no_card_is_wrongly_called_the_same():
    cases = os.environ.get("MEASURE_CASES", SAMPLE)
    command = [sys.executable, TRUTH / "score_tree.py", TRUTH / "shop", "measure", "--case", cases]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    print(output)
    totals = json.loads(output.splitlines()[-1])
    assert totals["false_same"] == totals["errors"] == 0
    assert totals["right"] >= 0.95 * totals["cards"] > 0
    assert not totals["wrote_to_the_warehouse"]
