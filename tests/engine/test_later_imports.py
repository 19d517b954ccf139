"""What a later import keeps from an earlier one, and what it takes back."""

import pytest
from support import ROOT

import trisect

OPTIONS = {"id": "id", "outcome": "finding", "target": "eligible", "use": "proof", "estimator": "ratio"}


@pytest.mark.parametrize("nothing", [[], (), {}])
def test_naming_no_spellings_of_missing_keeps_the_earlier_ones(tmp_path, nothing):
    log = tmp_path / "log.db"
    trisect.import_table(log, [{"id": "A", "proof": "photo", "finding": "eligible"}], missing=["lost"], **OPTIONS)
    trisect.import_table(log, [{"id": "B", "proof": "lost", "finding": ""}], missing=nothing)
    with trisect.connect(log) as engine:
        assert engine.explain("B").values.get("proof") is None


@pytest.mark.parametrize("checked", ["2025-01-03", "2025-03-01"])
@pytest.mark.parametrize(("mistake", "truth"), [("eligible", "ineligible"), ("ineligible", "eligible")])
def test_a_finding_that_is_overturned_either_way_points_to_whom_it_hurt(tmp_path, mistake, truth, checked):
    log = tmp_path / "log.db"
    row = {"id": "A", "on": "2025-01-01", "proof": "photo", "finding": mistake, "checked": "2025-01-03"}
    other = row | {"id": "B", "finding": "eligible"}
    trisect.import_table(log, [row, other], time="on", outcome_time="checked", **OPTIONS)
    corrected = [row | {"finding": truth, "checked": checked}]

    summary = trisect.import_table(log, corrected)
    assert len(summary.taken_back) == 1
    assert any("what-if" in notice for notice in summary.notices)
    assert trisect.import_table(log, corrected).appended == 0


def test_a_nightly_import_says_only_what_is_news_on_standard_error(run):
    grants = ROOT / "scenarios" / "grants"
    columns = "--id application --time received --outcome finding --outcome-time checked --target eligible --use proof"
    first = run("import", "log.db", grants / "first-export.csv", *columns.split(), "--losses", "100,20,150")
    assert "held back" in first.stderr
    for night in ("02", "03"):
        assert run("import", "log.db", grants / f"june-{night}.csv").stderr == ""
    assert "held back" in run("regions", "log.db").stderr

    assert "Deferring never pays" in run("import", "log.db", grants / "june-04.csv", "--losses", "1,1,1").stderr
    assert run("import", "log.db", grants / "june-05.csv").stderr == ""


def test_it_goes_on_saying_what_keeps_cases_from_being_decided(tmp_path):
    options = OPTIONS | {"estimator": "scorecard", "thresholds": (0.6, 0.3)}
    for case in "AB":
        row = {"id": case, "proof": "photo", "finding": "eligible"}
        (notice,) = trisect.import_table(tmp_path / "log.db", [row], **options).news
        assert "too little evidence" in notice
