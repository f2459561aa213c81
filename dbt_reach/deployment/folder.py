"""A folder on disk, or a prefix in a bucket."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from dbt_reach.core.errors import ReachError
from dbt_reach.files import store

TIME_IN_NAME = "%Y%m%dT%H%M%S%fZ"


@dataclass(frozen=True)
class Folder:
    location: str

    def __truediv__(self, name: str) -> "Folder":
        return Folder(self.file(name))

    def file(self, name: str) -> str:
        return f"{self.location.removesuffix('/')}/{name}"

    def files(self) -> list[str]:
        """The relative path of every file below, from one listing. A folder that does not exist is empty."""
        with self._explained("listed"):
            if store.is_url(self.location):
                system, root = store.filesystem(self.location)
                return [path.removeprefix(f"{root.rstrip('/')}/") for path in system.find(root)]
            walk = os.walk(self.location, onerror=_raise_unless_gone)
            return [Path(at, name).relative_to(self.location).as_posix() for at, _, names in walk for name in names]

    def remove(self, name: str) -> None:
        """Deletes a file or a folder below, if it is there."""
        with self._explained("cleared"), suppress(FileNotFoundError):
            if store.is_url(self.location):
                system, path = store.filesystem(self.file(name))
                system.rm(path, recursive=True)
            elif Path(self.file(name)).is_dir():
                shutil.rmtree(self.file(name))
            else:
                Path(self.file(name)).unlink()

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except ReachError:
            raise
        except Exception as error:  # each storage library has exceptions of its own, which can repeat a signed URL
            raise ReachError(
                f"{store.shown(self.location)}: cannot be {verb} ({type(error).__name__}). "
                "Check the store's location and access."
            ) from None


def _raise_unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error
