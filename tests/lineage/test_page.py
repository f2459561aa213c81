import shutil

import pytest

from tests.lineage.shop import HTML_TITLE, MODELS, build, declare, impact, run, snapshot

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def show(browser, tmp_path):
    page, file, requests, errors = browser.new_page(), tmp_path / "page.html", [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))

    def opened(result):
        file.write_bytes(result.stdout_bytes)
        page.goto(file.as_uri())
        return page

    yield opened
    assert (requests, errors) == ([file.as_uri()], [])


def boxes(page, selector=".box"):
    return set(page.locator(f"{selector} .head .name").all_text_contents())


def search(page, text):
    page.locator("#search").press_sequentially(text)
    page.press("#search", "Enter")


def test_a_report_shows_effects_causes_and_the_sql(show, tmp_path):
    base = build(tmp_path / "base")
    head = build(tmp_path / "head", {"fct_orders": MODELS["fct_orders"].replace("as revenue", "as sales")})
    given = ["--metabase", snapshot(base), "--exposures", declare(base, pack={"metrics": ["revenue"]})]
    page = show(impact(base, head, *given, "--format", "html"))

    assert boxes(page, ".box.breaks") == {HTML_TITLE, "Card 3", "Sales", "revenue", "basket", "pack"}
    assert boxes(page, ".box:not(.breaks)") == {"raw.orders", "stg_orders", "fct_orders"}
    page.locator(".head", has_text="Total").click()
    assert page.text_content("#details h2") == HTML_TITLE
    assert "fct_orders.revenue" in page.text_content("#details ol")
    assert "as sales" in page.text_content("#details pre .added")
    assert (page.locator("img, b").count(), page.title()) == (0, "shop: dbt-reach")
    search(page, "card 4")
    assert page.text_content("#details .pill") == "no effect found"


def test_a_rename_is_listed_once(show, tmp_path):
    base = build(tmp_path / "base")
    head = build(tmp_path / "head", {"fct_orders": MODELS["fct_orders"].replace("as tax", "as vat")})
    details = show(impact(base, head, "--format", "html")).text_content("#details")
    assert "fct_orders.tax was renamed to vat" in details
    assert "was added" not in details


def test_a_report_of_no_change_opens(show, tmp_path):
    page = show(impact(build(tmp_path), tmp_path, "--format", "html"))
    assert (page.text_content("header .pill"), boxes(page)) == ("allow", set())


def test_a_column_is_followed_from_source_to_dashboard(show, tmp_path):
    page = show(run("lineage", build(tmp_path), "--metabase", snapshot(tmp_path), "--format", "html"))
    search(page, "dim_customers.country")
    assert boxes(page) == {"raw.customers", "dim_customers", "Card 4", "Sales"}


def test_only_a_neighbourhood_of_a_large_project_is_drawn(show, tmp_path):
    readers = {f"reader_{n}": "select amount from {{ ref('stg_orders') }}" for n in range(200)}
    page = show(run("lineage", build(tmp_path, readers), "--format", "html"))
    assert 5 < len(boxes(page)) <= 45
    assert "of 206" in page.text_content("#shown")
    search(page, "reader_77")
    assert boxes(page) == {"raw.orders", "stg_orders", "reader_77"}
