"""Conditions and choices in one normal form, so that BETWEEN, IN, NOT, IF and COALESCE equal what they abbreviate."""

from collections.abc import Sequence

from sqlglot import exp

from dbt_reach.core import column_types as types
from dbt_reach.core.graph import Unparsable
from dbt_reach.sql import expressions
from dbt_reach.sql.scope import Handler, Scope
from dbt_reach.sql.structs import with_fields
from dbt_reach.sql.type_faults import check_types
from dbt_reach.sql.type_inference import common_type
from dbt_reach.sql.values import NULL, Value, combine

Connector = type[exp.And] | type[exp.Or]
Branch = tuple[Value, Value]
"""A test and its result."""

_DUAL: dict[type, Connector] = {exp.And: exp.Or, exp.Or: exp.And}
_OPPOSITE: dict[type, type] = {exp.EQ: exp.NEQ, exp.NEQ: exp.EQ}
_MIRRORED: dict[type, type] = {exp.LT: exp.GT, exp.LTE: exp.GTE}
_QUANTIFIED = (exp.Any, exp.All)
_TRUTHS = {hash(("boolean", truth)): truth for truth in (True, False)}


def compare(kind: type, left: Value, right: Value, scope: Scope) -> Value:
    check_types(kind, {"this": [left], "expression": [right]}, scope.binder)
    if kind in _OPPOSITE and types.kind_of(left.type) == types.BOOLEAN and right.fingerprint in _TRUTHS:
        flag = Value(left.fingerprint, types.BOOLEAN, left.sources, left.context)
        return flag if _TRUTHS[right.fingerprint] == (kind is exp.EQ) else _not(flag)
    if kind in _MIRRORED:
        return combine(_MIRRORED[kind], [right, left], types.BOOLEAN)
    return combine(kind, [left, right], types.BOOLEAN, ordered=kind not in _OPPOSITE)


def predicate(node: exp.Expr, scope: Scope) -> Value:
    return _joined(exp.And, terms(node, exp.And, scope))


def _joined(connector: Connector, values: list[Value]) -> Value:
    if len(values) > 1:
        values = list({value.fingerprint: value for value in values}.values())
    if len(values) == 1 and values[0].type == types.BOOLEAN:
        return values[0]
    return combine(connector, values, types.BOOLEAN, ordered=False)


def terms(node: exp.Expr, connector: Connector, scope: Scope, negated: bool = False) -> list[Value]:
    """The terms that `connector` joins, however they are bracketed, with each NOT moved inwards.

    With AND, `a and not (b or c in (1, 2))` gives `a`, `not b`, `c <> 1` and `c <> 2`.
    """
    found, pending = [], [(node, negated)]
    while pending:
        node, negated = pending.pop()
        kind = type(node)
        own = _connector_of(node, scope)
        if own and negated:
            own = _DUAL[own]
        if kind is exp.Paren or kind is exp.Not:
            pending.append((node.this, negated != (kind is exp.Not)))
        elif not own:
            found.append(_term(node, negated, scope))
        elif own is not connector:
            found.append(_joined(own, terms(node, own, scope, negated)))
        elif kind in _DUAL:
            pending += [(node.expression, negated), (node.this, negated)]
        else:
            found += _comparisons(node, negated, scope)
    return found


def _connector_of(node: exp.Expr, scope: Scope) -> Connector | None:
    kind = type(node)
    if kind is exp.And or (kind is exp.Between and not node.args.get("symmetric")):
        return exp.And
    if kind is exp.In and not scope.binder.dialect.nulls_can_match:
        items = node.expressions
        # A mixed list is cast to one type, which separate comparisons are not.
        is_uniform = all(type(item) is exp.Literal and item.is_string == items[0].is_string for item in items)
        return exp.Or if items and is_uniform else None
    return exp.Or if kind is exp.Or else None


def _comparisons(node: exp.Expr, negated: bool, scope: Scope) -> list[Value]:
    subject = expressions.evaluate(node.this, scope)
    if type(node) is exp.In:
        kind = exp.NEQ if negated else exp.EQ
        return [compare(kind, subject, expressions.evaluate(item, scope), scope) for item in node.expressions]
    limits = ((exp.GTE, node.args["low"]), (exp.LTE, node.args["high"]))
    sides = [compare(kind, subject, expressions.evaluate(limit, scope), scope) for kind, limit in limits]
    return [_not(side) for side in sides] if negated else sides


