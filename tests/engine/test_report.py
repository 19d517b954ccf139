"""The HTML report, and the dossier on one case, as a browser shows them."""

import random
import re
import shutil
from collections import Counter
from datetime import date, timedelta

import pytest
from lxml import html
from stories import SCORECARD_SEEDS, told
from support import NASTY, REVIEWER, ROOT, given, opened, split

import trisect

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
REPORT = "trisect.engine.present.report"
PHONE = {"width": 390, "height": 844}
DESKTOP = {"width": 1280, "height": 800}
START = date(2024, 1, 1)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, which must ask for nothing and log nothing."""
    page = browser.new_page(viewport=DESKTOP)
    trouble = []

    def note_outside_request(request):
        if not request.url.startswith(("data:", tmp_path.as_uri())):
            trouble.append(request.url)

    page.on("request", note_outside_request)
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda what: trouble.append(str(what)))

    def go(markup, name="page.html"):
        file = tmp_path / name
        file.write_text(markup, "utf-8")
        page.goto(file.as_uri())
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


@pytest.fixture(scope="module")
def loans_report(loans):
    return loans.report()


def parts(markup, path):
    return html.fromstring(markup).xpath(path)


def words(element):
    return " ".join(element.text_content().split())


def texts(markup, path):
    return [words(element) for element in parts(markup, path)]


def text_of(markup, section):
    (text,) = texts(markup, f"//*[@id='{section}']")
    return text


def on(day):
    return str(START + timedelta(days=day))


def dated_cases(days):
    """One a day. Red ones are members, and blue ones are not."""
    return [
        opened(f"c{day}", "t" if day % 3 else "outside", on(day), colour="red" if day % 3 else "blue") for day in days
    ]


def figures_over_time(markup):
    rows = [[words(cell) for cell in row] for row in parts(markup, "//details[@class='figures']//tbody/tr")]
    return {day: tuple(map(int, counts)) for day, *counts in rows}


def rectangles(markup, decision):
    """Each of a band's: left, right and height, in hundredths."""
    (path,) = parts(markup, f"//path[@class='band {decision}']/@d")
    shapes = [map(float, shape) for shape in re.findall(r"M([\d.]+),([\d.]+)V([\d.]+)H([\d.]+)", path)]
    return [(left, right, high - low) for left, low, high, right in shapes]


def listed_ids(page):
    return page.locator(".finder td button").all_inner_texts()


# Charts over time


def test_the_final_state_has_a_width():
    engine = given(*dated_cases(range(30)), REVIEWER | {"at": on(29)})
    markup = engine.report()
    for decision, cases in (("accept", 20), ("reject", 10)):
        left, right, height = rectangles(markup, decision)[-1]
        assert right - left >= 5
        assert height == pytest.approx(100 * cases / 30, abs=0.02)


def test_an_undated_import_has_no_chart_over_time_and_says_who_set_its_thresholds(tmp_path):
    options = {"id": "claim", "outcome": "finding", "target": "fraud", "losses": "2,1,8", "estimator": "ratio"}
    trisect.import_table(tmp_path / "log.db", ROOT / "scenarios" / "claims-queue.csv", use="kind", **options)
    with trisect.connect(tmp_path / "log.db") as engine:
        pages = [engine.report(), engine.report(case="C342")]
    assert not any(parts(markup, "//svg") for markup in pages)
    summary = text_of(pages[0], "summary-1")
    assert "The cases have no dates of their own" in summary
    assert "set by whoever ran an import" in summary
    assert "Probability 50% or more" in summary
    assert "Probability 12.5% or less" in summary


@pytest.mark.parametrize("case", [None, "c0"])
@pytest.mark.parametrize(
    "change",
    [
        {"type": "reviewer_amended", "reviewer": "r", "thresholds": {"alpha": 0.2, "beta": 0.1}},
        {"type": "reviewer_left", "reviewer": "r"},
        {"type": "assessed", "probability": 0.9},
    ],
)
def test_a_change_after_the_last_case_is_drawn_at_its_own_date(change, case):
    engine = given(REVIEWER, *dated_cases(range(10)), {"type": "configured", "use": [], "at": on(9)})
    engine.append({"type": "reviewer_amended", "reviewer": "r", "thresholds": {"alpha": 0.8, "beta": 0.7}, "at": on(9)})
    engine.append(change | {"at": on(99)})
    mark = parts(engine.report(case=case), "//div[contains(@class, 'over-time')]/span[@class='mark']")[-1]
    assert mark.get("title") == on(99)
    assert mark.get("style") == "left:92.07%"  # 99 of the 100 days, on an axis that is 93 long.


