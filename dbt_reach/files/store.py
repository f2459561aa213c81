"""Reads and safely publishes files, local or at a URL that fsspec knows, and checks the version of our own."""

import io
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from dbt_reach.core.errors import ReachError

Location = str | os.PathLike[str]
T = TypeVar("T")

MAX_BYTES = 2 * 2**30
_PIPE_CHUNK = 2**20  # a pipe has no size to go by
_GZIP = b"\x1f\x8b"
_WEB_TIMEOUT_SECONDS = 30


class MissingFileError(ReachError):
    """Nothing is at that location."""


class Held(os.PathLike[str]):
    """A file whose content is already at hand, such as its version on another branch."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.data = path, data

    def __fspath__(self) -> str:
        return self.path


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
    """The bytes of a file, unpacked if it is gzipped."""
    try:
        data = _read_stored(location, limit)
        if data.startswith(_GZIP):
            import gzip

            return _read_within(gzip.GzipFile(fileobj=io.BytesIO(data)), 0, limit, location)
        return data
    except FileNotFoundError:
        raise MissingFileError(f"{shown(location)}: no such file. Check the path.") from None
    except (ReachError, MemoryError):
        raise
    except Exception as error:  # each storage library has exceptions of its own
        raise ReachError(f"{shown(location)}: cannot be read ({_why(error)}). Check the path and access.") from None


def _read_stored(location: Location, limit: int) -> bytes:
    if isinstance(location, Held):
        _require_within(len(location.data), limit, location)
        return location.data
    if is_web(location):
        with open_web(location) as reply:
            return _read_within(reply, 0, limit, location)
    if is_url(location):
        system, path = filesystem(location)
        _require_within(system.size(path) or 0, limit, location)
        # One request gives one version, even while the object is being replaced. A read in ranges would fail.
        data: bytes = system.cat_file(path)
        return data
    with Path(location).open("rb") as local:
        return _read_within(local, os.fstat(local.fileno()).st_size, limit, location)


def is_web(location: Location) -> bool:
    return os.fspath(location).startswith(("http://", "https://"))


def open_web(url: Location, method: str = "GET") -> Any:
    from urllib.error import HTTPError
    from urllib.request import Request, urlopen

    try:
        return urlopen(Request(os.fspath(url), method=method), timeout=_WEB_TIMEOUT_SECONDS)
    except HTTPError as error:
        raise FileNotFoundError if error.code == 404 else OSError(0, f"HTTP {error.code}") from None


def _read_within(file: io.BufferedIOBase, size: int, limit: int, location: Location) -> bytes:
    """`size` is 0 when it is not known beforehand."""
    _require_within(size, limit, location)
    chunks: list[bytes] = []
    total = 0
    while chunk := file.read(_PIPE_CHUNK if chunks or not size else size):
        chunks.append(chunk)
        total += len(chunk)
        _require_within(total, limit, location)
    return b"".join(chunks)


def _require_within(size: int, limit: int, location: Location) -> None:
    if size > limit:
        raise ReachError(f"{shown(location)}: larger than the limit of {limit // 2**20:,} MB. Is it the right file?")


def publish(location: Location, data: bytes) -> None:
    """Replaces a file whole or not at all."""
    publish_all([(location, data)])


def publish_all(files: Sequence[tuple[Location, bytes]]) -> None:
    """Replaces no local file until all of them are written out, and all those at a URL are sent."""
    drafts: list[tuple[Path, Path]] = []
    try:
        for location, data in sorted(files, key=lambda file: is_url(file[0])):
            with _writing(location):
                if is_url(location):
                    system, remote_path = filesystem(location)
                    system.pipe_file(remote_path, data)  # an object appears only once it is complete
                elif Path(location).exists() and not Path(location).is_file():
                    Path(location).write_bytes(data)  # a device such as /dev/stdout cannot be replaced
                else:
                    path = Path(location).resolve()
                    draft = path.with_name(f".{path.name}.{os.urandom(8).hex()}")
                    path.parent.mkdir(parents=True, exist_ok=True)
                    drafts.append((draft, path))
                    _write_draft(draft, path, data)
        for draft, path in drafts:
            with _writing(path):
                draft.replace(path)
    finally:
        for draft, _ in drafts:
            draft.unlink(missing_ok=True)


def _write_draft(draft: Path, path: Path, data: bytes) -> None:
    with draft.open("wb") as file:
        if path.exists():  # a private file stays private
            draft.chmod(path.stat().st_mode & 0o777)
        file.write(data)


@contextmanager
def _writing(location: Location) -> Iterator[None]:
    try:
        yield
    except ReachError:
        raise
    except Exception as error:  # each storage library has exceptions of its own
        raise ReachError(f"{shown(location)}: cannot be written ({_why(error)}). Choose another place.") from None


def refuse_overwriting(output: Location, *inputs: Location | None) -> None:
    """Stops a command that would write over what it reads. An input may be the folder of dbt's artifacts."""
    read_files = set()
    for location in (given for given in inputs if given):
        read_files.add(_identity(location))
        read_files.update(_identity(f"{location}/{name}.json") for name in ("manifest", "catalog", "run_results"))
    if _identity(output) in read_files:
        raise ReachError(f"{shown(output)}: this is also an input, and would be lost. Write to another file.")


def _identity(location: Location) -> str:
    return os.fspath(location) if is_url(location) else os.path.realpath(location)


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
    is_as_we_write_it = data.startswith(b'{"format":"%s","version":%d,' % (format.encode(), version))
    if not is_as_we_write_it:  # this takes a pass over the whole file
        _check_header(decode(data, _Header, location, what, fix), location, format, version, what, fix)
    return decode(data, shape, location, what, fix)


def _check_header(header: _Header, location: Location, format: str, version: int, what: str, fix: str) -> None:
    if header.format != format:
        found = f"it is a {header.format!r} file" if header.format else "it has no `format` key"
        raise ReachError(f"{shown(location)}: not {what} ({found}). {fix}")
    if isinstance(header.version, int) and header.version > version:
        raise ReachError(
            f"{shown(location)}: a newer dbt-reach wrote this file (format version {header.version}; this release "
            f"reads up to {version}). Upgrade dbt-reach."
        )
