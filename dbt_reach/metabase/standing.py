"""What reviewers and policies know of a card or dashboard: its place, its standing, its use and the user's meta."""

import unicodedata
from collections.abc import Container, Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from dbt_reach.core.clock import aware
from dbt_reach.metabase.extract_settings import Settings
from dbt_reach.metabase.replies import Card, Collection, Content

Meta = dict[str, Any]

_ROOT = "Our analytics"
_PERSONAL = "Personal collection"  # its real name is its owner's
_WEIGHTS = {"official": 4, "verified": 2, "shared": 1, "personal": -8, "archived": -16}


class UserMeta(NamedTuple):
    by_collection: dict[str, Meta]
    """By id or by path."""
    by_dashboard: dict[str, Meta]


class Context:
    def __init__(
        self,
        collections: Iterable[Collection],
        verified_cards: Container[int],
        meta: UserMeta,
        settings: Settings,
        now: datetime,
    ) -> None:
        self._verified_cards = verified_cards
        self._collections = {str(collection.id): collection for collection in collections}
        self._file, self._settings, self._now = meta, settings, now
        self._by_collection = {_normal(key): value for key, value in meta.by_collection.items()}
        self._inherited: dict[int | None, tuple[Meta, Meta]] = {}

    def meta(self, item: Content, dashboard_id: int | None = None) -> Meta:
        """The built-in keys, under the user's for each enclosing collection, under theirs for the dashboard."""
        place, users = self._of_collection(item.collection_id)
        meta = place | {"verified": self._is_verified(item)}
        if used := _last_use(item):
            meta["last_used"] = used.date().isoformat()
        if item.archived:
            meta["archived"] = True
        if item.public_uuid or item.enable_embedding:
            meta["shared"] = True
        return meta | users | self._file.by_dashboard.get(str(dashboard_id), {})

    def importance(self, item: Content) -> float:
        meta = self.meta(item)
        used, views = _last_use(item), max(item.view_count or 0, 0)
        recency = 30 / (30 + max((self._now - used).days, 0)) if used else 0
        standing = sum(weight for key, weight in _WEIGHTS.items() if meta.get(key) is True)
        # Each extract counts as a view of every dashboard, so views weigh least.
        return round(standing + recency + views / (views + 1000) / 2, 4)

    def is_wanted(self, item: Content) -> bool:
        settings, used = self._settings, _last_use(item)
        if item.archived and not settings.include_archived:
            return False
        if settings.exclude_personal and self._of_collection(item.collection_id)[0]["personal"]:
            return False
        return settings.unused_days is None or used is None or (self._now - used).days <= settings.unused_days

    def unmatched(self, dashboard_ids: Iterable[int]) -> list[str]:
        """The entries of the meta file that name nothing."""
        known = {"root", _normal(_ROOT)} | {key for id in self._collections for key in self._keys(self._lineage(id))}
        dashboards = set(map(str, dashboard_ids))
        return [f"by_collection.{key}" for key in self._file.by_collection if _normal(key) not in known] + [
            f"by_dashboard.{key}" for key in self._file.by_dashboard if key not in dashboards
        ]

    def _is_verified(self, item: Content) -> bool:
        return item.is_verified or (isinstance(item, Card) and item.id in self._verified_cards)

    def _of_collection(self, id: int | None) -> tuple[Meta, Meta]:
        if id not in self._inherited:
            lineage = self._lineage(str(id)) if id is not None else []
            collections = [self._collections[id] for id in lineage if id in self._collections]
            personal = any(c.is_personal or c.personal_owner_id is not None for c in collections)
            place = {
                "collection": _PERSONAL if personal else "/".join(map(self._name, lineage)) or _ROOT,
                "official": any(c.authority_level == "official" for c in collections[-1:]),
                "personal": personal,
            }
            keys = ([] if personal else ["root", _normal(_ROOT)]) + self._keys(lineage)
            self._inherited[id] = place, {k: v for key in keys for k, v in self._by_collection.get(key, {}).items()}
        return self._inherited[id]

    def _lineage(self, id: str) -> list[str]:
        """The ids from the outermost collection down to this one."""
        location = self._collections[id].location if id in self._collections else None
        return [*filter(None, (location or "").split("/")), id]

    def _keys(self, lineage: list[str]) -> list[str]:
        """The path and the id of each collection in a lineage, outermost first."""
        names = list(map(self._name, lineage))
        return [key for n, id in enumerate(lineage, 1) for key in (_normal("/".join(names[:n])), id)]

    def _name(self, id: str) -> str:
        return (self._collections[id].name if id in self._collections else None) or f"Collection {id}"


def _normal(path: str) -> str:
    return "/".join(filter(None, (part.strip().casefold() for part in unicodedata.normalize("NFC", path).split("/"))))


def _last_use(item: Content) -> datetime | None:
    with suppress(ValueError):
        moment = datetime.fromisoformat(item.last_used_at or item.last_viewed_at or "")
        return aware(moment)
    return None
