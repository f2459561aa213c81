"""Finds what a column's name means in a scope, and reports the names that mean nothing or too much.

A name has one to four parts, and each reading of them is tried in this order:

    o.amount            a source, then its column
    db.orders.amount    the same, with the source's schema before it
    device.os           a column, then its field
    o                   a source's whole row

What no source lists may still be a column of a table whose columns are not known. Such a `guess` does not end the
search: the name then depends on it and on whatever an outer query has under that name.
"""

from typing import NamedTuple

from sqlglot import exp

from dbt_reach.core.column_types import JSON, SCALARS, STRUCT, family_of, kind_of
from dbt_reach.core.graph import FaultKind
from dbt_reach.sql.keywords import NOT_COLUMNS
from dbt_reach.sql.scope import Aliases, Scope
from dbt_reach.sql.sources import Source
from dbt_reach.sql.values import NOTHING, REPEAT, UNNAMED, Value, base_name, combine, field_names, field_of, tagged

Parts = list[exp.Expr]
"""The identifiers of a dotted name."""

_ALIASES_COMPETE = (Aliases.FIRST, Aliases.EITHER)
_MOST_QUALIFIERS = 3


class Meaning(NamedTuple):
    """What a name means in one scope."""

    sure: Value | None = None
    guess: Value | None = None


def ordinary(name: str, alias: exp.Expr | None, scope: Scope) -> Value | None:
    """A short cut for nine references in ten: a listed column of just one source. None says to ask `resolve`."""
    if alias:
        source = scope.source(alias.args["this"])
    elif scope.shared or (name in scope.aliases and scope.alias_rank in _ALIASES_COMPETE):
        return None
    elif len(scope.sources) == 1:
        source = scope.sources[0]
    else:
        holders = [source for source in scope.sources if name in source.frame.columns]
        source = holders[0] if len(holders) == 1 else None
    if source is None or name not in source.frame.columns:
        return None
    value = _listed_column(source, name, scope)
    scope.binder.required |= value.sources
    return value


def resolve(parts: Parts, scope: Scope) -> Value:
    """The value of a name that the query needs. If there is none, that is a fault."""
    found = find(parts, scope)
    if found is None:
        return _not_found(parts, scope)
    scope.binder.required.update(found.sources)
    return found


def find(parts: Parts, scope: Scope) -> Value | None:
    """The value of a name, from the nearest query that surely has it."""
    candidates: list[Value] = []
    for depth, place in enumerate(scope.chain()):
        if candidates:  # the name is most likely the nearer guess, so it is not ambiguous for what lies further out
            with scope.binder.ignoring_faults():
                meaning = _meaning(parts, place)
        else:
            meaning = _meaning(parts, place)
        for value in meaning:
            if value and depth:  # the outer row's `id` is not the inner row's, even from one table
                candidates.append(tagged(value, Value(hash(("outer", depth)))))
            elif value:
                candidates.append(value)
        if meaning.sure:
            break
    return _any_of(candidates) or scope.binder.constant(parts, scope)


def _meaning(parts: Parts, scope: Scope) -> Meaning:
    if value := _qualified_column(parts, scope):
        return Meaning(value)
    first = bare(scope.binder.name(parts[0]), scope)
    if len(parts) == 1:
        return _column_or_row(first, parts[0].name, scope)
    sure, guess = _owner_of_fields(first, parts[0].name, scope)
    return Meaning(sure and _fields(sure, parts[1:], scope), guess and _fields(guess, parts[1:], scope))


def _qualified_column(parts: Parts, scope: Scope) -> Value | None:
    """Reads the name as `[database.][schema.]source.column[.field...]`."""
    for at, qualifier in enumerate(parts[:-1][:_MOST_QUALIFIERS]):
        source = scope.source(qualifier.name)
        if source is None:
            continue
        if at > 0 and _is_listed(scope.binder.name(parts[0]), scope):  # a struct column, not a schema
            continue
        name = scope.binder.name(parts[at + 1])
        if value := column_of(_holder_among_namesakes(source, name, scope), name, scope):
            return _fields(value, parts[at + 2 :], scope)
    return None


def _holder_among_namesakes(source: Source, name: str, scope: Scope) -> Source:
    """DuckDB lets two items have one alias."""
    if name not in source.frame.columns:
        for other in scope.sources:
            if other.alias == source.alias and name in other.frame.columns:
                return other
    return source


def _is_listed(name: str, scope: Scope) -> bool:
    return any(name in source.frame.columns for source in scope.sources)


def _column_or_row(column: Meaning, word: str, scope: Scope) -> Meaning:
    """A word that is no column may be a source: `to_json(o)`, or `tag` after `unnest(tags) as tag`."""
    source = None if column.sure else scope.source(word)
    if source and (source.element or (scope.binder.has_row_values and not column.guess)):
        return Meaning(source.whole())
    return column


def _owner_of_fields(column: Meaning, word: str, scope: Scope) -> Meaning:
    """Whether the `a` of `a.b` is this column, when a source may be called `a` too."""
    has_fields = column.sure and field_names(column.sure)
    if scope.source(word) and not has_fields:
        return Meaning()
    if not (scope.outer and scope.outer.source_in_sight(word)):
        return column
    # The outer table is meant, unless the column here has fields.
    if has_fields:
        return Meaning(sure=column.sure)
    if column.sure and kind_of(column.sure.type) in (None, JSON, STRUCT):
        return Meaning(guess=column.sure)
    return Meaning()


