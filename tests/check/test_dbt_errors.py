"""What `check` repeats of a failed `dbt parse`. The outputs are dbt 1.11's."""

import subprocess

import pytest

from dbt_reach.core.errors import ReachError
from dbt_reach.edits.tree import with_dbt
from tests.projects import project

HEADING = "16:11:55  Encountered an error:\n"


def message(folder, monkeypatch, output):
    monkeypatch.setattr(with_dbt.shutil, "which", lambda _: "dbt")
    monkeypatch.setattr(subprocess, "run", lambda command, **_: subprocess.CompletedProcess(command, 2, output, ""))
    with pytest.raises(ReachError) as error:
        with_dbt.head_from_dbt(project(folder, {"m": "select 1 as id"}), folder, "models/s.yml was edited")
    return str(error.value)


def test_the_reason_is_given_however_much_follows_it(tmp_path, monkeypatch):
    reason = "Parsing Error\n  Invalid test config given in models/s.yml:"
    assert reason in message(tmp_path, monkeypatch, HEADING + reason + "\n  more" * 100)


@pytest.mark.parametrize(
    "output",
    [
        'dbt encountered an error while trying to read your profiles.yml file.\n  11 |   password: "123456',
        'Credentials in profile "shop", target "ci" invalid: 123456 is not of type \'string\'',
    ],
)
def test_a_profile_is_never_quoted(tmp_path, monkeypatch, output):
    said = message(tmp_path, monkeypatch, f"{HEADING}Runtime Error\n  {output}")
    assert "profiles.yml" in said
    assert "123456" not in said


def test_a_secret_of_the_environment_is_masked(tmp_path, monkeypatch):
    monkeypatch.setenv("LOADER_TOKEN", "s3cr3t")
    said = message(tmp_path, monkeypatch, HEADING + "Parsing Error\n  's3cr3t' is not of type 'array'")
    assert "'*****' is not of type 'array'" in said
