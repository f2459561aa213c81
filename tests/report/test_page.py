"""The page, in a real browser."""

import msgspec
import pytest

from dbt_reach import api
from dbt_reach.report import page_links
from dbt_reach.result.measured import ColumnMove, Measured, Outcome
from tests.lineage.shop import HTML_TITLE, MODELS, build, declare, impact, load, run, snapshot
from tests.metabase import instances as mb
from tests.report.browser import (
    DESKTOP,
    PHONE,
    boxes,
    cut_names,
    is_in_sight,
    listed,
    needs_browser,
    search,
    section,
    smallest_text,
    wait_for,
)

pytestmark = needs_browser

RENAMED = {"fct_orders": MODELS["fct_orders"].replace("as revenue", "as sales")}
POLICY = """
version: 1
rules:
  - id: no-removals
    description: Finance signs off every removal.
    predicate: {change: {field: kind, op: eq, value: removed}}
    action: [{type: block}]
"""


def page_of(folder, edits, *options, base=None, cards=None):
    production = build(folder / "base", base)
    head = build(folder / "head", (base or {}) | edits)
    metabase = snapshot(production)
    if cards:
        metabase.write_bytes(msgspec.json.encode(mb.snapshot_of(cards, load(production))))
    return impact(production, head, "--metabase", metabase, *options, "--format", "html").stdout


@pytest.fixture(scope="module")
def renamed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("renamed")
    (folder / "policy.yml").write_text(POLICY)
    declared = declare(folder, pack={"metrics": ["revenue"]})
    return page_of(folder, RENAMED, "--exposures", declared, "--policy", folder / "policy.yml")


def test_a_report_shows_effects_causes_and_the_sql(show, renamed):
    page = show(renamed)
    assert boxes(page, ".box.breaks") == {HTML_TITLE, "Card 3", "Sales", "revenue", "basket", "pack"}
    assert boxes(page, ".box:not(.breaks)") == {"fct_orders"}
    page.locator(".head", has_text="Total").click()
    wait_for(page, HTML_TITLE)
    assert "fct_orders.revenue" in page.text_content("#details ol")
    assert "as sales" in page.text_content("#details pre .added")
    assert {"raw.orders", "stg_orders", "fct_orders"} <= boxes(page)
    assert (page.locator("img, b").count(), page.title()) == (0, f"{HTML_TITLE} · shop: dbt-reach")
    search(page, "Card 4")
    assert page.text_content("#details .pill") == "no effect found"


@pytest.mark.parametrize("size", [DESKTOP, (920, 700), PHONE])
def test_the_fix_is_on_the_first_screen(show, renamed, size):
    assert is_in_sight(show(renamed, size).locator(".lead dd", has_text="until its readers have moved"))


def test_it_has_what_the_text_report_has(show, tmp_path):
    def spine(days):
        sql = "select {{ days() }} as n from {{ ref('stg_orders') }}"
        return {"sql": sql.replace("{{ days() }}", days), "raw_code": sql, "config": {"materialized": "incremental"}}

    (tmp_path / "policy.yml").write_text(POLICY)
    edits = RENAMED | {"spine": spine("31")}
    page = show(page_of(tmp_path, edits, "--policy", tmp_path / "policy.yml", base={"spine": spine("30")}))
    assert "models/fct_orders.sql" in section(page, "Edits").text_content()
    assert "Not edited itself" in section(page, "Edits").text_content()
    assert "was added" not in page.text_content("#details")
    assert "spine may need a full refresh" in section(page, "Backfills").text_content()
    assert "Finance signs off every removal" in section(page, "Policy").text_content()
    assert "dbt-reach migrate" in page.locator("#details section").last.text_content()


def test_a_report_of_no_change_opens(show, tmp_path):
    page = show(page_of(tmp_path, {}))
    assert (page.text_content("header .pill"), boxes(page)) == ("allow", set())


