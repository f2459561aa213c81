"""Adds each Metabase query to the snapshot as SQL, or as the tables behind it when it cannot be translated."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from dbt_reach.bi.analysis import Analysis, Text
from dbt_reach.bi.snapshot import QUERY_PREFIX, Query
from dbt_reach.core.dialects import Dialect
from dbt_reach.core.graph import Unanalysable
from dbt_reach.metabase import replies
from dbt_reach.metabase.builder import Builder
from dbt_reach.metabase.cycles import cycle_error
from dbt_reach.metabase.instance import Instance, Unreadable
from dbt_reach.metabase.mbql import Native, Stage, stages_of
from dbt_reach.metabase.native import MAX_CHARACTERS, MOST_FORMS, Template
from dbt_reach.metabase.stage_sources import Pinned, Source, quoted, recorded_outputs
from dbt_reach.metabase.table_search import References
from dbt_reach.sql.masking import mask

_ONLY_HAS_TO_RUN = 'select 1 as "runs" from (select count(*) from {} as "query") as "unused"'


class _SourceFirst(Exception):
    """Cards nest deeper than Python may recurse, so a query is tried again once its source card is done."""

    def __init__(self, card: replies.Card) -> None:
        self.card = card


class _Built(NamedTuple):
    """A query-builder query, translated."""

    result: Source
    builder: Builder


class _Expanded(NamedTuple):
    """A native query, with all its optional blocks."""

    template: Template
    sql: str
    masked: str


class Translator:
    def __init__(self, instance: Instance, dialect: Dialect, analysis: Analysis) -> None:
        self.cards: dict[int, list[str]] = {}
        """The queries of each card that has been added, as a source or for its own sake."""
        self.shown_fields: dict[int, set[int]] = {}
        """The fields that each query-builder card returns or sorts by."""
        self.other_forms: dict[str, list[str]] = {}
        """For the first form of a native query, which is the one that other queries read, the rest."""
        self._instance, self._dialect, self._analysis = instance, dialect, analysis
        self._sources: dict[int, Source] = {}
        self._waiting: dict[int, replies.Card] = {}
        self._native_stages: dict[tuple[str, str], str] = {}
        self._drafts: dict[str, _Built | _Expanded] = {}

    def connection_of(self, card: replies.Card | replies.Action) -> str | None:
        """None for a card on a database that was not asked for."""
        id = card.database_id or (card.dataset_query.get("database") if isinstance(card.dataset_query, dict) else None)
        return str(id) if isinstance(id, int) and id in self._instance.databases else None

    def draft(self, cards: Iterable[replies.Card]) -> list[Text]:
        """Translates the cards that are built on no other, and gives their SQL, which other cores can start to bind."""
        texts = []
        for card in cards:
            connection = str(self.connection_of(card))
            with suppress(Unanalysable, RecursionError, _SourceFirst):  # `add_card` meets these again
                draft = self._drafts[f"card_{card.id}"] = self._translate(connection, stages_of(card.dataset_query))
                if isinstance(draft, _Built):
                    texts.append(Text(connection, draft.result.sql[1:-1], portable=True))
                else:
                    texts.append(Text(connection, draft.masked, portable=False))
        return texts

    def add_card(self, card: replies.Card) -> None:
        if card.id not in self.cards:
            self._waiting[card.id] = card
        while self._waiting:
            current = next(reversed(self._waiting.values()))
            try:
                self._add_card(current)
                del self._waiting[current.id]
            except _SourceFirst as first:
                self._waiting[first.card.id] = first.card

    def add_query(
        self, id: str, connection: str, raw: Any, stages: Callable[[], list[Stage]], idle: bool = False
    ) -> list[str]:
        """Adds a query that is no card. `raw` is all the JSON that `stages` rests on.

        Nobody looks at the result of an `idle` one, so a change reaches it only by making it fail.
        """
        while True:
            try:
                return self._add(id, connection, raw, stages, idle)[0]
            except _SourceFirst as first:
                self.add_card(first.card)

    def _add_card(self, card: replies.Card) -> None:
        id, raw = f"card_{card.id}", card.dataset_query
        ids, result, sorted_fields = self._add(id, str(self.connection_of(card)), raw, partial(stages_of, raw))
        recorded = recorded_outputs(card)
        if result is None:
            source = Source(QUERY_PREFIX + id, recorded, native=True, pinned=partial(self._saved_columns, card, id))
        else:
            targets = {output.field: output.target for output in recorded if output.field and output.target}
            outputs = [o._replace(target=targets[o.field]) if o.field in targets else o for o in result.outputs]
            source = replace(result, sql=QUERY_PREFIX + id, outputs=outputs)
            self.shown_fields[card.id] = sorted_fields | {output.field for output in outputs if output.field}
        self.cards[card.id], self._sources[card.id] = ids, source

    def _saved_columns(self, card: replies.Card, query_id: str) -> Pinned | None:
        """A SQL card's columns are saved when it runs, and a card that shows it whole selects those by name."""
        saved = {output.name.lower() for output in recorded_outputs(card)}
        if not saved or not (columns := self._analysis.outputs(query_id)):
            return None
        remedy = f"A card that shows {card.name or f'card {card.id}'} whole fails until that is run or saved again."
        return Pinned(list(columns), saved, remedy)

    def drawn(self, card_id: int, names: Iterable[str]) -> list[str]:
        """Our names for the columns that chart settings name. A name that the card does not return is left out."""
        source = self._sources[card_id]
        if not source.outputs:
            return sorted({name.lower() for name in names})
        return sorted({output.name.lower() for output in map(source.by_name, names) if output})

    def _add(
        self, id: str, connection: str, raw: Any, read: Callable[[], list[Stage]], idle: bool = False
    ) -> tuple[list[str], Source | None, set[int]]:
        try:
            draft = self._drafts.pop(id, None) or self._translate(connection, read())
            if isinstance(draft, _Expanded):
                return self._add_native(id, connection, draft), None, set()
            result, builder = draft
            sql = _ONLY_HAS_TO_RUN.format(result.sql) if idle else result.sql[1:-1]
            query = Query(id=id, connection=connection, sql=sql, portable=True, remedy=builder.remedy)
            query.joins_whole = [list(name) for name in builder.joined_whole]
            if not self._analysis.analyse(query):
                raise Unanalysable(query.reason)
            self._analysis.add(query)
            return [id], result, builder.sorted_fields
        except Unanalysable as error:
            self._add_tables(id, connection, raw, error)
        except RecursionError:
            self._add_tables(id, connection, raw, Unanalysable("its query is nested too deeply"))
        return [id], None, set()

    def _translate(self, connection: str, stages: list[Stage]) -> _Built | _Expanded:
        if stages[0].native and len(stages) == 1:
            return self._expand(stages[0].native)
        builder = Builder(self._instance, self._card_source, partial(self._native_source, connection))
        return _Built(builder.query(stages), builder)

    def _expand(self, native: Native) -> _Expanded:
        template = Template(native, self._instance, self._dialect, lambda card: self._card_source(card).sql)
        sql = template.expand()
        return _Expanded(template, sql, mask(sql, self._dialect))

    def _add_native(self, id: str, connection: str, expanded: _Expanded) -> list[str]:
        template, whole, masked = expanded

        def form(suffix: str, sql: str) -> Query:
            query = Query(
                id=id + suffix, connection=connection, sql=masked if sql is whole else mask(sql, self._dialect)
            )
            if not self._analysis.analyse(query):
                query.mentions = self._analysis.mentioned([sql])
            return query

        forms = [form("", whole)]
        is_affordable = template.blocks <= MOST_FORMS and template.blocks * len(whole) <= MAX_CHARACTERS
        if forms[0].sql is None and template.blocks and is_affordable:
            # Blocks that exclude each other, such as two WHERE clauses, parse only one at a time.
            apart = [form(f"_{n}" if n else "", template.expand([n])) for n in range(template.blocks)]
            forms = apart if all(query.sql for query in apart) else forms
        if template.hides_text or (template.blocks and forms[0].sql is None):
            forms.append(form("_bare", bare := template.expand([])))
            if template.hides_text and (sql := template.expand(comments=False)) != bare:
                # A comment that hides a default also hides any later block on its line.
                forms += [query for query in [form("_defaults", sql)] if query.sql]
        for query in forms:
            self._analysis.add(query)
        if forms[1:]:
            self.other_forms[id] = [query.id for query in forms[1:]]
        return [query.id for query in forms]

    def _add_tables(self, id: str, connection: str, raw: Any, error: Unanalysable) -> None:
        found = References(raw, self._instance, self._dialect)
        known = (name for name in found.guesses if self._analysis.is_table(connection, name))
        tables = [list(name) for name in (*found.tables, *known)]
        sources = []
        for card in found.cards:
            with suppress(Unreadable):
                sources.append([self._card_source(card).sql])
        complete = found.complete and len(sources) == len(found.cards) and not isinstance(error, Unreadable)
        query = Query(id=id, connection=connection, tables=tables + sources, reason=str(error))
        query.mentions = self._analysis.mentioned([*found.texts, *(name[-1] for name in found.tables)])
        self._analysis.add(query, complete)

    def _card_source(self, id: object) -> Source:
        card = self._instance.card(id)
        if card.id in self._waiting:
            raise cycle_error(list(self._waiting.values())[list(self._waiting).index(card.id) :])
        if self.connection_of(card) is None:
            raise Unreadable(f"it is built on card {card.id}, which is on another database")
        if card.id not in self._sources:
            raise _SourceFirst(card)
        return self._sources[card.id]

    def _native_source(self, connection: str, native: Native) -> Source:
        """Native SQL under further stages is a query of its own, since it is in another dialect."""
        key = connection, repr(native)
        if key not in self._native_stages:
            id = f"native_{len(self._native_stages)}"
            self._native_stages[key] = self._add_native(id, connection, self._expand(native))[0]
        return Source(quoted(QUERY_PREFIX + self._native_stages[key]), [], native=True)
