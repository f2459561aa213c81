"""Makes the head by running `dbt parse`, which never connects to the warehouse."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.project import Project, load_project

OWN_TARGET = Path("target", "dbt-reach")
"""Apart from the user's own artifacts, and kept, so that dbt parses only what changed the next time."""
_SETTINGS = {"DBT_QUIET": "true", "DBT_USE_COLORS": "false", "DBT_WRITE_JSON": "true"}
_SECONDS = 900
_SHOWN_LINES = 25
_ERROR_HEADING = "Encountered an error:"
_QUOTES_THE_PROFILE = re.compile(r"profiles\.yml|Credentials in profile")
_SECRET_NAME = re.compile(r"SECRET|PASSW|TOKEN|CREDENTIAL|_(KEY|PASS|PWD)$", re.IGNORECASE)
_SHORTEST_SECRET = 4


def head_from_dbt(base: Project, folder: Path, why: str) -> Project:
    """`why` is a clause that says why dbt is needed."""
    program = shutil.which("dbt")
    if program is None:
        raise ReachError(f"This needs `dbt parse`, as {why}, but dbt is not on the PATH. Install it, or activate it.")
    target = folder.resolve() / OWN_TARGET
    manifest = target / "manifest.json"
    manifest.unlink(missing_ok=True)  # so that a failed run cannot leave an earlier answer
    command = [program, "parse", "--project-dir", str(folder.resolve())]
    command += ["--target-path", str(target), "--log-path", str(target)]
    if base.inputs and base.inputs.passed:
        command += ["--vars", json.dumps(base.inputs.passed)]
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | _SETTINGS,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ReachError(f"This needs `dbt parse`, as {why}, but it did not finish ({type(error).__name__}).") from None
    if done.returncode or not manifest.is_file():
        said = _reason_in(done.stdout + done.stderr)
        raise ReachError(
            f"This needs `dbt parse`, as {why}, but it failed with status {done.returncode}.\n{said}".strip()
        )
    return load_project(manifest, project_dir=folder)


def _reason_in(output: str) -> str:
    """dbt's own words, without credentials. For a bad profile it prints the lines at fault, passwords and all."""
    if _QUOTES_THE_PROFILE.search(output):
        return "dbt cannot use your profiles.yml. Its message may quote a password, so run `dbt parse` to read it."
    secrets = [value for name, value in os.environ.items() if _SECRET_NAME.search(name)]
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            output = output.replace(secret, "*****")
    _, heading, error = output.rpartition(_ERROR_HEADING)
    lines = error.strip().splitlines()
    return "\n".join(lines[:_SHOWN_LINES] if heading else lines[-_SHOWN_LINES:])
