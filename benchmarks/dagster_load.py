"""How much longer definitions take to load with many dashboards than with none.

    python -m benchmarks.dagster_load [--dashboards 1000]

Each dashboard reads 5 columns from each of 6 of 500 models. Every load is a new process, as each step of a run is.
"""

import argparse
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec

from dbt_reach.deployment.dashboard_reads import Exposure, Index
from dbt_reach.deployment.layout import Store
from dbt_reach.files import store

ROUNDS = 3
ALLOWED_SECONDS = 3
LOAD = """
from dagster_defs.definitions import defs
graph = defs.get_repository_def().asset_graph
defs.get_repository_def().load_all_definitions()
print(sum(key.path[0] == "metabase" for key in graph.get_all_asset_keys()))
"""


def index(dashboards):
    dice, models = random.Random(0), [f"model.shop.m{n}" for n in range(500)]
    exposures = [
        Exposure(
            source="metabase",
            kind="dashboard",
            id=str(id),
            name=f"Dashboard {id}",
            url=f"https://metabase.example.com/dashboard/{id}",
            owner={"name": "finance"},
            meta={"tier": "executive"},
            reads={model: [f"column_{n}" for n in dice.sample(range(30), 5)] for model in dice.sample(models, 6)},
        )
        for id in range(dashboards)
    ]
    return Index(exposures=exposures, default_keys={model: [model.rpartition(".")[2]] for model in models})


def load(location, dashboards):
    """Wall and CPU seconds."""
    settings = {"DBT_REACH_ARTIFACTS": "target", "METABASE_URL": "http://127.0.0.1:9", "METABASE_DATABASE_ID": "2"}
    environment = os.environ | settings | {"DBT_REACH_STORE": str(location)}
    started, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    assert int(subprocess.check_output([sys.executable, "-c", LOAD], env=environment)) == dashboards
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - started, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--dashboards", type=int, default=1000)
    sizes = (0, parser.parse_args().dashboards)
    with tempfile.TemporaryDirectory() as scratch:
        for size in sizes:
            store.publish(Store(Path(scratch, str(size))).lineage, msgspec.json.encode(index(size)))
        rounds = [[load(Path(scratch, str(size)), size) for size in sizes] for _ in range(ROUNDS)]
    walls = []
    for size, loads in zip(sizes, zip(*rounds, strict=True), strict=True):
        wall, cpu = map(statistics.median, zip(*loads, strict=True))
        walls.append(wall)
        print(f"{size:>6,} dashboards: {wall:.2f} s ({cpu:.2f} s of CPU), the median of {ROUNDS}")
    print(f"Added: {walls[1] - walls[0]:.2f} s; the target is under {ALLOWED_SECONDS} s")
    sys.exit(walls[1] - walls[0] >= ALLOWED_SECONDS)


if __name__ == "__main__":
    main()