@pytest.mark.parametrize("seed", range(3))
def test_the_chart_is_of_each_day_as_restated_whatever_the_order_of_the_log(seed):
    events = dated_cases(range(12))
    random.Random(seed).shuffle(events)
    engine = given(REVIEWER, *events)
    markup = engine.report()
    assert figures_over_time(markup) == {on(day): split(engine.as_of(on(day))) for day in range(12)}
    assert "out of date order" in markup


def test_a_dossier_draws_a_late_case_from_its_own_opening():
    engine = given(REVIEWER, *dated_cases(range(5, 10)), *dated_cases([1]))
    (line,) = parts(engine.report(case="c1"), "//path[@class='line']/@d")
    assert line.startswith("M0,100.00")


def test_days_that_are_too_far_back_to_restate_are_left_out_and_named(monkeypatch):
    monkeypatch.setattr(f"{REPORT}.chronology.MOST_RESTATED", 3)
    markup = given(REVIEWER, *dated_cases(range(5, 15)), *dated_cases(range(5)), *dated_cases(range(15, 20))).report()
    assert min(figures_over_time(markup)) == on(14)
    assert f"Left out: the days up to {on(13)}" in markup


# Swings


def swings(markup):
    """Cases moved, by the position of the event."""
    found = [
        re.search(r"event (\d+) (\d+) cases? moved", text)
        for text in texts(markup, "//ol[contains(@class, 'swings')]/li")
    ]
    return [(int(match[1]), int(match[2])) for match in found]


@pytest.fixture
def regrouped():
    """The first of seven changes to `use` moves every case, and the others none."""
    engine = given(REVIEWER | {"thresholds": {"alpha": 0.9, "beta": 0.1}}, use=[])
    engine.append(*dated_cases(range(30)))
    first = engine.position + 1
    for use in [["colour"], ["colour", "size"]] * 3 + [["colour"]]:
        engine.append({"type": "configured", "use": use, "at": on(40)})
    return engine, first


def test_the_largest_swing_is_found_however_often_the_model_changed_since(regrouped):
    engine, first = regrouped
    assert swings(engine.report())[0] == (first, 30)


def test_changes_that_were_not_measured_are_owned_up_to(regrouped, monkeypatch):
    monkeypatch.setattr(f"{REPORT}.overview.JUDGEMENTS", 1)
    text = text_of(regrouped[0].report(), "changes-1")
    assert "Not measured: the earliest 2 changes" in text
    assert "Events that moved only the others are left out" in text


@pytest.mark.slow
def test_the_largest_swings_are_the_largest(loans, loans_report):
    moved = Counter()
    for change in loans.changes():
        moved[change.position] += change.cases
    assert [cases for _, cases in swings(loans_report)] == sorted(moved.values(), reverse=True)[:10]


# People


def overridden():
    engine = given(REVIEWER, *dated_cases(range(6)), opened("Zoltan", colour="red", at=on(6)))
    engine.append({"type": "acted", "case": "Zoltan", "decision": "reject", "by": "Ann", "note": "A private matter."})
    return engine


@pytest.mark.parametrize("keep_evidence", [False, True])
def test_an_erased_override_is_counted_and_nothing_of_it_shows(keep_evidence):
    engine = overridden()
    engine.append({"type": "migrated_in", "case": "Zoltan"})
    engine.erase("Zoltan", keep_evidence=keep_evidence)
    markup = engine.report()
    assert "Not shown: 1 action on cases that were erased" in text_of(markup, "people-1")
    assert "1 action on erased cases" in text_of(markup, "summary-1")
    assert not re.search("Zoltan|Ann|private matter|No action by a person|None of the", markup)


def test_an_override_outlasts_its_case_and_its_handlers_name():
    engine = overridden()
    engine.append({"type": "withdrawn", "case": "Zoltan"})
    engine.erase(handlers=["Ann"])
    text = text_of(engine.report(), "people-1")
    assert "in 1 of 1 recorded action" in text
    assert "by someone whose name was erased" in text
    assert "Not shown" not in text


