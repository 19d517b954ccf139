"""A scorecard learns only what was knowable: each rule exactly, and all of them together against the naive model.

To see which values a fit learnt from, its card is compared with that of a log which was handed just those values.
"""

import itertools
import random
import shutil
from collections import Counter
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from math import sqrt
from statistics import mean, stdev
from typing import get_args

import naive
import pytest
from naive import Naive, Precedent
from stories import accepted
from support import MODEL, REVIEWER, ROOT, cards, given, opened, precedent_counts, scorecard_fits, split, table

import trisect
from trisect.events.estimator import EstimatorName

START = datetime(2020, 1, 1, tzinfo=UTC)
SECOND = timedelta(seconds=1)
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
FIT = {"type": "fitted"}


def scored(*events, **model):
    return given(REVIEWER, *events, estimator="scorecard", **model)


def revised(case, at, **values):
    return {"type": "revised", "case": case, "values": values, "at": at}


def resolved(case, outcome, at):
    return {"type": "migrated_out" if outcome == "outside" else "migrated_in", "case": case, "at": at}


def acted(case, decision, at):
    return {"type": "acted", "case": case, "decision": decision, "note": "A reason.", "at": at}


def clock(at):
    return {"type": "clock_advanced", "at": at}


def new_cards(engine):
    (by_target,) = cards(engine.append(FIT).steps).values()
    return by_target


def new_counts(engine):
    """What a new fit uses, holds back as unsettled, and leaves out as too soon."""
    (counts,) = precedent_counts(engine.append(FIT).steps).values()
    return counts["used"], counts["unsettled"], counts["too_soon"]


def cards_after_one_fit(openings, **model):
    """The scorecard is adopted last, so that no time goes on earlier fits."""
    engine = given(*openings, **model)
    (by_target,) = cards(engine.append({"type": "configured", "estimator": "scorecard"}).steps).values()
    assert by_target
    return by_target


def cards_learnt_from(precedents, **model):
    openings = [opened(f"c{number}", outcome, START, **values) for number, (values, outcome) in enumerate(precedents)]
    return cards_after_one_fit(openings, **model)


# The decision point

OUTCOMES = {f"c{number}": "t" if number % 3 == 0 else "outside" for number in range(45)}
BIG_IF_MEMBER = {"t": 25, "outside": 5}
SMALL_IF_MEMBER = {"t": 5, "outside": 25}


def each_opens(sizes, **others):
    return [opened(case, at=START, size=sizes[outcome], **others) for case, outcome in OUTCOMES.items()]


def each_is_revised(sizes, age, **fields):
    return [revised(case, START + age, size=sizes[outcome]) | fields for case, outcome in OUTCOMES.items()]


def each_is_resolved(age):
    return [resolved(case, outcome, START + age) for case, outcome in OUTCOMES.items()]


def cards_for(sizes, **others):
    return cards_learnt_from([Precedent({"size": sizes[outcome], **others}, outcome) for outcome in OUTCOMES.values()])


def test_a_value_that_the_outcome_reverses_is_learnt_as_it_was_and_decided_as_it_is():
    engine = scored(*each_opens(BIG_IF_MEMBER), *each_is_revised(SMALL_IF_MEMBER, HOUR), *each_is_resolved(DAY))
    assert new_cards(engine) == cards_for(BIG_IF_MEMBER)
    assert engine.classify({"size": 25}).decision == "accept"
    assert engine.classify({"size": 5}).decision == "reject"
    assert engine.decide("c0").outcome == "t"
    assert engine.decide("c0").decision == "reject"


@pytest.mark.parametrize(("age", "learnt"), [(2 * HOUR, SMALL_IF_MEMBER), (2 * HOUR + SECOND, BIG_IF_MEMBER)])
def test_a_value_counts_if_it_is_dated_up_to_the_decision_point(age, learnt):
    revisions = each_is_revised(SMALL_IF_MEMBER, age)
    engine = scored(*each_opens(BIG_IF_MEMBER), *revisions, *each_is_resolved(DAY), decide_at="2h")
    assert new_cards(engine) == cards_for(learnt)


def test_moving_the_decision_point_learns_the_past_again():
    engine = scored(*each_opens(BIG_IF_MEMBER), *each_is_revised(SMALL_IF_MEMBER, HOUR), *each_is_resolved(DAY))
    for age, learnt in (("1h", SMALL_IF_MEMBER), ("0h", BIG_IF_MEMBER)):
        engine.append({"type": "configured", "decide_at": age})
        assert new_cards(engine) == cards_for(learnt)


