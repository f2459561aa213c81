"""Loading: the ready code location, credentials, and dashboards as assets."""

import json
import runpy
import warnings

import dagster as dg
import pytest
import yaml
from dagster._core.snap.snap_to_yaml import default_values_yaml_from_type_snap

from dbt_reach import demo
from dbt_reach.core.errors import ReachError
from dbt_reach.dagster import (
    DashboardData,
    DashboardTranslator,
    DbtReachResource,
    MetabaseResource,
    SlackResource,
    example,
)
from dbt_reach.dagster.example import ExampleMetabase, example_metabase
from dbt_reach.demo import metabase
from dbt_reach.deployment.layout import Store
from dbt_reach.files import store
from tests.fake_metabase import API_KEY, FakeMetabase
from tests.orchestration.deployment import HARMLESS, explanation

VARIABLES = ("DBT_REACH_STORE", "DBT_REACH_ARTIFACTS", "DBT_REACH_POLICY", "METABASE_URL", "METABASE_API_KEY")


def code_location():
    return runpy.run_module("dagster_defs.definitions")["defs"]


def exposures(site):
    specs = site.defs.resolve_all_asset_specs()
    return {spec.key.to_user_string(): spec for spec in specs if spec.key.path[0] in ("metabase", "declared")}


def parents(spec):
    return {dep.asset_key.to_user_string() for dep in spec.deps}


@pytest.fixture
def configured(monkeypatch, tmp_path):
    with FakeMetabase(metabase.instance() | {"snippets": [], "segments": []}) as server:
        values = (tmp_path / "store", demo.PRODUCTION, demo.POLICY, server.url, API_KEY)
        for name, value in (*zip(VARIABLES, values, strict=True), ("METABASE_DATABASE_ID", 2)):
            monkeypatch.setenv(name, str(value))
        yield server


def test_with_no_setting_the_labelled_example_loads_without_a_warning(instance, monkeypatch, tmp_path):
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path))
    with warnings.catch_warnings():
        warnings.simplefilter("error", dg.PreviewWarning)
        defs = code_location()
        dg.Definitions.validate_loadable(defs)
    assert all("Bundled example" in spec.description for spec in defs.resolve_all_asset_specs())
    repository = defs.get_repository_def()
    assert {d.default_status.value for d in (*repository.schedule_defs, *repository.sensor_defs)} == {"RUNNING"}


