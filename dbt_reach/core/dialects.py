"""All that we believe of each warehouse, one row each. `sql/` asks a row for a trait, and never for its name.

Kept free of sqlglot, which a run that parses nothing never imports.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from dbt_reach.core import refusals as rules
from dbt_reach.core.column_types import (
    ARRAY,
    BOOLEAN,
    CIVIL,
    DECIMAL,
    FLOAT,
    INSTANT,
    INTERVAL,
    JSON,
    NUMBER,
    SCALARS,
    TEXT,
    TIMESTAMP,
    differ,
)
from dbt_reach.core.errors import ReachError
from dbt_reach.core.refusals import BOTH, KeepsApart, KeepsZonesApart, Refusal, Slip, TakesNo, TakesNoFloat, TakesNoPair

_LONGEST_CHARACTER = 4
"""In bytes of UTF-8."""


@dataclass(frozen=True, eq=False, repr=False)
class Dialect:
    """A row lists only the traits in which its warehouse departs from these defaults."""

    name: str
    parsed_as: str | None = None
    """The sqlglot dialect that reads its SQL, if that has another name."""

    # Names
    case: Literal["ignored", "folds_lower", "folds_upper", "exact"] = "ignored"
    longest_name: int | None = None
    """In bytes. A longer name is cut without an error."""
    spells_as_selected: bool = False
    """`select AMOUNT from t` gives a column in capitals, however the table spells it."""
    renames_repeats: bool = False
    """A subquery's second column called `id` becomes `id_1`, instead of making the name ambiguous."""
    takes_first_of_ambiguous: bool = False
    has_row_values: bool = False
    """A table's alias alone means its whole row: `select to_json(o) from orders o`."""
    names_outputs_after_functions: bool = False
    """`select count(*)` gives a column called `count`."""
    values_names: tuple[str, int] = ("column", 1)
    """The columns of VALUES: their prefix, and the number of the first."""
    units_are_expressions: bool = False
    """The `day` of `date_trunc(day, x)` is a column; the unit would be written `'day'`."""
    picks_columns: bool = False
    """It has `COLUMNS('pattern')` and the like."""
    ignores_missing_renames: bool = False
    """`* RENAME (a AS b)` runs without a column `a`."""
    bare_user: Literal["column", "column_or_login", "login"] = "column"
    """What `user` means without quotes or a table before it."""

    # Aliases of the select list
    reuses_aliases: bool = True
    """They can be used in later items and in WHERE."""
    refuses_later_aliases: bool = False
    """An item that uses the alias of a later one is known to fail."""
    prefers_aliases: bool = False
    """There, an alias hides a column of the same name."""
    groups_by_aliases_first: bool = False
    """So it does in GROUP BY."""
    from_sees_aliases: bool = False
    aliases_anywhere: bool = False
    """Any part of an expression can be named: `select (a + 1 as b) * 2, b`."""

    # CTEs, FROM and joins
    checks_unused_ctes: bool = False
    recurses_unasked: bool = False
    """A CTE can read itself without the word RECURSIVE."""
    ignores_extra_cte_names: bool = False
    """`with t (a, b) as (select 1)` runs."""
    has_dual: bool = False
    comma_binds_loosely: bool = False
    """`a, b join c` is `a, (b join c)`."""
    marks_joins: bool = False
    """`where a.id = b.id (+)` is an outer join."""
    semi_joins_keep_columns: bool = False
    """The right side of a SEMI or ANTI JOIN can still be selected."""
    using_keeps_place: bool = False
    """In `*`, the columns of USING stay where the left side has them, instead of coming first."""
    prefers_using_columns: bool = False
    """A column of USING is not ambiguous when a third table has its name too."""
    in_takes_table: bool = False
    """`where id in analytics.vip`."""
    has_dictionaries: bool = False
    """`dictGet('analytics.kinds', 'label', id)`."""
    declares_variables: bool = False
    """A script can start with DECLARE and SET."""

    # Grouping, subqueries and pivots
    allows_ungrouped: bool = False
    """A column may be neither grouped nor aggregated."""
    groups_by_primary_key: bool = False
    """Grouping by a table's primary key allows its other columns."""
    has_time_windows: bool = False
    """`group by window(at, '1 hour')` makes a column called `window`."""
    subqueries_make_tuples: bool = False
    """A subquery of several columns can stand where one value is due."""
    compares_structs_with_rows: bool = False
    """`a_struct in (select x, y ...)`."""
    pivot_prefixes_digits: bool = False
    """The value 2024 gives a column `_2024`."""
    unpivot_puts_name_last: bool = False

    # Arrays, structs and table functions
    lines_up_fields_by_name: bool = False
    """Two structs in a CASE or a UNION are matched by name, not by position."""
    structs_are_objects: bool = False
    """`{'a': 1}` is JSON, in which any key may be asked for."""
    scalars_have_no_fields: bool = False
    """`status.code` is refused for a text."""
    has_json_arrows: bool = False
    """`payload -> 'key'`."""
    zips_into_structs: bool = False
    """`arrays_zip(a, b)` gives structs with the fields `a` and `b`."""
    names_generated_columns: bool = False
    """`select explode(m)` gives `col`, or `key` and `value`."""
    unnests_structs: bool = False
    """`select unnest(a_struct)` gives a column for each field."""
    unnest_spreads_fields: bool = False
    """`from unnest(array_of_structs)` gives a column for each field."""
    unnest_alias_is_element: bool = False
    """In `from unnest(tags) as tag`, the alias is the element itself."""
    function_alias_is_table: bool = False
    """In `from range(3) as n`, the alias is only a table, whose column is called after the function."""
    function_alias_is_column: bool = False
    """`from generate_series(1, 3) as n` has one column, called `n`."""
    names_arguments_with_equals: bool = False
    """The `header` of `from read_csv('a.csv', header = true)` is no column."""
    table_functions_take_words: bool = False
    """Nor is the `CSV` of `from url('...', CSV)`."""
    has_flatten: bool = False
    """`lateral flatten(...)`, with its six columns."""

    # Values and types
    nulls_can_match: bool = False
    """`null in (1)` is false, and `case null when null` matches."""
    count_if_gives_zero: bool = False
    """Even when there are no rows, or its condition is null for all of them."""
    datediff_has_two_meanings: bool = False
    """`datediff(end, start)` counts midnights, and `datediff(day, start, end)` whole days."""
    subtracts_timestamps: bool = False
    """The difference of two timestamps is an interval."""
    truncates_to_timestamps: bool = False
    """`date_trunc` gives a timestamp, even of a date."""
    formats_with_strftime: bool = False
    casts_losslessly: bool = False
    """An unsized text has no limit, and an integer that does not fit is an error, never another value."""
    unions_mix_as_text: bool = False
    """Arms that mix text with anything else give text."""

    # What it has and what it refuses
    builtins: str | None = None
    """Its list of functions in `sql/builtins/`."""
    lists_every_builtin: bool = False
    """Otherwise it is taken to have those that sqlglot knows as well."""
    tests_normal_forms: bool = False
    """`name is nfc normalized`."""
    beyond_the_parser: tuple[str, ...] = ()
    """Valid SQL that sqlglot refuses. Such a query is not checked, not broken.

    Each is patterns that match in this order, with ` ... ` between them. They see tokens set apart by spaces.
    """
    lacks_types: str = ""
    """Other warehouses' names for types, set apart by spaces."""
    same_types: tuple[tuple[str, ...], ...] = ()
    """Spellings of one type, beyond those that are the same everywhere."""
    returns: Mapping[str, str] = field(default_factory=dict)
    """The type of a function's result, where it is finer here than elsewhere. Functions are named as in `refuses`."""
    refuses_slips: frozenset[Slip] = frozenset()
    may_refuse_slips: frozenset[Slip] = frozenset()
    """It depends on the server's version, which dbt's artifacts do not give, or its manual says both."""
    refuses: tuple[Refusal, ...] = ()
    """The first rule that an operation breaks is the one reported."""

    def __repr__(self) -> str:
        return f"Dialect({self.name})"

    def stored(self, name: str) -> str:
        """Our name for a column that the warehouse spells exactly so. An ordinary one is lower case everywhere."""
        name = self._cut(name)
        if self.case == "ignored":
            return name.lower()
        if self.case == "folds_upper" and (name.isupper() or name.islower()):
            return name.swapcase()
        return name

    def written(self, name: str, quoted: bool) -> str:
        """Our name for the column that an identifier in SQL means."""
        return self.stored(name) if quoted or self.case == "exact" else self._cut(name).lower()

    def types_differ(self, one: str | None, other: str | None) -> bool:
        """Like `column_types.differ`, and `float` is `double precision` where the warehouse says so."""
        return differ(one, other, self.same_types)

    def _cut(self, name: str) -> str:
        if self.longest_name is None or len(name) * _LONGEST_CHARACTER <= self.longest_name:
            return name
        return name.encode(errors="replace")[: self.longest_name].decode(errors="ignore")