def test_values_that_come_with_the_outcome_or_after_it_are_not_learnt_even_at_the_same_moment():
    migrations = [migration | {"values": {"colour": migration["type"]}} for migration in each_is_resolved(0 * DAY)]
    engine = scored(*each_opens(BIG_IF_MEMBER), *migrations, *each_is_revised(SMALL_IF_MEMBER, 0 * DAY))
    assert new_cards(engine) == cards_for(BIG_IF_MEMBER)


def test_a_correction_mends_the_values_that_it_names_and_no_others():
    repainted = [revised(case, START + HOUR, colour=outcome) for case, outcome in OUTCOMES.items()]
    engine = scored(*each_opens(BIG_IF_MEMBER, colour="red"), *repainted, *each_is_resolved(DAY))
    assert new_cards(engine) == cards_for(BIG_IF_MEMBER, colour="red")
    engine.append(*each_is_revised(SMALL_IF_MEMBER, 30 * DAY, corrects=True))
    assert new_cards(engine) == cards_for(SMALL_IF_MEMBER, colour="red")


def test_a_case_that_opens_with_its_outcome_is_learnt_by_its_latest_values():
    openings = [opening | {"outcome": OUTCOMES[opening["case"]]} for opening in each_opens(BIG_IF_MEMBER)]
    engine = scored(*openings, *each_is_revised(SMALL_IF_MEMBER, 30 * DAY), decide_at="2h")
    assert new_cards(engine) == cards_for(SMALL_IF_MEMBER)


def test_a_reopened_case_is_learnt_from_its_last_opening():
    engine = scored(*each_opens(BIG_IF_MEMBER, colour="red"), *each_is_resolved(DAY), FIT)
    engine.append(*({"type": "withdrawn", "case": case, "at": START + DAY} for case in OUTCOMES))
    assert new_counts(engine) == (0, 0, 0)
    engine.append(*(opening | {"at": START + 2 * DAY} for opening in each_opens(SMALL_IF_MEMBER)))
    engine.append(*each_is_resolved(3 * DAY))
    assert new_cards(engine) == cards_for(SMALL_IF_MEMBER)


@pytest.mark.parametrize(("age", "counts"), [(2 * HOUR, (45, 0, 0)), (2 * HOUR - SECOND, (0, 0, 45))])
def test_a_case_whose_outcome_came_before_its_decision_point_is_no_precedent(age, counts):
    engine = scored(*each_opens(BIG_IF_MEMBER), *each_is_resolved(age), decide_at="2h")
    assert new_counts(engine) == counts
    engine.append(resolved("c0", "outside", START + DAY))  # It is the first outcome that was too soon.
    assert new_counts(engine) == counts


# Settled cohorts


def intake(name, at, count=50):
    return [opened(f"{name}{number}", at=at) for number in range(count)]


def results(name, numbers, at):
    return [resolved(f"{name}{number}", "t" if number % 2 else "outside", at) for number in numbers]


@pytest.mark.parametrize(("model", "needed"), [({}, 45), ({"settled": 0.7}, 35), ({"settled": 1}, 50)])
def test_quick_outcomes_are_held_back_until_their_cohort_settles(model, needed):
    engine = scored(*intake("c", START), *results("c", range(needed - 1), START + 5 * DAY), **model)
    assert new_counts(engine) == (0, needed - 1, 0)
    assert engine.decide("c0").probability is None
    assert engine.regions().evidence == needed - 1

    engine.append(*results("c", [needed - 1], START + 5 * DAY))
    assert new_counts(engine) == (needed, 0, 0)
    assert engine.decide("c0").probability is not None


def test_an_unsettled_cohort_holds_back_only_its_own_outcomes():
    later = START + 30 * DAY
    old = [*intake("old", START), *results("old", range(50), START + 5 * DAY)]
    new = [*intake("new", later), *results("new", range(20), later + DAY)]
    engine = scored(*old, *new, opened("known", "t", later))
    assert new_counts(engine) == (51, 20, 0)


@pytest.mark.parametrize(("known", "patience"), [(40, 10 * DAY), (39, 100 * DAY)])
def test_a_case_that_has_waited_very_long_holds_nobody_back(known, patience):
    """That is twice as long as outcomes take; or twenty times, if over a third of the old cases are pending."""
    engine = scored(*intake("c", START, count=60), *results("c", range(known), START + 5 * DAY))
    engine.append(clock(START + patience - SECOND))
    assert new_counts(engine) == (0, known, 0)
    engine.append(clock(START + patience))
    assert new_counts(engine) == (known, 0, 0)


