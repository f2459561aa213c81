"""Extreme SQL and graphs, each at two sizes: the time must grow no faster than the input."""

import json
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.speed.measure import heading, measure, row
from benchmarks.speed.workloads import OURS, artifacts
from tests import projects

ORDERS = "{{ source('raw', 'orders') }}"
START = f"select id, amount from {ORDERS}"
FIRST = "{{ ref('m0') }}"


def wide_model(size: int) -> dict[str, str]:
    return {"m1": f"select {', '.join(f'amount + {n} as c{n}' for n in range(size))} from {FIRST}"}


def chained_ctes(size: int) -> dict[str, str]:
    ctes = (f"c{n + 1} as (select id, amount + 1 as amount from c{n} where id > {n})" for n in range(size))
    return {"m1": f"with c0 as (select * from {FIRST}), {', '.join(ctes)} select * from c{size}"}


def long_union(size: int) -> dict[str, str]:
    return {"m1": " union all ".join(f"select id, amount, {n} as arm from {FIRST}" for n in range(size))}


def chained_models(size: int) -> dict[str, str]:
    return {f"m{n + 1}": f"select id, amount + 1 as amount from {{{{ ref('m{n}') }}}}" for n in range(size)}


def nested_cards(size: int) -> list[dict]:
    tables = ["analytics.m0", *(f"__query_{n}" for n in range(size - 1))]
    return [
        {"id": str(n), "connection": "1", "sql": f"select id, amount from {table}", "tables": [table.split(".")]}
        for n, table in enumerate(tables)
    ]


def _snapshot(queries: list[dict]) -> dict:
    return {
        "format": "dbt-reach/bi-snapshot",
        "version": 1,
        "source": "example",
        "generated_at": datetime.now(UTC).isoformat(),
        "base_url": "https://bi.example.com",
        "connections": [{"id": "1", "dialect": "duckdb"}],
        "queries": queries,
        "cards": [{"id": q["id"], "name": q["id"], "queries": [q["id"]], "precision": "column"} for q in queries],
        "dashboards": [],
    }


SHAPES = [
    ("columns in a model", wide_model, 2000),
    ("chained CTEs", chained_ctes, 300),
    ("arms of a union", long_union, 500),
    ("chained models", chained_models, 200),
    ("nested cards", nested_cards, 50),
]


def extreme_shapes(build: Path) -> None:
    heading("`impact` of a retyped column, with", "That size", "Five times that")
    for name, shape, size in SHAPES:
        runs = []
        for count in (size, size * 5):
            models, queries = ({}, shape(count)) if shape is nested_cards else (shape(count), nested_cards(1))
            edited = START.replace("amount", "cast(amount as integer) as amount")
            base = projects.write(build / "base", *projects.artifacts({"m0": START, **models}))
            head = projects.write(build / "head", *projects.artifacts({"m0": edited, **models}))
            (build / "bi.json").write_text(json.dumps(_snapshot(queries)))
            options = [*artifacts(head), *artifacts(base, "base-"), "--metabase", build / "bi.json", "--format", "json"]
            runs.append(measure(OURS, "impact", *options))
            report = json.loads(runs[-1].output)
            assert (len(report["nodes"]), len(report["cards"]), report["gaps"]) == (len(models) + 1, len(queries), [])
        row(f"{size:,} {name}", *runs)
