"""The page on a real project of 154 models, and on the shop's macro edit."""

import gzip
import lzma
from pathlib import Path

import pytest

from dbt_reach import api
from dbt_reach.report.edit_list import edits
from tests.report import browser as chromium
from tests.report.browser import DESKTOP, PHONE, cut_names, needs_browser, search, section, smallest_text

SHARED = Path(__file__).parents[3] / "shared"
HUBSPOT, SHOP = SHARED / "corpus" / "hubspot-drop-columns", SHARED / "truth" / "shop"

pytestmark = needs_browser
browser, show = chromium.browser, chromium.show


def project(folder, manifest, catalog=None):
    folder.mkdir()
    for file in filter(None, [manifest, catalog]):
        unpack = gzip.decompress if file.suffix == ".gz" else lzma.decompress
        (folder / file.stem).write_bytes(unpack(file.read_bytes()))
    return api.load_project(folder, folder if catalog else None)


def report_and_page(base, head):
    production = api.Production(base)
    report = production.impact(head)
    return report, production.render(report, "html", head)


@pytest.fixture(scope="module")
def hubspot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hubspot")
    base = project(folder / "base", HUBSPOT / "base" / "manifest.json.gz", HUBSPOT / "base" / "catalog.json.gz")
    return report_and_page(base, project(folder / "head", HUBSPOT / "head" / "manifest.json.gz"))


def test_every_edit_is_on_the_page(show, hubspot):
    report, html = hubspot
    assert section(show(html), "Edits").locator("a").count() == len(edits(report)) >= 40


@pytest.mark.parametrize("size", [DESKTOP, (960, 700), PHONE])
def test_real_names_are_whole_and_readable(show, hubspot, size):
    page = show(hubspot[1], size)
    assert (cut_names(page), smallest_text(page)) == ([], 12)
    search(page, "stg_hubspot__email_event")
    names = page.locator(".box .name").all_text_contents()
    assert len(set(names)) == len(names) > 10
    assert cut_names(page) == []


def test_revenue_is_not_blamed_on_the_shipping_fee(show, tmp_path):
    base = project(tmp_path / "base", SHOP / "base" / "manifest.json.xz", SHOP / "base" / "catalog.json.xz")
    head = project(tmp_path / "head", SHOP / "cases" / "macro-edit" / "manifest.json.xz")
    page = show(report_and_page(base, head)[1])
    search(page, "fct_orders.revenue")
    assert "stg_order_items.unit_price" in section(page, "Edits that reach it").text_content()
    assert "shipping_fee" not in page.text_content("#details")
