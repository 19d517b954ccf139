import base64
import re
import shutil
from xml.etree import ElementTree

import pytest
from stories import told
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
    page, trouble, file = browser.new_page(), [], tmp_path / "page.html"
    page.on("request", lambda request: request.url.startswith(("data:", file.as_uri())) or trouble.append(request.url))
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda what: trouble.append(str(what)))

    def go(view, **options):
        view.report(file, **options)
        page.goto(file.as_uri())
        assert all(each.evaluate("image => image.naturalWidth > 0") for each in page.locator("img").all())
        return page

    yield go
    page.close()
    assert trouble == []


@pytest.fixture(scope="module")
def loans(tmp_path_factory):
    trisect.replay("loans", path := tmp_path_factory.mktemp("loans") / "loans.db")
    with trisect.connect(path, read_only=True) as engine:
        yield engine


def test_the_report_shows_the_log_and_its_cases_can_be_searched(visit, loans):
    page, regions = visit(loans), loans.regions()
    assert page.locator(".card b").all_inner_texts() == [str(regions.accept), str(regions.defer), str(regions.reject)]
    assert (regions.head in page.inner_text("header"), page.locator("img").count()) == (True, 5)
    assert "A guarantor has signed." in page.inner_text("main")
    rows = page.locator(".finder tbody tr:visible")
    page.fill("input", "l52")
    assert [row.split()[0] for row in rows.all_inner_texts()] == ["L52", "L520", "L521"]
    page.fill("input", "")
    page.select_option("select", "accept")
    page.click("button")
    assert rows.count() == regions.accept
    assert page.pdf().count(b"/Type /Page\n") in range(2, 9)


def test_the_dossier_shows_one_case(visit, loans):
    text = visit(loans, case="L521").inner_text("main")
    assert all(sentence in text for sentence in loans.explain("L521").sentences)
    assert all(entry.what in text for entry in loans.history("L521"))


@pytest.mark.parametrize("case", [None, NASTY])
def test_markup_shows_as_text(visit, case):
    labels, said = {"accept": "_" + NASTY}, {"note": NASTY, "by": NASTY}
    engine = given(
        REVIEWER | {"reviewer": NASTY} | said, name=NASTY, labels=labels, targets=[NASTY], attributes=[NASTY]
    )
    engine.append(
        opened(NASTY, **{NASTY: NASTY}) | said,
        opened("B", "outside"),
        {"type": "migrated_in", "case": NASTY, "via": NASTY},
    )
    engine.append({"type": "acted", "case": NASTY, "decision": "reject"} | said)
    page = visit(engine, case=case)
    assert NASTY.replace("\x1b", "\\x1b") in page.inner_text("main")
    assert (page.locator("script").count(), page.locator("img[src=x]").count()) == (1, 0)


def test_the_largest_swings_are_the_largest(loans):
    moved = {}
    for change in loans.changes():
        moved[change.position] = moved.get(change.position, 0) + change.cases
    table = loans.report().partition("The largest swings")[2].partition("</table>")[0]
    numbers = list(map(int, re.findall(r'<td class="n">(\d+)</td>', table)))
    assert numbers[1::2] == [moved[position] for position in numbers[::2]] == sorted(moved.values(), reverse=True)[:10]


def test_it_says_what_it_left_out(loans, monkeypatch):
    monkeypatch.setattr("trisect.engine.present.report.pages.MOST_CASES", 100)
    monkeypatch.setattr("trisect.engine.present.report.overview._JUDGEMENTS", 100)
    page = loans.report()
    assert "Left out: 421 more" in page
    assert "Steps that moved only the others are left out" in page


@pytest.mark.parametrize("seed", [0, 4, 5])
def test_any_story_gives_pages_with_sound_pictures(seed):
    engine, _, receipts = told(seed)
    case = next(event["case"] for event, _ in receipts if "case" in event)
    for page in (engine.report(), engine.report(case=case), engine.as_of(1).report(target="a")):
        pictures = re.findall(r'base64,([^"]+)', page)
        assert {ElementTree.fromstring(base64.b64decode(each)).tag for each in pictures} == {
            "{http://www.w3.org/2000/svg}svg"
        }
