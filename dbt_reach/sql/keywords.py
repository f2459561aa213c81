"""Words and kinds of functions that the parser does not tell apart as a warehouse does."""

import re

from sqlglot import exp


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


DATE_PARTS = _words("""
    year years yy yyyy quarter quarters qq month months mm week weeks wk ww day days dd hour hours hh minute minutes mi
    second seconds ss millisecond milliseconds ms microsecond microseconds nanosecond nanoseconds dayofweek dayofyear
    dow doy dw dy weekday isoweek isoyear iso_week epoch date time datetime
""")
"""Bare units, which come out as columns inside a function that sqlglot does not know."""

NOT_COLUMNS = _words("""
    current_user current_role current_schema current_catalog current_database current_date current_time
    current_timestamp session_user system_user localtime localtimestamp sysdate systimestamp utc_timestamp utc_date
    rownum rowid ctid xmin xmax tableoid connect_by_isleaf connect_by_iscycle default
    _partitiontime _partitiondate _table_suffix _file_name _metadata _part _partition_id _shard_num _path _file
""")
"""Niladic functions and pseudo-columns, which no catalog lists."""

ROW_GENERATORS = _words("""
    unnest arrayjoin explode explode_outer posexplode posexplode_outer inline inline_outer stack
    generate_subscripts regexp_split_to_table regexp_matches string_to_table json_object_keys jsonb_object_keys
    json_array_elements jsonb_array_elements json_array_elements_text jsonb_array_elements_text json_each jsonb_each
    json_each_text jsonb_each_text jsonb_path_query json_populate_recordset jsonb_populate_recordset each skeys svals
    st_dump st_dumppoints st_subdivide unlist variant_explode
""")
"""Functions that return several rows for one, from the select list."""

WRAPPERS: tuple[type[exp.Expr], ...] = (exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup)
"""What stands between an aggregate and its OVER."""

RUN_SQL_TEXT = _words("crosstab crosstab2 crosstab3 crosstab4 query")
"""Table functions whose arguments are queries in strings."""

EVERYDAY_FUNCTIONS = _words("""
    abs array_agg avg cast ceil coalesce concat concat_ws count date_add date_diff date_part date_sub date_trunc dateadd
    datediff dense_rank extract first_value floor greatest ifnull initcap lag last_value lead least left length listagg
    lower lpad ltrim max md5 min now ntile nullif rank regexp_replace replace right round row_number rpad rtrim
    safe_cast safe_divide split_part string_agg substr substring sum timestamp_diff timestamp_trunc to_char to_date
    to_timestamp trim try_cast upper year month
""")
"""The functions that a name one letter away is taken for."""

EVERYDAY_TYPES = "bigint boolean date decimal float integer numeric string text timestamp varchar".split()

SAME_PURPOSE = [
    names.split()
    for names in (
        "coalesce nvl ifnull isnull zeroifnull",
        "if iff iif case",
        "length len",
        "now current_timestamp getdate sysdate",
        "date_diff datediff timestampdiff timestamp_diff age",
        "date_add dateadd timestampadd make_interval",
        "date_trunc datetrunc timestamp_trunc",
        "extract year month day quarter week hour dayofweek datepart",
        "string_agg listagg group_concat",
        "to_char strftime format_date date_format to_varchar",
        "strpos position charindex instr",
        "count_if countif count",
        "bool_or logical_or boolor_agg",
        "bool_and logical_and booland_agg",
        "try_cast safe_cast cast",
        "safe_divide div0 nullif",
        "median percentile_cont",
    )
]
"""What people bring from one warehouse to another. The first that a warehouse has is the one to suggest."""

DICTIONARY_CALL = re.compile(r"dict(get|has|isin)\w*|joinget(ornull)?", re.IGNORECASE)
"""ClickHouse's functions whose first argument names a table."""

AGGREGATES = _words("""
    histogram histogram_exact product fsum favg kahan_sum geomean mad entropy kurtosis_pop arbitrary bitstring_agg sem
    reservoir_quantile arg_max_null arg_min_null mean weighted_avg wavg json_group_array json_group_object
    json_group_structure every jsonb_agg json_object_agg jsonb_object_agg range_agg xmlagg map_agg multimap_agg
    map_union geometric_mean approx_set numeric_histogram approx_most_frequent reduce_agg set_union try_sum try_avg
    histogram_numeric json_arrayagg checksum_agg stdevp varp st_union_agg array_sum_agg
    count_star sumkahan
""")
"""Aggregate functions that sqlglot does not know."""