_BIGQUERY = Dialect(
    "bigquery",
    count_if_gives_zero=True,
    spells_as_selected=True,
    builtins="bigquery",
    lacks_types="varchar text char float double real number timestamptz timestamp_ntz variant",
    returns={
        **dict.fromkeys(("CurrentTimestamp", "Timestamp", "UnixToTime", "StrToTime", "cast_to_timestamptz"), INSTANT),
        **dict.fromkeys(
            ("CurrentDatetime", "Datetime", "TsOrDsToDatetime", "ParseDatetime", "TimestampFromParts"), CIVIL
        ),
        "cast_to_timestamp": CIVIL,  # the parser's name for DATETIME
    },
    refuses_slips=rules.ORDINARY_SLIPS
    | {
        Slip.RESERVED_ALIAS,
        Slip.COMMA_AFTER_CTES,
        Slip.CLOSING_SEMICOLON,
        Slip.COMMA_AFTER_CLAUSE,
        Slip.EMPTY_SELECT_LIST,
        Slip.EMPTY_IN,
        Slip.CTE_WITHOUT_AS,
        Slip.REPEATED_CTE,
        Slip.REPEATED_TABLE_ALIAS,
        Slip.JOIN_WITHOUT_ON,
        Slip.CROSS_JOIN_WITH_ON,
        Slip.SORTED_ARM,
        Slip.DOUBLE_EQUALS,
    },
    declares_variables=True,
    has_row_values=True,
    reuses_aliases=False,
    groups_by_aliases_first=True,
    checks_unused_ctes=True,
    pivot_prefixes_digits=True,
    unpivot_puts_name_last=True,
    unnest_spreads_fields=True,
    unnest_alias_is_element=True,
    subtracts_timestamps=True,
    casts_losslessly=True,
    refuses=(
        TakesNo("Mod", (TEXT,), BOTH),
        *rules.STRICT,
        KeepsZonesApart(rules.OF_PEERS),
        TakesNoFloat("Mod", BOTH),
        TakesNo("CountIf", (TIMESTAMP, ARRAY)),
        TakesNo("GroupConcat", rules.NOT_TEXT),
        TakesNo(rules.OF_TEXT, (ARRAY, JSON)),
        TakesNo(rules.OF_TEXT_OR_ARRAY, (JSON,)),
        TakesNo("UnixToTime", (TEXT, TIMESTAMP, BOOLEAN)),
    ),
)
_CLICKHOUSE = Dialect(
    "clickhouse",
    builtins="clickhouse",
    beyond_the_parser=("limit ... by ... limit",),
    lists_every_builtin=True,
    refuses_slips=rules.ORDINARY_SLIPS
    | {Slip.CLOSING_SEMICOLON, Slip.COMMA_AFTER_CLAUSE, Slip.EMPTY_SELECT_LIST, Slip.JOIN_WITHOUT_ON},
    case="exact",
    takes_first_of_ambiguous=True,
    picks_columns=True,
    prefers_aliases=True,
    groups_by_aliases_first=True,
    from_sees_aliases=True,
    aliases_anywhere=True,
    semi_joins_keep_columns=True,
    using_keeps_place=True,
    in_takes_table=True,
    has_dictionaries=True,
    table_functions_take_words=True,
    allows_ungrouped=True,
    subqueries_make_tuples=True,
    nulls_can_match=True,
    refuses=(
        TakesNo("Mul Div Mod", (TEXT,), BOTH),
        KeepsApart(f"{rules.COMPARISONS} {rules.EXTREMES}", (TEXT, NUMBER, ARRAY)),
        KeepsApart(rules.COMPARISONS, (TEXT, TIMESTAMP, ARRAY)),
        *rules.NO_CASTS_OF_TEXT,
        *rules.NONSENSE,
        rules.MEANS_OF_TEXT,
        TakesNo("Where", (TEXT, TIMESTAMP, ARRAY)),
        TakesNo("TimeToStr", (TEXT, ARRAY)),
    ),
)
_DUCKDB = Dialect(
    "duckdb",
    refuses_later_aliases=True,
    builtins="duckdb",
    bare_user="column_or_login",
    beyond_the_parser=(
        "pivot ... using ... order by",
        "pivot ... using ... limit",
        "unpivot ... into ... order by",
        r"(\w+|\)) !(?! [~=])",  # a factorial
    ),
    lacks_types="number timestamp_ntz varchar2",
    same_types=(("real", "float", "float4"), ("timestamp", "datetime")),
    lists_every_builtin=True,
    refuses_slips=rules.ORDINARY_SLIPS
    | {
        Slip.RESERVED_ALIAS,
        Slip.BANG,
        Slip.PLUS_BEFORE_TIME,
        Slip.BARE_UNIT,
        Slip.CONSTANT_ORDER,
        Slip.CLOSING_SEMICOLON,
        Slip.ADJACENT_STRINGS,
        Slip.EMPTY_SELECT_LIST,
        Slip.CTE_WITHOUT_AS,
        Slip.REPEATED_CTE,
        Slip.JOIN_WITHOUT_ON,
        Slip.CROSS_JOIN_WITH_ON,
        Slip.SORTED_ARM,
    },
    renames_repeats=True,
    has_row_values=True,
    values_names=("col", 0),
    units_are_expressions=True,
    picks_columns=True,
    ignores_missing_renames=True,
    ignores_extra_cte_names=True,
    comma_binds_loosely=True,
    using_keeps_place=True,
    prefers_using_columns=True,
    lines_up_fields_by_name=True,
    scalars_have_no_fields=True,
    has_json_arrows=True,
    unnests_structs=True,
    function_alias_is_table=True,
    names_arguments_with_equals=True,
    subtracts_timestamps=True,
    formats_with_strftime=True,
    casts_losslessly=True,
    unions_mix_as_text=True,
    refuses=(
        TakesNo("Mod", (TEXT,), BOTH),
        KeepsApart(f"{rules.ORDERING} {rules.CHOICES} {rules.EXTREMES} unpivot", (*SCALARS, ARRAY), (NUMBER, BOOLEAN)),
        KeepsApart("Array", SCALARS, but=(NUMBER, BOOLEAN)),
        TakesNo("Sub Mul Div Mod", (ARRAY,), BOTH),
        KeepsApart("In", (*SCALARS, ARRAY), but=(NUMBER, BOOLEAN), only_with="query"),
        *rules.TYPED,
        *rules.NO_DAYS_ADDED_TO_TIMESTAMPS,
        TakesNoPair("Add Sub", rules.MOMENTS, (DECIMAL,)),
        rules.WORDS_CAST,
        TakesNo("Avg", (TEXT, BOOLEAN, JSON)),
        TakesNo("CountIf", (TIMESTAMP, ARRAY)),
        TakesNo("PercentileCont", (TEXT, BOOLEAN, JSON)),
        TakesNo("IntDiv Corr", (TEXT, TIMESTAMP, ARRAY, BOOLEAN, JSON), BOTH),
        TakesNo("Dayname Monthname DayOfWeekIso TimeToStr", rules.NOT_MOMENTS),
        TakesNo("date_part datepart", rules.NOT_MOMENTS, ("second",)),
        TakesNo(f"Sum Abs Sign Mod Corr TimeToStr {rules.DIFFERENCES}", (INTERVAL,), BOTH),
        TakesNo("UnixToTime", (TEXT, TIMESTAMP, BOOLEAN)),
        TakesNo(rules.OF_TEXT, (ARRAY,)),
        TakesNo(rules.OF_LIST, SCALARS),
        TakesNo("ArrayConcat ArrayIntersect list_has_all", SCALARS, ("this", "expressions")),
        TakesNo("Comprehension", SCALARS, ("iterator",)),
    ),
)
_MYSQL = Dialect(
    "mysql",
    refuses_slips=rules.ORDINARY_SLIPS
    | rules.STRAY_COMMAS
    | {Slip.EMPTY_SELECT_LIST, Slip.EMPTY_IN, Slip.REPEATED_TABLE_ALIAS, Slip.UNNAMED_SUBQUERY},
    values_names=("column_", 0),
    reuses_aliases=False,
    has_dual=True,
    comma_binds_loosely=True,
    allows_ungrouped=True,
    has_json_arrows=True,
)
_LIKE_POSTGRES = Dialect(
    "materialize",
    case="folds_lower",
    has_row_values=True,
    names_outputs_after_functions=True,
    reuses_aliases=False,
    checks_unused_ctes=True,
    has_json_arrows=True,
    refuses=(
        *rules.STRICT,  # with no rule for `text % text`, which is a test of similarity here
        *rules.NO_DAYS_ADDED_TO_TIMESTAMPS,
        TakesNoPair("Add Sub", rules.MOMENTS, (DECIMAL,)),
        TakesNo("GroupConcat", rules.NOT_TEXT),
        TakesNo(rules.OF_TEXT, (ARRAY, JSON)),
        TakesNo(rules.OF_TEXT_OR_ARRAY, (JSON,)),
        TakesNo("TimeToStr ToChar", (TEXT, BOOLEAN)),
        TakesNo("UnixToTime", (TEXT, TIMESTAMP, BOOLEAN)),
    ),
)
_POSTGRES = replace(
    _LIKE_POSTGRES,
    name="postgres",
    truncates_to_timestamps=True,
    builtins="postgres",
    bare_user="login",
    tests_normal_forms=True,
    beyond_the_parser=("order by ... using [<>]", "substring ... similar ... escape", r"using \( [^()]* \) as"),
    lacks_types="string number datetime double int64 float64 tinyint nvarchar varchar2 timestamp_ntz variant",
    same_types=(("double", "float"), ("real", "float4")),
    returns=dict.fromkeys(("Rand", "PercentRank", "CumeDist", "Corr", "Pi", "date_part"), FLOAT),
    lists_every_builtin=True,
    refuses_slips=frozenset(Slip) - {Slip.EMPTY_SELECT_LIST, Slip.UNNAMED_SUBQUERY},
    may_refuse_slips=frozenset([Slip.UNNAMED_SUBQUERY]),  # up to version 15
    longest_name=63,
    units_are_expressions=True,
    comma_binds_loosely=True,
    groups_by_primary_key=True,
    unnest_spreads_fields=True,
    function_alias_is_column=True,
    subtracts_timestamps=True,
    casts_losslessly=True,
    refuses=(
        *_LIKE_POSTGRES.refuses,
        TakesNoFloat("Round Trunc", only_with="decimals"),
        TakesNoFloat("Mod", BOTH),
        TakesNo("Min Max", (BOOLEAN,)),
        TakesNo("JSONExtract JSONExtractScalar", SCALARS),
    ),
)
_REDSHIFT = Dialect(
    "redshift",
    builtins="redshift",
    same_types=(("double", "float"), ("real", "float4")),
    refuses_slips=rules.ORDINARY_SLIPS
    | rules.STRAY_COMMAS
    | {
        Slip.RESERVED_ALIAS,
        Slip.FROM_FIRST,
        Slip.CLOSING_SEMICOLON,
        Slip.EMPTY_IN,
        Slip.REPEATED_CTE,
        Slip.REPEATED_TABLE_ALIAS,
        Slip.JOIN_WITHOUT_ON,
        Slip.SORTED_ARM,
    },
    may_refuse_slips=frozenset([Slip.UNNAMED_SUBQUERY]),
    bare_user="login",
    longest_name=127,
    names_outputs_after_functions=True,
    checks_unused_ctes=True,
    comma_binds_loosely=True,
    marks_joins=True,
    unnest_alias_is_element=True,
    function_alias_is_column=True,
    subtracts_timestamps=True,
    refuses=(
        TakesNo("Sum", (TIMESTAMP,)),
        TakesNo("Sum Avg", (BOOLEAN, ARRAY)),
        TakesNo("TimestampTrunc", (TEXT, NUMBER, BOOLEAN)),
        rules.PARTS_OF_OTHER_THAN_MOMENTS,
    ),
)
_SNOWFLAKE = Dialect(
    "snowflake",
    builtins="snowflake",
    same_types=(
        ("double", "float", "float4", "real"),
        ("decimal(38,0)", "decimal", "number", "number(38,0)", "int", "integer", "bigint", "smallint"),
        ("timestamp_ntz", "timestampntz", "datetime"),
    ),
    refuses_slips=rules.ORDINARY_SLIPS
    | {
        Slip.RESERVED_ALIAS,
        Slip.FROM_FIRST,
        Slip.COMMA_AFTER_CTES,
        Slip.CLOSING_SEMICOLON,
        Slip.EMPTY_SELECT_LIST,
        Slip.EMPTY_IN,
    },
    case="folds_upper",
    from_sees_aliases=True,
    recurses_unasked=True,
    has_dual=True,
    marks_joins=True,
    structs_are_objects=True,
    has_flatten=True,
    casts_losslessly=True,
    refuses=(
        TakesNo("Sum", (TIMESTAMP,)),
        TakesNo(rules.OF_MOMENT, (TEXT, NUMBER, BOOLEAN, ARRAY)),
        rules.PARTS_OF_OTHER_THAN_MOMENTS,
        rules.SCALED_MOMENTS,
        rules.WORDS_COMPARED,
        rules.WORDS_CAST,
    ),
)
_SPARK = Dialect(
    "spark",
    count_if_gives_zero=True,
    spells_as_selected=True,
    builtins="spark",
    refuses_slips=rules.ORDINARY_SLIPS | rules.STRAY_COMMAS | {Slip.EMPTY_IN, Slip.REPEATED_CTE},
    has_row_values=True,
    values_names=("col", 1),
    checks_unused_ctes=True,
    has_time_windows=True,
    compares_structs_with_rows=True,
    zips_into_structs=True,
    names_generated_columns=True,
    datediff_has_two_meanings=True,
    refuses=(
        *rules.NONSENSE,
        *rules.NO_ARITHMETIC_ON_FLAGS,
        *rules.NO_DAYS_ADDED_TO_TIMESTAMPS,
        TakesNoPair("Add Sub", rules.MOMENTS, (DECIMAL,)),
        TakesNo("Sum Avg", (BOOLEAN, ARRAY)),
        TakesNo(f"{rules.SPREADS} {rules.MATHS} Median", (TIMESTAMP,)),
        TakesNo("CountIf", (TIMESTAMP, ARRAY)),
        KeepsApart(rules.OF_PEERS, (NUMBER, TIMESTAMP, BOOLEAN, ARRAY), but=(NUMBER, BOOLEAN)),
        KeepsApart(f"{rules.CHOICES} {rules.STACKS}", (NUMBER, BOOLEAN)),
        KeepsApart(rules.OF_PEERS, (TEXT, ARRAY)),
        TakesNo("Where", (NUMBER, TIMESTAMP, ARRAY)),
        TakesNo(rules.OF_TEXT, (ARRAY,)),
        TakesNo(rules.OF_MOMENT, (NUMBER, BOOLEAN, ARRAY)),
        TakesNo("Extract", (NUMBER, BOOLEAN), ("expression",)),
        TakesNo(rules.DIFFERENCES, (NUMBER, BOOLEAN), BOTH),
    ),
)
_SQL_SERVER = Dialect(
    "tsql",
    builtins="tsql",
    refuses_slips=rules.ORDINARY_SLIPS
    | rules.STRAY_COMMAS
    | {
        Slip.RESERVED_ALIAS,
        Slip.FROM_FIRST,
        Slip.EMPTY_SELECT_LIST,
        Slip.EMPTY_IN,
        Slip.REPEATED_CTE,
        Slip.REPEATED_TABLE_ALIAS,
        Slip.JOIN_WITHOUT_ON,
        Slip.ALIAS_IN_HAVING,
        Slip.DOUBLE_EQUALS,
        Slip.UNNAMED_SUBQUERY,
    },
    bare_user="login",
    declares_variables=True,
    reuses_aliases=False,
    recurses_unasked=True,
    comma_binds_loosely=True,
    unpivot_puts_name_last=True,
    refuses=(
        TakesNo("Avg", (TEXT, BOOLEAN, JSON)),
        TakesNo(f"Sum {rules.SPREADS}", (TEXT, TIMESTAMP)),
        rules.WORDS_COMPARED,
    ),
)
_TRINO = Dialect(
    "trino",
    count_if_gives_zero=True,
    builtins="trino",
    refuses_slips=rules.ORDINARY_SLIPS
    | rules.STRAY_COMMAS
    | {
        Slip.RESERVED_ALIAS,
        Slip.BARE_UNIT,
        Slip.FROM_FIRST,
        Slip.EMPTY_SELECT_LIST,
        Slip.EMPTY_IN,
        Slip.REPEATED_CTE,
        Slip.JOIN_WITHOUT_ON,
        Slip.ALIAS_IN_HAVING,
        Slip.DOUBLE_EQUALS,
        Slip.UNQUOTED_INTERVAL,
    },
    values_names=("_col", 0),
    units_are_expressions=True,
    reuses_aliases=False,
    checks_unused_ctes=True,
    comma_binds_loosely=True,
    unnest_spreads_fields=True,
    subtracts_timestamps=True,
    casts_losslessly=True,
    refuses=(
        TakesNo("Mod", (TEXT,), BOTH),
        *rules.STRICT,
        *rules.NO_DAYS_ADDED_TO_TIMESTAMPS,
        rules.WORDS_CAST,
        TakesNo("CountIf", (TIMESTAMP, ARRAY)),
        TakesNoPair("DPipe", (TEXT,), (*rules.NUMBERS, *rules.MOMENTS, BOOLEAN)),
    ),
)

