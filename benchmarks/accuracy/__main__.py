"""Builds each pull request of a set with dbt on a real warehouse, then scores dbt-reach against the results."""

import argparse
import json
import shlex
import sys
from fnmatch import fnmatch
from pathlib import Path

import yaml

from .score import MODES, Outcome, figures, print_outcomes, score, summary_line

SETS = Path(__file__).parent
BUILT = Path(__file__).parents[2] / "build/accuracy/parcels"
TREE_MODES = ("ci-checkout", "parsed", "check", "measure", "measure-compiled", "measure-ci-schema")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--set", choices=["parcels", "gyms"], default="parcels", help="gyms needs PostgreSQL")
    parser.add_argument("--cases", type=Path, metavar="FILE", help="another list of pull requests against that set")
    parser.add_argument("--case", action="append", help="a case name or glob; repeatable")
    parser.add_argument("--mode", action="append", choices=[*MODES, *TREE_MODES], help="default: those of `impact`")
    parser.add_argument("--out", type=Path, help="where the artifacts and labels go; default: build/accuracy/SET")
    parser.add_argument("--no-build", action="store_true", help="score what an earlier run built")
    parser.add_argument("--command", default="dbt-reach", help="the tool, split as a shell would split it")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the total figures here")
    return parser.parse_args()


def score_mode(command: list[str], built: Path, names: list[str], mode: str) -> list[Outcome]:
    """A pull request that dbt cannot compile has no manifest, so only a working tree can show it."""
    folders = ("cases", "uncompiled") if mode in ("check", "measure") else ("cases",)
    cases = [built / folder / name for folder in folders for name in names if (built / folder / name).exists()]
    if mode in MODES:
        return score(command, built, cases, mode)
    from .trees import score_measure, score_offline  # imports dbt, which takes seconds

    return (score_measure if mode.startswith("measure") else score_offline)(command, built, cases, mode)


def main() -> None:
    args = parse_arguments()
    built = (args.out or BUILT.with_name(args.set)).resolve()
    listed = args.cases or SETS / args.set / "cases.yml"
    written = yaml.safe_load(listed.read_text())
    cases = {name: case for name, case in written.items() if any(fnmatch(name, glob) for glob in args.case or ["*"])}
    if not cases:
        sys.exit(f"No case in {listed} matches.")
    if not args.no_build:
        from .builder.build import build_set

        build_set(SETS / args.set, built, cases)
    if unbuilt := [name for name in cases if not any(built.glob(f"*/{name}/truth.json"))]:
        sys.exit(f"{unbuilt[0]} is not built in {built}. Run again without --no-build.")
    by_mode = {mode: score_mode(shlex.split(args.command), built, list(cases), mode) for mode in args.mode or MODES}
    outcomes = [outcome for each in by_mode.values() for outcome in each]
    print_outcomes(outcomes)
    for mode, each in by_mode.items():
        print(summary_line(mode, figures(each)))
    print(summary_line("total", figures(outcomes)))
    if args.json:
        args.json.write_text(json.dumps(figures(outcomes), indent=1))


if __name__ == "__main__":
    main()
