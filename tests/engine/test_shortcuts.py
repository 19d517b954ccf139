"""Each shortcut in reading gives what the plain way gives. The histories are invented."""

import random
from collections import Counter
from datetime import timedelta
from typing import get_args

import pytest
from stories import START, seeds, story

import trisect
from trisect.engine.read.ordering import OrderBy

NAMES = ["a", "b", "c"]
REVIEWER = {"type": "reviewer_joined", "reviewer": "r", "thresholds": {"alpha": 0.6, "beta": 0.3}}


def told(seed):
    model, events = story(seed)
    engine = trisect.create(":memory:", model)
    engine.append(*events)
    return engine


def crowded(seed, path=":memory:", cases=60, steps=60):
    """Cases with shuffled dates, then assessments that are made, replaced and lifted among other changes."""
    chance = random.Random(seed)
    model = {"attributes": NAMES, "targets": ["x"], "estimator": chance.choice(["scorecard", "blended"])}
    engine = trisect.create(path, model)

    def opening(case):
        values = {name: chance.choice([None, *"pqrstuvw"]) for name in NAMES}
        is_member = chance.random() < (0.8 if values["a"] in ("p", "q", "r") else 0.2)
        outcome = chance.choice(["pending", *["x" if is_member else "outside"] * 30])
        at = START + timedelta(days=chance.randrange(5))
        return {"type": "opened", "case": case, "values": values, "outcome": outcome, "at": at}

    engine.append(REVIEWER, *(opening(f"c{number}") for number in range(cases)), {"type": "fitted"})
    made = []
    for step in range(steps):
        draw = chance.random()
        if draw < 0.15 and made:
            event = {"type": "assessed", "where": made.pop(chance.randrange(len(made))), "probability": None}
        elif draw < 0.75:
            where = {
                name: sorted(chance.sample("pqr", 2)) for name in sorted(chance.sample(NAMES, chance.randrange(3)))
            }
            if where not in made:
                made.append(where)
            event = {"type": "assessed", "where": where, "probability": chance.choice([0.1, 0.5, 0.9])}
        elif draw < 0.82:
            event = REVIEWER | {"type": "reviewer_amended", "weight": step + 2}
        elif draw < 0.87:
            event = {"type": "configured", "targets": [f"y{step}"]}
        else:
            event = opening(f"n{step}")
        engine.append(event | ({"target": "x"} if event["type"] == "assessed" else {}))
    return engine


def paged(view, size, **options):
    page = view.cases(limit=size, **options)
    rows = list(page)
    while page.more:
        page = view.cases(limit=size, after=page.cursor, **options)
        rows += page
    return rows


def waits(rows):
    return [(row.case, row.target, row.since) for row in rows]


def check_pages(engine, size):
    for view in (engine, engine.as_of(engine.position * 2 // 3)):
        assert waits(paged(view, size, unattended=True)) == waits(view.cases(unattended=True))
        for order in get_args(OrderBy):
            assert paged(view, size, order_by=order) == list(view.cases(order_by=order)), order


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in seeds(6)[2:])])
def test_pages_make_up_the_whole_sorted_list(seed):
    check_pages(told(seed), size=19 if seed > 1_000 else 4)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_pages_make_up_the_whole_sorted_list_of_many_blocks(seed):
    check_pages(crowded(seed, cases=400, steps=6), size=150)


@pytest.mark.parametrize("seed", range(4))
def test_the_longest_waits_come_first_whatever_the_order_of_dates(seed):
    engine = crowded(seed, steps=30)
    assert waits(paged(engine, 25, unattended=True)) == waits(engine.cases(unattended=True))


@pytest.mark.parametrize("seed", seeds(4))
def test_cases_judged_together_are_judged_as_one_by_one(seed):
    engine = told(seed)
    for target in engine.model.targets:
        rows = engine.cases(target)
        assert list(rows) == [engine.decide(row.case, target) for row in rows]
        regions = engine.regions(target)
        sizes = Counter(accept=regions.accept, defer=regions.defer, reject=regions.reject)
        assert sizes == Counter(row.decision for row in rows)
        assert (regions.lower, regions.upper) == (sum(row.lower for row in rows), sum(row.upper for row in rows))


