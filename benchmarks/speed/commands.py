"""Every command, format and interface, on one workload."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.measure import Run, measure
from benchmarks.speed.workloads import OURS, PULL_REQUESTS, Workload

_PYTHON = """
import sys
from dbt_reach import api
base, head, metabase = sys.argv[1:]
assert api.impact(api.load_project(base, base), api.load_project(head, head), metabase=metabase).cards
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
    project = [*workload.base, "--metabase", workload.snapshot()]
    yield "`--help`", measure(OURS, "--help")
    yield "`metabase-extract`", workload.metabase_extract()
    yield "`dbt-extract`", workload.dbt_extract()
    yield "`columns`", workload.columns()
    for name in PULL_REQUESTS:
        yield f"`impact` {name}", workload.impact(name)
    for name in ("leaf", "hub"):
        yield f"`impact` {name}, `--base-snapshot`", workload.impact(name, from_snapshot=True)
    yield (
        "Python `api.impact`, leaf",
        measure(sys.executable, "-c", _PYTHON, folder / "base", folder / "leaf", workload.snapshot()),
    )
    wide = ["impact", *workload.impact_options("wide", from_snapshot=True)]
    for form in ("text", "markdown", "html"):
        yield f"`impact` wide, `--base-snapshot`, {form}", measure(OURS, *wide, "--format", form)
    policy, report = folder / "policy.yml", folder / "report.json"
    policy.write_text(json.dumps(_policy(50)))
    yield "the same with 50 rules, JSON", measure(OURS, *wide, "--policy", policy, "--save", "json", report)
    yield "`policy test` of that report", measure(OURS, "policy", "test", "--policy", policy, report)
    yield (
        "`lineage` of a hub's column",
        measure(OURS, "lineage", *project, "--node", _hub(folder), "--direction", "downstream"),
    )
    yield "`lineage --format html`, whole", measure(OURS, "lineage", *project, "--format", "html")
    yield "`entities`", measure(OURS, "entities", *project)
    yield "`audit`", measure(OURS, "audit", *project)
    yield "`export`", measure(OURS, "export", *project, "--output", folder / "exposures.yml")


def _hub(folder: Path) -> str:
    (edit,) = json.loads((folder / "summary.json").read_bytes())["hub"]["edited"]
    return f"{edit['unique_id'].split('.')[-1]}.{edit['column']}"