def test_one_very_slow_outcome_in_hundreds_does_not_prolong_the_wait():
    quick = results("c", range(200), START + 5 * DAY)
    engine = scored(*intake("c", START, count=300), *quick, *results("c", [200], START + 100 * DAY))
    assert new_counts(engine) == (201, 0, 0)


def test_a_horizon_takes_the_place_of_cohorts():
    """Twenty refused cases stay pending for ever, which would otherwise hold back the other thirty."""
    refusals = [acted(f"c{number}", "accept", START) for number in range(30, 50)]
    engine = scored(*intake("c", START), *refusals, *results("c", range(30), START + 9 * DAY), horizon="10d")
    assert new_counts(engine) == (0, 0, 0)
    engine.append(clock(START + 11 * DAY))
    assert new_counts(engine) == (30, 0, 0)


# Silence after an intervention

ACTIONS = {
    "refused": ["accept"],
    "lent": ["reject"],
    "reviewed": ["defer"],
    "untouched": [],
    "lent after all": ["accept", "reject"],
    "refused after all": ["reject", "accept"],
}


def after_the_horizon(**model):
    events = []
    for case, decisions in ACTIONS.items():
        events.append(opened(case, at=START))
        events.extend(acted(case, decision, START) for decision in decisions)
    return given(REVIEWER | {"tag": "panel"}, *events, clock(START + 11 * DAY), horizon="10d", **model)


def still_pending(view):
    return {row.case for row in view.cases(outcome="pending")}


@pytest.mark.parametrize("estimator", [kind for kind in get_args(EstimatorName) if kind != "given"])
def test_silence_after_an_intervention_is_no_evidence_but_a_stated_outcome_is(estimator):
    engine = after_the_horizon(estimator=estimator)
    assert still_pending(engine) == {"refused", "refused after all"}
    assert engine.regions().evidence == 4

    engine.append(resolved("refused", "t", START + 20 * DAY))
    assert engine.decide("refused").evidence
    assert engine.regions().evidence == 5


@pytest.mark.parametrize(
    ("decisions", "pending"), [([], set()), (["defer", "reject"], {"lent", "reviewed", "lent after all"})]
)
def test_the_model_says_which_decisions_are_interventions(decisions, pending):
    assert still_pending(after_the_horizon(unobserved_after=decisions)) == pending


def test_an_action_before_a_case_was_reopened_is_no_intervention():
    withdrawal = {"type": "withdrawn", "case": "A", "at": START}
    events = [opened("A", at=START), acted("A", "accept", START), withdrawal, opened("A", at=START)]
    engine = given(*events, clock(START + 11 * DAY), horizon="10d")
    assert engine.decide("A").outcome == "outside"


def test_in_a_format_1_log_silence_is_evidence_until_the_model_says_otherwise(tmp_path):
    path = shutil.copy(ROOT / "tests" / "golden" / "blended-horizon.db", tmp_path)

    def outcome_after_silence(case, at):
        action = acted(case, "accept", at) | {"target": engine.model.first_target}
        engine.append(opened(case, at=at), action, clock(at + engine.model.horizon + DAY))
        return engine.decide(case, engine.model.first_target).outcome

    with trisect.connect(path) as engine:
        assert outcome_after_silence("first", datetime(2023, 1, 1, tzinfo=UTC)) == "outside"
        engine.append({"type": "configured", "estimator": "scorecard"})
        assert outcome_after_silence("second", datetime(2024, 1, 1, tzinfo=UTC)) == "outside"
        engine.append({"type": "configured", "unobserved_after": ["accept"]})
        assert outcome_after_silence("third", datetime(2025, 1, 1, tzinfo=UTC)) == "pending"


def test_erasing_a_refused_case_does_not_turn_its_silence_into_evidence(tmp_path):
    """The erasure destroys the action, which was the reason."""
    engine = after_the_horizon()
    before = engine.position
    token = engine.erase("refused").token
    engine.rebuild()
    engine.export(tmp_path / "log.jsonl")
    for view in (engine, trisect.restore(":memory:", tmp_path / "log.jsonl")):
        assert still_pending(view.as_of(before)) == {token, "refused after all"}
        assert view.as_of(before).regions().evidence == 4
        assert view.verify().ok


