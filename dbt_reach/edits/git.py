"""What a git checkout holds now, against the commit where it left another branch."""

import os
import subprocess
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from dbt_reach.core.errors import ReachError

_FETCH = "Fetch that branch with its history, as `fetch-depth: 0` or `GIT_DEPTH: 0` does."
_WHOLE_FILE = "--unified=1000000"


class Branch:
    """Paths are relative to the repository's root. Uncommitted and untracked files count as edited."""

    def __init__(self, folder: Path, ref: str) -> None:
        self.ref = ref
        self.root = folder
        self.root = Path(self._line("rev-parse", "--show-toplevel", fix="Run it inside the repository."))
        self._tip = self._line("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}", fix=_FETCH)

    @cached_property
    def edited(self) -> set[str]:
        untracked = self._paths("ls-files", "--others", "--exclude-standard")
        return self._paths("diff", "--name-only", "--no-renames", self._fork, "--") | untracked

    @cached_property
    def tracked(self) -> set[str]:
        return self._paths("ls-files")

    def before(self, path: str) -> bytes:
        """The file as it was when the branch left the ref; empty if there was none."""
        return self._at(self._fork, path) or b""

    def at_tip(self, path: str) -> bytes | None:
        """The file as the ref has it now."""
        return self._at(self._tip, path)

    def now(self, path: str) -> bytes:
        file = self.root / path
        return file.read_bytes() if file.is_file() else b""

    def lines_before(self, text: str) -> dict[str, list[str]]:
        """By file, the lines that held this text, in any case, when the branch left the ref."""
        found = defaultdict(list)
        matches = self._git(
            "grep", "-z", "-I", "-i", "-F", "--no-color", "--no-line-number", "-e", text, self._fork, passing=(0, 1)
        )
        for match in matches.decode(errors="replace").split("\n")[:-1]:
            place, *_, line = match.split("\0")
            found[place.removeprefix(f"{self._fork}:")].append(line)
        return dict(found)

    def incoming(self, *patterns: str) -> str:
        """What the ref has gained since the branch left it, as a patch that shows each file whole."""
        if self._fork == self._tip:
            return ""
        plain = ("--no-color", "--no-ext-diff", "--no-renames", "--no-prefix", "--diff-filter=d")
        return self._git("diff", *plain, _WHOLE_FILE, self._fork, self._tip, "--", *patterns).decode(errors="replace")

    @cached_property
    def _fork(self) -> str:
        return self._line("merge-base", self._tip, "HEAD", fix=_FETCH)

    def _at(self, commit: str, path: str) -> bytes | None:
        if path not in self._paths("ls-tree", "--name-only", commit, "--", f":(literal){path}"):
            return None
        return self._git("cat-file", "blob", f"{commit}:{path}")

    def _line(self, *arguments: str, fix: str) -> str:
        return os.fsdecode(self._git(*arguments, fix=fix)).rstrip("\r\n")

    def _paths(self, command: str, *arguments: str) -> set[str]:
        return {os.fsdecode(path) for path in self._git(command, "-z", *arguments).split(b"\0") if path}

    def _git(self, *arguments: str, fix: str = "Check the repository.", passing: tuple[int, ...] = (0,)) -> bytes:
        try:
            done = subprocess.run(["git", *arguments], cwd=self.root, capture_output=True, check=False)
        except FileNotFoundError:
            raise ReachError(f"Comparing with {self.ref} needs git, which is not installed.") from None
        if done.returncode not in passing:
            silent = "no commit in common with HEAD" if arguments[0] == "merge-base" else "no such ref"
            reason = os.fsdecode(done.stderr).strip().partition("\n")[0] or silent
            raise ReachError(f"Cannot compare with {self.ref}: git failed in {self.root} ({reason}). {fix}")
        return done.stdout
