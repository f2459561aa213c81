"""Points at a line of a model's own file, where SQL and edits are known only after Jinja has run."""

import re
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path

from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.checkout import file_of
from dbt_reach.dbt.project import Project
from dbt_reach.files import store

_WORD = re.compile(r"\w+")


class SourceLines:
    """Every answer counts from 1, in the head's file. None means that no line can be singled out."""

    def __init__(self, old: Node | None, new: Node, head: Project, checkout: Path | None) -> None:
        self._old, self._new, self._head, self._checkout = old, new, head, checkout
        self._lines = _normal_lines(new.template)

    def edited(self, about: str) -> int | None:
        """The edited line that shares most words with `about`. For a deletion, the line that now stands there."""
        wanted = _words(about)
        best = max(self._edits, key=lambda edit: len(wanted & _words(edit[1])), default=None)
        return best and self._in_file(best[0])

    def naming(self, name: str) -> int | None:
        """A line that has this name: an edited one, if there is any."""
        edited = {index for index, _ in self._edits}
        found = [index for index, line in enumerate(self._lines) if name.lower() in _words(line.partition("--")[0])]
        return self._in_file(min(found, key=lambda index: index not in edited)) if found else None

    def compiled_to(self, sql: str, line: int) -> int | None:
        """The line from which this line of its compiled SQL came."""
        matcher = SequenceMatcher(None, _normal_lines(sql), self._lines, autojunk=False)
        for _, start, end, own_start, own_end in matcher.get_opcodes():
            if start < line <= end and own_end > own_start:
                return self._in_file(min(own_start + line - 1 - start, own_end - 1))
        return None

    @cached_property
    def _edits(self) -> list[tuple[int, str]]:
        """Each new line by its index, then each line that is gone, by the index of its place."""
        if self._old is None or not self._lines:
            return []
        old = _normal_lines(self._old.template)
        new_lines, gone_lines = [], []
        for tag, old_start, old_end, start, end in SequenceMatcher(None, old, self._lines).get_opcodes():
            if tag != "equal":
                new_lines += [(index, self._lines[index]) for index in range(start, end)]
                gone_lines += [(min(start, len(self._lines) - 1), line) for line in old[old_start:old_end]]
        return [(index, line) for index, line in new_lines + gone_lines if line and not line.startswith("--")]

    def _in_file(self, index: int) -> int | None:
        return None if self._lines_above is None else self._lines_above + index + 1

    @cached_property
    def _lines_above(self) -> int | None:
        """The manifest has the file less its leading blank lines, and only the inside of a `{% snapshot %}` block."""
        path = self._checkout and file_of(self._head, self._new, self._checkout)
        if path and path.is_file():
            text = "\n".join(store.read(path).decode(errors="replace").splitlines())
            start = text.find("\n".join(self._new.template.splitlines()))
            if start >= 0:
                return text.count("\n", 0, start)
        is_whole_file = (self._new.original_file_path or "").endswith((".sql", ".py"))
        return 0 if is_whole_file and self._new.resource_type != "snapshot" else None


def _normal_lines(text: str) -> list[str]:
    return [" ".join(line.lower().split()) for line in text.splitlines()]


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))
