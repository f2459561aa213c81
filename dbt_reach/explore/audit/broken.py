"""Cards and dashboard filters that already fail against production."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from dbt_reach.bi.queries import Queries
from dbt_reach.bi.snapshot import QUERY_PREFIX, Query
from dbt_reach.core.ordering import parents_first

_SYSTEM_TABLES = ("pg_", "stl_", "stv_", "svl_", "svv_", "sys", "dual", "duckdb_", "sqlite_")


@dataclass(frozen=True)
class BrokenCard:
    id: int | str
    name: str
    url: str | None
    message: str


@dataclass(frozen=True)
class BrokenControl:
    dashboard: str
    name: str
    url: str | None
    message: str


def broken_cards(queries: Queries) -> list[BrokenCard]:
    return list(Failures(queries).cards())


class Failures:
    def __init__(self, queries: Queries) -> None:
        self._queries = queries
        self._card_names = {card.queries[0]: card.name for card in queries.snapshot.cards if card.queries}
        self._causes: dict[str, tuple[str, str]] = {}  # the query at fault, and its fault
        for id in parents_first(queries.by_id, queries.source_queries):
            inherited = (self._causes[source] for source in queries.source_queries(id) if source in self._causes)
            if cause := next(inherited, None):
                self._causes[id] = cause
            elif faults := sorted(set(self._faults(queries.by_id[id]))):
                self._causes[id] = id, "; ".join(faults)

    def cards(self) -> Iterator[BrokenCard]:
        for card in self._queries.snapshot.cards:
            if card.listed and (message := next(filter(None, map(self._message, card.queries)), None)):
                yield BrokenCard(card.id, card.name, card.url, message)

    def controls(self) -> Iterator[BrokenControl]:
        """Those that fail though their card runs."""
        failing = {card.id for card in self.cards()}
        for dashboard in self._queries.snapshot.dashboards:
            controls = (c for c in dashboard.controls if c.card not in failing and dashboard.kind != "subscription")
            for name, message in dict.fromkeys((control.name, self._message(control.query)) for control in controls):
                if message:
                    yield BrokenControl(dashboard.name, name, dashboard.url, message)

    def _message(self, query_id: str) -> str | None:
        if query_id not in self._causes:
            return None
        origin, fault = self._causes[query_id]
        source = self._card_names.get(origin) if origin != query_id else None
        return f"it is built on {source}, where {fault}" if source else fault

    def _faults(self, query: Query) -> Iterator[str]:
        if not self._queries.is_sound(query.id):
            if not (bound := self._queries.bound(query.id)):
                return
            yield from (fault.message for fault in bound.faults)
        links, snapshot = self._queries.links, self._queries.snapshot
        for name in map(tuple, query.tables):
            if (
                name[0].startswith(QUERY_PREFIX)
                or links.node(query.connection, name)
                or links.table(query.connection, name)
            ):
                continue
            # The BI tool may not sync other schemas, and a key that sees only part of it proves nothing.
            full = links.full_name(query.connection, name)
            is_expected = full[-2:-1] in self._schemas if name[1:] else not name[0].startswith(_SYSTEM_TABLES)
            if query.portable or (is_expected and not snapshot.blind_spots and not query.reason):
                yield f"neither dbt nor {snapshot.source.title()} has a table {'.'.join(name)}"

    @cached_property
    def _schemas(self) -> set[tuple[str, ...]]:
        return {location[-2:-1] for location in self._queries.schemas.project.locations.values()}