def test_a_what_if_does_not_turn_an_erased_cases_silence_into_evidence():
    engine = after_the_horizon()
    before = engine.position
    token = engine.erase("refused").token
    assert still_pending(engine.as_of(before).what_if(without="panel")) == {token, "refused after all"}


# Recency


def cases_in_turn(seed, risks_of_red, each):
    """One an hour, so many at each risk in turn. Blue has the opposite risk. Each opens with its outcome."""
    chance = random.Random(seed)
    openings = []
    for risk_of_red in risks_of_red:
        for _ in range(each):
            colour = chance.choice(["red", "blue"])
            risk = risk_of_red if colour == "red" else 1 - risk_of_red
            outcome = "t" if chance.random() < risk else "outside"
            openings.append(opened(f"c{len(openings)}", outcome, START + len(openings) * HOUR, colour=colour))
    return openings


def chance_of_red(card):
    return naive.scorecard(card, naive.Model(MODEL), {"colour": "red"})


def test_on_drifting_data_each_precedent_weighs_half_as_much_as_the_one_a_half_life_later():
    openings = cases_in_turn(seed=0, risks_of_red=[0.9, 0.2], each=1500)
    card = cards_after_one_fit(openings)["t"]
    assert card["half_life"] == 1000

    weights = {"t": 0, "outside": 0}
    for age, opening in enumerate(reversed(openings)):
        if opening["values"]["colour"] == "red":
            weights[opening["outcome"]] += 0.5 ** (age / 1000)
    weighted_share = weights["t"] / sum(weights.values())
    assert weighted_share < 0.4  # With equal weights it is about 0.55.
    assert float(chance_of_red(card)) == pytest.approx(weighted_share, abs=0.02)


def test_precedents_of_one_date_weigh_the_same_in_whatever_order_they_came():
    openings = [opening | {"at": START} for opening in cases_in_turn(seed=0, risks_of_red=[0.9, 0.2], each=1500)]
    assert "half_life" not in cards_after_one_fit(openings)["t"]


@pytest.mark.parametrize("seed", range(3))
def test_on_steady_data_all_weigh_the_same(seed):
    openings = cases_in_turn(seed, risks_of_red=[0.8], each=3000)
    card = cards_after_one_fit(openings)["t"]
    assert "half_life" not in card
    share = mean(opening["outcome"] == "t" for opening in openings if opening["values"]["colour"] == "red")
    assert float(chance_of_red(card)) == pytest.approx(share, abs=0.01)


# Standing down

LOSSES = {"accept": 4, "defer": 1, "reject": 5}
PANELS = {
    "losses": {"losses": LOSSES},
    "only thresholds, which imply the same losses": {"thresholds": {"alpha": 0.75, "beta": 0.2}},
}


def loss(card, opening):
    """What the card's points would have cost on this case, even if it was standing down."""
    scoring = {field: value for field, value in card.items() if field != "standing_down"}
    decision = naive.vote({"losses": LOSSES}, naive.scorecard(scoring, naive.Model(MODEL), opening["values"]))
    right_decision = "reject" if opening["outcome"] == "outside" else "accept"
    return 0 if decision == right_decision else LOSSES[decision]


def expected_standing_down(losses):
    """Given the loss on each case so far, or None where there was no card. Deferring costs 1."""
    latest = [loss for loss in losses[-500:] if loss is not None]
    if len(latest) < 30 or mean(latest) - 1 <= 2 * stdev(latest) / sqrt(len(latest)):
        return None
    return len(latest), round(Fraction(sum(latest), len(latest)), 2)


def recorded_standing_down(card):
    if "standing_down" not in card:
        return None
    return card["standing_down"]["cases"], Fraction(card["standing_down"]["cost"])


@pytest.mark.slow
@pytest.mark.parametrize("panel", PANELS)
def test_when_the_world_flips_everything_defers_until_the_scorecard_has_caught_up(panel):
    reviewer = {"type": "reviewer_joined", "reviewer": "r", **PANELS[panel]}
    openings = cases_in_turn(seed=0, risks_of_red=[0.98] * 5 + [0.02] * 9, each=150)
    engine = given(reviewer, estimator="scorecard")
    steps = engine.append(*openings).steps
    recorded = cards(steps)

    card = None
    losses = []
    is_down = {}
    for opening, step in zip(openings, steps, strict=True):
        losses.append(loss(card, opening) if card else None)
        if recorded.get(step.position):
            card = recorded[step.position]["t"]
            by_this_card = [loss(card, latest) for latest in openings[: len(losses)][-500:]]
            expected = expected_standing_down(losses) or expected_standing_down(by_this_card)
            assert recorded_standing_down(card) == expected
            is_down[step.position] = "standing_down" in card

    phases = [list(positions) for _, positions in itertools.groupby(is_down, is_down.get)]
    before, down, recovered = phases
    assert engine.as_of(before[-1]).classify({"colour": "blue"}).probability is not None
    for position in down:
        then = engine.as_of(position)
        assert split(then) == (0, then.regions().cases, 0)
        assert then.classify({"colour": "blue"}).probability is None
    assert engine.as_of(recovered[0]).classify({"colour": "blue"}).probability is not None
    assert engine.classify({"colour": "blue"}).decision == "accept"


