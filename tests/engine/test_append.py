"""Appending events: refusals, keys, receipts, derived events and dates."""

import dataclasses
import random
import re
from datetime import UTC, datetime, timedelta
from fractions import Fraction

import pytest
from support import MODEL, REVIEWER, given, opened, split, sql, table, types

import trisect
from trisect.events import Opened

JOIN = {"type": "reviewer_joined", "reviewer": "s"}
A = {"case": "A-100"}


def start_of_message(parameter):
    """The id of a test parameter: the start of a message, and nothing for an event."""
    if isinstance(parameter, str):
        return parameter[:30]
    return ""


def whole_state(engine, path):
    return table(engine), engine.regions(), sql(path, "SELECT * FROM events")


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({"type": "revised", "case": "a-100", "values": {}}, 'unknown case "a-100". Did you mean "A-100"?'),
        ({"type": "revised", **A, "values": {"color": 1}}, 'unknown attribute "color". Did you mean "colour"?'),
        ({"type": "revised", **A, "vales": {}}, 'unknown field "vales". Did you mean "values"?'),
        ({"type": "revsied", **A}, 'unknown type "revsied". Did you mean "revised"?'),
        (A, '"type" is missing'),
        ([opened("B")], "a list is not an event"),
        (opened("A-100"), 'case "A-100" is already open'),
        (opened("new"), 'case "new" is already open'),
        (opened(" "), "case: it is empty"),
        (opened("\ud800"), "not valid Unicode"),
        (opened("B", "T"), 'unknown outcome "T". Did you mean "t"?'),
        (opened("B", size=float("nan")), 'values: "size": "nan" is not a number'),
        (opened("B", colour=float("inf")), '"inf" is not a number'),
        (opened("B", size="NaN"), 'attribute "size": "NaN" is not a number'),
        (opened("B", colour=["red"]), "a list is not a value"),
        (opened("B", colour="x" * 100_001), "longer than 100,000"),
        (opened("B", at="2999-01-01"), "in the future"),
        (opened("B", at="01/02/2024"), "could have the day or the month first"),
        (opened("B") | {"tag": "12"}, "would be read as a position or a time"),
        (opened("B") | {"tag": "first"}, 'tag "first" already names another point'),
        ({"type": "migrated_in", **A}, 'is already in "t"'),
        ({"type": "migrated_in", "case": "new", "target": "outside"}, 'unknown target "outside"'),
        ({"type": "matured", **A}, "only the engine"),
        ({"type": "acted", **A, "decision": "reject"}, "the engine says accept"),
        ({"type": "acted", **A, "decision": "accept", "said": "accept"}, "the engine fills this in"),
        (
            JOIN | {"losses": {"accept": 1, "defer": 2, "reject": 5}},
            "losses: the losses are out of order: for a non-member",
        ),
        (JOIN | {"losses": {"accept": 0, "defer": 0, "reject": 0}}, "cost the same"),
        (JOIN | {"thresholds": {"alpha": 0.3, "beta": 0.6}}, "beta (0.6) is above alpha (0.3)"),
        (JOIN, "give either losses or thresholds"),
        (REVIEWER, "already on the panel"),
        (
            REVIEWER | JOIN | {"exceptions": [{"wehre": {}}]},
            'exceptions.1: unknown field "wehre". Did you mean "where"?',
        ),
        ({"type": "reviewer_left", "reviewer": "R"}, 'unknown reviewer "R". Did you mean "r"?'),
        ({"type": "assessed", "probability": 1.5}, "not a probability"),
        ({"type": "assessed", "probability": None}, "no assessment in force"),
        ({"type": "assessed", "probability": 1, "where": {"size": {"below": 15}}}, "15 is not one of its cuts"),
        ({"type": "configured", "use": ["colour"]}, 'the assessment at position 4: the condition on "size"'),
        ({"type": "configured", "attributes": {"size": {"cuts": [5]}}}, "20 is not one of its cuts"),
        ({"type": "configured", "attributes": {"colour": {"cuts": [5]}}}, 'of case "A-100": "red" is not a number'),
        ({"type": "configured", "horizon": "1d"}, "the horizon cannot change"),
        ({"type": "configured", "format": 2}, "format"),
    ],
    ids=start_of_message,
)
def test_bad_input_is_named_and_leaves_everything_as_it_was(tmp_path, event, message):
    """The bad event comes second in a batch, so the good one before it must be undone."""
    path = tmp_path / "log.db"
    with trisect.create(path, MODEL) as engine:
        assessed = {"type": "assessed", "probability": 0, "where": {"size": {"at_least": 20}}}
        engine.append(REVIEWER, opened("A-100", "t", colour="red") | {"tag": "first"}, assessed)
        before = whole_state(engine, path)

        with pytest.raises(trisect.InvalidInput, match=f"^event 2: .*{re.escape(message)}"):
            engine.append(opened("new", "outside", colour="blue"), event)
        assert whole_state(engine, path) == before

        receipt = engine.append(opened("new", "outside", colour="red"))
        assert receipt.position == 5
        assert engine.decide("new").probability == Fraction(1, 2)
        assert engine.verify().ok


