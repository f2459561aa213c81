"""Measures the renderer against real dbt, on a project of your choice.

    python -m benchmarks.rendering PROJECT_DIR [--target NAME] [--seed N]

The project needs its packages installed, its sources loaded, and a profiles.yml for a warehouse that may be written to.
Its files are edited in a copy. Two things are counted:

1. The models whose compiled SQL is reproduced exactly.
2. Of those, the ones that are rendered wrongly after an edit. Every model gains a line, and some vars are switched.
   The judge is the SQL that `dbt run` and `dbt run --full-refresh` then send to the warehouse.
"""

import argparse
import json
import random
import re
import shutil
import tempfile
from collections import Counter
from contextlib import chdir
from pathlib import Path

import yaml
from dbt.cli.main import dbtRunner

from dbt_reach.dbt.checkout import file_of
from dbt_reach.dbt.project import Project, load_project
from dbt_reach.dbt.snapshot import dump_dbt_snapshot, load_dbt_snapshot
from dbt_reach.edits.placement import Placement
from dbt_reach.edits.render import Pairs
from dbt_reach.jinja.record import share_of, with_inputs
from dbt_reach.jinja.render import is_compiled_sql
from dbt_reach.jinja.side import Side

ADDED_LINE = "\n-- {{ this }} on {{ target.name }}, {{ 'incremental' if is_incremental() else 'in full' }}\n"
SWITCH = re.compile(r"""var\(\s*['"](\w+)['"],\s*(true|false)\s*\)""", re.IGNORECASE)
SWITCHED_VARS = 3


def dbt(*arguments: str, into: str, target: str) -> Path:
    """A model that fails in the warehouse has been compiled all the same."""
    result = dbtRunner().invoke([*arguments, "--quiet", "--target", target, "--target-path", into])
    if result.exception:
        raise SystemExit(f"dbt {arguments[0]} failed: {result.exception}")
    return Path(into)


def production(target: str) -> Project:
    dbt("run", into="built", target=target)
    artifacts = dbt("docs", "generate", into="production", target=target)
    project = with_inputs(load_project(artifacts, artifacts, project_dir="."), target_name=target)
    Path("snapshot.json").write_bytes(dump_dbt_snapshot(project))
    return load_dbt_snapshot("snapshot.json")


def edit(base: Project, seed: int) -> dict[str, bool]:
    """Returns the vars that it switched."""
    models = [node for node in base.relations.values() if node.resource_type == "model" and node.sql]
    for path in {file_of(base, model, Path()) for model in models}:
        path.write_text(path.read_text() + ADDED_LINE)
    defaults = {name: value.lower() == "true" for model in models for name, value in SWITCH.findall(model.template)}
    chosen = random.Random(seed).sample(sorted(defaults), min(SWITCHED_VARS, len(defaults)))
    switched = {name: not defaults[name] for name in chosen}
    settings = yaml.safe_load(Path("dbt_project.yml").read_text())
    settings["vars"] = (settings.get("vars") or {}) | switched
    Path("dbt_project.yml").write_text(yaml.safe_dump(settings, sort_keys=False))
    return switched


def judged(base: Project, head: Project, ran: Project) -> Counter[str]:
    pairs, counts, side = Pairs(Placement(base, head)), Counter[str](), Side(ran, base.inputs)
    for id, new in head.relations.items():
        if not ran.nodes[id].sql or id not in base.nodes or id in base.inputs.declined:
            continue
        pair = pairs.pair(base.nodes[id], new)
        if pair is None:
            continue
        rendered = [pair.new_sql, *(pair.other_mode or ())[1:]]
        if pair.new_sql is None:
            outcome = "called broken" if pair.broken else "declined"
        else:
            outcome = "right" if any(is_compiled_sql(side, ran.nodes[id], sql) for sql in rendered) else "wrong"
        counts[outcome] += 1
        if outcome != "right":
            print(f"  {outcome}: {id} {pair.declined or pair.broken or ''}")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("project_dir", type=Path)
    parser.add_argument("--target", default="prod")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="make the copy here, and leave it")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(args.project_dir, args.keep or Path(scratch, "project"))
        with chdir(copy):
            base = production(args.target)
            share = share_of(base)
            for reason, names in share.reasons:
                print(f"  not reproduced, {reason}: {', '.join(names)}")
            switched = edit(base, args.seed)
            head = load_project(dbt("parse", into="head", target=args.target), project_dir=".")
            counts = Counter[str]()
            for into, flags in (("incremental", ()), ("full", ("--full-refresh",))):
                counts += judged(base, head, load_project(dbt("run", *flags, into=into, target=args.target)))
    print(json.dumps({"models": share.models, "reproduced": share.reproduced, "switched": switched, "edited": counts}))


if __name__ == "__main__":
    main()
