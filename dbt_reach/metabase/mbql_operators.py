"""MBQL's operators as portable SQL.

The SQL is never run. It has to read the same columns in the same roles, and to fail where a column's new type would
fail the real query. Any operator for which the type does not matter is a plain call, `mbql_<name>(...)`.
"""

import re

from dbt_reach.core.graph import Unanalysable
from dbt_reach.sql.masking import Masks

AGGREGATES = {
    "avg": "avg({})",
    "count": "count({})",
    "count-where": "count({})",
    "cum-count": "sum(count({})) over ()",
    "cum-sum": "sum(sum({})) over ()",
    "distinct": "count(distinct {})",
    "distinct-where": "count(distinct {})",
    "max": "max({})",
    "median": "median({})",
    "min": "min({})",
    "percentile": "median({})",
    "share": "avg({})",
    "stddev": "stddev({})",
    "sum": "sum({})",
    "sum-where": "sum({})",
    "var": "variance({})",
}
RESULT_NAMES = {
    "count-where": "count_where",
    "cum-count": "count",
    "cum-sum": "sum",
    "distinct": "count",
    "distinct-where": "distinct_where",
}
"""What an aggregate's column is called, where that is not the operator's name."""

_INFIX = {"and": "and", "or": "or", "+": "+", "-": "-", "*": "*"}
_COMPARISONS = {"=": "=", "in": "=", "!=": "<>", "not-in": "<>", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
_DATE_PARTS = ("year", "quarter", "month", "week", "day", "day-of-week", "hour", "minute", "second")
_ON_FIRST_ARGUMENT = {
    "not": "(not {})",
    "is-null": "({} is null)",
    "not-null": "({} is not null)",
    "value": "{}",
    "offset": "lag({}) over ()",
    "integer": "cast({} as bigint)",
    "float": "cast({} as double)",
    "text": "cast({} as text)",
    "temporal-extract": "extract(day from {})",
    **{f"get-{part}": "extract(day from {})" for part in _DATE_PARTS},
    **{name: f"{name}({{}})" for name in ("abs", "ceil", "floor", "round", "sqrt", "exp", "log")},
    **{name: f"{name}({{}})" for name in ("length", "lower", "upper", "trim", "ltrim", "rtrim")},
}
_FIRST_ARGUMENT_NEEDS = {
    **dict.fromkeys(("contains", "does-not-contain", "starts-with", "ends-with"), "({} like 'x')"),
    **dict.fromkeys(("substring", "replace", "regex-match-first", "split-part"), "lower({})"),
    **dict.fromkeys(("host", "domain", "subdomain", "path"), "lower({})"),
    **dict.fromkeys(("time-interval", "relative-time-interval", "during"), "date_trunc('day', {})"),
    **dict.fromkeys(("datetime-add", "datetime-subtract", "datetime-diff"), "date_trunc('day', {})"),
    "power": "abs({})",
}
_PLAIN = frozenset(
    {"absolute-datetime", "collate", "concat", "convert-timezone", "date", "datetime", "day-name", "inside", "interval"}
    | {"is-empty", "month-name", "not-empty", "now", "quarter-name", "relative-datetime", "time", "today"}
)


def literal(value: object, masks: Masks) -> str:
    """A value of the same type, since filter values stay out of the snapshot."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return masks.number(value)
    if isinstance(value, str):
        return masks.string(value)
    raise Unanalysable("its query is malformed: a value was expected")


def call(operator: str, args: list[str]) -> str:
    if operator in _PLAIN:
        return _plain(operator, args)
    match args:
        case [first, *rest] if operator == "/":  # Metabase divides as floats
            return f"({' / '.join([f'cast({first} as double)', *rest])})"
        case [_, *_] if operator in _INFIX:
            return f"({f' {operator} '.join(args)})"
        case [first, _, *_] if operator in _COMPARISONS:
            return f"({' or '.join(f'{first} {_COMPARISONS[operator]} {other}' for other in dict.fromkeys(args[1:]))})"
        case [value, low, high] if operator == "between":
            return f"({value} between {low} and {high})"
        case [_, *_] if operator == "coalesce":
            return f"coalesce({', '.join(args)})"
        case [first, *_] if operator in _ON_FIRST_ARGUMENT:
            return _ON_FIRST_ARGUMENT[operator].format(first)
        case [first, *rest] if operator in _FIRST_ARGUMENT_NEEDS:
            return _plain(operator, [_FIRST_ARGUMENT_NEEDS[operator].format(first), *rest])
    raise Unanalysable(f"its {operator[:40]!r} clause is not understood")


def aggregate(operator: str, args: list[str], conditions: list[str]) -> str:
    """`conditions` are the filters of the metrics that the aggregate stands in."""
    if args and (operator.endswith("-where") or operator == "share"):
        *args, condition = args
        conditions = [*conditions, condition]
    if not conditions and not args and "count" in operator:
        return AGGREGATES[operator].format("*")
    value = args[0] if args else "1"
    return AGGREGATES[operator].format(
        f"case when {' and '.join(conditions)} then {value} end" if conditions else value
    )


def bucketed(column: str, options: dict[str, object]) -> str:
    if (unit := options.get("temporal-unit")) not in (None, "default"):
        name = re.sub("[^a-z]", "_", str(unit))
        # A unit such as `day-of-week` gives a number.
        return f"extract({name} from {column})" if "_of_" in name else f"date_trunc('{name}', {column})"
    # The width of a bin comes from the column's stored range.
    return f"floor({column})" if options.get("binning") else column


def _plain(operator: str, args: list[str]) -> str:
    return f"mbql_{operator.replace('-', '_')}({', '.join(args)})"
