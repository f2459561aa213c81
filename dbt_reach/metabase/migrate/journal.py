"""The record of what a migration overwrote. One JSON object a line, each on disk before its step is taken."""

import os
from dataclasses import dataclass
from pathlib import Path

import msgspec

from dbt_reach.core.errors import ReachError
from dbt_reach.files import store
from dbt_reach.metabase.migrate.content import ROUTES
from dbt_reach.metabase.migrate.fields import Remembered
from dbt_reach.metabase.migrate.plan import Subject
from dbt_reach.metabase.replies import Json

FORMAT = "dbt-reach/migration-journal"
VERSION = 1


class _Header(msgspec.Struct):
    format: str
    version: int
    base_url: str


class _Line(msgspec.Struct, tag_field="step", tag=lambda name: name.strip("_").lower()):
    pass


class _Sync(_Line):
    remembered: Remembered


class _Write(_Line):
    subject: Subject
    before: Json
    after: Json


class _Saved(_Line):
    write: int
    """Counts the writes in this file, from 0."""
    content: Json


class _Restored(_Line):
    write: int


@dataclass
class Entry:
    number: int
    subject: Subject
    before: Json
    after: Json
    """What Metabase held afterwards. If the run ended before that was read, what was sent."""
    is_restored: bool = False


class Journal:
    def __init__(self, path: str | os.PathLike[str], base_url: str, must_exist: bool) -> None:
        self.path = Path(path)
        self.entries: list[Entry] = []
        self.remembered = Remembered()
        if store.is_url(path):
            raise ReachError(f"{store.shown(path)}: a journal is appended to as the run goes. Give a local file.")
        data = store.read(self.path) if must_exist or self.path.exists() else b""
        if data or must_exist:
            self._load(data, base_url)
        else:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._append(_Header(FORMAT, VERSION, base_url))

    def remember(self, remembered: Remembered) -> None:
        if (merged := self.remembered | remembered) != self.remembered:
            self._append(_Sync(remembered))
            self.remembered = merged

    def will_write(self, subject: Subject, before: Json, after: Json) -> Entry:
        self._append(_Write(subject, before, after))
        self.entries.append(Entry(len(self.entries), subject, before, after))
        return self.entries[-1]

    def saved(self, entry: Entry, content: Json) -> None:
        self._append(_Saved(entry.number, content))
        entry.after = content

    def restored(self, entry: Entry) -> None:
        self._append(_Restored(entry.number))
        entry.is_restored = True

    def _append(self, line: msgspec.Struct) -> None:
        # It holds people's SQL with its values, so only its owner may read it.
        with open(self.path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(msgspec.json.encode(line) + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def _load(self, data: bytes, base_url: str) -> None:
        fix = "Give the file that `migrate --apply` wrote, or a new name."
        first, *lines = data.split(b"\n")
        header = store.decode(first, _Header, self.path, "a migration journal", fix)
        if header.format != FORMAT or header.version > VERSION or not lines:
            raise ReachError(f"{self.path}: not a migration journal that this release can read. {fix}")
        if header.base_url != base_url:
            raise ReachError(f"{self.path}: this is the journal of {header.base_url}, not of {base_url}.")
        *whole, unfinished = lines
        for number, line in enumerate(whole, 2):
            try:
                self._take(msgspec.json.decode(line, type=_Sync | _Write | _Saved | _Restored))
            except (msgspec.DecodeError, IndexError) as error:
                raise ReachError(f"{self.path}:{number}: the journal is damaged here ({error}).") from None
        if unfinished:  # the run was killed while it wrote this line, and so before the step was taken
            os.truncate(self.path, len(data) - len(unfinished))

    def _take(self, line: _Line) -> None:
        if isinstance(line, _Sync):
            self.remembered |= line.remembered
        elif isinstance(line, _Write):
            if line.subject.kind not in ROUTES:
                raise msgspec.DecodeError("an unknown kind of object")
            self.entries.append(Entry(len(self.entries), line.subject, line.before, line.after))
        elif isinstance(line, _Saved):
            self.entries[line.write].after = line.content
        elif isinstance(line, _Restored):
            self.entries[line.write].is_restored = True
