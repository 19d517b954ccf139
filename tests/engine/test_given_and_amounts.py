"""Probabilities that cases bring with them, and losses that go by each case's amount. All data is invented."""

import random
import shutil
from datetime import date, timedelta
from fractions import Fraction
from itertools import product

import naive
import pytest
from support import REVIEWER, ROOT, given, opened, sql, table

import trisect

GIVEN = {"kind": "given", "attribute": "score"}
PER_AMOUNT = {"per": "amount", "rate": 0.6}
LOSSES = {"accept": 50, "defer": 10, "reject": PER_AMOUNT}
BY_AMOUNT = {"type": "reviewer_joined", "reviewer": "r", "losses": LOSSES}
MODEL = {"attributes": {"colour": {}, "score": {}, "amount": {}}, "use": ["colour"]}


def scored(*events, **model):
    return given(*events, **MODEL | {"estimator": GIVEN} | model)


def claims(count=120, seed=0):
    """One a day, each with its outcome a day later. A few have no score, or no amount."""
    chance = random.Random(seed)
    rows = []
    for number in range(count):
        colour = chance.choice(["red", "blue"])
        score = round(chance.uniform(0, 0.4) + (0.55 if colour == "red" else 0), 3)
        day = date(2020, 1, 1) + timedelta(days=number)
        row = {
            "id": f"c{number}",
            "colour": colour,
            "score": None if number % 17 == 5 else score,
            "amount": None if number % 19 == 7 else round(chance.lognormvariate(4, 1.2), 2),
            "result": "t" if chance.random() < score else "outside",
            "opened": day,
            "known": day + timedelta(days=1),
        }
        rows.append(row)
    return rows


def openings(rows):
    return [
        opened(row["id"], row["result"], row["opened"], colour=row["colour"], score=row["score"], amount=row["amount"])
        for row in rows
    ]


def test_a_given_probability_is_exact_and_a_missing_one_defers():
    scores = {"A": 0.6, "B": "0.59999999999999999999", "C": "3/10", "D": None, "E": " "}
    engine = scored(REVIEWER, *(opened(case, score=score) for case, score in scores.items()))
    assert [verdict.decision for verdict in engine.cases()] == ["accept", "defer", "reject", "defer", "defer"]
    assert engine.decide("A").probability == Fraction(3, 5)
    assert "was given as its score" in str(engine.explain("A"))
    assert "it has none" in str(engine.explain("D"))
    assert engine.regions().notices == ('Deferred because "score" is missing: 2 cases. Revise each with its value.',)
    engine.append({"type": "revised", "case": "D", "values": {"score": 1}})
    assert [(entry.decision, entry.probability) for entry in engine.history("D")] == [("defer", None), ("accept", 1)]


@pytest.mark.parametrize(
    ("attribute", "value", "complaint"),
    [
        ("score", 1.01, "not a probability"),
        ("score", -0.1, "not a probability"),
        ("score", "35", "not a probability"),
        ("score", "high", "not a number"),
        ("amount", -5, "negative"),
        ("amount", "lots", "not a number"),
    ],
)
def test_a_bad_score_or_amount_is_refused_on_every_route(attribute, value, complaint):
    values = {attribute: value}
    engine = scored(BY_AMOUNT, opened("A"))
    routes = [
        lambda: engine.append(opened("B", **values)),
        lambda: engine.append({"type": "revised", "case": "A", "values": values}),
        lambda: engine.append({"type": "migrated_in", "case": "A", "values": values}),
        lambda: engine.classify(values),
        lambda: trisect.import_table(engine, [{"id": "B", **values}], id="id", attributes=attribute),
        lambda: given(opened("B", **values), BY_AMOUNT, {"type": "configured", "estimator": GIVEN}, **MODEL),
    ]
    for route in routes:
        with pytest.raises(trisect.InvalidInput, match=f"{attribute}.*{complaint}"):
            route()
    assert engine.position == 3


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"type": "configured", "estimator": "given"}, "needs the attribute"),
        ({"type": "configured", "estimator": {"attribute": "scor"}}, "unknown attribute"),
        ({"type": "configured", "targets": ["u"]}, "only one target"),
        ({"type": "configured", "attributes": {"score": {"protected": True}}}, "protected"),
        ({"type": "configured", "attributes": {"amount": {"protected": True}}}, "protected"),
        (BY_AMOUNT | {"reviewer": "s", "losses": LOSSES | {"accept": {"per": "sum", "rate": 1}}}, "unknown attribute"),
        (BY_AMOUNT | {"reviewer": "s", "losses": LOSSES | {"accept": {"per": "amount", "rate": -1}}}, "negative"),
        (BY_AMOUNT | {"reviewer": "s", "losses": LOSSES | {"defer": {"per": "amount", "rate": 1}}}, "out of order"),
    ],
)
def test_rules_that_cannot_work_are_refused(change, complaint):
    with pytest.raises(trisect.InvalidInput, match=complaint):
        scored(BY_AMOUNT).append(change)


