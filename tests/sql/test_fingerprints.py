"""A case is a query with `«old→new»` edits, or two queries set apart by `;;`. Each line of a block is one case."""

import re

import pytest

from tests.sql.cases import bound, read_cases

EDIT = re.compile("«(.*?)→(.*?)»")


def pairs(pattern):
    for case in read_cases(pattern):
        dialect, text = case.values
        for number, line in enumerate(text.splitlines(), 1):
            sides = line.split(";;") if ";;" in line else [EDIT.sub(side, line) for side in (r"\1", r"\2")]
            yield pytest.param(dialect, *sides, id=f"{case.id} {number}")


def fingerprints(sql, dialect):
    result = bound(sql, dialect)
    assert not result.faults
    relation = result.relation
    return relation.rows, relation.rest, [column.fingerprint for column in relation.columns.values()]


@pytest.mark.parametrize(("dialect", "old", "new"), list(pairs("fingerprints/equal.sql")))
def test_a_harmless_refactor_keeps_the_fingerprints(dialect, old, new):
    assert fingerprints(old, dialect) == fingerprints(new, dialect)


@pytest.mark.parametrize(("dialect", "old", "new"), list(pairs("fingerprints/different.sql")))
def test_an_edit_that_can_change_the_result_changes_a_fingerprint(dialect, old, new):
    assert fingerprints(old, dialect) != fingerprints(new, dialect)
