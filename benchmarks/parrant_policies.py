"""Compares policy decisions with parrant's, rule by rule, over the pull requests of a built accuracy set.

A rule is compared on a pull request when both tools agree on all that it reads: the changes, and each kind of reach
that it asks about. Exits 1 if such a decision differs, other than by reading a deleted model's meta from the base.
"""

import argparse
import json
import lzma
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any
from zlib import crc32

import yaml

from tests.fake_metabase import API_KEY, FakeMetabase

from .accuracy.__main__ import BUILT

Json = dict[str, Any]
POLICY = Path(__file__).with_suffix(".yml")
DECISIONS = ("silent", "allow", "warn", "block")
READ_BY = {
    "models": ('"kind": "model"', "reaches_anything"),
    "columns": ('"kind": "column"',),
    "exposures": ('"kind": "exposure"', "touches_exposure", "reaches_anything"),
    "breaks": ("provable_test_break",),
}


def run(*command: object) -> str:
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=os.environ | {"DO_NOT_TRACK": "1"}, check=False
    )
    if done.returncode:
        sys.exit(f"{command[0]} {command[1]} exited {done.returncode}:\n{done.stderr[-2000:]}")
    return done.stdout


def with_meta(manifest: Json) -> Json:
    """Gives about two thirds of the models and documented columns some meta, the same on every side."""
    for node in manifest["nodes"].values():
        roll = crc32(node["name"].encode())
        if node["resource_type"] == "model" and roll % 3:
            meta = {"gold": roll % 2 == 0, "team": {"name": ("red", "blue")[roll // 7 % 2]}, "rank": roll % 4}
            node["meta"] = node["config"]["meta"] = meta | {"labels": ["a", "b", "c"][roll // 5 % 3 :]}
            node["config"]["grants"] = {"select": ["bi", "all"][: roll // 11 % 3]}
        for name, column in node.get("columns", {}).items():
            if roll := crc32(name.encode()) % 3:
                column["meta"] = {"pii": roll == 1}
                column["config"] = {"meta": column["meta"]}
    return manifest


def unpack(source: Path, folder: Path) -> tuple[Path, Path]:
    folder.mkdir(exist_ok=True)
    for name, prepare in (("manifest", with_meta), ("catalog", dict)):
        document = json.loads(lzma.decompress((source / f"{name}.json.xz").read_bytes()))
        (folder / f"{name}.json").write_text(json.dumps(prepare(document)))
    return folder / "manifest.json", folder / "catalog.json"


def extract(tool: str, url: str, manifest: Path, output: Path) -> Path:
    meta = output.with_name("dashboard_meta.json")
    meta.write_text(json.dumps({"by_dashboard": {id: {"tier": "executive"} for id in ("1", "3")}}))
    access = ["--metabase-url", url, "--metabase-api-key", API_KEY, "--database-id", 2]
    run(tool, "metabase-extract", *access, "--manifest", manifest, "--dashboard-meta-file", meta, "--output", output)
    return output


def parrant_view(report: Json) -> dict[str, set[object]]:
    view = defaultdict(set)
    for change in report["by_change"]:
        key = (change["model"], change["column"])
        view["changes"].add((*key, change["kind"], change["kind"] == "logic_changed" and change["semantic"]))
        view["models"] |= {(key, model["name"]) for model in change["reached_models"]}
        view["exposures"] |= {(key, exposure["name"]) for exposure in change["reached_exposures"]}
        view["columns"] |= {(key, c["model"], c["column"], c["mechanism"]) for c in change["reached_columns"]}
    view["breaks"] = {bool(report["provable_breaks"])}
    return view


def our_view(report: Json) -> dict[str, set[object]]:
    """A change of rows is written out column by column, as parrant has it."""
    view = defaultdict(set)
    keys = []
    for change in report["changes"]:
        keys.append([(change["model"], c) for c in ([change["column"]] if change["column"] else change["columns"])])
        semantic = change["kind"] == "logic_changed" and change["semantic"]
        view["changes"] |= {(*key, change["kind"], semantic) for key in keys[-1] or [(change["model"], None)]}
    for item in (*report["nodes"], *report["exposures"]):
        for route in item["routes"]:
            arriving = [key for index in route["changes"] for key in keys[index] if key[0] != item["name"]]
            if "source" in item:
                name = f"metabase.{item['kind']}.{item['id']}" if item["source"] == "metabase" else item["name"]
                view["exposures"] |= {(key, name) for key in arriving}
            elif item["kind"] in ("model", "snapshot"):
                view["models"] |= {(key, item["name"]) for key in arriving}
                column = (item["name"], route["column"] or "(row-set)", route["mechanism"])
                view["columns"] |= {(key, *column) for key in arriving}
    view["breaks"] = {"tests" in report["tripped"]}
    return view


def decisions(report: Json) -> dict[str, str]:
    found = defaultdict(lambda: "silent")
    for hit in report["policy_verdict"]["hits"]:
        found[hit["rule_id"]] = max(found[hit["rule_id"]], hit["decision"], key=DECISIONS.index)
    return found


def compare(case: str, theirs: Json, ours: Json, tally: Counter[str]) -> None:
    their_view, view = parrant_view(theirs), our_view(ours)
    tally["pull requests"] += 1
    if their_view["changes"] != view["changes"]:
        return
    tally["pull requests with the same changes"] += 1
    rules = {rule["id"]: json.dumps(rule["predicate"]) for rule in yaml.safe_load(POLICY.read_text())["rules"]}
    deletes = any(
        change["kind"] == "removed" and change["unique_id"] not in ours["context"]["head"] for change in ours["changes"]
    )
    their_decisions, our_decisions = decisions(theirs), decisions(ours)
    for id, text in (rules | {"builtin:on_meaning_changed": "", "builtin:on_indeterminate": ""}).items():
        read = [part for part, marks in READ_BY.items() if any(mark in text for mark in marks)]
        if all(their_view[part] == view[part] for part in read):
            tally["decisions compared"] += 1
            tally[f"  of which parrant's is {their_decisions[id]}"] += 1
            tally["  of which about reach"] += bool(read)
            if their_decisions[id] != our_decisions[id]:
                on_purpose = deletes and ('meta"' in text or '"config"' in text)
                tally["differ on a deleted model's meta" if on_purpose else "differ otherwise"] += 1
                print(f"{case}: {id}: parrant {their_decisions[id]}, dbt-reach {our_decisions[id]}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.parrant_policies", description=__doc__)
    parser.add_argument("parrant", help="the parrant command, installed in an environment of its own")
    parser.add_argument("--set", type=Path, default=BUILT, help="what `python -m benchmarks.accuracy` built")
    args = parser.parse_args()
    if not (args.set / "base").is_dir():
        parser.error(f"{args.set} is not built. Run `python -m benchmarks.accuracy` first.")
    tools = (args.parrant, "dbt-reach")
    tally: Counter[str] = Counter({"differ otherwise": 0})
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        base = unpack(args.set / "base", scratch / "base")
        with FakeMetabase(json.loads((args.set / "instance.json").read_text()), shape="legacy") as server:
            snapshots = [extract(tool, server.url, base[0], scratch / f"{n}.json") for n, tool in enumerate(tools)]
        for case in sorted((args.set / "cases").iterdir()):
            head = unpack(case, scratch / "head")
            flags = ["--base-manifest", base[0], "--base-catalog", base[1], "--manifest", head[0], "--catalog", head[1]]
            flags += ["--policy", POLICY, "--fail-on", "none", "--format", "json"]
            theirs, ours = (
                json.loads(run(tool, "impact", *flags, "--metabase", snapshot))
                for tool, snapshot in zip(tools, snapshots, strict=True)
            )
            compare(case.name, theirs, ours, tally)
    print(*(f"{count:>6,}  {label}" for label, count in tally.items()), sep="\n")
    sys.exit(1 if tally["differ otherwise"] or not tally["decisions compared"] else 0)


if __name__ == "__main__":
    main()
