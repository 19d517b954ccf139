"""One search for reducts: which algorithms run for each kind and strategy, and what is left when time runs out.

Every search starts with a *seed* from the heuristics. The strategy `delete` drops attributes from the full set, and
`add-delete` first builds up a set to drop them from. The strategy `exact` goes on to look for the best reduct, or for
all of them, and still has the seed to answer with if it runs out of time.
"""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from trisect.engine.analysis import alpha, costs, pawlak
from trisect.engine.analysis.budget import Budget, OutOfTime
from trisect.engine.analysis.packing import Subset, members, minimal
from trisect.engine.analysis.problem import ReductProblem
from trisect.engine.analysis.regrets import Costs
from trisect.engine.analysis.requests import Search

MOST_REDUCTS = 1_000_000


class FoundSubsets(NamedTuple):
    """The reducts that one search found. There is always at least one."""

    subsets: list[Subset]
    minimal: Sequence[bool | None]
    """For each subset, whether no proper subset of it would do; None if there was no time to see."""
    complete: bool
    """Whether the search ended within its limits."""


def run_search(problem: ReductProblem, search: Search, target: str | None, budget: Budget) -> FoundSubsets:
    """Search for the reducts of one target, or of all outcomes together."""
    if search.kind == "pawlak":
        return _pawlak_reducts(problem.pawlak_region(target), search, budget)
    if search.alpha is not None:
        return _alpha_reducts(problem.alpha_region(target, search.alpha), search, budget)
    preserve = search.objective == "preserve"
    return _cost_reducts(problem.costs(target, preserve), search, budget)


def _shortest_first(subsets: Iterable[Subset]) -> list[Subset]:
    """Those of one length are in the order of the model's attributes."""
    return sorted(subsets, key=lambda subset: (subset.bit_count(), *members(subset)))


def _pawlak_reducts(region: pawlak.Region, search: Search, budget: Budget) -> FoundSubsets:
    start = region.rows.everything
    if search.strategy != "delete":
        start = pawlak.by_addition(region)
    seed = pawlak.by_deletion(region, start)

    if search.strategy != "exact":
        return FoundSubsets([seed], minimal=[True], complete=True)
    if search.all:
        return _every_pawlak_reduct(region, seed, budget)
    return _shortest_pawlak_reduct(region, seed, budget)


def _every_pawlak_reduct(region: pawlak.Region, seed: Subset, budget: Budget) -> FoundSubsets:
    attributes = len(region.rows.fields)
    reducts = pawlak.reducts(region, region.core(seed), budget, longest=lambda: attributes)
    subsets = {seed}
    try:
        for reduct in islice(reducts, MOST_REDUCTS):
            subsets.add(reduct)
        complete = len(subsets) < MOST_REDUCTS
    except OutOfTime:
        complete = False
    return FoundSubsets(_shortest_first(subsets), minimal=[True] * len(subsets), complete=complete)


def _shortest_pawlak_reduct(region: pawlak.Region, seed: Subset, budget: Budget) -> FoundSubsets:
    shortest = seed

    def longest_of_interest() -> int:
        return shortest.bit_count() - 1

    try:
        for reduct in pawlak.reducts(region, region.core(seed), budget, longest_of_interest):
            shortest = reduct
    except OutOfTime:
        return FoundSubsets([shortest], minimal=[True], complete=False)
    return FoundSubsets([shortest], minimal=[True], complete=True)


def _alpha_reducts(region: alpha.AlphaRegion, search: Search, budget: Budget) -> FoundSubsets:
    heuristic_budget = budget.for_heuristics()
    start = region.rows.everything
    if search.strategy != "delete":
        start = alpha.by_addition(region, heuristic_budget)
    seed = alpha.by_deletion(region, start, heuristic_budget)

    if search.strategy == "exact":
        return _exact_alpha_reducts(region, seed, search.all, budget)

    # The seed is the answer. What is left to find out is whether it contains a shorter reduct.
    try:
        shortest_inside = next(alpha.reducts(region, budget, among=seed))
    except OutOfTime:
        return FoundSubsets([seed], minimal=[None], complete=not heuristic_budget.spent())
    return FoundSubsets([seed], minimal=[shortest_inside == seed], complete=True)


def _exact_alpha_reducts(region: alpha.AlphaRegion, seed: Subset, every: bool, budget: Budget) -> FoundSubsets:
    subsets = []
    complete = True
    try:
        for reduct in alpha.reducts(region, budget, among=region.rows.everything):
            subsets.append(reduct)
            if not every:
                break
    except OutOfTime:
        complete = False

    containing_no_other = set(minimal(subsets))
    is_minimal: list[bool | None] = [subset in containing_no_other for subset in subsets]
    if not complete and seed not in subsets:
        subsets.append(seed)
        is_minimal.append(None)
    return FoundSubsets(subsets, minimal=is_minimal, complete=complete)


def _cost_reducts(priced: Costs, search: Search, budget: Budget) -> FoundSubsets:
    seed = _cost_seed(priced, search, budget.for_heuristics())
    # A heuristic's answer is a reduct only if no subset of it does as well, so those are searched in any case.
    among = priced.rows.everything if search.strategy == "exact" else seed
    cheapest, complete = costs.cheapest(priced, among=among, seed=seed, ties=search.all, budget=budget)

    subsets = _shortest_first(minimal(cheapest))
    if complete:
        return FoundSubsets(subsets, minimal=[True] * len(subsets), complete=True)
    return FoundSubsets(subsets, minimal=[None] * len(subsets), complete=False)


def _cost_seed(priced: Costs, search: Search, budget: Budget) -> Subset:
    """The best set that the strategy's heuristics find. The exact strategy tries them all."""
    starts = []
    if search.strategy != "add-delete":
        starts.append(priced.rows.everything)
    if search.strategy != "delete":
        steps = costs.by_addition(priced, budget)
        starts.append(steps[-1])
        starts.append(min(steps, key=priced.value_of))
    seeds = [costs.by_deletion(priced, start, budget) for start in starts]
    return min(seeds, key=lambda subset: (priced.value_of(subset), subset.bit_count()))
