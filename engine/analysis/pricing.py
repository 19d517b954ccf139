"""What a reduct of any kind costs: on the evidence that it was found in, and on held-out cases.

The first figure flatters, since enough attributes tell every case apart. The second is honest but slow to get, so a
long list of reducts has it only for as long as time allows.
"""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from frozendict import frozendict

from trisect.engine.analysis.budget import Budget, OutOfTime
from trisect.engine.analysis.findings import Reduct
from trisect.engine.analysis.folds import LEAK
from trisect.engine.analysis.packing import Subset
from trisect.engine.analysis.problem import ReductProblem
from trisect.engine.analysis.strategies import FoundSubsets
from trisect.engine.analysis.trials import Contender, Prices, Trials, lacking
from trisect.events.wording import figure
from trisect.projections.model.naming import target_in_words


class _Trial(NamedTuple):
    """How some attributes did for one target on held-out cases."""

    loss: Fraction
    has_a_probability: bool


class PricedReducts(NamedTuple):
    """For each target the row for all attributes; the reducts' rows; and reasons to doubt the first of those."""

    baselines: list[Reduct]
    reducts: list[Reduct]
    warnings: list[str]


class ReductPricer:
    """Turns sets of attributes into `Reduct` rows. The budget limits the time that is spent on held-out costs.

    The first reducts, the warnings and the baselines matter most, so they have `budget_for_first` instead.
    """

    def __init__(self, problem: ReductProblem, trials: Trials, budget: Budget, budget_for_first: Budget) -> None:
        self._problem = problem
        self._trials = trials
        self._budget = budget
        self._budget_for_first = budget_for_first
        self._tried: dict[tuple[str, tuple[str, ...]], _Trial] = {}
        self._cases = len(problem.sample.outcomes)
        self._can_hold_out = self._cases >= 2

        rulebook = problem.sample.rulebook
        self._model = rulebook.model
        self._prices = {target: Prices(rulebook, target) for target in rulebook.places if rulebook.losses(target)}
        self._costs = {target: problem.costs(target) for target in self._prices}

    def price(self, targets: list[str | None], searches: list[FoundSubsets]) -> PricedReducts:
        """Price what the search for each target found. Time goes first to the figures that matter most."""
        warnings = []
        if len(searches) == 1:
            first_reduct = self._problem.names(searches[0].subsets[0])
            warnings = list(self._warnings(first_reduct))

        everything = self._problem.rows.everything
        baselines = []
        for target, found in zip(targets, searches, strict=True):
            # Its trials are kept, and serve its row below.
            self._row(found.subsets[0], target, minimal=None, baseline=None, budget=self._budget_for_first)
            baselines.append(self._row(everything, target, minimal=None, baseline=None, budget=self._budget_for_first))

        reducts = []
        for baseline, found in zip(baselines, searches, strict=True):
            for subset, minimal in zip(found.subsets, found.minimal, strict=True):
                row = self._row(subset, baseline.target, minimal=minimal, baseline=baseline, budget=self._budget)
                reducts.append(row)
        return PricedReducts(baselines, reducts, warnings)

    def _row(
        self,
        subset: Subset,
        target: str | None,
        *,
        minimal: bool | None,
        baseline: Reduct | None,
        budget: Budget,
    ) -> Reduct:
        attributes = self._problem.names(subset)
        test_cost = self._test_cost(attributes)
        result_costs = {name: costs.result_cost(subset) for name, costs in self._costs.items()}
        served = self._problem.targets(target)

        result_cost = total_cost = saving = held_out_cost = None
        if all(name in result_costs for name in served):
            result_cost = _added(result_costs[name] for name in served)
            total_cost = result_cost + test_cost
            saving = _saving(total_cost, baseline)
            held_out_cost = self._held_out_cost(attributes, served, budget)

        return Reduct(
            attributes=attributes,
            target=target,
            minimal=minimal,
            result_cost=result_cost,
            test_cost=test_cost,
            total_cost=total_cost,
            saving=saving,
            held_out_cost=held_out_cost,
            target_costs=frozendict({name: cost + test_cost for name, cost in result_costs.items()}),
        )

    def _test_cost(self, attributes: tuple[str, ...]) -> Fraction:
        declared = self._model.attributes
        prices = [declared[name].cost for name in attributes]
        # Adding fractions is slow, even zeros, and there may be a million reducts to price.
        return self._cases * _added(price for price in prices if price)

    def _held_out_cost(self, attributes: tuple[str, ...], targets: list[str], budget: Budget) -> Fraction | None:
        cost = Fraction(0)
        for target in targets:
            trial = self._trial(target, attributes, budget)
            if trial is None:
                return None
            cost += trial.loss
        return cost

    def _warnings(self, attributes: tuple[str, ...]) -> Iterator[str]:
        """Reasons to doubt a reduct, from comparing it on held-out cases with the attributes now in use.

        It can win on the evidence through values that give the outcome away, or at another target's expense.
        """
        if not self._prices or not self._can_hold_out:
            return
        if self._trials.dated and self._trials.method == "folds":
            yield LEAK

        for target in self._prices:
            reduced = self._trial(target, attributes, self._budget_for_first)
            in_use = self._trial(target, self._model.in_use, self._budget_for_first)
            if reduced is None or in_use is None:
                yield "There was no time to compare the first reduct with the attributes in use. Give it more seconds."
                return
            named = target_in_words(self._model, target)
            if not in_use.has_a_probability and not reduced.has_a_probability:
                yield f"No held-out case had a probability of {named}. {lacking(self._model, self._trials.method)}"
            elif in_use.loss < reduced.loss:
                yield (
                    f"On held-out cases, the attributes now in use lose less on {named} than the first reduct: "
                    f"{figure(in_use.loss)} against {figure(reduced.loss)}, test costs aside."
                )

    def _trial(self, target: str, attributes: tuple[str, ...], budget: Budget) -> _Trial | None:
        """None if there is no time, or too little evidence. A trial may mean many fits, so none is run twice."""
        if (target, attributes) in self._tried:
            return self._tried[target, attributes]
        if not self._can_hold_out or budget.spent():
            return None
        contender = Contender(target=target, attributes=attributes, estimator=self._model.estimator, by_losses=True)
        try:
            (held_out,) = self._trials.run([contender], budget)
        except OutOfTime:
            return None
        has_a_probability = any(denominator for _, denominator, _, _ in held_out.all_chances())
        trial = _Trial(self._prices[target].total(held_out), has_a_probability)
        self._tried[target, attributes] = trial
        return trial


def _added(amounts: Iterable[Fraction]) -> Fraction:
    return sum(amounts, Fraction(0))


def _saving(total_cost: Fraction, baseline: Reduct | None) -> Fraction | None:
    if baseline is None:
        return Fraction(0)  # This is the baseline itself.
    if baseline.total_cost is None:
        return None
    return baseline.total_cost - total_cost
