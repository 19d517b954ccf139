"""What users read of a scorecard: the card, explanations, histories and notices."""

import csv
import io
import json
import random
from datetime import datetime, timedelta
from fractions import Fraction as F
from itertools import product

import pytest
from support import NASTY, REVIEWER, given, opened

import trisect
from trisect.events import Range

ATTRIBUTES = {"colour": {}, "shape": {}, "size": {"cuts": [10, 20, 30, 40, 50]}}
COLOURS = ["red", "green", "blue"]
SHAPES = ["round", "flat"]
SIZES = [5, 15, 25, 35, 45, 55]
EVERY_CASE = [
    {"colour": colour, "shape": shape, "size": size}
    for colour, shape, size in product([*COLOURS, "rare", None], SHAPES, [*SIZES, None])
]
FIT = {"type": "fitted"}
START = datetime(2010, 1, 1)


def rows(seed, count):
    """Size matters from 30 upwards, and red matters far more when it is flat."""
    dice = random.Random(seed)
    for _ in range(count):
        row = {"colour": dice.choice(COLOURS), "shape": dice.choice(SHAPES), "size": dice.choice(SIZES)}
        chance = 0.4 if row["size"] > 30 else 0.1
        if (row["colour"], row["shape"]) == ("red", "flat"):
            chance += 0.55
        yield row | {"risk": "bad" if dice.random() < chance else "good"}


@pytest.fixture(scope="module")
def location(tmp_path_factory):
    """A log with a card, and a pending case for every combination of values."""
    path = str(tmp_path_factory.mktemp("card") / "log.db")
    with trisect.create(path, {"targets": ["bad"], "attributes": ATTRIBUTES}) as engine:
        trisect.import_table(engine, list(rows(seed=1, count=1500)), outcome="risk", target="bad")
        engine.append(REVIEWER, *(opened(f"n{number}", **values) for number, values in enumerate(EVERY_CASE)))
    return path


@pytest.fixture
def log(location):
    with trisect.connect(location, read_only=True) as engine:
        yield engine


def meets(values, when):
    for attribute, wanted in when.items():
        value = values[attribute]
        if isinstance(wanted, Range):
            if value is None or value not in wanted:
                return False
        elif value != wanted:
            return False
    return True


def added_up(card, values):
    """A case's total, as a person would find it from the card."""
    met = [term for term in card.terms if term.kind != "other" and meets(values, term.when)]
    with_a_line = {term.attributes for term in met}
    others = [term for term in card.terms if term.kind == "other" and term.attributes not in with_a_line]
    return sum(term.points for term in met + others)


def decision_at(cutoffs, total):
    if cutoffs.always:
        return cutoffs.always
    if cutoffs.accept_from is not None and total >= cutoffs.accept_from:
        return "accept"
    if cutoffs.reject_up_to is not None and total <= cutoffs.reject_up_to:
        return "reject"
    return "defer"


def chance_of(total):
    odds = F(21, 20) ** total
    return odds / (1 + odds)


def stance(alpha, beta):
    return {"thresholds": {"alpha": alpha, "beta": beta}}


def amended(**fields):
    return {"type": "reviewer_amended", "reviewer": "r", **fields}


def words(text):
    return " ".join(text.split())


# The card


def test_adding_up_the_card_gives_every_decision(log):
    card = log.scorecard()
    assert any(term.kind == "pair" for term in card.terms)
    assert (card.precedents, card.members) == (1500, log.regions().members)
    decisions = set()
    for values in EVERY_CASE:
        rule = log.classify(values)
        total = added_up(card, values)
        assert rule.points == total
        assert rule.probability == chance_of(total)
        assert rule.decision == decision_at(card.cutoffs, total)
        decisions.add(rule.decision)
    assert len(decisions) == 3


def test_neighbouring_bins_with_equal_points_are_one_term():
    """No case lies between 10 and 50, so the bins there cannot differ."""
    cases = [opened(f"c{n}", "t" if n % 5 < 1 + 3 * (n % 2) else "outside", size=5 + 50 * (n % 2)) for n in range(100)]
    engine = given(*cases, FIT, estimator="scorecard", attributes={"size": ATTRIBUTES["size"]})
    conditions = [term.condition for term in engine.scorecard().terms]
    assert conditions == ["base", "size < 50", "size ≥ 50", "size is missing"]