@pytest.mark.parametrize("policy", ["conservative", "risky", "weighted", {"alpha": "min", "beta": "max"}])
def test_the_least_expected_loss_decides_in_whatever_order_an_amount_leaves_the_losses(policy):
    chance = random.Random(1)
    for _ in range(25):
        sides = [sorted(chance.choices([0, 1, 2, 5], k=3)) for _ in "mo"]
        for side in sides:
            side[chance.randrange(3)] = {"per": "amount", "rate": 1}
        (pp, bp, np), (nn, bn, pn) = sides
        stance = {"losses": {"accept": [pp, pn], "defer": [bp, bn], "reject": [np, nn]}}
        try:
            engine = scored(BY_AMOUNT | stance, policy=policy)
        except trisect.InvalidInput:  # Accepting and rejecting came out the same.
            continue
        for amount, score in product([0, 1, 3, 9], ["0", "1/4", "1/3", "1/2", "2/3", "1"]):
            values = {"amount": amount, "score": score}
            assert engine.classify(values).decision == naive.vote(naive.for_case(stance, values), Fraction(score))


def test_a_missing_amount_defers_only_where_the_losses_go_by_it():
    exception = {"where": {"colour": "red"}, "losses": LOSSES}
    engine = scored(
        REVIEWER | {"exceptions": [exception]},
        REVIEWER | {"reviewer": "s"},
        opened("red", colour="red", score=1),
        opened("blue", colour="blue", score=1),
        policy="risky",
    )
    assert [verdict.decision for verdict in engine.cases()] == ["defer", "accept"]
    assert "it has no amount" in str(engine.explain("red"))


@pytest.mark.parametrize("estimator", ["ratio", "blended", "naive-bayes", "scorecard"])
def test_amounts_change_no_probability_and_no_evidence(estimator):
    events = [*openings(claims(60)), {"type": "fitted"}]
    plain = given(*events, REVIEWER, **MODEL, estimator=estimator)
    engine = given(*events, BY_AMOUNT, **MODEL, estimator=estimator)
    assert [row[1:] for row in table(engine).values()] == [row[1:] for row in table(plain).values()]
    assert engine.regions().evidence == 60
    assert (
        engine.classify({"colour": "red", "amount": 12345}).probability == plain.classify({"colour": "red"}).probability
    )
    assert engine.verify().ok


def test_an_outcome_moves_the_cases_that_differ_only_in_their_amount():
    engine = given(BY_AMOUNT, opened("A", amount=1000), opened("B", amount=5), **MODEL)
    receipt = engine.append(opened("C", "t", amount=70))
    assert [(change.case, change.reason) for change in receipt.changes] == [
        ("C", "own"),
        (None, "peer"),
        (None, "peer"),
    ]
    feed = engine.case_changes(after=receipt.start)
    assert [(row.case, row.reason) for row in feed] == [("A", "peer"), ("B", "peer"), ("C", "own")]
    engine.append(*(opened(f"D{number}", "outside", amount=number) for number in range(3)))
    assert [(entry.decision, entry.reason) for entry in engine.history("B")] == [
        ("defer", "own"),
        ("accept", "peer"),
        ("reject", "peer"),
    ]
    graph = engine.lineage(case="B")
    assert all(graph.in_degree(name) for name, node in graph.nodes(data=True) if node["kind"] == "block")


def test_an_explanation_has_the_cases_own_losses_and_the_amounts_that_would_change_it():
    engine = scored(BY_AMOUNT, opened("A", score=0.1, amount=100))
    explanation = engine.explain("A")
    assert explanation.opinions[0].expected_losses == {"accept": 45, "defer": 10, "reject": 6}
    assert [(change.value, change.decision) for change in explanation.value_changes] == [("167", "defer")]


