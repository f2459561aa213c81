"""Opens a page in Chromium, and holds that it makes no request and logs no error."""

import shutil

import pytest

CHROMIUM = shutil.which("chromium")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
DESKTOP, PHONE = (1440, 900), (390, 800)

needs_browser = [pytest.mark.slow, pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")]


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def show(browser, tmp_path):
    page, file, requests, errors = browser.new_page(), tmp_path / "page.html", set(), []
    page.set_default_timeout(120_000)
    page.on("request", lambda request: requests.add(request.url.partition("#")[0]))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))

    def opened(html, size=DESKTOP, address=""):
        file.write_text(html, encoding="utf-8")
        page.set_viewport_size({"width": size[0], "height": size[1]})
        page.goto(file.as_uri() + address)
        return page

    yield opened
    page.close()
    assert (requests, errors) == ({file.as_uri()}, [])


def boxes(page, selector=".box"):
    return set(page.locator(f"{selector} .head .name").all_text_contents())


def wait_for(page, title):
    page.locator("#details h2").get_by_text(title, exact=True).wait_for(state="attached")


def search(page, text, title=None):
    page.fill("#search", text)
    page.press("#search", "Enter")
    wait_for(page, title or text)


def section(page, title):
    return page.locator("#details section", has=page.locator("h3", has_text=title)).first


def listed(page, title):
    return section(page, title).locator(".entry .name").all_text_contents()


def is_in_sight(locator):
    """Its middle is in the window, and nothing covers or clips it there."""
    return locator.evaluate(
        """(shown) => {
          const { x, y, width, height } = shown.getClientRects()[0];
          return shown.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }"""
    )


def smallest_text(page):
    """In the graph, in pixels as drawn."""
    return page.evaluate(
        """() => Math.min(...[...document.querySelectorAll(".box :is(.name, .row, .kind)")].map(
          (text) => parseFloat(getComputedStyle(text).fontSize) * text.currentCSSZoom))"""
    )


def cut_names(page):
    return page.evaluate(
        """() => [...document.querySelectorAll(".name, .row, .kind, h2, #details, body")]
          .filter((text) => !text.matches(".unseen") && text.scrollWidth > text.clientWidth + 1)
          .map((text) => text.textContent.slice(0, 80))"""
    )
