"""Real projects' compiled models, offered as new ones, are not called broken."""

import gzip
import json
from pathlib import Path

import pytest

from dbt_reach import api
from dbt_reach.core.graph import Effect
from tests.projects import write

CORPUS = Path(__file__).parents[3] / "shared" / "corpus"
FOLDERS = sorted(path.parent for path in CORPUS.rglob("manifest.json.gz") if path.parent.name != "base")
TRULY_INVALID = {
    "int_execution_circles_v1_avatars": "it has two WHERE clauses",
    "ccsr__stg_core__condition": "`select *, ... as tuva_last_run` from a table that has that column",
    "ccsr__stg_core__procedure": "the same",
}


def artifacts(folder):
    paths = (folder / f"{name}.json.gz" for name in ("manifest", "catalog"))
    return [json.loads(gzip.decompress(path.read_bytes())) if path.exists() else None for path in paths]


def copy_of(model):
    """The same SQL over the same parents, under a name that production does not have."""
    name = f"{model['name']}_copy"
    alias = f"{model.get('alias') or model['name']}_copy"
    relation = model.get("relation_name")
    if relation:
        before, _, after = relation.rpartition(model.get("alias") or model["name"])
        relation = f"{before}{alias}{after}"
    sql_key = "compiled_code" if "compiled_code" in model else "compiled_sql"
    sql = model[sql_key].replace(model["relation_name"], relation) if relation else model[sql_key]
    renamed = {"unique_id": f"{model['unique_id']}_copy", "name": name, "alias": alias, "relation_name": relation}
    return model | renamed | {sql_key: sql}


def is_compiled_model(node):
    has_sql = node.get("compiled_code") or node.get("compiled_sql")
    return node["resource_type"] == "model" and has_sql and node.get("language", "sql") == "sql"


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: str(folder.relative_to(CORPUS)))
def test_no_real_model_is_called_broken(folder, tmp_path):
    manifest, catalog = artifacts(folder)
    copies = [copy_of(node) for node in manifest["nodes"].values() if is_compiled_model(node)]
    if not copies:
        pytest.skip("it has no compiled model")
    base = write(tmp_path / "base", manifest, catalog)
    head = write(tmp_path / "head", manifest | {"nodes": manifest["nodes"] | {c["unique_id"]: c for c in copies}})

    report = api.impact(api.load_project(base, catalog and base), api.load_project(head))

    assert {change.unique_id for change in report.changes} >= {copy["unique_id"] for copy in copies}
    broken = {n.name.removesuffix("_copy"): n.cause.message for n in report.nodes if n.effect is Effect.BREAKS}
    assert {name: message for name, message in broken.items() if name not in TRULY_INVALID} == {}
    assert [gap.message for gap in report.gaps if gap.blocks] == []
