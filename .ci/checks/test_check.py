"""`check` on the executed pull requests of the shop, from a working tree and with no warehouse."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

TRUTH = Path(__file__).parents[3] / "shared/truth"
GROUPS = ("cards", "dashboards", "nodes")


def scores(script, *arguments):
    done = subprocess.run([sys.executable, TRUTH / script, TRUTH / "shop", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    print(done.stdout)
    return done.stdout


@pytest.fixture(scope="module")
def of_impact():
    return json.loads(scores("score.py", "--json", "--mode", "compiled"))["modes"]["compiled"]


@pytest.mark.parametrize("options", [[], ["--without-dbt"]])
def test_nothing_is_missed_and_no_more_is_flagged_than_by_impact(options, of_impact):
    figures = json.loads(scores("score_tree.py", "check", *options).splitlines()[-1])
    assert figures["errors"] == figures["harmless_flagged"] == 0
    assert [figures[group]["missed"] for group in GROUPS] == [0, 0, 0]
    assert figures["runs"] / (figures["runs"] + figures["refused"]) >= (0.85 if options else 1)
    for group in GROUPS:
        # The refused cases take their right answers with them, so precision is compared by its false alarms.
        assert figures[group]["false_alarms"] <= of_impact[group]["false_alarms"]
        assert options or figures[group]["precision"] >= of_impact[group]["precision"]
