"""Observes a built warehouse and labels nodes, cards and dashboards."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from .execute import Result, compare, run
from .loads import AS_BUILT, FULL_REFRESH, each_load
from .warehouses import Warehouse
from .workspace import Build

TABLE_NAME = re.compile(r'\b(?:from|join)\s+(?:[\w"]+\.)*"?(\w+)', re.IGNORECASE)


@dataclass
class Observation:
    nodes: dict[str, dict[str, Any]]
    statuses: dict[str, tuple[str, str]]
    loads: dict[str, dict[str, Result]]  # by load, then by unique id or twin key; tests run only on the full data

    @property
    def results(self) -> dict[str, Result]:
        return self.loads[AS_BUILT]


def observe(
    warehouse: Warehouse, manifest: dict[str, Any], build: Build, twins: dict[str, str], spec: dict[str, Any]
) -> Observation:
    """Leaves the database thinned out."""
    nodes = manifest["nodes"]
    sources = [source["relation_name"] for source in manifest["sources"].values()]
    queries = {
        uid: f"select * from {n['relation_name']}" if n["relation_name"] else n["compiled_code"]
        for uid, n in nodes.items()
        if n["resource_type"] != "operation"
    }
    loads = {}
    with warehouse.cursor() as cursor:
        cursor.execute(f"set search_path = '{spec['search_path']}'")
        for load in each_load(warehouse, cursor, sources, build):
            is_full = load in (AS_BUILT, FULL_REFRESH)
            loads[load] = {uid: run(cursor, sql) for uid, sql in queries.items() if is_full or not is_test(uid)}
            # Only what dbt built has its grants.
            with signed_in(cursor, spec.get("role") if load == AS_BUILT else None):
                loads[load] |= {key: run(cursor, sql) for key, sql in twins.items()}
    return Observation({uid: nodes[uid] for uid in queries}, build.statuses, loads)


def is_test(uid: str) -> bool:
    return uid.startswith("test.")


@contextmanager
def signed_in(cursor: Any, role: str | None) -> Iterator[None]:
    if role:
        cursor.execute(f"set role {role}")
    yield
    if role:
        cursor.execute("reset role")


def compare_loads(key: str, base: Observation, head: Observation) -> tuple[str, str]:
    """A result is the same only if it is the same on every load."""
    for load, before in base.loads.items():
        effect, evidence = compare(before[key], head.loads[load][key]) if key in before else ("same", "")
        if effect != "same":
            return effect, f"{load}: {evidence}" if load else evidence
    return "same", ""


def failing_tests(base: Observation, head: Observation) -> list[str]:
    """The data tests that pass on the base and return rows on the head, once everything is built in full."""
    load = FULL_REFRESH if FULL_REFRESH in base.loads else AS_BUILT
    before, after = base.loads[load], head.loads[load]
    tests = sorted(filter(is_test, before.keys() & after.keys()))
    return [uid for uid in tests if any(after[uid].columns.values()) and not any(before[uid].columns.values())]


def has_unbuilt_parent(uid: str, head: Observation) -> bool:
    """Looks through ephemeral parents, which dbt never builds."""
    for parent in head.nodes[uid]["depends_on"].get("nodes", []):
        if parent not in head.nodes:
            continue
        if head.nodes[parent]["config"]["materialized"] == "ephemeral":
            if has_unbuilt_parent(parent, head):
                return True
        elif head.statuses[parent][0] != "success":
            return True
    return False


def label_node(uid: str, base: Observation, head: Observation) -> tuple[str, str]:
    if uid not in head.nodes:
        return "removed", ""
    if has_unbuilt_parent(uid, head):
        return "skipped", ""
    status, message = head.statuses.get(uid, ("success", ""))
    if status == "error":
        return "breaks", " ".join(line.strip() for line in message.splitlines()[1:2])
    if uid not in base.nodes:
        return "added", ""
    effect, evidence = compare_loads(uid, base, head)
    if effect == "same" and base.nodes[uid]["relation_name"] != head.nodes[uid]["relation_name"]:
        return "moved", ""
    return effect, evidence


def label_twin(key: str, sql: str, base: Observation, head: Observation) -> tuple[str, str]:
    tables = {name.lower() for name in TABLE_NAME.findall(sql)}
    unbuilt = {
        status
        for uid, (status, _) in head.statuses.items()
        if uid in head.nodes and head.nodes[uid]["relation_name"] and head.nodes[uid]["alias"].lower() in tables
    }
    if head.results[key].error and "error" in unbuilt:
        return "affected", "reads a model that failed to build"
    if head.results[key].error and "skipped" in unbuilt:
        return "skipped", ""
    return compare_loads(key, base, head)


def label_dashboard(parts: set[str]) -> str:
    if "breaks" not in parts and {"changes", "skipped"} <= parts:
        return "affected"
    return next((label for label in ("breaks", "affected", "changes", "skipped") if label in parts), "same")


def label_all(base: Observation, head: Observation, twins: dict[str, str], spec: dict[str, Any]) -> dict[str, Any]:
    nodes = {uid: label_node(uid, base, head) for uid in sorted(base.nodes.keys() | head.nodes.keys())}
    queries = {key: label_twin(key, sql, base, head) for key, sql in twins.items()}
    cards = {str(i): queries.get(f"card:{i}", ("same", ""))[0] for i in spec["cards"]}
    filters = {key: label for key, (label, _) in queries.items() if key.startswith("filter:")}
    dashboards = {}
    for i, dashboard in spec["dashboards"].items():
        shown = [card for tile in dashboard["cards"] for card in (tile if isinstance(tile, list) else [tile])]
        parts = {cards[str(card)] for card in shown if card != "text"}
        parts |= {label for key, label in filters.items() if key.startswith(f"filter:{i}:")}
        dashboards[str(i)] = label_dashboard(parts)
    return {
        # A unit test that cannot run shows as the break of its model.
        "nodes": {uid: label for uid, (label, _) in nodes.items()}
        | {uid: "not_graded" for uid in head.statuses if uid.startswith("unit_test.")},
        "cards": cards,
        "filters": filters,
        "dashboards": dashboards,
        "failing_tests": failing_tests(base, head),
        "evidence": {key: evidence for key, (_, evidence) in (nodes | queries).items() if evidence},
    }
