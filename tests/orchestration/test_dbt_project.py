"""End to end with real dbt: @dbt_assets under a custom translator, and the Component."""

import json
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import requires
from pathlib import Path

import dagster as dg
import pytest
from click.testing import CliRunner
from dagster_dbt import DagsterDbtTranslator, DbtCliResource, DbtProject, dbt_assets

from dbt_reach import demo
from dbt_reach.cli import main
from dbt_reach.dagster import DEPLOY_GATE, PULL_REQUESTS, DbtReachResource
from tests.orchestration.deployment import failed_checks, materialized

ROOT = Path(__file__).parents[2]


class GatedTranslator(DagsterDbtTranslator):
    def get_asset_spec(self, manifest, unique_id, project):
        spec = super().get_asset_spec(manifest, unique_id, project)
        return spec.replace_attributes(key=spec.key.with_prefix("warehouse")).merge_attributes(deps=[DEPLOY_GATE])


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_WAREHOUSE", str(tmp_path / "warehouse.duckdb"))
    return shutil.copytree(ROOT / "examples" / "shop", tmp_path / "shop")


def dbt(project, *arguments):
    subprocess.run(["dbt", "--quiet", *arguments], cwd=project, check=True)
    return project / "target" / "manifest.json"


def compiled(shop, number):
    branch = shutil.copytree(shop, shop.with_name(number))
    shutil.copytree(ROOT / "examples" / "pull_requests" / number, branch, dirs_exist_ok=True)
    return dbt(branch, "compile")


def test_from_models_to_dashboards_and_through_the_gate(shop, empty):
    manifest = dbt(shop, "build")
    project = DbtProject(shop)

    @dbt_assets(manifest=manifest, dagster_dbt_translator=GatedTranslator(), partitions_def=PULL_REQUESTS)
    def models(context: dg.AssetExecutionContext, dbt: DbtCliResource, dbt_reach: DbtReachResource):
        dbt_reach.require_approval(context)
        yield from dbt.cli(["build"], context=context).stream()

    own = dg.Definitions(assets=[models], resources={"dbt": DbtCliResource(project)})
    options = {"production": project, "dbt_assets": [models], "deploy": [models]}
    refresh = empty.load(own, **options).run("refresh_snapshots")
    assert (refresh.success, failed_checks(refresh)) == (True, {})

    site = empty.load(own, **options)
    graph = site.defs.resolve_asset_graph()
    overview, orders = dg.AssetKey(["metabase", "dashboard", "1"]), dg.AssetKey(["warehouse", "orders"])
    assert graph.get(overview).parent_keys == {orders, dg.AssetKey(["warehouse", "customers"])}
    assert graph.toposorted_asset_keys.index(DEPLOY_GATE) < graph.toposorted_asset_keys.index(overview)

    harmful = compiled(shop, "41")
    blocked = site.assess("41", harmful)
    assert (failed_checks(blocked)["policy"], materialized(blocked)) == ("ERROR", {"impact_report"})
    assert not any(event.step_key == "models" for event in blocked.all_events if event.is_step_start)
    assert materialized(site.alone(orders, "41")) == set()

    passed = site.assess("42", compiled(shop, "42"))
    assert passed.success
    assert materialized(passed) >= {"deploy_gate", "orders", "customers"}

    store = site.store
    options = {
        "--manifest": harmful,
        "--base-snapshot": store.dbt.location(store.dbt.latest()),
        "--metabase": store.metabase.location(store.metabase.latest()),
        "--policy": demo.POLICY,
        "--format": "json",
    }
    from_cli = json.loads(CliRunner().invoke(main, ["impact", *(f"{k}={v}" for k, v in options.items())]).stdout)
    from_asset = json.loads(Path(store.reports.location(store.inbox.find("41"))).read_text())
    for report in (from_cli, from_asset):
        del report["snapshot"]["age_hours"]
    assert from_cli == from_asset


def test_the_component_follows_the_translation_of_a_dbt_component(shop, site, monkeypatch):
    from dagster.components.testing import create_defs_folder_sandbox
    from dagster_dbt import DbtProjectComponent

    from dbt_reach.dagster import DbtReachComponent

    dbt(shop, "parse")
    monkeypatch.setenv("SHOP_KEY", "hunter2")
    with create_defs_folder_sandbox() as sandbox:
        shutil.copy(demo.POLICY, sandbox.project_root)
        models = {"project": str(shop), "exclude": "customers", "translation": {"key": "lake/{{ node.name }}"}}
        reach = {
            "dbt": "shop",
            "dbt_reach": {"store": site.location, "policy": "{{ context.project_root }}/policy.yml"},
            "metabase": {"url": demo.METABASE_URL, "database_ids": [2], "api_key_env": "SHOP_KEY"},
        }
        names = {
            DbtProjectComponent: "dagster_dbt.DbtProjectComponent",
            DbtReachComponent: "dbt_reach.dagster.DbtReachComponent",
        }
        for kind, folder, attributes in ((DbtProjectComponent, "shop", models), (DbtReachComponent, "reach", reach)):
            contents = {"type": names[kind], "attributes": attributes}
            sandbox.scaffold_component(kind, defs_path=folder, defs_yaml_contents=contents, scaffold_params={})
        with sandbox.build_all_defs() as defs:
            # `customers` has no asset, as a source has none, and is still keyed by the translation.
            parents = defs.resolve_asset_graph().get(dg.AssetKey(["metabase", "dashboard", "1"])).parent_keys
            assert parents == {dg.AssetKey(["lake", "orders"]), dg.AssetKey(["lake", "customers"])}
            assert defs.resources["dbt_reach_metabase"].api_key.env_var_name == "SHOP_KEY"
            assert "dbt_reach_dbt" in defs.resolve_job_def("refresh_snapshots").required_resource_keys


def test_the_extra_rules_out_a_dagster_dbt_that_caps_sqlglot():
    from packaging.requirements import Requirement

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (extra,) = (r for r in map(Requirement, project["optional-dependencies"]["dagster"]) if r.name == "dagster-dbt")
    (theirs,) = (r for r in map(Requirement, requires("dagster-dbt")) if r.name == "sqlglot")
    assert "0.29.25" not in extra.specifier
    assert sys.modules["sqlglot"].__version__ in theirs.specifier
