"""CAST, which is the identity where a value is known to have the type already."""

from sqlglot import exp

from dbt_reach.core import column_types as types
from dbt_reach.sql import expressions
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


def _cast(node: exp.Cast, scope: Scope) -> Value:
    operand, target = expressions.evaluate(node.this, scope), node.args["to"]
    is_plain = type(node) is exp.Cast and not any(node.args.get(key) for key in ("format", "safe", "action", "default"))
    if is_plain and type(target) is exp.DataType and not target.expressions and _keeps(operand, target, scope):
        return Value(operand.fingerprint, spelling(target), operand.sources, operand.context)
    value = expressions.operation(node, scope, operand)
    if type(node) is exp.Cast and not node.args.get("safe"):
        check_types(f"cast_to_{types.family_of(value.type)}", {"this": [operand]}, scope.binder)
    return with_cast_fields(value, operand, scope.binder.dialect.lines_up_fields_by_name)


def _keeps(operand: Value, target: exp.DataType, scope: Scope) -> bool:
    if not scope.binder.dialect.casts_losslessly or target.this not in _KINDS:
        return False
    return types.kind_of(operand.type) == _KINDS[target.this] and not types.is_padded(operand.type)


def _data_type(node: exp.DataType, scope: Scope) -> Value:
    if node.this == exp.DType.VARCHAR and not node.expressions and scope.binder.dialect.casts_losslessly:
        node = exp.DataType(this=exp.DType.TEXT)
    value = expressions.operation(node, scope)
    return combine("type", [value], spelling(node))


HANDLERS: dict[type, Handler] = {exp.Cast: _cast, exp.DataType: _data_type}
