"""No counts by value are kept under a scorecard, and no estimator that follows it may notice."""

import random

import pytest

import trisect


def happenings(chance, first, values):
    for number in range(first, first + 30):
        outcome = chance.choice(["t", "u", "outside", "pending"])
        given = {"a": chance.choice(values), "b": chance.choice([1, 2, None])}
        yield {"type": "opened", "case": f"c{number}", "values": given, "outcome": outcome}
    for number in range(first):  # Values that were counted earlier drop out of the evidence.
        yield {"type": "revised", "case": f"c{number}", "values": {"a": chance.choice(values)}}


@pytest.mark.parametrize("estimator", ["naive-bayes", "blended"])
def test_an_estimator_decides_the_same_after_a_time_under_the_scorecard(estimator):
    answers = []
    for meanwhile in ("scorecard", "ratio"):
        chance = random.Random(1)
        engine = trisect.create(":memory:", {"targets": ["t", "u"], "attributes": ["a", "b"], "estimator": estimator})
        engine.append(*happenings(chance, 0, "xyz"))
        engine.append({"type": "configured", "estimator": meanwhile}, *happenings(chance, 30, "vwx"))
        engine.append({"type": "configured", "estimator": estimator})
        at_once = [engine.classify({"a": value}, "u").probability for value in "vwxyz"]
        engine.append(*happenings(chance, 60, "wz"), {"type": "fitted"})
        answers.append((at_once, [verdict.probability for verdict in engine.cases(target="t")]))
        assert engine.verify().ok
    assert answers[0] == answers[1]
