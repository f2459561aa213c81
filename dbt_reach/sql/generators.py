"""The columns that EXPLODE and its kin make, in the select list or in FROM."""

from sqlglot import exp

from dbt_reach.core import column_types as types
from dbt_reach.sql.expressions import evaluate
from dbt_reach.sql.scope import Scope
from dbt_reach.sql.stars import Listed
from dbt_reach.sql.structs import element, listed_fields, part_of
from dbt_reach.sql.values import Value, combine


def generated(call: exp.Expr, value: Value, names: list[str], scope: Scope) -> Listed | None:
    """`value` is that of the whole call, and `names` are those written for it. None if its columns are not known."""
    columns = _default_columns(call, value, Scope(scope.binder, scope), len(names))
    if not names:
        return columns
    if columns and len(columns) == len(names):
        return [(name, column) for name, (_, column) in zip(names, columns, strict=True)]
    return [(name, combine(("output", index), [value])) for index, name in enumerate(names)]


def _default_columns(call: exp.Expr, value: Value, scope: Scope, width: int) -> Listed | None:
    if isinstance(call, exp.Stack) and call.this.is_int and (rows := int(call.this.name)) > 0:
        cells = [evaluate(cell, scope) for cell in call.expressions]
        across = -(-len(cells) // rows)
        return [(f"col{index}", part_of(value, index, cells[index::across])) for index in range(across)]
    if isinstance(call, exp.Inline):
        return listed_fields(element(evaluate(call.this, scope), value)) or None
    if isinstance(call, exp.Anonymous) and call.name.lower() == "inline_outer" and call.expressions:
        return listed_fields(element(evaluate(call.expressions[0], scope), value)) or None
    if not isinstance(call, exp.Explode):
        return None
    operand = evaluate(call.this, scope)
    columns = [("pos", position(value))] if isinstance(call, exp.Posexplode) else []
    kind = types.kind_of(operand.type)
    if kind == types.MAP:
        return columns + entries(operand, value)
    return [*columns, ("col", element(operand, value))] if kind or width else None


def position(rows: Value) -> Value:
    return Value(hash(("position", rows.fingerprint)), types.INTEGER, context=rows.inputs)


def entries(mapping: Value, rows: Value) -> Listed:
    return [(name, combine((name, rows.fingerprint), [mapping])) for name in ("key", "value")]


def unnested_struct(call: exp.Expr, scope: Scope) -> Listed:
    """DuckDB's `unnest` of a struct, or its recursive one of a list of structs, gives a column for each field."""
    value = evaluate(call.this, scope)
    options = {option.name.lower(): option.expression for option in call.expressions}
    is_recursive = options == {"recursive": exp.true()}
    if is_recursive and types.kind_of(value.type) == types.ARRAY:
        value = element(value, evaluate(call, scope))
    elif types.kind_of(value.type) != types.STRUCT or (options and not is_recursive):
        return []
    return _flattened(value) if is_recursive else listed_fields(value)


def _flattened(value: Value) -> Listed:
    columns = []
    for name, field in listed_fields(value):
        columns += (types.kind_of(field.type) == types.STRUCT and _flattened(field)) or [(name, field)]
    return columns
