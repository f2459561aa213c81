"""Repairs one query, of a card, a segment or a measure, given the results of the cards that it is built on."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from dbt_reach.bi.snapshot import QUERY_PREFIX
from dbt_reach.core.dialects import Dialect
from dbt_reach.core.graph import InternalError, Name, Relation, Unanalysable
from dbt_reach.metabase import replies
from dbt_reach.metabase.builder import Builder
from dbt_reach.metabase.controls import filtered_stage
from dbt_reach.metabase.instance import Instance
from dbt_reach.metabase.mbql import Native, Stage, join_query, nested, raw_stages, stages_of, tags_of
from dbt_reach.metabase.migrate.field_references import key_position, options_of, own_references, with_new_ids
from dbt_reach.metabase.migrate.native_sql import repair_native
from dbt_reach.metabase.migrate.results import Result, new_names, old_name
from dbt_reach.metabase.migrate.successors import Successors
from dbt_reach.metabase.migrate.tables import Tables
from dbt_reach.metabase.native import OWN_TEXT
from dbt_reach.metabase.replies import Json
from dbt_reach.metabase.stage_sources import Output, Source
from dbt_reach.metabase.table_search import References
from dbt_reach.sql.renaming_proof import Parent, Returned
from dbt_reach.sql.renaming_text import Uncertain, edited

_CARD_TABLE = f"{QUERY_PREFIX}card_"
_STAR = re.compile(r"(?:select|distinct|[,.])\s*\*", re.IGNORECASE)


@dataclass
class Repaired:
    query: Any
    result: Result
    snippets: dict[int, str] = field(default_factory=dict)
    """The content that it needs in each of its snippets."""
    is_left: bool = False
    """It is left for a person, and `query` is as it was."""
    follows: frozenset[str] = frozenset()
    """The writes that give its sources' columns their new names."""
    left_sources: frozenset[int] = frozenset()
    """The cards under it, at any depth, that are left for a person."""


@dataclass
class _Work:
    """What the native stages of one query have come to."""

    saved: Sequence[Output]
    is_fresh: bool
    """Whether the query, or a card under it, is surely from before the change."""
    snippets: dict[int, str] = field(default_factory=dict)
    native_sources: dict[str, Source] = field(default_factory=dict)
    """By their repaired SQL."""
    native_columns: list[str] | None = None


class _UnsureSource(Unanalysable):
    pass


