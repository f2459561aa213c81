"""The faults that were found in use stay gone."""

import subprocess
import sys
from pathlib import Path

import pytest

CASES = Path(__file__).parents[3] / "shared/cases"


@pytest.mark.parametrize("arguments", [["pull_requests.py", "pull-requests.yml"], ["scenarios.py"]], ids=lambda a: a[0])
def test_every_case_passes(arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=CASES, capture_output=True, text=True)
    print(done.stdout)
    assert done.returncode == 0, done.stdout + done.stderr
