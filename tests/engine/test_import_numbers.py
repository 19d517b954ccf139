"""Codes, special values, round cuts, cuts that come later, and `--missing`."""

import random
from bisect import bisect_right
from fractions import Fraction
from pathlib import Path

import pytest

import trisect
from trisect import InvalidInput

INPUTS = Path(__file__).parents[1] / "inputs"
BAD_IS_ONE = {"id": "id", "outcome": "bad", "target": 1}


def new_log(target="1", estimator="ratio"):
    return trisect.create(":memory:", {"targets": [target], "estimator": estimator})


def rows_of(values, name="x", first=0):
    return [{"id": n, name: value, "bad": n % 2} for n, value in enumerate(values, first)]


def cuts_of(values, name="x", **options):
    summary = trisect.import_table(":memory:", rows_of(values, name), dry_run=True, **BAD_IS_ONE, **options)
    return next(use.cuts for use in summary.columns if use.column == name)


def bin_mates(value, values, cuts):
    def bin_of(number):
        return bisect_right(cuts, Fraction(str(number)))

    return {other for other in values if bin_of(other) == bin_of(value)}


def test_the_summary_names_a_special_value(run):
    options = ["--id", "id", "--outcome", "result", "--target", "bad"]
    printed = run("import", "log.db", INPUTS / "special-code.csv", *options).stdout
    assert "Columns compared on: months_since_arrears." in printed
    assert "a bin of its own for -999" in " ".join(printed.split())


@pytest.mark.parametrize("estimator", ["scorecard", "ratio"])
@pytest.mark.parametrize(
    ("special", "ordinary"),
    [
        ([-999], range(200)),
        ([9999], range(200)),
        ([-1], range(0, 200_000, 1_000)),
        ([-999, 999], range(18, 90)),
        ([-9, -8, -7], range(200)),
        ([97, 98, 99], range(40)),
        ([0], range(500, 700)),
        ([9999], [*range(200), 12_000]),
        ([-99.9], [n / 10 for n in range(-50, 150)]),
    ],
)
def test_a_frequent_value_far_from_the_rest_has_its_own_bin(special, ordinary, estimator):
    values = [*ordinary, *special * 4]
    cuts = cuts_of(values, estimator=estimator)
    for value in special:
        assert bin_mates(value, values, cuts) == {value}


def test_a_later_case_below_the_ordinary_values_does_not_join_the_special_one():
    assert bin_mates(-999, [-999, 17], cuts_of([*range(18, 90), *[-999] * 4])) == {-999}


def test_a_lone_outlier_gets_no_bin():
    assert cuts_of([*range(99), 50_000], estimator="ratio") == (25, 50, 75)


@pytest.mark.parametrize("seed", range(6))
def test_a_scorecard_is_cut_between_values_and_as_evenly_as_at_them(seed):
    chance = random.Random(seed)
    scale = Fraction(10) ** (seed - 3)
    values = [float(number * scale) for number in chance.sample(range(-(10**6), 10**6, 7), 64)]
    exact_values = sorted(Fraction(str(value)) for value in values)
    cuts = cuts_of(values)
    assert not set(cuts) & set(exact_values)
    assert [bisect_right(exact_values, cut) for cut in cuts] == list(range(4, 64, 4))
    assert cuts_of(values, estimator="ratio") == tuple(exact_values[16::16])


def test_postcodes_are_not_cut(run):
    arguments = [INPUTS / "zip-as-number.csv", "--id", "id", "--outcome", "result", "--target", "fail"]
    printed = run("import", "log.db", *arguments).stdout
    assert "Read as codes, and so not cut: zip." in printed
    assert "Left out licence_no (numbered like an id)." in printed
    assert "Cut " not in printed + run("import", "log.db", *arguments).stdout
    assert "Cut zip at 60605" in run("import", "log.db", *arguments, "--cuts", "zip=60605").stdout


@pytest.mark.parametrize("name", ["ZIP5", "Postcode", "postal_code", "PLZ", "branchId", "MCC", "store_no", "region"])
def test_names_of_codes(name):
    assert cuts_of([*range(4000, 4020)] * 3, name, estimator="ratio") == ()


@pytest.mark.parametrize("name", ["zip_income", "lines_of_code", "number_of_visits", "paid", "visit_number"])
def test_names_of_quantities(name):
    assert cuts_of([*range(20)] * 3, name, estimator="ratio") == (5, 10, 15)


def test_a_constant_column_is_cut_once_it_varies_and_then_stays():
    with new_log() as engine:
        trisect.import_table(engine, INPUTS / "constant-first.csv", **BAD_IS_ONE)
        assert not engine.model.attributes["balance"].cuts
        summary = trisect.import_table(engine, INPUTS / "constant-second.csv")
        cuts = engine.model.attributes["balance"].cuts
        assert summary.regions[0].blocks == 4
        trisect.import_table(engine, rows_of(range(5_000, 5_050), "balance"))
        assert engine.model.attributes["balance"].cuts == cuts


