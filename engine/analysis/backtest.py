"""How well the engine would have done, beside simpler ways of deciding."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import filterfalse, groupby
from math import lcm

from frozendict import frozendict

from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.findings import Backtest, Calibration, Period, Score
from trisect.engine.analysis.periods import by_period, shortest_period
from trisect.engine.analysis.settling_attributes import settling_sentences
from trisect.engine.analysis.trials import Contender, HeldOut, Prices, Trials
from trisect.engine.analysis.tuning import Ladder, Rung
from trisect.events.cases import ACCEPT, DECISIONS, DEFER, REJECT, Decision
from trisect.events.estimator import DEFAULT_ESTIMATOR, Estimator
from trisect.events.model import Model
from trisect.events.panel import Losses
from trisect.events.wording import figure, percent
from trisect.projections.model.estimators import ESTIMATORS
from trisect.projections.model.rulebook import Rulebook, Stances
from trisect.projections.result import Rows

_CALIBRATION_BINS = 10
_EACH_ERROR_COSTS_ONE = {"accept": 1, "defer": 0, "reject": 1}


def backtest(trials: Trials, target: str, budget: Budget) -> tuple[Backtest, Ladder]:
    """The backtest of one target, and the engine's held-out probabilities, from which thresholds can be tuned."""
    rulebook = trials.rulebook
    prices = Prices(rulebook, target)
    own = trials.by_todays_settings(target, budget)
    ladder = Ladder(own.all_chances())
    engine = _score("engine", own, prices)
    deferring = _score("always deferring", own.all_deferred(), prices)
    others = [_score("the best two-way rule", _two_way(own, rulebook, target), prices)]
    rivals = _rivals(rulebook.model, target)
    for name, held_out in zip(rivals, trials.run(list(rivals.values()), budget), strict=True):
        others.append(_score(name, held_out, prices))
    if as_recorded := trials.by_rules_of_the_day(target, budget):
        others.append(_score("the rules of the day", as_recorded, prices))

    beats_deferring = None
    if own.start_up == ladder.cases:
        sentences = [_untested_sentence(rulebook.model)]
    else:
        if engine.cost is not None and deferring.cost is not None:
            beats_deferring = engine.cost < deferring.cost
        sentences = [
            _cost_sentence(engine, deferring, trials),
            _deferral_sentence(engine, rulebook),
            *settling_sentences(trials, target, own.cases),
            *_better_way(engine, deferring, others),
            *_adoption(engine, others),
            *_without_probability(rulebook.model, trials, ladder, own.start_up),
            *_about_numbers(own, rulebook),
        ]
    outcomes = {decision: (own.count(decision, True), own.count(decision, False)) for decision in DECISIONS}
    result = Backtest(
        target=target,
        method=trials.method,
        folds=trials.folds,
        cases=ladder.cases,
        members=_members(own),
        estimator=rulebook.model.estimator.kind,
        cost=engine.cost,
        deferred=engine.deferred,
        error=engine.error,
        outcomes=frozendict(outcomes),
        beats_deferring=beats_deferring,
        alternatives=Rows([deferring, *others]),
        calibration=Rows(_calibration(ladder)),
        sentences=(*sentences, *trials.caveats(target)),
        start_up=own.start_up,
        periods=Rows(_periods(own, prices)),
    )
    return result, ladder


def _rivals(model: Model, target: str) -> dict[str, Contender]:
    """Every other estimator that learns from outcomes."""
    return {
        _rival_name(kind): Contender(target, model.in_use, Estimator.parse({"kind": kind}), keeps_chances=False)
        for kind, estimator in ESTIMATORS.items()
        if kind != model.estimator.kind and estimator.learns
    }


def _members(held_out: HeldOut) -> int:
    return sum(held_out.count(decision, True) for decision in DECISIONS)


