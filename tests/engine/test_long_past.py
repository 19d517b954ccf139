"""Questions that go through many fits or many assessments at once give what asking step by step gives."""

import random
from datetime import date, timedelta
from fractions import Fraction

import pytest

import trisect

REVIEWER = {"type": "reviewer_joined", "reviewer": "r", "losses": {"accept": 1, "defer": 0.2, "reject": 1}}
MODEL = {"attributes": {"colour": {}, "size": {"cuts": [2, 4, 6]}, "shape": {}}, "targets": ["x", "y"]}
CLAUSES = {
    "colour": ["red", "blue", ["red", "green"], None],
    "size": [{"below": 4}, {"at_least": 4}, {"at_least": 2, "below": 6}, None],
    "shape": ["round", "square", 1],
}


@pytest.fixture(autouse=True)
def few_at_once(monkeypatch):
    monkeypatch.setattr("trisect.projections.model.assessments.PAGE", 8)
    monkeypatch.setattr("trisect.projections.eras.CARDS_AT_ONCE", 3)


def some_values(chance):
    return {
        "colour": chance.choice(["red", "blue"] * 8 + [None, "green", f"rare{chance.random()}"]),
        "size": chance.choice([None, *range(8), *range(8)]),
        "shape": chance.choice(["round", "square", 1]),
    }


def openings(chance, numbers, is_reversed=False):
    """Being red matters one way for the small and the other way for the big, which only a pair can say."""
    for number in numbers:
        values = some_values(chance)
        is_likely = ((values["colour"] == "red") == ((values["size"] or 0) < 4)) != is_reversed
        outcome = "x" if chance.random() < (0.9 if is_likely else 0.1) else chance.choice(["y", "outside"])
        yield {"type": "opened", "case": f"c{number}", "values": values, "outcome": outcome}


def turns(decisions):
    """The positions at which the decision differs from the one before."""
    found = []
    for position, decision in decisions:
        if not found or found[-1][1] != decision:
            found.append((position, decision))
    return found


def check_histories(engine, cases, start):
    ends = sorted({row.position - 1 for row in engine.events(after=start) if row.cause is None} | {engine.position})
    for target in ("x", "y"):
        said = {end: {row.case: row.decision for row in engine.as_of(end).cases(target, ids=cases)} for end in ends}
        for case in cases:
            _, *expected = turns((end, said[end][case]) for end in ends)
            told = [(entry.position, entry.decision) for entry in engine.history(case, target)]
            assert [turn for turn in told if turn[0] > start] == expected


def test_a_history_has_the_decision_of_every_card():
    chance = random.Random(1)
    engine = trisect.create(":memory:", MODEL)
    engine.append(REVIEWER, *openings(chance, range(30)))
    start = engine.position
    for first in range(30, 510, 40):
        events = list(openings(chance, range(first, first + 40), is_reversed=first > 260))
        engine.append(*events, {"type": "fitted"})
        if first == 230:
            engine.append({"type": "reviewer_amended", "reviewer": "r", "weight": 2})
    engine.append({"type": "configured", "attributes": {"bulk": {"formerly": ["size"]}}})
    engine.append({"type": "reviewer_amended", "reviewer": "r", "thresholds": {"alpha": 0.5, "beta": 0.45}})
    engine.append({"type": "fitted"})

    fits = [row.event for row in engine.events() if row.event.type == "fitted"]
    cards = [card for fit in fits for card in fit.scorecards.values()]
    assert any(isinstance(pair.when.get("size"), trisect.events.Range) for card in cards for pair in card.pairs)
    assert any(card.standing_down for card in cards)
    check_histories(engine, [f"c{number}" for number in range(30)], start)


@pytest.mark.parametrize("adopted", ["blended", "scorecard"])
def test_a_page_of_unattended_cases_is_the_start_of_the_whole_list(adopted):
    chance = random.Random(2)
    engine = trisect.create(":memory:", MODEL | {"estimator": "blended"})
    engine.append(REVIEWER | {"at": "2024-01-01"})
    for night in range(40):
        today = date(2024, 1, 1) + timedelta(days=night)
        events = [*openings(chance, range(night * 5, night * 5 + 5), is_reversed=night > 20)]
        events.append({"type": "revised", "case": f"c{chance.randrange(night + 1)}", "values": some_values(chance)})
        if night == 25:
            events.append({"type": "configured", "attributes": {"size": {"cuts": [4]}}})
        if night == 29:
            events.append({"type": "configured", "estimator": adopted, "name": "later"})
        if night == 33:
            events.append({"type": "reviewer_amended", "reviewer": "r", "thresholds": {"alpha": 0.6, "beta": 0.3}})
        back_dated = today - timedelta(days=chance.choice([0, 0, 9]))
        engine.append(*(event | {"at": today} for event in events), {"type": "fitted", "at": back_dated})

    view = engine.pinned()
    whole = [
        (row.case, row.target, row.since) for row in view.cases(unattended=True, ids=[f"c{n}" for n in range(200)])
    ]
    assert len({since for _, _, since in whole}) > 5
    page = view.cases(unattended=True, limit=len(whole) - 1)
    assert [(row.case, row.target, row.since) for row in page] == whole[:-1]


def passes(value, test):
    if isinstance(test, dict):
        return value is not None and test.get("at_least", 0) <= value < test.get("below", 99)
    if isinstance(test, list):
        return value in test
    return value == test


def latest_probability(in_force, target, values):
    for event in reversed(in_force):
        if event["target"] == target and all(passes(values[name], test) for name, test in event["where"].items()):
            return Fraction(event["probability"])
    return None


@pytest.mark.parametrize(("seed", "estimator"), [(0, "scorecard"), (1, "blended")])
def test_a_case_has_the_latest_assessment_that_takes_it_in(seed, estimator, tmp_path):
    chance = random.Random(seed)
    opened = list(openings(chance, range(25)))
    values = {event["case"]: event["values"] for event in opened}
    in_force = []
    in_force_at = {}
    with trisect.create(tmp_path / "log.db", MODEL | {"estimator": estimator}) as engine:
        start = engine.append(REVIEWER, *opened).position
        for step in range(80):
            where = {name: chance.choice(CLAUSES[name]) for name in chance.sample(list(CLAUSES), chance.randint(1, 2))}
            probability = f"{chance.randrange(100)}/100"
            event = {"type": "assessed", "target": chance.choice("xy"), "where": where, "probability": probability}
            if in_force and chance.random() < 0.35:
                event = chance.choice(in_force) | {"probability": chance.choice([None, probability])}
            in_force = [each for each in in_force if each | {"probability": 0} != event | {"probability": 0}]
            if event["probability"]:
                in_force.append(event)
            in_force_at[engine.append(event).position] = in_force
            if step % 30 == 29:
                engine.append({"type": "configured", "name": f"model {step}"})
            if step % 25 == 24:
                engine.append({"type": "reviewer_amended", "reviewer": "r", "weight": step}, {"type": "fitted"})

    with trisect.connect(tmp_path / "log.db") as engine:
        for position, then in reversed(in_force_at.items()):
            view = engine.as_of(position)
            for row in [*view.cases(), view.decide(f"c{position % 25}", "x")]:
                assessed = row.probability if row.assessed else None
                assert assessed == latest_probability(then, row.target, values[row.case])
    with trisect.connect(tmp_path / "log.db") as engine:
        check_histories(engine, list(values), start)
