"""Finds every card or dashboard, also where Metabase cannot give their list in one reply."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from typing import TypeVar

from dbt_reach.core.errors import ReachError
from dbt_reach.metabase import replies
from dbt_reach.metabase.client import Client

T = TypeVar("T")

CARD_ITEMS = "models=card&models=dataset&models=metric&show_dashboard_questions=true"
DASHBOARD_ITEMS = "models=dashboard"


def collections(client: Client, archived: bool) -> list[replies.Collection]:
    paths = ["collection", "collection?archived=true"] if archived else ["collection"]
    return [collection for path in paths for collection in client.get(path, list[replies.Collection])]


def ids_by_collection(client: Client, pool: Executor, items: str, archived: bool) -> list[int]:
    """Asks each collection what it holds."""
    ids = dict.fromkeys(["root", *(collection.id for collection in collections(client, archived))])

    def page(id: int | str) -> replies.Page | None:
        path = f"collection/{id}/items?{items}&archived={str(archived).lower()}"
        return client.optional(f"collection {id}", path, replies.Page)

    return list(dict.fromkeys(item.id for found in pool.map(page, ids) if found for item in found.data))


def dashboard_ids(client: Client, pool: Executor, with_archived: bool) -> list[int]:
    ids = []
    for archived in (False, True) if with_archived else (False,):
        listed = client.find("dashboard?f=archived" if archived else "dashboard", list[replies.Reference], [404])
        if listed is None:  # the list is deprecated
            ids += ids_by_collection(client, pool, DASHBOARD_ITEMS, archived)
        else:
            ids += [item.id for item in listed]
    return list(dict.fromkeys(ids))


def one_by_one(client: Client, pool: Executor, kind: str, ids: Iterable[int], shape: type[T]) -> Iterator[T | None]:
    """Starts the downloads at once. Gives None for each that is not served, and refuses when most are not."""
    pending = [pool.submit(client.optional, f"{kind} {id}", f"{kind}/{id}", shape) for id in ids]

    def results() -> Iterator[T | None]:
        lost = 0
        for download in pending:
            reply = download.result()
            lost += reply is None
            if lost > max(1, len(pending) // 2):
                raise ReachError(
                    f"{client.base_url}: lists {len(pending):,} {kind}s but does not serve most of them. Check its "
                    f"log, and that any proxy in front of Metabase passes /api/{kind}/ through."
                )
            yield reply

    return results()
