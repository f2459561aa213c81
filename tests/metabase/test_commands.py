"""`metabase-extract` and `audit`, as a user runs them."""

import json

import pytest
from click.testing import CliRunner

from dbt_reach.cli import main
from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.project import load_project
from dbt_reach.metabase.dbt_tables import load_tables
from tests import projects
from tests.fake_metabase import API_KEY, FakeMetabase, Fault
from tests.metabase import instances as mb
from tests.metabase.instances import built, field, native

HALF_RESOLVED = mb.instance(built(), built("card__77"))


@pytest.fixture
def output(tmp_path):
    (tmp_path / "metabase.json").write_text("previous")
    return tmp_path / "metabase.json"


@pytest.fixture
def run(shop_folder, output):
    def extract(contents, *options, faults=()):
        with FakeMetabase(contents, faults=faults) as server:
            arguments = ["metabase-extract", "--database-id", "2", "--manifest", shop_folder, "-o", output, *options]
            return CliRunner().invoke(main, arguments, env={"METABASE_URL": server.url, "METABASE_API_KEY": API_KEY})

    return extract


def test_the_summary(run, output):
    result = run(HALF_RESOLVED, "--fail-under", "0.5")
    assert result.stdout == "Cards: 2 (1 column-precise, 0 table-only, 1 unresolved)\nDashboards: 0\nCoverage: 50.0%\n"
    assert "is unresolved: card 77 is deleted" in result.stderr
    assert (result.exit_code, json.loads(output.read_text())["source"]) == (0, "metabase")


@pytest.mark.parametrize(
    ("contents", "options", "status", "message"),
    [
        (HALF_RESOLVED, ["--fail-under", "0.51"], 1, "below --fail-under"),
        (mb.instance(), [], 2, "found no cards"),
        (HALF_RESOLVED, ["--database-id", "3"], 2, "It sees these databases: 2 (Warehouse)"),
        (HALF_RESOLVED, ["--metabase-api-key", "s3cret"], 2, "refused the credentials"),
        (HALF_RESOLVED, ["--metabase-api-key", "s3cret\né"], 2, "line break"),
        (HALF_RESOLVED, ["--metabase-api-key", ""], 2, "no credentials"),
        (HALF_RESOLVED, ["--metabase-url", "metabase.test"], 2, "not a web address"),
        (HALF_RESOLVED, ["--header", "s3cret"], 2, "'Name: value'"),
        (HALF_RESOLVED, ["--ca-bundle", "absent.pem"], 2, "absent.pem"),
        (HALF_RESOLVED, ["--dashboard-meta-file", "absent.json"], 2, "absent.json"),
        (HALF_RESOLVED, ["--search-path", "3=marts"], 2, "Add --database-id 3"),
    ],
)
def test_a_failure_leaves_the_previous_snapshot(run, output, contents, options, status, message):
    result = run(contents, *options)
    assert (result.exit_code, output.read_text()) == (status, "previous")
    assert message in result.stderr
    assert "s3cret" not in result.output


GOOD = mb.instance(*[built()] * 4, dashboards=[mb.dashboard(id, 1) for id in (1, 2, 3)])
WORSE = {
    "cards are gone": (GOOD | {"cards": GOOD["cards"][:2]}, [], "cards fell from 4 to 2"),
    "dashboards are gone": (GOOD | {"dashboards": []}, [], "dashboards fell from 3 to 0"),
    "few resolve": (GOOD | {"cards": mb.instance(built(), *[built("card__77")] * 3)["cards"]}, [], "25.0% of the"),
    "another warehouse": (GOOD, ["--dbt-database", "2=replica"], "No card reads a table of the dbt project"),
}


@pytest.mark.parametrize(("contents", "options", "message"), WORSE.values(), ids=WORSE)
def test_a_good_snapshot_is_not_replaced_by_a_bad_one(run, output, contents, options, message):
    run(GOOD)
    good = output.read_text()
    result = run(contents, *options)
    assert (result.exit_code, output.read_text()) == (1, good)
    assert message in result.stderr


