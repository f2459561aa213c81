"""Operations that a warehouse refuses for their operands' types, whatever the data.

A warehouse that casts at run time is not listed for that operation: there a retype `changes`, as it may well work.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from sqlglot import exp

from dbt_reach.column_types import BOOLEAN, LITERAL, NUMBER, TEXT, TIMESTAMP, family_of
from dbt_reach.sql.type_inference import Arguments
from dbt_reach.sql.values import Value

if TYPE_CHECKING:
    from dbt_reach.sql.binder import Binder

_STRICT = frozenset({"postgres", "materialize", "risingwave", "bigquery", "trino", "presto", "athena"})
_STRICT_AND_DUCKDB = _STRICT | {"duckdb"}
_MOST = _STRICT_AND_DUCKDB | {"clickhouse"}
_TSQL = frozenset({"tsql", "fabric"})

Test = Callable[[Arguments], Sequence[Value]]
"""Gives the operands at fault."""


class _Rule(NamedTuple):
    operations: tuple[type, ...]
    dialects: frozenset[str]
    test: Test


def _family(value: Value) -> str | None:
    return None if value.type == LITERAL else family_of(value.type)


def _operands(arguments: Arguments, keys: Sequence[str]) -> list[Value]:
    return [value for key in keys for value in arguments.get(key, ())]


def _refuses(*families: str, keys: Sequence[str] = ("this",)) -> Test:
    return lambda arguments: [value for value in _operands(arguments, keys) if _family(value) in families]


def _mixes(one: str, *others: str, keys: Sequence[str] = ("this", "expression", "expressions", "low", "high")) -> Test:
    def test(arguments: Arguments) -> list[Value]:
        operands = {_family(value): value for value in _operands(arguments, keys)}
        other = next((family for family in others if family in operands), None)
        return [operands[one], operands[other]] if other and one in operands else []

    return test


_BOTH = ("this", "expression")
_BRANCHES = ("results", "true", "false")
_ORDERING = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_EQUALITY = (exp.EQ, exp.NEQ, exp.In, exp.NullSafeEQ, exp.NullSafeNEQ)
_COALESCING = (exp.Coalesce, exp.Greatest, exp.Least)
_STATISTICS = (exp.Avg, exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance, exp.VariancePop)
_MATHS = (exp.Round, exp.Abs, exp.Floor, exp.Ceil, exp.Sqrt, exp.Ln, exp.Neg, exp.Pow)
_TEXT_FUNCTIONS = (
    exp.Lower,
    exp.Upper,
    exp.Trim,
    exp.Length,
    exp.Substring,
    exp.Like,
    exp.ILike,
    exp.Replace,
    exp.Left,
    exp.Right,
    exp.SplitPart,
    exp.RegexpReplace,
    exp.StartsWith,
)
_DATE_FUNCTIONS = (exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc, exp.LastDay)
_DATE_PARTS = (exp.Year, exp.Quarter, exp.Month, exp.Week, exp.Day, exp.Hour)

_RULES = [
    _Rule((exp.Sum, *_STATISTICS), _MOST | _TSQL, _refuses(TEXT)),
    _Rule((exp.Sum,), _MOST | _TSQL | {"snowflake", "redshift"}, _refuses(TIMESTAMP)),
    _Rule((exp.Sum,), _STRICT | {"redshift", "databricks", "spark"}, _refuses(BOOLEAN)),
    _Rule(_STATISTICS, _STRICT_AND_DUCKDB | {"redshift", "databricks", "spark"}, _refuses(BOOLEAN)),
    _Rule(_MATHS, _MOST, _refuses(TEXT, TIMESTAMP)),
    _Rule((exp.Add, exp.Sub), _MOST, _refuses(TEXT, keys=_BOTH)),
    _Rule((exp.Mul, exp.Div, exp.Mod), _MOST, _refuses(TEXT, TIMESTAMP, keys=_BOTH)),
    _Rule((exp.Add, exp.Sub, exp.Mul, exp.Div), _STRICT_AND_DUCKDB, _refuses(BOOLEAN, keys=_BOTH)),
    _Rule(_ORDERING, _MOST, _mixes(TEXT, NUMBER)),
    _Rule(_ORDERING, _STRICT_AND_DUCKDB, _mixes(TIMESTAMP, TEXT, NUMBER)),
    _Rule(_EQUALITY, _STRICT, _mixes(TEXT, NUMBER, TIMESTAMP, BOOLEAN)),
    _Rule(_EQUALITY, _STRICT, _mixes(NUMBER, TIMESTAMP, BOOLEAN)),
    _Rule(_COALESCING, _MOST, _mixes(TEXT, NUMBER, TIMESTAMP)),
    _Rule(_COALESCING, _STRICT_AND_DUCKDB, _mixes(NUMBER, TIMESTAMP)),
    _Rule(_COALESCING, _STRICT, _mixes(BOOLEAN, TEXT, NUMBER)),
    _Rule((exp.Case, exp.If), _STRICT_AND_DUCKDB, _mixes(TEXT, NUMBER, TIMESTAMP, keys=_BRANCHES)),
    _Rule((exp.SetOperation,), _STRICT, _mixes(TEXT, NUMBER, TIMESTAMP, BOOLEAN, keys=_BRANCHES)),
    _Rule((exp.SetOperation, exp.Case), _STRICT, _mixes(NUMBER, TIMESTAMP, BOOLEAN, keys=_BRANCHES)),
    _Rule((exp.Where, exp.Connector, exp.Not), _STRICT, _refuses(TEXT, NUMBER, TIMESTAMP)),
    _Rule(_TEXT_FUNCTIONS, _STRICT_AND_DUCKDB, _refuses(NUMBER, TIMESTAMP, BOOLEAN)),
    _Rule(_DATE_FUNCTIONS, _MOST | {"snowflake", "redshift"}, _refuses(TEXT, NUMBER, BOOLEAN)),
    _Rule(_DATE_PARTS, _MOST, _refuses(TEXT, BOOLEAN)),
    _Rule((exp.Extract,), _MOST | {"snowflake", "redshift"}, _refuses(TEXT, NUMBER, BOOLEAN, keys=("expression",))),
    _Rule((exp.DateDiff, exp.TimestampDiff), _STRICT_AND_DUCKDB, _refuses(TEXT, NUMBER, keys=_BOTH)),
    _Rule((exp.TimeToStr,), frozenset({"duckdb"}), _refuses(NUMBER, BOOLEAN)),
]


@cache
def _tests(operation: type, dialect: str) -> list[Test]:
    return [rule.test for rule in _RULES if dialect in rule.dialects and issubclass(operation, rule.operations)]


def check_types(node: exp.Expr, arguments: Arguments, binder: Binder) -> None:
    operation: type = type(node)
    for test in _tests(operation, binder.dialect.name):
        if operands := test(arguments):
            inputs = frozenset(input for value in operands for input in value.sources)
            found = " and ".join(dict.fromkeys(str(_family(value)) for value in operands))
            name = _SYMBOLS.get(operation, node.key.upper())
            binder.fault("type", f"{name} {found}", inputs, f"{name} cannot take {found}")


_SYMBOLS: dict[type, str] = {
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
    exp.DateTrunc: "DATE_TRUNC",
    exp.TimestampTrunc: "DATE_TRUNC",
}
