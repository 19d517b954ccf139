"""What a reduct of any kind costs: on the evidence that it was found in, and on held-out cases.

The first figure flatters, since enough attributes tell every case apart. The second is honest but slow to get, so a
long list of reducts has it only for as long as time allows.
"""

from collections.abc import Iterable, Iterator
from fractions import Fraction

from frozendict import frozendict

from trisect.engine.analysis.backtest import LEAK
from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.findings import Reduct
from trisect.engine.analysis.packing import Subset
from trisect.engine.analysis.problem import ReductProblem
from trisect.engine.analysis.strategies import FoundSubsets
from trisect.engine.analysis.trials import Contender, HeldOut, Trials, lacking
from trisect.events.panel import Losses
from trisect.events.wording import figure


class ReductPricer:
    """Turns sets of attributes into `Reduct` rows. The budget limits the time that is spent on held-out costs."""

    def __init__(self, problem: ReductProblem, trials: Trials, budget: Budget) -> None:
        self._problem = problem
        self._trials = trials
        self._budget = budget
        self._cases = len(problem.sample.outcomes)
        self._can_hold_out = self._cases >= 2

        rulebook = problem.sample.rulebook
        self._model = rulebook.model
        self._losses: dict[str, Losses] = {}
        for target in rulebook.places:
            losses = rulebook.losses(target)
            if losses is not None:
                self._losses[target] = losses
        self._costs = {target: problem.costs(target) for target in self._losses}

    def baseline(self, target: str | None) -> Reduct:
        """The row for all attributes, which the target's reducts are compared with."""
        everything = self._problem.rows.everything
        return self._row(everything, target, minimal=None, baseline=None, always_hold_out=True)

    def reducts(self, found: FoundSubsets, baseline: Reduct) -> Iterator[Reduct]:
        """A row for each reduct of the baseline's target. The first gets its held-out cost however late it is."""
        for number, (subset, minimal) in enumerate(zip(found.subsets, found.minimal, strict=True)):
            yield self._row(subset, baseline.target, minimal=minimal, baseline=baseline, always_hold_out=number == 0)

    def _row(
        self,
        subset: Subset,
        target: str | None,
        *,
        minimal: bool | None,
        baseline: Reduct | None,
        always_hold_out: bool,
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
            if always_hold_out or not self._budget.spent():
                held_out_cost = self._held_out_cost(attributes, served)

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

    def _held_out_cost(self, attributes: tuple[str, ...], targets: list[str]) -> Fraction | None:
        if not self._can_hold_out:
            return None
        contenders = [self._contender(target, attributes) for target in targets]
        tallies = self._hold_out(contenders)
        return _added(tally.loss(self._losses[target]) for target, tally in zip(targets, tallies, strict=True))

    def warnings(self, reduct: Reduct) -> Iterator[str]:
        """Reasons to doubt a reduct, from comparing it on held-out cases with the attributes now in use.

        It can win on the evidence through values that give the outcome away, or at another target's expense.
        """
        if not self._losses or not self._can_hold_out:
            return
        if self._trials.dated and self._trials.method == "folds":
            yield LEAK

        for target, losses in self._losses.items():
            contenders = [self._contender(target, self._model.in_use), self._contender(target, reduct.attributes)]
            in_use, reduced = self._hold_out(contenders)
            loss_in_use = in_use.loss(losses)
            loss_reduced = reduced.loss(losses)
            if not _has_a_probability(in_use) and not _has_a_probability(reduced):
                yield f"No held-out case had a probability of {target}. {lacking(self._model, self._trials.method)}"
            elif loss_in_use < loss_reduced:
                yield (
                    f"On held-out cases, the attributes now in use lose less on {target} than the first reduct: "
                    f"{figure(loss_in_use)} against {figure(loss_reduced)}, test costs aside."
                )

    def _contender(self, target: str, attributes: tuple[str, ...]) -> Contender:
        return Contender(
            target=target, attributes=attributes, estimator=self._model.estimator, losses=self._losses[target]
        )

    def _hold_out(self, contenders: list[Contender]) -> list[HeldOut]:
        """Once begun, a trial runs to its end."""
        return self._trials.run(contenders, Budget(float("inf")))


def _added(amounts: Iterable[Fraction]) -> Fraction:
    return sum(amounts, Fraction(0))


def _saving(total_cost: Fraction, baseline: Reduct | None) -> Fraction | None:
    if baseline is None:
        return Fraction(0)  # This is the baseline itself.
    if baseline.total_cost is None:
        return None
    return baseline.total_cost - total_cost


def _has_a_probability(tally: HeldOut) -> bool:
    return any(denominator for _, denominator, _, _ in tally.chances)
