"""What a git checkout holds now, against the commit where it left another branch."""

import os
import subprocess
from pathlib import Path

from dbt_reach.errors import ReachError


class Branch:
    """Paths are relative to the repository's root. Uncommitted and untracked files count as edited."""

    def __init__(self, folder: Path, ref: str) -> None:
        self._ref = ref
        self.root = folder
        self.root = Path(self._git("rev-parse", "--show-toplevel", fix="Run it inside the repository.").rstrip("\r\n"))
        fetch = "Fetch that branch with its history, as `fetch-depth: 0` or `GIT_DEPTH: 0` does."
        self._fork = self._git("merge-base", "--end-of-options", ref, "HEAD", fix=fetch).strip()
        self._at_fork = self._paths("ls-tree", "-r", "--name-only", self._fork)
        self.edited = self._paths("diff", "--name-only", "--no-renames", self._fork, "--") | self._paths(
            "ls-files", "--others", "--exclude-standard"
        )
        self.tracked = self._paths("ls-files")

    def before(self, path: str) -> str:
        return self._git("cat-file", "blob", f"{self._fork}:{path}") if path in self._at_fork else ""

    def now(self, path: str) -> str:
        file = self.root / path
        return os.fsdecode(file.read_bytes()) if file.is_file() else ""

    def _paths(self, command: str, *arguments: str) -> set[str]:
        return set(filter(None, self._git(command, "-z", *arguments).split("\0")))

    def _git(self, *arguments: str, fix: str = "Check the repository.") -> str:
        try:
            done = subprocess.run(["git", *arguments], cwd=self.root, capture_output=True, check=False)
        except FileNotFoundError:
            raise ReachError("--scope-git needs git, which is not installed.") from None
        if done.returncode:
            reason = os.fsdecode(done.stderr).strip().partition("\n")[0] or "no commit in common with HEAD"
            raise ReachError(f"--scope-git {self._ref}: git failed in {self.root} ({reason}). {fix}")
        return os.fsdecode(done.stdout)