class Queries:
    def __init__(
        self,
        instance: Instance,
        successors: Successors,
        tables: Tables,
        dialect: Dialect,
        result_of: Callable[[object], Result],
    ) -> None:
        self._instance, self._successors, self._tables = instance, successors, tables
        self._dialect, self._result_of = dialect, result_of
        self._old_columns = [old for each in successors.successions for old in each.change.columns]
        self._moved_tables = [each.change.table[-1] for each in successors.successions if each.change.moved_to]

    def repair(self, query: Any, saved: Sequence[Output] = (), sources: Iterable[Result] = ()) -> Repaired:
        """`saved` are the columns that it returned when it last ran. Raises `Uncertain`."""
        rewritten = with_new_ids(query, self._successors)
        work = _Work(saved, rewritten != query or any(source.names.is_fresh for source in sources))
        try:
            self._repair_stages(query, rewritten, work)
            source = self._builder(work).query(stages_of(rewritten))
        except Unanalysable as reason:
            by_id_only = with_new_ids(query, self._successors)
            texts = [*References(query, self._instance, self._dialect).texts, *names_in(query)]
            if self.names_what_goes(texts) or (isinstance(reason, _UnsureSource) and by_id_only != query):
                raise Uncertain(str(reason)) from None
            return Repaired(by_id_only, self.unknown_result(query, saved))
        except InternalError as error:
            if os.environ.get("DBT_REACH_TRACEBACK"):
                raise
            raise Uncertain(f"dbt-reach has a bug ({error}); run again with --debug, and report it") from None
        names = new_names(source, self._successors)
        names.is_fresh = work.is_fresh and not source.native
        old_columns = work.native_columns if source.native else None
        if source.exhaustive:
            old_columns = [old_name(output, self._successors) for output in source.outputs]
        return Repaired(rewritten, Result(source, names, old_columns), work.snippets)

    def unknown_result(self, query: Any, saved: Sequence[Output]) -> Result:
        """SQL that names its outputs can keep them, whoever repairs it."""
        texts = References(query, self._instance, self._dialect).texts
        return Result(Source("", list(saved), native=True), is_unsure=not texts or any(map(_STAR.search, texts)))

    def repair_filter(self, target: Any, card: replies.Card, repaired: Repaired) -> Any:
        """The column of a card that a dashboard filter is tied to."""
        rewritten = with_new_ids(target, self._successors)
        if names := names_in(target):
            try:
                stages, position = filtered_stage(repaired.query, card, target)
                builder = Builder(self._instance, self._card_source, lambda native: repaired.result.source)
                self._rename_references(rewritten, stages, position, builder, repaired.result.names.is_fresh)
            except Unanalysable as reason:
                if self.names_what_goes(names):
                    raise Uncertain(str(reason)) from None
        return rewritten

    def names_what_goes(self, texts: Iterable[str]) -> bool:
        """Whether an old name occurs in these texts, alone or as part of a name such as `Orders__id_2`."""
        names = "|".join(map(re.escape, [*self._old_columns, *self._moved_tables]))
        return any(re.search(rf"(?:\b|__)(?:{names})(?:\b|__|_\d)", text, re.IGNORECASE) for text in texts)

    def _repair_stages(self, original: Any, rewritten: Any, work: _Work) -> None:
        """From the inside out, since a stage names the columns of those before it."""
        for position, (old, raw) in enumerate(zip(raw_stages(original), raw_stages(rewritten), strict=True)):
            stage = stages_of(original)[position]
            if stage.native:
                self._repair_native(stage.native, raw, work)
                continue
            for old_join, join in zip(old.get("joins") or (), raw.get("joins") or (), strict=True):
                self._repair_stages(join_query(old_join), join_query(join), work)
            self._rename_references(raw, stages_of(rewritten), position, self._builder(work), work.is_fresh)

    def _rename_references(
        self, value: Any, stages: list[Stage], position: int, builder: Builder, is_fresh: bool
    ) -> None:
        @cache
        def source(alias: str | None) -> Source:
            if joined := next((join for join in stages[position].joins if join.alias == alias), None):
                return builder.query(joined.stages)
            return builder.query(stages[:position]) if position else builder.source(stages[0])

        def renamed(name: str, alias: object) -> str:
            found = source(alias if isinstance(alias, str) else None)
            names, prefix = new_names(found, self._successors), f"{alias}__"
            names.is_fresh = is_fresh
            if alias and (f"{prefix}{name}".lower() in names.by_old or found.by_name(f"{prefix}{name}")):
                return names.in_query(f"{prefix}{name}").removeprefix(prefix)  # of a join in an earlier stage
            return names.in_query(name)

        for reference in own_references(value):
            at, options = key_position(reference) or 0, options_of(reference)
            if isinstance(reference[at], str):
                reference[at] = renamed(reference[at], options.get("join-alias"))
            if isinstance(key := options.get("source-field-name"), str):
                options["source-field-name"] = renamed(key, options.get("source-field-join-alias"))

    def _repair_native(self, native: Native, raw: Json, work: _Work) -> None:
        saved_names = [output.name for output in work.saved]
        repair = repair_native(native, self._instance, self._dialect, self._card_table, self._parent, saved_names)
        sql = raw["native" if "native" in raw else "query"] = edited(native.sql, repair.edits.get(OWN_TEXT, ()))
        tags = tags_of(raw.get("template-tags"))
        for (kind, key), edits in repair.edits.items():
            if kind == "snippet":
                work.snippets[int(key)] = edited(self._instance.snippet(key, "").content, edits)
            elif kind == "alias" and edits and key not in tags:
                raise Uncertain(f"its filter {key} is defined in a snippet")
            elif kind == "alias" and edits:
                tags[str(key)]["alias"] = edited(tags[str(key)]["alias"], edits)
        for name, tag in native.tags.items():
            if ("alias", name) not in repair.edits and self.names_what_goes([str(tag.get("alias") or "")]):
                raise Uncertain(f"the alias of its filter {name} cannot be followed")
        work.native_columns = repair.returned.columns
        work.native_sources[sql] = self._native_source(repair.returned, work.saved)

    def _native_source(self, returned: Returned, saved: Sequence[Output]) -> Source:
        renamed = {old.lower(): new for old, new in returned.renamed.items()}
        new_names = {new.lower() for new in renamed.values()} - renamed.keys()
        outputs = [output for output in saved if output.name.lower() not in new_names]
        known = {output.name.lower() for output in outputs}
        outputs += [Output(name, name) for name in returned.columns or renamed if name.lower() not in known]
        for position, output in enumerate(outputs):
            output = output._replace(field=output.field and self._successors.field(output.field))
            if new := renamed.get(output.name.lower()):
                output = output._replace(name=new, stem=new, former=output.name)
            outputs[position] = output
        return Source("", outputs, native=True)

    def _builder(self, work: _Work) -> Builder:
        return Builder(self._instance, self._card_source, lambda native: work.native_sources[native.sql])

    def _card_source(self, id: object) -> Source:
        return self._sure_result(id).source

    def _card_table(self, id: object) -> str:
        return f"{_CARD_TABLE}{self._instance.card(id).id}"

    def _parent(self, name: Name) -> Parent:
        number = name[0].removeprefix(_CARD_TABLE)
        if number == name[0] or not number.isdecimal():
            return self._tables.parent(name)
        result, stored = self._sure_result(int(number)), self._dialect.stored
        old_names = ((old_name(output, self._successors), output.name) for output in result.source.outputs)
        renamed = {stored(old): new for old, new in old_names if old != new}
        if result.old_columns is None:
            return Parent(Relation.opaque(name[0], None).with_types(dict.fromkeys(renamed)), renamed)
        columns = result.old_columns if result.source.native else map(stored, result.old_columns)
        return Parent(Relation.opaque(name[0], dict.fromkeys(columns)), renamed)

    def _sure_result(self, id: object) -> Result:
        result = self._result_of(id)
        if result.is_unsure:
            raise _UnsureSource(f"it is built on card {id}, whose columns are not certain")
        return result


def names_in(value: Any) -> list[str]:
    """The columns that it refers to by name."""
    references = (part for part in nested(value) if isinstance(part, list) and key_position(part))
    names = (name for part in references for name in (*part[1:], options_of(part).get("source-field-name")))
    return [name for name in names if isinstance(name, str)]
