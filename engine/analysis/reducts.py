"""Finding reducts of any kind, and putting the answer together.

A reduct is a set of attributes that does as well as all of them, with none to spare. The three kinds differ in what
doing as well means, and each has a module for its algorithms: `pawlak`, `alpha` and `costs`. `strategies` runs one
search with those, and `pricing` works out what each reduct costs.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import assert_never

from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.findings import Reduct, Reducts
from trisect.engine.analysis.merging import merge_bins
from trisect.engine.analysis.pawlak import Region
from trisect.engine.analysis.pricing import ReductPricer
from trisect.engine.analysis.problem import ReductProblem
from trisect.engine.analysis.requests import Search
from trisect.engine.analysis.sample import Sample
from trisect.engine.analysis.strategies import FoundSubsets, run_search
from trisect.engine.analysis.trials import Trials
from trisect.events.errors import counted
from trisect.events.wording import join
from trisect.projections.result import Rows

_LEAST_SECONDS_FOR_PRICING = 1
_LEAST_SECONDS_FOR_FIRST = 60
"""However small the budget, the first reduct's held-out costs may take until so long after the search began."""


def find(sample: Sample, trials: Trials, search: Search, targets: list[str | None], budget: Budget) -> Reducts:
    """Search for reducts, and price them.

    Parameters
    ----------
    sample
        The evidence.
    trials
        How cases are held out, for the held-out costs. Those go by the model's own bins, not by merged ones.
    search
        Which reducts to look for, and how.
    targets
        There is one search for each. None stands for all outcomes together.
    budget
        The searches share it. Held-out costs then get as many seconds again, and the first reduct's also those
        that the searches left.

    Raises
    ------
    InvalidInput
        If cost reducts are wanted for a target that has no losses.
    """
    for_first = Budget(max(2 * budget.seconds, _LEAST_SECONDS_FOR_FIRST), budget.report, stage="Holding out")
    searched = merge_bins(sample, search.bins)
    problem = ReductProblem(searched.sample)
    searches = _search_each(problem, search, targets, budget)
    complete = all(found.complete for found in searches)

    # With several targets, the figures that describe the evidence are about all outcomes together.
    is_single = len(targets) == 1
    scope = targets[0] if is_single else None
    region = problem.pawlak_region(scope)
    holds_the_core = problem.rows.everything
    if is_single and search.kind == "pawlak":
        holds_the_core = searches[0].subsets[0]

    seconds = max(budget.seconds, _LEAST_SECONDS_FOR_PRICING)
    pricer = ReductPricer(problem, trials, Budget(seconds, budget.report, stage="Holding out"), for_first)
    baselines, rows, warnings = pricer.price(targets, searches)
    if amounts := sample.rulebook.partition.amounts:
        warnings.append(f"Result costs give every case the mean {join(amounts)}; held-out costs go by each one's own.")

    return Reducts(
        kind=search.kind,
        objective=search.objective if search.kind == "cost" else None,
        strategy=search.strategy,
        alpha=search.alpha,
        evidence=len(sample.outcomes),
        blocks=len(region.rows),
        positive_region=_positive_cases(problem, region, search.alpha, scope),
        core=problem.names(region.core(holds_the_core)),
        complete=complete,
        reducts=Rows(rows),
        baselines=Rows(baselines),
        notices=(*_notices(search, rows, baselines, complete), *warnings),
        bins=searched.bins,
        merged=searched.merged,
    )


def _search_each(
    problem: ReductProblem, search: Search, targets: list[str | None], budget: Budget
) -> list[FoundSubsets]:
    """Several searches are a task each. A single one gets the executor itself, to split its own work."""
    if len(targets) == 1:
        return [run_search(problem, search, targets[0], budget)]
    tasks = [(problem, search, target, budget.portable()) for target in targets]
    return budget.spread(run_search, tasks)


def _positive_cases(problem: ReductProblem, region: Region, alpha: Fraction | None, target: str | None) -> int:
    """The number of cases in the α-positive region on all attributes, or without α in Pawlak's."""
    if alpha is None:
        if len(region.rows) == len(problem.rows):
            return region.blocks_inside()  # Each block is one case, so there is no need to count outcomes by block.
        alpha = Fraction(1)
    return problem.alpha_region(target, alpha).size(problem.rows.everything)


def _notices(search: Search, rows: list[Reduct], baselines: list[Reduct], complete: bool) -> Iterator[str]:
    if not complete:
        caveat = "there may be more" if search.all else "this is the best so far, and not a proved minimum"
        yield f"The search reached its limit: {caveat}. Give it more seconds."

    for row in rows:
        if row.attributes:
            continue
        reason = _why_no_attribute_is_needed(search, row.target)
        if row.target:
            yield f"The empty set is a reduct for {row.target}: {reason}."
        else:
            yield f"The empty set is a reduct: {reason}."

    not_held_out = []
    if count := sum(map(_lacks_held_out_cost, rows)):
        not_held_out.append(counted(count, "reduct"))
    if any(map(_lacks_held_out_cost, baselines)):
        not_held_out.append("the set of all attributes")
    if not_held_out:
        yield f"There was no time, or too little evidence, for the held-out cost of {' or of '.join(not_held_out)}."


def _lacks_held_out_cost(row: Reduct) -> bool:
    return row.result_cost is not None and row.held_out_cost is None


def _why_no_attribute_is_needed(search: Search, target: str | None) -> str:
    match search.kind:
        case "pawlak":
            return "the positive region is the same with no attribute at all"
        case "alpha":
            if target:
                return "the α-positive region is as large with no attribute at all"
            return "the commonest outcome reaches α by itself, so no attribute is needed"
        case "cost":
            if search.objective == "total":
                return "no attribute saves more than it costs"
            return "no attribute changes the best action"
        case _:
            assert_never(search.kind)
