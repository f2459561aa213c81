"""Reads the files that decide a verdict from the base branch, so that a pull request cannot rewrite its own rules."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from dbt_reach.core.errors import ReachError
from dbt_reach.edits.git import Branch
from dbt_reach.files.store import Held, Location, is_url


class TrustedFiles:
    """With no `ref`, every file is read where it lies."""

    def __init__(self, ref: str | None, folder: Path | None = None) -> None:
        self._ref = ref
        self._folder = folder or Path.cwd()
        self.edits: list[str] = []
        """A sentence for each such file that the pull request adds, edits or deletes."""

    def first(self, candidates: Iterable[Path], *, may_be_new: bool) -> Location | None:
        """The first that the base branch has, else the first that exists. A new file cannot hide an old one."""
        paths = list(candidates)
        at_base = [path for path in paths if self._at_base(path) is not None]
        here = [path for path in paths if path.exists() or path.is_symlink()]
        if at_base and here and here[0] not in at_base:
            self._note(f"This pull request adds {here[0].name}, which counts only once it is merged.")
        return self.file(next(iter(at_base + here), None), may_be_new=may_be_new)

    def file(self, location: Location | None, *, may_be_new: bool) -> Location | None:
        """The base branch's version. A file that the pull request adds counts only if `may_be_new`.

        A file that git does not track is the job's own, not the pull request's, and is read as it is.
        """
        if location is None or isinstance(location, Held) or is_url(location):
            return location
        path = Path(location)
        name, trusted = self._name(path), self._at_base(path)
        if name is None:
            return location
        if trusted is None:
            if name not in self._branch.tracked:
                return location
            self._note(f"This pull request adds {name}" + ("." if may_be_new else ", which counts once it is merged."))
            return location if may_be_new else None
        if path.is_symlink() and os.fsencode(path.readlink()) == trusted:  # git holds a link as its target's name
            return self.file(path.parent / path.readlink(), may_be_new=may_be_new)
        if self._is_edited(name, trusted):
            verb = "edits" if path.exists() else "deletes"
            self._note(f"This pull request {verb} {name}. The version on {self._ref} decided.")
        return Held(os.fspath(location), trusted)

    @cached_property
    def _branch(self) -> Branch:
        assert self._ref is not None
        return Branch(self._folder, self._ref)

    def _at_base(self, path: Path) -> bytes | None:
        name = self._name(path)
        return None if name is None else self._branch.at_tip(name)

    def _name(self, path: Path) -> str | None:
        """Its path in the repository. Links inside it are not followed, since the pull request may have made them."""
        if self._ref is None:
            return None
        path = Path(os.path.normpath(path.absolute()))
        for folder in reversed(path.parents):
            if folder.resolve() == self._branch.root:
                return path.relative_to(folder).as_posix()
        return None

    def _is_edited(self, name: str, trusted: bytes) -> bool:
        if self._branch.now(name).splitlines() == trusted.splitlines():
            return False
        try:
            return name in self._branch.edited  # else the branch is only behind
        except ReachError:  # a shallow checkout cannot tell
            return True

    def _note(self, sentence: str) -> None:
        if sentence not in self.edits:
            self.edits.append(sentence)
