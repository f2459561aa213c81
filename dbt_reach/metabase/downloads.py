"""Downloads everything that shows or re-runs cards, in the background."""

from collections.abc import Iterator
from concurrent.futures import Executor
from functools import cached_property
from typing import Any, TypeVar

from dbt_reach.core.errors import ReachError
from dbt_reach.core.progress import progress
from dbt_reach.metabase import replies
from dbt_reach.metabase.client import Client, RefusedError, UnexpectedReplyError

T = TypeVar("T")


class Downloads:
    def __init__(self, client: Client, pool: Executor, release: int, archived: bool) -> None:
        self.refused: list[str] = []
        """What exists, but may not be read."""
        self.absent: list[str] = []
        """The kinds of content that this server does not offer."""
        self._client, self._release, self._archived = client, release, archived
        self._pool = pool
        self.dashboard_ids = self._list_dashboards()
        self._dashboards = [pool.submit(self._dashboard, id) for id in self.dashboard_ids]

    @cached_property
    def collections(self) -> list[replies.Collection]:
        paths = ["collection", "collection?archived=true"][: 1 + self._archived]
        return [collection for path in paths for collection in self._client.get(path, list[replies.Collection])]

    def verified_cards(self) -> set[int]:
        """The list of cards leaves reviews out, so only a search tells. Verifying is a paid feature."""
        found = self._optional("verified cards", replies.SearchResults, "search?verified=true")
        verified = (item for item in (found.data if found else ()) if item.moderated_status == "verified")
        return {item.id for item in verified if item.model in ("card", "dataset", "metric")}

    def dashboards(self) -> Iterator[replies.Dashboard]:
        found = False
        for reply in progress(self._dashboards, len(self._dashboards), "Dashboards"):
            if dashboard := reply.result():
                found = True
                yield dashboard
        if len(self._dashboards) > 1 and not found:
            raise ReachError(
                f"{self._client.base_url}: lists {len(self._dashboards):,} dashboards but serves none of them. Check "
                "that any proxy in front of Metabase passes /api/dashboard/ through."
            )

    def alerts(self) -> list[replies.Alert]:
        path = "notification?payload_type=notification/card" if self._release >= 54 else "alert"
        return self._optional("alerts", list[replies.Alert], path) or []

    def subscriptions(self) -> list[replies.Subscription]:
        return self._optional("subscriptions", list[replies.Subscription], "pulse") or []

    def documents(self) -> list[replies.Document]:
        shape: Any = replies.Documents | list[replies.Document]  # early builds sent a bare list
        reply = self._recent("document", shape)
        listed = reply.items if isinstance(reply, replies.Documents) else reply or []

        def whole(document: replies.Document) -> replies.Document | None:
            return document if document.document else self._client.find(f"document/{document.id}", replies.Document)

        return [document for document in self._pool.map(whole, listed) if document]

    def transforms(self) -> list[replies.Transform]:
        return self._recent("transform", list[replies.Transform]) or []

    def _recent(self, route: str, shape: type[T]) -> T | None:
        """Documents and transforms began as paid features, under `ee/`."""
        return self._optional(f"{route}s", shape, route, f"ee/{route}") if self._release >= 57 else None

    def _optional(self, kind: str, shape: type[T], *paths: str) -> T | None:
        try:
            for path in paths:
                if (reply := self._client.find(path, shape)) is not None:
                    return reply
            # To an admin, 403 means that the feature is off; any other key is a blind spot already.
            self.absent.append(kind)
        except UnexpectedReplyError:
            self._client.misread.add(kind)
        return None

    def _dashboard(self, id: int) -> replies.Dashboard | None:
        try:
            return self._client.find(f"dashboard/{id}", replies.Dashboard, absent=[404])  # deleted since it was listed
        except RefusedError as error:
            if error.status != 403:
                raise
            self.refused.append(f"dashboard {id}")
            return None

    def _list_dashboards(self) -> list[int]:
        ids = []
        for archived in (False, True)[: 1 + self._archived]:
            listed = self._client.find(
                "dashboard?f=archived" if archived else "dashboard", list[replies.Reference], [404]
            )
            ids += [item.id for item in (self._walk(archived) if listed is None else listed)]
        return list(dict.fromkeys(ids))

    def _walk(self, archived: bool) -> list[replies.Reference]:
        """The list of dashboards is deprecated; without it, each collection names its own."""
        ids = dict.fromkeys(["root", *(collection.id for collection in self.collections)])
        paths = [f"collection/{id}/items?models=dashboard&archived={str(archived).lower()}" for id in ids]
        pages = self._pool.map(lambda path: self._client.find(path, replies.Page, [403]), paths)
        return [item for page in pages if page for item in page.data]
