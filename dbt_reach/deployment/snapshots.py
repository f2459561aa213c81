"""Snapshots of one kind: files that never change, and a pointer to the last good one."""

import re
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256

import msgspec

from dbt_reach.deployment.folder import TIME_IN_NAME, Folder
from dbt_reach.files import store

FORMAT = "dbt-reach/snapshot-pointer"
VERSION = 1

_POINTER = "latest.json"
_FILE = re.compile(r"\d{8}T\d{12}Z-[0-9a-f]+\.json")


class Pointer(msgspec.Struct, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    file: str
    digest: str
    generated_at: datetime
    counts: dict[str, int]
    """What the next snapshot is compared with, to notice a sharp fall."""


@dataclass(frozen=True)
class Snapshots:
    folder: Folder

    def latest(self) -> Pointer | None:
        try:
            return store.load(self.folder.file(_POINTER), Pointer, FORMAT, VERSION, "Delete it and refresh.")
        except store.MissingFileError:
            return None

    def location(self, pointer: Pointer) -> str:
        return self.folder.file(pointer.file)

    def location_or_missing(self, pointer: Pointer | None) -> str:
        """With no snapshot, a place that is empty, so that a report says that one was asked for and is missing."""
        return self.location(pointer) if pointer else self.folder.file(_POINTER)

    def publish(self, data: bytes, generated_at: datetime, counts: dict[str, int]) -> Pointer:
        """Moves the pointer last, so that an interruption leaves the previous snapshot in use."""
        digest = sha256(data).hexdigest()[:16]
        file = f"{generated_at:{TIME_IN_NAME}}-{digest}.json"
        pointer = Pointer(file=file, digest=digest, generated_at=generated_at, counts=counts)
        store.publish(self.location(pointer), data)
        store.publish(self.folder.file(_POINTER), msgspec.json.encode(pointer))
        return pointer

    def prune(self, before: datetime) -> None:
        latest = self.latest()
        for file in filter(_FILE.fullmatch, self.folder.files()):
            if latest and file != latest.file and file < f"{before:{TIME_IN_NAME}}":
                self.folder.remove(file)
