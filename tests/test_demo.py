import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from dbt_reach.cli import main


def paragraphs(text):
    text = re.sub(r"(?m)^.* snapshot is .*$", "the ages", text)  # one has raw artifacts, the other a dbt snapshot
    return [paragraph for paragraph in text.strip().split("\n\n") if not paragraph.startswith("Dagster job")]


def test_the_demo_blocks_one_pull_request_and_passes_the_other():
    result = CliRunner().invoke(main, ["demo"])
    blocked, passing = result.stdout.split("Example pull request 42")
    assert result.exit_code == 0
    for expected in ("BLOCK", "paid_amount", "Revenue by month", "Executive overview", "Account management"):
        assert expected in blocked
    assert "Fulfilment" not in blocked
    assert "ALLOW" in passing


def test_the_demo_needs_no_dagster_and_no_fsspec():
    script = "import sys; sys.modules.update(dagster=None, fsspec=None); from dbt_reach.cli import main; main(['demo'])"
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


@pytest.mark.slow
def test_the_dagster_jobs_print_the_same_reports():
    from dbt_reach.dagster import example

    result = CliRunner().invoke(example.main, catch_exceptions=False)
    offline, _, measured = result.stdout.partition("Example pull request 43")
    assert "Measured on today" in measured
    assert paragraphs(offline) == paragraphs(CliRunner().invoke(main, ["demo"]).stdout)
    assert "failed checks policy, rule_protect_executive_dashboards; deploy_gate stayed shut" in result.stdout
    assert "every check passed; deploy_gate opened" in result.stdout
