"""Runs queries and compares their results."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import duckdb
import psycopg2.extensions

REFUSALS = (duckdb.Error, psycopg2.Error)


@dataclass
class Result:
    error: str | None = None
    types: dict[str, str] = field(default_factory=dict)
    columns: dict[str, list[Any]] = field(default_factory=dict)


def comparable(value: Any) -> str:
    """Numbers compare by value to six places; everything else by type and value."""
    if isinstance(value, (int, float, Decimal)) and not isinstance(value, bool):
        return repr(round(float(value), 6) + 0.0)  # as text, NaN equals NaN; adding 0.0 makes -0.0 plain zero
    return repr(value)


def run(cursor: Any, sql: str) -> Result:
    """`cursor` is a DuckDB connection or a psycopg2 cursor."""
    try:
        cursor.execute(sql)
        rows = cursor.fetchall()
    except REFUSALS as error:
        return Result(error=str(error).splitlines()[0])
    result = Result()
    for index, (name, kind, *_) in enumerate(cursor.description):
        key = name.lower()
        while key in result.columns:
            key += "_2"
        result.types[key] = psycopg2.extensions.string_types[kind].name if isinstance(kind, int) else str(kind)
        result.columns[key] = [comparable(row[index]) for row in rows]
    return result


def compare(before: Result, after: Result) -> tuple[str, str]:
    """The effect and the evidence for it. Added or reordered columns are no change."""
    if after.error:
        return "breaks", after.error
    if lost := [name for name in before.columns if name not in after.columns]:
        return "changes", "lost " + ", ".join(lost)
    old = Counter(zip(*before.columns.values(), strict=True))
    new = Counter(zip(*(after.columns[name] for name in before.columns), strict=True))
    if old == new:
        return "same", ""
    if old.total() != new.total():
        return "changes", f"{old.total()} rows became {new.total()}"
    moved = [name for name, values in before.columns.items() if Counter(values) != Counter(after.columns[name])]
    return "changes", f"{(old - new).total()} of {old.total()} rows differ ({', '.join(moved) or 'pairing only'})"
