"""Plans the writes to what a card holds beside its query: its chart, its dropdowns and its saved columns."""

from collections.abc import Mapping
from typing import Any

from dbt_reach.metabase import replies
from dbt_reach.metabase.charts import with_columns_renamed
from dbt_reach.metabase.migrate.card_writes import Cards
from dbt_reach.metabase.migrate.content import SAVED_COLUMNS
from dbt_reach.metabase.migrate.field_references import describe, with_new_columns, with_new_ids, with_new_names
from dbt_reach.metabase.migrate.plan import Plan, Subject, Write
from dbt_reach.metabase.migrate.query_repairs import names_in
from dbt_reach.metabase.migrate.results import Result
from dbt_reach.metabase.migrate.site import Site
from dbt_reach.metabase.replies import Json
from dbt_reach.sql.renaming_text import Uncertain


class CardSettings:
    """Comes after all the queries, since a dropdown can be fed by any card."""

    def __init__(self, site: Site, cards: Cards) -> None:
        self._site, self._cards, self._successors = site, cards, site.successors

    def add_to(self, plan: Plan, held: Mapping[str, str]) -> None:
        """They go with the write of the card's query, if it has one."""
        writes = {write.subject: write for write in plan.writes}
        for card in self._site.cards_in_order:
            if card.id not in self._site.reached or self._cards.repaired[card.id].is_left:
                continue
            subject, whole = self._site.card_subject(card), self._site.reached[card.id]
            new = self._changed_settings(card, subject, plan)
            differences = [line for key in new for line in describe(whole[key], new[key], self._successors)]
            new |= self._changed_columns(card, subject, plan, is_written=bool(new) or subject in writes)
            if new and subject.key in held:
                plan.manual[subject] = held[subject.key]
            elif new:
                if subject not in writes:
                    writes[subject] = Write(
                        subject, {}, {}, [] if differences else ["  Only its saved columns change."]
                    )
                    self._insert(writes[subject], plan)
                writes[subject].before |= {key: whole[key] for key in new}
                writes[subject].after |= new
                writes[subject].differences += differences

    def _insert(self, write: Write, plan: Plan) -> None:
        """Before the cards that are built on it, which are tried against its saved columns."""
        order = [card.id for card in self._site.cards_in_order]
        later = set(order[order.index(write.subject.id or 0) :])
        subjects = (other.subject for other in plan.writes)
        position = next((n for n, s in enumerate(subjects) if s.kind == "card" and s.id in later), len(plan.writes))
        plan.writes.insert(position, write)

    def chart(self, settings: Any, result: Result) -> Any:
        rename = result.names.in_chart
        rewritten = with_new_ids(settings, self._successors, in_texts=True)
        return with_columns_renamed(with_new_names(rewritten, rename), rename)

    def dropdowns(self, parameters: Any) -> tuple[Any, set[str]]:
        """Filters, of which some take their values from a card's column; and the writes that those wait for."""
        if not isinstance(parameters, list):
            return parameters, set()
        rewritten, follows = [], set[str]()
        for parameter in parameters:
            new = with_new_ids(parameter, self._successors)
            match parameter:
                case {"values_source_config": {"card_id": int(id)} as config} if id in self._cards.repaired:
                    result = self._cards.repaired[id].result
                    new["values_source_config"] = with_new_names(new["values_source_config"], result.names.in_query)
                    if result.is_unsure and (new != parameter or self._cards.queries.names_what_goes(names_in(config))):
                        raise Uncertain(f"a dropdown is fed by card {id}, whose columns are not certain")
                    follows |= result.waits_for if new != parameter else set()
            rewritten.append(new)
        return rewritten, follows

    def _changed_settings(self, card: replies.Card, subject: Subject, plan: Plan) -> Json:
        whole, new = self._site.reached[card.id], {}
        try:
            new["parameters"] = self.dropdowns(whole.get("parameters"))[0]
            result = self._cards.repaired[card.id].result
            new["visualization_settings"] = self.chart(whole.get("visualization_settings"), result)
        except Uncertain as reason:
            plan.manual[subject] = str(reason)
        return {key: value for key, value in new.items() if value != whole.get(key)}

    def _changed_columns(self, card: replies.Card, subject: Subject, plan: Plan, is_written: bool) -> Json:
        """Metabase mends them when the card runs. Until then, a card that is built on it selects them by name."""
        saved, result = self._site.reached[card.id].get(SAVED_COLUMNS), self._cards.repaired[card.id].result
        is_selected_by_name = self._site.has_builder_readers(card.id)
        if is_selected_by_name and result.source.native and result.names.by_old:
            plan.notes.append(
                f"Card {card.id} ({subject.name}) selects *, and Metabase saves its columns each time that it runs. "
                "Run it once the old column is gone, or the cards that show it whole will fail."
            )
        columns = with_new_columns(saved, result.names, self._successors)
        return {SAVED_COLUMNS: columns} if columns != saved and (is_written or is_selected_by_name) else {}
