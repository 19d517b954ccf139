"""Backtests against the engine itself, thresholds against brute force, and the same results however they ran."""

import itertools
import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction as F

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks
from stories import ESTIMATORS, told
from support import REVIEWER, ROOT, SHARED, given, needs_shared, opened

import trisect
from trisect.sklearn import ReductSelector, ThreeWayClassifier

PRICED = {"type": "reviewer_joined", "reviewer": "r", "losses": {"accept": 2, "defer": 0.7, "reject": 3}}


def cases(seed, count=24):
    chance = random.Random(seed)
    rows = [{"colour": chance.choice(["red", "blue", None]), "size": chance.choice([5, 15, 25])} for _ in range(count)]
    return [
        opened(f"c{n}", "t" if chance.random() < row["size"] / 30 else "outside", **row) for n, row in enumerate(rows)
    ]


def outcomes(pairs):
    counts = Counter(pairs)
    return {decision: (counts[decision, True], counts[decision, False]) for decision in ("accept", "defer", "reject")}


def cost(found):
    return (2 * found["accept"][1] + F(7, 10) * sum(found["defer"]) + 3 * found["reject"][0]) / sum(
        map(sum, found.values())
    )


@pytest.mark.parametrize("seed", range(6))
def test_leaving_one_out_equals_an_engine_without_that_case(seed):
    events, estimator = cases(seed), ESTIMATORS[seed % 3]

    def held_out(**model):
        others = (given(PRICED, *(e for e in events if e is not each), {"type": "fitted"}, **model) for each in events)
        return outcomes(
            (engine.classify(e["values"]).decision, e["outcome"] == "t")
            for engine, e in zip(others, events, strict=True)
        )

    found, expected = given(PRICED, *events, estimator=estimator).backtest(folds=24), held_out(estimator=estimator)
    assert (found.method, found.outcomes, found.cost) == ("folds", expected, cost(expected))
    assert found.deferred == F(sum(expected["defer"]), 24)
    assert found.error == F(expected["accept"][1] + expected["reject"][0], (24 - sum(expected["defer"])) or 1)
    for other in found.alternatives[2:]:
        assert other.cost == cost(held_out(estimator=other.name.split()[1]))
    assert found.alternatives[0].cost == F(7, 10)
    assert found.beats_deferring == (found.cost < F(7, 10)) != ("does not beat deferring" in found.sentences[0])


@pytest.mark.parametrize("seed", range(12))
def test_on_a_dated_log_each_case_is_scored_as_it_was_decided_at_its_opening(seed):
    engine, _, receipts = told(seed, cases=30, length=90)
    at_opening = {}
    for event, receipt in receipts:
        if event["type"] == "opened":
            step = next(step for step in receipt.steps if step.events[0].type == "opened")
            at_opening[event["case"]] = (
                engine.as_of(step.position - len(step.events)).classify(event["values"], "a").decision
            )
    expected = outcomes((at_opening[row.case], row.outcome == "a") for row in engine.cases("a") if row.evidence)
    found = engine.backtest("a")
    assert (found.method, found.folds, found.outcomes) == ("opening", None, expected)


@pytest.mark.parametrize("horizon", [None, "20d"])
def test_other_estimators_are_scored_as_their_own_logs_would_be(horizon):
    events, chance = [], random.Random(1)
    for day, each in enumerate(cases(0, 150)):
        at = pd.Timestamp("2020-01-01") + pd.Timedelta(days=day)
        events += [
            each | {"at": at},
            {
                "type": "revised",
                "case": f"c{chance.randint(0, day)}",
                "values": {"size": chance.choice([5, 15])},
                "at": at,
            },
        ]
    tests = {
        kind: given(PRICED, *events, estimator=kind, horizon=horizon).backtest()
        for kind in ("ratio", "blended", "naive-bayes")
    }
    for found in tests.values():
        for other in found.alternatives[2:]:
            own = tests[other.name.split()[1]]
            assert (other.cost, other.deferred, other.error) == (own.cost, own.deferred, own.error)


