"""Words that the parser takes for one thing and a warehouse for another."""

import re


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

RUN_SQL_TEXT = _words("crosstab crosstab2 crosstab3 crosstab4 query")
"""Table functions whose arguments are queries in strings."""

DICTIONARY_CALL = re.compile(r"dict(get|has|isin)\w*|joinget(ornull)?", re.IGNORECASE)
"""ClickHouse's functions whose first argument names a table."""

AGGREGATES = _words("""
    histogram histogram_exact product fsum favg kahan_sum geomean mad entropy kurtosis_pop arbitrary bitstring_agg sem
    reservoir_quantile arg_max_null arg_min_null mean weighted_avg wavg json_group_array json_group_object
    json_group_structure every jsonb_agg json_object_agg jsonb_object_agg range_agg xmlagg map_agg multimap_agg
    map_union geometric_mean approx_set numeric_histogram approx_most_frequent reduce_agg set_union try_sum try_avg
    histogram_numeric json_arrayagg checksum_agg stdevp varp st_union_agg array_sum_agg
""")
"""Aggregate functions that sqlglot does not know."""
