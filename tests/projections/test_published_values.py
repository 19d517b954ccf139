"""The values that the papers, and the traps in their arithmetic, call for."""

from fractions import Fraction as F

import pytest
from hypothesis import given as for_all
from hypothesis import strategies as st
from naive import vote
from support import given, opened

import trisect


def losses(pp, bp, np, nn, bn, pn):
    """A stance, from the six losses as docs/model.md names them: each action on a member, then on a non-member."""
    return {"losses": {"accept": [pp, pn], "defer": [bp, bn], "reject": [np, nn]}}


def judged(p, *stances, policy="conservative"):
    """The rule at probability p, under reviewers r0, r1 and so on with these stances."""
    panel = [{"type": "reviewer_joined", "reviewer": f"r{number}", **stance} for number, stance in enumerate(stances)]
    engine = given(*panel, {"type": "assessed", "probability": p}, policy=policy)
    return engine.classify({})


def block_of_ten(prefix, members, colour):
    """Ten openings of one colour, of which the first `members` are in the target."""
    outcomes = ["t"] * members + ["outside"] * (10 - members)
    return [opened(f"{prefix}{number}", outcome, colour=colour) for number, outcome in enumerate(outcomes)]


def xs(*numbers):
    """The suspects with these numbers."""
    return {f"x{number}" for number in numbers}


@pytest.fixture(scope="module")
def suspects(tmp_path_factory):
    path = tmp_path_factory.mktemp("suspects") / "log.db"
    trisect.replay("suspects", path)
    with trisect.connect(path) as engine:
        yield engine


def cases_in(view, block):
    return {verdict.case for verdict in view.cases(block=block)}


def blocks(view):
    return [cases_in(view, rule.block) for rule in view.rules()]


def test_the_suspects_on_counted_ratios(suspects):
    assert blocks(suspects.as_of("start")) == [xs(0, 1), xs(2, 6, 9), xs(3, 5), xs(4, 8), xs(7, 10)]
    counted = suspects.as_of(suspects.as_of("assumed").position - 1)
    membership = counted.membership("start")
    assert membership.before == xs(0, 3, 4, 8, 10)
    assert membership.kept == xs(0, 4, 8, 10)
    assert membership.after == membership.kept | xs(2, 9)
    moves = [(move.case, move.inwards, move.via) for move in membership.moves]
    assert moves == [("x3", False, "alibi"), ("x2", True, "witness"), ("x9", True, "witness")]
    assert {verdict.case for verdict in counted.cases() if verdict.lower} == xs(2, 4, 8, 9)
    assert {verdict.case for verdict in counted.cases() if verdict.upper} == xs(2, 4, 8, 9, 0, 1, 7, 10)
    assert [rule.probability for rule in counted.rules()] == [F(1, 2), 1, 0, 1, F(1, 2)]


def test_the_suspects_on_the_assumed_probability(suspects):
    assert blocks(suspects) == [xs(0, 1), xs(2, 9), xs(3, 5, 6), xs(4, 8), xs(7, 10)]
    assert {rule.probability for rule in suspects.rules()} == {F(265, 1000)}
    assert [(rule.thresholds["investigator"], rule.label) for rule in suspects.rules()] == [
        (trisect.Cutoffs(F(1, 4), F(1, 15)), "detain"),
        (trisect.Cutoffs(F(5, 7), F(1, 9)), "delay"),
        (trisect.Cutoffs(F(4, 5), F(2, 5)), "release"),
        (trisect.Cutoffs(F(5, 6), F(1, 2)), "release"),
        (trisect.Cutoffs(F(1, 4), F(2, 23)), "detain"),
    ]


def test_a_tie_that_floats_would_lose_is_accepted():
    rule = judged(0.5, losses(0, 0.1, 0.5, 0, 0.3, 0.4))
    assert rule.thresholds["r0"].alpha == F(1, 2)
    assert rule.decision == "accept"


