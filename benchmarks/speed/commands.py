"""Every command, format and interface, on one workload."""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.speed.measure import Run, measure
from benchmarks.speed.workloads import OURS, PULL_REQUESTS, Workload
from dbt_reach.deployment.layout import Store

_PYTHON = """
import sys
from dbt_reach import api
base, head, metabase = sys.argv[1:]
production = api.Production.load(base, metabase=metabase)
assert production.impact(api.load_project(head, head, like=production.project)).cards
"""
_TWO_QUESTIONS = """
import json, sys, time
from dbt_reach import api
base, metabase, *columns = sys.argv[1:]
seconds, start = [], time.perf_counter()
production = api.Production.load(base, metabase=metabase)
for column in columns:
    assert production.lineage(column, direction="both").edges
    seconds.append(time.perf_counter() - start)
    start = time.perf_counter()
print(json.dumps(seconds))
"""
_DAGSTER = """
import sys, dagster as dg
from dbt_reach.dagster import DbtReachResource, impact_op
store, head = sys.argv[1:]
job = dg.GraphDefinition(name="check", node_defs=[impact_op]).to_job(
    resource_defs={"dbt_reach": DbtReachResource(store=store, fail_on="none")}
)
inputs = {"manifest": head, "catalog": head}
result = job.execute_in_process(run_config={"ops": {"dbt_reach_impact": {"inputs": inputs}}})
assert result.output_for_node("dbt_reach_impact")["cards"]
"""


def _policy(rules: int) -> dict:
    def rule(number: int) -> dict:
        kind = ("exposure", "model", "column", "card", "test")[number % 5]
        where = {"not": {"meta": {"key": f"key_{number}", "op": "exists"}}}
        reach = {"reach": {"kind": kind, "min_count": number + 1, "where": where}}
        predicate = {"all": [{"change": {"field": "breaking", "op": "is_true"}}, reach]}
        return {"id": f"rule-{number}", "predicate": predicate, "action": {"type": "warn"}}

    return {"version": 1, "rules": [rule(number) for number in range(rules)]}


def every_command(workload: Workload) -> Iterator[tuple[str, Run]]:
    folder = workload.folder
    project = ["--base-snapshot", workload.dbt_snapshot, "--metabase", workload.snapshot()]
    yield "`--help`", measure(OURS, "--help")
    yield "`metabase-extract`", workload.metabase_extract()
    yield "`dbt-extract`", workload.dbt_extract()
    yield "`dbt-extract`, 1% changed since the last", workload.daily_dbt_extract()
    yield "`columns`", workload.columns()
    for name in PULL_REQUESTS:
        yield f"`impact` {name}", workload.impact(name)
    for name in ("leaf", "hub"):
        yield f"`impact` {name}, `--base-snapshot`", workload.impact(name, from_snapshot=True)
    yield (
        "Python `Production.impact`, leaf",
        measure(sys.executable, "-c", _PYTHON, workload.dbt_snapshot, folder / "leaf", workload.snapshot()),
    )
    yield "Dagster `impact_op`, leaf", measure(sys.executable, "-c", _DAGSTER, _store(workload), folder / "leaf")
    wide = ["impact", *workload.impact_options("wide", from_snapshot=True)]
    for form in ("text", "markdown", "html"):
        yield f"`impact` wide, `--base-snapshot`, {form}", measure(OURS, *wide, "--format", form)
    policy, report = folder / "policy.yml", folder / "report.json"
    policy.write_text(json.dumps(_policy(50)))
    yield "the same with 50 rules, JSON", measure(OURS, *wide, "--policy", policy, "--save", "json", report)
    yield "`policy test` of that report", measure(OURS, "policy", "test", "--policy", policy, report)
    yield (
        "`lineage` of a hub's column",
        measure(OURS, "lineage", *project, "--node", _edited(folder, "hub"), "--direction", "downstream"),
    )
    columns = _edited(folder, "leaf"), _column_of_the_last_model(folder)
    both = measure(sys.executable, "-c", _TWO_QUESTIONS, workload.dbt_snapshot, workload.snapshot(), *columns)
    for which, seconds in zip(("first", "second"), json.loads(both.output), strict=True):
        yield f"Python `Production.lineage`, {which} question", replace(both, seconds=seconds)
    yield "`uses` of a mart's column", measure(OURS, "uses", _edited(folder, "leaf"), *project)
    yield "`lineage --format html`, whole", measure(OURS, "lineage", *project, "--format", "html")
    yield "`entities`", measure(OURS, "entities", *project)
    yield "`audit`", measure(OURS, "audit", *project)
    yield "`export`", measure(OURS, "export", *project, "--output", folder / "exposures.yml")


def _edited(folder: Path, pull_request: str) -> str:
    (edit,) = json.loads((folder / "summary.json").read_bytes())[pull_request]["edited"]
    return f"{edit['unique_id'].split('.')[-1]}.{edit['column']}"


def _column_of_the_last_model(folder: Path) -> str:
    id, model = json.loads((folder / "columns.json").read_bytes())["nodes"].popitem()
    return f"{id.split('.')[-1]}.{list(model['columns'])[-1]}"


def _store(workload: Workload) -> Path:
    """A Dagster store that holds the workload's snapshots."""
    folder = workload.folder / "store"
    store, now = Store(folder), datetime.now(UTC)
    for kind, file in ((store.dbt, workload.dbt_snapshot), (store.metabase, workload.snapshot())):
        kind.publish(file.read_bytes(), now, {})
        kind.prune(before=now)
    return folder
