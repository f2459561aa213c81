"""What a git checkout holds now, against the commit where it left another branch."""

import os
import subprocess
from pathlib import Path

from dbt_reach.core.errors import ReachError

_FETCH = "Fetch that branch with its history, as `fetch-depth: 0` or `GIT_DEPTH: 0` does."


class Branch:
    """Paths are relative to the repository's root. Uncommitted and untracked files count as edited."""

    def __init__(self, folder: Path, ref: str) -> None:
        self._ref = ref
        self.root = folder
        self.root = Path(self._line("rev-parse", "--show-toplevel", fix="Run it inside the repository."))
        self._fork = self._line("merge-base", "--end-of-options", ref, "HEAD", fix=_FETCH)
        self._at_fork = self._paths("ls-tree", "-r", "--name-only", self._fork)
        untracked = self._paths("ls-files", "--others", "--exclude-standard")
        self.edited = self._paths("diff", "--name-only", "--no-renames", self._fork, "--") | untracked
        self.tracked = self._paths("ls-files")

    def before(self, path: str) -> bytes:
        return self._git("cat-file", "blob", f"{self._fork}:{path}") if path in self._at_fork else b""

    def now(self, path: str) -> bytes:
        file = self.root / path
        return file.read_bytes() if file.is_file() else b""

    def _line(self, *arguments: str, fix: str) -> str:
        return os.fsdecode(self._git(*arguments, fix=fix)).rstrip("\r\n")

    def _paths(self, command: str, *arguments: str) -> set[str]:
        return {os.fsdecode(path) for path in self._git(command, "-z", *arguments).split(b"\0") if path}

    def _git(self, *arguments: str, fix: str = "Check the repository.") -> bytes:
        try:
            done = subprocess.run(["git", *arguments], cwd=self.root, capture_output=True, check=False)
        except FileNotFoundError:
            raise ReachError("--scope-git needs git, which is not installed.") from None
        if done.returncode:
            reason = os.fsdecode(done.stderr).strip().partition("\n")[0] or "no commit in common with HEAD"
            raise ReachError(f"--scope-git {self._ref}: git failed in {self.root} ({reason}). {fix}")
        return done.stdout
