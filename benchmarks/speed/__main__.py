"""Prints the tables of docs/benchmarks.md. Run `python -m benchmarks.speed` from the project's root."""

import argparse
import compileall
import gzip
import json
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

from benchmarks.speed.commands import every_command
from benchmarks.speed.measure import Run, heading, measure, row
from benchmarks.speed.shapes import extreme_shapes
from benchmarks.speed.workloads import OURS, Workload, artifacts

PEERS = {"parrant": "parrant==0.21.1", "colibri": "dbt-colibri==0.3.7"}
PARTS = ("peers", "pairs", "growth", "shapes")


def peer(build: Path, command: str) -> Path:
    """Installed in an environment of its own."""
    folder = build / command
    if not (folder / "bin" / command).exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", PEERS[command]], check=True)
    return folder / "bin" / command


def versus(work: str, ours: Run, theirs: Run) -> float:
    ratio = theirs.seconds / ours.seconds
    row(work, ours, theirs, f"{ratio:.1f}x", f"{ours.megabytes / theirs.megabytes:.0%}")
    return ratio


def against_peers(build: Path, large: Workload, small: Workload) -> None:
    parrant, colibri = peer(build, "parrant"), peer(build, "colibri")
    heading("Work", "dbt-reach", "Peer", "Faster by", "Memory, of the peer's")
    versus("`metabase-extract`", large.metabase_extract(), large.metabase_extract(parrant))
    for name in ("leaf", "hub", "wide"):
        versus(f"`impact` {name}", large.impact(name), large.impact(name, parrant))
    for tool in (OURS, parrant):
        small.metabase_extract(tool)
    versus("`impact` retarget, a tenth of the size", small.impact("retarget"), small.impact("retarget", parrant))
    versus("`columns`, against dbt-colibri", large.columns(), measure(colibri, "generate", *large.base))


def on_real_pairs(build: Path, corpus: Path) -> None:
    """The six largest folders of `corpus` that hold base/ and head/, each with a gzipped manifest and catalog."""
    for packed in [*corpus.glob("*/base/*.json.gz"), *corpus.glob("*/head/*.json.gz")]:
        path = build / "pairs" / packed.relative_to(corpus).with_suffix("")
        path.parent.mkdir(parents=True, exist_ok=True)
        with gzip.open(packed) as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)
    sizes = {
        manifest.parents[1]: sum(id.startswith("model.") for id in json.loads(manifest.read_bytes())["nodes"])
        for manifest in (build / "pairs").glob("*/head/manifest.json")
    }
    heading("Real pair", "dbt-reach", "parrant", "Faster by", "Memory, of parrant's")
    ratios = []
    for pair in sorted(sizes, key=sizes.get, reverse=True)[:6]:
        options = [
            *artifacts(pair / "head"),
            *artifacts(pair / "base", "base-"),
            "--format",
            "json",
            "--fail-on",
            "none",
        ]
        runs = [measure(tool, "impact", *options) for tool in (OURS, peer(build, "parrant"))]
        ratios.append(versus(f"{pair.name}, {sizes[pair]} models", *runs))
    row("Geometric mean", "", "", f"{geometric_mean(ratios):.1f}x", "")


def growth(workloads: dict[int, Workload]) -> None:
    runs = {models: dict(every_command(workload)) for models, workload in workloads.items()}
    *_, large, largest = runs.values()
    heading("Command", *(f"{models:,} models" for models in runs), "Growth in time, memory")
    for work in large:
        time, memory = largest[work].seconds / large[work].seconds, largest[work].megabytes / large[work].megabytes
        row(work, *(each[work] for each in runs.values()), f"{time:.1f}x, {memory:.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--corpus", type=Path, help="real pairs of artifacts; without it, `pairs` is left out")
    parser.add_argument("--models", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--dialect", choices=["postgres", "snowflake"], default="postgres")
    parser.add_argument("--build", type=Path, default=Path("build/speed"), help="for the workloads and the peers")
    options = parser.parse_args()
    build = options.build.resolve()
    compileall.compile_dir("dbt_reach", quiet=1)  # as an install does; the peers have their bytecode too

    def workload(models: int) -> Workload:
        return Workload.generated(build, models, options.seed, options.dialect)

    if "peers" in options.only:
        against_peers(build, workload(options.models), workload(options.models // 10))
    if "pairs" in options.only and options.corpus:
        on_real_pairs(build, options.corpus)
    if "growth" in options.only:
        growth({models: workload(models) for models in (options.models // 10, options.models, options.models * 5)})
    if "shapes" in options.only:
        extreme_shapes(build / "shapes")


main()
