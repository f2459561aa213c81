"""CAST, which is the identity where a value is known to have the type already."""

from functools import cache

from sqlglot import exp

from dbt_reach.core import column_types as types
from dbt_reach.core.dialects import Dialect
from dbt_reach.sql import expressions
from dbt_reach.sql.grammar import grammar
from dbt_reach.sql.scope import Handler, Scope
from dbt_reach.sql.structs import with_cast_fields
from dbt_reach.sql.type_faults import check_types
from dbt_reach.sql.type_inference import spelling
from dbt_reach.sql.values import Value, combine

_KINDS = {
    exp.DType.TEXT: types.TEXT,
    exp.DType.VARCHAR: types.TEXT,
    exp.DType.INT: types.INTEGER,
    exp.DType.BIGINT: types.INTEGER,
    exp.DType.DATE: types.DATE,
    exp.DType.BOOLEAN: types.BOOLEAN,
}
"""Within these kinds, no cast changes a value."""
_SIZED_KINDS = (types.DECIMAL, types.TIMESTAMP, types.TIME, types.JSON)
"""Within these one may round or shift it, so the type must be the very same."""


def _cast(node: exp.Cast, scope: Scope) -> Value:
    operand, target, dialect = expressions.evaluate(node.this, scope), node.args["to"], scope.binder.dialect
    is_plain = type(node) is exp.Cast and not any(node.args.get(key) for key in ("format", "safe", "action", "default"))
    if is_plain and type(target) is exp.DataType and _changes_nothing(node, operand, dialect):
        return Value(operand.fingerprint, spelling(target, dialect), operand.sources, operand.context)
    value = expressions.operation(node, scope, operand)
    if type(node) is exp.Cast and not node.args.get("safe"):
        check_types(f"cast_to_{types.family_of(value.type)}", {"this": [operand]}, scope.binder)
    return with_cast_fields(value, operand, dialect.lines_up_fields_by_name)


def _changes_nothing(cast: exp.Cast, operand: Value, dialect: Dialect) -> bool:
    target, kind = cast.args["to"], types.kind_of(operand.type)
    if not dialect.casts_losslessly:
        return False
    if target.this in _KINDS:
        if target.expressions or types.is_padded(operand.type):
            return False
        # A constant takes the type of its place, and as a whole column that is text.
        is_column_of_text = kind == types.LITERAL and type(cast.parent) is exp.Alias and not _is_stacked(cast)
        return (types.TEXT if is_column_of_text else kind) == _KINDS[target.this]
    if operand.type is None or kind not in _SIZED_KINDS or not types.is_exact(operand.type):
        return False
    return types.same_type(operand.type, _written(target, dialect), dialect.same_types)


def _is_stacked(cast: exp.Cast) -> bool:
    """In an arm of a UNION, a constant takes the type of the other arms."""
    select = cast.parent_select
    return select is None or isinstance(select.parent, exp.SetOperation)


def _written(type: exp.DataType, dialect: Dialect) -> str:
    """As the warehouse spells it."""
    return type.sql(grammar(dialect.name)) if type.expressions else _written_unsized(type.this, dialect)


@cache
def _written_unsized(type: exp.DType, dialect: Dialect) -> str:
    return exp.DataType(this=type).sql(grammar(dialect.name))


def _data_type(node: exp.DataType, scope: Scope) -> Value:
    dialect = scope.binder.dialect
    if node.this == exp.DType.VARCHAR and not node.expressions and dialect.casts_losslessly:
        node = exp.DataType(this=exp.DType.TEXT)
    type = spelling(node, dialect)
    if dialect.same_types and types.family_of(type) in (types.NUMBER, types.TIMESTAMP):
        written = _written(node, dialect)
        for names in dialect.same_types:
            if types.same_type(written, names[0], [names]):
                return Value(hash(("type", names[0])), type)
    with scope.binder.ignoring_faults():  # the `=` of `Enum('a' = 1)` compares nothing
        return combine("type", [expressions.operation(node, scope)], type)


HANDLERS: dict[type, Handler] = {exp.Cast: _cast, exp.DataType: _data_type}
