"""What `*`, `t.*`, `struct.*` and `COLUMNS(...)` stand for."""

import re
from fnmatch import fnmatchcase
from glob import escape

from msgspec.structs import replace
from sqlglot import exp

from dbt_reach.graph import Unanalysable
from dbt_reach.sql import expressions
from dbt_reach.sql.scope import Scope, Source
from dbt_reach.sql.values import Rest, Value, field_names, field_of, merge_rests

Listed = list[tuple[str, Value]]

_SHARED_COLUMNS_STAY_IN_PLACE = ("duckdb", "clickhouse", "sqlite")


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
    if source := scope.source(node.table):
        return _modified(node.this, scope, [source], qualified=True)
    return _of_struct(node.this, scope.resolve(expressions.column_parts(node)[:-1]), scope)


def _of_struct(star: exp.Star, value: Value, scope: Scope) -> tuple[Listed, Rest | None]:
    names = field_names(value)
    listed = [(name, field_of(value, name)) for name in names or ()]
    return _apply(star, listed, None if names else Rest(value), scope, [])


def _modified(
    star: exp.Star, scope: Scope, sources: list[Source], qualified: bool = False
) -> tuple[Listed, Rest | None]:
    shared = {} if qualified else dict(scope.shared)
    listed: Listed = []
    if shared and scope.binder.dialect.name not in _SHARED_COLUMNS_STAY_IN_PLACE:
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
    if not any(star.args.values()):
        return listed, rest
    binder = scope.binder
    names = {name.lower(): name for name, _ in listed} | {name: name for name, _ in listed}

    def existing(identifier: exp.Expr) -> str:
        """The listed name that a modifier means."""
        name = binder.name(identifier)
        if name not in names and name.lower() not in names and not rest and not binder.portable:
            scope.missing(name, sources)
        return names.get(name) or names.get(name.lower(), name)

    excluded = set()
    for column in star.args.get("except_") or ():
        if not isinstance(column, exp.Column):
            raise Unanalysable("its SQL excludes columns by a pattern")
        if column.args.get("table"):
            scope.resolve(expressions.column_parts(column))
        else:
            excluded.add(existing(column.this))
    replaced = {existing(a.args["alias"]): expressions.evaluate(a.this, scope) for a in star.args.get("replace") or ()}
    renamed = {existing(a.this.this): binder.name(a.args["alias"]) for a in star.args.get("rename") or ()}
    if rest:
        listed = listed + [(name, rest.column(name)) for name in replaced | renamed if name not in names]
        rest = replace(rest, hidden=rest.hidden | excluded | set(renamed) | set(replaced))
    binder.required.update(input for name, value in listed if name in excluded for input in value.sources)
    if pattern := star.args.get("ilike"):
        listed = _like(listed, rest, pattern)
    return [(renamed.get(n, n), replaced.get(n, value)) for n, value in listed if n not in excluded], rest


def _like(listed: Listed, rest: Rest | None, pattern: exp.Expr) -> Listed:
    _require_known(rest)
    glob = escape(pattern.name.lower()).replace("%", "*").replace("_", "?")
    return [(name, value) for name, value in listed if fnmatchcase(name.lower(), glob)]


def filtered(node: exp.Like | exp.ILike, scope: Scope) -> Listed:
    """DuckDB's `* LIKE 'a%'`."""
    if node.args.get("negate"):
        raise Unanalysable("its SQL picks columns by NOT LIKE")
    return _like(*expand(node.this, scope), node.expression)


def matching(node: exp.Columns, scope: Scope) -> Listed:
    choice = node.this
    listed, rest = expand(choice if is_star(choice) else exp.Star(), scope)
    _require_known(rest)
    if isinstance(choice, exp.Array) and all(item.is_string for item in choice.expressions):
        wanted = {item.name.lower() for item in choice.expressions}
        for name in wanted - {name for name, _ in listed}:
            scope.missing(name, scope.sources)
        return [(name, value) for name, value in listed if name in wanted]
    if choice.is_string:
        try:
            # Our names have lost their case, so this errs on the side of reading a column.
            pattern = re.compile(choice.name, re.IGNORECASE)
        except re.error:
            raise Unanalysable("its SQL picks columns by a pattern that cannot be read") from None
        listed = [(name, value) for name, value in listed if pattern.search(name)]
        if not listed:
            scope.missing(choice.name, scope.sources)
    elif not is_star(choice):
        raise Unanalysable("its SQL picks columns by an expression")
    return listed


def _require_known(rest: Rest | None) -> None:
    if rest:
        raise Unanalysable("its SQL picks columns by a pattern, from a table whose columns are not known")
