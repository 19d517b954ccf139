"""How events, and the numbers, times and values in them, are read, written and refused."""

import json
from datetime import UTC, datetime
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given as for_all
from hypothesis import strategies as st
from support import MODEL, given, opened

import trisect
from trisect.events import Assessed, Configured, Opened, Range, ReviewerAmended, ReviewerJoined, parse_event


@pytest.mark.parametrize("written", [0.1, "0.1", " 1/10 ", "1e-1", Decimal("0.10"), Fraction(1, 10)])
def test_a_tenth_is_a_tenth(written):
    assert Assessed(probability=written).probability == Fraction(1, 10)


@for_all(st.fractions(max_denominator=10**6) | st.decimals(allow_nan=False, allow_infinity=False, places=30))
def test_numbers_survive_being_written(number):
    assert Range.parse(json.loads(Range(below=number).model_dump_json())).below == number


@pytest.mark.parametrize(
    "written", ["1e999999999", "1/0", "nan", float("inf"), True, "9" * 5000, 10**5000, "", "1_0"], ids=range(9)
)
def test_what_is_not_a_sane_number_is_refused(written):
    with pytest.raises(trisect.InvalidInput, match=r"probability: .*number"):
        Assessed(probability=written)


@pytest.mark.parametrize(
    "event",
    [
        Opened(case=7, values={"a": 1.5, "b": None, "c": True, "d": Fraction(2, 3)}, at="2024-01-05T01:00+01:00"),
        Configured(use=None, attributes={"size": {"cost": 0.1}}, transfers={"gone": None}, horizon="36h"),
        Configured(policy={"alpha": "min", "beta": "max"}),
        ReviewerAmended(reviewer="r", weight="2/3"),
        ReviewerJoined(reviewer="r", losses={"accept": [0, 2], "defer": 1, "reject": 5}),
        Assessed(probability=None, where={"size": {"below": 10}, "colour": ["red", None]}),
    ],
)
def test_events_survive_json(event):
    again = parse_event(json.loads(event.model_dump_json()))
    assert again == event
    assert again.model_dump() == event.model_dump()


def test_times_are_utc_and_ids_are_text():
    event = Opened(case=" 007 ", at="2024-01-05T01:00+01:00")
    assert event.case == "007"
    assert event.at == datetime(2024, 1, 5, tzinfo=UTC)
    for written in ("2024-01-05", "5 Jan 2024", "2024/01/05", "05.01.2024"):
        assert Opened(case="a", at=written).at == event.at


def test_keywords_may_be_in_any_letter_case():
    event = parse_event({"type": "Configured", "estimator": "RATIO", "policy": "Risky"})
    assert event == Configured(estimator="ratio", policy="risky")


def blocks_of_two_colours(first, second, **model):
    engine = given(opened("A", colour=first), opened("B", colour=second), **model)
    return engine.regions().blocks


def test_values_are_compared_as_the_model_says():
    alike = [("Straße", " STRASSE "), ("é", "e\u0301"), (1, 1.0), (1, "1"), (True, "True"), (None, " ")]
    unlike = [("007", "7"), (True, 1), (None, "none"), ("3.10", "3.1")]
    for first, second in alike:
        assert blocks_of_two_colours(first, second) == 1
    for first, second in unlike:
        assert blocks_of_two_colours(first, second) == 2
    assert blocks_of_two_colours("a", "A", attributes={"colour": {"exact": True}}) == 2


def test_a_value_on_a_cut_falls_in_the_bin_above():
    engine = given(attributes={"size": {"cuts": [0.3]}})
    assert engine.classify({"size": 0.3}).where == {"size": Range(at_least=0.3)}
    assert engine.classify({"size": Decimal("0.29999999999999999999")}).where == {"size": Range(below=0.3)}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"targets": []}, "targets: there are 0"),
        ({"targets": ["Pending"]}, "an outcome of its own"),
        ({"targets": ["t", "t"]}, '"t" is given twice'),
        ({"polcy": "risky"}, 'unknown field "polcy". Did you mean "policy"'),
        ({"policy": "riskey"}, 'Did you mean "risky"'),
        ({"estimator": "naive_bayes"}, 'Did you mean "naive-bayes"'),
        ({"estimator": {"kind": "ratio", "floor": 3}}, "floor belongs to blended"),
        ({"attributes": {"a": {"cut": [1]}}}, 'attributes.a: unknown field "cut". Did you mean "cuts"'),
        ({"attributes": {"a": {"cuts": [2, 1]}}}, "ascending"),
        ({"use": ["color"]}, 'use: unknown attribute "color". Did you mean "colour"'),
        ({"labels": {"accept": "defer"}}, "labels: .* twice"),
        ({"horizon": "2 years"}, "horizon: .* Write 730d"),
        ({"transfers": {"x": {}}}, "transfers.x: give either into or out_of"),
        ({"transfers": {"x": {"into": "t", "when": {"size": {"above": 1}}}}}, 'unknown field "above"'),
        ({"transfers": {"x": {"into": "t", "when": {"size": "big"}}}}, 'transfers.x: "big" is not a number'),
        ({"targets": {"t": {"direction": "in-only"}}, "transfers": {"x": {"out_of": "t"}}}, "in-only"),
    ],
)
def test_a_bad_model_is_explained_and_makes_no_file(tmp_path, change, message):
    with pytest.raises(trisect.InvalidInput, match=message):
        trisect.create(tmp_path / "log.db", MODEL | change)
    assert not list(tmp_path.iterdir())


@for_all(st.floats(allow_nan=False, allow_infinity=False), st.integers(-1, 1))
def test_a_float_is_binned_as_the_decimal_it_shows(value, nudge):
    cut = Fraction(repr(value)) + Fraction(nudge, 10**40)
    where = given(attributes={"size": {"cuts": [cut]}}).classify({"size": value}).where
    assert where["size"] == (Range(below=cut) if nudge > 0 else Range(at_least=cut))
