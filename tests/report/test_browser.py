import shutil

import pytest
from playwright.sync_api import sync_playwright

from nadakata.report.training import training_page
from tests.conftest import unavailable

AWKWARD = ["<b>bold</b>", "\"a\" & 'b'", "</table><script>alert(1)</script>", "x" * 90, "{{ 1 + 1 }}", "غاضب"]
CLASSES = [*AWKWARD, *(f"a wordy name for class {number}" for number in range(14))]
A4_TEXT_WIDTH = 688
OVERFLOWING = """() => [
    ...[...document.querySelectorAll('html, .scroll')].filter(box => box.scrollWidth > box.clientWidth + 1),
    ...[...document.querySelectorAll('svg text')].filter(text => {
        const inner = text.getBoundingClientRect(), outer = text.ownerSVGElement.getBoundingClientRect();
        return inner.left < outer.left - 1 || inner.right > outer.right + 1;
    }),
].map(element => element.textContent.slice(0, 80))"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        unavailable("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report from disk, and fails if it asks for anything else or logs anything."""
    file, events = tmp_path / "report.html", []
    page = browser.new_page(viewport={"width": 1280, "height": 720}, offline=True)
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error))

    def show(metrics):
        file.write_text(training_page(metrics).html, encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield show
    page.close()
    assert events == [file.as_uri()]


@pytest.mark.parametrize("case", [{}, {"classes": CLASSES}, {"speakers": 3}, {"classes": None, "scale": 1e6}])
def test_the_page_fits_a_laptop_and_paper(show, make_metrics, case):
    page = show(make_metrics(**case))
    assert page.locator("svg.intervals circle").count() == 5
    assert page.locator("svg.intervals line").count() == (0 if "speakers" in case else 5)
    assert page.evaluate(OVERFLOWING) == []
    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_TEXT_WIDTH, "height": 1000})
    assert page.evaluate(OVERFLOWING) == []


def test_users_text_stays_text(show, make_metrics):
    page = show(make_metrics(CLASSES))
    assert page.locator("#classes bdi").all_text_contents() == CLASSES
    assert page.locator("#notes li").inner_text() == "<i>One</i> row failed."
    assert page.locator("b, i, script").count() == 0


def test_the_confusion_matrix_has_true_classes_as_rows(show, make_metrics):
    metrics = make_metrics(skill=0.3)
    cells = show(metrics).locator(".matrix").first.locator("td").all_text_contents()
    assert cells == [str(count) for row in metrics["systems"]["fusion"]["confusion"] for count in row]


def test_the_page_follows_the_colour_scheme_but_prints_light(show, make_metrics):
    page = show(make_metrics())
    white = {}
    for media, scheme in [("screen", "light"), ("screen", "dark"), ("print", "dark")]:
        page.emulate_media(media=media, color_scheme=scheme)
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        white[media, scheme] = colour == "rgb(255, 255, 255)"
    assert list(white.values()) == [True, False, True]
