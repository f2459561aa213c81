"""What measuring does to a report and its verdict, on the bundled example."""

import json
import shutil

import duckdb
import httpx
import pytest
from click.testing import CliRunner

from dbt_reach import api, demo
from dbt_reach.cli import main
from dbt_reach.core.errors import ReachError
from dbt_reach.demo import metabase, warehouse
from dbt_reach.edits.branch_edits import BranchEdits
from dbt_reach.measure import run, session
from dbt_reach.measure.options import Credentials, MeasureOptions, Settings
from dbt_reach.measure.traits import Traits
from dbt_reach.measure.warehouse import Warehouse
from dbt_reach.metabase.extract import extract
from tests.measure.direct import connect_directly
from tests.projects import project

LOGIN = Settings(url=demo.METABASE_URL, database_ids=[demo.DATABASE_ID]), Credentials(api_key="example")
STAFF = "coupon is distinct from 'STAFF'"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return warehouse.build(tmp_path_factory.mktemp("shop"))


@pytest.fixture
def sent(folder, monkeypatch):
    with duckdb.connect(folder / "warehouse.duckdb", read_only=True) as connection:
        connection.execute("set search_path = 'analytics'")
        yield connect_directly(monkeypatch, connection)


@pytest.fixture
def measure(folder, sent, tmp_path):
    base = api.load_project(demo.PRODUCTION, demo.PRODUCTION)
    snapshot = extract(*LOGIN, base, transport=metabase.transport())

    def measured(condition=STAFF, **given):
        (tmp_path / "manifest.json").write_text(demo.MEASURED.manifest.read_text().replace(STAFF, condition))
        options = {"project_dir": folder, "metabase": LOGIN, "transport": metabase.transport()} | given
        return api.Production(base, metabase=snapshot).measure(api.load_project(tmp_path), MeasureOptions(**options))

    measured.snapshot = snapshot
    return measured


def by_name(items):
    return {item.name: item.measured for item in items}


def answering(path, response):
    inner = metabase.transport()
    return httpx.MockTransport(lambda request: response if request.url.path == path else inner.handle_request(request))


def test_cards_keep_their_effect_and_dashboards_take_their_worst_card(measure):
    report = measure()
    cards = by_name(report.cards)
    assert {card.effect for card in report.cards} == {"changes"}
    assert (cards["Revenue by month"].rows_differing, cards["Revenue by month"].rows_before) == (7, 12)
    assert cards["Top customers"].outcome == "same"
    assert by_name(report.exposures)["Executive overview"] == cards["Orders per week"]
    assert report.verdict == "warn"


def test_totals_appear_only_when_asked_for(measure, folder):
    with duckdb.connect(folder / "warehouse.duckdb", read_only=True) as connection:
        (revenue,) = connection.execute("select sum(amount) from analytics.orders").fetchone()
    assert by_name(measure().cards)["Revenue by month"].columns[0].total_before is None
    assert by_name(measure(values=True).cards)["Revenue by month"].columns[0].total_before == pytest.approx(revenue)


def test_when_the_edited_model_is_the_same_nothing_else_runs_and_the_warning_falls(measure, sent):
    report = measure("id > 0", metabase=None)
    assert {item.measured.outcome for item in (*report.nodes, *report.cards, *report.exposures)} == {"same"}
    assert report.cards
    assert report.verdict == "allow"
    assert not [sql for sql in sent if "raw_payments" in sql or "stg_payments" in sql]


