"""The cards that could not be followed all the way to dbt's tables, and whether this change could reach them."""

from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass
from functools import cached_property

from dbt_reach.bi.acceptance import MIN_COVERAGE
from dbt_reach.bi.beyond_dbt import OutsideTable
from dbt_reach.bi.queries import Queries
from dbt_reach.bi.snapshot import Card, Query
from dbt_reach.core.graph import Precision
from dbt_reach.core.ordering import parents_first
from dbt_reach.core.phrases import some
from dbt_reach.impact.stand_ins import StandIns
from dbt_reach.result.report import NotChecked


@dataclass
class Coverage:
    """Of one BI snapshot."""

    queries: Queries
    index: int
    """The snapshot's place among the report's."""
    stand_ins: StandIns
    reached_tables: Collection[str]
    """The last names of dbt's tables in which more differs than a new column."""

    def not_checked(self, affected: Container[int | str]) -> Iterator[NotChecked]:
        """`affected` has the ids of the cards that the report lists anyway."""
        snapshot = self.queries.snapshot
        for card in self._doubtful_cards:
            if card.listed and card.id not in affected:
                tables = self._unknown_tables(card.queries)
                yield NotChecked(
                    source=snapshot.source,
                    snapshot=self.index,
                    id=card.id,
                    name=card.name,
                    kind=card.kind,
                    url=card.url,
                    reason=self._reason(card, tables),
                    tables=[_shown(table) for table in tables],
                    within_reach=self._is_within_reach(card, tables),
                )

    def dashboards_not_checked(self, affected: Container[str]) -> int:
        doubtful = {card.id for card in self._doubtful_cards}
        number = 0
        for dashboard in self.queries.snapshot.dashboards:
            if dashboard.kind == "dashboard" and dashboard.id not in affected:
                controls = [control.query for control in dashboard.controls] if self._unknown else []
                number += not doubtful.isdisjoint(dashboard.cards) or bool(self._unknown_tables(controls))
        return number

    def cards_reading_dbt(self) -> int:
        footings = self.queries.footings
        showing_dbt = {table for table in footings.outside_tables if self.stand_ins.shows_dbt(table.name)}
        of_cards = (footings.of(card.queries) for card in self.queries.snapshot.cards if card.listed)
        return sum(footing.reads_dbt or not showing_dbt.isdisjoint(footing.outside) for footing in of_cards)

    @cached_property
    def _unknown(self) -> frozenset[OutsideTable]:
        outside = self.queries.footings.outside_tables
        return frozenset(table for table in outside if not self.stand_ins.is_accounted_for(table.name))

    def _unknown_tables(self, query_ids: list[str]) -> list[OutsideTable]:
        if not self._unknown:
            return []
        return sorted(self._unknown & self.queries.footings.of(query_ids).outside, key=lambda table: table.name)

    @cached_property
    def _doubtful_cards(self) -> list[Card]:
        cards = self.queries.snapshot.cards
        return [card for card in cards if card.precision is Precision.UNRESOLVED or self._unknown_tables(card.queries)]

    def _reason(self, card: Card, tables: list[OutsideTable]) -> str:
        if card.precision is Precision.UNRESOLVED:
            why = next((query.reason for query in self._with_sources(card) if query.reason), None)
            return f"could not be resolved: {why}" if why else "could not be resolved"
        return f"reads {some(map(_shown, tables), 3)}, which dbt does not build"

    def _is_within_reach(self, card: Card, tables: list[OutsideTable]) -> bool:
        if not self.reached_tables:
            return False
        if self._has_poor_coverage or any(table.kind != "table" for table in tables):
            return True
        if card.precision is not Precision.UNRESOLVED:
            return False
        return not card.queries or any(map(self._may_name_reached_table, self._with_sources(card)))

    def _may_name_reached_table(self, query: Query) -> bool:
        if query.sql is None and query.mentions is None:
            return True  # its text is not known
        names = [*(query.mentions or ()), *(name[-1] for name in query.tables)]
        return any(name in self.reached_tables for name in names)

    @cached_property
    def _has_poor_coverage(self) -> bool:
        return self.queries.snapshot.coverage < MIN_COVERAGE

    def _with_sources(self, card: Card) -> list[Query]:
        return [self.queries.by_id[id] for id in parents_first(card.queries, self.queries.source_queries)]


def _shown(table: OutsideTable) -> str:
    return ".".join(table.name[-2:])
