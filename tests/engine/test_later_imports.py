"""What a later import keeps from an earlier one, and what it takes back."""

import pytest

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