def _score(name: str, held_out: HeldOut, prices: Prices) -> Score:
    cases = held_out.decided.total()
    deferred = held_out.count(DEFER, True) + held_out.count(DEFER, False)
    errors = held_out.count(ACCEPT, False) + held_out.count(REJECT, True)
    return Score(
        name=name,
        cost=prices.total(held_out) / cases if prices.exist else None,
        deferred=Fraction(deferred, cases),
        error=Fraction(errors, max(1, cases - deferred)),
    )


def _periods(own: HeldOut, prices: Prices) -> Iterator[Period]:
    if not own.cases:
        return
    for period, cases in by_period(own.cases, shortest_period(own.cases)):
        held_out = HeldOut.of(cases)
        score = _score(period, held_out, prices)
        cost = deferring_cost = None
        if held_out.start_up < len(cases):
            cost = score.cost
            deferring_cost = _score(period, held_out.all_deferred(), prices).cost
        yield Period(
            period=period,
            cases=len(cases),
            members=_members(held_out),
            start_up=held_out.start_up,
            cost=cost,
            deferring_cost=deferring_cost,
            deferred=score.deferred,
            error=score.error,
        )


def _two_way(own: HeldOut, rulebook: Rulebook, target: str) -> HeldOut:
    """The single cut that, with hindsight, costs least. Cases with no probability go to one side together.

    Those that lack an amount cannot be priced either way, so they are deferred here too.
    """
    weighted = list(_weighted_by_regret(own, rulebook, target))
    ladder = Ladder(weighted)
    cut = min(range(ladder.top + 1), key=lambda cut: ladder.members[cut] - ladder.others[cut])
    gain_by_accepting = sum(members - others for _, denominator, members, others in weighted if not denominator)
    silent_side: Decision = ACCEPT if gain_by_accepting >= 0 else REJECT

    def side(numerator: int, denominator: int) -> Decision:
        if not denominator:
            return silent_side
        if cut == ladder.top:
            return REJECT
        least_numerator, least_denominator, _, _ = ladder.rungs[cut]
        return ACCEPT if numerator * least_denominator >= least_numerator * denominator else REJECT

    held_out = HeldOut()
    for stances, chances in own.chances.items():
        lacks_amount = rulebook.lacks_amount(stances)
        for numerator, denominator, members, others in chances:
            decision = DEFER if lacks_amount else side(numerator, denominator)
            held_out.decided[stances, decision, True] += members
            held_out.decided[stances, decision, False] += others
    return held_out


def _weighted_by_regret(own: HeldOut, rulebook: Rulebook, target: str) -> Iterator[Rung]:
    """The chances, with each case counted in proportion to what deciding it wrongly would cost.

    The weights are whole numbers, which are many times quicker to reckon with.
    """
    regrets: dict[Stances, tuple[Fraction, Fraction]] = {}
    has_losses = rulebook.losses(target) is not None
    for stances in filterfalse(rulebook.lacks_amount, own.chances):
        losses = rulebook.losses(target, stances) if has_losses else None
        matrix = (losses or Losses.parse(_EACH_ERROR_COSTS_ONE)).matrix()
        regrets[stances] = (matrix.np - matrix.pp, matrix.pn - matrix.nn)
    unit = lcm(*(regret.denominator for pair in regrets.values() for regret in pair))
    for stances, pair in regrets.items():
        miss, false_alarm = (int(regret * unit) for regret in pair)
        for numerator, denominator, members, others in own.chances[stances]:
            yield numerator, denominator, miss * members, false_alarm * others


def _calibration(ladder: Ladder) -> Iterator[Calibration]:
    for number, rungs in groupby(ladder.rungs, key=_calibration_bin):
        cases = observed = 0
        expected = 0.0
        for numerator, denominator, members, others in rungs:
            cases += members + others
            observed += members
            expected += numerator / denominator * (members + others)
        yield Calibration(
            low=number / _CALIBRATION_BINS,
            high=(number + 1) / _CALIBRATION_BINS,
            cases=cases,
            predicted=expected / cases,
            observed=Fraction(observed, cases),
        )