def bare(name: str, scope: Scope) -> Meaning:
    """A name with no qualifier: a column of any source, or an alias of the select list."""
    rank = scope.alias_rank
    alias = None if rank is Aliases.HIDDEN else scope.aliases.get(name)
    if alias and rank is Aliases.FIRST and (value := alias()):
        return Meaning(value)
    columns = _columns_called(name, scope)
    if alias and (not columns or rank is Aliases.EITHER) and (value := alias()):
        return Meaning(_any_of([*columns, value]), None if columns else _guess(name, scope))
    is_settled = name in scope.shared and scope.binder.dialect.prefers_using_columns
    if len(columns) > 1 and not is_settled:
        _report_ambiguous(name, columns, scope)
    if columns:
        return Meaning(columns[0])
    if guess := _guess(name, scope):
        return Meaning(guess=guess)
    return Meaning(_in_other_case(scope.sources, name, scope))


def _columns_called(name: str, scope: Scope) -> list[Value]:
    found = [scope.shared[name]] if name in scope.shared else []
    nearer = [source for source in scope.sources[scope.last_comma :] if name in source.frame.columns]
    for source in nearer or scope.sources:
        if name in source.frame.columns and name not in source.merged:
            found.append(_listed_column(source, name, scope))
    return found


def _guess(name: str, scope: Scope) -> Value | None:
    return _any_of([value for source in scope.sources if (value := source.guess(name))])


def _any_of(values: list[Value]) -> Value | None:
    """One value that depends on all that a name may mean."""
    if not values:
        return None
    if all(value.fingerprint == values[0].fingerprint for value in values):
        return values[0]
    return combine("any of", values)


def column_of(source: Source, name: str, scope: Scope) -> Value | None:
    if name in source.frame.columns:
        return _listed_column(source, name, scope)
    return source.guess(name) or _in_other_case([source], name, scope)


def _listed_column(source: Source, name: str, scope: Scope) -> Value:
    columns = source.frame.columns
    if repeat := columns.get(f"{name}{REPEAT}1"):  # as in `(select a.id, b.id from ...) t`
        _report_ambiguous(name, [columns[name], repeat], scope)
    return source.seen(columns[name])


def _fields(value: Value, path: Parts, scope: Scope) -> Value:
    for part in path:
        value = field(value, part.name, scope)
    return value


def field(value: Value, name: str, scope: Scope) -> Value:
    binder, known = scope.binder, field_names(value)
    if known and name.lower() not in known:
        message = f"the struct has no field {name}"
        binder.fault(FaultKind.COLUMN, name.lower(), value.sources, message, suggestion=binder.suggestion(name, known))
    elif binder.dialect.scalars_have_no_fields and (family := family_of(value.type)) in SCALARS:
        binder.fault(FaultKind.TYPE, f"field of {family}", value.sources, f"{family} has no field {name}")
    return field_of(value, name)


def _in_other_case(sources: list[Source], name: str, scope: Scope) -> Value | None:
    """`amount` where the table has `"Amount"`. It is a fault, and still a read of that column."""
    binder = scope.binder
    if binder.dialect.case == "ignored":
        return None
    for source in sources:
        for listed, value in source.frame.columns.items():
            if listed.lower() != name.lower():
                continue
            if not binder.portable:
                message = f"column {name.lower()} is now spelt in another case"
                binder.fault(FaultKind.CASE, name.lower(), source.places_for(name), message)
            return source.seen(value)
    return None


def _report_ambiguous(name: str, candidates: list[Value], scope: Scope) -> None:
    if scope.binder.dialect.takes_first_of_ambiguous:
        return
    inputs = NOTHING.union(*(value.sources for value in candidates), *(s.places_for(name) for s in scope.sources))
    scope.binder.fault(FaultKind.AMBIGUOUS, name, inputs, f"column {name} is ambiguous: more than one table has it")


def _not_found(parts: Parts, scope: Scope) -> Value:
    binder, words = scope.binder, [part.name.lower() for part in parts]
    if words[0] in NOT_COLUMNS or words[-1].startswith(("metadata$", "$")):
        return Value(hash(("keyword", *words)))
    for at, word in enumerate(words[:-1]):
        if source := scope.source_in_sight(word):
            return missing(binder.name(parts[at + 1]), [source], scope, parts[at + 1])
    if len(parts) > 1 and (value := find(parts[-1:], scope)):
        # The column is there and its qualifier is wrong: a fault of its own, which must not hide the read.
        message, aliases = f"no table here is called {parts[-2].name}", [source.alias for source in scope.sources]
        binder.fault(FaultKind.QUALIFIER, words[-2], NOTHING, message, parts[-2], binder.suggestion(words[-2], aliases))
        return value
    return missing(binder.name(parts[-1]), scope.sources, scope, parts[-1])


def missing(name: str, sources: list[Source], scope: Scope, at: exp.Expr | None = None) -> Value:
    """Reports a column that none of `sources` has, and gives a value that depends on its absence."""
    looked_for = NOTHING.union(*(source.places_for(name) for source in sources))
    if name not in NOT_COLUMNS:
        meant = scope.binder.suggestion(name, (base_name(listed) for s in sources for listed in s.frame.columns))
        scope.binder.fault(FaultKind.COLUMN, name, looked_for, f"column {name} does not exist", at, meant)
    parts = [Value(hash(looked_for), None, looked_for)]
    for source in sources:  # the warehouse may have given this name to an expression without an alias
        parts += [source.seen(value) for listed, value in source.frame.columns.items() if listed.startswith(UNNAMED)]
    return combine(("missing", name), parts)