def test_a_key_skips_the_same_event_and_refuses_another():
    engine = given()
    event = opened("A", size=1) | {"key": "k"}
    first = engine.append(event, event)
    assert first.skipped == 1

    again = engine.append(Opened(case="A", values={"size": 1.0}, key="k"), expected_position=1)
    assert again.skipped == 1
    assert again.position == 2
    assert again.head == first.head
    assert again.steps[0].position == again.position

    for other, field in [(opened("A", size=2), "values"), (opened("A", size=1, at="2020-01-01"), "at")]:
        with pytest.raises(trisect.Conflict, match=f'key "k" belongs to event 2, which differs in "{field}"'):
            engine.append(other | {"key": "k"}, expected_position=1)
    with pytest.raises(trisect.Conflict, match="position 2, not 1"):
        engine.append(event, opened("B"), expected_position=1)
    assert engine.position == 2


def test_a_retried_action_is_skipped_though_the_engine_added_to_it():
    acted = {"type": "acted", "case": "A", "decision": "reject", "note": "appeal", "key": "k"}
    engine = given(REVIEWER, opened("A", "t"))
    receipt = engine.append(acted)
    assert receipt.steps[0].events[0].said == "accept"
    assert engine.append(acted).skipped == 1


def test_a_receipt_tells_what_moved_then_even_after_more_events_and_closing(tmp_path):
    with trisect.create(tmp_path / "log.db", MODEL) as engine:
        engine.append(REVIEWER, opened("A"), opened("B"), opened("C"))
        receipt = engine.append({"type": "migrated_in", "case": "A", "via": "found"})
        engine.append({"type": "reviewer_left", "reviewer": "r"})
    changes = [
        (change.position, change.reason, change.case, change.cases, change.before, change.after)
        for change in receipt.changes
    ]
    assert changes == [(6, "own", "A", 1, "defer", "accept"), (6, "peer", None, 2, "defer", "accept")]


def test_results_are_immutable():
    engine = given(REVIEWER, opened("A", "t"))
    verdict = engine.decide("A")
    assert verdict.votes == {"r": "accept"}
    with pytest.raises(dataclasses.FrozenInstanceError):
        verdict.decision = "reject"
    with pytest.raises(TypeError):
        verdict.votes["r"] = "reject"
    engine.model.targets.clear()
    assert list(engine.model.targets) == ["t"]


def test_several_targets_must_be_named_and_may_conflict():
    assessed = {"type": "assessed", "probability": 1, "target": "u"}
    engine = given(REVIEWER, opened("A", "t"), assessed, targets=["t", "u"])
    with pytest.raises(trisect.InvalidInput, match='Name one of "t", "u"'):
        engine.decide("A")
    verdicts = [(verdict.target, verdict.decision, verdict.conflict) for verdict in engine.cases()]
    assert verdicts == [("t", "accept", True), ("u", "accept", True)]


def test_a_fired_transfer_names_its_cause_and_is_not_fired_again(tmp_path):
    path = tmp_path / "log.db"
    transfers = {"big": {"into": "t", "when": {"size": {"at_least": 5}}}}
    with trisect.create(path, MODEL | {"transfers": transfers}) as engine:
        engine.append(opened("A", size=1), {"type": "revised", "case": "A", "values": {"size": 5}, "tag": "grown"})
        # The revision at 3 and the transfer that it fired at 4 are one step.
        assert engine.as_of("grown").position == 4
        assert engine.as_of(3).position == 4

        engine.append({"type": "migrated_out", "case": "A"}, {"type": "revised", "case": "A", "values": {"size": 6}})
        engine.rebuild()
        assert engine.decide("A").outcome == "outside"
    assert sql(path, "SELECT position, type, cause FROM events WHERE cause") == [(4, "migrated_in", 3)]


def test_fits_come_when_a_tenth_of_the_evidence_has_changed():
    engine = given(estimator="blended")
    fitted_after = []
    for number in range(1, 41):
        receipt = engine.append(opened(number, "t"))
        if "fitted" in types(receipt):
            fitted_after.append(number)
    assert fitted_after == [*range(1, 12), 13, 15, 17, 19, 21, 24, 27, 30, 33, 37]


def test_events_are_undated_before_the_first_case_and_now_after_it():
    start = datetime.now(UTC)
    receipt = given().append(REVIEWER, opened("A"), {"type": "fitted"})
    joining, opening, fit = [step.events[0] for step in receipt.steps]
    assert joining.at is None
    assert opening.at >= start
    assert fit.at >= start


