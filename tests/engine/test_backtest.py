"""Backtests against the engine itself, thresholds against brute force, and the same results however they ran."""

import itertools
import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction as F
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks
from stories import ESTIMATORS
from support import REVIEWER, ROOT, SHARED, given, needs_shared, opened

import trisect
from trisect.sklearn import ReductSelector, ThreeWayClassifier

PRICED = {"type": "reviewer_joined", "reviewer": "r", "losses": {"accept": 2, "defer": 0.7, "reject": 3}}


def random_cases(seed, count=24):
    """Openings in which a bigger case is more likely to be a member."""
    chance = random.Random(seed)
    rows = [{"colour": chance.choice(["red", "blue", None]), "size": chance.choice([5, 15, 25])} for _ in range(count)]
    openings = []
    for number, row in enumerate(rows):
        outcome = "t" if chance.random() < row["size"] / 30 else "outside"
        openings.append(opened(f"c{number}", outcome, **row))
    return openings


class Tally(NamedTuple):
    members: int
    non_members: int

    @property
    def cases(self):
        return self.members + self.non_members


def outcomes(pairs):
    """A Tally for each decision, from pairs of a decision and whether the case is a member."""
    counts = Counter(pairs)
    return {
        decision: Tally(members=counts[decision, True], non_members=counts[decision, False])
        for decision in ("accept", "defer", "reject")
    }


def cost(tallies):
    """The mean loss of a case, by the losses of PRICED."""
    loss = 2 * tallies["accept"].non_members + F(7, 10) * tallies["defer"].cases + 3 * tallies["reject"].members
    return loss / sum(tally.cases for tally in tallies.values())


def mistakes(tallies):
    return tallies["accept"].non_members + tallies["reject"].members


def share(part, whole):
    if whole == 0:
        return F(0)
    return F(part, whole)


def other_estimators(backtest):
    """Yield the kind and the score of each other estimator. They come after deferring and the best two-way rule."""
    for alternative in backtest.alternatives[2:]:
        kind = alternative.name.split()[1]
        yield kind, alternative


def leave_one_out(openings, estimator):
    """The outcomes when each case is decided by an engine that holds all the others."""
    pairs = []
    for held_out in openings:
        others = [event for event in openings if event is not held_out]
        engine = given(PRICED, *others, {"type": "fitted"}, estimator=estimator)
        decision = engine.classify(held_out["values"]).decision
        pairs.append((decision, held_out["outcome"] == "t"))
    return outcomes(pairs)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_leaving_one_out_equals_an_engine_without_that_case(seed):
    openings = random_cases(seed)
    estimator = ESTIMATORS[seed % 3]
    backtest = given(PRICED, *openings, estimator=estimator).backtest(folds=24)
    expected = leave_one_out(openings, estimator)
    assert backtest.method == "folds"
    assert backtest.outcomes == expected
    assert backtest.cost == cost(expected)

    deferred = expected["defer"].cases
    assert backtest.deferred == F(deferred, 24)
    assert backtest.error == share(mistakes(expected), 24 - deferred)

    for kind, alternative in other_estimators(backtest):
        assert alternative.cost == cost(leave_one_out(openings, kind))

    always_deferring = backtest.alternatives[0]
    assert always_deferring.cost == F(7, 10)
    is_cheaper = backtest.cost < F(7, 10)
    says_it_is_not = "does not beat deferring" in backtest.sentences[0]
    assert backtest.beats_deferring == is_cheaper
    assert says_it_is_not != is_cheaper


@pytest.mark.slow
def test_leaving_one_out_of_a_scorecard_equals_an_engine_without_that_case():
    openings = random_cases(seed=0, count=60)
    backtest = given(PRICED, *openings, estimator="scorecard").backtest(folds=60)
    expected = leave_one_out(openings, "scorecard")
    assert backtest.outcomes == expected
    assert expected["defer"].cases < 60