@pytest.mark.parametrize(
    ("alpha", "beta"),
    [
        *((0.6, 0.3), (0.5, 0.5), (0.51, 0.505), ("21/41", "20/41"), (0.999999, 0.000001)),
        *((1, 0.3), (0.6, 0), (1, 0), (1, 1), (0, 0)),
    ],
)
def test_cutoffs_and_distances_are_exact(log, alpha, beta):
    supposed = log.what_if(amended(**stance(alpha, beta)))
    thresholds = trisect.Cutoffs(F(str(alpha)), F(str(beta)))
    expected = {total: thresholds.decide(chance_of(total)) for total in range(-400, 400)}
    cutoffs = supposed.scorecard().cutoffs
    assert {total: decision_at(cutoffs, total) for total in expected} == expected

    for case in ("n0", "n11", "n20"):
        explanation = supposed.explain(case)
        distances = {}
        for move in sorted((total - explanation.points for total in expected), key=abs):
            distances.setdefault(expected[explanation.points + move], move)
        del distances[explanation.decision]
        assert explanation.distances == distances


def test_an_empty_panel_defers_whatever_the_points(log):
    supposed = log.what_if({"type": "reviewer_left", "reviewer": "r"})
    assert supposed.scorecard().cutoffs.always == "defer"
    assert "The panel is empty" in supposed.scorecard().notices[0]
    assert supposed.explain("n0").distances == {}


@pytest.mark.parametrize("policy", ["conservative", "risky", "weighted", {"alpha": "min", "beta": "max"}])
def test_the_first_exception_that_a_case_meets_gives_its_cutoffs(log, policy):
    conditions = {
        "colour = red": {"colour": "red"},
        "colour = blue": {"colour": "blue"},
        "size ≥ 30": {"size": Range(at_least=30)},
    }
    red, blue, large = ({"where": where} for where in conditions.values())
    second = {"type": "reviewer_joined", "reviewer": "s", **stance(0.7, 0.2)}
    supposed = log.what_if(
        {"type": "configured", "policy": policy},
        amended(exceptions=[red | stance(0.2, 0.1), large | stance(0.9, 0.5)]),
        second | {"exceptions": [blue | stance(0.3, 0.05), red | stance(0.4, 0.4)]},
    )
    card = supposed.scorecard()
    assert [exception.condition for exception in card.exceptions] == [
        "colour = red",
        "size ≥ 30 and colour = blue",
        "size ≥ 30",
        "colour = blue",
    ]
    for values in EVERY_CASE:
        met = [
            exception
            for exception in card.exceptions
            if all(meets(values, conditions[part]) for part in exception.condition.split(" and "))
        ]
        cutoffs = next(iter(met), card.cutoffs)
        assert supposed.classify(values).decision == decision_at(cutoffs, added_up(card, values))


def test_an_assessment_takes_the_place_of_points(log):
    supposed = log.what_if({"type": "assessed", "where": {"colour": "red"}, "probability": 0.99})
    (assessed,) = supposed.scorecard().assessments
    assert (assessed.condition, assessed.probability) == ("colour = red", F(99, 100))
    explanation = supposed.explain("n0")
    assert (explanation.points, explanation.terms) == (None, ())
    assert "assessed from outside" in str(explanation)


def test_the_command_gives_the_same_card_in_each_form(run, log, location):
    card = log.scorecard()
    shown = words(run("scorecard", location).stdout)
    assert shown.startswith("Scorecard for risk = bad")
    assert "accept at 9 points or more, reject at -18 points or fewer and otherwise defer" in shown
    assert all(f"{term.points:+} {term.condition}" in shown for term in card.terms if term.points)
    assert json.loads(run("scorecard", location, "--json").stdout) == card.to_dict()
    records = csv.DictReader(io.StringIO(run("scorecard", location, "--csv").stdout))
    expected = [(term.kind, term.points) for term in card.terms] + [("accept_from", 9), ("reject_up_to", -18)]
    assert [(record["kind"], int(record["points"])) for record in records] == expected
    assert "no scorecard for risk = bad at position 20" in run("scorecard", location, "--as-of", 20, status=2).stderr


def test_a_log_on_another_estimator_is_told_how_to_adopt_one(run):
    trisect.import_table("log.db", list(rows(seed=2, count=200)), outcome="risk", target="bad", estimator="ratio")
    way_out = "{type: configured, estimator: scorecard}"
    assert way_out in run("scorecard", "log.db", status=2).stderr
    run("append", "log.db", input=way_out)
    run("scorecard", "log.db")


