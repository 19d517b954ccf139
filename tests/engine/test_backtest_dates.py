"""A backtest of a dated log follows from the dated facts and today's settings alone. The histories are invented."""

import csv
import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from fractions import Fraction as F
from itertools import pairwise

import pytest
from support import INPUTS, SHARED, given, needs_shared, opened

import trisect
from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.openings import Openings

KINDS = ["ratio", "blended", "naive-bayes", "scorecard"]
START = datetime(2020, 1, 1, tzinfo=UTC)
DAY = timedelta(days=1)
GENERAL = {"accept": 2, "defer": F(7, 10), "reject": 3}
IF_RED = {"accept": 9, "defer": 2, "reject": 5}
PANEL = {
    "type": "reviewer_joined",
    "reviewer": "r",
    "losses": GENERAL,
    "exceptions": [{"where": {"colour": "red"}, "losses": IF_RED}],
}
RISKS = {"red": 0.85, "blue": 0.1, "green": 0.4}
COLUMNS = {"id": "id", "time": "opened", "outcome": "result", "outcome_time": "known", "target": "t"}


def history(seed, cases=160, days=50):
    """One row a case. Many share a date, some outcomes come the same day, and some never come."""
    chance = random.Random(seed)
    rows = []
    for number in range(cases):
        colour = chance.choice(list(RISKS))
        at = START + chance.randrange(days) * DAY
        row = {"id": f"c{number}", "opened": at, "colour": colour, "size": chance.choice([5, 15])}
        result = "t" if chance.random() < RISKS[colour] else "no"
        known = at + chance.choice([0, 1, 2, 3, 9]) * DAY
        if chance.random() < 0.05:
            result = known = None
        rows.append(row | {"result": result, "known": known})
    return rows


def logged(files, between=lambda engine, number: None, **model):
    engine = given(PANEL, **model)
    for number, rows in enumerate(files):
        trisect.import_table(engine, rows, **COLUMNS)
        between(engine, number)
    return engine


def split(rows, chance):
    """Into files by date or at random, which come in any order."""
    rows = chance.sample(rows, len(rows))
    if chance.random() < 0.5:
        rows.sort(key=lambda row: row["opened"])
    ends = [0, *sorted(chance.sample(range(30, len(rows) - 30, 20), 2)), len(rows)]
    files = [rows[start:end] for start, end in pairwise(ends)]
    return chance.sample(files, len(files))


def do_today(engine, rows, number):
    """Act on the cases of a file, erase one of them, and seat a reviewer."""
    for row in rows[1:8]:
        engine.append({"type": "acted", "case": row["id"], "decision": "accept", "note": "seen"})
    engine.erase(rows[0]["id"])
    engine.append({"type": "reviewer_joined", "reviewer": f"r{number}", "losses": GENERAL | {"accept": 2 + number}})


def assert_any_order_is_as_one_file(seed, **model):
    rows = history(seed)
    files = split(rows, random.Random(seed))
    in_parts = logged(files, lambda engine, number: do_today(engine, files[number], number), **model)
    whole = logged([rows], **model)
    for number, file in enumerate(files):
        do_today(whole, file, number)
    backtest = whole.backtest()
    assert backtest.deferred < 1
    assert in_parts.backtest() == backtest
    assert in_parts.tune() == whole.tune()
    return in_parts, whole


@pytest.mark.parametrize("horizon", [None, "7d"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))])
def test_files_in_any_order_give_the_backtest_of_one_file(seed, kind, horizon):
    assert_any_order_is_as_one_file(10 * seed + KINDS.index(kind), estimator=kind, horizon=horizon)


@pytest.mark.parametrize("seed", range(2))
def test_where_a_fit_takes_only_the_latest_the_order_of_ties_decides_nothing(seed, monkeypatch):
    monkeypatch.setattr("trisect.engine.learning.fitting.MOST_PRECEDENTS", 45)
    monkeypatch.setattr("trisect.engine.learning.fitting.LATEST_OUTCOMES", 35)
    assert_any_order_is_as_one_file(seed, estimator="scorecard", decide_at="1d")


def test_the_held_out_costs_of_reducts_are_those_of_one_file():
    in_parts, whole = assert_any_order_is_as_one_file(5, estimator="blended")
    (baseline,) = in_parts.reducts().baselines
    assert baseline.held_out_cost == whole.reducts().baselines[0].held_out_cost


