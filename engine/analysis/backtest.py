"""How well the engine would have done, beside simpler ways of deciding."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import groupby

from frozendict import frozendict

from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.findings import Backtest, Calibration, Score
from trisect.engine.analysis.trials import Contender, HeldOut, Trials
from trisect.engine.analysis.tuning import Ladder
from trisect.events.cases import ACCEPT, DECISIONS, DEFER, REJECT, Decision
from trisect.events.estimator import DEFAULT_ESTIMATOR, Estimator
from trisect.events.model import Model
from trisect.events.panel import Losses
from trisect.events.wording import figure, percent
from trisect.projections.model.estimators import ESTIMATORS
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.result import Rows

_CALIBRATION_BINS = 10
_EACH_ERROR_COSTS_ONE = {"accept": 1, "defer": 0, "reject": 1}
LEAK = "This log is dated, and folds use values and outcomes that came later, so these figures may flatter."


def backtest(rulebook: Rulebook, trials: Trials, target: str, budget: Budget) -> tuple[Backtest, Ladder]:
    """The backtest of one target, and the engine's held-out probabilities, from which thresholds can be tuned."""
    losses = rulebook.losses(target)
    own = trials.as_it_is(target, budget)
    ladder = Ladder(own.chances)
    members = sum(own.decided[decision, True] for decision in DECISIONS)
    engine = _score("engine", own, losses)
    deferring = _score("always deferring", _all_deferred(members, ladder.cases - members), losses)
    others = [_score("the best two-way rule", _two_way(ladder, losses), losses)]
    rivals = _rivals(rulebook.model, target, trials)
    for name, held_out in zip(rivals, trials.run(list(rivals.values()), budget), strict=True):
        others.append(_score(name, held_out, losses))
    beats_deferring = None
    if engine.cost is not None and deferring.cost is not None:
        beats_deferring = engine.cost < deferring.cost
    outcomes = {decision: (own.decided[decision, True], own.decided[decision, False]) for decision in DECISIONS}
    sentences = (
        _cost_sentence(engine, deferring),
        _deferral_sentence(engine, rulebook),
        *_better_way(engine, deferring, others),
        *_adoption(engine, others),
        *_caveats(rulebook.model, trials, ladder),
    )
    result = Backtest(
        target=target,
        method=trials.method,
        folds=trials.folds,
        cases=ladder.cases,
        members=members,
        estimator=rulebook.model.estimator.kind,
        cost=engine.cost,
        deferred=engine.deferred,
        error=engine.error,
        outcomes=frozendict(outcomes),
        beats_deferring=beats_deferring,
        alternatives=Rows([deferring, *others]),
        calibration=Rows(_calibration(ladder)),
        sentences=sentences,
    )
    return result, ladder


def _rivals(model: Model, target: str, trials: Trials) -> dict[str, Contender]:
    """Every other estimator and, if the rules have changed meanwhile, today's from the start."""
    estimators = {
        _rival_name(kind): Estimator.parse({"kind": kind}) for kind in ESTIMATORS if kind != model.estimator.kind
    }
    if trials.outdated:
        estimators["today's model and panel"] = model.estimator
    return {
        name: Contender(target, model.in_use, estimator, keeps_chances=False) for name, estimator in estimators.items()
    }


def _score(name: str, held_out: HeldOut, losses: Losses | None) -> Score:
    decided = held_out.decided
    cases = decided.total()
    deferred = decided[DEFER, True] + decided[DEFER, False]
    errors = decided[ACCEPT, False] + decided[REJECT, True]
    return Score(
        name=name,
        cost=held_out.loss(losses) / cases if losses else None,
        deferred=Fraction(deferred, cases),
        error=Fraction(errors, max(1, cases - deferred)),
    )


def _all_deferred(members: int, others: int) -> HeldOut:
    held_out = HeldOut()
    held_out.decided[DEFER, True] = members
    held_out.decided[DEFER, False] = others
    return held_out


def _two_way(ladder: Ladder, losses: Losses | None) -> HeldOut:
    """The single cut that, with hindsight, costs least. Cases with no probability go to one side together."""
    matrix = (losses or Losses.parse(_EACH_ERROR_COSTS_ONE)).matrix()
    miss, false_alarm = _as_whole_numbers(matrix.np - matrix.pp, matrix.pn - matrix.nn)
    cut = min(range(ladder.top + 1), key=lambda cut: miss * ladder.members[cut] - false_alarm * ladder.others[cut])
    held_out = HeldOut()
    for is_member, below in ((True, ladder.members), (False, ladder.others)):
        held_out.decided[REJECT, is_member] = below[cut]
        held_out.decided[ACCEPT, is_member] = below[-1] - below[cut]
    silent_members, silent_others = ladder.silent
    side: Decision = ACCEPT if miss * silent_members >= false_alarm * silent_others else REJECT
    held_out.decided[side, True] += silent_members
    held_out.decided[side, False] += silent_others
    return held_out


def _as_whole_numbers(one: Fraction, other: Fraction) -> tuple[int, int]:
    """Two whole numbers in the same proportion. They are many times quicker to reckon with."""
    return one.numerator * other.denominator, other.numerator * one.denominator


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


def _cost_sentence(engine: Score, deferring: Score) -> str:
    if engine.cost is None or deferring.cost is None:
        return "No reviewer has losses, so there is no cost to compare with deferring."
    cost = figure(engine.cost)
    if engine.cost < deferring.cost:
        saving = percent(1 - engine.cost / deferring.cost)
        return f"The engine costs {cost} a case, {saving} less than deferring every case."
    return f"The engine does not beat deferring: it costs {cost} a case, against {figure(deferring.cost)}."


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


def _caveats(model: Model, trials: Trials, ladder: Ladder) -> Iterator[str]:
    if trials.outdated:
        yield "The model or the panel has changed since some of these cases opened; each had the rules of its day."
    elif trials.dated and trials.method == "folds":
        yield LEAK
    silent = sum(ladder.silent)
    if silent:
        when = " when they opened" if trials.method == "opening" else ""
        lack = f"had too little evidence for a probability{when}"
        if trials.method == "opening" and ESTIMATORS[model.estimator.kind].is_recorded:
            lack = "had no probability when they were decided: there were too few precedents, or it was standing down"
        yield f"{silent:,} of the {ladder.cases:,} cases {lack}."
