"""Write a seeded synthetic workload: base dbt artifacts, four pull requests and a Metabase instance."""

import argparse
import json
from pathlib import Path
from typing import Any

from benchmarks.speed.workload import artifacts
from benchmarks.speed.workload.metabase import Instance
from benchmarks.speed.workload.project import (
    Project,
    build,
    column_cones,
    hub_target,
    leaf_target,
    model_cone,
    pull_requests,
)


def write(path: Path, document: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document), encoding="utf-8")


def expected_columns(project: Project) -> dict[str, Any]:
    """The parents that each column was built from, in the shape of `dbt-reach columns`."""
    nodes = {}
    for model in project.models:
        columns = {c.name: [{"unique_id": u, "column": n} for u, n in sorted(c.parents)] for c in model.columns}
        nodes[model.unique_id] = {"status": "column", "columns": columns}
    return {"nodes": nodes}


def summary(project: Project, instance: Instance) -> dict[str, Any]:
    """What each pull request edits, and the bounds within which a right answer lies."""
    leaf, dropped = leaf_target(project)
    hub, changed = hub_target(project)
    edits = {
        "leaf": [(leaf.unique_id, dropped.name)],
        "hub": [(hub.unique_id, changed.name)],
        "wide": [(m.unique_id, c.name) for m in project.models for c in m.columns if "to_dollars" in c.sql],
        "retarget": [],
    }
    result = {}
    for name, columns in edits.items():
        downstream = model_cone(project, (unique_id for unique_id, _ in columns))
        by_value = set().union(*column_cones(project, columns))
        result[name] = {
            "edited": [{"unique_id": unique_id, "column": column} for unique_id, column in columns],
            "models_downstream": sorted(downstream),
            "models_reached_by_value": sorted({unique_id for unique_id, _ in by_value}),
            "cards_downstream": [card.id for card in instance.cards if any(u in downstream for u, _ in card.reads)],
            "cards_reached_by_value": [card.id for card in instance.cards if card.reads & by_value],
            "cards_broken": [],
            "dashboards_broken": [],
        }
    result["leaf"] |= instance.broken_by(leaf, dropped)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=200, help="at least 20")
    parser.add_argument("--dialect", choices=sorted(artifacts.TYPES), default="postgres")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()
    if args.models < 20:
        parser.error("--models must be at least 20")

    base = build(args.models, args.dialect, args.seed)
    for name, project in {"base": base, **pull_requests(base)}.items():
        write(args.output / name / "manifest.json", artifacts.manifest(project))
        write(args.output / name / "catalog.json", artifacts.catalog(project))
    write(args.output / "columns.json", expected_columns(base))
    instance = Instance(base, args.seed)
    write(args.output / "instance.json", instance.document())
    write(args.output / "summary.json", summary(base, instance))


if __name__ == "__main__":
    main()
