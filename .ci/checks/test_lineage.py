"""Metrics, `lineage` and `entities` on real dbt artifacts."""

import gzip
import json
from pathlib import Path

import pytest

from dbt_reach.api import Production
from dbt_reach.dbt.metrics import metrics
from dbt_reach.dbt.project import load_project
from tests.lineage.shop import declare, impact
from tests.projects import write

CORPUS = Path(__file__).parents[3] / "shared" / "corpus"
FOLDERS = sorted(path.parent for path in CORPUS.rglob("manifest.json.gz"))


def artifacts(folder):
    paths = (folder / f"{name}.json.gz" for name in ("manifest", "catalog"))
    return [json.loads(gzip.decompress(path.read_bytes())) if path.exists() else None for path in paths]


def test_the_corpus_is_there():
    assert len(FOLDERS) >= 28


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: str(folder.relative_to(CORPUS)))
def test_entities_and_lineage_run(tmp_path, folder):
    manifest, catalog = artifacts(folder)
    project = load_project(write(tmp_path, manifest, catalog), catalog and tmp_path)
    production = Production(project)
    urns = {record.entity.urn.split(":", 4)[4] for record in production.entities()}
    assert urns >= project.nodes.keys()
    deepest = max(project.relations.values(), key=lambda node: len(node.parents))
    assert production.lineage(deepest.unique_id, direction="both").edges
    for id, metric in metrics(project).items():
        assert metric.precision == "column"
        assert production.lineage(id).edges


@pytest.mark.parametrize(("column", "expected"), [("product_price", ["pack"]), ("product_name", [])])
def test_an_edit_reaches_an_exposure_only_through_its_metric(tmp_path, column, expected):
    manifest, catalog = artifacts(CORPUS / "jaffle-snowflake")
    base = write(tmp_path / "base", manifest, catalog)
    model = manifest["nodes"]["model.jaffle_shop.order_items"]
    for key in ("raw_code", "compiled_code"):
        model[key] = model[key].replace(f"products.{column},", f"nullif(products.{column}, '1') as {column},")
    head = write(tmp_path / "head", manifest, catalog)
    declared = declare(tmp_path, pack={"metrics": ["revenue"]})
    report = json.loads(impact(base, head, "--exposures", declared, "--format", "json").stdout)
    assert ("order_items", column) in [(change["model"], change["column"]) for change in report["changes"]]
    assert [exposure["id"] for exposure in report["exposures"]] == expected
