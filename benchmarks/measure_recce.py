"""Times `measure` beside `dbt build` plus Recce, on pull requests of a built DuckDB set.

Recce gets the cheapest setup: a deferred build of what was modified, and its two default checks, which count rows and
compare schemas. Install it in an environment of its own, with dbt-duckdb. It runs without a network (Linux's
`unshare`), because its error reports and its version check have no switch.
"""

import argparse
import os
import resource
import shutil
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from .accuracy.__main__ import BUILT
from .accuracy.trees import running_site
from .speed.measure import heading, row

OFFLINE = ["unshare", "--net", "--map-root-user"]
NO_TELEMETRY = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "RECCE_DISABLE_TELEMETRY": "1"}


class Cost(NamedTuple):
    wall: float
    cpu: float


def timed(commands: list[list[str | Path]], tree: Path) -> Cost:
    environment = os.environ | NO_TELEMETRY | {"HOME": str(tree.parent)}
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    for command in commands:
        done = subprocess.run(command, cwd=tree, env=environment, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(time.perf_counter() - start, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recce", type=Path, required=True, help="the `recce` program, with `dbt` beside it")
    parser.add_argument("--set", type=Path, default=BUILT, help="what `python -m benchmarks.accuracy` built")
    parser.add_argument("case", nargs="+", help="pull requests in which every model builds")
    args = parser.parse_args()
    dbt, recce = args.recce.with_name("dbt"), [*OFFLINE, args.recce]
    with running_site(["dbt-reach"], args.set) as site:
        tree, warehouse = site.checkout.tree, site.workspace.warehouse
        state = tree.parent / "production-artifacts"
        (tree.parent / ".recce").mkdir()
        (tree.parent / ".recce/profile.yml").write_text("user_id: none\nanonymous_tracking: false\n")
        timed([[dbt, "docs", "generate", "--target-path", state]], tree)
        warehouse.save("production")
        deferred = ["--target", "ci", "--select", "state:modified+", "--defer", "--state", state]
        peer = [
            [dbt, "build", "--exclude-resource-type", "test", *deferred],
            [dbt, "docs", "generate", *deferred],
            [*recce, "run", "--target", "ci", "--target-base-path", state, "--output", tree.parent / "recce.json"],
            [*recce, "summary", tree.parent / "recce.json"],
        ]
        heading("Pull request", "measure, s (CPU)", "Build and Recce, s (CPU)", "Times faster (by CPU)")
        for case in args.case:
            site.checkout.switch_to(args.set / "cases" / case)
            warehouse.restore("production")
            ours = timed([[*site.measure, "--fail-on", "none"]], tree)
            theirs = timed(peer, tree)
            cells = (f"{cost.wall:.1f} ({cost.cpu:.1f})" for cost in (ours, theirs))
            row(case, *cells, f"{theirs.wall / ours.wall:.1f} ({theirs.cpu / ours.cpu:.1f})")
            shutil.rmtree(tree / "target")
            (tree / "recce.yml").unlink(missing_ok=True)


if __name__ == "__main__":
    main()