def test_small_files_add_up_to_cuts():
    with new_log() as engine:
        for first in (0, 4, 8):
            assert not any(attribute.cuts for attribute in engine.model.attributes.values())
            trisect.import_table(engine, rows_of(range(first, first + 4), first=first), **BAD_IS_ONE)
        assert engine.model.attributes["x"].cuts == (3, 6, 9)


@pytest.mark.parametrize(
    "event",
    [
        {"type": "assessed", "where": {"x": 0}, "probability": 0.5},
        {"type": "opened", "case": "other", "values": {"x": "lots"}},
    ],
)
def test_a_category_that_cuts_would_break_stays_one(event):
    with new_log() as engine:
        trisect.import_table(engine, rows_of([0, 0]), **BAD_IS_ONE)
        engine.append(event)
        assert trisect.import_table(engine, rows_of(range(20), first=2)).opened == 20
        assert not engine.model.attributes["x"].cuts


def test_a_declared_category_is_never_cut():
    with trisect.create(":memory:", {"targets": ["1"], "attributes": ["x"], "estimator": "ratio"}) as engine:
        trisect.import_table(engine, rows_of([0, 0]), **BAD_IS_ONE)
        trisect.import_table(engine, rows_of(range(20), first=2))
        assert not engine.model.attributes["x"].cuts


def test_missing_never_blanks_a_real_outcome_unless_told(run, tmp_path):
    arguments = [INPUTS / "missing-hits-outcome.csv", "--id", "id", "--outcome", "bad", "--target", "1"]
    refusal = run("import", "log.db", *arguments, "--missing", "0", status=2).stderr
    assert "--missing COLUMN=0" in " ".join(refusal.split())
    assert not (tmp_path / "log.db").exists()
    assert "Evidence: 4 cases" in run("import", "log.db", *arguments, "--missing", "income=0").stdout
    told = run("import", "told.db", *arguments, "--missing", "bad=0").stdout
    assert 'Counted as pending, because of --missing: "0" (2).' in told


def values_in(engine, *cases):
    """The values that each case opened with, without the missing ones."""
    openings = [engine.events(case)[0].event for case in cases]
    return [{name: value for name, value in event.values.items() if value is not None} for event in openings]


@pytest.mark.parametrize("missing", ["smoker=9", "Smoker=9.0", ["smoker=9"], {"smoker": 9}, "smoker=7,9"])
def test_missing_for_one_column(missing):
    with new_log("ill") as engine:
        options = {"id": "id", "outcome": "result", "missing": missing}
        trisect.import_table(engine, INPUTS / "missing-hits-other-columns.csv", **options)
        trisect.import_table(engine, [{"id": 12, "smoker": "9.0", "age": "9.0"}])
        assert values_in(engine, "9", "10", "12") == [{"smoker": 1, "age": 40}, {"age": 9}, {"age": 9}]


def test_each_missing_on_the_command_line_stands_alone(run, tmp_path):
    (tmp_path / "table.csv").write_text("id;a;b;bad\n1;9,0;x;1\n2;9,5;9;0\n3;x;1;0\n")
    arguments = ["table.csv", "--id", "id", "--outcome", "bad", "--target", "1"]
    run("import", "log.db", *arguments, "--missing", 'a=9,"9,5"', "--missing", "x")
    with trisect.connect(tmp_path / "log.db") as engine:
        assert values_in(engine, "1", "2", "3") == [{}, {"b": 9}, {"b": 1}]
    assert 'unknown column "c"' in run("import", "log.db", *arguments, "--missing", "c=9", status=2).stderr
    assert "names no value" in run("import", "log.db", *arguments, "--missing", "a=", status=2).stderr


@pytest.mark.parametrize("spelling", [".", "None", "-", "\\N", "<NA>"])
def test_no_answer_is_no_outcome(spelling):
    rows = [*rows_of("ab"), {"id": 2, "x": "a", "bad": spelling}]
    with pytest.raises(InvalidInput, match="which is no outcome"):
        trisect.import_table(":memory:", rows, **BAD_IS_ONE)
    summary = trisect.import_table(":memory:", rows, missing=[spelling], **BAD_IS_ONE)
    assert any(notice.startswith("Counted as pending") for notice in summary.notices)


def test_a_file_with_several_kinds_of_no_answer():
    with pytest.raises(InvalidInput, match="which is no outcome"):
        trisect.import_table(":memory:", INPUTS / "outcome-dot.csv", missing=".,None", **BAD_IS_ONE)
    assert trisect.import_table(":memory:", INPUTS / "outcome-dot.csv", missing=".,None,-", **BAD_IS_ONE).opened == 5


@pytest.mark.parametrize("outcomes", [("+", "-"), ("severe", "none")])
def test_outcomes_that_only_look_like_no_answer(outcomes):
    rows = [{"x": "a", "bad": outcome} for outcome in outcomes]
    assert trisect.import_table(":memory:", rows, outcome="bad", target=outcomes[0]).opened == 2