def test_a_rare_target_does_not_hide_the_others_and_users_text_stays_text(run):
    table = [row | {"colour": NASTY if row["colour"] == "red" else "plain"} for row in rows(seed=2, count=200)]
    table[0]["risk"] = "odd"
    trisect.import_table("log.db", table, outcome="risk", losses=(2, 1, 8))
    result = run("scorecard", "log.db")
    assert result.stdout.count("Scorecard for") == 2
    assert "no scorecard for risk = odd" in result.stderr
    assert "alert(1)" in result.stdout
    assert "\x1b" not in result.stdout
    records = csv.DictReader(io.StringIO(run("scorecard", "log.db", "--csv").stdout))
    assert {record["value"][:2] for record in records if "alert" in record["value"]} == {"'="}


# Explanations


def test_the_terms_add_up_and_the_reasons_push_towards_the_decision(log):
    for number in range(len(EVERY_CASE)):
        explanation = log.explain(f"n{number}")
        assert sum(term.points for term in explanation.terms) == explanation.points
        signs = {"accept": {1}, "defer": {1, -1}, "reject": {-1}}[explanation.decision]
        pushing = [term for term in explanation.terms[1:] if term.points and term.points / abs(term.points) in signs]
        strongest = sorted(pushing, key=lambda term: -abs(term.points))[:4]
        assert len(explanation.reasons) == max(1, len(strongest))
        for reason, term in zip(explanation.reasons, strongest, strict=False):
            assert all(f"{name} is " in reason for name in term.attributes)
            assert f"{term.condition} {'adds' if term.points > 0 else 'takes off'} {abs(term.points)} " in str(
                explanation
            )


def test_single_changes_of_value_are_all_found_and_true(log):
    supposed = log.what_if(amended(exceptions=[{"where": {"colour": "blue"}, **stance(0.3, 0.05)}]))
    choices = {"colour": COLOURS, "shape": SHAPES, "size": SIZES}
    found = 0
    for number, values in enumerate(EVERY_CASE):
        explanation = supposed.explain(f"n{number}")
        possible = {
            (attribute, supposed.classify(values | {attribute: value}).decision)
            for attribute in choices
            for value in choices[attribute]
        }
        expected = {(attribute, decision) for attribute, decision in possible if decision != explanation.decision}
        assert {(change.attribute, change.decision) for change in explanation.value_changes} == expected
        for change in explanation.value_changes:
            for value in choices[change.attribute]:
                if meets({change.attribute: value}, {change.attribute: change.value}):
                    rule = supposed.classify(values | {change.attribute: value})
                    assert (rule.decision, rule.points) == (change.decision, change.points)
                    found += 1
    assert found > len(EVERY_CASE)


def test_nothing_speaks_of_a_blocks_own_counts(run, log, location):
    assert log.decide("1").basis == "a scorecard learnt from 1,500 precedents"
    assert "whose outcome counts" not in str(log.explain("1"))
    assert "Block" not in run("explain", location, "1").stdout
    assert "in the evidence" not in run("rules", location).stdout
    header = run("cases", location, "--limit", 1).stdout.splitlines()[0]
    assert header.split() == ["case", "decision", "probability", "points", "outcome", "block"]


@pytest.mark.parametrize("estimator", ["scorecard", "ratio", "blended", "naive-bayes"])
def test_sentences_name_the_outcomes_column_and_say_what_a_decision_means(run, estimator):
    table = [{"priors": n % 2, "recid": int(n % 2 == 1 and n % 10 != 1)} for n in range(100)]
    trisect.import_table("log.db", table, outcome="recid", target="1", losses=(3, 1, 3), estimator=estimator)
    with trisect.connect("log.db") as engine:
        cleared = engine.explain("1")
        flagged = engine.explain("2")
        relabelled = engine.what_if({"type": "configured", "labels": {"reject": "release"}}).explain("1")
    assert cleared.sentences[0] == "Case 1 is treated as not having the outcome recid = 1 (reject that outcome)."
    assert flagged.sentences[0] == "Case 2 is treated as having the outcome recid = 1 (accept that outcome)."
    assert relabelled.sentences[0] == "The decision on 1 is release: it is treated as not having the outcome recid = 1."
    assert " in 1" not in str(flagged)
    for command in ("regions", "rules", "backtest"):
        assert run(command, "log.db").stdout.startswith("Target recid = 1")


# Histories


def day(number):
    return START + timedelta(days=number)


