"""The monitor: its figures, whose decisions it judges, and when it raises an alarm. The histories are invented."""

import csv
import json
import os
import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from fractions import Fraction as F

import pytest
from support import NASTY, REVIEWER, SHARED, given, needs_shared, opened

import trisect

START = datetime(2020, 1, 6, tzinfo=UTC)
DAY = timedelta(days=1)
RISKS = {"red": 0.7, "blue": 0.1}
COLUMNS = {"id": "id", "time": "opened", "outcome": "result", "outcome_time": "known", "target": "t"}
ESTIMATORS = ["scorecard", "blended", "ratio", "naive-bayes", "given:score"]


def history(seed, days=28, daily=12, risks=RISKS, later_risks=None, change=21, delays=(0, 0), never=0, noise=0):
    """One row a case, as known after the last day. `delays` are the mean days to the outcome of others and members."""
    chance = random.Random(seed)
    rows = []
    for number in range(days * daily):
        at = START + number * DAY / daily
        colour = chance.choice(list(risks))
        risk = (later_risks if later_risks and at >= START + change * DAY else risks)[colour]
        is_member = chance.random() < risk
        known = at + timedelta(minutes=1) + delays[is_member] * chance.expovariate(1) * DAY
        row = {"id": f"c{number}", "opened": at, "colour": colour, "score": risks[colour]}
        row |= {f"x{place}": chance.choice("abcd") if place % 2 else chance.randrange(99) for place in range(noise)}
        if known > START + days * DAY or chance.random() < never:
            rows.append(row | {"result": None, "known": None})
        else:
            rows.append(row | {"result": "t" if is_member else "no", "known": known})
    return rows


def imported(files, estimator="scorecard", location=":memory:"):
    engine = trisect.create(location, {"targets": ["t"], "estimator": "ratio"})
    for rows in files:
        attributes = [name for name in rows[0] if name not in COLUMNS.values()]
        trisect.import_table(engine, rows, attributes=attributes, estimator=estimator, losses="2,0.6,3", **COLUMNS)
    return engine


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_shift_raises_the_alarm_under_every_estimator_in_any_order_of_arrival(estimator):
    rows = history(0, later_risks={"red": 0.1, "blue": 0.7})
    monitoring = imported([rows], estimator).monitor(by="colour")
    assert (monitoring.alarm, monitoring.judged) == (True, "2020-W05")
    assert {drift.name for drift in monitoring.periods[-1].drifts} >= {"colour = red"}
    assert not any(period.drifts for period in monitoring.periods[:-1])
    shuffled = imported([rows[200:], rows[:90], rows[90:200]], estimator)
    assert shuffled.monitor(by="colour") == monitoring


def test_a_finding_spells_a_category_as_it_was_recorded():
    rows = history(0, risks={"Red": 0.7, "Blue": 0.1}, later_risks={"Red": 0.1, "Blue": 0.7})
    last_period = imported([rows], "given:score").monitor().periods[-1]
    assert "colour = Red" in {drift.name for drift in last_period.drifts}


def test_the_figures_are_those_of_a_count_by_hand():
    rows = history(1, delays=(1, 3), never=0.1)
    for period in imported([rows], "given:score").monitor().periods:
        own = [row for row in rows if row["opened"].strftime("%G-W%V") == period.period]
        known = [row for row in own if row["result"]]
        tally = Counter((row["colour"], row["result"]) for row in known)
        reds = sum(row["colour"] == "red" for row in own)
        assert (period.cases, period.unknown) == (len(own), len(own) - len(known))
        assert (period.accept, period.defer, period.reject) == (reds, 0, len(own) - reds)
        assert period.observed == F(tally["red", "t"] + tally["blue", "t"], len(known))
        assert period.predicted == pytest.approx(sum(row["score"] for row in known) / len(known))
        assert period.cost == F(2 * tally["red", "no"] + 3 * tally["blue", "t"], len(known))
        assert period.deferring_cost == F(3, 5)


def test_a_live_case_counts_as_the_log_really_decided_it():
    engine = given(REVIEWER, opened("old", "t", "2020-01-01", colour="red"), opened("A", at="2020-01-02", colour="red"))
    assert engine.decide("A").decision == "accept"
    engine.append({"type": "acted", "case": "A", "decision": "reject", "note": "I know better"})
    engine.append({"type": "reviewer_left", "reviewer": "r"}, opened("B", at="2020-01-03", colour="red"))
    periods = engine.monitor(every="day").periods
    assert [(period.replayed, period.accept, period.defer, period.overrides) for period in periods] == [
        (1, 0, 1, 0),
        (0, 1, 0, 1),
        (0, 0, 1, 0),
    ]


