"""A scorecard is learnt once and recorded. After that it is only read, and anyone can check it by adding."""

import io
import json
import random
import shutil
from datetime import datetime, timedelta
from fractions import Fraction

import pytest
from support import ROOT, sql, table

import trisect

GOLDEN = ROOT / "tests" / "golden"
ALPHA = Fraction(7, 10)
BETA = Fraction(1, 5)
OPTIONS = {"outcome": "result", "target": "bad", "thresholds": "0.7,0.2"}


def loans(seed, count=1500):
    """Invented. Risk rises with the amount, and is high for a thin history in the north alone."""
    chance = random.Random(seed)
    rows = []
    for number in range(count):
        amount = chance.choice([None, *range(100, 5000, 50)])
        history = chance.choice(["thin", "long"])
        region = chance.choice(["north", "south", "north", "south", f"island {number}"])
        risk = 0.05 + (amount or 0) / 15_000
        if (history == "thin") == (region == "north"):
            risk += 0.55
        result = "bad" if chance.random() < risk else "good"
        rows.append({"id": f"L{number}", "amount": amount, "history": history, "region": region, "result": result})
    return rows


def imported(path, rows, **options):
    trisect.import_table(path, rows, attributes="amount,history,region", **OPTIONS | options)
    return trisect.connect(path)


def exported(engine):
    stream = io.StringIO()
    engine.export(stream)
    return [json.loads(line) for line in stream.getvalue().splitlines()]


def last_card(engine):
    fits = [line for line in exported(engine) if line["type"] == "fitted"]
    return fits[-1]["scorecards"]["bad"]


def meets(value, test):
    if not isinstance(test, dict):
        return value == test
    if value is None:
        return False
    return Fraction(test.get("at_least", value)) <= value < Fraction(test.get("below", value + 1))


def added_up(card, row):
    """As docs/log.md tells an auditor to."""
    total = card["base"]
    for name, points in card["attributes"].items():
        value = row[name]
        if value is None:
            total += points.get("missing", 0)
        elif "bins" in points:
            cuts_reached = sum(value >= Fraction(cut) for cut in points.get("cuts", []))
            total += points["bins"][cuts_reached]
        else:
            total += points.get("values", {}).get(value, points.get("other", 0))
    for pair in card.get("pairs", []):
        if all(meets(row[name], test) for name, test in pair["when"].items()):
            total += pair["points"]
    return total


def test_the_exported_fit_alone_gives_every_decision_by_adding(tmp_path):
    rows = loans(seed=0)
    with imported(tmp_path / "log.db", rows, id="id") as engine:
        card = last_card(engine)
        verdicts = engine.cases()
    assert card["pairs"]
    assert {verdict.decision for verdict in verdicts} == {"accept", "defer", "reject"}
    for row, verdict in zip(rows, verdicts, strict=True):
        odds = Fraction(21, 20) ** added_up(card, row)
        probability = odds / (1 + odds)
        assert verdict.probability == probability
        assert (verdict.decision == "accept") == (probability >= ALPHA)
        assert (verdict.decision == "reject") == (probability <= BETA)


def test_a_fit_names_no_rare_value(tmp_path):
    with imported(tmp_path / "log.db", loans(seed=1)) as engine:
        card = last_card(engine)
    assert set(card["attributes"]["region"]["values"]) == {"north", "south"}
    assert "island" not in json.dumps(card)


def test_only_a_fit_runs_the_learner(tmp_path, monkeypatch):
    def never(*_):
        raise RuntimeError("the learner ran")

    with imported(tmp_path / "log.db", loans(seed=2, count=300), id="id") as engine:
        before = table(engine)
        engine.export(tmp_path / "log.jsonl")
        monkeypatch.setattr("trisect.engine.learning.fitting.learn", never)
        assert engine.verify().ok
        engine.rebuild()
        assert table(engine) == before
        assert table(trisect.restore(":memory:", tmp_path / "log.jsonl")) == before
        assert engine.history("L1")
        with pytest.raises(RuntimeError, match="the learner ran"):
            engine.append({"type": "fitted"})


