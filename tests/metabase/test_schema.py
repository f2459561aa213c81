"""The published JSON Schema of the BI snapshot. Run this file to write it again."""

import json
import re
from pathlib import Path

import jsonschema
import msgspec

from dbt_reach import api
from dbt_reach.bi.snapshot import Snapshot, dump_snapshot
from tests import projects
from tests.metabase import instances as mb

DOCS = Path(__file__).parents[2] / "docs"
PUBLISHED = DOCS / "schemas" / "bi-snapshot.json"


def schema():
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | msgspec.json.schema(Snapshot)


def test_the_published_schema_is_current_and_fits_an_extract(shop):
    assert json.loads(PUBLISHED.read_text()) == json.loads(msgspec.json.encode(schema()))
    snapshot = mb.snapshot_of(mb.instance(mb.built(), dashboards=[mb.dashboard(1, 1)]), shop)
    jsonschema.validate(json.loads(dump_snapshot(snapshot)), json.loads(PUBLISHED.read_text()))


def test_the_example_for_other_tools_works(shop, tmp_path):
    example = re.search(r"```json\n(.*?)```", (DOCS / "extractors.md").read_text(), re.DOTALL)[1]
    jsonschema.validate(json.loads(example), json.loads(PUBLISHED.read_text()))
    (tmp_path / "bi.json").write_text(example)
    head = projects.project(tmp_path, mb.MODELS | {"orders": "select id, status from {{ source('raw', 'orders') }}"})
    [dashboard] = api.impact(shop, head, metabase=tmp_path / "bi.json").exposures
    assert (dashboard.source, dashboard.name, dashboard.effect) == ("superset", "Sales", "breaks")


if __name__ == "__main__":
    PUBLISHED.write_bytes(msgspec.json.format(msgspec.json.encode(schema())) + b"\n")
