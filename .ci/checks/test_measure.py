"""`measure` against the executed truth in ../shared. It takes about three minutes."""

import json
import subprocess
import sys
from pathlib import Path

TRUTH = Path(__file__).parents[3] / "shared/truth"


def test_no_card_is_wrongly_called_the_same():
    command = [sys.executable, TRUTH / "score_tree.py", TRUTH / "shop", "measure"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    print(output)
    totals = json.loads(output.splitlines()[-1])
    assert totals["false_same"] == totals["errors"] == 0
    assert totals["right"] >= 0.95 * totals["cards"] > 0
    assert not totals["wrote_to_the_warehouse"]