def test_the_best_two_way_rule_and_calibration():
    events = [
        opened(f"{colour}{n}", "t" if n < k else "outside", colour=colour)
        for colour, k in (("a", 0), ("b", 10))
        for n in range(10)
    ]
    found = given(PRICED, *events, opened("lone", "t", colour="c")).backtest()
    assert (found.alternatives[1].cost, found.cost) == (0, F(7, 10) / 21)
    assert [(each.low, each.cases, each.predicted, each.observed) for each in found.calibration] == [
        (0, 10, 0, 0),
        (0.9, 10, 1, 1),
    ]


def test_six_blocks_of_ten_on_a_budget_of_a_third():
    pairs = [(F(k, 10), n < k) for k in (0, 1, 4, 6, 9, 10) for n in range(10)]
    found = trisect.learn_thresholds(*zip(*pairs, strict=True), budget="1/3")
    assert (found.alpha, found.beta) == (F(9, 10), F(1, 10))


def judged(pairs, alpha, beta):
    decided = [
        ("defer" if p is None else "accept" if p >= alpha else "reject" if p <= beta else "defer", m) for p, m in pairs
    ]
    (right, wrong), deferred, (missed, clear) = outcomes(decided).values()
    return wrong + missed, sum(deferred), F(wrong, right + wrong or 1), F(missed, missed + clear or 1)


@pytest.mark.parametrize("seed", range(40))
def test_thresholds_equal_brute_force(seed):
    chance = random.Random(seed)
    scale = [None, 0, 1, F(1, 2), F(1, 2) + F(1, 10**30), *(F(chance.randrange(10**6), 10**6 + 3) for _ in range(5))]
    pairs = [(p, chance.random() < (p or 0.2)) for p in chance.choices(chance.sample(scale, 5), k=20)]
    marks = sorted({0, 1, *(p for p, _ in pairs if p is not None)})
    marks += [(low + high) / F(2) for low, high in itertools.pairwise(marks)]
    every = [judged(pairs, alpha, beta) for alpha in marks for beta in marks if beta <= alpha]
    budget, rate = F(chance.randrange(10), 10), F(chance.randrange(5), 10)
    for aim, allowed, key in (
        ({"budget": budget}, [each for each in every if each[1] <= budget * 20], lambda each: each[:2]),
        (
            {"accept_error": rate, "reject_error": rate},
            [each for each in every if max(each[2:]) <= rate and each[1] < 20],
            lambda each: each[1::-1],
        ),
    ):
        if not allowed:
            with pytest.raises(trisect.InvalidInput, match=r"can be (met|reached)"):
                trisect.learn_thresholds(*zip(*pairs, strict=True), **aim)
            continue
        chosen = trisect.learn_thresholds(*zip(*pairs, strict=True), **aim).chosen
        stated = (chosen.errors, chosen.deferred * 20, chosen.accept_error, chosen.reject_error)
        assert judged(pairs, chosen.alpha, chosen.beta) == stated
        assert (stated in allowed, key(stated)) == (True, min(map(key, allowed)))


def test_applied_thresholds_do_what_was_promised(run):
    run("replay", "claims-queue", "--log", "log.db")
    tuned = json.loads(run("tune", "log.db", "--budget", "20%", "--apply", "--json").stdout)
    tested = json.loads(run("backtest", "log.db", "--json").stdout)
    assert (tested["deferred"], tested["error"]) == (tuned["chosen"]["deferred"], tuned["chosen"]["error"])
    assert tested["deferred"] <= 0.2


def test_tuning_one_target_leaves_the_others(run):
    run("replay", "clinic", "--log", "log.db")
    before = run("rules", "log.db", "--target", "flu", "--csv").stdout
    run("tune", "log.db", "--target", "strep", "--budget", "0", "--apply")
    assert run("rules", "log.db", "--target", "flu", "--csv").stdout == before
    assert json.loads(run("regions", "log.db", "--target", "strep", "--json").stdout)["defer"] == 0