def test_a_column_shows_its_own_cause_and_difference(show, tmp_path):
    base = {
        "fees": "select id, amount / 10 as fee from {{ source('raw', 'orders') }}",
        "prices": "select id, amount * 2 as price from {{ source('raw', 'orders') }}",
        "both": "select f.id, fee, price from {{ ref('fees') }} f join {{ ref('prices') }} p on p.id = f.id",
    }
    edits = {"fees": base["fees"].replace("/ 10", "/ 11"), "prices": base["prices"].replace("* 2", "* 3")}
    page = show(page_of(tmp_path, edits, base=base))
    for column, own, other in (("price", "prices.price", "fee"), ("fee", "fees.fee", "price")):
        search(page, f"both.{column}")
        assert own in section(page, "Edits that reach it").text_content()
        assert column in page.text_content("#details pre .added")
        assert other not in page.text_content("#details")
    search(page, "both.id")
    assert (page.text_content("#details .pill"), page.locator("#details pre").count()) == ("no effect found", 0)


def test_an_unresolved_card_and_its_dashboard_say_not_checked(show, tmp_path):
    cards = mb.instance(
        mb.card(1, mb.native("select tax from analytics.fct_orders")),
        mb.card(2, {"database": 2, "type": "something new"}),
        dashboards=[mb.dashboard(1, 2, name="Mystery")],
    )
    page = show(page_of(tmp_path, RENAMED, cards=cards))
    for title in ("Card 2", "Mystery"):
        search(page, title)
        assert page.text_content("#details .pill") == "not checked"


def test_cards_of_two_snapshots_with_one_id_stay_apart(show, tmp_path):
    other = mb.instance(mb.card(1, mb.native("select country from analytics.dim_customers"), name="Elsewhere"))
    file = tmp_path / "other.json"
    file.write_bytes(msgspec.json.encode(mb.snapshot_of(other, load(build(tmp_path)), url="https://other.test")))
    page = show(page_of(tmp_path, RENAMED, "--metabase", file))
    for name, title, standing in (("metabase", HTML_TITLE, "breaks"), ("metabase-2", "Elsewhere", "no effect found")):
        search(page, f"{name}.card.1", title)
        assert page.text_content("#details .pill") == standing


def test_no_edit_is_dropped_and_a_long_list_says_how_much_is_left(show, tmp_path):
    def models(factor):
        return {f"m{n}": f"select amount * {factor} as total from {{{{ ref('stg_orders') }}}}" for n in range(70)}

    edits = section(show(page_of(tmp_path, models(3), base=models(2))), "Edits")
    edits.get_by_text("Show more (20 left)").click()
    assert set(edits.locator("a").all_text_contents()) == {f"m{n}.total" for n in range(70)}


