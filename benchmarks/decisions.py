"""How well the default decides, beside logistic regression and boosted trees, and how long a fit takes."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas
from bench import Bench
from measure import seconds, timed
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import trisect
from trisect.sklearn import ThreeWayClassifier

_DEFERRAL_COSTS = (0.2, 0.35, 0.5)
_INCIDENT_LOSSES = ("2,0.6,4", "2,0.6,2", "4,0.6,2")
_NUMBERS = make_column_selector(dtype_include="number")
_CATEGORIES = make_column_selector(dtype_exclude="number")


def _logistic() -> object:
    """On standardised raw numbers, with its penalty cross-validated."""
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    coding = make_column_transformer((numbers, _NUMBERS), (categories, _CATEGORIES))
    regression = LogisticRegression(solver="newton-cholesky")
    penalties = {"C": np.logspace(-3, 3, 7)}
    return make_pipeline(coding, GridSearchCV(regression, penalties, scoring="neg_log_loss", cv=3))


def _trees(attributes: pandas.DataFrame) -> object:
    """Histogram boosting with early stopping, untuned."""
    categories = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
    coding = make_column_transformer((categories, _CATEGORIES), remainder="passthrough")
    places = list(range(len(_CATEGORIES(attributes))))
    boosting = HistGradientBoostingClassifier(early_stopping=True, categorical_features=places or None, random_state=0)
    return make_pipeline(coding, boosting)


def _contenders(attributes: pandas.DataFrame) -> dict[str, object]:
    return {
        "scorecard": ThreeWayClassifier(),
        "blended": ThreeWayClassifier(estimator="blended"),
        "logistic": _logistic(),
        "trees": _trees(attributes),
    }


def _mean_loss(probability: np.ndarray, is_member: np.ndarray, losses: tuple[float, float, float]) -> float:
    """Each case gets the action with the least expected loss."""
    wrong_accept, deferral, wrong_reject = losses
    expected = [wrong_accept * (1 - probability), wrong_reject * probability, np.full(len(probability), deferral)]
    incurred = [wrong_accept * ~is_member, wrong_reject * is_member, deferral]
    return float(np.choose(np.argmin(expected, axis=0), incurred).mean())


def _share_of_deferring(probability: np.ndarray, is_member: np.ndarray) -> float:
    """With a share b of members, a wrong accept costs 1/(1−b) and a wrong reject 1/b. Averaged over three deferrals."""
    base_rate = is_member.mean()
    shares = []
    for deferral in _DEFERRAL_COSTS:
        losses = (1 / (1 - base_rate), deferral, 1 / base_rate)
        shares.append(_mean_loss(probability, is_member, losses) / deferral)
    return float(np.mean(shares))


def _held_out(attributes: pandas.DataFrame, is_member: np.ndarray, folds: object) -> Iterator[tuple[str, np.ndarray]]:
    """Each contender's probability for each case, learnt from the other folds."""
    for name, model in _contenders(attributes).items():
        with threadpool_limits(1):  # On tables this small, the trees' threads only wait for each other.
            predicted = cross_val_predict(model, attributes, is_member, cv=folds, method="predict_proba")
        _, probability = predicted.T
        yield name, probability


def _print_row(name: str, figures: dict[str, float]) -> None:
    print(f"  {name}: " + ", ".join(f"{who} {figure:.3f}" for who, figure in figures.items()), flush=True)


def _has_data(bench: Bench, folder: str) -> bool:
    """A trial run at a small scale leaves the public data out, since it cannot be scaled."""
    return (bench.data / folder).is_dir() and bench.scale >= 1


def tables(bench: Bench) -> None:
    """Held-out cost on the public tables, each with the folds that come with it."""
    if not _has_data(bench, "cases"):
        return
    print("Held-out cost as a share of deferring every case, so less is better")
    rows = []
    for file in sorted((bench.data / "cases").glob("*.csv")):
        attributes = pandas.read_csv(file, na_values="?")
        is_member = attributes.pop("y").to_numpy() == 1
        folds = PredefinedSplit(attributes.pop("fold"))
        rows.append({who: _share_of_deferring(p, is_member) for who, p in _held_out(attributes, is_member, folds)})
        _print_row(file.stem, rows[-1])
    _print_row("mean", dict(pandas.DataFrame(rows).mean()))
    _mushrooms(bench.data / "tables" / "mushroom.csv")


def _mushrooms(file: Path) -> None:
    losses = (1, 0.5, 1000)
    print(f"Mushrooms at losses {losses}: the mean loss in ten folds")
    attributes = pandas.read_csv(file)
    is_member = attributes.pop("class").to_numpy() == "p"
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    _print_row("all", {who: _mean_loss(p, is_member, losses) for who, p in _held_out(attributes, is_member, folds)})
    backtest = trisect.Table(file, "class", target="p", losses=losses).backtest()
    _print_row("by trisect backtest", {backtest.estimator: float(backtest.cost)})