@pytest.mark.parametrize("most_precedents", [20_000, 400])
def test_the_order_of_a_tables_rows_does_not_change_its_card(tmp_path, monkeypatch, most_precedents):
    """Nor does it when there are more rows than a fit learns from, and the ids are row numbers."""
    monkeypatch.setattr("trisect.engine.learning.fitting.MOST_PRECEDENTS", most_precedents)
    rows = loans(seed=3)
    for row in rows[::9]:
        row["result"] = None
    by_outcome = sorted(rows, key=lambda row: str(row["result"]))
    cards = []
    for name, ordered in {"given": rows, "reversed": rows[::-1], "sorted": by_outcome}.items():
        with imported(tmp_path / name, ordered) as engine:
            cards.append(last_card(engine))
    assert cards[0]["attributes"]["amount"]["cuts"]
    assert cards[1] == cards[0]
    assert cards[2] == cards[0]


def opened_with(values_and_outcomes):
    engine = trisect.create(":memory:", {"targets": ["bad"], "attributes": ["a"]})
    engine.append({"type": "reviewer_joined", "reviewer": "r", "thresholds": {"alpha": 1, "beta": 0}})
    for number, (value, outcome) in enumerate(values_and_outcomes):
        engine.append({"type": "opened", "case": f"c{number}", "values": {"a": value}, "outcome": outcome})
    engine.append({"type": "fitted"})
    return engine


@pytest.mark.parametrize("outcome", ["bad", "outside"])
def test_with_one_outcome_only_there_is_no_probability(outcome):
    engine = opened_with([(number % 3, outcome) for number in range(60)])
    assert {verdict.probability for verdict in engine.cases()} == {None}


@pytest.mark.parametrize(
    "cases",
    [
        pytest.param([("x", "bad"), ("y", "outside")] * 100, id="separating"),
        pytest.param([("x", "bad"), ("x", "outside")] * 30, id="constant"),
        pytest.param([(None, "bad"), (None, "outside")] * 30, id="missing"),
        pytest.param([("x" * 50_000, "bad"), ("y" * 50_000, "outside")] * 12, id="long"),
    ],
)
def test_no_attribute_gives_a_probability_of_0_or_1(cases):
    for verdict in opened_with(cases).cases():
        assert 0 < verdict.probability < 1
        assert verdict.decision == "defer"


def test_a_caller_cannot_give_a_card_but_can_retry_a_fit():
    engine = opened_with([("x", "bad"), ("y", "outside")] * 10)
    with pytest.raises(trisect.InvalidInput, match="the engine fills in"):
        engine.append({"type": "fitted", "scorecards": {"bad": {"base": 99, "attributes": {}}}})
    assert engine.append({"type": "fitted", "key": "nightly"}).steps[0].events[0].scorecards
    assert engine.append({"type": "fitted", "key": "nightly"}).skipped == 1


def test_a_setting_with_no_kind_names_its_estimator():
    assert trisect.Model(targets=["t"]).estimator.kind == "scorecard"
    assert trisect.Model(targets=["t"], estimator={}).estimator.kind == "scorecard"
    assert trisect.Model(targets=["t"], estimator={"strength": 5}).estimator.kind == "blended"


def test_a_format_1_log_stays_format_1_until_one_event_adopts_the_scorecard(tmp_path):
    path = shutil.copy(GOLDEN / "naive-bayes.db", tmp_path)
    with trisect.connect(path) as engine:
        target = next(iter(engine.model.targets))
        attribute = engine.model.in_use[0]
        assert engine.model.unobserved_after == ()
        for number in range(60):
            outcome = target if number % 2 else "outside"
            engine.append({"type": "opened", "case": f"new{number}", "outcome": outcome, "values": {attribute: None}})
        assert sql(path, "PRAGMA user_version") == [(1,)]
        before = table(engine)

        receipt = engine.append({"type": "configured", "estimator": "scorecard"})
        assert [event.type for event in receipt.steps[0].events] == ["configured", "fitted"]
        assert engine.explain("new1", target).estimator == "scorecard"
        assert engine.decide("new1", target).probability is not None
        assert table(engine.as_of(receipt.start)) == before
        assert engine.verify().ok
    assert sql(path, "PRAGMA user_version") == [(2,)]