def decisions(view):
    return {row.case: row.decision for row in view.cases("x")}


@pytest.mark.parametrize("seed", range(3))
def test_rules_that_are_followed_are_those_read_afresh(seed, tmp_path):
    with crowded(seed, tmp_path / "log.db", cases=40, steps=30) as engine:
        points = list(range(engine.position - 30, engine.position + 1))
        random.Random(seed).shuffle(points)
        for point in points:
            with trisect.connect(tmp_path / "log.db") as fresh:
                assert engine.as_of(point).rules() == fresh.as_of(point).rules()


@pytest.mark.parametrize("seed", range(3))
def test_both_feeds_find_every_case_that_an_assessment_moves(seed):
    engine = crowded(seed, cases=40, steps=30)
    by_case = engine.case_changes()
    by_block = engine.changes()
    points = [row.position for row in engine.events() if row.event.type == "assessed"]
    expected = set()
    for point in points:
        before = decisions(engine.as_of(point - 1))
        expected |= {(point, case) for case, now in decisions(engine.as_of(point)).items() if now != before[case]}
    assert expected
    assert {(row.position, row.case) for row in by_case if row.reason == "assessment"} == expected
    assert sum(change.cases for change in by_block if change.reason == "assessment") == len(expected)


def priced(seed):
    """Few blocks but for their amounts, which are small enough for ties and for losses that are out of order."""
    chance = random.Random(seed)
    policy = ["conservative", "risky", "weighted"][seed % 3]
    model = {"attributes": ["a", "amount"], "use": ["a"], "targets": ["x"], "estimator": "ratio", "policy": policy}
    engine = trisect.create(":memory:", model)
    per_unit = {"per": "amount", "rate": 0.25}
    stances = [
        {"losses": {"accept": 4, "defer": 1, "reject": per_unit}},
        {"losses": {"accept": per_unit, "defer": 1.5, "reject": 3}},
        {"losses": {"accept": 6, "defer": per_unit, "reject": 6}},
        {"losses": {"accept": [per_unit, 8], "defer": 2, "reject": 5}},
    ]
    for number in range(chance.randint(1, 3)):
        exceptions = [{"where": {"a": 1}} | chance.choice(stances)]
        engine.append(
            {"type": "reviewer_joined", "reviewer": f"r{number}", "exceptions": exceptions} | chance.choice(stances)
        )
    for number in range(150):
        values = {"a": number % 5, "amount": chance.choice([None, "1/3", *range(40), 7.5])}
        outcome = "pending" if number >= 20 else "x" if number // 5 < number % 5 else "outside"
        engine.append({"type": "opened", "case": f"c{number}", "values": values, "outcome": outcome})
    return engine


@pytest.mark.parametrize("seed", range(9))
def test_amounts_decided_in_runs_are_decided_as_one_by_one(seed):
    engine = priced(seed)
    in_runs = {row.case: row.after for row in engine.diff(1).cases}
    assert in_runs == {case: engine.decide(case).decision for case in in_runs}
    assert len(in_runs) == 150


@pytest.mark.parametrize("seed", range(2))
def test_prospects_from_keys_are_those_from_events(seed):
    engine = crowded(seed, steps=0)
    engine.append({"type": "reviewer_amended", "reviewer": "r", "losses": {"accept": 5, "defer": 0.7, "reject": 5}})
    from_keys = engine.explain(values={"b": "p"}).prospects
    engine.append({"type": "configured", "attributes": ["unused"], "use": NAMES})
    from_events = [row for row in engine.explain(values={"b": "p"}).prospects if row.attribute != "unused"]
    assert list(from_keys) == from_events
    assert any(row.gain for row in from_keys)