def eventful_life(row, chance):
    """A case's events by date, with revisions, corrections, a change of outcome and a withdrawal among them."""
    case = {"case": row["id"], "at": row["opened"]}
    outcome = "t" if row["result"] == "t" else "outside"
    is_known = chance.random() < 0.3
    events = [opened(row["id"], outcome if is_known else "pending", row["opened"], colour=row["colour"])]
    later = [
        {"type": "revised", "values": {"size": row["size"]}, "corrects": chance.random() < 0.3},
        {"type": "migrated_in" if (outcome == "t") != is_known else "migrated_out"},
        {"type": "revised", "values": {"colour": chance.choice(list(RISKS))}, "corrects": chance.random() < 0.3},
        {"type": "withdrawn"},
    ]
    for event in later[: chance.choice([1, 1, 1, 1, 2] if is_known else [1, 2, 2, 2, 2, 2, 3, 3, 4])]:
        case["at"] += chance.choice([0, 1, 2]) * DAY
        events.append(event | case)
    return events


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_cases_told_one_by_one_give_the_backtest_of_a_log_in_date_order(kind):
    chance = random.Random(9)
    told = [event for row in history(seed=9, cases=200) for event in eventful_life(row, chance)]
    by_date = sorted(told, key=lambda event: event["at"])
    one, other = (given(PANEL, *events, estimator=kind, decide_at="1d", settled=0.5) for events in (told, by_date))
    backtest = one.backtest()
    assert backtest == other.backtest()
    assert len(backtest.calibration) > 1


def test_two_branches_whose_outcomes_are_known_at_once_claim_no_more_than_one_file():
    rows = [row for row in history(seed=10, cases=200) if row["result"]]
    columns = {"id": "id", "time": "opened", "outcome": "result", "target": "t", "attributes": "colour,size"}
    backtests = []
    for files in ([rows], [rows[::2], rows[1::2]]):
        engine = given(PANEL, estimator="scorecard")
        for file in files:
            trisect.import_table(engine, file, **columns, outcomes_known_at_once=True)
        backtests.append(engine.backtest())
    assert backtests[0] == backtests[1]
    assert backtests[0].deferred < 1


@pytest.mark.slow
def test_erasing_a_whole_import_moves_no_other_decision():
    rows = sorted(history(seed=11), key=lambda row: row["opened"])
    files = [rows[:70], rows[70:76], rows[76:]]
    in_parts, whole = logged(files), logged([rows])
    for row in files[1]:
        in_parts.erase(row["id"])
        whole.append({"type": "withdrawn", "case": row["id"]})
    assert in_parts.backtest() == whole.backtest()


def loss(row, decision):
    losses = IF_RED if row["colour"] == "red" else GENERAL
    is_right = decision == ("accept" if row["result"] == "t" else "reject")
    return 0 if is_right else losses[decision]


def least_loss(row, p):
    if p is None:
        return "defer"
    losses = IF_RED if row["colour"] == "red" else GENERAL
    expected = {"accept": losses["accept"] * (1 - p), "reject": losses["reject"] * p, "defer": losses["defer"]}
    return min(expected, key=expected.get)


def outcome_before(row, time, horizon):
    """Whether the row was evidence of a member just before a time, or None if it was no evidence."""
    is_known = row["known"] is not None and row["known"] < time
    if horizon is None:
        return row["result"] == "t" if is_known else None
    if row["opened"] + horizon >= time:
        return None
    return is_known and row["result"] == "t"


def by_ratio(rows, horizon):
    """Each row that is evidence in the end, with its decision by the share of members among the earlier like it."""
    clock = max(row["known"] or row["opened"] for row in rows)
    for row in rows:
        if (row["opened"] + horizon >= clock) if horizon else (row["known"] is None):
            continue
        alike = [other for other in rows if (other["colour"], other["size"]) == (row["colour"], row["size"])]
        earlier = Counter(outcome_before(other, row["opened"], horizon) for other in alike)
        known = earlier[True] + earlier[False]
        yield row, least_loss(row, F(earlier[True], known) if known else None)


@pytest.mark.parametrize("horizon", [None, 7 * DAY])
@pytest.mark.parametrize("seed", range(3))
def test_a_backtest_equals_counting_by_hand(seed, horizon):
    rows = history(seed)
    engine = logged(split(rows, random.Random(seed)), horizon=horizon)
    backtest = engine.backtest()
    decided = list(by_ratio(rows, horizon))
    counts = Counter((decision, row["result"] == "t") for row, decision in decided)
    assert backtest.outcomes == {name: (counts[name, True], counts[name, False]) for name in backtest.outcomes}
    assert backtest.cost * len(decided) == sum(loss(row, decision) for row, decision in decided)
    assert backtest.alternatives[0].cost * len(decided) == sum(loss(row, "defer") for row, _ in decided)
    assert engine.reducts().baselines[0].held_out_cost == backtest.cost * len(decided)

    assert sum(period.cases for period in backtest.periods) == len(decided)
    for period in backtest.periods:
        losses = [loss(row, decision) for row, decision in decided if f"{row['opened']:%G-W%V}" == period.period]
        assert period.cases == len(losses)
        assert period.cost == (None if period.start_up == period.cases else F(sum(losses), len(losses)))