def test_standing_down_goes_by_the_card_and_the_values_of_the_decision_point():
    """Every case was decided wrongly, though corrections have since made each look rightly decided."""
    earlier = cases_in_turn(seed=0, risks_of_red=[1], each=40)
    at = START + 10 * DAY
    later = range(200)
    engine = scored(*earlier, FIT, *(opened(f"later{number}", at=at, colour="red") for number in later))
    assert engine.decide("later0").decision == "accept"
    engine.append(*(revised(f"later{number}", at + DAY, colour="blue") | {"corrects": True} for number in later))
    assert engine.decide("later0").decision == "reject"
    engine.append(*(resolved(f"later{number}", "outside", at + 2 * DAY) for number in later))
    assert "standing_down" in new_cards(engine)["t"]


def test_a_card_stands_down_if_outcomes_that_are_held_back_already_show_it_to_be_wrong():
    """No card scored the later cases, for there was none when they opened."""
    earlier = cases_in_turn(seed=0, risks_of_red=[1], each=40)
    at = START + 10 * DAY
    later = [opened(f"later{number}", at=at, colour="red") for number in range(400)]
    outcomes = [resolved(f"later{number}", "outside", at + DAY) for number in range(200)]
    engine = given(REVIEWER, *earlier, *later, *outcomes, {"type": "configured", "estimator": "scorecard"})
    assert new_counts(engine) == (40, 200, 0)
    assert split(engine) == (0, 440, 0)
    assert recorded_standing_down(new_cards(engine)["t"]) == (240, round(Fraction(200, 240) / Fraction(4, 10), 2))


# Backtests


def test_a_backtest_scores_each_case_as_it_was_decided_at_its_decision_point():
    """A case's colour is found out after an hour, and painted over after the decision."""
    engine = scored(decide_at="2h")
    decided = Counter()
    for number, known in enumerate(cases_in_turn(seed=0, risks_of_red=[0.8], each=120)):
        case = known["case"]
        at = START + number * DAY
        engine.append(opened(case, at=at), revised(case, at + HOUR, **known["values"]))
        decided[engine.decide(case).decision, known["outcome"]] += 1
        engine.append(revised(case, at + 3 * HOUR, colour="grey"), resolved(case, known["outcome"], at + 4 * HOUR))
    expected = {decision: (decided[decision, "t"], decided[decision, "outside"]) for decision, _ in decided}
    assert len(expected) == 3
    assert engine.backtest().outcomes == expected


# All the rules together

LONG_MODELS = [
    {},
    {"decide_at": "2d"},
    {"decide_at": "1d", "settled": 0.75, "targets": ["t", "u"]},
    {"decide_at": "2d", "horizon": "12d"},
]
LONG_CHANGES = [
    {"decide_at": "3d"},
    {"attributes": {"size": {"cuts": [5, 15, 25]}}},
    {"attributes": {"colour": {"protected": True}}},
    {"unobserved_after": ["accept", "defer"]},
]


def life(chance, case, start, targets):
    """One case's events, some of which may not apply. A member's outcome takes longer, and some never come."""

    def at(least, most):
        return start + chance.randint(least, most) * DAY

    def some_values():
        return {"colour": chance.choice(["red", "RED ", "blue", None]), "size": chance.choice([None, *range(30)])}

    def one_value():
        return dict([chance.choice(list(some_values().items()))])

    values = some_values()
    is_member = chance.random() < 0.15 + (values["size"] or 0) / 50
    outcome = chance.choice(targets) if is_member else "outside"
    migration = resolved(case, outcome, at(0, 12 if is_member else 4)) | {"values": chance.choice([{}, one_value()])}
    if is_member:
        migration["target"] = outcome
    chances = [
        (0.93, migration),
        (0.6, revised(case, at(0, 4), **one_value())),
        (0.2, revised(case, at(0, 20), **one_value()) | {"corrects": True}),
        (0.1, resolved(case, "outside", at(13, 20))),
        (0.4, acted(case, chance.choice(["accept", "defer", "reject"]), at(0, 2)) | {"target": targets[0]}),
        (0.05, {"type": "withdrawn", "case": case, "at": at(0, 20)}),
    ]
    opening = opened(case, outcome if chance.random() < 0.1 else "pending", start, **values)
    return [opening, *(event for likelihood, event in chances if chance.random() < likelihood)]