def test_dear_deferral_makes_a_two_way_rule_and_says_so():
    stance = losses(0, 3, 4, 0, 3, 4)
    assert judged(0, stance).thresholds["r0"] == trisect.Cutoffs(F(1, 2), F(1, 2))
    assert judged(0.499, stance).decision == "reject"
    assert judged(0.5, stance).decision == "accept"
    notices = given({"type": "reviewer_joined", "reviewer": "r", **stance}).regions().notices
    assert notices == ('Deferring never pays for reviewer "r": they accept from 0.5 and reject below it.',)


def test_alpha_of_zero_over_zero():
    assert judged(0, losses(0, 0, 5, 0, 2, 2)).thresholds["r0"] == trisect.Cutoffs(F(2, 7), F(2, 7))


def test_weighted_means_thresholds_not_losses():
    rule = judged("2/3", losses(0, 1, 5, 0, 1, 5), losses(0, 1, 20, 0, 1, 2), policy="weighted")
    assert rule.pooled == trisect.Cutoffs(F(13, 20), F(1, 8))
    assert rule.decision == "accept"


def test_weighted_takes_gamma_from_a_two_way_reviewer():
    direct = {"thresholds": {"alpha": "4/5", "beta": "1/5"}}
    rule = judged(0, direct, losses(0, 9, 10, 0, 9, 10), policy="weighted")
    assert rule.pooled == trisect.Cutoffs(F(13, 20), F(7, 20))


def test_crossed_pooled_thresholds_defer_what_both_catch():
    panel = [{"thresholds": {"alpha": 0.3, "beta": 0.1}}, {"thresholds": {"alpha": 0.9, "beta": 0.7}}]
    policy = {"alpha": "min", "beta": "max"}
    decisions = [judged(p, *panel, policy=policy).decision for p in (0.2, 0.3, 0.7, 0.8)]
    assert decisions == ["reject", "defer", "defer", "accept"]


def test_six_blocks_of_ten_at_the_thresholds_that_defer_half_or_less():
    cases = []
    for members in (0, 1, 4, 6, 9, 10):
        cases += block_of_ten(f"{members}.", members, colour=members)
    reviewer = {"type": "reviewer_joined", "reviewer": "r", "thresholds": {"alpha": "9/10", "beta": 0.1}}
    decisions = [rule.decision for rule in given(*cases, reviewer).rules()]
    assert decisions == ["reject", "reject", "defer", "defer", "accept", "accept"]


rising = st.lists(st.integers(0, 4), min_size=3, max_size=3).map(sorted)


@for_all(rising, rising)
def test_thresholds_choose_the_least_expected_loss(if_member, if_not):
    if if_member[0] < if_member[2] or if_not[0] < if_not[2]:
        stance = losses(*if_member, *if_not)
        cutoffs = judged(0, stance).thresholds["r0"]
        for p in {F(k, n) for n in range(1, 9) for k in range(n + 1)}:
            assert cutoffs.decide(p) == vote(stance, p)


def test_blended_by_hand():
    red = block_of_ten("r", members=8, colour="red")
    blue = block_of_ten("b", members=2, colour="blue")
    engine = given(*red, *blue, {"type": "fitted"}, estimator="blended")
    # b = 1/2, so q = r = (8 + 10) / 30; the missing size adds nothing.
    assert engine.decide("r0").probability == (8 + 20 * F(3, 5)) / 30
    unseen = engine.classify({"colour": "green", "size": 1})
    assert unseen.probability == F(1, 2)
    assert unseen.evidence_count == 0
    assert unseen.block is None
    assert "no evidence of its own" in unseen.basis


def test_blended_caps_the_product_and_waits_for_the_floor():
    """Eight attributes each repeat the outcome, which would make an uncapped product all but certain."""
    names = list("abcdefgh")
    cases = []
    for number in range(10):
        for outcome in ("t", "outside"):
            values = dict.fromkeys(names, outcome)
            cases.append(opened(f"{outcome}{number}", outcome, **values))
    engine = given(*cases[:-1], {"type": "fitted"}, estimator="blended", attributes=names)
    assert engine.decide("t0").probability is None
    assert "10 members and 9 non-members" in engine.decide("t0").basis
    engine.append(cases[-1], {"type": "fitted"})
    assert engine.classify(dict.fromkeys(names[1:], "t")).probability == F(20, 21)
    assert engine.classify(dict.fromkeys(names[1:], "outside")).probability == F(1, 21)
