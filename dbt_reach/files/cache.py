"""Keeps a copy of a file at a URL, so that it is downloaded only when it has changed, and serves when offline."""

import os
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

from dbt_reach.core.errors import ReachError
from dbt_reach.files import store


def cached(location: str, warn: Callable[[str], None]) -> str:
    """Where to read it from."""
    if not store.is_url(location):
        return location
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "dbt-reach")
    folder = home / sha256(location.encode()).hexdigest()[:32]
    copy, stamp = folder / "copy.json", folder / "version"
    try:
        version = _version(location)
    except FileNotFoundError:
        return location  # its reader says that it is missing
    except ReachError:
        raise
    except Exception:  # each storage library has exceptions of its own
        if not copy.is_file():
            return location
        warn(f"{store.shown(location)} cannot be reached, so the copy from its last download is used.")
        return str(copy)
    if version is None or not copy.is_file() or not stamp.is_file() or stamp.read_bytes() != version:
        data = store.read(location)
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            store.publish_all([(copy, data), (stamp, version or b"")])
        except (OSError, ReachError):  # a read-only home only costs time
            return location
    return str(copy)


def _version(url: str) -> bytes | None:
    """Differs whenever the file does. None if the server does not say."""
    if store.is_web(url):
        with store.open_web(url, "HEAD") as reply:
            tag = reply.headers.get("ETag")
        return tag.encode() if tag else None
    system, path = store.filesystem(url)
    return str(system.ukey(path)).encode()