def test_a_clean_up_is_let_through_on_request_and_the_last_snapshot_may_be_elsewhere(run, output, tmp_path):
    run(GOOD)
    elsewhere = output.rename(tmp_path / "yesterday.json")
    assert run(GOOD | {"dashboards": []}, "--previous", elsewhere).exit_code == 1
    assert run(GOOD | {"dashboards": []}, "--previous", elsewhere, "--max-fall", "1").exit_code == 0


def test_a_database_name_is_no_workflow_command(run):
    contents = mb.instance(databases=[{"id": 2, "name": "x\n::error::a\n##[error]b"}])
    error = run(contents, "--database-id", "3").stderr
    assert "\n::" not in error
    assert "##[" not in error


def test_a_manifest_read_for_its_tables_alone_has_them_all(tmp_path):
    models = mb.MODELS | {
        "inner": {"sql": "select 1", "config": {"materialized": "ephemeral"}},
        "moved": {"sql": "select 1", "config": {"schema": "sales", "alias": "Other"}},
        "check": {"sql": "select 1", "resource_type": "test"},
    }
    folder = projects.write(tmp_path, *projects.artifacts(models))
    light, whole = load_tables(folder, folder, None), load_project(folder, folder)
    assert (light.locations, light.dialect, light.catalog) == (whole.locations, whole.dialect, whole.catalog)
    with pytest.raises(ReachError, match="not a manifest"):
        load_tables(folder / "catalog.json", None, None)


def test_the_manifest_is_not_overwritten(run, shop_folder):
    assert "also an input" in run(GOOD, "-o", shop_folder / "manifest.json").stderr


def test_a_sign_in_page_leaves_the_previous_snapshot(run, output):
    assert (run(HALF_RESOLVED, faults=[Fault("*", "html")]).exit_code, output.read_text()) == (2, "previous")


def test_a_wrong_database_is_pointed_out(run):
    warning = run(HALF_RESOLVED, "--dbt-database", "2=replica").stderr
    assert "Cards read: replica.analytics.orders" in warning
    assert "warehouse.analytics.orders" in warning


def test_audit(run, output, shop_folder, tmp_path):
    contents = mb.instance(
        native("select gone from analytics.orders"),
        built("card__1"),
        native("select 1 from analytics.retired"),
        built(aggregation=[["sum", field(mb.AMOUNT)]]),
        native("select 1 from information_schema.tables"),
        dashboards=[mb.filtered(7, 4, ["dimension", field(19)])],
    )
    contents["tables"][0]["fields"].append({"id": 19, "table_id": 1, "name": "dropped", "active": False})
    run(contents)
    url = json.loads(output.read_text())["base_url"]
    weekly = {"kind": "dashboard", "owner": "a", "url": f"{url}/dashboard/99", "depends_on": {"models": ["orders"]}}
    declared = {"exposures_version": 1, "exposures": {"weekly": weekly}}
    (tmp_path / "exposures.json").write_text(json.dumps(declared))
    arguments = ["audit", "--manifest", shop_folder, "--catalog", shop_folder, "--metabase", output]
    found = json.loads(CliRunner().invoke(main, [*arguments, "--format", "json"]).stdout)
    assert [card["id"] for card in found["broken_cards"]] == [1, 2, 3]
    assert found["broken_cards"][1]["message"].startswith("it is built on Card 1")
    assert [(control["dashboard"], control["name"]) for control in found["broken_controls"]] == [
        ("Dashboard 7", "Pick")
    ]
    assert [model["name"] for model in found["unread_models"]] == ["customers"]
    assert found["unread_columns"][0]["columns"] == ["id", "customer_id", "status", "ordered_at"]
    result = CliRunner().invoke(main, [*arguments, "--fail-on-broken", "--exposures", tmp_path / "exposures.json"])
    assert result.exit_code == 1, result.output
    assert "dashboard 99 is not in the snapshot" in result.stdout
    assert "resolves 5 of 5 cards" in result.stdout
