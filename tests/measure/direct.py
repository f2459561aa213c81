"""Measures through a test's own DuckDB connection, since one through dbt takes seconds to make."""

import duckdb

from dbt_reach.measure.not_measured import failure_of
from dbt_reach.measure.warehouse import Warehouse


def connect_directly(patch, connection):
    """Returns the list of statements, which grows as they are sent."""
    sent = []

    def run(warehouse, method, sql):
        warehouse.require_time()
        sent.append(sql)
        try:
            rows = connection.execute(sql).fetchall()
        except duckdb.Error as error:
            raise failure_of(str(error), None, 1) from None
        return rows if method == "rows" else [(name, str(type)) for name, type, *_ in connection.description]

    patch.setattr(Warehouse, "_run", run)
    return sent