def long_history(seed):
    """A model, the events that it accepted, and their steps. Some come days late, and some ids are used again."""
    chance = random.Random(seed)
    model = MODEL | {"estimator": "scorecard"} | LONG_MODELS[seed % len(LONG_MODELS)]
    offered = [{"type": "configured", **change, "at": START + chance.randint(30, 60) * DAY} for change in LONG_CHANGES]
    for number in range(160):
        offered += life(chance, f"c{number % 150}", START + chance.randint(0, 60) * DAY, model["targets"])
    offered.sort(key=lambda event: event["at"] + chance.choice([0, 0, 0, 0, 0, 0, 0, 3]) * DAY)

    engine = trisect.create(":memory:", model)
    events = []
    steps = []
    for event in [REVIEWER, *offered]:
        if receipt := accepted(engine, event):
            events.append(event)
            steps.extend(receipt.steps)
    return engine, model, events, steps


def without_standing_down(by_target):
    return {target: card | {"standing_down": None} for target, card in by_target.items()}


@pytest.mark.parametrize("seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 16))])
def test_in_a_long_history_every_fit_learns_from_the_naive_models_precedents(seed):
    engine, model, events, steps = long_history(seed)
    expected = Naive(model).append(*events, cards=cards(steps))
    assert precedent_counts(steps) == expected.precedent_counts
    assert table(engine) == expected.table()

    fits = expected.precedent_counts.values()
    assert any(counts["too_soon"] for counts in fits)
    assert any(counts["unsettled"] for counts in fits) == ("horizon" not in model)

    declared = {"targets": model["targets"], "attributes": expected.model.attributes}
    handed_over = cards_learnt_from(expected.selection().precedents, **declared)
    assert without_standing_down(new_cards(engine)) == without_standing_down(handed_over)


@pytest.mark.parametrize("seed", [1, 3])
@pytest.mark.slow
def test_an_engine_that_is_reopened_between_fits_records_the_same_cards(seed, tmp_path):
    _, model, events, steps = long_history(seed)
    trisect.create(tmp_path / "log.db", model).close()
    reopened = []
    for start in range(0, len(events), 10):
        with trisect.connect(tmp_path / "log.db") as engine:
            reopened.extend(engine.append(*events[start : start + 10]).steps)
    assert scorecard_fits(reopened) == scorecard_fits(steps)


@pytest.mark.slow
def test_engines_that_share_a_log_record_the_same_cards_as_one_alone(new_location):
    _, model, events, steps = long_history(seed=2)
    location = new_location()
    shared = []
    with trisect.create(location, model) as one, trisect.connect(location) as two:
        writers = itertools.cycle([one, one, two])
        for start in range(0, len(events), 15):
            shared.extend(next(writers).append(*events[start : start + 15]).steps)
    assert scorecard_fits(shared) == scorecard_fits(steps)


def test_a_fit_learns_nothing_from_a_batch_that_was_refused():
    engine = scored(*each_opens(BIG_IF_MEMBER), *each_is_resolved(DAY), FIT)
    with pytest.raises(trisect.InvalidInput, match="already open"):
        engine.append(*each_is_revised(SMALL_IF_MEMBER, 2 * DAY, corrects=True), FIT, opened("c0"))
    assert new_cards(engine) == cards_for(BIG_IF_MEMBER)


def test_a_fit_learns_nothing_from_an_erased_case():
    engine = scored(*each_opens(BIG_IF_MEMBER), *each_is_resolved(DAY))
    for number in range(12):
        engine.append(opened(f"odd{number}", "t", START + DAY, colour="mauve"))
    assert "mauve" in new_cards(engine)["t"]["attributes"]["colour"]["values"]
    for number in range(12):
        engine.erase(f"odd{number}")
    assert new_cards(engine) == cards_for(BIG_IF_MEMBER)
