"""What a warehouse refuses whatever the data: slips in the SQL, and operations on the wrong types.

The rows of `dialects.py` are made of these, and `sql/type_faults.py` applies the type rules. Where a warehouse casts
at run time it has no rule: there a retype `changes`, as it may well work.

An operation is the name of a sqlglot node (`Sum`), or in lower case a function that sqlglot does not know (`sumif`).
`Where` stands for any place that needs a condition, and `cast_to_<family>` for a cast, as in `cast_to_text`.
An operand is named by its key in the node (`this`, `expression`). Those of a lower-case function are `this` and
`second`. tests/sql/test_dialects.py checks that each node exists.
"""

from enum import Enum, auto
from typing import NamedTuple

from dbt_reach.core.column_types import (
    ARRAY,
    BOOLEAN,
    DATE,
    DECIMAL,
    INTEGER,
    INTERVAL,
    JSON,
    MOMENT,
    NUMBER,
    SCALARS,
    STRUCT,
    TEXT,
    TIMESTAMP,
)

FIRST = ("this",)
BOTH = ("this", "expression")


class Slip(Enum):
    """SQL that sqlglot reads in every dialect, and that some warehouses refuse."""

    UNFINISHED = auto()
    """`select a,, b`, `group by` with nothing after it, `a between 1 2`, a bracket left open."""
    CLAUSE_ORDER = auto()
    """`group by a where b`."""
    CLOSING_SEMICOLON = auto()
    """Where the adapter writes `create table t as (...)`."""
    COMMA_AFTER_SELECT_LIST = auto()
    COMMA_AFTER_CLAUSE = auto()
    """`group by a, order by a`."""
    COMMA_AFTER_LIST = auto()
    """`in (1, 2,)`."""
    COMMA_AFTER_CTES = auto()
    """The parser refuses this one, so it has to be helped past where the warehouse does not."""
    ADJACENT_STRINGS = auto()
    """`in ('a' 'b')`."""
    EMPTY_SELECT_LIST = auto()
    EMPTY_IN = auto()
    CTE_WITHOUT_AS = auto()
    REPEATED_CTE = auto()
    REPEATED_TABLE_ALIAS = auto()
    RESERVED_ALIAS = auto()
    """`from orders order`."""
    JOIN_WITHOUT_ON = auto()
    CROSS_JOIN_WITH_ON = auto()
    SORTED_ARM = auto()
    """`select a from t order by a union select ...`."""
    NESTED_AGGREGATE = auto()
    ORDER_OUTSIDE_DISTINCT = auto()
    """`select distinct a from t order by b`."""
    CONSTANT_ORDER = auto()
    """`order by 'name'`."""
    UNNAMED_SUBQUERY = auto()
    """`from (select ...)` with no alias."""
    PLUS_BEFORE_TIME = auto()
    """`a + + interval '1 day'`, where the second plus is a sign, which only a number takes."""
    ALIAS_IN_HAVING = auto()
    ALIAS_IN_EXPRESSION = auto()
    """`select a as x ... order by x + 1`, or so in GROUP BY."""

    # What other warehouses have
    BANG = auto()
    """`!a` for `not a`, which is how `a =! b` reads."""
    BARE_UNIT = auto()
    """`date_trunc(month, a)`."""
    FILTER_WITHOUT_WHERE = auto()
    FROM_FIRST = auto()
    NULL_TEST_WITHOUT_IS = auto()
    """`a not null`."""
    DISTINCT_IN_WINDOW = auto()
    DOUBLE_EQUALS = auto()
    GROUP_BY_ALL = auto()
    IGNORE_NULLS = auto()
    QUALIFY = auto()
    STAR_MODIFIERS = auto()
    """`* except (a)`."""
    UNQUOTED_INTERVAL = auto()
    """`interval 1 day`."""


ORDINARY_SLIPS = frozenset([Slip.UNFINISHED, Slip.CLAUSE_ORDER, Slip.NESTED_AGGREGATE])
STRAY_COMMAS = frozenset(
    [Slip.COMMA_AFTER_SELECT_LIST, Slip.COMMA_AFTER_CLAUSE, Slip.COMMA_AFTER_LIST, Slip.COMMA_AFTER_CTES]
)


class TakesNo(NamedTuple):
    """No operand may be of one of these families: `sum(status)`."""

    operations: str
    """Set apart by spaces."""
    families: tuple[str, ...]
    operands: tuple[str, ...] = FIRST


