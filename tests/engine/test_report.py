"""The HTML report, and the dossier on one case, as a browser shows them."""

import base64
import re
import shutil
from collections import Counter
from xml.etree import ElementTree

import pytest
from stories import SCORECARD_SEEDS, told
from support import NASTY, REVIEWER, given, opened

import trisect

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, which must ask for nothing, log nothing and show all its pictures."""
    page = browser.new_page()
    file = tmp_path / "page.html"
    trouble = []

    def note_outside_request(request):
        if not request.url.startswith(("data:", file.as_uri())):
            trouble.append(request.url)

    page.on("request", note_outside_request)
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda what: trouble.append(str(what)))

    def go(view, **options):
        view.report(file, **options)
        page.goto(file.as_uri())
        for picture in page.locator("img").all():
            assert picture.evaluate("image => image.naturalWidth > 0")
        return page

    yield go
    page.close()
    assert trouble == []


@pytest.fixture(scope="module")
def loans(tmp_path_factory):
    path = tmp_path_factory.mktemp("loans") / "loans.db"
    trisect.replay("loans", path)
    with trisect.connect(path, read_only=True) as engine:
        yield engine


@pytest.mark.slow
def test_the_report_shows_the_log_and_its_cases_can_be_searched(visit, loans):
    page = visit(loans)
    regions = loans.regions()
    assert page.locator(".card b").all_inner_texts() == [str(regions.accept), str(regions.defer), str(regions.reject)]
    assert regions.head in page.inner_text("header")
    assert page.locator("img").count() == 5
    assert "A guarantor has signed." in page.inner_text("main")

    rows = page.locator(".finder tbody tr:visible")
    page.fill("input", "l52")
    assert [row.split()[0] for row in rows.all_inner_texts()] == ["L52", "L520", "L521"]
    page.fill("input", "")
    page.select_option("select", "accept")
    page.click("button")
    assert rows.count() == regions.accept

    printed_pages = page.pdf().count(b"/Type /Page\n")
    assert 2 <= printed_pages <= 8


def test_the_dossier_shows_one_case(visit, loans):
    text = visit(loans, case="L521").inner_text("main")
    assert all(sentence in text for sentence in loans.explain("L521").sentences)
    assert all(entry.what in text for entry in loans.history("L521"))


@pytest.mark.parametrize("case", [None, NASTY])
def test_markup_shows_as_text(visit, case):
    signed = {"note": NASTY, "by": NASTY}
    reviewer = REVIEWER | {"reviewer": NASTY} | signed
    engine = given(reviewer, name=NASTY, labels={"accept": "_" + NASTY}, targets=[NASTY], attributes=[NASTY])
    engine.append(
        opened(NASTY, **{NASTY: NASTY}) | signed,
        opened("B", "outside"),
        {"type": "migrated_in", "case": NASTY, "via": NASTY},
    )
    engine.append({"type": "acted", "case": NASTY, "decision": "reject"} | signed)
    page = visit(engine, case=case)
    assert NASTY.replace("\x1b", "\\x1b") in page.inner_text("main")
    assert page.locator("script").count() == 1  # The page's own.
    assert page.locator("img[src=x]").count() == 0


def test_the_largest_swings_are_the_largest(loans):
    moved = Counter()
    for change in loans.changes():
        moved[change.position] += change.cases
    _, _, after_heading = loans.report().partition("The largest swings")
    table, _, _ = after_heading.partition("</table>")
    numbers = [int(cell) for cell in re.findall(r'<td class="n">(\d+)</td>', table)]
    positions = numbers[::2]
    swings = numbers[1::2]
    assert swings == [moved[position] for position in positions]
    assert swings == sorted(moved.values(), reverse=True)[:10]


def test_it_says_what_it_left_out(loans, monkeypatch):
    monkeypatch.setattr("trisect.engine.present.report.pages.MOST_CASES", 100)
    monkeypatch.setattr("trisect.engine.present.report.overview._JUDGEMENTS", 100)
    page = loans.report()
    assert "Left out: 421 more" in page
    assert "Steps that moved only the others are left out" in page


@pytest.mark.parametrize("seed", [0, 4, 5, SCORECARD_SEEDS[-1]])
@pytest.mark.slow
def test_any_story_gives_pages_with_sound_pictures(seed):
    engine, _, receipts = told(seed)
    case = next(event["case"] for event, _ in receipts if "case" in event)
    for page in (engine.report(), engine.report(case=case), engine.as_of(1).report(target="a")):
        pictures = [base64.b64decode(encoded) for encoded in re.findall(r'base64,([^"]+)', page)]
        root_tags = {ElementTree.fromstring(picture).tag for picture in pictures}
        assert root_tags == {"{http://www.w3.org/2000/svg}svg"}
