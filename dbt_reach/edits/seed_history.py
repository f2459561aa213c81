"""Finds production's version of a seed in the checkout's git history, by its checksum."""

import subprocess
from pathlib import Path

from dbt_reach.dbt.checkout import has_checksum

_MOST_VERSIONS = 20
"""Production is seldom more than a few edits of one file behind."""
_TIMEOUT_SECONDS = 20


def earlier_version(path: Path, checksum: str) -> bytes | None:
    """None without git, in a clone that is too shallow, or when no recent version has that checksum."""
    commits = _git(path.parent, "log", "--all", f"--max-count={_MOST_VERSIONS}", "--format=%H", "--", path.name)
    for commit in (commits or b"").decode().split():
        data = _git(path.parent, "cat-file", "blob", f"{commit}:./{path.name}")
        if data is not None and has_checksum(data, checksum):
            return data
    return None


def _git(folder: Path, *arguments: str) -> bytes | None:
    command = ["git", "--literal-pathspecs", *arguments]
    try:
        return subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=_TIMEOUT_SECONDS).stdout
    except (OSError, subprocess.SubprocessError):
        return None
