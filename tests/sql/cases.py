"""The tables that every SQL case reads, and the reader of case files.

A case file holds blocks set apart by blank lines. A block's first line is `-- <dialects>: <title>`.
"""

from pathlib import Path

import pytest

from dbt_reach.core.dialects import dialect_of
from dbt_reach.core.graph import Relation
from dbt_reach.sql.binder import bind
from dbt_reach.sql.parse import parse

TABLES = {
    "orders": {
        "id": "int",
        "customer_id": "int",
        "amount": "numeric",
        "discount": "numeric",
        "status": "varchar",
        "created_at": "timestamp",
    },
    "customers": {"id": "int", "name": "varchar", "email": "varchar", "country": "varchar"},
    "payments": {"order_id": "int", "paid": "numeric", "method": "varchar", "paid_at": "timestamp"},
    "refunds": {"order_id": "int", "refunded": "numeric", "reason": "varchar"},
    "targets": {"region": "varchar", "q1": "int", "q2": "int", "c1": "int", "c2": "int"},
    "staff": {"staff_id": "int", "boss_id": "int", "title": "varchar"},
    "events": {
        "event_id": "int",
        "kind": "varchar",
        "payload": "json",
        "tags": "array<varchar>",
        "scores": "array<int>",
        "items": "array<struct<sku varchar, qty int>>",
        "device": "struct<os varchar, model varchar>",
        "attrs": "map<varchar, varchar>",
    },
}
RELATIONS = {name: Relation.opaque(name, types) for name, types in TABLES.items()}


def bound(sql, dialect="duckdb", relations=RELATIONS):
    return bind(parse(sql, dialect_of(dialect)), lambda name: relations.get(name[-1]), lambda id: frozenset())


def read_cases(pattern):
    """A dialect and the block's text, for each dialect of each block."""
    for path in sorted(Path(__file__).parent.glob(pattern)):
        for block in path.read_text(encoding="utf-8").strip().split("\n\n"):
            header, text = block.split("\n", 1)
            dialects, title = header.removeprefix("-- ").split(": ", 1)
            for dialect in dialects.split():
                yield pytest.param(dialect, text, id=f"{path.stem}: {dialect}: {title}")
