"""The Python and YAML of docs/dagster.md, run as printed, on real dbt."""

import runpy
import shutil

import dagster as dg
import pytest
import yaml
from dagster._core.workspace.autodiscovery import loadable_targets_from_python_file
from dagster.components.testing import create_defs_folder_sandbox
from dagster_dbt import DbtProjectComponent

from dbt_reach import demo
from dbt_reach.dagster import DbtReachComponent
from dbt_reach.dagster.approve import approve_job
from dbt_reach.dbt.snapshot import load_dbt_snapshot
from tests.fake_metabase import API_KEY
from tests.manual import PATH, Origin, shell, snippets, stand_in_metabase
from tests.orchestration.deployment import failed_checks, materialized, metadata

DEFINITIONS, *FRAGMENTS = snippets("dagster.md", "python")
COMPONENT, APPROVAL = snippets("dagster.md", "yaml")


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    return Origin(tmp_path_factory.mktemp("origin") / "shop")


@pytest.fixture(scope="module")
def home(origin, tmp_path_factory):
    """The folder of definitions.py, with production built."""
    folder = tmp_path_factory.mktemp("project")
    assert shell("dbt build", origin.clone(folder / "shop")).returncode == 0
    shutil.copy(demo.POLICY, folder / "dbt-reach.policy.yml")
    (folder / "definitions.py").write_text(DEFINITIONS)
    (folder / "everything.py").write_text("\n\n".join([DEFINITIONS, *FRAGMENTS]))
    return folder


@pytest.fixture
def running(home, empty, monkeypatch):
    monkeypatch.chdir(home)
    with stand_in_metabase() as server:
        given = {"DBT_REACH_STORE": empty.location, "METABASE_URL": server.url, "METABASE_API_KEY": API_KEY}
        for name, value in (given | {"PATH": PATH}).items():
            monkeypatch.setenv(name, value)
        yield empty


def test_dagster_finds_one_set_of_definitions(running, home):
    (target,) = loadable_targets_from_python_file(str(home / "definitions.py"))
    dg.Definitions.validate_loadable(target.target_definition)


def test_a_parsed_pull_request_is_gated_while_the_nightly_assets_are_not(running, home, origin, tmp_path):
    site, names = running, runpy.run_path("everything.py")
    own = dg.Definitions(assets=[names["preview_models"]], jobs=[names["check_release"]])
    site.defs = dg.Definitions.merge(names["defs"], own)
    refresh = site.run("refresh_snapshots")
    assert (failed_checks(refresh), metadata(refresh, "dbt_snapshot")["rendered_models"]) == ({}, 5)
    assert load_dbt_snapshot(site.store.dbt.location(site.store.dbt.latest())).inputs.target_name == "prod"
    assert site.defs.resolve_asset_graph().get(dg.AssetKey("orders")).partitions_def is None

    def assess(number):
        checkout = origin.clone(tmp_path / number, number)
        assert shell("dbt parse", checkout, SHOP_WAREHOUSE=str(tmp_path / "nowhere/warehouse.duckdb")).returncode == 0
        return site.assess(number, checkout / "target", origin.tip(number))

    preview = dg.AssetKey(["preview", "raw_orders"])
    assert materialized(assess("41")) == {"impact_report"}
    assert "Revenue by month" in {card.name for card in site.store.reports.report(site.store.inbox.find("41")).cards}
    assert materialized(site.alone(dg.AssetKey("deploy"), "41")) == materialized(site.alone(preview, "41")) == set()
    assert shell("git rev-parse HEAD", home / "shop").stdout.strip() == origin.tip("main")

    assert materialized(assess("42")) == {"impact_report", "deploy_gate", "deploy"}
    assert shell("git rev-parse HEAD", home / "shop").stdout.strip() == origin.tip("42")
    assert materialized(site.alone(preview, "42")) == {"raw_orders"}
    assert site.run("check_release").success
    keys = {spec.key for spec in site.load(translator=names["KeyedByTitle"]()).defs.resolve_all_asset_specs()}
    assert dg.AssetKey(["metabase", "Executive_overview_1"]) in keys


def test_the_component_loads(running, home):
    with create_defs_folder_sandbox() as sandbox:
        shutil.copy(home / "dbt-reach.policy.yml", sandbox.project_root)
        models = {"type": "dagster_dbt.DbtProjectComponent", "attributes": {"project": str(home / "shop")}}
        sandbox.scaffold_component(DbtProjectComponent, defs_path="shop", defs_yaml_contents=models, scaffold_params={})
        (sandbox.scaffold_component(DbtReachComponent, defs_path="reach") / "defs.yaml").write_text(COMPONENT)
        with sandbox.build_all_defs() as defs:
            checks = {key.name for key in defs.resolve_asset_graph().asset_check_keys}
    assert "rule_protect_executive_dashboards" in checks


def test_the_approvals_config_is_valid(site):
    assert dg.validate_run_config(site.defs.resolve_job_def(approve_job.name), yaml.safe_load(APPROVAL))
