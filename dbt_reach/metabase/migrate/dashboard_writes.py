"""Plans the writes to dashboards: what their filters are tied to, their dropdowns, and their tiles' chart settings."""

import copy
import json
from collections.abc import Mapping
from typing import Any

from dbt_reach.metabase.mbql import nested
from dbt_reach.metabase.migrate.card_settings import CardSettings
from dbt_reach.metabase.migrate.card_writes import Cards
from dbt_reach.metabase.migrate.content import part_of
from dbt_reach.metabase.migrate.field_references import describe, with_new_ids
from dbt_reach.metabase.migrate.plan import Plan, Write
from dbt_reach.metabase.migrate.query_repairs import Repaired, names_in
from dbt_reach.metabase.migrate.site import Site
from dbt_reach.metabase.replies import Json
from dbt_reach.sql.renaming_text import Uncertain


class DashboardRepair:
    """A tile that cannot be repaired stays as it is, and does not hold up the others."""

    def __init__(self, whole: Json, site: Site, cards: Cards, settings: CardSettings) -> None:
        self._whole, self._site, self._cards, self._card_settings = whole, site, cards, settings
        self._subject = site.subject("dashboard", whole["id"], whole.get("name"))
        self._reasons: dict[str, None] = {}
        self._follows: set[str] = set()
        """The writes that rename the columns which its repaired filters name."""
        self._left_behind: set[str] = set()
        """The same, for the filters that stay as they are."""

    def add_to(self, plan: Plan, held: Mapping[str, str]) -> None:
        # Metabase replaces the whole list of tiles, and needs the tabs with it.
        before = part_of(self._whole, ["dashcards", "tabs", "parameters"])
        after = before | {"dashcards": list(map(self._tile, before["dashcards"]))}
        try:
            after["parameters"], follows = self._card_settings.dropdowns(before["parameters"])
            self._follows |= follows
        except Uncertain as reason:
            self._reasons[str(reason)] = None
        keys = ["dashcards", "tabs"] if after["dashcards"] != before["dashcards"] else []
        keys += ["parameters"] if after["parameters"] != before["parameters"] else []
        if keys and self._subject.key in held:
            self._reasons[held[self._subject.key]] = None
            self._left_behind |= self._follows
        elif keys:
            differences = describe(before, after, self._site.successors)
            plan.writes.append(Write(self._subject, part_of(before, keys), part_of(after, keys), differences))
        if self._reasons:
            plan.manual[self._subject] = "; ".join(self._reasons)
            plan.would_break[self._subject.key] = frozenset(self._left_behind)

    def _tile(self, tile: Json) -> Json:
        rewritten = dict(tile)
        try:
            if mappings := tile.get("parameter_mappings"):
                rewritten["parameter_mappings"] = [self._mapping(mapping, tile) for mapping in mappings]
            if settings := tile.get("visualization_settings"):
                rewritten["visualization_settings"] = self._settings(settings, tile)
        except Uncertain as reason:
            self._reasons[f"on the tile of card {tile.get('card_id')}, {reason}"] = None
            if tile.get("parameter_mappings") and (repaired := self._cards.repaired.get(tile.get("card_id") or 0)):
                self._left_behind |= repaired.follows | repaired.result.waits_for
            return tile
        return rewritten

    def _mapping(self, mapping: Json, tile: Json) -> Json:
        id, target = mapping.get("card_id") or tile.get("card_id"), mapping.get("target")
        repaired = self._cards.repaired.get(id or 0)
        if repaired is None:  # the filter may still reach a changed table through a foreign key
            rewritten = with_new_ids(target, self._site.successors)
        else:
            rewritten = self._cards.queries.repair_filter(target, self._site.instance.card(id), repaired)
            self._require_sure(repaired, rewritten != target, names_in(target))
            if rewritten != target:
                self._follows |= repaired.follows | repaired.result.waits_for
        return mapping if rewritten == target else mapping | {"target": rewritten}

    def _settings(self, settings: Json, tile: Json) -> Any:
        repaired = self._cards.repaired.get(tile.get("card_id") or 0)
        if repaired is None:
            rewritten = with_new_ids(settings, self._site.successors, in_texts=True)
        else:
            rewritten = self._card_settings.chart(settings, repaired.result)
            self._require_sure(repaired, rewritten != settings, [json.dumps(settings, ensure_ascii=False)])
        rewritten = copy.deepcopy(rewritten)
        for part in nested(rewritten.get("visualization")):  # a chart that combines cards
            match part:
                case {"sourceId": str(source), "originalName": str(name)} if isinstance(part, dict):
                    number = source.removeprefix("card:")
                    if number.isdecimal() and (repaired := self._cards.repaired.get(int(number))):
                        self._require_sure(repaired, False, [name])
                        part["originalName"] = repaired.result.names.in_chart(name)
        return rewritten

    def _require_sure(self, repaired: Repaired, is_changed: bool, names: list[str]) -> None:
        if repaired.result.is_unsure and (is_changed or self._cards.queries.names_what_goes(names)):
            raise Uncertain("a filter or chart names a column that is not certain")