def test_a_scorecard_gives_each_case_its_own_cutoffs_and_keeps_an_amount_that_is_in_use():
    model = {"attributes": MODEL["attributes"] | {"amount": {"cuts": [50]}}, "use": ["colour", "amount"]}
    engine = given(BY_AMOUNT, *openings(claims(60)), **model, estimator="scorecard")
    card = engine.scorecard()
    assert card.cutoffs.per == ("amount",)
    assert ("amount",) in {term.attributes for term in card.terms}
    for row in claims(7):
        explanation = engine.explain(row["id"])
        assert sum(term.points for term in explanation.terms) == explanation.points
        assert (explanation.points >= explanation.cutoffs.accept_from) == (explanation.decision == "accept")
        for change in explanation.value_changes:
            other = engine.classify(explanation.values | {change.attribute: change.value})
            assert (other.decision, other.points) == (change.decision, change.points)


def mean_cost(rows):
    total = 0
    for row in rows:
        decision = "defer"
        if row["amount"] is not None and row["score"] is not None:
            decision = naive.vote(naive.for_case({"losses": LOSSES}, row), naive.number(row["score"]))
        if decision == "defer":
            total += 10
        elif decision == "accept" and row["result"] != "t":
            total += 50
        elif decision == "reject" and row["result"] == "t":
            total += Fraction("0.6") * naive.number(row["amount"])
    return Fraction(total) / len(rows)


@pytest.mark.parametrize("method", ["opening", "folds"])
def test_a_backtest_prices_each_case_by_its_own_score_and_amount(method):
    rows = claims(60)
    engine = scored(BY_AMOUNT, *openings(rows))
    backtest = engine.backtest(method=method, folds=3)
    assert (backtest.cost, backtest.start_up) == (mean_cost(rows), 0)
    assert "had no amount" in " ".join(backtest.sentences)
    assert engine.tune(budget=0.3, method=method, folds=3).chosen.deferred <= Fraction("0.3")


@pytest.mark.parametrize("keep_evidence", [False, True])
@pytest.mark.parametrize("estimator", [GIVEN, "ratio"])
def test_an_erasure_takes_unique_numbers_and_lists_shared_ones(estimator, keep_evidence, tmp_path):
    path = tmp_path / "log.db"
    with trisect.create(path, MODEL | {"targets": ["t"], "estimator": estimator}) as engine:
        engine.append(
            BY_AMOUNT,
            opened("Anna", "t", colour="mauve", score=0.731234, amount=98765.43),
            opened("Ben", "t", colour="red", score=0.2, amount=40),
            opened("Cleo", "outside", colour="red", score=0.9, amount=40),
            opened("Dan", colour="red"),
        )
        before = [table(engine.as_of(position)) for position in (5, 6)]
        assert engine.erase("Anna", keep_evidence=keep_evidence).remaining == ()
        remaining = engine.erase("Ben", keep_evidence=keep_evidence).remaining
        assert [value.condition for value in remaining] == ["amount = 40", "colour = red"]
        for position, then in zip((5, 6), before, strict=True):
            now = table(engine.as_of(position))
            assert all(now[row] == then[row] for row in then if row[0] in ("Cleo", "Dan"))
        assert engine.verify().ok
        assert sql(path, "SELECT count(*) FROM families") > [(0,)]
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert not any(secret in stored for secret in (b"731234", b"98765", b"mauve"))


OPTIONS = {"target": "t", "estimator": "given:score", "losses": "50,10,0.6*amount"}


def test_an_import_keeps_scores_and_amounts_exact_and_does_not_put_them_in_use():
    rows = claims(60)
    engine = trisect.create(":memory:", {"targets": ["t"]})
    dated = {"id": "id", "outcome": "result", "time": "opened", "outcome_time": "known", "attributes": "colour"}
    trisect.import_table(engine, rows[:40], **dated, **OPTIONS)
    trisect.import_table(engine, rows)
    assert engine.model.in_use == ("colour",)
    assert engine.decide("c50").probability == naive.number(rows[50]["score"])
    assert engine.backtest().cost == mean_cost(rows)
    assert not trisect.import_table(engine, rows, **OPTIONS).appended
    with pytest.raises(trisect.InvalidInput, match='no column for "score"'):
        trisect.import_table(engine, [{"id": "new", "colour": "red", "amount": 5, "opened": date(2021, 1, 1)}])


