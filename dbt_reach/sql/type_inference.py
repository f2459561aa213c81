"""The type of an expression, where it is sure. An unknown type never makes a query count as broken."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

from sqlglot import exp

from dbt_reach import column_types as types
from dbt_reach.column_types import family_of, kind_of
from dbt_reach.sql.values import NULL, Value

Arguments = Mapping[str, Sequence[Value]]
Rule = Callable[[Arguments], str | None]


def spelling(node: exp.DataType) -> str | None:
    if node.this in exp.DataType.NESTED_TYPES and node.expressions:
        return node.sql()
    name = getattr(node.this, "name", "").lower()
    return name if kind_of(name) else None


def common_type(values: Sequence[Value]) -> str | None:
    """Of the branches of a CASE, COALESCE or UNION."""
    found = [value.type for value in values if value.fingerprint != NULL.fingerprint]
    typed = [type for type in found if type != types.LITERAL]
    if not typed:
        return types.TEXT if found else None
    if len({family_of(type) for type in typed}) > 1:
        return None
    if len({kind_of(type) for type in typed}) == 1:
        return typed[0]
    return types.DECIMAL if types.DECIMAL in map(kind_of, typed) else family_of(typed[0])


def _first(arguments: Arguments, key: str = "this") -> str | None:
    return arguments[key][0].type if arguments.get(key) else None


def _same(arguments: Arguments) -> str | None:
    type = _first(arguments)
    return types.TEXT if type == types.LITERAL else type


def _branches(*keys: str) -> Rule:
    return lambda arguments: common_type([value for key in keys for value in arguments.get(key, ())])


def _arithmetic(arguments: Arguments) -> str | None:
    left, right = _first(arguments), _first(arguments, "expression")
    if family_of(left) == family_of(right) == types.NUMBER:
        kinds = {kind_of(left), kind_of(right)}
        return types.DECIMAL if types.DECIMAL in kinds else types.INTEGER if kinds == {types.INTEGER} else types.NUMBER
    return types.TIMESTAMP if kind_of(left) == types.TIMESTAMP and kind_of(right) == types.INTERVAL else None


def _numeric(arguments: Arguments) -> str | None:
    """Warehouses widen these in their own ways, and some of them work on intervals too."""
    return types.NUMBER if family_of(_first(arguments)) == types.NUMBER else None


def _textual(arguments: Arguments) -> str | None:
    """These work on arrays or bytes too."""
    operands = [*arguments.get("this", ()), *arguments.get("expression", ()), *arguments.get("expressions", ())]
    families = {family_of(value.type) for value in operands}
    return types.TEXT if types.TEXT in families and not families & {types.ARRAY, types.JSON, None} else None


def _of_text(arguments: Arguments) -> str | None:
    return types.TEXT if family_of(_first(arguments)) == types.TEXT else None


def _moment(arguments: Arguments) -> str | None:
    return types.TIMESTAMP if kind_of(_first(arguments)) == types.TIMESTAMP else None


def _array_of(key: str) -> Rule:
    return lambda arguments: f"array<{element}>" if (element := _first(arguments, key)) else types.ARRAY


def _always(type: str) -> Rule:
    return lambda arguments: type


_RULES: list[tuple[tuple[type, ...], Rule]] = [
    ((exp.Cast,), lambda arguments: _first(arguments, "to")),
    ((exp.Predicate, exp.Not, exp.Boolean, exp.LogicalAnd, exp.LogicalOr), _always(types.BOOLEAN)),
    ((exp.Count, exp.CountIf, exp.ApproxDistinct, exp.RowNumber, exp.Rank, exp.DenseRank), _always(types.INTEGER)),
    ((exp.Ntile, exp.Length, exp.DateDiff, exp.TimestampDiff, exp.DatetimeDiff), _always(types.INTEGER)),
    ((exp.Year, exp.Quarter, exp.Month, exp.Week, exp.Day, exp.Hour, exp.ArraySize), _always(types.INTEGER)),
    ((exp.TimeToUnix, exp.Ln, exp.Log, exp.Sqrt, exp.Pow, exp.Exp, exp.Stddev, exp.Variance), _always(types.NUMBER)),
    ((exp.Lower, exp.Upper, exp.Initcap, exp.MD5, exp.TimeToStr, exp.ToChar, exp.ConcatWs), _always(types.TEXT)),
    ((exp.GroupConcat, exp.SplitPart, exp.RegexpReplace), _always(types.TEXT)),
    ((exp.CurrentDate, exp.StrToDate, exp.DateFromParts, exp.LastDay), _always(types.DATE)),
    ((exp.CurrentTimestamp, exp.StrToTime, exp.UnixToTime), _always(types.TIMESTAMP)),
    ((exp.Interval,), _always(types.INTERVAL)),
    ((exp.Split,), _always("array<text>")),
    ((exp.Add, exp.Sub, exp.Mul, exp.Mod), _arithmetic),
    ((exp.Sum, exp.Avg, exp.Round, exp.Floor, exp.Ceil, exp.Div, exp.IntDiv, exp.SafeDivide, exp.Median), _numeric),
    ((exp.Min, exp.Max, exp.AnyValue, exp.ArgMax, exp.ArgMin, exp.Nullif, exp.Abs, exp.Neg, exp.Collate), _same),
    ((exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue, exp.First, exp.Last), _same),
    ((exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.Order, exp.Limit), _same),
    ((exp.Distinct,), lambda arguments: _first(arguments, "expressions")),
    ((exp.Coalesce, exp.Greatest, exp.Least), _branches("this", "expressions")),
    ((exp.If,), _branches("true", "false")),
    ((exp.Case,), _branches("results")),
    ((exp.DPipe, exp.Concat), _textual),
    ((exp.Trim, exp.Substring, exp.Left, exp.Right, exp.Replace, exp.Pad), _of_text),
    ((exp.DateTrunc, exp.TimestampTrunc, exp.DateAdd, exp.DateSub, exp.TimestampAdd, exp.AtTimeZone), _moment),
    ((exp.ArrayAgg,), _array_of("this")),
    ((exp.Explode,), lambda arguments: types.element_of(_first(arguments))),
]


@cache
def _rule(kind: type) -> Rule | None:
    return next((rule for kinds, rule in _RULES if issubclass(kind, kinds)), None)


def infer_type(node: exp.Expr, arguments: Arguments) -> str | None:
    if isinstance(node, exp.Bracket):
        return None if isinstance(node.expressions[0], exp.Slice) else types.element_of(_first(arguments))
    if isinstance(node, exp.Extract):  # BigQuery extracts dates and times too
        return None if node.name.lower() in ("date", "time", "datetime") else types.NUMBER
    rule = _rule(type(node))
    return rule(arguments) if rule else None
