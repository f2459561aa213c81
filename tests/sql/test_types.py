"""Each line of operations.txt is tried on DuckDB with every type for `a` and `b`, and DuckDB is the judge."""

import re
from itertools import product
from pathlib import Path

import duckdb

from dbt_reach.graph import Relation
from tests.sql.cases import bound

TYPES = ["integer", "decimal(10,2)", "varchar", "date", "timestamp", "boolean", "json", "integer[]"]
COLUMNS = {f"{side}{number}": type for side in "ab" for number, type in enumerate(TYPES)}
OPERATIONS = Path(__file__).with_name("operations.txt").read_text(encoding="utf-8").splitlines()


def queries(operation):
    pairs = product(range(len(TYPES)), repeat=2)
    return {"select " + re.sub(r"\bb\b", f"b{b}", re.sub(r"\ba\b", f"a{a}", operation)) + " from t" for a, b in pairs}


def runs(connection, sql):
    try:
        connection.execute(sql)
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

    assert faulted - refused == set()
    assert len(faulted) > 0.85 * len(refused)
