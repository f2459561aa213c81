"""Downloads everything that shows or re-runs cards."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from typing import Any, TypeVar

from dbt_reach.core.progress import progress
from dbt_reach.metabase import listings, replies
from dbt_reach.metabase.client import Client

T = TypeVar("T")


class Downloads:
    def __init__(self, client: Client, pool: Executor, release: int, archived: bool) -> None:
        self.absent: list[str] = []
        """The kinds of content that this server does not offer."""
        self._client, self._pool, self._release, self._archived = client, pool, release, archived
        self.dashboard_ids = listings.dashboard_ids(client, pool, archived)

    def verified_cards(self) -> set[int]:
        """The list of cards leaves reviews out, so only a search tells. Verifying is a paid feature."""
        found = self._optional("verified cards", replies.SearchResults, "search?verified=true")
        verified = (item for item in (found.data if found else ()) if item.moderated_status == "verified")
        return {item.id for item in verified if item.model in ("card", "dataset", "metric")}

    def dashboards(self, shape: type[T]) -> Iterator[T]:
        """They start to download at once, in the background."""
        return self._served(listings.one_by_one(self._client, self._pool, "dashboard", self.dashboard_ids, shape))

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
            if document.document:
                return document
            return self._client.optional(f"document {document.id}", f"document/{document.id}", replies.Document)

        return [document for document in self._pool.map(whole, listed) if document]

    def transforms(self) -> list[replies.Transform]:
        return self._recent("transform", list[replies.Transform]) or []

    def actions(self) -> list[replies.Action]:
        return self._optional("actions", list[replies.Action], "action") or []

    def row_security(self) -> list[replies.Sandbox]:
        return self._optional("row security", list[replies.Sandbox], "mt/gtap") or []

    def search_indexes(self, model_ids: Iterable[int]) -> list[replies.SearchIndex]:
        """Metabase lists them only for one model at a time."""

        def of_model(id: int) -> list[replies.SearchIndex]:
            path = f"model-index?model_id={id}"
            return self._client.optional(f"the search indexes of card {id}", path, list[replies.SearchIndex]) or []

        return list({index.id: index for found in self._pool.map(of_model, model_ids) for index in found}.values())

    def _served(self, dashboards: Iterator[T | None]) -> Iterator[T]:
        missing = []
        for id, dashboard in zip(
            self.dashboard_ids, progress(dashboards, len(self.dashboard_ids), "Dashboards"), strict=True
        ):
            if dashboard is None:
                missing.append(id)
            else:
                yield dashboard
        if missing:  # only one that has left the list too was deleted meanwhile
            still_listed = listings.dashboard_ids(self._client, self._pool, self._archived)
            lost = {f"dashboard {id}" for id in set(missing).intersection(still_listed)}
            self._client.misread.update(lost - self._client.forbidden)

    def _recent(self, route: str, shape: type[T]) -> T | None:
        """Documents and transforms began as paid features, under `ee/`."""
        return self._optional(f"{route}s", shape, route, f"ee/{route}") if self._release >= 57 else None

    def _optional(self, kind: str, shape: type[T], *paths: str) -> T | None:
        for path in paths:
            reply = self._client.optional(kind, path, shape)
            if reply is not None or kind in self._client.misread or kind in self._client.forbidden:
                return reply
        self.absent.append(kind)
        return None