def test_imported_history_counts_as_todays_settings_would_have_decided_it():
    engine = trisect.create(":memory:", {"targets": ["t"], "estimator": "ratio"})
    trisect.import_table(engine, history(2), attributes="colour", **COLUMNS)
    engine.append(REVIEWER)
    periods = engine.monitor().periods
    assert sum(period.accept for period in periods) == sum(engine.backtest().outcomes["accept"]) > 0


def test_slow_outcomes_that_are_still_to_come_raise_no_alarm():
    monitoring = imported([history(3, days=42, daily=20, delays=(0.1, 5))], "blended").monitor()
    assert monitoring.periods[-1].observed < 0.3  # The true rate is 0.4.
    assert not monitoring.periods[-1].judged
    assert monitoring.judged
    assert not monitoring.alarm


def test_nor_do_they_after_a_history_whose_outcomes_came_at_once():
    chance = random.Random(4)
    events = [opened(f"old{n}", "t" if chance.random() < 0.4 else "outside", START, colour="red") for n in range(300)]
    events += [opened(f"new{n}", at=START + 7 * DAY, colour="red") for n in range(300)]
    events += [{"type": "migrated_out", "case": f"new{n}", "at": START + 30 * DAY} for n in range(180)]
    monitoring = given(REVIEWER, *events).monitor()
    assert monitoring.periods[-1].observed == 0
    assert (monitoring.alarm, monitoring.judged) == (False, None)


def test_under_a_horizon_cases_that_can_never_be_observed_hold_nothing_back():
    events = [opened(f"old{n}", "t" if n < 20 else "outside", START, colour="red") for n in range(100)]
    events += [opened(f"new{n}", at=START + 7 * DAY, colour="red") for n in range(200)]
    refusal = {"type": "acted", "decision": "accept", "note": "refused", "at": START + 7 * DAY}
    events += [refusal | {"case": f"new{n}"} for n in range(100, 200)]
    events += [{"type": "migrated_in", "case": f"new{n}", "at": START + 8 * DAY} for n in range(50)]
    events.append(opened("last", at=START + 14 * DAY))
    monitoring = given(REVIEWER, *events, horizon="3d", unobserved_after=["accept"]).monitor()
    assert (monitoring.periods[1].unknown, monitoring.periods[1].observed) == (100, F(1, 2))
    assert (monitoring.alarm, monitoring.judged) == (True, "2020-W03")


def test_a_shift_that_no_unknown_outcome_could_undo_is_not_waited_for():
    rows = history(5, daily=30, risks={"red": 0.1}, later_risks={"red": 0.8}, delays=(1, 1))
    monitoring = imported([rows], "blended").monitor()
    assert monitoring.periods[-1].unknown > 20
    assert (monitoring.alarm, monitoring.judged) == (True, "2020-W05")


def test_a_new_mix_that_was_predicted_well_is_named_and_raises_no_alarm():
    rows = history(6, daily=30, noise=2)
    rows = [row for row in rows if row["opened"] < START + 21 * DAY or row["colour"] == "red"]
    monitoring = imported([rows], "given:score").monitor()
    shift = monitoring.periods[-1].moved[0]
    before = F(sum(row["colour"] == "red" for row in rows[:630]), 630)
    assert (shift.name, shift.before, shift.after, shift.distance) == ("colour = red", before, 1, 1 - before)
    assert {shift.attribute for period in monitoring.periods for shift in period.moved} == {"colour", "score"}
    assert not monitoring.alarm


def test_small_periods_are_judged_together():
    monitoring = imported([history(7, days=40, daily=4, later_risks={"red": 1, "blue": 1}, change=32)]).monitor(
        every="day"
    )
    assert monitoring.alarm
    assert monitoring.periods[-1].drifts[0].since == "2020-02-07"


def test_a_log_with_no_outcomes_or_no_cases_has_nothing_to_judge():
    assert given().monitor().sentences == ("No case has been decided yet.",)
    monitoring = given(opened("A", colour="red")).monitor(by="colour")
    assert (monitoring.alarm, monitoring.judged, monitoring.periods[0].unknown) == (False, None, 1)


@pytest.mark.parametrize("wrong", [{"every": "decade"}, {"every": 7}, {"by": "shape"}, {"by": 3}, {"target": "u"}])
def test_bad_arguments_are_refused(wrong):
    with pytest.raises(trisect.InvalidInput):
        given().monitor(**wrong)