@pytest.mark.slow
@pytest.mark.parametrize("horizon", [None, "20d"])
def test_other_estimators_are_scored_as_their_own_logs_would_be(horizon):
    chance = random.Random(1)
    events = []
    for day, opening in enumerate(random_cases(0, 150)):
        at = pd.Timestamp("2020-01-01") + pd.Timedelta(days=day)
        revised_case = f"c{chance.randint(0, day)}"
        size = chance.choice([5, 15])
        events.append(opening | {"at": at})
        events.append({"type": "revised", "case": revised_case, "values": {"size": size}, "at": at})

    backtests = {}
    for kind in ("scorecard", "ratio", "blended", "naive-bayes"):
        backtests[kind] = given(PRICED, *events, estimator=kind, horizon=horizon).backtest()

    for backtest in backtests.values():
        for kind, alternative in other_estimators(backtest):
            own = backtests[kind]
            assert alternative.cost == own.cost
            assert alternative.deferred == own.deferred
            assert alternative.error == own.error


def test_the_best_two_way_rule_and_calibration():
    """Two pure blocks are decided rightly. The lone case has no evidence when it is held out, so it is deferred."""
    non_members = [opened(f"a{n}", "outside", colour="a") for n in range(10)]
    members = [opened(f"b{n}", "t", colour="b") for n in range(10)]
    backtest = given(PRICED, *non_members, *members, opened("lone", "t", colour="c")).backtest()
    best_two_way = backtest.alternatives[1]
    assert best_two_way.cost == 0
    assert backtest.cost == F(7, 10) / 21
    bands = [(band.low, band.cases, band.predicted, band.observed) for band in backtest.calibration]
    assert bands == [(0, 10, 0, 0), (0.9, 10, 1, 1)]


def learn(pairs, **aim):
    """Learn thresholds from pairs of a probability and whether the case is a member."""
    probabilities, memberships = zip(*pairs, strict=True)
    return trisect.learn_thresholds(probabilities, memberships, **aim)


def test_six_blocks_of_ten_on_a_budget_of_a_third():
    pairs = []
    for members in (0, 1, 4, 6, 9, 10):
        pairs += [(F(members, 10), number < members) for number in range(10)]
    learned = learn(pairs, budget="1/3")
    assert learned.alpha == F(9, 10)
    assert learned.beta == F(1, 10)


class Score(NamedTuple):
    errors: int
    deferred: int
    accept_error: F
    reject_error: F


def decide(probability, alpha, beta):
    if probability is None:
        return "defer"
    if probability >= alpha:
        return "accept"
    if probability <= beta:
        return "reject"
    return "defer"


def score_of(pairs, alpha, beta):
    tallies = outcomes((decide(probability, alpha, beta), is_member) for probability, is_member in pairs)
    accepted = tallies["accept"]
    rejected = tallies["reject"]
    return Score(
        errors=mistakes(tallies),
        deferred=tallies["defer"].cases,
        accept_error=share(accepted.non_members, accepted.cases),
        reject_error=share(rejected.members, rejected.cases),
    )


def random_pairs(chance):
    """Twenty cases on five probabilities. These may include None, 0, 1, and two that floats cannot tell apart."""
    scale = [None, 0, 1, F(1, 2), F(1, 2) + F(1, 10**30)]
    scale += [F(chance.randrange(10**6), 10**6 + 3) for _ in range(5)]
    levels = chance.sample(scale, 5)
    pairs = []
    for probability in chance.choices(levels, k=20):
        true_probability = 0.2 if probability in (None, 0) else probability
        pairs.append((probability, chance.random() < true_probability))
    return pairs


def every_score(pairs):
    """The score of each pair of thresholds that lie on the probabilities or halfway between them."""
    known = {probability for probability, _ in pairs if probability is not None}
    marks = sorted({0, 1} | known)
    marks += [(low + high) / F(2) for low, high in itertools.pairwise(marks)]
    return [score_of(pairs, alpha, beta) for alpha, beta in itertools.product(marks, marks) if beta <= alpha]


def check_learned(pairs, aim, allowed, rank):
    """The thresholds learned for an aim give the allowed score of least rank. With none allowed, it is refused."""
    if not allowed:
        with pytest.raises(trisect.InvalidInput, match=r"can be (met|reached)"):
            learn(pairs, **aim)
        return
    chosen = learn(pairs, **aim).chosen
    stated = Score(
        errors=chosen.errors,
        deferred=chosen.deferred * 20,
        accept_error=chosen.accept_error,
        reject_error=chosen.reject_error,
    )
    assert score_of(pairs, chosen.alpha, chosen.beta) == stated
    assert stated in allowed
    assert rank(stated) == min(map(rank, allowed))


