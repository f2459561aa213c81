"""Plans the writes to the queries of cards, segments and measures."""

from collections.abc import Mapping
from dataclasses import replace

from dbt_reach.core.graph import Unanalysable
from dbt_reach.metabase import replies
from dbt_reach.metabase.instance import Unreadable
from dbt_reach.metabase.migrate.field_references import describe, with_new_ids
from dbt_reach.metabase.migrate.plan import Plan, Subject, Write
from dbt_reach.metabase.migrate.query_repairs import Queries, Repaired
from dbt_reach.metabase.migrate.results import Result
from dbt_reach.metabase.migrate.site import Site
from dbt_reach.metabase.migrate.snippets import Snippets
from dbt_reach.metabase.migrate.trials import trial_of
from dbt_reach.metabase.stage_sources import recorded_outputs
from dbt_reach.sql.renaming_text import Uncertain

Proposals = dict[tuple[int, frozenset[int]], Repaired]
"""Kept from pass to pass: a card's repair depends only on which of the cards under it are left as they are."""


class Cards:
    """One pass over the cards, in which whatever is `held` stays as it is."""

    def __init__(self, site: Site, plan: Plan, held: Mapping[str, str], proposals: Proposals) -> None:
        self.repaired: dict[int, Repaired] = {}
        self.queries = Queries(site.instance, site.successors, site.tables, site.dialect, self._result)
        self.snippets = Snippets(site, plan)
        self._site, self._plan, self._held = site, plan, held
        self._proposals = proposals
        self._instance, self._successors = site.instance, site.successors

    def add_all(self) -> None:
        for kind, definition in self._site.definitions:
            subject = self._site.subject(kind, definition.id, definition.name)
            try:
                self._add_definition(subject, definition)
            except Uncertain as reason:
                self._plan.manual[subject] = str(reason)
        for card in self._site.cards_in_order:
            self.repaired[card.id] = self._reached(card) if card.id in self._site.reached else self._only_a_source(card)

    def _result(self, id: object) -> Result:
        card = self._instance.card(id)
        if card.id not in self.repaired:
            raise Unreadable(f"it is built on card {card.id}, which is in a cycle or on another database")
        return self.repaired[card.id].result

    def _add_definition(self, subject: Subject, definition: replies.Definition) -> None:
        before, table = definition.definition, definition.table_id
        if subject.kind == "metric" and with_new_ids(before, self._successors) != before:
            raise Uncertain("migrate does not edit the metrics of releases before 0.51")
        if table and self._successors.table(table) != table:
            raise Uncertain("it belongs to the old table; make it again on the new one")
        after = self.queries.repair(before).query
        if after == before:
            return
        self._check_not_held(subject)
        is_fragment = "stages" not in after and "type" not in after
        query = {"type": "query", "query": {"source-table": table} | after} if is_fragment else after
        trial = {"database": self._site.database.id} | query
        differences = describe(before, after, self._successors)
        self._plan.writes.append(Write(subject, {"definition": before}, {"definition": after}, differences, [trial]))

    def _only_a_source(self, card: replies.Card) -> Repaired:
        """It reads no changed table, so whatever it returns stays."""
        query, saved = card.dataset_query, recorded_outputs(card)
        try:
            result = self.queries.repair(query, saved).result
        except Uncertain:
            result = self.queries.unknown_result(query, saved)
        result.is_unsure = False
        return Repaired(query, result)

    def _reached(self, card: replies.Card) -> Repaired:
        subject = self._site.card_subject(card)
        sources = {id: self.repaired[id] for id in self._site.sources_of(card.id) if id in self.repaired}
        left_sources = frozenset(id for id, source in sources.items() if source.is_left)
        left_sources = left_sources.union(*(source.left_sources for source in sources.values()))
        repaired = None
        try:
            repaired = self._proposal(card, [source.result for source in sources.values()], left_sources)
            self._add_writes(card, subject, repaired)
        except Uncertain as reason:
            self._plan.manual[subject] = str(reason)
            repaired = self._left(card, repaired)
        follows = frozenset(key for source in sources.values() for key in source.result.waits_for)
        if repaired.is_left:
            self._plan.would_break[subject.key] = follows
        result = repaired.result
        if self._takes_readers_along(result):
            result = replace(
                result, waits_for=follows | {subject.key} if repaired.query != card.dataset_query else follows
            )
        return replace(repaired, result=result, follows=follows, left_sources=left_sources)

    def _proposal(self, card: replies.Card, sources: list[Result], left_sources: frozenset[int]) -> Repaired:
        key = card.id, left_sources
        if key not in self._proposals:
            self._proposals[key] = self.queries.repair(card.dataset_query, recorded_outputs(card), sources)
        return self._proposals[key]

    def _left(self, card: replies.Card, proposed: Repaired | None) -> Repaired:
        """What is built on it can still be repaired, if its columns are the same either way."""
        query = card.dataset_query
        if proposed and (proposed.query == query or not self._takes_readers_along(proposed.result)):
            return Repaired(query, proposed.result, is_left=True)
        return Repaired(query, self.queries.unknown_result(query, recorded_outputs(card)), is_left=True)

    def _takes_readers_along(self, result: Result) -> bool:
        """Its columns get new names or, after a move, new ids."""
        return bool(result.names.by_old) or (self._successors.has_moves and not result.source.native)

    def _add_writes(self, card: replies.Card, subject: Subject, repaired: Repaired) -> None:
        before, after = card.dataset_query, repaired.query
        snippets = self.snippets.needed_by(card.id, repaired.snippets)
        if after != before:
            self._check_not_held(subject)
        self._check_parts(card, snippets)
        if after == before and not snippets:
            return
        try:
            trial = trial_of(after, repaired.snippets if snippets else {}, self._instance)
        except Unanalysable as reason:
            raise Uncertain(str(reason)) from None
        for id, content in snippets.items():
            self.snippets.add(id, content, trial)
        if after != before:
            differences = describe(before, after, self._successors)
            write = Write(subject, {"dataset_query": before}, {"dataset_query": after}, differences, [trial])
            write.loses_verified = card.is_verified
            self._plan.writes.append(write)

    def _check_parts(self, card: replies.Card, changed_snippets: Mapping[int, str]) -> None:
        """It cannot go without a snippet that it needs edited, nor leave a segment behind on the old table."""
        left = [f"snippet {id}" for id in changed_snippets if f"snippet {id}" in self._held]
        if self._successors.has_moves:
            used = {f"{kind} {id}" for kind, id in self._site.references(card.id).seen}
            left += [subject.key for subject in self._plan.manual if subject.key in used]
        if left:
            raise Uncertain(f"it uses {left[0]}, which is left for a person")

    def _check_not_held(self, subject: Subject) -> None:
        if subject.key in self._held:
            raise Uncertain(self._held[subject.key])