@pytest.mark.parametrize("case", [None, "c1"])
def test_notes_are_whole_with_their_line_breaks_and_the_newest_is_first(case):
    long_line = "word " * 300 + "end"
    engine = given(REVIEWER, *dated_cases(range(6)))
    for day, note in ((10, "Older."), (11, f"First line.\n{long_line}")):
        engine.append({"type": "acted", "case": "c1", "decision": "reject", "at": on(day), "note": note})
    newer, older = parts(engine.report(case=case), "//blockquote")
    assert list(newer.itertext()) == ["First line.", long_line]
    assert older.text == "Older."


def test_the_engines_own_events_are_attributed_to_it():
    rule = {"into": "t", "when": {"size": {"at_least": 20}}}
    engine = given(REVIEWER, horizon="5d", transfers={"grown": rule})
    engine.append(
        opened("A", at=on(0), size=1) | {"by": "Ann"},
        {"type": "revised", "case": "A", "values": {"size": 30}, "at": on(1), "by": "Bob"},
        opened("B", at=on(9)) | {"by": "Cy"},
    )
    matured, revised, _ = texts(engine.report(case="A"), "//ol[contains(@class, 'history')]/li")
    assert "by the engine" in matured
    assert "by Bob" in revised
    assert "Then, by the engine: A is recorded as having the outcome t (grown)" in revised


def test_thresholds_are_credited_to_whoever_last_set_them():
    engine = given(REVIEWER | {"by": "Ann"}, *dated_cases(range(3)))
    amendment = {"type": "reviewer_amended", "reviewer": "r"}
    engine.append(amendment | {"thresholds": {"alpha": 0.7, "beta": 0.2}, "by": "Bob", "at": on(5)})
    engine.append(amendment | {"weight": 2, "by": "Cy", "at": on(6)})
    assert f"set by Bob on {on(5)}" in text_of(engine.report(), "summary-1")


def test_a_protected_attribute_compares_groups_and_is_never_a_cause():
    engine = given(REVIEWER, attributes={"colour": {}, "faith": {"protected": True}})
    for number, event in enumerate(dated_cases(range(12))):
        engine.append(event | {"values": event["values"] | {"faith": ("Jedi", "Sith")[number % 2]}})
    report, dossier = engine.report(), engine.report(case="c2")
    assert "faith = jedi" in text_of(report, "groups-1").lower()
    for markup, allowed in ((report, "groups-1"), (dossier, "values")):
        elsewhere = texts(markup, f"//section[@id != '{allowed}' or not(@id)]")
        assert not re.search("jedi|sith", " ".join(elsewhere), re.I)


# The past


@pytest.mark.parametrize("case", [None, "c1"])
@pytest.mark.parametrize("days", [range(9), range(8, -1, -1)], ids=["in order", "restated"])
def test_a_page_of_the_past_shows_the_date_that_was_asked_for(days, case):
    engine = given(REVIEWER, *dated_cases(days), *dated_cases([300]))
    for asked in (on(4), "2024-06-30"):
        (header,) = texts(engine.as_of(asked).report(case=case), "//header")
        assert f"as of {asked}" in header
    assert "as of" not in texts(engine.report(case=case), "//header")[0]


def test_the_date_is_that_of_the_logs_own_time_zone():
    engine = given(REVIEWER, *dated_cases(range(9)), layout={"timezone": "America/New_York"})
    assert f"as of {on(4)} " in texts(engine.as_of(on(4)).report(), "//header")[0]


# Figures and words


@pytest.mark.slow
def test_the_figures_are_those_of_the_scorecard_the_monitor_and_the_backtest(loans, loans_report):
    card = loans.scorecard()
    lines = [
        [words(cell) for cell in row[:2]]
        for row in parts(loans_report, "//table[contains(@class, 'scorecard')]/tbody/tr")
    ]
    assert lines[1:] == [[term.condition, f"{term.points:+}"] for term in card.terms[1:] if term.points]

    rows = texts(loans_report, "//table[contains(@class, 'periods')]/tbody/tr")
    for row, period in zip(rows, loans.monitor(every="quarter").periods, strict=True):
        assert row.startswith(f"{period.period} {period.accept} / {period.defer} / {period.reject} of {period.cases}")
        assert not period.known or f"{period.members} of {period.known}" in row

    for group in loans.backtest(by="region").groups:
        (row,) = [row for row in texts(loans_report, "//table[contains(@class, 'groups')]//tr") if group.name in row]
        assert f"{group.accepted_others} of {group.evidence - group.members}" in row
        assert f"{group.rejected_members} of {group.members}" in row


