"""Comparisons of groups rest on held-out decisions. The cases are invented."""

import csv
import json
import random
from datetime import UTC, datetime, timedelta
from fractions import Fraction as F
from math import sqrt

import pytest
from support import REVIEWER, given, opened

START = datetime(2020, 1, 1, tzinfo=UTC)
HOUR = timedelta(hours=1)
ATTRIBUTES = {"colour": {}, "sex": {"protected": True}}


def lived(seed, cases=300):
    """A log that was kept as things happened, with what it said of each case as it opened."""
    chance = random.Random(seed)
    engine = given(REVIEWER, attributes=ATTRIBUTES)
    said = []
    for number in range(cases):
        sex = chance.choice("fmx")
        colour = chance.choice({"f": "aabc", "m": "abbc", "x": "abcc"}[sex])
        is_member = chance.random() < {"a": 0.15, "b": 0.45, "c": 0.75}[colour]
        case = f"c{number}"
        engine.append(opened(case, at=START + 2 * number * HOUR, colour=colour, sex=sex))
        said.append((sex, engine.decide(case).decision, is_member))
        kind = "migrated_in" if is_member else "migrated_out"
        engine.append({"type": kind, "case": case, "at": START + (2 * number + 1) * HOUR})
    return engine, said


@pytest.mark.slow
def test_rates_and_ratios_are_fairlearns():
    metrics = pytest.importorskip("fairlearn.metrics")
    engine, said = lived(0)
    sexes, decisions, members = map(list, zip(*said, strict=True))
    by_error = {
        "false_accepts": (metrics.false_positive_rate, [decision == "accept" for decision in decisions]),
        "false_rejects": (metrics.false_negative_rate, [decision != "reject" for decision in decisions]),
    }
    for groups in (engine.regions(by="sex"), engine.backtest(by="sex").groups, engine.monitor(by="sex").groups):
        for error, (metric, predictions) in by_error.items():
            frame = metrics.MetricFrame(metrics=metric, y_true=members, y_pred=predictions, sensitive_features=sexes)
            rates = {group.value: getattr(group, error) for group in groups}
            assert {sex: float(rate.rate) for sex, rate in rates.items()} == pytest.approx(frame.by_group.to_dict())
            ratios = (frame.by_group / frame.group_min()).to_dict()
            assert {sex: float(rate.ratio) for sex, rate in rates.items()} == pytest.approx(ratios)
            assert 1 / max(ratios.values()) == pytest.approx(frame.ratio())


@pytest.mark.parametrize("dated", [True, False])
def test_a_case_does_not_count_its_own_outcome(dated):
    """Each member shares its block with one other case, so it is rejected only if it is held out."""
    events = []
    for number in range(40):
        for place, outcome in enumerate(["outside", "t"]):
            at = START + (2 * number + place) * HOUR if dated else None
            events.append(opened(f"{outcome}{number}", outcome, at, colour=f"c{number}", sex="f"))
    engine = given(REVIEWER, *events, attributes=ATTRIBUTES)
    (group,) = engine.regions(by="sex")
    backtest = engine.backtest(by="sex")
    assert (group.cases, group.defer, group.evidence, group.members) == (80, 80, 80, 40)
    assert group.rejected_members == backtest.outcomes["reject"][0] > 30
    assert group.accepted_others == backtest.outcomes["accept"][1]
    assert backtest.groups[0].false_rejects == group.false_rejects


def members_by_group(tallies):
    """An undated log of members with given scores: in each group, so many are rejected out of so many."""
    events = [
        opened(f"{sex}{number}", "t", sex=sex, score=0.1 if number < rejected else 0.9)
        for sex, (rejected, members) in tallies.items()
        for number in range(members)
    ]
    estimator = {"kind": "given", "attribute": "score"}
    return given(REVIEWER, *events, attributes=ATTRIBUTES | {"score": {}}, estimator=estimator)


def test_a_small_group_is_neither_the_best_nor_the_worst():
    tallies = {"a": (10, 100), "b": (14, 100), "c": (40, 100), "lucky": (0, 5), "unlucky": (4, 4)}
    rates = [group.false_rejects for group in members_by_group(tallies).regions(by="sex")]
    assert [(rate.errors, rate.cases) for rate in rates] == list(tallies.values())
    assert [rate.ratio for rate in rates] == [1, F(7, 5), 4, None, None]
    assert [rate.worse for rate in rates] == [False, False, True, False, False]
    z = 1.959964
    for rate in rates:
        middle = (rate.errors + z * z / 2) / (rate.cases + z * z)
        half = z * sqrt(rate.errors * (1 - rate.rate) + z * z / 4) / (rate.cases + z * z)
        assert (rate.low, rate.high) == pytest.approx((middle - half, middle + half), abs=1e-6)


def test_there_is_no_ratio_to_a_rate_of_nothing():
    best, other = members_by_group({"a": (0, 50), "b": (20, 50)}).regions(by="sex")
    assert (best.false_rejects.ratio, other.false_rejects.ratio, other.false_rejects.worse) == (1, None, True)
    assert best.false_accepts.rate is None


def test_a_case_is_grouped_as_it_was_decided_unless_the_attribute_is_protected():
    engine = given(
        REVIEWER,
        opened("A", at="2020-01-01", colour="red"),
        {"type": "revised", "case": "A", "values": {"colour": "blue", "sex": "f"}, "at": "2020-01-02"},
        {"type": "migrated_in", "case": "A", "at": "2020-01-03"},
        opened("B", "t", "2020-01-04", colour="green", sex="m"),
        attributes=ATTRIBUTES,
    )
    by_colour = [(group.value, group.cases, group.evidence) for group in engine.regions(by="colour")]
    assert by_colour == [("blue", 1, 0), ("green", 1, 1), ("red", 0, 1)]
    assert [(group.value, group.evidence) for group in engine.regions(by="sex")] == [("f", 1), ("m", 1)]


@pytest.mark.parametrize("outcome", ["pending", "t"])
def test_regions_are_counted_even_if_no_case_can_be_held_out(outcome):
    (group,) = given(REVIEWER, opened("A", outcome, colour="red")).regions(by="colour")
    assert (group.cases, group.accepted_others, group.rejected_members) == (1, 0, 0)


def test_the_commands_agree(run):
    run("replay", "clinic", "--log", "log.db")
    options = ["log.db", "--target", "flu", "--by", "scan"]
    regions = json.loads(run("regions", *options, "--json").stdout)
    rows = list(csv.DictReader(run("backtest", *options, "--csv").stdout.splitlines()))
    assert [float(row["false_rejects_rate"]) for row in rows] == [group["false_rejects"]["rate"] for group in regions]
    assert "too few to compare" in run("regions", *options).stdout
    assert "shape" in run("backtest", "log.db", "--by", "shape", status=2).stderr