def test_a_backtest_says_when_adopting_the_scorecard_would_cost_less(tmp_path):
    rows = loans(seed=4)
    options = {"losses": "2,0.6,2", "thresholds": None}
    with imported(tmp_path / "old.db", rows, estimator="naive-bayes", **options) as engine:
        backtest = engine.backtest()
        assert "To adopt that, append {type: configured, estimator: scorecard}." in backtest.sentences[-1]
        (promised,) = (score.cost for score in backtest.alternatives if "scorecard" in score.name)
        engine.append({"type": "configured", "estimator": "scorecard"})
        adopted = engine.backtest()
    assert adopted.cost == promised < backtest.cost
    assert "adopt" not in " ".join(adopted.sentences)


def test_a_fit_finds_settled_precedents_behind_many_cases_that_are_still_waiting(monkeypatch):
    monkeypatch.setattr("trisect.engine.learning.fitting.MOST_PRECEDENTS", 100)
    engine = trisect.create(":memory:", {"targets": ["bad"], "attributes": ["a"]})
    events = []
    for number in range(4000):
        case = f"c{number}"
        opened = datetime(2020, 1, 1) + timedelta(minutes=number)
        events.append({"type": "opened", "case": case, "at": opened, "values": {"a": number % 3}})
        if number < 3000:
            move = "migrated_in" if number % 3 == 0 else "migrated_out"
            events.append({"type": move, "case": case, "at": opened + timedelta(days=1)})
    engine.append(*sorted(events, key=lambda event: event["at"]))
    (fit,) = engine.append({"type": "fitted"}).steps[0].events
    assert fit.precedents.used == 100
    assert engine.classify({"a": 0}).probability > 0.9


def test_later_rows_of_a_history_are_not_learnt_from_though_each_row_repeats_the_outcome():
    rows = []
    for number in range(60):
        outcome = "bad" if number % 2 else "good"
        later_stage = "collections" if outcome == "bad" else "repaid"
        for days, stage in ((0, "applied"), (100, later_stage)):
            when = datetime(2020, 1, 1) + timedelta(days=number + days)
            rows.append({"id": number, "when": when.isoformat(), "stage": stage, "result": outcome})
    engine = trisect.create(":memory:", {"targets": ["bad"], "attributes": ["stage"]})
    trisect.import_table(engine, rows, id="id", time="when", outcomes_known_at_once=True, **OPTIONS)
    assert last_card(engine)["attributes"]["stage"]["values"] == {"applied": 0}


def half_still_pending(days):
    """Ten cases a day. Half end the next day, nearly all well, and the others have not ended."""
    events = []
    for number in range(10 * days):
        opened = datetime(2020, 1, 1) + timedelta(days=number / 10)
        events.append({"type": "opened", "case": f"c{number}", "at": opened})
        if number % 2:
            move = "migrated_in" if number % 10 == 1 else "migrated_out"
            events.append({"type": move, "case": f"c{number}", "at": opened + timedelta(days=1)})
    engine = trisect.create(":memory:", {"targets": ["bad"]})
    engine.append(*sorted(events, key=lambda event: event["at"]), {"type": "fitted"})
    return engine


def test_when_half_the_cases_are_slow_the_quick_ones_are_not_learnt_from():
    assert half_still_pending(days=18).classify({}).probability is None


def test_once_they_are_given_up_on_a_notice_says_so():
    engine = half_still_pending(days=50)
    assert engine.classify({}).probability is not None
    assert any("no longer waited for" in notice for notice in engine.regions().notices)


def test_a_notice_says_when_members_come_after_the_horizon():
    engine = trisect.create(":memory:", {"targets": ["bad"], "horizon": "5d"})
    engine.append(*({"type": "opened", "case": f"c{number}", "at": "2020-01-01"} for number in range(40)))
    engine.append(*({"type": "migrated_in", "case": f"c{number}", "at": "2020-01-03"} for number in range(10)))
    engine.append({"type": "clock_advanced", "at": "2020-01-08"}, {"type": "fitted"})
    assert not any("after the horizon" in notice for notice in engine.regions().notices)
    engine.append(*({"type": "migrated_in", "case": f"c{number}", "at": "2020-01-09"} for number in range(10, 15)))
    engine.append({"type": "fitted"})
    assert any("15 members that the last fit learnt from, 5 became" in notice for notice in engine.regions().notices)