class KeepsApart(NamedTuple):
    """No two of these families go together: `coalesce(amount, status)`."""

    operations: str
    families: tuple[str, ...]
    but: tuple[str, ...] = ()
    """The one pair that does."""
    only_with: str | None = None
    """An operand without which the rule does not hold."""


class TakesNoPair(NamedTuple):
    """A left operand of one of these kinds with a right one of those: `created_at + 1`.

    Kinds are finer than families: they tell dates from timestamps, and integers from decimals.
    """

    operations: str
    left: tuple[str, ...]
    right: tuple[str, ...]


class TakesNoWords(NamedTuple):
    """Text that no cast can read, which fails on the first row: `id = 'urgent'`."""

    operations: str
    beside: tuple[str, ...] = ()
    """The families that another operand would have it cast to. Without any, the operation itself casts."""


class TakesNoFloat(NamedTuple):
    """An operand that is surely a floating-point number: `round(ratio, 2)`."""

    operations: str
    operands: tuple[str, ...] = FIRST
    only_with: str | None = None


class KeepsZonesApart(NamedTuple):
    """A point in time (BigQuery's TIMESTAMP) does not go with a reading of a clock (its DATETIME and DATE)."""

    operations: str


Refusal = TakesNoFloat | KeepsZonesApart | TakesNo | KeepsApart | TakesNoPair | TakesNoWords

NUMBERS = (INTEGER, DECIMAL, NUMBER)
MOMENTS = (DATE, TIMESTAMP, MOMENT)
NOT_MOMENTS = (TEXT, NUMBER, BOOLEAN, ARRAY, JSON)
NOT_TEXT = (NUMBER, TIMESTAMP, BOOLEAN)

SPREADS = "Stddev StddevPop StddevSamp Variance VariancePop"
MATHS = "Round Abs Floor Ceil Sqrt Ln Exp Sign Neg Pow"
ORDERING = "GT GTE LT LTE"
COMPARISONS = f"{ORDERING} EQ NEQ NullSafeEQ NullSafeNEQ"
CHOICES = "Case Coalesce"
EXTREMES = "Greatest Least"
STACKS = "SetOperation unpivot"
OF_PEERS = f"{COMPARISONS} In {CHOICES} {EXTREMES} {STACKS}"
OF_TEXT = (
    "Lower Upper Initcap Trim Substring Left Right Pad Replace Like ILike StartsWith EndsWith SplitPart Split "
    "StringToArray RegexpReplace RegexpExtract RegexpLike lowerutf8 upperutf8 regexp_matches"
)
OF_TEXT_OR_ARRAY = "Length Reverse StrPosition MD5"
PARSERS = "StrToTime StrToDate parsedatetimebesteffort toint64ornull tofloat64ornull"
OF_MOMENT = (
    "DateTrunc TimestampTrunc DatetimeTrunc LastDay Year Quarter Month Week Day Hour "
    "toyear toquarter tomonth todayofmonth tohour toyyyymm toyyyymmdd"
)
DIFFERENCES = "DateDiff TimestampDiff DatetimeDiff"
OF_ARRAY = "Explode ArrayContains"
OF_LIST = (
    "ArrayAppend ArrayPrepend ArraySort ArrayDistinct ArrayFilter Transform ArrayMin ArrayMax Flatten "
    "list_sum list_avg list_unique list_position list_reverse list_aggregate"
)
CASTS = "cast_to_number cast_to_boolean cast_to_timestamp"

WORDS_COMPARED = TakesNoWords(COMPARISONS, beside=NOT_TEXT)
WORDS_CAST = TakesNoWords(f"Where {CASTS}")
SCALED_MOMENTS = TakesNo("Mul Div", (TIMESTAMP,), BOTH)
PARTS_OF_OTHER_THAN_MOMENTS = TakesNo("Extract", (TEXT, NUMBER, BOOLEAN), ("expression",))
MEANS_OF_TEXT = TakesNo("Avg avgif Quantile", (TEXT, JSON))

NONSENSE: tuple[Refusal, ...] = (
    SCALED_MOMENTS,
    TakesNoPair("Add Sub", (*NUMBERS, ARRAY), (INTERVAL,)),
    TakesNoPair("Add", MOMENTS, MOMENTS),
    TakesNoPair("Sub", NUMBERS, MOMENTS),
    TakesNo(OF_ARRAY, SCALARS),
    TakesNo("Bracket", NOT_TEXT),
)
"""What no cast could give a meaning."""