@pytest.mark.parametrize("seed", range(40))
def test_thresholds_equal_brute_force(seed):
    chance = random.Random(seed)
    pairs = random_pairs(chance)
    scores = every_score(pairs)
    budget = F(chance.randrange(10), 10)
    rate = F(chance.randrange(5), 10)

    within_budget = [score for score in scores if score.deferred <= budget * 20]
    check_learned(pairs, {"budget": budget}, within_budget, rank=attrgetter("errors", "deferred"))

    deciding_some = [score for score in scores if score.deferred < 20]
    within_rate = [score for score in deciding_some if max(score.accept_error, score.reject_error) <= rate]
    aim = {"accept_error": rate, "reject_error": rate}
    check_learned(pairs, aim, within_rate, rank=attrgetter("deferred", "errors"))


def test_applied_thresholds_do_what_was_promised(run):
    run("replay", "claims-queue", "--log", "log.db")
    tuned = json.loads(run("tune", "log.db", "--budget", "20%", "--apply", "--json").stdout)
    tested = json.loads(run("backtest", "log.db", "--json").stdout)
    assert tested["deferred"] == tuned["chosen"]["deferred"]
    assert tested["error"] == tuned["chosen"]["error"]
    assert tested["deferred"] <= 0.2


def test_tuning_one_target_leaves_the_others(run):
    run("replay", "clinic", "--log", "log.db")
    before = run("rules", "log.db", "--target", "flu", "--csv").stdout
    run("tune", "log.db", "--target", "strep", "--budget", "0", "--apply")
    assert run("rules", "log.db", "--target", "flu", "--csv").stdout == before
    strep = json.loads(run("regions", "log.db", "--target", "strep", "--json").stdout)
    assert strep["defer"] == 0


def test_tuning_needs_to_know_whose_thresholds_they_are():
    engine = given(PRICED, REVIEWER | {"reviewer": "q"}, *random_cases(1))
    with pytest.raises(trisect.InvalidInput, match="Name one of"):
        engine.proposal(engine.tune(budget=0.5))
    with pytest.raises(trisect.InvalidInput, match="no thresholds to apply"):
        engine.proposal(engine.tune(), "q")
    assert engine.proposal(engine.tune(budget=0.5), "new").type == "reviewer_joined"


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as local:
        yield local.scheduler_address


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore:Port 8787", "ignore::pytest.PytestUnraisableExceptionWarning"
)
@pytest.mark.parametrize(
    ("scenario", "command"),
    [
        ("clinic", "reducts --each-target"),
        ("clinic", "reducts"),
        ("clinic", "backtest --target flu"),
        ("loans", "backtest"),
    ],
)
@pytest.mark.slow
def test_results_are_the_same_however_they_ran(run, cluster, scenario, command):
    run("replay", scenario, "--log", "log.db")
    name, *options = command.split()
    arguments = [name, "log.db", *options, "--json"]
    alone = run(*arguments).stdout
    assert run(*arguments, "--jobs", 2).stdout == alone
    assert run(*arguments, "--cluster", cluster).stdout == alone


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.slow
def test_a_split_search_breaks_ties_as_a_whole_one_does(seed, monkeypatch):
    monkeypatch.setattr("trisect.engine.analysis.costs._HEAD_START", seed / 2000)
    chance = np.random.RandomState(seed)
    rows = chance.randint(0, 2, (30, 12))
    labels = chance.randint(0, 2, 30)
    table = trisect.Table(rows, labels, losses="1,0.4,5")
    with ThreadPoolExecutor(3) as pool:
        for every in (False, True):
            assert table.reducts("cost", all=every, executor=pool) == table.reducts("cost", all=every)