@pytest.mark.slow
def test_each_term_is_explained_where_it_first_appears_or_is_left_out(loans, loans_report):
    for markup in (loans_report, loans.report(case="L44"), overridden().report(), overridden().report(case="c1")):
        body = html.fromstring(markup).body
        for not_the_engines in body.xpath("//script | //blockquote | //code"):
            not_the_engines.drop_tree()
        assert not re.search("approximation|migrat|α|β", words(body))
        for term in ("fit", "horizon", "outside", "block", "member", "evidence", "panel", "estimator"):
            uses = re.compile(rf"\b(re)?{term}(s|ted)?\b", re.I)
            first = next((part for part in body.iter("p", "li", "section") if _uses_alone(part, uses)), None)
            if first is not None:
                assert term in [words(name).lower() for name in first.getparent().iter("dfn")]


def _uses_alone(part, uses):
    """Whether it is a smallest part that uses a term."""
    inner = part.xpath(".//p | .//li")
    return uses.search(words(part)) and not any(uses.search(words(other)) for other in inner)


@pytest.mark.parametrize("seed", [0, 4, 5, SCORECARD_SEEDS[-1]])
@pytest.mark.slow
def test_any_story_gives_pages_whose_shapes_and_links_are_sound(seed):
    engine, _, receipts = told(seed)
    case = next(event["case"] for event, _ in receipts if "case" in event)
    for markup in (engine.report(), engine.report(case=case), engine.as_of(1).report(target="a")):
        lengths = re.findall(r"(-?[\d.]+)%", " ".join(parts(markup, "//@style")))
        assert all(0 <= float(length) <= 100 for length in lengths)
        assert {link[1:] for link in parts(markup, "//a/@href")} <= set(parts(markup, "//@id"))


def test_a_given_score_and_losses_by_amount_are_not_shown_as_common_thresholds():
    losses = {"accept": 50, "defer": 10, "reject": {"per": "amount", "rate": 0.5}}
    attributes = {"score": {}, "amount": {}, "sex": {"protected": True}}
    reviewer = {"type": "reviewer_joined", "reviewer": "r", "losses": losses}
    engine = given(reviewer, attributes=attributes, use=[], estimator={"kind": "given", "attribute": "score"})
    engine.append(opened("small", score=0.1, amount=100), opened("large", score=0.1, amount=1000))
    markup = engine.report()
    assert "Each case has its own, by its amount" in text_of(markup, "summary-1")
    assert "or more" not in text_of(markup, "summary-1")
    assert "The log cannot tell whether that went by sex" in text_of(markup, "how-1")
    assert re.findall(r"reject at ([\d.]+)% or less", markup) == ["20", "2"]  # 10 / 50 and 10 / 500.


# In a browser


@pytest.mark.slow
def test_the_first_screen_answers_the_first_questions(visit, loans, loans_report):
    page = visit(loans_report)
    assert page.locator(".count b").all_inner_texts() == [str(count) for count in split(loans)]
    box = page.locator(".summary").bounding_box()
    assert box["y"] + box["height"] <= DESKTOP["height"]
    summary = page.inner_text(".summary")
    for answer in ("defaulted", "2023-01-02 to 2024-12-02", "set by board", "60% or more", "389 past cases", "1 of 3"):
        assert answer in summary
    assert page.locator("nav a").count() == 8


@pytest.mark.slow
@pytest.mark.parametrize("case", [None, "L521"])
def test_all_text_is_readable_and_in_view_on_a_phone_a_desktop_and_paper(visit, loans, loans_report, case):
    faults = """() => [...document.querySelectorAll('body *')].filter(part => {
        const hasText = [...part.childNodes].some(node => node.nodeType == Node.TEXT_NODE && node.data.trim());
        if (!hasText || !part.checkVisibility() || part.closest('thead')?.clientWidth == 1) return false;
        const box = part.getBoundingClientRect();
        const isSmall = parseFloat(getComputedStyle(part).fontSize) < 10 || part.closest('svg');
        return isSmall || box.left < 0 || box.right > innerWidth + 1;
    }).map(part => part.outerHTML)"""
    page = visit(loans.report(case=case) if case else loans_report)
    if case is None:
        page.click(".finder td button")
    for size, media in ((PHONE, "screen"), (DESKTOP, "screen"), ({"width": 680, "height": 1000}, "print")):
        page.set_viewport_size(size)
        page.emulate_media(media=media)
        assert page.evaluate(faults) == []
    assert 2 <= page.pdf().count(b"/Type /Page\n") <= 12


