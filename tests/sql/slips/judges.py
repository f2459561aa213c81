"""Real warehouses, which say whether dbt could build a model from some SQL."""

import re
from contextlib import closing, contextmanager

import duckdb
import pytest

from benchmarks.accuracy.postgres import NOT_INSTALLED, find_programs, start_postgres

SOURCES = {
    "orders": "id integer, customer_id integer, amount numeric, discount numeric, status text, ordered_at timestamp",
    "customers": "id integer, name text, email text, country text, is_active boolean, signed_up_on date",
    "payments": "order_id integer, paid numeric, fee double precision, method text, paid_at timestamp",
}
ROWS = {
    "orders": "(1, 1, 120.5, 2, 'placed', '2025-01-02 10:00'), (2, 1, 15, 0, 'returned', '2025-01-20 11:00')",
    "customers": "(1, 'Ada', 'ada@example.com', 'FR', true, '2024-12-01')",
    "payments": "(1, 100, 0.25, 'card', '2025-01-03 09:00'), (2, 15, null, 'cash', '2025-01-21 09:00')",
}
TABLE = re.compile(r"@(orders|customers|payments)\b")


class Judge:
    def __init__(self, cursor, error):
        self.cursor, self.error = cursor, error
        cursor.execute("create schema raw")
        for name, columns in SOURCES.items():
            cursor.execute(f"create table raw.{name} ({columns}); insert into raw.{name} values {ROWS[name]}")

    def refusal(self, sql):
        """None if it runs."""
        compiled = TABLE.sub(r"raw.\1", sql)
        try:
            self.cursor.execute(f"create table model as (\n{compiled}\n); drop table model")
        except self.error as error:
            return str(error).splitlines()[0]
        return None


@contextmanager
def judge_of(adapter):
    if adapter == "duckdb":
        with closing(duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})) as connection:
            yield Judge(connection, duckdb.Error)
        return
    if not find_programs():
        pytest.skip(NOT_INSTALLED)
    with start_postgres() as server, closing(server.connect()) as connection:
        yield Judge(connection.cursor(), connection.Error)
