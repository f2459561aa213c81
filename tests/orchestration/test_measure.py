"""The optional asset between the report and the gate, on the example's DuckDB warehouse."""

import dagster as dg
import pytest

from dbt_reach import demo
from dbt_reach.dagster import DEPLOY_GATE, WarehouseResource
from dbt_reach.dagster.asset_keys import IMPACT_REPORT
from dbt_reach.demo import warehouse
from tests.orchestration.deployment import explanation, failed_checks, materialized, metadata

LIMIT = """
version: 1
rules:
  - id: large-moves
    predicate: {reach: {kind: card, where: {measured: {key: move, op: gt, value: %s}}}}
    action: {type: block}
"""


@pytest.fixture(scope="module")
def measure(tmp_path_factory):
    return WarehouseResource(project_dir=str(warehouse.build(tmp_path_factory.mktemp("warehouse"))))


@pytest.mark.parametrize(("limit", "opens"), [(0.0001, False), (100, True)])
def test_the_size_of_a_move_decides_the_gate(site, measure, tmp_path, limit, opens):
    (tmp_path / "policy.yml").write_text(LIMIT % limit)
    site.load(settings={"policy": str(tmp_path / "policy.yml")}, measure=measure)
    result = site.assess("7", demo.MEASURED.manifest)
    assert materialized(result) == {"impact_report", "measured_report"} | ({"deploy_gate"} if opens else set())
    assert "verdict" not in metadata(result, "impact_report")
    assert (failed_checks(result)["measured"], failed_checks(result)["policy"]) == (
        "WARN",
        "WARN" if opens else "ERROR",
    )


def test_the_gate_cannot_be_reached_without_measuring(site, tmp_path):
    site.load(settings={"policy": None}, measure=WarehouseResource(project_dir=str(tmp_path / "nowhere")))
    site.store.inbox.submit("7", "c1", demo.MEASURED.manifest)
    (request,) = site.requests()
    assert site.alone(IMPACT_REPORT, "7").success
    assert "no report yet" in explanation(site.alone(DEPLOY_GATE, "7"))
    assert materialized(site.launch(request)) == {"impact_report"}
    assert "The gate is shut" in explanation(site.alone(DEPLOY_GATE, "7"))
    dg.Definitions.validate_loadable(site.defs)
