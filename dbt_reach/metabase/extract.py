"""Reads a Metabase into a BI snapshot."""

import sys
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime

import httpx

from dbt_reach.bi.snapshot import FORMAT, VERSION, Snapshot
from dbt_reach.bi.table_links import tables_only
from dbt_reach.core.collector import relaxed_collector
from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.project import Project
from dbt_reach.files import store
from dbt_reach.metabase import listings, replies
from dbt_reach.metabase.client import Client
from dbt_reach.metabase.downloads import Downloads
from dbt_reach.metabase.extract_settings import Credentials, Settings
from dbt_reach.metabase.instance import Instance, is_paid, release_of
from dbt_reach.metabase.standing import Context, UserMeta

_NAMED = 5


def extract(
    settings: Settings,
    credentials: Credentials,
    project: Project,
    *,
    previous: Snapshot | None = None,
    transport: httpx.BaseTransport | None = None,
    sleep: Callable[[float], object] | None = None,
) -> Snapshot:
    """`project` gives the SQL dialect, and the columns of tables that Metabase never synced.

    `previous` only saves time: a query that is just as it was there is not bound again.
    """
    _check(settings)
    meta = UserMeta({}, {})
    if settings.meta_file is not None:
        from dbt_reach.metabase.meta_file import load_meta  # pydantic is slow to import

        meta = load_meta(settings.meta_file)
    project = replace(tables_only(project), stored_reads={})  # it is copied to each worker
    with relaxed_collector(), _quick_turns(), connected(settings, credentials, transport, sleep) as (client, pool):
        return _read(client, pool, settings, project, meta, previous)


@contextmanager
def connected(
    settings: Settings,
    credentials: Credentials,
    transport: httpx.BaseTransport | None,
    sleep: Callable[[float], object] | None,
) -> Iterator[tuple[Client, Executor]]:
    """A client, and the threads that download with it. A failure ends their work too."""
    with Client(settings, credentials, transport, sleep) as client, ThreadPoolExecutor(settings.concurrency) as pool:
        try:
            yield client, pool
        finally:
            client.stop()
            pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _quick_turns() -> Iterator[None]:
    """A download needs the interpreter many times a request, and by default waits 5 ms each time for the binder."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0005)
    try:
        yield
    finally:
        sys.setswitchinterval(interval)


def empty_snapshot(base_url: str, version: str | None, now: datetime) -> Snapshot:
    return Snapshot(
        format=FORMAT,
        version=VERSION,
        source="metabase",
        generated_at=now,
        base_url=base_url,
        source_version=version,
        connections=[],
        queries=[],
        cards=[],
        dashboards=[],
    )


def _check(settings: Settings) -> None:
    if not settings.database_ids:
        raise ReachError("no Metabase database was named. Give --database-id: the number in its address in Metabase.")
    if stray := sorted((settings.dbt_databases.keys() | settings.search_paths.keys()) - set(settings.database_ids)):
        raise ReachError(
            f"database {stray[0]} has a dbt database or search path, but is not read. Add --database-id {stray[0]}."
        )


def _read(
    client: Client, pool: Executor, settings: Settings, project: Project, meta: UserMeta, previous: Snapshot | None
) -> Snapshot:
    now = datetime.now(UTC).replace(microsecond=0)
    user = client.get("user/current", replies.User)
    version = client.get("session/properties", replies.Properties).version
    tag = version.tag if version else None
    instance = Instance(client, pool, settings.database_ids, release_of(tag))
    downloads = Downloads(client, pool, instance.release, settings.include_archived)
    dashboards = downloads.dashboards(replies.Dashboard)
    verified = downloads.verified_cards() if is_paid(tag) else set()
    context = Context(listings.collections(client, settings.include_archived), verified, meta, settings, now)
    from dbt_reach.metabase.assembly import Assembly  # loads the SQL parser while the replies are on their way

    snapshot = empty_snapshot(client.base_url, tag, now)
    assembly = Assembly(snapshot, instance, context, project, settings, previous)
    assembly.add_cards()
    assembly.add_consumers(downloads, dashboards)
    assembly.finish()
    unseen = _unseen(user, client.forbidden, assembly.consumers.hidden_cards)
    (snapshot.warnings if settings.partial_access else snapshot.blind_spots).extend(unseen)
    snapshot.blind_spots.extend(_unread(client.misread))
    snapshot.unavailable = downloads.absent
    if settings.meta_file is not None and (stray := context.unmatched(downloads.dashboard_ids)):
        snapshot.warnings.append(f"{store.shown(settings.meta_file)}: these entries match nothing: {', '.join(stray)}.")
    return snapshot


def _unseen(user: replies.User, forbidden: Collection[str], hidden_cards: set[int]) -> Iterator[str]:
    if not user.is_superuser:
        shown = f" ({len(hidden_cards):,} of them on dashboards that it can see)" if hidden_cards else ""
        yield f"Metabase was read without admin rights, so cards that the key cannot see{shown} were not checked."
    yield from _unread(forbidden)


def _unread(things: Collection[str]) -> Iterator[str]:
    if things:
        more = f" and {len(things) - _NAMED:,} more" if len(things) > _NAMED else ""
        yield f"These could not be read from Metabase: {', '.join(sorted(things)[:_NAMED])}{more}."