@parametrize_with_checks([ThreeWayClassifier(), ReductSelector()])
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_classifier_decides_as_a_log_does():
    frame = pd.read_csv(ROOT / "scenarios" / "claims-queue.csv")
    engine = trisect.create(":memory:", {"targets": ["fraud"]})
    trisect.import_table(engine, frame, id="claim", outcome="finding", target="fraud", losses="2,1,8")

    # The classifier is given the numbers already cut where the import cut them.
    binned = frame.drop(columns=["claim", "finding"])
    for name, attribute in engine.model.attributes.items():
        if attribute.cuts:
            cuts = np.array(attribute.cuts, float)
            binned[name] = np.searchsorted(cuts, binned[name], "right")
    known = frame["finding"].notna()
    classifier = ThreeWayClassifier(losses=(2, 1, 8)).fit(binned[known], frame["finding"][known])

    assert list(classifier.decide(binned, "fraud")) == [row.decision for row in engine.cases()]
    probabilities = [float(row.probability) for row in engine.cases()]
    assert classifier.predict_proba(binned)[:, 0] == pytest.approx(probabilities)


def test_the_selector_keeps_a_reduct():
    frame = pd.DataFrame(itertools.product("ab", "cde", "fg"), columns=["one", "noise", "two"])
    xor = (frame["one"] == "a") ^ (frame["two"] == "f")
    selector = ReductSelector().fit(frame, xor)
    assert list(selector.get_feature_names_out()) == ["one", "two"]


@needs_shared
@pytest.mark.parametrize(
    ("file", "outcome", "target", "losses", "most"),
    [("german-credit", "risk", "bad", "5,1,5", 0.87), ("mushroom", "class", "p", "1,0.5,1000", 0.35)],
)
@pytest.mark.slow
def test_the_default_estimator_on_real_tables(file, outcome, target, losses, most):
    table = trisect.Table(SHARED / "data" / "tables" / f"{file}.csv", outcome, target=target, losses=losses)
    assert table.backtest(folds=10).cost <= most


def test_a_value_that_gives_the_outcome_away_is_exposed_or_warned_of(run):
    """The reduct picks such a value. Scoring each case at its opening exposes that, and scoring by folds warns."""
    run("replay", "loans", "--log", "log.db")
    run("append", "log.db", input="{type: configured, estimator: blended}")
    assert "attributes now in use lose less" in run("reducts", "log.db", "--apply").stderr
    assert "nothing was appended" in run("reducts", "log.db", "--apply").stderr
    with trisect.connect("log.db") as engine:
        honest = engine.backtest()
        leaky = engine.backtest(method="folds")
        assert honest.cost > 10 * leaky.cost
        assert "may flatter" in leaky.sentences[-1]


@pytest.mark.slow
def test_on_a_scorecard_log_a_value_that_gives_the_outcome_away_is_never_seen(run):
    """No loan had missed a payment when it was decided."""
    run("replay", "loans", "--log", "log.db")
    with trisect.connect("log.db") as engine:
        assert all("missed" not in reduct.attributes for reduct in engine.reducts().reducts)
        before = engine.backtest(method="folds")
        engine.append({"type": "configured", "use": [*engine.model.in_use, "missed"]})
        assert float(engine.backtest(method="folds").cost) == pytest.approx(before.cost, rel=0.05)


def test_the_least_that_is_named_can_be_reached():
    """The least error is 7 in 26, or 26.92%. The message must round it up."""
    pairs = [(1, n >= 7) for n in range(26)] + [(0, False)]
    with pytest.raises(trisect.InvalidInput, match="27% among accepted"):
        learn(pairs, accept_error="26.9%", reject_error=0)
    learned = learn(pairs, accept_error="27%", reject_error=0)
    assert learned.chosen.accepted == 26


def test_a_rare_target_is_named_and_the_others_are_tuned(run):
    run("replay", "clinic", "--log", "log.db")
    run("append", "log.db", input="{type: configured, targets: [rare]}")
    shown = run("tune", "log.db", "--budget", "10%", "--csv")
    first_column = {line.split(",")[0] for line in shown.stdout.splitlines()}
    assert first_column == {"target", "flu", "strep"}
    assert 'target "rare": no held-out case' in shown.stderr

    refused = run("tune", "log.db", "--budget", "0", "--apply", "--reviewer", "Doctor", status=2)
    assert 'Did you mean "doctor"' in refused.stderr
