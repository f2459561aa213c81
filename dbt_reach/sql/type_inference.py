"""The type of an expression, where it is sure. An unknown type never makes a query count as broken."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from sqlglot import exp

from dbt_reach.core import column_types as types
from dbt_reach.core.column_types import family_of, kind_of
from dbt_reach.core.dialects import Dialect
from dbt_reach.sql.grammar import grammar
from dbt_reach.sql.values import NULL, Value

Arguments = Mapping[str, Sequence[Value]]
Rule = Callable[[Arguments], str | None]
Operation = type | str
"""A kind of node, or the lower-case name of a function that sqlglot does not know."""

_HAVE_FINER_TYPES = {types.STRUCT, types.ARRAY, types.DECIMAL, types.NUMBER, types.TIMESTAMP}
_CASTABLE_FORMAT = re.compile(r"%[Yy]\W%-?m\W%-?d.*|%[xcFX].*|(%-?[^\WaAbBpZ]|\d)+(\.%\w+)?", re.DOTALL)
"""What DuckDB can read back as a date or a number."""


def _is_among(operation: Operation, operations: Sequence[Operation]) -> bool:
    if isinstance(operation, str):
        return operation in operations
    return issubclass(operation, tuple(kind for kind in operations if isinstance(kind, type)))


def spelling(node: exp.DataType, dialect: Dialect) -> str | None:
    if node.this in exp.DataType.NESTED_TYPES and node.expressions:
        return node.sql()
    name = getattr(node.this, "name", "").lower()
    if finer := dialect.returns.get(f"cast_to_{name}"):
        return finer
    if name == "decimal":
        size = ",".join(parameter.name for parameter in node.expressions)
        return f"numeric({size})" if size else "numeric"
    if types.is_float(name) and node.expressions:  # `float(10)` has another width
        return types.FLOAT
    return name if kind_of(name) else None


def common_type(values: Sequence[Value]) -> str | None:
    """Of the branches of a CASE, COALESCE or UNION."""
    found = [value.type for value in values if value.fingerprint != NULL.fingerprint]
    if found and all(map(types.holds_words, found)):
        return types.WORDS
    typed = [types.TEXT if types.holds_words(type) else type for type in found if kind_of(type) != types.LITERAL]
    if not typed:
        return types.TEXT if found else None
    if len(set(typed)) == 1:
        return typed[0]
    if len({family_of(type) for type in typed}) > 1:
        return None
    if any(map(types.is_float, typed)):
        return types.FLOAT
    kinds = {kind_of(type) for type in typed}
    if len(kinds) == 1:
        return kinds.pop() if kinds & _HAVE_FINER_TYPES else typed[0]
    widest = (kind for kind in (types.DECIMAL, types.TIMESTAMP, types.MOMENT) if kind in kinds)
    return next(widest, family_of(typed[0]))


def _first(arguments: Arguments, key: str = "this") -> str | None:
    return arguments[key][0].type if arguments.get(key) else None


def _same(arguments: Arguments) -> str | None:
    return types.as_stored(_first(arguments))


def _branches(*keys: str) -> Rule:
    return lambda arguments: common_type([value for key in keys for value in arguments.get(key, ())])


def _arithmetic(arguments: Arguments) -> str | None:
    left, right = _first(arguments), _first(arguments, "expression")
    if family_of(left) == family_of(right) == types.NUMBER:
        if types.is_float(left) or types.is_float(right):
            return types.FLOAT
        kinds = {kind_of(left), kind_of(right)}
        return types.DECIMAL if types.DECIMAL in kinds else types.INTEGER if kinds == {types.INTEGER} else types.NUMBER
    if kind_of(left) == types.DATE and kind_of(right) == types.INTEGER:
        return types.DATE
    return _moment(arguments) if kind_of(right) == types.INTERVAL else None


def _numeric(arguments: Arguments) -> str | None:
    """Warehouses widen these in their own ways, and some of them work on intervals too."""
    return types.NUMBER if family_of(_first(arguments)) == types.NUMBER else None


def _float_or_numeric(arguments: Arguments) -> str | None:
    """As `_numeric`, for those that keep a float a float."""
    found = _numeric(arguments)
    has_float = types.is_float(_first(arguments)) or types.is_float(_first(arguments, "expression"))
    return types.FLOAT if found and has_float else found


def _shifted(arguments: Arguments) -> str | None:
    """`lag(a, 1, b)` may be `b`."""
    return types.as_stored(common_type([*arguments.get("this", ()), *arguments.get("default", ())]))


def _in_other_zone(arguments: Arguments) -> str | None:
    return kind_of(_moment(arguments))


def _textual(arguments: Arguments) -> str | None:
    """These work on arrays or bytes too."""
    operands = [*arguments.get("this", ()), *arguments.get("expression", ()), *arguments.get("expressions", ())]
    families = {family_of(value.type) for value in operands}
    if any(types.holds_words(value.type) for value in operands[:1]) and not families & {types.ARRAY, types.JSON}:
        return types.WORDS
    return types.TEXT if types.TEXT in families and not families & {types.ARRAY, types.JSON, None} else None


def _of_text(arguments: Arguments) -> str | None:
    return types.TEXT if family_of(_first(arguments)) == types.TEXT else None


def _moment(arguments: Arguments) -> str | None:
    """Whether a date stays a date depends on the warehouse and the unit."""
    operand = _first(arguments)
    if family_of(operand) != types.TIMESTAMP:
        return None
    if operand in (types.INSTANT, types.CIVIL):
        return operand
    return types.TIMESTAMP if kind_of(operand) == types.TIMESTAMP else types.MOMENT


def _truncated(arguments: Arguments) -> str | None:
    """Some warehouses give a date for a whole day or more."""
    return types.MOMENT if family_of(_first(arguments)) == types.TIMESTAMP else None


def _recased(arguments: Arguments) -> str | None:
    """In Postgres these give the bounds of a range too."""
    return types.TEXT if family_of(_first(arguments)) else None


def _array_of(key: str) -> Rule:
    return lambda arguments: f"array<{element}>" if (element := common_type(arguments.get(key, ()))) else types.ARRAY


def _always(type: str) -> Rule:
    return lambda arguments: type


_INTEGER_CALLS = (
    *(f"to{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *("toyear", "toquarter", "tomonth", "todayofmonth", "tohour", "toyyyymm", "toyyyymmdd", "uniqexact", "uniqexactif"),
)
_RULES: list[tuple[tuple[Operation, ...], Rule]] = [
    ((exp.Any, exp.All), lambda arguments: None),
    ((exp.Cast,), lambda arguments: _first(arguments, "to")),
    ((exp.Predicate, exp.Not, exp.Boolean, exp.LogicalAnd, exp.LogicalOr), _always(types.BOOLEAN)),
    ((exp.Count, exp.CountIf, exp.ApproxDistinct, exp.RowNumber, exp.Rank, exp.DenseRank), _always(types.INTEGER)),
    ((exp.Ntile, exp.Length, exp.DateDiff, exp.TimestampDiff, exp.DatetimeDiff), _always(types.INTEGER)),
    ((exp.Year, exp.Quarter, exp.Month, exp.Week, exp.Day, exp.Hour, exp.ArraySize), _always(types.INTEGER)),
    ((exp.TimeToUnix, exp.Ln, exp.Log, exp.Sqrt, exp.Pow, exp.Exp, exp.Stddev, exp.Variance), _always(types.NUMBER)),
    ((exp.Lower, exp.Upper), _recased),
    ((exp.MD5,), _always(types.WORDS)),
    ((exp.Initcap, exp.Hex, exp.LowerHex, "to_hex", exp.TimeToStr, exp.ToChar, exp.ConcatWs), _always(types.TEXT)),
    ((exp.GroupConcat, exp.SplitPart, exp.RegexpReplace), _always(types.TEXT)),
    ((exp.JSONBExtractScalar, exp.Dayname, exp.Monthname, "printf", "tostring"), _always(types.TEXT)),
    (("lowerutf8", "upperutf8", exp.ArrayToString, exp.Format), _always(types.TEXT)),
    ((exp.StrPosition, exp.DayOfWeek, exp.DayOfWeekIso, exp.DayOfMonth, exp.DayOfYear), _always(types.INTEGER)),
    ((exp.WeekOfYear, exp.Minute, exp.FarmFingerprint, "yearweek", "isoyear", *_INTEGER_CALLS), _always(types.INTEGER)),
    ((exp.PercentRank, exp.CumeDist, exp.Corr, exp.Rand, exp.Sign, exp.ToNumber, exp.ToDouble), _always(types.NUMBER)),
    (("tofloat32", "tofloat64", "todecimal32", "todecimal64", "todecimal128"), _always(types.DECIMAL)),
    ((exp.Date, "todate", "todate32"), _always(types.DATE)),
    ((exp.Timestamp, exp.TimestampFromParts, "todatetime", "todatetime64"), _always(types.TIMESTAMP)),
    ((exp.ConvertTimezone, "parsedatetimebesteffort"), _always(types.TIMESTAMP)),
    (("json_each", "jsonb_each"), _always("struct<key text, value json>")),
    (("json_each_text", "jsonb_each_text"), _always("struct<key text, value text>")),
    ((exp.CurrentDate, exp.StrToDate, exp.DateFromParts, exp.LastDay), _always(types.DATE)),
    ((exp.CurrentTimestamp, exp.StrToTime, exp.UnixToTime), _always(types.TIMESTAMP)),
    ((exp.Interval,), _always(types.INTERVAL)),
    ((exp.Split,), _always("array<text>")),
    ((exp.StringToArray, exp.RegexpSplit), _always("array<text>")),
    (("age", exp.ToDays), _always(types.INTERVAL)),
    ((exp.Add, exp.Sub, exp.Mul, exp.Mod), _arithmetic),
    ((exp.Sum, exp.Avg, exp.Div, exp.SafeDivide), _float_or_numeric),
    ((exp.Round, exp.Floor, exp.Ceil, exp.IntDiv, exp.Median), _numeric),
    (("sumif", "avgif", exp.Quantile, exp.Trunc), _numeric),
    ((exp.Min, exp.Max, exp.AnyValue, exp.ArgMax, exp.ArgMin, exp.Abs, exp.Neg, exp.Collate), _same),
    ((exp.Lag, exp.Lead), _shifted),
    ((exp.FirstValue, exp.LastValue, exp.NthValue, exp.First, exp.Last), _same),
    ((exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.Order, exp.Limit), _same),
    ((exp.Distinct,), lambda arguments: _first(arguments, "expressions")),
    ((exp.Greatest, exp.Least), _branches("this", "expressions")),
    ((exp.Coalesce,), _same),  # only SQL Server's ISNULL comes here
    ((exp.DPipe, exp.Concat), _textual),
    ((exp.Trim, exp.Substring, exp.Left, exp.Right, exp.Replace, exp.Pad, exp.Reverse), _of_text),
    ((exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc, exp.DateBin, exp.TsOrDsAdd, exp.AddMonths), _truncated),
    ((exp.DateAdd, exp.DateSub, exp.TimestampAdd, exp.TimestampSub, exp.DatetimeAdd, exp.DatetimeSub), _moment),
    ((exp.AtTimeZone,), _in_other_zone),
    ((exp.Array,), _array_of("expressions")),
    ((exp.ArrayAgg,), _array_of("this")),
    ((exp.Explode,), lambda arguments: types.element_of(_first(arguments))),
]


_AS_SQLGLOT_SAYS = {
    **dict.fromkeys((exp.DType.VARCHAR, exp.DType.TEXT), types.TEXT),
    **dict.fromkeys((*exp.DataType.INTEGER_TYPES, *exp.DataType.REAL_TYPES), types.NUMBER),
    **dict.fromkeys((exp.DType.DATE, exp.DType.DATETIME, exp.DType.TIMESTAMP, exp.DType.TIMESTAMPTZ), types.MOMENT),
    exp.DType.BOOLEAN: types.BOOLEAN,
    exp.DType.INTERVAL: types.INTERVAL,
}
"""Only the family is taken from its tables, which are rough about the rest."""
_SQLGLOT_IS_UNSURE = (exp.Repeat, exp.Overlay, exp.Decode, exp.Encode, exp.SHA, exp.SHA2, exp.Uuid, exp.PercentileCont)
"""Its tables give these one type, and in some warehouse the result depends on the operands, or is bytes."""


@cache
def _rule(operation: Operation, dialect: Dialect) -> Rule | None:
    """The warehouse's own row comes first, then our rules, then sqlglot's tables."""
    if finer := dialect.returns.get(operation if isinstance(operation, str) else operation.__name__):
        return _always(finer)
    for operations, rule in _RULES:
        if _is_among(operation, operations):
            return rule
    if isinstance(operation, str) or not issubclass(operation, exp.Func) or operation in _SQLGLOT_IS_UNSURE:
        return None
    returns = grammar(dialect.name).EXPRESSION_METADATA.get(operation, {}).get("returns")
    is_plain = isinstance(returns, exp.DType) and not issubclass(operation, exp.AggFunc)
    return _always(_AS_SQLGLOT_SAYS[returns]) if is_plain and returns in _AS_SQLGLOT_SAYS else None


def _declared(schema: exp.Expr) -> str | None:
    """Spark's schema for `from_json`: a type, or a list of fields."""
    if not schema.is_string or not re.match(r"\s*[`\w]", schema.name):
        return None
    return schema.name if re.match(r"\s*\w+\s*<", schema.name) else f"struct<{schema.name}>"