def noise(bench: Bench) -> None:
    """Where there is nothing to learn, the best that can be done is to defer."""
    seeds = max(1, round(10 * bench.scale))
    print(f"Pure noise, 200 rows by 100 columns: held-out cost as a share of deferring, over {seeds} seeds")
    kinds: dict[str, Callable[[np.random.RandomState], np.ndarray]] = {
        "numbers": lambda chance: chance.normal(size=(200, 100)),
        "categories": lambda chance: chance.choice(list("abc"), size=(200, 100)),
    }
    for kind, draw in kinds.items():
        rows = []
        for seed in range(seeds):
            chance = np.random.RandomState(seed)
            attributes = pandas.DataFrame(draw(chance)).add_prefix("x")
            is_member = chance.random(200) < 0.5
            folds = PredefinedSplit(np.arange(200) % 5)
            rows.append({who: _share_of_deferring(p, is_member) for who, p in _held_out(attributes, is_member, folds)})
        _print_row(kind, dict(pandas.DataFrame(rows).mean()))


def histories(bench: Bench) -> None:
    """Real histories, each imported under the defaults."""
    if not _has_data(bench, "histories"):
        return
    print("The incident log, each case as decided at its opening: cost as a share of deferring")
    for losses in _INCIDENT_LOSSES:
        _print_row(f"losses {losses}", _incident_costs(bench, losses))
    print("Sepsis, decided at two hours")
    _print_row("the probability of intensive care", _by_lactate(bench))


def _incident_costs(bench: Bench, losses: str) -> dict[str, float]:
    log = bench.new_file()
    trisect.import_table(
        log,
        bench.data / "histories" / "incident_event_log.csv.gz",
        id="number",
        time="sys_updated_at",
        use="category,priority,assignment_group,contact_type",
        target="breach",
        enters="made_sla=false",
        leaves="incident_state=Closed",
        losses=losses,
    )
    with trisect.connect(log) as engine:
        backtest = engine.backtest()
    deferring, _best_two_way_rule, *rivals = backtest.alternatives
    costs = {backtest.estimator: backtest.cost} | {rival.name: rival.cost for rival in rivals}
    return {who: float(cost / deferring.cost) for who, cost in costs.items()}


def _by_lactate(bench: Bench) -> dict[str, float]:
    """For a patient whose other values are about the median."""
    log = bench.new_file()
    trisect.import_table(
        log,
        bench.data / "histories" / "sepsis.csv",
        id="Case ID",
        time="Complete Timestamp",
        use="Age,CRP,Leucocytes,LacticAcid",
        target="intensive care",
        enters="Activity=Admission IC",
        ends="Activity=Release A,Release B,Release C,Release D,Release E",
        decide_at="2h",
    )
    typical = {"Age": 75, "CRP": 90, "Leucocytes": 12}
    with trisect.connect(log) as engine:
        rules = {lactate: engine.classify(typical | {"LacticAcid": lactate}) for lactate in (0.8, 6)}
    return {f"lactate {lactate}": float(rule.probability) for lactate, rule in rules.items()}


def fits(bench: Bench) -> None:
    """The time of one fit in a large log: the first after connecting, and the next."""
    print("One fit, with members that depend on the attributes")
    _time_fit(bench, cases=bench.size(1e6), values_of_first=10)
    _time_fit(bench, cases=bench.size(1e5), values_of_first=bench.size(1e4))


def _time_fit(bench: Bench, cases: int, values_of_first: int) -> None:
    chance = np.random.RandomState(3)
    codes = chance.randint(0, 10, (cases, 10))
    codes[:, 0] = chance.randint(0, values_of_first, cases)
    log_odds = (codes[:, :4] % 10 - 4.5).sum(axis=1) / 4
    frame = pandas.DataFrame(codes).add_prefix("a")
    frame["member"] = chance.random(cases) < 1 / (1 + np.exp(-log_odds))
    log = bench.new_file()
    attributes = ",".join(frame.columns.drop("member"))
    trisect.import_table(log, frame, outcome="member", target="true", attributes=attributes, categorical=True)
    with trisect.connect(log) as engine:
        first = timed(engine.append, {"type": "fitted"})
        second = timed(engine.append, {"type": "fitted"})
    shape = f"{cases:,} cases of 10 attributes, one with {values_of_first:,} values"
    print(f"  {shape}: {seconds(first.wall)}, then {seconds(second.wall)}", flush=True)
