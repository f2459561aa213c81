"""The queries that run beside a card's own: dashboard filters, dropdown values and remapped display values."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from dbt_reach.bi.snapshot import Control
from dbt_reach.core.graph import Unanalysable
from dbt_reach.metabase import replies
from dbt_reach.metabase.instance import Instance, Unreadable
from dbt_reach.metabase.mbql import Clause, Stage, expression, stages_of
from dbt_reach.metabase.translator import Translator


class Controls:
    """Equal ones share a query."""

    def __init__(self, instance: Instance, translator: Translator) -> None:
        self._instance, self._translator = instance, translator
        self._ids: dict[str, str] = {}

    def filter(self, card: replies.Card, target: Any) -> str | None:
        """The card with a filter on the target's column. None for a variable, which the card's own query covers."""
        match target:
            case [_, ["template-tag", *_], *_] | ["variable" | "text-tag", *_] | None | []:
                return None
        raw = [card.dataset_query, target]
        return self._add("filter", card, target, raw, lambda: _filtered(card, target))

    def dropdowns(self, owner: replies.Content) -> Iterator[Control]:
        for parameter in owner.parameters or ():
            config = parameter.values_source_config
            if parameter.values_source_type == "card" and config and config.card_id:
                with suppress(Unreadable):  # Metabase then falls back to the values of the filtered column
                    card = self._instance.card(config.card_id)
                    if self._translator.connection_of(card) and not card.archived:
                        yield Control(name=parameter.name or "Filter", query=self._values(card, config), card=card.id)

    def display_values(self) -> dict[int, list[str]]:
        """For each card that shows a remapped foreign key, the queries for what is shown in its place."""
        keys = {
            card: set(filter(self._instance.is_foreign_key, ids)) for card, ids in self._translator.shown_fields.items()
        }
        remaps = self._instance.display_fields(set().union(*keys.values()))
        return {
            card: [self._label(self._instance.card(card), key, remaps[key]) for key in sorted(ids & remaps.keys())]
            for card, ids in keys.items()
        }

    def _values(self, card: replies.Card, config: replies.ValuesSource) -> str:
        fields = [field for field in (config.value_field, config.label_field) if field]
        raw = {"source-card": card.id, "breakout": fields}
        return self._add("values", card, fields, raw, lambda: stages_of(raw))

    def _label(self, card: replies.Card, key: int, label: int) -> str:
        """Once the label or its key is gone the card shows raw keys, so both are only listed."""
        fields = [["field", id, None] for id in (self._instance.field(key).fk_target_field_id, label)]

        def stages() -> list[Stage]:
            return stages_of({"source-table": self._instance.field(label).table_id, "fields": fields})

        return self._add("label", card, None, fields, stages, shared_by=f"field {key}")

    def _add(
        self,
        kind: str,
        card: replies.Card,
        detail: Any,
        raw: Any,
        stages: Callable[[], list[Stage]],
        shared_by: str = "",
    ) -> str:
        key = f"{kind} {shared_by or card.id} {detail!r}"
        if key not in self._ids:
            self._ids[key] = f"{kind}_{len(self._ids)}"
            self._translator.add_query(self._ids[key], str(self._translator.connection_of(card)), raw, stages)
        return self._ids[key]


def filtered_stage(query: Any, card: replies.Card, target: Any) -> tuple[list[Stage], int]:
    """The stages that a dashboard runs for the card with this query, and the position of the one that it filters."""
    stages = stages_of(query)
    number = _dimension(target).options.get("stage-number")
    position = number if isinstance(number, int) and number >= 0 else len(stages) - 1
    # A model is filtered from outside, and so is a summary when the filter names the stage after the last.
    if (number is not None and card.kind == "model") or position >= len(stages) or stages[-1].native:
        return [Stage(card=card.id)], 0
    return stages, position + bool(stages[position].native)


def _filtered(card: replies.Card, target: Any) -> list[Stage]:
    stages, position = filtered_stage(card.dataset_query, card, target)
    stages[position].filters.append(Clause("not-empty", {}, _dimension(target).args))
    return stages


def _dimension(target: Any) -> Clause:
    clause = expression(target)
    if not isinstance(clause, Clause) or clause.operator != "dimension" or len(clause.args) != 1:
        raise Unanalysable("a filter's target is not understood")
    return clause
