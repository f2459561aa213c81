"""Reads and safely publishes files, local or at a URL that fsspec knows, and checks the version of our own."""

import json
import os
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec

from dbt_reach.core.errors import ReachError

Location = str | os.PathLike[str]
T = TypeVar("T")

MAX_BYTES = 2 * 2**30
_PIPE_CHUNK = 2**20  # a pipe has no size to go by


class MissingFileError(ReachError):
    """Nothing is at that location."""


class _Header(msgspec.Struct):
    format: Any = None
    version: Any = None


def is_url(location: Location) -> bool:
    return "://" in os.fspath(location)


def shown(location: Location) -> str:
    """A location fit for a message: a URL may carry a password or a signature."""
    scheme, separator, rest = os.fspath(location).partition("://")
    if not separator:
        return scheme
    host, slash, path = rest.partition("?")[0].partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"


def filesystem(location: Location) -> tuple[Any, str]:
    """The fsspec file system of a location, and the path within it."""
    try:
        import fsspec

        # A cached listing would miss what another process has just written.
        system, path = fsspec.core.url_to_fs(os.fspath(location), use_listings_cache=False)
    except (ImportError, ValueError) as error:
        raise ReachError(
            f"{shown(location)}: cannot open this kind of URL. Install dbt-reach[s3] for s3://, dbt-reach[gcs] for "
            "gs://, or the fsspec package for its scheme."
        ) from error
    return system, path


def read(location: Location, limit: int = MAX_BYTES) -> bytes:
    try:
        if is_url(location):
            system, path = filesystem(location)
            with system.open(path, "rb") as remote:
                return _read_within(remote, system.size(path) or 0, limit, location)
        with Path(location).open("rb") as local:
            return _read_within(local, os.fstat(local.fileno()).st_size, limit, location)
    except FileNotFoundError:
        raise MissingFileError(f"{shown(location)}: no such file. Check the path.") from None
    except (ReachError, MemoryError):
        raise
    except Exception as error:  # each storage library has exceptions of its own
        raise ReachError(f"{shown(location)}: cannot be read ({_why(error)}). Check the path and access.") from None


def _read_within(file: IO[bytes], size: int, limit: int, location: Location) -> bytes:
    chunks: list[bytes] = []
    total = 0
    while size <= limit and total <= limit and (chunk := file.read(_PIPE_CHUNK if chunks or not size else size)):
        chunks.append(chunk)
        total += len(chunk)
    if max(size, total) > limit:
        raise ReachError(f"{shown(location)}: larger than the limit of {limit // 2**20:,} MB. Is it the right file?")
    return b"".join(chunks)


def publish(location: Location, data: bytes) -> None:
    """Replaces a file whole or not at all."""
    try:
        if is_url(location):
            system, path = filesystem(location)
            system.pipe_file(path, data)  # an object appears only once it is complete
        else:
            _replace(Path(location), data)
    except ReachError:
        raise
    except Exception as error:  # each storage library has exceptions of its own
        raise ReachError(f"{shown(location)}: cannot be written ({_why(error)}). Choose another place.") from None


def _replace(path: Path, data: bytes) -> None:
    if path.exists() and not path.is_file():  # a device such as /dev/stdout must be written to, not replaced
        path.write_bytes(data)
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(8).hex()}")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _why(error: Exception) -> str:
    # The text of a remote error can repeat a signed URL.
    return getattr(error, "strerror", None) or type(error).__name__


def decode(data: bytes, shape: type[T], location: Location, what: str, fix: str) -> T:
    """Decodes JSON that a program wrote. `what` names the expected document, as in "a dbt manifest"."""
    try:
        return _decoded(data, shape)
    except (ValueError, RecursionError) as error:
        reason = str(error) if data.strip() else "the file is empty"
        raise ReachError(f"{shown(location)}: not {what} ({reason}). {fix}") from None


def _decoded(data: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=shape)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:
        # dbt writes with Python's json, which allows NaN and Infinity. It reads a BOM and UTF-16 too.
        return msgspec.json.decode(msgspec.json.encode(json.loads(data)), type=shape)


def load(location: Location, shape: type[T], format: str, version: int, fix: str) -> T:
    """Reads one of our own documents, which all start with `format` and `version`."""
    data = read(location)
    what = f"a {format.replace('/', ' ')} file"
    header = decode(data, _Header, location, what, fix)
    if header.format != format:
        found = f"it is a {header.format!r} file" if header.format else "it has no `format` key"
        raise ReachError(f"{shown(location)}: not {what} ({found}). {fix}")
    if isinstance(header.version, int) and header.version > version:
        raise ReachError(
            f"{shown(location)}: a newer dbt-reach wrote this file (format version {header.version}; this release "
            f"reads up to {version}). Upgrade dbt-reach."
        )
    return decode(data, shape, location, what, fix)