NO_CASTS_OF_TEXT: tuple[Refusal, ...] = (
    TakesNo(f"Sum sumif {SPREADS} {MATHS}", (TEXT, TIMESTAMP, ARRAY, JSON)),
    TakesNoPair("Add Sub", (*NUMBERS, *MOMENTS, TEXT), (TEXT,)),
    TakesNoPair("Add Sub", (TEXT,), (*NUMBERS, *MOMENTS)),
    TakesNo(f"{OF_TEXT} {OF_TEXT_OR_ARRAY} {PARSERS}", NOT_TEXT),
    TakesNo(OF_MOMENT, (TEXT, NUMBER, BOOLEAN, ARRAY)),
    TakesNo(DIFFERENCES, NOT_MOMENTS, BOTH),
    PARTS_OF_OTHER_THAN_MOMENTS,
    WORDS_COMPARED,
)
"""A function's argument is cast neither to text nor from it."""

NO_ARITHMETIC_ON_FLAGS: tuple[Refusal, ...] = (
    TakesNo(f"{SPREADS} {MATHS}", (BOOLEAN, ARRAY)),
    TakesNo("LogicalAnd LogicalOr", (NUMBER, TIMESTAMP)),
    TakesNo("Mod", (TIMESTAMP,), BOTH),
    TakesNo("Add Sub Mul Div Mod", (BOOLEAN,), BOTH),
)

NO_DAYS_ADDED_TO_TIMESTAMPS: tuple[Refusal, ...] = (
    TakesNoPair("Add Sub", (TIMESTAMP,), NUMBERS),
    TakesNoPair("Add Sub", NUMBERS, (TIMESTAMP,)),
)

TYPED: tuple[Refusal, ...] = (
    TakesNo("Add Mul Div", (TEXT, JSON), BOTH),
    TakesNo("Sub", (TEXT,)),
    *NO_CASTS_OF_TEXT,
    *NONSENSE,
    *NO_ARITHMETIC_ON_FLAGS,
    TakesNo("LogicalAnd LogicalOr", (TEXT,)),
    TakesNo("DayOfWeek TimeToUnix AtTimeZone age", NOT_MOMENTS),
    TakesNo("ArraySize", SCALARS),
    TakesNo("cast_to_timestamp", (NUMBER, BOOLEAN, ARRAY)),
    TakesNo("cast_to_number cast_to_boolean", (TIMESTAMP, ARRAY)),
    TakesNo(f"Round Floor Ceil Sqrt Ln Exp Pow {SPREADS} cast_to_number", (INTERVAL,)),
    TakesNo(f"{OF_TEXT} {OF_TEXT_OR_ARRAY} {PARSERS} {OF_ARRAY}", (INTERVAL,)),
    TakesNoPair("Add Sub", (INTERVAL,), NUMBERS),
    KeepsApart(f"{ORDERING} {CHOICES} {EXTREMES}", (INTERVAL, *SCALARS, ARRAY), but=(NUMBER, BOOLEAN)),
    TakesNo("Add Sub Mul Div IntDiv Mod", (STRUCT,), BOTH),
    TakesNo(f"Sum Avg {SPREADS} {MATHS} {OF_TEXT} {OF_TEXT_OR_ARRAY} {OF_MOMENT} TimeToStr Where {CASTS}", (STRUCT,)),
    TakesNo(f"Extract {DIFFERENCES}", (STRUCT,), BOTH),
    *(KeepsApart(f"{COMPARISONS} {CHOICES} {EXTREMES} Array", (STRUCT, family)) for family in (*NOT_TEXT, ARRAY)),
)
"""Every function and operator has a signature, though a comparison or a condition may still cast."""

STRICT: tuple[Refusal, ...] = (
    KeepsApart(OF_PEERS, (*SCALARS, ARRAY, JSON)),
    *TYPED,
    MEANS_OF_TEXT,
    TakesNo("Avg", (TIMESTAMP,)),
    TakesNo("Sum Avg", (BOOLEAN, ARRAY)),
    TakesNoWords(f"{CHOICES} {EXTREMES} {STACKS}", beside=NOT_TEXT),
    TakesNo("Where", (TEXT, NUMBER, TIMESTAMP, ARRAY, JSON)),
)
"""Nothing is cast from one family to another unless the query says so."""