DIALECTS = (
    *(_BIGQUERY, _CLICKHOUSE, _DUCKDB, _MYSQL, _POSTGRES, _REDSHIFT, _SNOWFLAKE, _SPARK, _SQL_SERVER, _TRINO),
    replace(_TRINO, name="athena"),
    replace(_SPARK, name="databricks", declares_variables=True),
    Dialect("doris", has_dual=True),
    Dialect("dremio"),
    Dialect("exasol", case="folds_upper", has_dual=True, marks_joins=True),
    replace(_SQL_SERVER, name="fabric"),
    Dialect("hive", reuses_aliases=False, names_generated_columns=True),
    replace(_LIKE_POSTGRES, name="materialize"),
    Dialect("oracle", case="folds_upper", reuses_aliases=False, recurses_unasked=True, has_dual=True, marks_joins=True),
    replace(_TRINO, name="presto"),
    replace(_LIKE_POSTGRES, name="risingwave"),
    Dialect("singlestore", has_dual=True, allows_ungrouped=True),
    Dialect("sqlite", from_sees_aliases=True, using_keeps_place=True, allows_ungrouped=True, has_json_arrows=True),
    Dialect("starrocks", has_dual=True),
    Dialect("teradata"),
    Dialect("vertica", parsed_as="postgres", names_outputs_after_functions=True, comma_binds_loosely=True),
)
_ADAPTERS = {
    "alloydb": "postgres",
    "fabricspark": "spark",
    "glue": "spark",
    "greenplum": "postgres",
    "mariadb": "mysql",
    "sqlserver": "tsql",
    "synapse": "tsql",
    "tidb": "mysql",
    "timescaledb": "postgres",
}
_BY_NAME = {dialect.name: dialect for dialect in DIALECTS}


def is_known(adapter: str) -> bool:
    return adapter.lower() in _BY_NAME | _ADAPTERS


def dialect_of(adapter: str) -> Dialect:
    """The dialect for a dbt adapter's name, or for a dialect's own."""
    name = adapter.lower()
    if dialect := _BY_NAME.get(_ADAPTERS.get(name, name)):
        return dialect
    known = ", ".join(sorted(_BY_NAME | _ADAPTERS))
    raise ReachError(f"the adapter {adapter!r} has no known SQL dialect. Pass --adapter with the closest of: {known}")
