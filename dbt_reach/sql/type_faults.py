"""Operations that a warehouse refuses for their operands' types, whatever the data.

A warehouse that casts at run time is not listed for that operation: there a retype `changes`, as it may well work.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

from sqlglot import exp

from dbt_reach.core import column_types as types
from dbt_reach.core.column_types import ARRAY, BOOLEAN, JSON, NUMBER, SCALARS, TEXT, TIMESTAMP, family_of, kind_of
from dbt_reach.core.graph import FaultKind
from dbt_reach.sql.type_inference import Arguments, Operation, is_among
from dbt_reach.sql.values import Value

if TYPE_CHECKING:
    from dbt_reach.sql.binder import Binder

_DUCKDB, _CLICKHOUSE, _BIGQUERY = {"duckdb"}, {"clickhouse"}, {"bigquery"}
_SNOWFLAKE, _REDSHIFT = {"snowflake"}, {"redshift"}
_POSTGRES = {"postgres", "materialize", "risingwave"}
_TRINO = {"trino", "presto", "athena"}
_SPARK = {"spark", "databricks"}
_TSQL = {"tsql", "fabric"}
_STRICT = _POSTGRES | _TRINO | _BIGQUERY
_TYPED = _STRICT | _DUCKDB | _CLICKHOUSE

Test = Callable[[Arguments], Sequence[Value]]
"""Gives the operands at fault."""


class _Rule(NamedTuple):
    operations: tuple[Operation, ...]
    dialects: set[str]
    test: Test


def _family(value: Value) -> str | None:
    """A constant text is left out, since most warehouses read it as whatever its place asks for."""
    family = family_of(value.type)
    return None if family == TEXT and (kind_of(value.type) == types.LITERAL or not value.sources) else family


def _operands(arguments: Arguments, keys: Sequence[str]) -> list[Value]:
    return [value for key in keys for value in arguments.get(key, ())]


def _refuses(*families: str, keys: Sequence[str] = ("this",)) -> Test:
    return lambda arguments: [value for value in _operands(arguments, keys) if _family(value) in families]


_BOTH = ("this", "expression")
_PEERS = (*_BOTH, "expressions", "query", "results")


def _keeps_apart(*families: str, but: tuple[str, ...] = ()) -> Test:
    """No two of these families go together, but for one pair."""

    def test(arguments: Arguments) -> Sequence[Value]:
        found = {family: value for value in _operands(arguments, _PEERS) if (family := _family(value)) in families}
        pairs = (pair for pair in combinations(found, 2) if set(pair) != set(but))
        return [found[family] for family in next(pairs, ())]

    return test


def _refuses_pair(left: Sequence[str], right: Sequence[str]) -> Test:
    """By kind, where dates and timestamps or integers and decimals behave differently."""

    def test(arguments: Arguments) -> Sequence[Value]:
        (one,), (other,) = arguments["this"], arguments["expression"]
        is_refused = kind_of(one.type) in left and kind_of(other.type) in right
        return (one, other) if is_refused and _family(one) and _family(other) else ()

    return test


def _words_among(*families: str) -> Test:
    """Words that would have to be cast to one of these families."""

    def test(arguments: Arguments) -> Sequence[Value]:
        operands = _operands(arguments, _PEERS)
        words = [value for value in operands if types.holds_words(value.type)]
        other = next((value for value in operands if _family(value) in families), None) if words else None
        return (other, words[0]) if other else ()

    return test


def _words(arguments: Arguments) -> Sequence[Value]:
    return [value for value in arguments["this"] if types.holds_words(value.type)]


def _with_subquery(test: Test) -> Test:
    return lambda arguments: test(arguments) if "query" in arguments else ()


_DUCKDB_ALIKE = _keeps_apart(*SCALARS, ARRAY, but=(NUMBER, BOOLEAN))
_NUMBERS = (types.INTEGER, types.DECIMAL, NUMBER)
_MOMENTS = (types.DATE, TIMESTAMP, types.MOMENT)

_SUMS = (exp.Sum, "sumif")
_MEANS = (exp.Avg, "avgif", exp.Quantile)
_SPREADS = (exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance, exp.VariancePop)
_MATHS = (exp.Round, exp.Abs, exp.Floor, exp.Ceil, exp.Sqrt, exp.Ln, exp.Exp, exp.Sign, exp.Neg, exp.Pow)
_SCALING = (exp.Mul, exp.Div, exp.Mod)
_ORDERING = (exp.GT, exp.GTE, exp.LT, exp.LTE)
_EQUALITY = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ)
_CHOICES = (exp.Case, exp.Coalesce)
_EXTREMES = (exp.Greatest, exp.Least)
_STACKS = (exp.SetOperation, "unpivot")
_ALIKE = (*_ORDERING, *_EQUALITY, exp.In, *_CHOICES, *_EXTREMES, *_STACKS)
_OF_TEXT = (
    *(exp.Lower, exp.Upper, exp.Initcap, exp.Trim, exp.Substring, exp.Left, exp.Right, exp.Pad, exp.Replace),
    *(exp.Like, exp.ILike, exp.StartsWith, exp.EndsWith, exp.SplitPart, exp.Split, exp.StringToArray),
    *(exp.RegexpReplace, exp.RegexpExtract, exp.RegexpLike, "lowerutf8", "upperutf8", "regexp_matches"),
)
_OF_TEXT_OR_ARRAY = (exp.Length, exp.Reverse, exp.StrPosition, exp.MD5)
_PARSERS = (exp.StrToTime, exp.StrToDate, "parsedatetimebesteffort", "toint64ornull", "tofloat64ornull")
_OF_MOMENT = (
    *(exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc, exp.LastDay),
    *(exp.Year, exp.Quarter, exp.Month, exp.Week, exp.Day, exp.Hour),
    *("toyear", "toquarter", "tomonth", "todayofmonth", "tohour", "toyyyymm", "toyyyymmdd"),
)
_DIFFERENCES = (exp.DateDiff, exp.TimestampDiff, exp.DatetimeDiff)
_OF_ARRAY = (exp.Explode, exp.ArrayContains)
_OF_LIST = (
    *(exp.ArrayAppend, exp.ArrayPrepend, exp.ArraySort, exp.ArrayDistinct, exp.ArrayFilter, exp.Transform),
    *(exp.ArrayMin, exp.ArrayMax, exp.Flatten),
    *("list_sum", "list_avg", "list_unique", "list_position", "list_reverse", "list_aggregate"),
)
_OF_LISTS = (exp.ArrayConcat, exp.ArrayIntersect, "list_has_all")
_NOT_MOMENTS = (TEXT, NUMBER, BOOLEAN, ARRAY, JSON)
_NOT_NUMBERS = (TEXT, TIMESTAMP, ARRAY, JSON)

_RULES = [
    _Rule((*_SUMS, *_SPREADS, *_MATHS), _TYPED, _refuses(*_NOT_NUMBERS)),
    _Rule(_MEANS, _TYPED - _DUCKDB, _refuses(TEXT, JSON)),
    _Rule((exp.Avg,), _DUCKDB | _TSQL, _refuses(TEXT, BOOLEAN, JSON)),
    _Rule((exp.Avg,), _STRICT, _refuses(TIMESTAMP, BOOLEAN)),
    _Rule((exp.Sum, *_SPREADS), _TSQL, _refuses(TEXT, TIMESTAMP)),
    _Rule((exp.Sum,), _SNOWFLAKE | _REDSHIFT, _refuses(TIMESTAMP)),
    _Rule((exp.Sum, exp.Avg), _STRICT | _SPARK | _REDSHIFT, _refuses(BOOLEAN, ARRAY)),
    _Rule((*_SPREADS, *_MATHS), _STRICT | _DUCKDB | _SPARK, _refuses(BOOLEAN, ARRAY)),
    _Rule((*_SPREADS, *_MATHS, exp.Median), _SPARK, _refuses(TIMESTAMP)),
    _Rule((exp.Min, exp.Max), {"postgres"}, _refuses(BOOLEAN)),
    _Rule((exp.LogicalAnd, exp.LogicalOr), _STRICT | _DUCKDB | _SPARK, _refuses(NUMBER, TIMESTAMP)),
    _Rule((exp.LogicalAnd, exp.LogicalOr), _STRICT | _DUCKDB, _refuses(TEXT)),
    _Rule((exp.CountIf,), _BIGQUERY | _TRINO | _DUCKDB | _SPARK, _refuses(TIMESTAMP, ARRAY)),
    _Rule((exp.GroupConcat,), _POSTGRES | _BIGQUERY, _refuses(NUMBER, TIMESTAMP, BOOLEAN)),
    _Rule((exp.Add, exp.Mul, exp.Div), _TYPED - _CLICKHOUSE, _refuses(TEXT, JSON, keys=_BOTH)),
    _Rule((exp.Mod,), _TYPED - _POSTGRES, _refuses(TEXT, keys=_BOTH)),  # `text % text` is a test of similarity there
    _Rule((exp.Mod,), _STRICT | _DUCKDB | _SPARK, _refuses(TIMESTAMP, keys=_BOTH)),
    _Rule((exp.Sub,), _TYPED - _CLICKHOUSE, _refuses(TEXT)),
    _Rule(_SCALING, _CLICKHOUSE, _refuses(TEXT, keys=_BOTH)),
    _Rule((exp.Add, exp.Sub), _TYPED, _refuses_pair((*_NUMBERS, *_MOMENTS, TEXT), [TEXT])),
    _Rule((exp.Add, exp.Sub), _TYPED, _refuses_pair([TEXT], (*_NUMBERS, *_MOMENTS))),
    _Rule((exp.Mul, exp.Div), _TYPED | _SPARK | _SNOWFLAKE, _refuses(TIMESTAMP, keys=_BOTH)),
    _Rule((exp.Add, exp.Sub, *_SCALING), _STRICT | _DUCKDB | _SPARK, _refuses(BOOLEAN, keys=_BOTH)),
    _Rule((exp.Add, exp.Sub), _POSTGRES | _TRINO | _DUCKDB | _SPARK, _refuses_pair([TIMESTAMP], _NUMBERS)),
    _Rule((exp.Add, exp.Sub), _POSTGRES | _DUCKDB | _SPARK, _refuses_pair(_MOMENTS, [types.DECIMAL])),
    _Rule((exp.Add, exp.Sub), _POSTGRES | _TRINO | _DUCKDB | _SPARK, _refuses_pair(_NUMBERS, [TIMESTAMP])),
    _Rule((exp.Add, exp.Sub), _TYPED | _SPARK, _refuses_pair((*_NUMBERS, ARRAY), [types.INTERVAL])),
    _Rule((exp.Add,), _TYPED | _SPARK, _refuses_pair(_MOMENTS, _MOMENTS)),
    _Rule((exp.Sub,), _TYPED | _SPARK, _refuses_pair(_NUMBERS, _MOMENTS)),
    _Rule(_ALIKE, _STRICT, _keeps_apart(*SCALARS, ARRAY, JSON)),
    _Rule((*_ORDERING, *_CHOICES, *_EXTREMES, "unpivot"), _DUCKDB, _DUCKDB_ALIKE),
    _Rule((exp.In,), _DUCKDB, _with_subquery(_DUCKDB_ALIKE)),
    _Rule((*_ORDERING, *_EQUALITY, *_EXTREMES), _CLICKHOUSE, _keeps_apart(TEXT, NUMBER, ARRAY)),
    _Rule((*_ORDERING, *_EQUALITY), _CLICKHOUSE, _keeps_apart(TEXT, TIMESTAMP, ARRAY)),
    _Rule(_ALIKE, _SPARK, _keeps_apart(NUMBER, TIMESTAMP, BOOLEAN, ARRAY, but=(NUMBER, BOOLEAN))),
    _Rule((*_CHOICES, *_STACKS), _SPARK, _keeps_apart(NUMBER, BOOLEAN)),
    _Rule(_ALIKE, _SPARK, _keeps_apart(TEXT, ARRAY)),
    # These fail on the first row, whatever it holds.
    _Rule((*_ORDERING, *_EQUALITY), _TYPED | _SNOWFLAKE | _TSQL, _words_among(NUMBER, TIMESTAMP, BOOLEAN)),
    _Rule(_CHOICES, _STRICT, _words_among(NUMBER, TIMESTAMP, BOOLEAN)),
    _Rule((exp.Where, "cast to number", "cast to boolean", "cast to timestamp"), _DUCKDB | _SNOWFLAKE | _TRINO, _words),
    _Rule((exp.PercentileCont,), _DUCKDB, _refuses(TEXT, BOOLEAN, ARRAY, JSON)),
    _Rule((exp.IntDiv, exp.Corr), _DUCKDB, _refuses(TEXT, TIMESTAMP, ARRAY, BOOLEAN, JSON, keys=_BOTH)),
    _Rule((exp.Dayname, exp.Monthname, exp.DayOfWeekIso), _DUCKDB, _refuses(*_NOT_MOMENTS)),
    _Rule(
        (*_ORDERING, *_CHOICES, *_EXTREMES),
        _STRICT | _DUCKDB,
        _keeps_apart(types.INTERVAL, *SCALARS, ARRAY, but=(NUMBER, BOOLEAN)),
    ),
    _Rule(
        (exp.Round, exp.Floor, exp.Ceil, exp.Sqrt, exp.Ln, exp.Exp, exp.Pow, *_SPREADS),
        _STRICT | _DUCKDB,
        _refuses(types.INTERVAL),
    ),
    _Rule((*_OF_TEXT, *_OF_TEXT_OR_ARRAY, *_PARSERS, *_OF_ARRAY), _STRICT | _DUCKDB, _refuses(types.INTERVAL)),
    _Rule(
        (exp.Sum, exp.Abs, exp.Sign, exp.Mod, exp.Corr, exp.TimeToStr, *_DIFFERENCES),
        _DUCKDB,
        _refuses(types.INTERVAL, keys=_BOTH),
    ),
    _Rule((exp.Add, exp.Sub), _STRICT | _DUCKDB, _refuses_pair([types.INTERVAL], _NUMBERS)),
    _Rule(("cast to number",), _STRICT | _DUCKDB, _refuses(types.INTERVAL)),
    _Rule((exp.Where,), _STRICT, _refuses(TEXT, NUMBER, TIMESTAMP, ARRAY, JSON)),
    _Rule((exp.Where,), _SPARK, _refuses(NUMBER, TIMESTAMP, ARRAY)),
    _Rule((exp.Where,), _CLICKHOUSE, _refuses(TEXT, TIMESTAMP, ARRAY)),
    _Rule((*_OF_TEXT, *_OF_TEXT_OR_ARRAY, *_PARSERS), _TYPED, _refuses(NUMBER, TIMESTAMP, BOOLEAN)),
    _Rule(_OF_TEXT, _POSTGRES | _DUCKDB | _BIGQUERY | _SPARK, _refuses(ARRAY)),
    _Rule((*_OF_TEXT, *_OF_TEXT_OR_ARRAY), _POSTGRES | _BIGQUERY, _refuses(JSON)),
    _Rule((exp.DPipe,), _TRINO, _refuses_pair([TEXT], (*_NUMBERS, *_MOMENTS, BOOLEAN))),
    _Rule(_OF_MOMENT, _TYPED | _SNOWFLAKE, _refuses(TEXT, NUMBER, BOOLEAN, ARRAY)),
    _Rule(_OF_MOMENT, _SPARK, _refuses(NUMBER, BOOLEAN, ARRAY)),
    _Rule((exp.TimestampTrunc,), _REDSHIFT, _refuses(TEXT, NUMBER, BOOLEAN)),
    _Rule((exp.DayOfWeek, exp.TimeToUnix, exp.AtTimeZone, "age"), _STRICT | _DUCKDB, _refuses(*_NOT_MOMENTS)),
    _Rule((exp.Extract,), _TYPED | _SNOWFLAKE | _REDSHIFT, _refuses(TEXT, NUMBER, BOOLEAN, keys=("expression",))),
    _Rule((exp.Extract,), _SPARK, _refuses(NUMBER, BOOLEAN, keys=("expression",))),
    _Rule(("date_part", "datepart"), _DUCKDB, _refuses(*_NOT_MOMENTS, keys=("second",))),
    _Rule(_DIFFERENCES, _TYPED, _refuses(*_NOT_MOMENTS, keys=_BOTH)),
    _Rule(_DIFFERENCES, _SPARK, _refuses(NUMBER, BOOLEAN, keys=_BOTH)),
    _Rule((exp.TimeToStr,), _DUCKDB, _refuses(*_NOT_MOMENTS)),
    _Rule((exp.TimeToStr,), _CLICKHOUSE, _refuses(TEXT, ARRAY)),
    _Rule((exp.TimeToStr, exp.ToChar), _POSTGRES, _refuses(TEXT, BOOLEAN)),
    _Rule((exp.UnixToTime,), _POSTGRES | _DUCKDB | _BIGQUERY, _refuses(TEXT, TIMESTAMP, BOOLEAN)),
    _Rule(_OF_ARRAY, _TYPED | _SPARK, _refuses(NUMBER, TIMESTAMP, BOOLEAN, TEXT)),
    _Rule(_OF_LIST, _DUCKDB, _refuses(*SCALARS)),
    _Rule(_OF_LISTS, _DUCKDB, _refuses(*SCALARS, keys=("this", "expressions"))),
    _Rule((exp.Comprehension,), _DUCKDB, _refuses(*SCALARS, keys=("iterator",))),
    _Rule((exp.ArraySize,), _TYPED - _CLICKHOUSE, _refuses(*SCALARS)),
    _Rule((exp.Bracket,), _STRICT | _DUCKDB | _CLICKHOUSE | _SPARK, _refuses(NUMBER, TIMESTAMP, BOOLEAN)),
    _Rule((exp.JSONExtract, exp.JSONExtractScalar), {"postgres"}, _refuses(*SCALARS)),
    _Rule(("cast to timestamp",), _STRICT | _DUCKDB, _refuses(NUMBER, BOOLEAN, ARRAY)),
    _Rule(("cast to number", "cast to boolean"), _STRICT | _DUCKDB, _refuses(TIMESTAMP, ARRAY)),
]

_SYMBOLS: dict[Operation, str] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.DPipe: "||",
    exp.Where: "a condition",
    exp.DateTrunc: "DATE_TRUNC",
    exp.TimestampTrunc: "DATE_TRUNC",
}


@cache
def _tests(operation: Operation, dialect: str) -> list[Test]:
    return [rule.test for rule in _RULES if dialect in rule.dialects and is_among(operation, rule.operations)]


def check_types(operation: Operation, arguments: Arguments, binder: Binder) -> None:
    for test in _tests(operation, binder.dialect.name):
        if operands := test(arguments):
            inputs = frozenset(input for value in operands for input in value.sources)
            found = " and ".join(dict.fromkeys(str(family_of(value.type)) for value in operands))
            name = _SYMBOLS.get(operation) or (operation if isinstance(operation, str) else operation.__name__).upper()
            binder.fault(FaultKind.TYPE, f"{name} {found}", inputs, f"{name} cannot take {found}")
            return