@pytest.mark.slow
def test_a_row_opens_to_its_decision_points_reasons_and_dossier(visit, loans, loans_report):
    page = visit(loans_report)
    for case in ("L521", "L2", "L19"):
        page.fill("input", case)
        page.get_by_role("button", name=case, exact=True).press("Enter")
        explanation = loans.explain(case)
        why = page.locator(".why").first
        assert explanation.sentences[0] in why.inner_text()
        assert why.locator("li").all_inner_texts() == list(explanation.reasons)
        points = [term.points for term in explanation.terms if term.points]
        assert list(map(int, why.locator("dd").all_inner_texts())) == [*points, explanation.points]
        assert f"trisect report LOG --case {case} -o" in why.inner_text()
    page.click(".overrides a")
    assert "The decision on L513 is refuse" in page.inner_text(".why")


@pytest.mark.slow
def test_an_exact_id_comes_first_and_other_columns_do_not_match(visit):
    page = visit(given(REVIEWER, *dated_cases([*range(20, 30), 2, 1])).report())
    page.fill("input", "C2")
    assert listed_ids(page)[:2] == ["c2", "c20"]
    assert page.is_hidden(".missing")
    page.fill("input", "100")  # Most have that probability.
    assert listed_ids(page) == []
    assert page.inner_text(".missing") == "No case has exactly the id “100”."


@pytest.mark.slow
def test_an_id_that_was_left_out_says_so(visit, monkeypatch):
    monkeypatch.setattr(f"{REPORT}.overview.MOST_CASES", 5)
    page = visit(given(REVIEWER, *dated_cases([*range(20, 30), 2])).report())
    page.fill("input", "c2")
    assert "It may be among the 6 left out of this page" in page.inner_text(".missing")
    assert "--case c2" in page.inner_text(".missing")


@pytest.mark.slow
def test_a_filtered_list_says_so_in_print_and_agrees_with_its_filter_after_back(visit):
    page = visit(given(REVIEWER, *dated_cases(range(15))).report())
    page.fill("input", "c1")
    page.select_option("[name=decision]", "reject")
    assert listed_ids(page) == ["c12"]
    page.emulate_media(media="print")
    status = page.inner_text("output")
    assert "Showing 1 of 15 cases" in status
    assert "the id contains “c1”, and the decision is reject" in status
    assert page.is_visible("output")
    page.emulate_media(media="screen")

    visit("<p>Elsewhere", "elsewhere.html")
    page.go_back()
    filters = (page.input_value("input"), page.input_value("[name=decision]"))
    assert (filters, len(listed_ids(page))) in [(("", ""), 15), (("c1", "reject"), 1)]


@pytest.mark.slow
@pytest.mark.parametrize("case", [None, NASTY])
def test_markup_shows_as_text(visit, case):
    signed = {"note": NASTY, "by": NASTY}
    reviewer = REVIEWER | {"reviewer": NASTY} | signed
    engine = given(reviewer, name=NASTY, labels={"accept": "_" + NASTY}, targets=[NASTY], attributes=[NASTY])
    engine.append(
        opened(NASTY, **{NASTY: NASTY}) | signed,
        opened("B", "outside"),
        {"type": "migrated_in", "case": NASTY, "via": NASTY},
        {"type": "assessed", "where": {NASTY: NASTY}, "probability": 0.9},
    )
    engine.append({"type": "acted", "case": NASTY, "decision": "reject"} | signed)
    page = visit(engine.report(case=case))
    shown = NASTY.replace("\x1b", "\\x1b")
    assert shown in page.inner_text("main")
    if case is None:
        page.click(".finder td button")
        assert shown in page.inner_text(".why li")
    assert page.locator("script:not([type])").count() == 1  # The page's own.
    assert page.locator("img").count() == 0
