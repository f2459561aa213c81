"""Builds each pull request of the `parcels` set with dbt on DuckDB, then scores dbt-reach against the results."""

import argparse
import json
import shlex
import sys
from fnmatch import fnmatch
from pathlib import Path

import yaml

from .builder.build import build_set
from .score import MODES, figures, print_outcomes, score, summary_line

WRITTEN = Path(__file__).parent / "parcels"
BUILT = Path(__file__).parents[2] / "build/accuracy/parcels"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--case", action="append", help="a case name or glob; repeatable")
    parser.add_argument("--out", type=Path, default=BUILT, help="where the artifacts and labels go")
    parser.add_argument("--no-build", action="store_true", help="score what an earlier run built")
    parser.add_argument("--command", default="dbt-reach", help="the tool, split as a shell would split it")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the total figures here")
    args = parser.parse_args()
    written = yaml.safe_load((WRITTEN / "cases.yml").read_text())
    cases = {name: case for name, case in written.items() if any(fnmatch(name, glob) for glob in args.case or ["*"])}
    if not cases:
        parser.error(f"no case in {WRITTEN / 'cases.yml'} matches")
    if not args.no_build:
        build_set(WRITTEN, args.out, cases)
    if unbuilt := [name for name in cases if not (args.out / "cases" / name / "truth.json").exists()]:
        sys.exit(f"{unbuilt[0]} is not built in {args.out}. Run again without --no-build.")
    outcomes = score(shlex.split(args.command), args.out, list(cases))
    print_outcomes(outcomes)
    for mode in MODES:
        print(summary_line(mode, figures([outcome for outcome in outcomes if outcome.mode == mode])))
    print(summary_line("total", figures(outcomes)))
    if args.json:
        args.json.write_text(json.dumps(figures(outcomes), indent=1))


if __name__ == "__main__":
    main()