def _calibration_bin(rung: tuple[int, int, int, int]) -> int:
    numerator, denominator, _, _ = rung
    return min(_CALIBRATION_BINS - 1, numerator * _CALIBRATION_BINS // denominator)


def _untested_sentence(model: Model) -> str:
    known = "had reached the horizon" if model.horizon else "had an outcome that counted"
    return f"The engine could not be tested: when each case was decided, too few earlier ones {known}."


def _cost_sentence(engine: Score, deferring: Score, trials: Trials) -> str:
    if engine.cost is None or deferring.cost is None:
        return "No reviewer has losses, so there is no cost to compare with deferring."
    cost = figure(engine.cost)
    subject = "With today's settings, the engine" if trials.method == "opening" else "The engine"
    if engine.cost < deferring.cost:
        saving = percent(1 - engine.cost / deferring.cost)
        return f"{subject} costs {cost} a case, {saving} less than deferring every case."
    return f"{subject} does not beat deferring: it costs {cost} a case, against {figure(deferring.cost)}."


def _deferral_sentence(engine: Score, rulebook: Rulebook) -> str:
    if engine.deferred < 1:
        return f"It defers {percent(engine.deferred)} of cases, and {percent(engine.error)} of its decisions are wrong."
    if not rulebook.reviewers:
        return "It defers every case, because the panel is empty."
    return "It defers every case."


def _better_way(engine: Score, deferring: Score, others: list[Score]) -> Iterator[str]:
    best = min(others, key=lambda score: score.cost or 0)
    if engine.cost is None or deferring.cost is None or best.cost is None:
        return
    told_elsewhere = best.name == _rival_name(DEFAULT_ESTIMATOR)
    if best.cost < min(engine.cost, deferring.cost) and not told_elsewhere:
        yield f"{best.name.capitalize()} would have cost less: {figure(best.cost)}."


def _adoption(engine: Score, others: list[Score]) -> Iterator[str]:
    """A log on another estimator is told when the default would cost less, and how to take it up."""
    name = _rival_name(DEFAULT_ESTIMATOR)
    for score in others:
        if score.name == name and score.cost is not None and engine.cost is not None and score.cost < engine.cost:
            yield (
                f"With {name} it would have cost {figure(score.cost)}. "
                f"To adopt that, append {{type: configured, estimator: {DEFAULT_ESTIMATOR}}}."
            )


def _rival_name(kind: str) -> str:
    return f"the {kind} estimator"


def _without_probability(model: Model, trials: Trials, ladder: Ladder, start_up: int) -> Iterator[str]:
    if start_up:
        yield (
            f"{start_up:,} of the {ladder.cases:,} cases could not be tested, because too few outcomes were known "
            "when they were decided. They count as deferred."
        )
    if silent := ladder.silent - start_up:
        lack = "had too little evidence for a probability"
        if trials.method == "opening" and ESTIMATORS[model.estimator.kind].is_recorded:
            lack = "were deferred because the scorecard was standing down"
        if model.estimator.attribute is not None:
            lack = f"had no {model.estimator.attribute} to be decided on, and count as deferred"
        yield f"{silent:,} of the {ladder.cases:,} cases {lack}."


def _about_numbers(own: HeldOut, rulebook: Rulebook) -> Iterator[str]:
    lacking = sum(count for (stances, _, _), count in own.decided.items() if rulebook.lacks_amount(stances))
    if lacking:
        yield (
            f"{lacking:,} of the {own.decided.total():,} cases had no {' or no '.join(rulebook.partition.amounts)}. "
            "They count as deferred, and a loss that goes by what is missing counts as 0."
        )
    if rulebook.partition.score is not None:
        yield f"These figures flatter if the model that gave {rulebook.partition.score} had seen these cases' outcomes."