@pytest.mark.parametrize("name", VARIABLES)
@pytest.mark.parametrize("value", ["something", ""])
def test_a_partial_setting_never_falls_back_to_the_example(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(ReachError, match="METABASE_DATABASE_ID"):
        code_location()


def test_the_key_is_needed_only_by_the_refresh_and_is_stored_nowhere(configured, empty, monkeypatch, tmp_path):
    site = empty
    site.defs = code_location()
    assert configured.requests == []
    assert site.run("refresh_snapshots").success

    monkeypatch.delenv("METABASE_API_KEY")
    configured.requests.clear()
    site.defs = code_location()
    assert site.assess("7", HARMLESS).success
    assert site.run("check_staleness").success
    assert "dbt_reach_metabase" not in site.defs.resolve_job_def("assess_pull_request").required_resource_keys
    assert (len(exposures(site)), configured.requests) == (3, [])

    monkeypatch.setenv("METABASE_API_KEY", f"{API_KEY}_revoked")
    assert "401" in explanation(site.run("refresh_snapshots"))
    assert [path for path in tmp_path.rglob("*") if path.is_file() and API_KEY.encode() in path.read_bytes()] == []


def test_a_literal_secret_stays_out_of_repr_and_errors():
    given = {"url": "https://metabase.example.com", "database_ids": [2], "headers": {"X-Proxy": "hunter2"}}
    assert "hunter2" not in repr([MetabaseResource(**given, api_key="hunter2"), SlackResource(token="hunter2")])
    with pytest.raises(ValueError, match="apikey") as refused:
        MetabaseResource(**given, apikey="hunter2")
    assert "hunter2" not in str(refused.value)


def test_a_misspelt_setting_is_refused(empty):
    with pytest.raises(ValueError, match="polcy"):
        DbtReachResource(store="store", polcy="policy.yml")
    with pytest.raises(ReachError, match="needs a policy"):
        empty.load(settings={"policy": None, "fail_on": "policy"})


def test_dashboards_appear_on_the_first_reload_after_a_refresh(empty):
    empty.run("refresh_snapshots")
    assert exposures(empty) == {}
    overview = exposures(empty.load())["metabase/dashboard/1"]
    assert (overview.description, parents(overview)) == ("Executive overview", {"orders", "customers"})
    assert overview.metadata["url"].url == "https://metabase.example.com/dashboard/1"
    assert overview.metadata["meta"].data["tier"] == "executive"
    columns = [column.name for column in overview.metadata["dagster/column_schema"].columns]
    assert columns == ["customers.signed_up_on", "orders.amount", "orders.ordered_on"]


def test_declared_exposures_and_any_owner_load(empty, tmp_path):
    declared = {"kind": "ml", "owner": "ml@example.com", "depends_on": {"columns": ["customers.country"]}}
    (tmp_path / "exposures.yml").write_text(json.dumps({"exposures_version": 1, "exposures": {"churn": declared}}))
    owners = {"1": {"owner": "Finance & Ops"}, "2": {"owner": ["a", "b"]}, "3": {"owner": {"email": "é@x"}}}
    (tmp_path / "meta.json").write_text(json.dumps({"by_dashboard": owners}))
    stand_in = ExampleMetabase(**example_metabase().model_dump() | {"dashboard_meta_file": str(tmp_path / "meta.json")})
    empty.load(settings={"exposures": str(tmp_path / "exposures.yml")}, metabase=stand_in).run("refresh_snapshots")
    specs = exposures(empty.load())
    assert (parents(specs["declared/ml/churn"]), specs["declared/ml/churn"].owners) == (
        {"customers"},
        ["ml@example.com"],
    )
    assert specs["metabase/dashboard/1"].owners == ["team:Finance_Ops"]


def test_a_model_with_no_asset_is_counted_not_guessed(site):
    orders = dg.AssetSpec(["marts", "orders"], metadata={"dagster_dbt/unique_id": "model.shop.orders"})
    overview = exposures(site.load(dbt_assets=[orders]))["metabase/dashboard/1"]
    assert (parents(overview), overview.metadata["dbt_nodes_without_an_asset"]) == ({"marts/orders"}, 1)


def test_a_damaged_index_does_not_take_the_code_location_down(site):
    store.publish(site.store.lineage, b"{")
    assert exposures(site.load()) == {}


def statuses(defs):
    repository = defs.get_repository_def()
    return {one.default_status.value for one in (*repository.schedule_defs, *repository.sensor_defs)}


@pytest.mark.parametrize("variable", ["DAGSTER_IS_DEV_CLI", "DAGSTER_CLOUD_IS_BRANCH_DEPLOYMENT"])
def test_a_laptop_or_a_branch_deployment_starts_nothing_against_the_store(empty, monkeypatch, variable):
    slack = SlackResource(token="xoxb-test")
    assert statuses(empty.load(slack=slack).defs) == {"RUNNING"}
    monkeypatch.setenv(variable, "1")
    assert statuses(empty.load(slack=slack).defs) == {"STOPPED"}
    assert statuses(empty.load(slack=slack, autostart=True).defs) == {"RUNNING"}


def test_the_stores_variable_is_read_when_it_is_used(site, monkeypatch):
    site.load(settings={"store": dg.EnvVar("SHOP_STORE")}, slack=SlackResource(token="xoxb-test"))
    dg.Definitions.validate_loadable(site.defs)
    monkeypatch.setenv("SHOP_STORE", site.location)
    assert site.assess("7", HARMLESS).success
    assert len(exposures(site.load(settings={"store": dg.EnvVar("SHOP_STORE")}))) == 3


def test_the_launchpad_offers_no_resource_setting_and_opens_valid(site):
    job = site.defs.resolve_job_def("refresh_snapshots")
    schema = job.get_job_snapshot().config_schema_snapshot
    offered = yaml.safe_load(
        default_values_yaml_from_type_snap(schema, schema.get_config_snap(job.run_config_schema.config_type.key))
    )
    assert "resources" not in offered
    assert site.run("refresh_snapshots", run_config=offered).success


@pytest.mark.parametrize(
    ("title", "description", "slug"),
    [
        ("Sales & Ops (EU) #2 - v1.5!", "Sales & Ops (EU) #2 - v1.5!", "/Sales_Ops_EU_2_v1_5"),
        ("revenue_by_month", "revenue_by_month", "/revenue_by_month"),
        ("Résumé *draft*", "`Résumé *draft*`", "/Resume_draft"),
        ("[click](https://example.com)", "`[click](https://example.com)`", "/click_https_example_com"),
        ("売上", "売上", ""),
    ],
)
def test_a_title_shows_no_escape_and_makes_no_markup(title, description, slug):
    data = DashboardData(
        source="metabase", kind="dashboard", id="1", name=title, url=None, owner={}, meta={}, reads={}, dbt_keys={}
    )
    spec = DashboardTranslator().get_asset_spec(data)
    assert (spec.key.path[-1], spec.description, spec.group_name) == ("1", description, f"metabase{slug}")


def test_a_translator_can_key_dashboards_by_title(site):
    class ByTitle(DashboardTranslator):
        def get_asset_spec(self, data):
            return super().get_asset_spec(data).replace_attributes(key=["metabase", f"{data.slug}_{data.id}"])

    assert parents(exposures(site.load(translator=ByTitle()))["metabase/Executive_overview_1"]) == {
        "orders",
        "customers",
    }


def test_preparing_the_example_for_the_ui_keeps_no_run_that_could_not_be_re_executed(tmp_path):
    example.prepare(str(tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == ["example_store"]
    assert len(Store(tmp_path / "example_store").waiting()) == len(demo.PULL_REQUESTS)
