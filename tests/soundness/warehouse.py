"""Builds a project on DuckDB. What comes back is the truth that reports are held to."""

import random
from dataclasses import dataclass, field

import duckdb

from benchmarks.accuracy.builder.execute import Result, run
from tests.projects import REFERENCE

SOURCES = {
    "a": "id integer, k integer, v integer, t1 varchar, d1 date, b1 boolean",
    "b": "id integer, k integer, i1 integer, t2 varchar, l1 integer[]",
    "c": "k integer, v integer, i2 integer, t1 varchar, d2 date",
}
SPARE_COLUMNS = {"a": "i1 integer, i2 integer", "b": "v integer, t1 varchar", "c": "id integer, i1 integer"}
"""What a source may gain; the names are ones that queries already use."""
VALUES = {
    "integer": ["0", "1", "1", "2", "2", "3", "4", "7", "-1", "null"],
    "varchar": ["'a'", "'a'", "'A'", "'b'", "' ab'", "''", "'1'", "null"],
    "date": ["'2025-01-01'", "'2025-01-02'", "'2025-01-31'", "'2025-02-10'", "'2024-12-30'", "null"],
    "boolean": ["true", "false", "null"],
    "integer[]": ["[]", "[1]", "[2, 1]", "[3, 3, null]", "null"],
}
KIND_OF_TYPE = {"VARCHAR": "text", "DATE": "date", "BOOLEAN": "bool"}
MOST_ROWS = 100
"""No base model is larger, so a head that is cut off above this differs from it anyway."""


@dataclass
class Side:
    """A project: models in build order as `tests.projects` takes them. Those named `card…` are BI cards."""

    models: dict = field(default_factory=dict)
    sources: dict = field(default_factory=SOURCES.copy)

    def sql(self, name):
        model = self.models[name]
        return model if isinstance(model, str) else model["sql"]

    def config(self, name):
        model = self.models[name]
        return {} if isinstance(model, str) else model["config"]

    def parents(self, name):
        return {parent for kind, parent in REFERENCE.findall(self.sql(name)) if kind == "ref"}


def compiled(sql):
    return REFERENCE.sub(lambda match: f"{'analytics' if match[1] == 'ref' else 'raw'}.{match[2]}", sql)


def kind_of(type):
    if type.endswith("]"):
        return "list"
    return "struct" if type.startswith("STRUCT") else KIND_OF_TYPE.get(type, "int")


class Warehouse:
    def __init__(self):
        self.db = duckdb.connect(config={"threads": 1})
        self.db.execute("attach ':memory:' as warehouse; use warehouse; create schema raw; create schema analytics")

    def load(self, seed, order=0):
        """Fills the sources with nulls, duplicates and unmatched keys. `order` only shuffles the rows."""
        values = random.Random(seed)
        for name, listed in SOURCES.items():
            columns = f"{listed}, {SPARE_COLUMNS[name]}"
            types = [column.split()[1] for column in columns.split(", ")]
            rows = [f"({', '.join(values.choice(VALUES[type]) for type in types)})" for _ in range(14)]
            rows += rows[:2]
            random.Random(order).shuffle(rows)
            self.db.execute(f"create or replace table landed_{name} ({columns})")
            self.db.execute(f"insert into landed_{name} values {', '.join(rows)}")
        self.expose(SOURCES)

    def expose(self, sources):
        for name, columns in sources.items():
            items = ", ".join("cast({0} as {1}) as {0}".format(*column.split()) for column in columns.split(", "))
            self.db.execute(f"create or replace table raw.{name} as select {items} from landed_{name}")

    def describe(self, sql):
        relation = self.db.sql(f"select * from ({compiled(sql)})")
        return {name.lower(): kind_of(str(type)) for name, type in zip(relation.columns, relation.types, strict=True)}

    def build_model(self, side, name):
        table, sql, config = f"analytics.{name}", compiled(side.sql(name)), side.config(name)
        statements = [f"drop table if exists {table}", f"create table {table} as ({sql})"]
        if config.get("materialized") == "incremental":  # a second run, on the same input
            if key := config.get("unique_key"):
                statements.append(f"delete from {table} where {key} in (select {key} from ({sql}))")
            statements.append(f"insert into {table} ({sql})")
        statements += [hook["sql"].replace("{{ this }}", table) for hook in config.get("post-hook", [])]
        return run(self.db, "; ".join([*statements, f"select * from {table} limit {MOST_ROWS + 1}"]))

    def build(self, side) -> dict[str, Result]:
        """As in dbt, what reads a failed model is skipped: it has no result."""
        self.db.execute("drop schema analytics cascade; create schema analytics")
        self.expose(side.sources)
        results = {}
        for name in side.models:
            if all(
                parent in results and not results[parent].error for parent in side.parents(name) & side.models.keys()
            ):
                results[name] = self.build_model(side, name)
        return results