def in_turn(seed, cases=150):
    """Events in the order of their dates, no two at one time. Slow cases end only as members."""
    events = []
    for number, row in enumerate(history(seed, cases)):
        at = row["opened"] + timedelta(minutes=number)
        events.append(opened(row["id"], at=at, colour=row["colour"], size=row["size"]))
        if row["result"] == "t" or (row["result"] and row["known"] - row["opened"] < 7 * DAY):
            kind = "migrated_in" if row["result"] == "t" else "migrated_out"
            events.append({"type": kind, "case": row["id"], "at": row["known"] + timedelta(minutes=number, seconds=9)})
    return sorted(events, key=lambda event: event["at"])


def said_at_opening(engine, events):
    said = {}
    for event in events:
        if event["type"] == "opened":
            if engine.model.horizon:
                engine.append({"type": "clock_advanced", "at": event["at"]})
            verdict = engine.classify(event["values"])
            said[event["case"]] = (verdict.decision, verdict.probability)
        engine.append(event)
    return said


@pytest.mark.parametrize("horizon", [None, "7d"])
@pytest.mark.parametrize("kind", KINDS)
def test_case_by_case_it_says_what_a_live_log_said(kind, horizon):
    engine = given(PANEL, estimator=kind, horizon=horizon)
    said = said_at_opening(engine, in_turn(seed=1))
    with engine._reading() as snapshot:
        openings = Openings(snapshot)
        for way in (openings.replayed, openings.recorded):
            cases = way("t", Budget(float("inf")))
            assert {case.case: (case.ruling.decision, case.probability) for case in cases} == said


def test_todays_settings_lead_and_the_rules_of_the_day_follow():
    events = in_turn(seed=2)
    change = {"type": "reviewer_amended", "reviewer": "r", "losses": GENERAL | {"defer": 0.2}, "at": events[150]["at"]}
    engine = given(PANEL)
    said = said_at_opening(engine, [*events[:150], change, *events[150:]])
    *alternatives, of_the_day = engine.backtest().alternatives
    from_the_start = given(PANEL | {"losses": change["losses"]}, *events).backtest()
    assert engine.backtest().cost == from_the_start.cost
    assert alternatives == list(from_the_start.alternatives)

    decisions = [said[row.case][0] for row in engine.cases() if row.evidence]
    assert of_the_day.name == "the rules of the day"
    assert of_the_day.deferred == F(decisions.count("defer"), len(decisions)) != from_the_start.deferred


@pytest.mark.parametrize("kind", KINDS)
def test_other_later_outcomes_move_no_earlier_decision(kind):
    rows = history(seed=3)
    turn = START + 35 * DAY
    flipped = [
        row | {"result": "no" if row["result"] == "t" else "t"} if row["known"] and row["known"] >= turn else row
        for row in rows
    ]
    early = []
    for version in (rows, flipped):
        with logged([version[80:], version[:80]], estimator=kind)._reading() as snapshot:
            cases = Openings(snapshot).replayed("t", Budget(float("inf")))
        early.append([(case.case, case.probability) for case in cases if case.at <= turn.timestamp() * 10**6])
    assert early[0] == early[1]
    assert early[0][-1][1] is not None


def test_folds_price_each_case_with_its_own_losses():
    rows = [{"colour": colour, "result": result} for colour in RISKS for result in ["t", "no"] * 10]
    events = [opened(f"c{n}", "t" if n % 2 == 0 else "outside", colour=row["colour"]) for n, row in enumerate(rows)]
    engine = given(PANEL, *events)
    backtest = engine.backtest(folds=60)
    decisions = [least_loss(row, F(9 if row["result"] == "t" else 10, 19)) for row in rows]
    expected = sum(map(loss, rows, decisions))
    assert backtest.cost * 60 == expected
    assert backtest.alternatives[0].cost == F(2 + F(7, 5), 3)


