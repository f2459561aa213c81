"""What `*`, `t.*`, `struct.*` and `COLUMNS(...)` stand for."""

from msgspec.structs import replace
from sqlglot import exp

from dbt_reach.core.graph import Unanalysable
from dbt_reach.sql import column_patterns, expressions, identifiers
from dbt_reach.sql.scope import Scope, Source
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
    source = next((found for place in scope.chain() if (found := place.source(node.table))), None)
    if source and source is not scope.source(node.table):
        return _of_struct(node.this, scope.find(identifiers.column_parts(node)[-2:-1]) or source.whole(), scope)
    if source:
        return _modified(node.this, scope, [source], qualified=True)
    return _of_struct(node.this, scope.resolve(identifiers.column_parts(node)[:-1]), scope)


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

    excluded: set[str] = set()
    trimmed: dict[str, Value] = {}
    for column in star.args.get("except_") or ():
        if column.is_string:
            column_patterns.require_known(rest)
            excluded.update(filter(column_patterns.regex(column.name).search, names.values()))
        elif not isinstance(column, exp.Column):
            raise Unanalysable("its SQL excludes columns by an expression")
        elif not column.args.get("table"):
            excluded.add(existing(column.this))
        else:
            owner, *path = parts = identifiers.column_parts(column)
            scope.resolve(parts)
            if not scope.source(column.table):  # Databricks leaves a field out of a struct
                whole = trimmed.get(existing(owner)) or scope.resolve([owner])
                trimmed[existing(owner)] = combine(("without", *(part.name.lower() for part in path)), [whole])
    if not all(isinstance(item, exp.Alias) for key in ("replace", "rename") for item in star.args.get(key) or ()):
        raise Unanalysable("its SQL has a REPLACE or RENAME without a name")
    replaced = {existing(a.args["alias"]): expressions.evaluate(a.this, scope) for a in star.args.get("replace") or ()}
    replaced |= trimmed
    renames = star.args.get("rename") or ()
    if binder.dialect.ignores_missing_renames and not rest:
        renames = [rename for rename in renames if rename.this.name.lower() in names]
    renamed = {existing(rename.this.this): binder.name(rename.args["alias"]) for rename in renames}
    if rest:
        listed = listed + [(name, rest.column(name)) for name in replaced | renamed if name not in names]
        rest = replace(rest, hidden=rest.hidden | excluded | set(renamed) | set(replaced))
    binder.required.update(input for name, value in listed if name in excluded for input in value.sources)
    if pattern := star.args.get("ilike"):
        column_patterns.require_known(rest)
        listed = [(name, value) for name, value in listed if column_patterns.is_like(name, pattern.name)]
    return [(renamed.get(n, n), replaced.get(n, value)) for n, value in listed if n not in excluded], rest
