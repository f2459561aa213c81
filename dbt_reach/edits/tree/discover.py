"""Finds the dbt project and the base branch from where the user stands."""

import subprocess
from pathlib import Path

from dbt_reach.core.errors import ReachError
from dbt_reach.core.phrases import some
from dbt_reach.dbt.project import PROJECT_FILE

_USUAL_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_NOT_THE_USERS = {"dbt_packages", "dbt_modules", "target", "node_modules", "site-packages"}


def find_project(start: Path) -> Path:
    """The project around the folder, else the only one just below it: a hook starts at the repository's root."""
    for folder in (start, *start.parents):
        if (folder / PROJECT_FILE).is_file():
            return folder
    files = (file.relative_to(start) for depth in ("*", "*/*") for file in start.glob(f"{depth}/{PROJECT_FILE}"))
    below = sorted(file.parent for file in files if _NOT_THE_USERS.isdisjoint(file.parts))
    if len(below) == 1:
        return start / below[0]
    found = f"several dbt projects ({some(map(str, below), 3)})" if below else f"no {PROJECT_FILE}"
    raise ReachError(f"Found {found} in {start}. Give the project's folder as --project-dir.")


def find_base_branch(folder: Path, named: str | None = None) -> str | None:
    """The branch that this one will be merged into. None outside git, and when that is the branch checked out.

    On the base branch itself, with no remote to compare with, every difference from production is the user's own.
    """
    current = _git(folder, "symbolic-ref", "--quiet", "--short", "HEAD")
    for ref in (f"origin/{named}", named) if named else _USUAL_BASES:
        if _git(folder, "merge-base", "--end-of-options", ref, "HEAD"):
            return None if ref == current else _git(folder, "rev-parse", "--abbrev-ref", ref) or ref
    if named and _git(folder, "rev-parse", "--git-dir"):
        raise ReachError(
            f"There is no branch {named} that shares history with this one. Correct its name, or fetch it."
        )
    return None


def _git(folder: Path, *arguments: str) -> str | None:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        return None
    return None if done.returncode else done.stdout.strip()