def test_the_two_way_cut_is_the_cheapest_at_each_cases_own_losses():
    rows = history(seed=4)
    engine = logged([rows])
    with engine._reading() as snapshot:
        chances = {case.case: case.probability for case in Openings(snapshot).replayed("t", Budget(float("inf")))}
    known = [(row, chances[row["id"]]) for row in rows if row["result"]]

    def total(cut, without):
        return sum(loss(row, without if p is None else "accept" if p >= cut else "reject") for row, p in known)

    cuts = {2, *chances.values()} - {None}
    least = min(total(cut, without) for cut in cuts for without in ("accept", "reject"))
    assert engine.backtest().alternatives[1].cost * len(known) == least


@pytest.mark.parametrize("method", ["opening", "folds"])
def test_an_assessment_made_after_the_fact_is_not_held_out(method):
    engine = logged([history(seed=6)])
    before = engine.backtest(method=method)
    engine.append({"type": "assessed", "where": {"colour": "green"}, "probability": 1})
    after = engine.backtest(method=method)
    assert (after.outcomes, after.alternatives) == (before.outcomes, before.alternatives)
    assert "1 assessment" in " ".join(after.sentences)


def test_an_assessment_counts_for_the_cases_decided_after_it():
    rows = history(seed=6)
    engine = logged([rows])
    turn = START + 25 * DAY
    engine.append({"type": "assessed", "where": {}, "probability": 1, "at": turn})
    accepted = [row for row, decision in by_ratio(rows, None) if decision == "accept" or row["opened"] > turn]
    assert sum(engine.backtest().outcomes["accept"]) == len(accepted)


@pytest.mark.parametrize("kind", KINDS)
def test_where_nothing_had_matured_it_could_not_be_tested(kind):
    engine = logged([history(seed=7)], estimator=kind, horizon="100d")
    engine.append({"type": "clock_advanced", "at": START + 200 * DAY})
    backtest = engine.backtest()
    assert backtest.start_up == backtest.cases == 160
    assert backtest.beats_deferring is None
    (sentence,) = backtest.sentences
    assert "could not be tested" in sentence
    with pytest.raises(trisect.InvalidInput, match="could not be tested"):
        engine.tune(budget=0.5)


@pytest.mark.parametrize("kind", KINDS)
def test_tuning_leaves_start_up_cases_out_of_its_budget(kind):
    engine = logged([history(seed=8, cases=300)], estimator=kind, horizon="15d")
    backtest = engine.backtest()
    tuning = engine.tune(budget=0.3)
    assert backtest.start_up > 0.3 * backtest.cases
    assert tuning.start_up == backtest.start_up
    assert tuning.cases == sum(tenth.cases for tenth in backtest.calibration) == backtest.cases - backtest.start_up
    assert 0.1 < tuning.chosen.deferred <= 0.3


@pytest.mark.parametrize("kind", ["ratio", "scorecard"])
def test_a_year_that_is_filled_in_afterwards_is_not_decided_on_the_next(kind):
    years = []
    for year in (2024, 2023):
        with (INPUTS / f"backfill-{year}.csv").open() as lines:
            years.append(list(csv.DictReader(lines)))
    backtests = []
    for files in (years, [years[0] + years[1]]):
        engine = trisect.create(":memory:", {"targets": ["bad"], "estimator": kind})
        for rows in files:
            columns = {"id": "id", "time": "opened", "outcome": "result", "outcome_time": "closed"}
            trisect.import_table(engine, rows, **columns, use="kind", target="bad", losses="5,1,5")
        backtests.append(engine.backtest())
    assert backtests[0] == backtests[1]
    assert backtests[0].periods[0].cost is None


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize("kind", ["ratio", "scorecard"])
def test_compas_in_two_halves(kind):
    with (SHARED / "data" / "histories" / "compas.csv").open() as lines:
        rows = sorted(csv.DictReader(lines), key=lambda row: row["compas_screening_date"])
    attributes = {"age_cat": {}, "priors_count": {"cuts": [1, 3, 8]}, "c_charge_degree": {}}
    model = {"targets": ["1"], "attributes": attributes, "estimator": kind, "horizon": "180d"}
    columns = {
        "id": "id",
        "time": "compas_screening_date",
        "outcome": "two_year_recid",
        "outcome_time": "r_offense_date",
    }
    backtests = []
    for files in ([rows], [rows[3600:], rows[:3600]]):
        engine = trisect.create(":memory:", model)
        for file in files:
            trisect.import_table(engine, file, **columns, attributes=list(attributes), target="1", losses="3,1,3")
        backtests.append(engine.backtest())
    assert backtests[0] == backtests[1]
    assert backtests[0].deferred < 1