def _term(node: exp.Expr, negated: bool, scope: Scope) -> Value:
    kind = type(node)
    if kind in _OPPOSITE and not isinstance(node.expression, _QUANTIFIED):
        left, right = expressions.evaluate(node.this, scope), expressions.evaluate(node.expression, scope)
        return compare(_OPPOSITE[kind] if negated else kind, left, right, scope)
    if kind in (exp.Like, exp.ILike) and node.expression is None:  # ClickHouse's `notLike(a)`
        raise Unparsable("a function has too few arguments")
    if kind in (exp.Is, exp.Like, exp.ILike) and not isinstance(node.expression, _QUANTIFIED):
        left, right = expressions.evaluate(node.this, scope), expressions.evaluate(node.expression, scope)
        check_types(kind, {"this": [left], "expression": [right]}, scope.binder)
        # In Postgres a row can be neither null nor not null.
        is_row = kind is exp.Is and types.kind_of(left.type) == types.STRUCT
        negate = bool(node.args.get("negate"))
        value = combine((kind, negate and is_row), [left, right], types.BOOLEAN)
        negated ^= negate and not is_row
    elif kind in _HANDLED:
        value = expressions.operation(node, scope)
    else:
        value = expressions.evaluate(node, scope)
        check_types(exp.Where, {"this": [value]}, scope.binder)
    return _not(value) if negated else value


def _not(value: Value) -> Value:
    return combine(exp.Not, [value], types.BOOLEAN)


def _is_null(value: Value) -> Value:
    return combine((exp.Is, False), [value, NULL], types.BOOLEAN)


def _ordering(node: exp.Expr, scope: Scope) -> Value:
    left, right = expressions.evaluate(node.this, scope), expressions.evaluate(node.expression, scope)
    return compare(type(node), left, right, scope)


def _choice(kind: type, branches: Sequence[Branch], default: Value, scope: Scope) -> Value:
    """One form for CASE, IF, COALESCE and NULLIF. These all get one fingerprint:

    coalesce(a, b)
    case when a is not null then a else b end
    if(a is null, b, a)
    """
    results = [*(result for _, result in branches), default]
    check_types(kind, {"results": results}, scope.binder)
    value = combine(kind, [*(test for test, _ in branches), *results], common_type(results))
    # From the last branch, so that a CASE within ELSE equals the flat one.
    value.fingerprint = default.fingerprint
    for test, result in reversed(branches):
        tested, picked, otherwise = test.fingerprint, result.fingerprint, value.fingerprint
        if tested == _is_null(Value(otherwise)).fingerprint:
            tested, picked, otherwise = _not(Value(tested)).fingerprint, otherwise, picked
        value.fingerprint = hash(("case", tested, picked, otherwise))
    return with_fields(value, results, scope.binder.dialect.lines_up_fields_by_name)


def _case(node: exp.Case | exp.If, scope: Scope) -> Value:
    is_case = isinstance(node, exp.Case)
    subject = expressions.evaluate(node.this, scope) if is_case and node.this else None
    branches = []
    for branch in node.args["ifs"] if is_case else [node]:
        if not subject:
            test = predicate(branch.this, scope)
        elif scope.binder.dialect.nulls_can_match:
            test = combine("matches", [subject, expressions.evaluate(branch.this, scope)])
        else:
            test = compare(exp.EQ, subject, expressions.evaluate(branch.this, scope), scope)
        branches.append((test, expressions.evaluate(branch.args["true"], scope)))
    default = node.args.get("default" if is_case else "false")
    return _choice(exp.Case, branches, expressions.evaluate(default, scope) if default else NULL, scope)


def _coalesce(node: exp.Coalesce, scope: Scope) -> Value:
    if node.args.get("is_null"):  # SQL Server's ISNULL casts to the type of its first argument
        return expressions.operation(node, scope)
    *options, last = [expressions.evaluate(option, scope) for option in (node.this, *node.expressions)]
    return _choice(exp.Coalesce, [(_not(_is_null(option)), option) for option in options], last, scope)


def _nullif(node: exp.Nullif, scope: Scope) -> Value:
    value, unwanted = expressions.evaluate(node.this, scope), expressions.evaluate(node.expression, scope)
    return _choice(exp.Nullif, [(compare(exp.EQ, value, unwanted, scope), NULL)], value, scope)


_HANDLED = (exp.And, exp.Or, exp.Not, exp.Between, exp.In, exp.EQ, exp.NEQ, exp.Is, exp.Like, exp.ILike)
HANDLERS: dict[type, Handler] = {
    **dict.fromkeys(_HANDLED, predicate),
    **dict.fromkeys((exp.GT, exp.GTE, exp.LT, exp.LTE), _ordering),
    exp.Boolean: lambda node, scope: Value(hash(("boolean", bool(node.this))), types.BOOLEAN),
    exp.Case: _case,
    exp.If: _case,
    exp.Coalesce: _coalesce,
    exp.Nullif: _nullif,
}
