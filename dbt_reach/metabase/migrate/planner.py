"""Makes the plan, leaving out whatever must stay as it is and whatever would break because of that."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from dbt_reach.core.phrases import some
from dbt_reach.metabase.instance import Unreadable
from dbt_reach.metabase.mbql import nested
from dbt_reach.metabase.migrate.card_settings import CardSettings
from dbt_reach.metabase.migrate.card_writes import Cards, Proposals
from dbt_reach.metabase.migrate.dashboard_writes import DashboardRepair
from dbt_reach.metabase.migrate.field_references import key_position, options_of, with_new_ids
from dbt_reach.metabase.migrate.fields import Fields
from dbt_reach.metabase.migrate.plan import Plan, Subject
from dbt_reach.metabase.migrate.query_repairs import names_in
from dbt_reach.metabase.migrate.site import Site
from dbt_reach.metabase.migrate.successors import awaited
from dbt_reach.metabase.table_search import References
from dbt_reach.sql.renaming_text import Uncertain


class Planner:
    def __init__(self, site: Site, fields: Fields) -> None:
        self._site, self._fields = site, fields
        self._proposals: Proposals = {}

    def plan(self, failed: Mapping[str, str]) -> Plan:
        """`failed` has the key of each write that could not be made, with the reason."""
        held, snippets = dict(failed), dict[Subject, str]()
        while True:
            plan = Plan()
            cards = Cards(self._site, plan, held, self._proposals)
            cards.add_all()
            settings = CardSettings(self._site, cards)
            settings.add_to(plan, held)
            for dashboard in self._site.dashboards:
                DashboardRepair(dashboard, self._site, cards, settings).add_to(plan, held)
            disputed = dict(cards.snippets.disputed())
            more = {subject.key: reason for subject, reason in disputed.items()} | dict(self._needed_as_they_are(plan))
            if more.keys() <= held.keys():
                break
            held, snippets = more | held, snippets | disputed
        self._fields.add_to(plan, held)
        plan.manual |= snippets | dict(self._failed_snippets(failed)) | dict(self._others(cards))
        plan.manual |= dict(self._keys_without_target(plan)) | dict(self._unseen())
        plan.notes[:0] = self._notes()
        return plan

    def _notes(self) -> Iterator[str]:
        successions = self._site.successors.successions
        if names := awaited(successions):
            yield f"Metabase does not know {some(names, 3)} yet. Once that is deployed, --apply syncs and waits."
        for each in successions:
            name = ".".join(each.change.table)
            if each.new is None:
                yield f"Metabase does not sync {name}, so only SQL can read it."
            elif each.change.moved_to:
                yield f"The permissions, title and description of {name} do not move with it."

    def _needed_as_they_are(self, plan: Plan) -> Iterator[tuple[str, str]]:
        """While the old name exists, a card that is left alone still runs, unless its source is renamed under it."""
        if self._site.successors.old_still_exists:
            for left, keys in plan.would_break.items():
                for key in keys:
                    yield key, f"{left} names its columns and is left for a person, so the two go together"

    def _failed_snippets(self, failed: Mapping[str, str]) -> Iterator[tuple[Subject, str]]:
        for key, reason in failed.items():
            kind, _, id = key.partition(" ")
            if kind == "snippet":
                yield self._site.snippet_subject(int(id)), reason

    def _others(self, cards: Cards) -> Iterator[tuple[Subject, str]]:
        """These write to the warehouse, or decide who sees what, so they are never run or edited from here."""
        site = self._site
        for subject, raw in self._never_edited:
            texts = [*References(raw, site.instance, site.dialect).texts, *names_in(raw)]
            if self._holds_old_id(raw) or (site.reaches(raw) and cards.queries.names_what_goes(texts)):
                yield subject, f"it may use an old name, and migrate does not edit a {subject.kind}"

    def _holds_old_id(self, raw: Any) -> bool:
        try:
            return bool(with_new_ids(raw, self._site.successors) != raw)
        except Uncertain:
            return True

    def _keys_without_target(self, plan: Plan) -> Iterator[tuple[Subject, str]]:
        """A sync that ran before the first `migrate` has cleared the keys that pointed to the old column."""
        site, instance = self._site, self._site.instance
        changed = {each.new.id for each in site.successors.successions if each.new and not each.old_fields}
        written = {write.subject.id for write in plan.writes if write.after.get("fk_target_field_id")}
        for part in nested([[card.dataset_query for card in site.cards_in_order], site.dashboards]):
            if isinstance(part, list) and (at := key_position(part)) and (via := options_of(part).get("source-field")):
                try:
                    key, column = (instance.field(site.successors.field(id)) for id in (via, part[at]))
                except (Unreadable, Uncertain):
                    continue
                if column.table_id in changed and key.fk_target_field_id is None and key.id not in written:
                    subject = site.subject("field", key.id, site.successors.label(key.id))
                    yield (
                        subject,
                        "cards join through this foreign key, and it has no target; set one under Table Metadata",
                    )

    def _unseen(self) -> Iterator[tuple[Subject, str]]:
        client = self._site.client
        if lost := sorted(client.misread | client.forbidden):
            yield Subject("unread", None, some(lost, 5)), "Metabase did not serve this, so it was not looked at"

    @cached_property
    def _never_edited(self) -> list[tuple[Subject, Any]]:
        site, downloads = self._site, self._site.downloads
        models = [card.id for card in site.cards_in_order if card.kind == "model" and card.id in site.reached]
        others: list[tuple[Subject, Any]] = []
        for transform in downloads.transforms():
            others.append((site.subject("transform", transform.id, transform.name), transform.source))
        for action in downloads.actions():
            if not action.archived:
                others.append((site.subject("action", action.id, action.name), action.dataset_query))
        for rule in downloads.row_security():
            # A card that stands in for the table must return the new name, and repaired SQL keeps the old one.
            card = site.instance.cards.get(rule.card_id or 0)
            raw = [{"table_id": rule.table_id}, rule.attribute_remappings, card and card.dataset_query]
            others.append((site.subject("row security rule", rule.id, None), raw))
        for index in downloads.search_indexes(models):
            query = {"source-card": index.model_id, "fields": [index.pk_ref, index.value_ref]}
            others.append((site.subject("search index", index.id, None), query))
        return others