def test_tuning_needs_to_know_whose_thresholds_they_are():
    engine = given(PRICED, REVIEWER | {"reviewer": "q"}, *cases(1))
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
def test_results_are_the_same_however_they_ran(run, cluster, scenario, command):
    run("replay", scenario, "--log", "log.db")
    name, *options = command.split()
    alone, *spread = (
        run(name, "log.db", *options, "--json", *how).stdout for how in ([], ["--jobs", 2], ["--cluster", cluster])
    )
    assert spread == [alone, alone]


@pytest.mark.parametrize("seed", range(5))
def test_a_split_search_breaks_ties_as_a_whole_one_does(seed, monkeypatch):
    monkeypatch.setattr("trisect.engine.analysis.costs._HEAD_START", seed / 2000)
    chance = np.random.RandomState(seed)
    table = trisect.Table(chance.randint(0, 2, (30, 12)), chance.randint(0, 2, 30), losses="1,0.4,5")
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
    rows, known = frame.drop(columns=["claim", "finding"]), frame["finding"].notna()
    cuts = {name: each.cuts for name, each in engine.model.attributes.items() if each.cuts}
    binned = rows.assign(
        **{name: np.searchsorted(np.array(at, float), rows[name], "right") for name, at in cuts.items()}
    )
    model = ThreeWayClassifier(losses=(2, 1, 8)).fit(binned[known], frame["finding"][known])
    assert list(model.decide(binned, "fraud")) == [row.decision for row in engine.cases()]
    assert model.predict_proba(binned)[:, 0] == pytest.approx([float(row.probability) for row in engine.cases()])


def test_the_selector_keeps_a_reduct():
    frame = pd.DataFrame(itertools.product("ab", "cde", "fg"), columns=["one", "noise", "two"])
    xor = (frame["one"] == "a") ^ (frame["two"] == "f")
    assert list(ReductSelector().fit(frame, xor).get_feature_names_out()) == ["one", "two"]


@needs_shared
@pytest.mark.parametrize(
    ("file", "outcome", "target", "losses", "most"),
    [("german-credit", "risk", "bad", "5,1,5", 0.87), ("mushroom", "class", "p", "1,0.5,1000", 0.35)],
)
def test_the_default_estimator_on_real_tables(file, outcome, target, losses, most):
    table = trisect.Table(SHARED / "data" / "tables" / f"{file}.csv", outcome, target=target, losses=losses)
    assert table.backtest(folds=10).cost <= most


def test_a_value_that_gives_the_outcome_away_is_exposed_or_warned_of(run):
    run("replay", "loans", "--log", "log.db")
    assert "attributes now in use lose less" in run("reducts", "log.db", "--apply").stderr
    assert "nothing was appended" in run("reducts", "log.db", "--apply").stderr
    with trisect.connect("log.db") as engine:
        honest, leaky = engine.backtest(), engine.backtest(method="folds")
        assert (honest.alternatives[-1].name, honest.alternatives[-1].cost > 10 * leaky.cost) == (
            "today's model and panel",
            True,
        )
        assert "may flatter" in leaky.sentences[-1]


def test_the_least_that_is_named_can_be_reached():
    pairs = [(1, n >= 7) for n in range(26)] + [(0, False)]
    with pytest.raises(trisect.InvalidInput, match="27% among accepted"):
        trisect.learn_thresholds(*zip(*pairs, strict=True), accept_error="26.9%", reject_error=0)
    assert trisect.learn_thresholds(*zip(*pairs, strict=True), accept_error="27%", reject_error=0).chosen.accepted == 26


def test_a_rare_target_is_named_and_the_others_are_tuned(run):
    run("replay", "clinic", "--log", "log.db")
    run("append", "log.db", input="{type: configured, targets: [rare]}")
    shown = run("tune", "log.db", "--budget", "10%", "--csv")
    assert {line.split(",")[0] for line in shown.stdout.splitlines()} == {"target", "flu", "strep"}
    assert 'target "rare": no held-out case' in shown.stderr
    assert (
        'Did you mean "doctor"'
        in run("tune", "log.db", "--budget", "0", "--apply", "--reviewer", "Doctor", status=2).stderr
    )
