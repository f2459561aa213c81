"""What a name means at one place in a query."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace
from sqlglot import exp

from dbt_reach.core.column_types import JSON, SCALARS, STRUCT, family_of, kind_of
from dbt_reach.core.graph import FaultKind
from dbt_reach.sql.keywords import NOT_COLUMNS
from dbt_reach.sql.structs import struct
from dbt_reach.sql.values import (
    NOTHING,
    ONE_ROW,
    REPEAT,
    UNNAMED,
    Frame,
    Key,
    Rest,
    Value,
    base_name,
    combine,
    field_names,
    field_of,
    tagged,
)

if TYPE_CHECKING:
    from dbt_reach.sql.binder import Binder


class Aliases(Enum):
    """How the aliases of the select list rank against the columns of FROM."""

    HIDDEN = auto()
    SECOND = auto()
    FIRST = auto()
    EITHER = auto()
    """Warehouses disagree, so a name that is both depends on both."""


_ALIASES_COMPETE = (Aliases.FIRST, Aliases.EITHER)


@dataclass(slots=True)
class Source:
    """One item of FROM."""

    alias: str
    frame: Frame
    tag: Value | None = None
    element: Value | None = None
    """What the alias alone means, after UNNEST."""
    loose: bool = False
    """The element may be a struct whose fields can be named bare."""
    merged: set[str] = field(default_factory=set)
    """Its columns that USING has replaced with a shared one."""
    members: list[Source] = field(default_factory=list)
    """Of joins in brackets: the items inside, whose aliases can still be used. Each of those is `within` this one."""
    within: Source | None = None
    uses: int = 0

    def seen(self, value: Value) -> Value:
        self.uses += 1
        value = tagged(value, self.tag) if self.tag else value
        return self.within.seen(value) if self.within else value

    def listed(self) -> list[tuple[str, Value]]:
        if not (self.tag or self.within or REPEAT in "".join(self.frame.columns)):
            self.uses += 1
            return list(self.frame.columns.items())
        return [(base_name(name), self.seen(value)) for name, value in self.frame.columns.items()]

    def rest(self) -> Rest | None:
        rest = self.frame.rest
        return rest and replace(rest, shared=self.seen(rest.shared))

    def guess(self, name: str) -> Value | None:
        """The column, if it can be among those that are not listed."""
        if self.frame.rest and name not in self.frame.rest.hidden:
            return self.seen(self.frame.rest.column(name))
        return self.seen(field_of(self.element, name)) if self.loose and self.element else None

    def whole(self) -> Value:
        if self.element:
            return self.seen(self.element)
        rest = self.rest()
        return struct(self.listed(), rest)


@dataclass(slots=True)
class Scope:
    binder: Binder
    outer: Scope | None
    frame: Frame = field(default_factory=lambda: Frame({}, ONE_ROW))
    """The rows of FROM and WHERE; the columns are those of `sources`."""
    sources: list[Source] = field(default_factory=list)
    shared: dict[str, Value] = field(default_factory=dict)
    """The columns that USING made."""
    last_comma: int = 0
    """While ON is bound, how many sources stand before the last comma. Those after it come first."""
    aliases: dict[str, Callable[[], Value | None]] = field(default_factory=dict)
    alias_rank: Aliases = Aliases.HIDDEN
    variables: dict[str, Value] = field(default_factory=dict)
    windows: dict[str, exp.Window] = field(default_factory=dict)
    window_rows: int = 0
    has_windows: bool = False
    windowed: exp.Expr | None = None
    aggregates: int = 0
    """How many aggregate calls have been met; likewise for `opaque_calls`, which may be aggregates or windows."""
    opaque_calls: int = 0
    generators: list[Value] = field(default_factory=list)
    numberings: list[Key] = field(default_factory=list)
    picked: Value | None = None
    """The column that COLUMNS(...) stands for in this copy of its select item."""

    def source(self, alias: str) -> Source | None:
        alias = alias.lower()
        for source in reversed(self.sources):  # ON mostly names the last
            if source.alias == alias:
                return source
        return next((member for source in self.sources for member in source.members if member.alias == alias), None)

    def ordinary(self, name: str, alias: exp.Expr | None) -> Value | None:
        """`resolve` for nine references in ten: a listed column of just one source. None says to ask `resolve`."""
        if alias:
            source = self.source(alias.args["this"])
        elif self.shared or (name in self.aliases and self.alias_rank in _ALIASES_COMPETE):
            return None
        elif len(self.sources) == 1:
            source = self.sources[0]
        else:
            holders = [source for source in self.sources if name in source.frame.columns]
            source = holders[0] if len(holders) == 1 else None
        value = self.column_of(source, name) if source and name in source.frame.columns else None
        if value:
            self.binder.required |= value.sources
        return value

    def resolve(self, parts: list[exp.Expr]) -> Value:
        """A column, possibly qualified, possibly followed by fields."""
        found = self.find(parts)
        if found is None:
            return self._missing(parts)
        self.binder.required.update(found.sources)
        return found

    def find(self, parts: list[exp.Expr]) -> Value | None:
        scope, guesses, depth = self, [], 0
        while True:
            sure, guess = scope._find_here(parts)
            if sure and not guess and not depth:
                return sure
            for value in (sure, guess):
                if value:
                    guesses.append(tagged(value, Value(hash(("outer", depth)))) if depth else value)
            if sure or not scope.outer:
                break
            scope, depth = scope.outer, depth + 1
        return _any_of(guesses) or self.binder.constant(parts, self)

    def _find_here(self, parts: list[exp.Expr]) -> tuple[Value | None, Value | None]:
        """What the name surely means here, and what it may mean among columns that are not known."""
        for length in range(1, min(len(parts), 4)):
            source = self.source(parts[length - 1].name)
            if source and (length == 1 or not self._has(self.binder.name(parts[0]))):
                name = self.binder.name(parts[length])
                value = self.column_of(source if name in source.frame.columns else self._twin(source, name), name)
                if value:
                    return self._fields(value, parts[length + 1 :]), None
        sure, guess = self.bare(self.binder.name(parts[0]))
        if len(parts) == 1:
            source = None if sure else self.source(parts[0].name)
            is_row = source and (source.element or (self.binder.has_row_values and not guess))
            return (source.whole(), None) if source and is_row else (sure, guess)
        if self.source(parts[0].name) and not (sure and field_names(sure)):
            return None, None
        if self.outer and self.outer.knows_source(parts[0].name):
            # The outer table is meant, unless a column of that name here has fields.
            may_have_fields = sure and kind_of(sure.type) in (None, JSON, STRUCT)
            sure, guess = (sure, None) if sure and field_names(sure) else (None, sure if may_have_fields else None)
        return sure and self._fields(sure, parts[1:]), guess and self._fields(guess, parts[1:])

    def _twin(self, source: Source, name: str) -> Source:
        """DuckDB lets two items have one alias."""
        return next((s for s in self.sources if s.alias == source.alias and name in s.frame.columns), source)

    def _has(self, name: str) -> bool:
        return any(name in source.frame.columns for source in self.sources)

    def knows_source(self, alias: str) -> bool:
        return any(scope.source(alias) for scope in self.chain())

    def chain(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def column_of(self, source: Source, name: str) -> Value | None:
        value = source.frame.columns.get(name)
        if value is None:
            return source.guess(name) or self._in_other_case([source], name)
        if f"{name}{REPEAT}1" in source.frame.columns:
            self._ambiguous(name, [value, source.frame.columns[f"{name}{REPEAT}1"]])
        return source.seen(value)

    def bare(self, name: str) -> tuple[Value | None, Value | None]:
        alias = self.aliases.get(name) if self.alias_rank is not Aliases.HIDDEN else None
        if alias and self.alias_rank is Aliases.FIRST and (value := alias()):
            return value, None
        found = [self.shared[name]] if name in self.shared else []
        nearer = [source for source in self.sources[self.last_comma :] if name in source.frame.columns]
        for source in nearer or self.sources:
            if name in source.frame.columns and name not in source.merged and (value := self.column_of(source, name)):
                found.append(value)
        if alias and (not found or self.alias_rank is Aliases.EITHER) and (value := alias()):
            return _any_of([*found, value]), None if found else self._guess(name)
        is_settled = name in self.shared and self.binder.dialect.prefers_using_columns
        if len(found) > 1 and not is_settled:
            self._ambiguous(name, found)
        if found:
            return found[0], None
        guess = self._guess(name)
        return None if guess else self._in_other_case(self.sources, name), guess

    def _guess(self, name: str) -> Value | None:
        return _any_of([value for source in self.sources if (value := source.guess(name))])

    def _fields(self, value: Value, path: list[exp.Expr]) -> Value:
        for part in path:
            value = self.field(value, part.name)
        return value

    def field(self, value: Value, name: str) -> Value:
        known = field_names(value)
        if known and name.lower() not in known:
            self.binder.fault(FaultKind.COLUMN, name.lower(), value.sources, f"the struct has no field {name}")
        elif self.binder.dialect.scalars_have_no_fields and (family := family_of(value.type)) in SCALARS:
            self.binder.fault(FaultKind.TYPE, f"field of {family}", value.sources, f"{family} has no field {name}")
        return field_of(value, name)

    def _in_other_case(self, sources: list[Source], name: str) -> Value | None:
        if self.binder.dialect.case == "ignored":
            return None
        for source in sources:
            for listed, value in source.frame.columns.items():
                if listed.lower() == name.lower():
                    if not self.binder.portable:
                        message = f"column {name.lower()} is now spelt in another case"
                        self.binder.fault(FaultKind.CASE, name.lower(), _looked_for(source, name), message)
                    return source.seen(value)
        return None

    def _ambiguous(self, name: str, candidates: list[Value]) -> None:
        if self.binder.dialect.takes_first_of_ambiguous:
            return
        inputs = frozenset(input for value in candidates for input in value.sources)
        inputs |= {(id, name) for source in self.sources for id in source.frame.relations}
        self.binder.fault(FaultKind.AMBIGUOUS, name, inputs, f"column {name} is ambiguous: more than one table has it")

    def _missing(self, parts: list[exp.Expr]) -> Value:
        if parts[0].name.lower() in NOT_COLUMNS or parts[-1].name.lower().startswith(("metadata$", "$")):
            return Value(hash(("keyword", *(part.name.lower() for part in parts))))
        qualifiers = (scope.source(part.name) for part in parts[:-1] for scope in self.chain())
        qualified = next(filter(None, qualifiers), None)
        if len(parts) > 1 and not qualified and (value := self.find(parts[-1:])):
            # The column is there and its qualifier is wrong: a fault of its own, which must not hide the read.
            self.binder.fault(
                FaultKind.QUALIFIER, parts[-2].name.lower(), NOTHING, f"no table here is called {parts[-2].name}"
            )
            return value
        at = next((i + 1 for i, p in enumerate(parts[:-1]) if qualified and p.name.lower() == qualified.alias), -1)
        return self.missing(self.binder.name(parts[at]), [qualified] if qualified else self.sources)

    def missing(self, name: str, sources: list[Source]) -> Value:
        looked_for = frozenset(input for source in sources for input in _looked_for(source, name))
        if name not in NOT_COLUMNS:
            self.binder.fault(FaultKind.COLUMN, name, looked_for, f"column {name} does not exist")
        # The warehouse may have given this name to an expression without an alias.
        unnamed = [s.seen(v) for s in sources for n, v in s.frame.columns.items() if n.startswith(UNNAMED)]
        return combine(("missing", name), [Value(hash(looked_for), None, looked_for), *unnamed])


Handler = Callable[[Any, Scope], Value]
"""Evaluates one kind of node."""


def _looked_for(source: Source, name: str) -> frozenset[tuple[str, str]]:
    return frozenset((id, name) for id in source.frame.relations)


def _any_of(values: list[Value]) -> Value | None:
    if len(values) < 2:
        return values[0] if values else None
    if len({value.fingerprint for value in values}) == 1:
        return values[0]
    return combine("any of", values)
