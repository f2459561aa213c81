"""Reads a Metabase into a BI snapshot."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from datetime import UTC, datetime

import httpx

from dbt_reach.bi.snapshot import FORMAT, VERSION, Snapshot
from dbt_reach.core.collector import relaxed_collector
from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.project import Project
from dbt_reach.files import store
from dbt_reach.metabase import replies
from dbt_reach.metabase.client import Client
from dbt_reach.metabase.downloads import Downloads
from dbt_reach.metabase.extract_settings import Credentials, Settings
from dbt_reach.metabase.instance import Instance, is_paid, release_of
from dbt_reach.metabase.standing import Context, UserMeta

WORKERS = 8
_NAMED = 5


def extract(
    settings: Settings,
    credentials: Credentials,
    project: Project,
    *,
    transport: httpx.BaseTransport | None = None,
    sleep: Callable[[float], object] | None = None,
) -> Snapshot:
    """`project` gives the SQL dialect, and the columns of tables that Metabase never synced."""
    _check(settings)
    meta = UserMeta({}, {})
    if settings.meta_file is not None:
        from dbt_reach.metabase.meta_file import load_meta  # pydantic is slow to import

        meta = load_meta(settings.meta_file)
    with (
        relaxed_collector(),
        Client(settings, credentials, transport, sleep) as client,
        ThreadPoolExecutor(WORKERS) as lookups,
        ThreadPoolExecutor(WORKERS) as background,
    ):
        try:
            return _read(client, lookups, background, settings, project, meta)
        finally:
            client.stop()
            for pool in (lookups, background):
                pool.shutdown(wait=False, cancel_futures=True)


def _check(settings: Settings) -> None:
    if not settings.database_ids:
        raise ReachError("no Metabase database was named. Give --database-id: the number in its address in Metabase.")
    if stray := sorted((settings.dbt_databases.keys() | settings.search_paths.keys()) - set(settings.database_ids)):
        raise ReachError(
            f"database {stray[0]} has a dbt database or search path, but is not read. Add --database-id {stray[0]}."
        )


def _read(
    client: Client, lookups: Executor, background: Executor, settings: Settings, project: Project, meta: UserMeta
) -> Snapshot:
    now = datetime.now(UTC).replace(microsecond=0)
    user = client.get("user/current", replies.User)
    version = client.get("session/properties", replies.Properties).version
    tag = version.tag if version else None
    instance = Instance(client, lookups, settings.database_ids, release_of(tag))
    downloads = Downloads(client, background, instance.release, settings.include_archived)
    verified = downloads.verified_cards() if is_paid(tag) else set()
    context = Context(downloads.collections, verified, meta, settings, now)
    from dbt_reach.metabase.assembly import Assembly  # loads the SQL parser while the replies are on their way

    snapshot = Snapshot(
        format=FORMAT,
        version=VERSION,
        source="metabase",
        generated_at=now,
        base_url=client.base_url,
        source_version=tag,
        connections=[],
        queries=[],
        cards=[],
        dashboards=[],
    )
    assembly = Assembly(snapshot, instance, context, project, settings)
    assembly.add_cards()
    assembly.add_consumers(downloads)
    assembly.finish()
    unseen = _unseen(user, downloads, assembly.consumers.hidden_cards)
    (snapshot.warnings if settings.partial_access else snapshot.blind_spots).extend(unseen)
    snapshot.blind_spots.extend(_unread(client.misread))
    snapshot.unavailable = downloads.absent
    if settings.meta_file is not None and (stray := context.unmatched(downloads.dashboard_ids)):
        snapshot.warnings.append(f"{store.shown(settings.meta_file)}: these entries match nothing: {', '.join(stray)}.")
    return snapshot


def _unseen(user: replies.User, downloads: Downloads, hidden_cards: set[int]) -> Iterator[str]:
    if not user.is_superuser:
        shown = f" ({len(hidden_cards):,} of them on dashboards that it can see)" if hidden_cards else ""
        yield f"Metabase was read without admin rights, so cards that the key cannot see{shown} were not checked."
    yield from _unread(downloads.refused)


def _unread(things: Collection[str]) -> Iterator[str]:
    if things:
        more = f" and {len(things) - _NAMED:,} more" if len(things) > _NAMED else ""
        yield f"These could not be read from Metabase: {', '.join(sorted(things)[:_NAMED])}{more}."
