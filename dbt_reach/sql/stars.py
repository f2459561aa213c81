"""What `*`, `t.*`, `struct.*` and `COLUMNS(...)` stand for."""

from msgspec.structs import replace
from sqlglot import exp

from dbt_reach.core.graph import Unanalysable
from dbt_reach.core.refusals import Slip
from dbt_reach.sql import column_patterns, expressions, identifiers
from dbt_reach.sql.names import find, missing, resolve
from dbt_reach.sql.scope import Scope
from dbt_reach.sql.sources import Source
from dbt_reach.sql.structs import listed_fields
from dbt_reach.sql.values import Rest, Value, combine, merge_rests

Listed = list[tuple[str, Value]]


def is_star(node: exp.Expr) -> bool:
    kind = type(node)
    if kind is exp.Column:
        return type(node.args["this"]) is exp.Star
    return kind is exp.Star or (kind is exp.Dot and type(node.expression) is exp.Star)


def expand(node: exp.Expr, scope: Scope) -> tuple[Listed, Rest | None]:
    if isinstance(node, exp.Star):
        return _modified(node, scope, scope.sources)
    if isinstance(node, exp.Dot):
        return _of_struct(node.expression, expressions.evaluate(node.this, scope), scope)
    assert isinstance(node, exp.Column)
    source = scope.source_in_sight(node.table)
    if source and source is not scope.source(node.table):
        return _of_struct(node.this, find(identifiers.column_parts(node)[-2:-1], scope) or source.whole(), scope)
    if source:
        return _modified(node.this, scope, [source], qualified=True)
    return _of_struct(node.this, resolve(identifiers.column_parts(node)[:-1], scope), scope)


def _of_struct(star: exp.Star, value: Value, scope: Scope) -> tuple[Listed, Rest | None]:
    listed = listed_fields(value)
    return _apply(star, listed, None if listed else Rest(value), scope, [])


def _modified(
    star: exp.Star, scope: Scope, sources: list[Source], qualified: bool = False
) -> tuple[Listed, Rest | None]:
    shared = {} if qualified else dict(scope.shared)
    listed: Listed = []
    if shared and not scope.binder.dialect.using_keeps_place:
        listed, shared = list(shared.items()), {}
    excluded = [column for column in star.args.get("except_") or () if column.args.get("table")]
    for source in sources:
        left_out = {scope.binder.name(column.this) for column in excluded if column.table.lower() == source.alias}
        if not left_out and (qualified or not source.merged):
            listed += source.listed()
            continue
        for name, value in source.listed():
            if name in left_out:
                continue
            if qualified or name not in source.merged:
                listed.append((name, value))
            elif name in shared:
                listed.append((name, shared.pop(name)))
    listed += shared.items()
    return _apply(star, listed, merge_rests([rest for s in sources if (rest := s.rest())]), scope, sources)


def _apply(
    star: exp.Star, listed: Listed, rest: Rest | None, scope: Scope, sources: list[Source]
) -> tuple[Listed, Rest | None]:
    """`* EXCLUDE (a) REPLACE (b + 1 AS b) RENAME (c AS d)` over `a, b, c` gives `b + 1 AS b, c AS d`."""
    if not any(star.args.values()):
        return listed, rest
    scope.binder.slip(Slip.STAR_MODIFIERS, "this warehouse cannot leave columns out of `*`, or replace them", star)
    known = _Known(listed, rest, scope, sources)
    excluded, trimmed = _exclusions(star, known)
    replaced = _replacements(star, known) | trimmed
    renamed = _renames(star, known)
    if rest:  # a modifier proves that its column exists
        listed = listed + [(name, rest.column(name)) for name in replaced | renamed if name not in known.names]
        rest = replace(rest, hidden=rest.hidden | excluded | set(renamed) | set(replaced))
    if pattern := star.args.get("ilike"):
        column_patterns.require_known(rest)
    result = []
    for name, value in listed:
        if name in excluded:  # it must still exist
            scope.binder.required.update(value.sources)
        elif not pattern or column_patterns.is_like(name, pattern.name):
            result.append((renamed.get(name, name), replaced.get(name, value)))
    return result, rest


class _Known:
    """The columns that a star's modifiers can name."""

    def __init__(self, listed: Listed, rest: Rest | None, scope: Scope, sources: list[Source]) -> None:
        self.rest, self.scope, self.sources = rest, scope, sources
        self.names = {name.lower(): name for name, _ in listed} | {name: name for name, _ in listed}

    def name_of(self, identifier: exp.Expr) -> str:
        name = self.scope.binder.name(identifier)
        listed = self.names.get(name) or self.names.get(name.lower())
        if not listed and not self.rest and not self.scope.binder.portable:
            missing(name, self.sources, self.scope)
        return listed or name


def _exclusions(star: exp.Star, known: _Known) -> tuple[set[str], dict[str, Value]]:
    """The columns that are left out, and the structs that lose a field, as in Databricks' `* EXCEPT (device.os)`."""
    scope = known.scope
    excluded: set[str] = set()
    trimmed: dict[str, Value] = {}
    for column in star.args.get("except_") or ():
        if column.is_string:
            column_patterns.require_known(known.rest)
            excluded.update(filter(column_patterns.regex(column.name).search, known.names.values()))
        elif not isinstance(column, exp.Column):
            raise Unanalysable("its SQL excludes columns by an expression")
        elif not column.args.get("table"):
            excluded.add(known.name_of(column.this))
        else:
            owner, *path = parts = identifiers.column_parts(column)
            resolve(parts, scope)
            if not scope.source(column.table):
                name = known.name_of(owner)
                whole = trimmed.get(name) or resolve([owner], scope)
                trimmed[name] = combine(("without", *(part.name.lower() for part in path)), [whole])
    return excluded, trimmed


def _replacements(star: exp.Star, known: _Known) -> dict[str, Value]:
    items = _named_items(star, "replace")
    return {known.name_of(item.args["alias"]): expressions.evaluate(item.this, known.scope) for item in items}


def _renames(star: exp.Star, known: _Known) -> dict[str, str]:
    binder, items = known.scope.binder, _named_items(star, "rename")
    if not all(isinstance(item.this, exp.Column) for item in items):
        raise Unanalysable("its SQL renames something that is not a column")
    if binder.dialect.ignores_missing_renames and not known.rest:
        items = [item for item in items if item.this.name.lower() in known.names]
    return {known.name_of(item.this.this): binder.name(item.args["alias"]) for item in items}


def _named_items(star: exp.Star, key: str) -> list[exp.Expr]:
    items = star.args.get(key) or []
    if not all(isinstance(item, exp.Alias) for item in items):
        raise Unanalysable("its SQL has a REPLACE or RENAME without a name")
    return items
