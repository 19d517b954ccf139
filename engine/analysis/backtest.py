"""How well the engine would have done, beside simpler ways of deciding."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from itertools import groupby, product
from typing import get_args

from frozendict import frozendict

from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.findings import Backtest, Calibration, Score
from trisect.engine.analysis.trials import Contender, HeldOut, Trials
from trisect.engine.analysis.tuning import Ladder
from trisect.events.cases import ACCEPT, DECISIONS, DEFER, REJECT, Decision
from trisect.events.model import Estimator, EstimatorKind
from trisect.events.panel import Losses
from trisect.events.wording import figure, percent
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.result import Rows

_BINS = 10
LEAK = "This log is dated, and folds use values and outcomes that came later, so these figures may flatter."


def backtest(rulebook: Rulebook, trials: Trials, target: str, budget: Budget) -> tuple[Backtest, Ladder]:
    model, losses = rulebook.model, rulebook.losses(target)
    kinds = [kind for kind in get_args(get_args(EstimatorKind)[0]) if kind != model.estimator.kind]
    own = trials.as_it_is(target, budget)
    rivals = {f"the {kind} estimator": Estimator(kind=kind) for kind in kinds}
    rivals |= {"today's model and panel": model.estimator} if trials.outdated else {}
    others = trials.run(
        [Contender(target, model.in_use, each, keeps_chances=False) for each in rivals.values()], budget
    )
    ladder, engine = Ladder(own.chances), _score("engine", own, losses)
    members = ladder.members[-1] + ladder.silent[0]
    deferring = HeldOut(Counter({(DEFER, True): members, (DEFER, False): ladder.cases - members}))
    alternatives = Rows(
        [
            _score("always deferring", deferring, losses),
            _score("the best two-way rule", _two_way(ladder, losses), losses),
            *(_score(name, tally, losses) for name, tally in zip(rivals, others, strict=True)),
        ]
    )
    floor = alternatives[0].cost
    result = Backtest(
        target=target,
        method=trials.method,
        folds=trials.folds,
        cases=ladder.cases,
        members=members,
        estimator=model.estimator.kind,
        cost=engine.cost,
        deferred=engine.deferred,
        error=engine.error,
        outcomes=frozendict({each: (own.decided[each, True], own.decided[each, False]) for each in DECISIONS}),
        beats_deferring=None if engine.cost is None or floor is None else engine.cost < floor,
        alternatives=alternatives,
        calibration=Rows(_calibration(ladder)),
        sentences=tuple(_sentences(rulebook, trials, engine, alternatives, ladder)),
    )
    return result, ladder


def _score(name: str, tally: HeldOut, losses: Losses | None) -> Score:
    cases, deferred = tally.decided.total(), tally.decided[DEFER, True] + tally.decided[DEFER, False]
    errors = tally.decided[ACCEPT, False] + tally.decided[REJECT, True]
    cost = tally.loss(losses) / cases if losses else None
    return Score(name, cost, Fraction(deferred, cases), Fraction(errors, (cases - deferred) or 1))


def _two_way(ladder: Ladder, losses: Losses | None) -> HeldOut:
    """The single cut that, with hindsight, costs least. Cases with no probability go to one side together."""
    pp, _, np, nn, _, pn = (losses or Losses(accept=Fraction(1), defer=Fraction(0), reject=Fraction(1))).matrix()
    missed, alarmed = (np - pp).as_integer_ratio(), (pn - nn).as_integer_ratio()
    miss, alarm = missed[0] * alarmed[1], alarmed[0] * missed[1]
    cut = min(range(ladder.top + 1), key=lambda cut: miss * ladder.members[cut] - alarm * ladder.others[cut])
    side: Decision = ACCEPT if miss * ladder.silent[0] >= alarm * ladder.silent[1] else REJECT
    tally = HeldOut()
    for (member, below, silent), decision in product(
        ((True, ladder.members, ladder.silent[0]), (False, ladder.others, ladder.silent[1])), DECISIONS[::2]
    ):
        tally.decided[decision, member] = below[cut] if decision == REJECT else below[-1] - below[cut]
        tally.decided[decision, member] += silent * (decision == side)
    return tally


def _calibration(ladder: Ladder) -> Iterator[Calibration]:
    for tenth, grouped in groupby(ladder.rungs, key=lambda rung: min(_BINS - 1, rung[0] * _BINS // rung[1])):
        rungs = [
            (numerator / denominator, members, members + others) for numerator, denominator, members, others in grouped
        ]
        cases = sum(count for _, _, count in rungs)
        predicted, members = sum(p * count for p, _, count in rungs) / cases, sum(k for _, k, _ in rungs)
        yield Calibration(tenth / _BINS, (tenth + 1) / _BINS, cases, predicted, Fraction(members, cases))


def _sentences(rulebook: Rulebook, trials: Trials, engine: Score, others: Rows[Score], ladder: Ladder) -> Iterator[str]:
    cost, floor = engine.cost, others[0].cost
    if cost is None or floor is None:
        yield "No reviewer has losses, so there is no cost to compare with deferring."
    elif cost < floor:
        yield f"The engine costs {figure(cost)} a case, {percent(1 - cost / floor)} less than deferring every case."
    else:
        yield f"The engine does not beat deferring: it costs {figure(cost)} a case, against {figure(floor)}."
    if engine.deferred < 1:
        yield f"It defers {percent(engine.deferred)} of cases, and {percent(engine.error)} of its decisions are wrong."
    elif not rulebook.reviewers:
        yield "It defers every case, because the panel is empty."
    else:
        yield "It defers every case."
    best = min(others[1:], key=lambda each: each.cost or 0)
    if cost is not None and floor is not None and best.cost is not None and best.cost < min(cost, floor):
        yield f"{best.name.capitalize()} would have cost less: {figure(best.cost)}."
    if trials.outdated:
        yield "The model or the panel has changed since some of these cases opened; each had the rules of its day."
    elif trials.dated and trials.method == "folds":
        yield LEAK
    if silent := sum(ladder.silent):
        when = " when they opened" * (trials.method == "opening")
        yield f"{silent:,} of the {ladder.cases:,} cases had too little evidence for a probability{when}."
