"""Files that a release wrote must open, whole, in every later one. Each folder holds one release's; none is edited."""

import json
from pathlib import Path

import msgspec
import pytest

from dbt_reach import api
from dbt_reach.report import text

RELEASES = sorted(Path(__file__).with_name("released").iterdir())
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def holds(loaded, stored):
    """A later release may add keys, and may lose none."""
    if isinstance(stored, dict):
        return all(key in loaded and holds(loaded[key], value) for key, value in stored.items() if key != "reads")
    if isinstance(stored, list):
        return len(loaded) == len(stored) and all(map(holds, loaded, stored))
    return loaded == stored


def as_json(value):
    return json.loads(msgspec.json.encode(value))


def test_they_open_whole(release):
    stored = {path.stem: json.loads(path.read_bytes()) for path in release.glob("*.json")}
    project, report = api.load_dbt_snapshot(release / "dbt_snapshot.json"), api.load_report(release / "report.json")
    assert holds(as_json(project.manifest), stored["dbt_snapshot"]["manifest"])
    assert holds(as_json(project.catalog), stored["dbt_snapshot"]["catalog"])
    assert holds(as_json(api.load_snapshot(release / "metabase_lineage.json")), stored["metabase_lineage"])
    assert holds(as_json(report), stored["report"])
    assert text.render(report).startswith("BLOCK")


def test_the_snapshots_give_the_answer_that_they_gave(release):
    def effects(report):
        return {(item.name, item.effect) for item in (*report.nodes, *report.cards, *report.exposures)}

    base, head = api.load_dbt_snapshot(release / "dbt_snapshot.json"), api.load_project(release / "head_manifest.json")
    report = api.impact(base, head, metabase=release / "metabase_lineage.json")
    assert effects(report) == effects(api.load_report(release / "report.json"))