def settled_at_once(first, count, bad_colour):
    """Cases that open on consecutive days, and get their outcomes the same day. Nine in ten go by their colour."""
    for n in range(first, first + count):
        colour = COLOURS[n % 2]
        is_member = (colour == bad_colour) != (n % 20 < 2)
        yield opened(f"c{n}", at=day(n), colour=colour)
        yield {"type": "migrated_in" if is_member else "migrated_out", "case": f"c{n}", "at": day(n)}


@pytest.fixture(scope="module")
def reversal():
    """The colour that goes bad changes, so that the card stands down and later resumes."""
    reviewer = REVIEWER | stance(0.55, 0.45)
    watched = opened("watched", at=day(0), colour="red")
    before = settled_at_once(0, 600, bad_colour="red")
    after = settled_at_once(600, 1500, bad_colour="green")
    return given(reviewer, watched, *before, *after, estimator="scorecard", attributes={"colour": {}})


def test_a_history_says_which_points_a_fit_moved(reversal):
    entries = [entry for entry in reversal.history("watched") if entry.moves]
    assert entries
    for entry in entries:
        old = reversal.as_of(entry.event_position - 1).explain("watched")
        new = reversal.as_of(entry.position).explain("watched")
        pairs = zip(old.terms, new.terms, strict=True)
        expected = {(was.condition, was.points, now.points) for was, now in pairs if was.points != now.points}
        assert {(move.condition, move.before, move.after) for move in entry.moves} == expected
        assert entry.points == new.points
        assert f"points go from {old.points} to {new.points}" in entry.what


def test_a_revision_is_not_put_down_to_the_fit_that_it_brings():
    cases = [opened(f"c{n}", "t" if n % 2 != (n < 4) else "outside", colour=COLOURS[n % 2]) for n in range(40)]
    unchanged = [{"type": "revised", "case": "c4", "values": {"colour": COLOURS[n]}} for n in (1, 0, 1)]
    engine = given(REVIEWER, *cases, FIT, *unchanged, estimator="scorecard", attributes={"colour": {}})
    engine.append({"type": "revised", "case": "c4", "values": {"colour": COLOURS[0]}})
    entry = engine.history("c4")[-1]
    assert (entry.before, entry.decision) == ("accept", "reject")
    assert "refitted" in entry.what
    assert entry.moves == ()


def test_a_fit_in_a_history_leaves_its_card_out():
    table = list(rows(seed=2, count=200))
    engine = given(REVIEWER, estimator="scorecard", targets=["bad"], attributes=ATTRIBUTES)
    trisect.import_table(engine, table, outcome="risk", target="bad")
    entry = engine.history(engine.cases(decision="reject")[0].case)[-1]
    assert entry.to_dict()["event"]["precedents"]["used"] == 200
    assert "scorecards" not in entry.to_dict()["event"]
    assert "scorecards" not in repr(entry)


# Notices


def said(view, case, phrase):
    """Whether the regions, an explanation and the card (or the lack of one) all say this. They must agree."""
    try:
        of_the_card = view.scorecard().notices
    except trisect.InvalidInput as error:
        of_the_card = [str(error)]
    answers = {
        phrase in " ".join(notices) for notices in (view.regions().notices, view.explain(case).notices, of_the_card)
    }
    (answer,) = answers
    return answer


def on_a_scorecard(*events, **model):
    return given(REVIEWER, *events, **{"estimator": "scorecard", "attributes": {"colour": {}}} | model)


def test_unsettled_outcomes_and_each_way_out():
    waiting = [opened(f"w{n}", at=day(60), colour="red") for n in range(60)]
    quick = [{"type": "migrated_out", "case": f"w{n}", "at": day(65)} for n in range(30)]
    engine = on_a_scorecard(*settled_at_once(0, 30, "red"), *waiting, *quick, FIT)
    assert said(engine, "c0", "as unsettled")

    recorded = [{"type": "migrated_in", "case": f"w{n}", "at": day(66)} for n in range(30, 60)]
    withdrawn = [{"type": "withdrawn", "case": f"w{n}", "at": day(66)} for n in range(30, 60)]
    for way_out in ([*recorded, FIT], [*withdrawn, FIT], [{"type": "configured", "settled": 0.4}]):
        assert not said(engine.what_if(*way_out), "c0", "as unsettled")


def test_outcomes_before_the_decision_point():
    engine = on_a_scorecard(*settled_at_once(0, 40, "red"), FIT, decide_at="2h")
    assert said(engine, "c0", "left out 40 cases whose outcome came before the decision point, 2h after")
    assert not said(engine.what_if({"type": "configured", "decide_at": "0s"}), "c0", "decision point")


