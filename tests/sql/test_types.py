"""Each line of operations.txt is tried on DuckDB with every type for `a` and `b`, and DuckDB is the judge."""

import re
from itertools import product
from pathlib import Path

import duckdb
import pytest

from dbt_reach.core.graph import Relation
from tests.sql.cases import bound

TYPES = ["integer", "decimal(10,2)", "varchar", "date", "timestamp", "boolean", "json", "integer[]", "interval"]
SAMPLES = ["1", "1", "'1'", "'2025-01-01'", "'2025-01-01'", "true", "'1'", "[1]", "'1 day'"]
COLUMNS = {f"{side}{number}": type for side in "ab" for number, type in enumerate(TYPES)}
OPERATIONS = Path(__file__).with_name("operations.txt").read_text(encoding="utf-8").splitlines()


def queries(operation):
    pairs = product(range(len(TYPES)), repeat=2)
    return {"select " + re.sub(r"\bb\b", f"b{b}", re.sub(r"\ba\b", f"a{a}", operation)) + " from t" for a, b in pairs}


def runs(connection, sql):
    try:
        connection.execute(sql).fetchall()
    except duckdb.Error:
        return False
    return True


def test_type_faults_agree_with_duckdb():
    connection = duckdb.connect()
    connection.execute(f"create table t ({', '.join(f'{name} {type}' for name, type in COLUMNS.items())})")
    relations = {"t": Relation.opaque("t", COLUMNS)}
    refused, faulted = set(), set()
    for operation in OPERATIONS:
        tried = queries(operation)
        failed = {sql for sql in tried if not runs(connection, sql)}
        if failed != tried:  # or it is another warehouse's function
            refused |= failed
            faulted |= {sql for sql in tried if bound(sql, "duckdb", relations).faults}

    # A cast is refused only once there is a row to cast.
    connection.execute(f"insert into t values ({', '.join(SAMPLES * 2)})")
    assert {sql for sql in faulted - refused if runs(connection, sql)} == set()
    assert len(faulted) > 0.85 * len(refused)


@pytest.mark.parametrize(
    "sql",
    [
        "select a0 = 'urgent' from t",
        "select a0 = '7' from t",
        "select a3 > 'urgent' from t",
        "select a3 > '2024-01-01' from t",
        "select a5 = 'yes' from t",
        "select a5 in ('Admin', 'Other') from t",
        "select 1 from t where case when a5 then 'Admin' else 'Other' end",
        "select 1 from t where case when a5 then 'yes' else 'no' end",
        "select 1 from t where if(a5, 'on time', 'marketing')",
        "select 'acc_' || a0 = b0 from t",
        "select '0' || a0 = b0 from t",
        "select cast('$' || a0 as double) from t",
        "select try_cast('$' || a0 as double) from t",
        "select cast(a8 as double) from t",
        "select md5('a' || a0) = b0 from t",
        "select strftime(a3, '%d/%m/%Y')::date from t",
        "select strftime(a3, '%Y-%m-%d')::date from t",
        "select strftime(a3, '%Y%m')::integer from t",
        "select round(a3::timestamp - a3::timestamp) from t",
    ],
)
def test_words_fail_on_any_row_where_duckdb_casts_them(sql):
    connection = duckdb.connect()
    connection.execute("create table t as select 1 a0, 1 b0, current_date a3, true a5, interval 1 day a8")
    faults = bound(sql, "duckdb", {"t": Relation.opaque("t", COLUMNS)}).faults
    assert bool(faults) is not runs(connection, sql)
