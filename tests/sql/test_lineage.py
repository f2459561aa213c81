"""After `=>` come a query's outputs in order, each with the columns its value is made of.

A parent marked `?` is allowed but not required. A parent's table is left out where only one table has that column.
"""

import pytest

from tests.sql.cases import TABLES, bound, read_cases


def qualified(parent):
    if "." in parent:
        return tuple(parent.split("."))
    (table,) = (table for table, columns in TABLES.items() if parent in columns)
    return table, parent


@pytest.mark.parametrize(("dialect", "text"), list(read_cases("lineage/*.sql")))
def test_outputs_and_their_parents(dialect, text):
    sql, answer = text.split("\n=> ")
    outputs = [output.strip().partition(":") for output in answer.split(";")]
    expected = {name: parents.split() if colon else [name] for name, colon, parents in outputs}

    result = bound(sql, dialect)

    assert [fault.message for fault in result.faults] == []
    found = {name.lower(): parents for name, parents in result.reads.values.items()}
    assert list(found) == list(expected)
    assert result.reads.complete
    for name, parents in expected.items():
        optional = {qualified(parent[1:]) for parent in parents if parent.startswith("?")}
        required = {qualified(parent) for parent in parents if not parent.startswith("?")}
        assert (name, found[name] - optional) == (name, required)