def infer_type(operation: Operation, node: exp.Expr, arguments: Arguments, dialect: Dialect) -> str | None:
    if operation is exp.Sub and dialect.subtracts_timestamps:
        if kind_of(_first(arguments)) == kind_of(_first(arguments, "expression")) == types.TIMESTAMP:
            return types.INTERVAL
    elif operation is exp.TimeToStr and dialect.formats_with_strftime and (form := node.args["format"]).is_string:
        return types.TEXT if _CASTABLE_FORMAT.fullmatch(form.name) else types.WORDS
    if dialect.truncates_to_timestamps and operation in (exp.DateTrunc, exp.TimestampTrunc):
        return types.TIMESTAMP if family_of(_first(arguments)) == types.TIMESTAMP else None
    if operation is exp.Bracket:
        is_element = len(node.expressions) == 1 and not isinstance(node.expressions[0], exp.Slice)
        return types.element_of(_first(arguments)) if is_element else None
    if operation is exp.Extract and node.args.get("date_part") and "date_part" in dialect.returns:
        return dialect.returns["date_part"]
    if operation is exp.Extract:  # BigQuery extracts dates and times too
        return None if node.name.lower() in ("date", "time", "datetime") else types.NUMBER
    if operation is exp.JSONExtractScalar:  # DuckDB gives a list for a wildcard, or for several paths
        path = node.expression
        is_one = isinstance(path, exp.JSONPath) and not path.find(exp.JSONPathWildcard, exp.JSONPathRecursive)
        return types.TEXT if is_one else None
    if operation is exp.FromJson:
        return _declared(node.expression)
    if operation is exp.Array and any(isinstance(item, exp.Comprehension) for item in node.expressions):
        return types.ARRAY
    rule = _rule(operation, dialect)
    return rule(arguments) if rule else None