@pytest.mark.parametrize("is_large", [False, True])
def test_every_column_is_found_and_used_by_has_cleared_readers(show, tmp_path, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(page_links, "_MOST_FOLLOWED_WHOLE", 0)
    page = show(page_of(tmp_path, RENAMED))
    search(page, "raw.customers.name")  # nothing reads it
    search(page, "fct_orders")
    assert {"Card 2", "Card 3", "orders"} <= set(listed(page, "Used by"))
    search(page, "dim_customers")
    assert {"Card 4", "Sales"} <= set(listed(page, "Used by"))
    assert ("followed as a whole" in page.text_content("#details")) == is_large
    page.fill("#search", "no such thing")
    assert "Tests that the change does not reach are not on this page" in page.text_content("#details")


def test_reload_back_and_a_copied_address_keep_the_selection(show, renamed):
    page = show(renamed)
    search(page, "fct_orders.tax")
    address = page.url
    search(page, "Card 3")
    page.reload()
    wait_for(page, "Card 3")
    page.go_back()
    wait_for(page, "fct_orders.tax")
    page.click("#overview")
    wait_for(page, "This change")
    page.goto("about:blank")
    page.goto(address)
    wait_for(page, "fct_orders.tax")
    assert page.text_content(".row.selected") == "tax"
    page.goto(address.replace("tax", "gone"))
    page.get_by_text("This page lacks what the address names").wait_for()


@pytest.fixture(scope="module")
def deep(tmp_path_factory):
    """A break at the end of a chain of nine models with long names that begin alike."""
    names = [f"marketing__email_event_status_change_history_{step}" for step in range(9)]
    chain = {
        name: f"select * from {{{{ ref('{parent}') }}}}"
        for name, parent in zip(names, ["fct_orders", *names], strict=False)
    }
    cards = mb.instance(
        mb.card(1, mb.native(f"select revenue from analytics.{names[-1]}")),
        dashboards=[mb.dashboard(1, 1, name="Board")],
    )
    return page_of(tmp_path_factory.mktemp("deep"), RENAMED, base=chain, cards=cards), names


@pytest.mark.parametrize("size", [DESKTOP, (1024, 768), (920, 700)])
def test_the_graph_opens_readable_with_the_broken_dashboard_in_sight(show, deep, size):
    page = show(deep[0], size)
    assert is_in_sight(page.locator(".box.breaks .name", has_text="Board"))
    assert is_in_sight(page.locator(".box.edited .name"))
    assert smallest_text(page) >= 12


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_long_names_are_whole(show, deep, size):
    html, names = deep
    page = show(html, size)
    assert cut_names(page) == []
    search(page, names[4])
    assert set(names) <= boxes(page)
    assert cut_names(page) == []
    assert smallest_text(page) >= 10.5


def test_a_column_has_its_own_description_and_says_where_it_comes_from(show, tmp_path):
    documented = {"description": "One row an order.", "columns": {"Revenue": {"description": "Twice the amount."}}}
    folder = build(tmp_path, {"fct_orders": {"sql": MODELS["fct_orders"]} | documented})
    page = show(run("lineage", folder, "--format", "html").stdout, address="#item=fct_orders&column=revenue")
    assert page.locator(".description").all_text_contents() == ["Twice the amount."]
    assert (listed(page, "Comes from"), listed(page, "Starts at")) == (["stg_orders.amount"], ["raw.orders.amount"])
    search(page, "fct_orders.tax")
    assert page.locator(".description").count() == 0


def test_the_details_are_one_tab_away(show, renamed):
    page = show(renamed)
    page.locator(".box.edited .head").focus()
    page.keyboard.press("Enter")
    wait_for(page, "fct_orders")
    page.keyboard.press("Tab")
    assert page.locator("#details :focus").count() == 1


@pytest.mark.parametrize("width", [770, 920, 980, 1024])
def test_the_footer_stays_out_of_the_details(show, renamed, width):
    page = show(renamed, (width, 700), "#item=fct_orders")
    panel = page.locator("aside").bounding_box()
    for part in page.locator("footer > *, footer button").all():
        box = part.bounding_box()
        assert panel["x"] + panel["width"] <= box["x"] <= box["x"] + box["width"] <= width


def test_on_a_phone_the_details_open_in_sight(show, renamed):
    page = show(renamed, PHONE)
    page.locator(".box .head", has_text="pack").click()
    wait_for(page, "pack")
    assert is_in_sight(page.locator("#details h2"))


def test_measurements_are_drawn_to_scale(show, tmp_path):
    base = build(tmp_path / "base")
    head = load(build(tmp_path / "head", {"fct_orders": MODELS["fct_orders"].replace("'paid'", "'sent'")}))
    production = api.Production(load(base), metabase=[snapshot(base)])
    report = production.impact(head)
    moves = {2: -0.4, 3: 0.02}
    for card in report.cards:
        columns = [ColumnMove(name="n", move=moves[card.id])] if card.id in moves else []
        outcome = Outcome.DIFFERS if columns else Outcome.SAME
        card.measured = Measured(outcome=outcome, rows_before=1, rows_after=1, columns=columns)
    page = show(production.render(report, "html", head))

    measured = section(page, "Measured on today's data")
    assert measured.locator(".figure").all_text_contents() == ["n -40.0%", "n +2.0%"]
    assert measured.locator(".fall").bounding_box()["width"] > 3 * measured.locator(".rise").bounding_box()["width"]
    assert "-40%" in page.locator(".box", has_text="Card 2").text_content()
    assert boxes(page, ".box.same") == {HTML_TITLE}


def test_a_column_is_followed_from_source_to_dashboard(show, tmp_path):
    page = show(run("lineage", build(tmp_path), "--metabase", snapshot(tmp_path), "--format", "html").stdout)
    search(page, "dim_customers.country")
    assert boxes(page) == {"raw.customers", "dim_customers", "Card 4", "Sales"}


def test_only_a_neighbourhood_of_a_large_project_is_drawn(show, tmp_path):
    readers = {f"reader_{n}": "select amount from {{ ref('stg_orders') }}" for n in range(200)}
    page = show(run("lineage", build(tmp_path, readers), "--format", "html").stdout)
    assert 5 < len(boxes(page)) <= 45
    assert "of 206" in page.text_content("#shown")
    search(page, "reader_77")
    assert boxes(page) == {"raw.orders", "stg_orders", "reader_77"}