def test_outcomes_that_wait_for_the_horizon():
    engine = on_a_scorecard(*settled_at_once(0, 40, "red"), horizon="100d")
    assert said(engine, "c0", "wait for the horizon")
    engine.append({"type": "clock_advanced", "at": day(130)})
    assert engine.scorecard().precedents < 40
    assert not said(engine, "c0", "wait for the horizon")


def test_the_horizon_is_not_blamed_when_no_case_waits_for_it():
    engine = on_a_scorecard(*settled_at_once(0, 6, "red"), {"type": "clock_advanced", "at": day(200)}, horizon="100d")
    assert "too little evidence" in engine.regions().notices[0]
    assert not said(engine, "c0", "horizon")


@pytest.mark.parametrize("estimator", ["scorecard", "ratio"])
def test_cases_that_stay_pending_after_an_intervention(estimator):
    refused = {"type": "acted", "case": "A", "decision": "accept", "at": day(0)}
    later = {"type": "clock_advanced", "at": day(20)}
    engine = on_a_scorecard(opened("A", at=day(0)), refused, later, horizon="10d", estimator=estimator)
    assert "Still pending past the horizon: 1 case" in " ".join(engine.regions().notices)
    assert "Still pending past the horizon: 1 case" in " ".join(engine.explain("A").notices)
    assert "stays pending" in str(engine.explain("A"))
    engine.append({"type": "migrated_out", "case": "A", "at": day(21)})
    assert "pending" not in " ".join(engine.regions().notices) + str(engine.explain("A"))


def test_standing_down_and_resuming(reversal):
    history = reversal.history("watched")
    stood_down = next(entry for entry in history if entry.standing_down)
    assert "stands down" in stood_down.what
    then = reversal.as_of(stood_down.position)
    assert said(then, "watched", "is standing down")
    explanation = then.explain("watched")
    assert (explanation.decision, explanation.probability) == ("defer", None)
    assert explanation.points == added_up(then.scorecard(), {"colour": "red"})
    assert "standing down" in explanation.sentences[1]
    assert (explanation.distances, explanation.value_changes) == ({}, ())

    assert "resumes" in history[history.index(stood_down) + 1].what
    assert not said(reversal, "watched", "is standing down")


def test_newer_precedents_weighing_more():
    before = [opened(f"a{n}", "t" if n % 2 else "outside", day(n / 10), colour=COLOURS[n % 2]) for n in range(1500)]
    after = [
        opened(f"b{n}", "outside" if n % 2 else "t", day(150 + n / 10), colour=COLOURS[n % 2]) for n in range(1500)
    ]
    engine = on_a_scorecard(*before, *after, FIT)
    assert said(engine, "a0", f"halving every {engine.scorecard().half_life:,}")


def test_an_attribute_that_was_rarely_known_and_each_way_out():
    events = []
    for n in range(40):
        tested = {"type": "revised", "case": f"c{n}", "values": {"test": n % 2}, "at": day(n) + timedelta(hours=1)}
        outcome = {"type": "migrated_in" if n % 2 else "migrated_out", "case": f"c{n}", "at": day(n + 0.5)}
        events += [opened(f"c{n}", at=day(n), colour="red"), tested, outcome]
    engine = on_a_scorecard(*events, FIT, attributes={"colour": {}, "test": {}})
    assert said(engine, "c0", '"test", for none of 40 precedents')
    for change in ({"decide_at": "2h"}, {"use": ["colour"]}):
        assert not said(engine.what_if({"type": "configured", **change}), "c0", "Rarely known")


def test_a_number_that_lacks_cuts_is_said_after_the_decision(run):
    table = [{"size": n, "risk": "bad" if n < 20 else "good"} for n in range(40)]
    summary = trisect.import_table("log.db", table, outcome="risk", target="bad", losses=(2, 1, 8), categorical=True)
    phrase = 'no cuts, whose order the scorecard cannot see: "size"'
    assert phrase in " ".join(summary.regions[0].notices)
    for command in (["regions"], ["explain", "1"], ["scorecard"]):
        result = run(command[0], "log.db", *command[1:])
        assert phrase in result.stderr
        assert phrase not in result.stdout
    run("append", "log.db", input="{type: configured, attributes: {size: {cuts: [10, 20]}}}")
    assert run("regions", "log.db").stderr == ""
