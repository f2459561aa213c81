"""Random queries, with each column that they name renamed in turn. DuckDB judges every repair that is made.

RENAME_SEEDS=0:200 runs those seeds, and `pytest -s` prints how many were repaired.
"""

import os
import re
from collections import Counter

import pytest

from dbt_reach.core.dialects import dialect_of
from dbt_reach.core.graph import Relation, Unanalysable
from dbt_reach.sql.renaming import find_edits
from dbt_reach.sql.renaming_proof import Parent, Prover
from dbt_reach.sql.renaming_text import Uncertain, edited
from tests.soundness.pull_requests import RandomProject
from tests.soundness.warehouse import Warehouse, compiled

SEEDS = range(*map(int, os.environ.get("RENAME_SEEDS", "0:3").split(":")))
NEW = "renamed_here"


@pytest.fixture(scope="module")
def tally():
    counts = Counter()
    yield counts
    print("\n", dict(counts))


def result(db, sql):
    return [column[0].lower() for column in db.execute(sql).description], sorted(map(repr, db.fetchall()))


def repair(sql, tables, table, column, saved):
    def parent_of(name):
        id = ".".join(name)
        return Parent(Relation.opaque(id, tables.get(id)), {column: NEW} if id == table else {})

    prover = Prover(sql, dialect_of("duckdb"), parent_of)
    text = edited(sql, find_edits(prover, saved))
    return text, prover.prove(text).renamed


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_a_repair_never_changes_a_result(seed, tally):
    warehouse = Warehouse()
    db, side = warehouse.db, RandomProject(seed, warehouse).base
    for sql in (compiled(side.sql(name)) for name in side.models):
        named = dict.fromkeys(re.findall(r"\b(?:raw|analytics)\.\w+", sql))
        tables = {
            table: {row[0].lower(): row[1] for row in db.execute(f"describe {table}").fetchall()} for table in named
        }
        names, rows = result(db, sql)
        columns = [(table, column) for table in tables for column in tables[table] if column in sql.lower()]
        for table, column in columns:
            try:
                text, renamed = repair(sql, tables, table, column, names)
            except (Uncertain, Unanalysable) as reason:
                tally[re.sub(r": .*", "", str(reason))] += 1
                continue
            db.execute(f'alter table {table} rename "{column}" to {NEW}')
            context = f"seed {seed}, {table}.{column}\n{sql}\n{text}"
            new_names, new_rows = result(db, text)
            assert new_rows == rows, context
            if len(set(names)) == len(names):
                assert new_names == [renamed.get(name, name) for name in names], context
            db.execute(f'alter table {table} rename {NEW} to "{column}"')
            tally["edited" if text != sql else "needed no edit"] += 1
    assert tally["edited"]
