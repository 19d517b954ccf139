"""Every estimator meets the one interface, and a backtest scores each as a real log of it would."""

import random
from datetime import date, timedelta
from typing import get_args

import pytest

import trisect
from trisect.events.estimator import EstimatorName

KINDS = [kind for kind in get_args(EstimatorName) if kind != "given"]  # It learns nothing, and has its own tests.
LOSSES = "2,0.9,3"


def history(seed, cases=300):
    """Invented cases, one a day. Each one's outcome comes up to ten days later."""
    chance = random.Random(seed)
    rows = []
    for number in range(cases):
        opened = date(2020, 1, 1) + timedelta(days=number)
        colour = chance.choice("rgb")
        shape = chance.choice("wxyz")
        risk = {"r": 0.7, "g": 0.4, "b": 0.15}[colour] + {"w": 0.2, "x": 0, "y": 0, "z": -0.1}[shape]
        row = {
            "id": f"c{number}",
            "colour": colour,
            "shape": shape,
            "opened": opened.isoformat(),
            "result": "bad" if chance.random() < risk else "good",
            "known": (opened + timedelta(days=chance.randint(1, 10))).isoformat(),
        }
        rows.append(row)
    return rows


def imported(kind, rows, files=25, undated=0, **options):
    """A log of the rows, from so many dated files. The first `undated` rows come before them, with no dates."""
    model = {"targets": ["bad"], "attributes": ["colour", "shape"], "estimator": kind}
    engine = trisect.create(":memory:", model | options)
    common = {"id": "id", "outcome": "result", "target": "bad", "losses": LOSSES, "attributes": "colour,shape"}
    if undated:
        trisect.import_table(engine, rows[:undated], **common)
        for row in rows[undated:]:
            values = {"colour": row["colour"], "shape": row["shape"]}
            outcome = "bad" if row["result"] == "bad" else "outside"
            engine.append({"type": "opened", "case": row["id"], "values": values, "outcome": outcome})
        return engine
    size = len(rows) // files
    for start in range(0, len(rows), size):
        trisect.import_table(engine, rows[start : start + size], time="opened", outcome_time="known", **common)
    return engine


def assert_rivals_score_as_real_logs(logs):
    backtests = {kind: engine.backtest(method="opening") for kind, engine in logs.items()}
    for kind, backtest in backtests.items():
        rivals = {score.name: score for score in backtest.alternatives}
        for other in set(KINDS) - {kind}:
            rival = rivals[f"the {other} estimator"]
            real = backtests[other]
            assert (rival.cost, rival.deferred, rival.error) == (real.cost, real.deferred, real.error), (kind, other)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("horizon", [None, "20d"])
def test_over_many_dated_imports_each_rival_scores_as_a_real_log_of_it(seed, horizon):
    rows = history(seed)
    assert_rivals_score_as_real_logs({kind: imported(kind, rows, horizon=horizon) for kind in KINDS})


def test_after_an_undated_import_each_rival_scores_as_a_real_log_of_it():
    rows = history(seed=2)
    assert_rivals_score_as_real_logs({kind: imported(kind, rows, undated=120) for kind in KINDS})


@pytest.mark.slow
def test_after_fits_on_request_and_changes_of_model_each_rival_scores_as_a_real_log_of_it():
    logs = {}
    for kind in KINDS:
        engine = logs[kind] = imported(kind, history(seed=3, cases=100), files=1)
        for number, row in enumerate(history(seed=4, cases=200)):
            case = f"later{number}"
            engine.append({"type": "opened", "case": case, "values": {"colour": row["colour"], "shape": row["shape"]}})
            engine.append({"type": "migrated_in" if row["result"] == "bad" else "migrated_out", "case": case})
            if number % 7 == 0:
                engine.append({"type": "fitted"})
            if number % 11 == 0:
                engine.append({"type": "configured", "name": f"version {number}"})
    assert_rivals_score_as_real_logs(logs)


@pytest.mark.parametrize("kind", KINDS)
def test_each_estimator_decides_explains_and_is_named_in_the_help(kind, run):
    engine = imported(kind, history(seed=5, cases=100), files=1)
    explanation = engine.explain("c1")
    assert explanation.estimator == kind
    assert 0 <= explanation.probability <= 1
    assert "probability" in str(explanation)
    assert engine.verify().ok
    assert kind in run("import", "--help").stdout