def test_the_command_exits_with_1_in_every_format_and_goes_back_in_time(run):
    rows = history(8, risks={NASTY: 0.1}, later_risks={NASTY: 0.8})
    with imported([rows[100:], rows[:100]], "blended", "log.db") as engine:
        expected = engine.monitor().to_dict()
    shown = run("monitor", "log.db", "--by", "colour", status=1).stdout
    assert "Alarm: 2020-W05" in shown
    assert "\x1b" not in shown
    assert json.loads(run("monitor", "log.db", "--json", status=1).stdout) == expected
    periods = list(csv.DictReader(run("monitor", "log.db", "--csv", status=1).stdout.splitlines()))
    assert [row["off"] for row in periods] == ["false", "false", "false", "true"]
    groups = list(csv.DictReader(run("monitor", "log.db", "--csv", "--by", "colour", status=1).stdout.splitlines()))
    assert [row["cases"] for row in groups] == [row["cases"] for row in periods]
    earlier = json.loads(run("monitor", "log.db", "--as-of", "2020-01-26", "--json").stdout)
    assert earlier["restated"]
    assert earlier["periods"] == expected["periods"][:3]


SIMULATED = {
    "small days": ("day", {"days": 40, "daily": 8, "change": 33}),
    "large weeks": ("week", {"daily": 120}),
    "slow members": ("week", {"days": 49, "daily": 15, "delays": (0.2, 4), "never": 0.1, "change": 28}),
    "slow others": ("day", {"days": 30, "daily": 30, "delays": (3, 0.2), "change": 20}),
    "a card from little data": ("week", {"days": 14, "daily": 10, "change": 7}),
    "noise": ("week", {"daily": 20, "noise": 12, "risks": {"red": 0.4}}),
}
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 5))


def alarms(world, shift):
    """Whether each of some simulated logs ends in an alarm, when every risk rises by `shift` towards the end."""
    every, options = SIMULATED[world]
    later_risks = {colour: risk + shift for colour, risk in options.get("risks", RISKS).items()}
    for seed in range(ROUNDS):
        rows = history(f"{world} {seed}", later_risks=later_risks, **options)
        with imported([rows], ESTIMATORS[seed % len(ESTIMATORS)]) as engine:
            yield engine.monitor(every=every).alarm


@pytest.mark.slow
@pytest.mark.parametrize(("shift", "least", "most"), [(0, 0, 0.05), (0.3, 0.6, 1)], ids=["steady", "shifted"])
def test_simulated_alarms(shift, least, most):
    """With `-s` it prints the manual's figures."""
    counts = {world: sum(alarms(world, shift)) for world in SIMULATED}
    print(f"alarms in {ROUNDS} logs:", counts)
    assert least <= sum(counts.values()) / (ROUNDS * len(counts)) <= most


@needs_shared
@pytest.mark.slow
def test_the_incident_logs_breaches_fall_from_96_to_18_percent(run):
    trisect.import_table(
        "log.db",
        SHARED / "data" / "histories" / "incident_event_log.csv.gz",
        id="number",
        time="sys_updated_at",
        use="category,priority,assignment_group,contact_type",
        target="breach",
        enters="made_sla=false",
        leaves="incident_state=Closed",
        losses="2,0.6,4",
    )
    monitoring = json.loads(run("monitor", "log.db", "--json", status=1).stdout)
    observed = {period["period"]: round(period["observed"], 2) for period in monitoring["periods"]}
    assert (observed["2016-W10"], observed["2016-W17"]) == (0.96, 0.18)

    with trisect.connect("log.db") as engine:
        engine.append({"type": "configured", "estimator": "blended"})
    groups = json.loads(run("regions", "log.db", "--by", "contact_type", "--json").stdout)
    rejected = sum(group["rejected_members"] for group in groups)
    assert round(rejected / sum(group["members"] for group in groups), 2) == 0.46


@pytest.mark.parametrize("estimator", ["scorecard", "ratio"])
def test_an_undated_table_shows_only_the_decisions_that_were_made(estimator, run):
    options = {"id": "id", "outcome": "result", "target": "t", "use": "colour", "losses": "2,0.6,3"}
    rows = [{"id": n, "colour": ["red", "blue"][n % 2], "result": ["t", "no"][n % 2]} for n in range(100)]
    pending = [{"id": f"new{n}", "colour": colour, "result": ""} for n, colour in enumerate(["red", "red", "blue"])]
    trisect.import_table("log.db", pending + rows, estimator=estimator, **options)
    with trisect.connect("log.db") as engine:
        monitoring = engine.monitor(by="colour")
    (period,) = monitoring.periods
    assert (period.cases, period.undecided, period.accept, period.defer, period.reject) == (103, 100, 2, 0, 1)
    assert (period.observed, period.cost, period.replayed) == (F(1, 2), None, 0)
    assert "trisect backtest" in monitoring.sentences[0]
    assert "103 67% 0% 33%" in " ".join(run("monitor", "log.db").stdout.split())
