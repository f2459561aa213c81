"""`dbt-reach submit` where no deployment answers. tests/orchestration has it against real runs."""

import subprocess
import sys

import pytest
from click.testing import CliRunner

from dbt_reach import demo
from dbt_reach.cli import main


def arguments(store, **changed):
    options = {"store": store, "pr": "7", "commit": "abc123", "manifest": demo.PASSING.manifest} | changed
    return ["submit", *(part for name, value in options.items() for part in (f"--{name}", str(value)))]


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"pr": "../7"}, "cannot name a pull request"),
        ({"pr": ""}, "cannot name a pull request"),
        ({"commit": "refs/heads/main"}, "cannot name a commit"),
        ({"manifest": "nowhere.json"}, "no such file"),
        ({"manifest": demo.PRODUCTION / "catalog.json"}, "not a manifest"),
        ({"catalog": demo.PASSING.manifest}, "not a catalog"),
    ],
)
def test_bad_input_stores_nothing(tmp_path, changed, message):
    result = CliRunner().invoke(main, arguments(tmp_path, **changed))
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert message in result.stderr


def test_a_time_out_is_exit_2(tmp_path):
    result = CliRunner().invoke(main, [*arguments(tmp_path, timeout=0), "--wait"])
    assert result.exit_code == 2
    assert "pull_requests sensor" in result.stderr


def test_a_job_that_was_overtaken_is_told_so(tmp_path):
    CliRunner().invoke(main, arguments(tmp_path, commit="later"), env={"GITHUB_RUN_NUMBER": "12"})
    result = CliRunner().invoke(main, arguments(tmp_path, commit="earlier"), env={"GITHUB_RUN_NUMBER": "11"})
    assert result.exit_code == 2
    assert "newest commit of pull request 7 is later" in result.stderr


def test_a_folder_needs_no_dagster_fsspec_or_httpx(tmp_path):
    script = (
        "import sys; sys.modules.update(dagster=None, fsspec=None, httpx=None); import dbt_reach.cli as c; c.main()"
    )
    subprocess.run([sys.executable, "-c", script, *arguments(tmp_path)], check=True, capture_output=True)
    assert [path.name for path in tmp_path.glob("inbox/7/*/manifest.json")] == ["manifest.json"]