def test_a_table_prices_as_a_log_does_and_an_amount_that_it_would_use_anyway_stays_in_use():
    pandas = pytest.importorskip("pandas")
    rows = claims(60)
    frame = pandas.DataFrame(rows)[["colour", "score", "amount", "result"]]
    features = frame.drop(columns="result")
    for plain in (trisect.Table(frame, "result", **OPTIONS), trisect.Table(features, frame["result"], **OPTIONS)):
        assert plain.backtest(folds=2).cost == mean_cost(rows)
        assert plain.reducts().baselines[0].held_out_cost == mean_cost(rows) * len(rows)
    with pytest.raises(trisect.InvalidInput, match=r"row 1.*not a probability"):
        trisect.Table(features.assign(score=35), frame["result"], **OPTIONS)
    engine = trisect.create(":memory:", {"targets": ["t"]})
    trisect.import_table(engine, frame, outcome="result", **OPTIONS)
    assert engine.model.in_use == ("colour", "amount")


def test_a_what_if_and_a_restated_answer_follow_a_panel_that_takes_up_amounts():
    events = openings(claims(30))
    adoption = {"type": "reviewer_amended", "reviewer": "r", "losses": LOSSES, "at": events[19]["at"]}
    model = MODEL | {"estimator": {"kind": "blended", "floor": 1}}
    before = given(REVIEWER, *events[:20], **model)
    in_order = given(REVIEWER, *events[:20], adoption, *events[20:25], **model)
    assert table(before.what_if(adoption, *events[20:25])) == table(in_order)
    late = given(REVIEWER, *events[:20], adoption, *events[25:], *events[20:25], **model)
    assert table(late.as_of(events[24]["at"])) == table(in_order)
    assert [logged.event.type for logged in in_order.events("c0")] == ["opened"]
    assert in_order.backtest().cases == 25


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [GIVEN, "scorecard"])
def test_the_commands_show_a_log_with_amounts(estimator, run, tmp_path):
    log = tmp_path / "log.db"
    with trisect.create(log, MODEL | {"targets": ["t"], "estimator": estimator}) as engine:
        engine.append(BY_AMOUNT, *openings(claims(50)))
    assert "it has no amount" in " ".join(run("explain", log, "c7").stdout.split())
    assert "amount is missing" in run("rules", log).stdout
    assert "if amount" in run("rules", log, "--csv").stdout
    page = tmp_path / "page.html"
    run("report", log, "-o", page)
    assert "50, 10, 0.6 × amount" in page.read_text()
    dossier = tmp_path / "dossier.html"
    run("report", log, "--case", "c7", "-o", dossier)
    assert "it has no amount" in dossier.read_text()


@pytest.mark.parametrize(("amount", "stands_down"), [(5, False), (500, True)])
def test_standing_down_prices_mistakes_by_each_cases_amount(amount, stands_down):
    outcomes = ["t", "outside", "outside"] * 14
    cases = [opened(f"c{number}", outcome, amount=amount) for number, outcome in enumerate(outcomes)]
    careful = BY_AMOUNT | {"losses": {"accept": PER_AMOUNT, "defer": 10, "reject": 50}}
    accepts_all = REVIEWER | {"reviewer": "s", "thresholds": {"alpha": 0, "beta": 0}}
    engine = given(*cases, careful, accepts_all, {"type": "fitted"}, **MODEL, estimator="scorecard", policy="risky")
    assert engine.scorecard().standing_down == stands_down


@pytest.mark.parametrize("adoption", [BY_AMOUNT | {"reviewer": "new"}, {"type": "configured", "estimator": GIVEN}])
def test_a_format_1_log_has_format_2_once_it_reads_a_number(adoption, tmp_path):
    log = shutil.copy(ROOT / "tests" / "golden" / "blended-horizon.db", tmp_path)
    with trisect.connect(log) as engine:
        engine.append({"type": "configured", "attributes": ["score", "amount"], "use": engine.model.in_use})
        assert sql(log, "PRAGMA user_version") == [(1,)]
        engine.append(adoption)
        assert engine.verify().ok
    assert sql(log, "PRAGMA user_version") == [(2,)]
