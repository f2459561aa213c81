"""The accuracy targets, measured by the checks in ../shared."""

import gzip
import json
import subprocess
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

from dbt_reach.dbt.project import load_project
from dbt_reach.dbt.schemas import Schemas

SHARED = Path(__file__).parents[3] / "shared"
# These read columns that their incremental parent's table gains only with a full refresh.
BROKEN = {"cerebro-refactor": {"api_consensus_zero_blob_commitments_daily", "api_consensus_blob_commitments_daily"}}


def run(*command):
    return subprocess.run([str(part) for part in command], capture_output=True, text=True)


def check(script, *arguments):
    done = run(sys.executable, SHARED / script, *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_executed_truth():
    scores = json.loads(check("truth/score.py", SHARED / "truth/shop", "--json"))
    assert set(scores["modes"]) == {"built", "compiled", "ci-schema"}
    for mode, figures in scores["modes"].items():
        print(mode, figures)
        assert figures["errors"] == figures["harmless_flagged"] == 0
        assert [figures[group]["missed"] for group in ("cards", "dashboards", "nodes")] == [0, 0, 0]
        assert figures["cards"]["precision"] >= 0.9
        assert min(figures["cards"]["breaks_recall"], figures["cards"]["breaks_precision"]) >= 0.95


@pytest.mark.parametrize("arguments", [[], ["--unbuilt"]])
def test_sql_cases(arguments):
    assert check("sql-cases/check.py", *arguments).strip() == "45 of 45"


def test_column_names_on_real_projects():
    total = json.loads(check("corpus/check.py", "--json"))["total"]
    print(total)
    assert total["column"] / total["models"] >= 0.99
    assert total["equal"] / total["judged"] >= 0.985
    assert total["wrong"] / total["judged"] <= 0.006


def test_answers_at_scale(tmp_path):
    check(
        "scale/generate.py", "--models", "200", "--seed", "11", "--dialect", "snowflake", "--output", tmp_path / "work"
    )
    print(check("scale/bench.py", tmp_path / "work"))


@pytest.fixture(scope="module", params=["with the head catalog", "without it"])
def pair(request, tmp_path_factory):
    """Gives a real pair's report, having checked that a dbt snapshot gives the same and what breaks."""
    with_catalog = request.param != "without it"

    @cache
    def report(name):
        folder = tmp_path_factory.mktemp(name)
        for packed in (SHARED / "corpus" / name).glob("*/*.json.gz"):
            path = folder / packed.parent.name / packed.stem
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(gzip.decompress(packed.read_bytes()))
        base, head, snapshot = folder / "base", folder / "head", folder / "snapshot.json"
        assert run("dbt-reach", "dbt-extract", "--manifest", base, "--catalog", base, "-o", snapshot).returncode == 0
        impact = ["dbt-reach", "impact", "--format", "json", "--manifest", head, *["--catalog", head] * with_catalog]
        found = json.loads(run(*impact, "--base-manifest", base, "--base-catalog", base).stdout)
        dates = {"dbt_snapshot": found["dbt_snapshot"]}  # a snapshot has its own
        assert json.loads(run(*impact, "--base-snapshot", snapshot).stdout) | dates == found
        assert {node["name"] for node in found["nodes"] if node["effect"] == "breaks"} == BROKEN.get(name, set())
        return found | {"with_catalog": with_catalog}

    return report


def changed(report, kind=None, whole=None):
    return {
        (change["model"], change["column"])
        for change in report["changes"]
        if kind in (None, change["kind"]) and whole in (None, change["column"] is None)
    }


def models(changes):
    return {model for model, _ in changes}


def test_hubspot(pair):
    report = pair("hubspot-drop-columns")
    assert Counter(model for model, _ in changed(report, "removed")) == {
        "stg_hubspot__contact_list": 8,
        "hubspot__contact_lists": 8,
        "stg_hubspot__engagement": 4,
        "hubspot__engagements": 4,
        "hubspot__email_sends": 1,
    }
    assert len(changed(report, "type_changed")) == 10


def test_zendesk(pair):
    report = pair("zendesk-small-edit")
    status = "int_zendesk__ticket_historical_status"
    assert changed(report, "removed") == {(status, "ticket_status_counter"), (status, "unique_status_counter")}
    assert changed(report, "added") == {("zendesk__ticket_backlog", "assignee_id")}


def test_stripe(pair):
    report = pair("stripe-rename")
    assert "stripe__customer_overview" not in models(changed(report))
    assert {"stg_stripe__subscription_discount", "stripe__subscription_item_mrr_report"} <= models(changed(report))
    if report["with_catalog"]:
        assert ("stg_stripe__subscription_discount_tmp", "checkout_session_id") in changed(report, "removed")
        assert changed(report, "type_changed") == {("stg_stripe__subscription_discount", "checkout_session_id")}


def test_shopify(pair):
    noise = {"shopify__calendar", "shopify__customer_cohorts", "shopify__customer_email_cohorts"}
    assert models(changed(pair("shopify-schema-move"))) <= noise


def test_tuva(pair):
    report = pair("tuva-timestamps")
    assert (report["changes"], report["nodes"], report["verdict"]) == ([], [], "allow")


def test_cerebro(pair):
    report = pair("cerebro-refactor")
    removed, added = changed(report, "removed", whole=True), changed(report, "added", whole=True)
    assert (len(removed), len(added), len(models(changed(report) - removed - added))) == (10, 12, 8)


def test_nba(pair):
    report = pair("nba-recompile")
    assert (report["changes"], report["verdict"]) == ([], "warn")
    # Two more lack compiled code, but are Python models with the same file and config.
    assert report["gaps"][0]["message"].startswith("39 models could not be compared")


def test_bouncer(pair):
    assert changed(pair("bouncer-engine-switch")) == {("py_order_stats", None)}


def test_real_projects_that_run_have_no_faults(tmp_path):
    """But for one model whose source's catalog entry is stale."""
    found = set()
    for folder in {path.parent for path in (SHARED / "corpus").rglob("catalog.json.gz")}:
        for packed in folder.glob("*.json.gz"):
            (tmp_path / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
        schemas = Schemas(load_project(tmp_path, tmp_path))
        bound = {id: schemas.bound(id) for id, node in schemas.project.nodes.items() if node.sql}
        found |= {(id, fault.kind) for id, query in bound.items() if query for fault in query.faults}
    assert {(id.rpartition(".")[2], kind) for id, kind in found} <= {("nba_teams", "column")}
