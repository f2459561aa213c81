"""From an edit to the verdict, with real dbt: `check`, `dbt parse` plus `impact`, and `dbt compile` plus `impact`.

    python -m benchmarks.edit_to_verdict [--models 2000] [--build build/speed]

The generated workload is written out as a dbt project, with its tests and descriptions, on a throw-away PostgreSQL.
The edit drops a column that cards read. Each route's answer is checked. At 2,000 models this takes many minutes.
"""

import argparse
import json
import resource
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from benchmarks.accuracy.postgres import Postgres, start_postgres
from benchmarks.speed.answers import check_impact
from benchmarks.speed.measure import heading, row
from benchmarks.speed.workload.artifacts import DATABASE
from benchmarks.speed.workload.project import PACKAGE
from benchmarks.speed.workloads import OURS, Workload

DBT = Path(sys.executable).with_name("dbt")
MODELS_IN_A_YAML_FILE = 20
Json = dict[str, Any]


@dataclass
class Cost:
    cpu: float
    wall: float

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.cpu + other.cpu, self.wall + other.wall)


def run(folder: Path, *command: object) -> tuple[Cost, bytes]:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    used, start = cpu(), time.perf_counter()
    done = subprocess.run([str(part) for part in command], cwd=folder, capture_output=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{(done.stdout + done.stderr).decode()[-2000:]}")
    return Cost(cpu() - used, time.perf_counter() - start), done.stdout


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def models_of(manifest: Json) -> list[Json]:
    return [node for node in manifest["nodes"].values() if node["resource_type"] == "model"]


def write_project(folder: Path, manifest: Json) -> None:
    schemas = {model["config"]["schema"] for model in models_of(manifest)}
    folders = {schema: {"+schema": schema} for schema in sorted(schemas)}
    write(
        folder / "dbt_project.yml", yaml.safe_dump({"name": PACKAGE, "profile": PACKAGE, "models": {PACKAGE: folders}})
    )
    write(folder / ".gitignore", "target/\nlogs/\n.user.yml\nprofiles.yml\n")
    write(folder / "macros/to_dollars.sql", manifest["macros"][f"macro.{PACKAGE}.to_dollars"]["macro_sql"])
    tables = [{"name": source["name"]} for source in manifest["sources"].values()]
    write(folder / "models/sources.yml", yaml.safe_dump({"sources": [{"name": "raw", "tables": tables}]}))

    tests = defaultdict(list)
    for node in manifest["nodes"].values():
        if test := node.get("test_metadata"):
            arguments = {key: value for key, value in test["kwargs"].items() if key not in ("model", "column_name")}
            written = {test["name"]: {"arguments": arguments}} if arguments else test["name"]
            tests[node["attached_node"], node["column_name"]].append(written)
    described = defaultdict(list)
    for number, model in enumerate(models_of(manifest)):
        write(folder / model["original_file_path"], model["raw_code"])
        columns = [
            {"name": name, "description": column["description"], "data_tests": tests[model["unique_id"], name]}
            for name, column in model["columns"].items()
        ]
        entry = {"name": model["name"], "description": model["description"], "columns": columns}
        described[f"models/schema_{number // MODELS_IN_A_YAML_FILE}.yml"].append(entry)
    for path, entries in described.items():
        write(folder / path, yaml.dump({"models": entries}, Dumper=yaml.CSafeDumper, sort_keys=False))


def create_warehouse(postgres: Postgres, folder: Path, catalog: Json) -> None:
    """Empty tables are all that a compile and a catalog need."""
    postgres.create_database(DATABASE)
    statements = []
    for entry in (*catalog["sources"].values(), *catalog["nodes"].values()):
        schema, name = entry["metadata"]["schema"], entry["metadata"]["name"]
        columns = ", ".join(f'"{column}" {listed["type"]}' for column, listed in entry["columns"].items())
        statements.append(f'create schema if not exists "{schema}"; create table "{schema}"."{name}" ({columns});')
    for start in range(0, len(statements), 100):
        postgres.execute(" ".join(statements[start : start + 100]), DATABASE)
    outputs = {"prod": postgres.dbt_output(DATABASE, "analytics"), "ci": postgres.dbt_output(DATABASE, "ci_pr_1")}
    write(folder / "profiles.yml", yaml.safe_dump({PACKAGE: {"target": "ci", "outputs": outputs}}))


def build_production(workload: Workload, folder: Path) -> Path:
    """Its artifacts are kept between runs, and are not timed."""
    production = workload.folder / "real-production"
    if not (production / "catalog.json").exists():
        run(folder, DBT, "docs", "generate", "--quiet", "--target", "prod", "--target-path", production)
    if not workload.snapshot().exists():
        workload.metabase_extract()
    snapshot = workload.folder / "real-snapshot.json"
    inputs = ["--manifest", production, "--catalog", production, "--project-dir", folder, "--target-name", "prod"]
    run(folder, OURS, "dbt-extract", *inputs, "--output", snapshot)
    git = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
    for arguments in (["init", "-b", "main"], ["add", "-A"], ["commit", "-m", "Production"], ["switch", "-c", "edit"]):
        run(folder, *git, *arguments)
    return snapshot


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--models", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--build", type=Path, default=Path("build/speed"))
    parser.add_argument("--only-check", action="store_true", help="leave out the two slow routes")
    args = parser.parse_args()
    workload = Workload.generated(args.build.resolve(), args.models, args.seed, "postgres")
    base, head, catalog = (
        json.loads((workload.folder / path).read_bytes())
        for path in ("base/manifest.json", "leaf/manifest.json", "base/catalog.json")
    )
    folder = workload.folder / "real-project"
    shutil.rmtree(folder, ignore_errors=True)
    write_project(folder, base)

    with start_postgres() as postgres:
        create_warehouse(postgres, folder, catalog)
        snapshot = build_production(workload, folder)
        for model in models_of(head):
            write(folder / model["original_file_path"], model["raw_code"])
        options = [
            "--base-snapshot",
            snapshot,
            "--metabase",
            workload.snapshot(),
            "--format",
            "json",
            "--fail-on",
            "none",
        ]

        def verdict(*command: object) -> Cost:
            cost, output = run(folder, OURS, *command, *options)
            check_impact(workload.folder, "leaf", output)
            return cost

        def through_dbt(command: str) -> Cost:
            target = folder / "target" / command
            return run(folder, DBT, command, "--quiet", "--target-path", target)[0] + verdict(
                "impact", "--manifest", target
            )

        costs = {"`check`": sorted((verdict("check") for _ in range(3)), key=lambda cost: cost.cpu)[1]}
        if not args.only_check:
            costs["`dbt parse`, then `impact`"] = through_dbt("parse")
            costs["`dbt compile`, then `impact`"] = through_dbt("compile")

    slowest = list(costs.values())[-1]
    print(f"{args.models:,} models and {len(base['nodes']) - len(models_of(base)):,} tests. dbt starts cold, as in CI.")
    heading("Route", "CPU seconds", "Times faster", "Wall seconds", "Times faster")
    for route, cost in costs.items():
        row(
            route,
            f"{cost.cpu:.2f}",
            f"{slowest.cpu / cost.cpu:.1f}",
            f"{cost.wall:.2f}",
            f"{slowest.wall / cost.wall:.1f}",
        )


if __name__ == "__main__":
    main()