def test_all_cards_share_one_statement(measure, sent):
    measure()
    assert len([sql for sql in sent if "where 1 = 0" not in sql]) == 2
    assert all(sql.startswith("with ") for sql in sent)


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (httpx.Response(403, text="no"), "native query permission"),
        (httpx.Response(400, json={"message": "missing required parameters: #{x}"}), "required variable"),
        (httpx.Response(500, json={"message": "secret"}), "could not compile it"),
        (httpx.Response(200, json={"query": "select ? from orders", "params": ["x"]}), "binds only when it runs"),
        (httpx.Response(200, json={"query": "select 1 from analytics.stg_payments"}), "reads none of the models"),
    ],
)
def test_a_card_without_sql_is_not_measured(measure, response, reason):
    report = measure(transport=answering("/api/dataset/native", response))
    assert {item.measured.outcome for item in (*report.cards, *report.exposures)} == {"not_measured"}
    assert all(reason in card.measured.reason for card in report.cards)
    assert report.verdict == "warn"


def test_refused_credentials_give_no_answer(measure):
    with pytest.raises(ReachError, match="refused the credentials"):
        measure(transport=answering("/api/dataset/native", httpx.Response(401, text="Unauthenticated")))


def test_the_budget_goes_to_the_most_used_dashboard_first(measure, monkeypatch):
    next(board for board in measure.snapshot.dashboards if board.name == "Account management").views = 900
    rows = Warehouse.rows

    def slow(self, sql):
        result = rows(self, sql)
        self.seconds_left -= 40
        return result

    monkeypatch.setattr(Warehouse, "rows", slow)
    monkeypatch.setattr(session, "_BATCH", 1)
    report = measure(budget=100)
    measured = {card.name for card in report.cards if card.measured.outcome != "not_measured"}
    assert measured == {"Top customers", "Repeat buyers"}
    assert "--budget" in report.notes[-1]


def test_a_warehouse_that_copies_ctes_is_spared_a_deep_chain(tmp_path, monkeypatch):
    def chain(first):
        doubled = "select id from {{ ref('m%d') }} union select id from {{ ref('m%d') }}"
        test = {"sql": "select id from {{ ref('m8') }} where id < 0", "resource_type": "test"}
        return {"m0": first, **{f"m{n + 1}": doubled % (n, n) for n in range(8)}, "positive": test}

    base, head = (
        project(tmp_path / "base", chain("select 1 as id")),
        project(tmp_path / "head", chain("select 2 as id")),
    )
    (tmp_path / "dbt_project.yml").touch()
    connect_directly(monkeypatch, duckdb.connect())

    def tested():
        return by_name(api.Production(base).measure(head, MeasureOptions(project_dir=tmp_path)).nodes)["positive"]

    assert tested().outcome == "same"
    monkeypatch.setattr(run, "traits_of", lambda _: Traits())
    assert "more than 100 copies" in tested().reason


def test_a_column_from_an_edit_that_was_set_aside_is_no_break(tmp_path, monkeypatch):
    base = project(tmp_path / "base", {"theirs": "select 1 as id", "mine": "select id from {{ ref('theirs') }}"})
    models = {"theirs": "select 1 as id, 2 as tax", "mine": "select id + tax as id from {{ ref('theirs') }}"}
    head = project(tmp_path / "head", models)
    (tmp_path / "dbt_project.yml").touch()
    connection = duckdb.connect()
    connection.execute("attach ':memory:' as warehouse; create schema warehouse.analytics")
    connection.execute("create table warehouse.analytics.theirs as select 1 as id")
    connect_directly(monkeypatch, connection)
    edited = BranchEdits(ref="main", files={"models/mine.sql": None})
    report = api.Production(base).measure(head, MeasureOptions(project_dir=tmp_path), scope_git=edited)
    (mine,) = report.nodes
    assert mine.effect == "changes"
    assert "theirs that was set aside" in mine.measured.reason


@pytest.mark.slow
def test_the_command_needs_no_metabase(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "shop"))
    arguments = ["measure", "--manifest", demo.MEASURED.manifest, "--base-manifest", demo.PRODUCTION, "--format=json"]
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    measured = {node["name"]: node["measured"] for node in json.loads(result.stdout)["nodes"]}
    assert (measured["stg_orders"]["rows_before"], measured["stg_orders"]["rows_after"]) == (1200, 1133)
    assert "Comparing stg_orders" in result.stderr