def test_under_a_horizon_cases_mature_on_the_logs_clock():
    engine = given(REVIEWER, opened("A", "t", "2020-01-01"), opened("B", at="2020-01-02"), horizon="10d")
    assert types(engine.append(REVIEWER | {"reviewer": "s"})) == ["reviewer_joined"]
    assert types(engine.append({"type": "clock_advanced", "at": "2020-01-11"})) == ["clock_advanced"]
    assert split(engine) == (0, 2, 0)

    receipt = engine.append({"type": "clock_advanced", "at": "2020-02-01"})
    days = [(step.events[0].type, step.events[0].at.day) for step in receipt.steps]
    assert days == [("matured", 11), ("matured", 12), ("clock_advanced", 1)]
    assert engine.decide("B").outcome == "outside"
    assert engine.decide("B").probability == Fraction(1, 2)

    with pytest.raises(trisect.InvalidInput, match="needs a date"):
        engine.append({"type": "migrated_in", "case": "B"})
    engine.append({"type": "migrated_in", "case": "B", "at": "2020-03-01"})
    assert split(engine) == (2, 0, 0)


def test_a_late_event_applies_unless_it_overwrites_something_newer():
    newer = {"type": "revised", "case": "A", "values": {"size": 1}, "at": "2020-03-01"}
    late = {"type": "revised", "case": "A", "at": "2020-02-01"}
    engine = given(opened("A", at="2020-01-01"), newer)
    receipt = engine.append(late | {"values": {"colour": "red"}})
    assert receipt.steps[0].late
    with pytest.raises(trisect.InvalidInput, match=r'overwrite the value of "size" .* from 2020-03-01'):
        engine.append(late | {"values": {"size": 2}})


@pytest.mark.parametrize(
    ("point", "message"), [(0, "from 1 to 2"), ("9", "from 1 to 2"), ("jun", 'Did you mean "june"')]
)
def test_an_unknown_point_says_what_there_is(point, message):
    with pytest.raises(trisect.InvalidInput, match=message):
        given(opened("A") | {"tag": "june"}).as_of(point)


def test_a_write_cannot_begin_inside_a_read_nor_a_read_inside_a_write(tmp_path):
    with trisect.create(tmp_path / "log.db", MODEL) as engine:
        engine.append(opened("A", "t"))
        with pytest.raises(trisect.LogError, match="in the middle of using it"):
            engine.reducts(progress=lambda *_: engine.append(opened("Z")))

        def peek(stage, share):
            return engine.position

        with pytest.raises(trisect.LogError, match="middle of writing"):
            trisect.import_table(engine, [{"id": "B"}], id="id", attributes=[], progress=peek)
        assert engine.append(opened("C")).position == 3
        assert engine.decide("A").votes == {}


def test_what_is_appended_is_what_a_replay_reads():
    """An event cannot be altered past its checks, and a number is stored exactly."""
    event = Opened(case="A")
    with pytest.raises(TypeError):
        event.values["colour"] = "red"
    with pytest.raises(trisect.InvalidInput, match="case: it is empty"):
        event.model_copy(update={"case": ""})
    with pytest.raises(trisect.InvalidInput, match="not valid Unicode"):
        Opened(case="A", values={"\ud800": 1})
    tiny = Fraction(1, 2**1300)
    engine = given(event, {"type": "assessed", "probability": tiny})
    engine.rebuild()
    assert engine.decide("A").probability == tiny


def test_a_late_reopening_cannot_replace_newer_facts():
    engine = given(opened("A", "t", "2024-06-01"), {"type": "withdrawn", "case": "A", "at": "2020-01-01"})
    with pytest.raises(trisect.InvalidInput, match=r"overwrite the facts .* from 2024-06-01"):
        engine.append(opened("A", at="2020-01-02"))


def mostly_rising_dates(start):
    """600 times, six hours apart. After the first few, about one in four is 100 hours earlier."""
    chance = random.Random(1)
    dates = []
    for number in range(600):
        hours = number * 6
        shift = chance.choice([0, 0, 0, -100])
        if number > 20:
            hours += shift
        dates.append(start + timedelta(hours=hours))
    return dates


def test_a_time_reaches_to_the_last_step_dated_up_to_it():
    start = datetime(2020, 1, 1, tzinfo=UTC)
    dates = mostly_rising_dates(start)
    engine = given(estimator="blended")
    ends = []
    for number, at in enumerate(dates):
        receipt = engine.append(opened(number, "t", at))
        ends.append(receipt.position)

    def position_at(time):
        return max(end for end, at in zip(ends, dates, strict=True) if at <= time)

    for day in range(0, 155, 7):
        midnight = start + timedelta(days=day)
        assert engine.as_of(midnight).position == position_at(midnight)
        # A date with no time means the end of that day.
        assert engine.as_of(midnight.date()).position == position_at(midnight + timedelta(hours=23))
    assert engine.as_of("2020-01-01T07:00+01:00").position == ends[1]
    with pytest.raises(trisect.InvalidInput, match="Choose 2020-01-01 or later"):
        engine.as_of("2019-12-31")
    with pytest.raises(trisect.InvalidInput, match="no event is dated"):
        given().as_of("2020-01-01")
