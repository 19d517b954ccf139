"""Finding reducts of any kind, and pricing them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from frozendict import frozendict

from trisect.engine.analysis import alpha, costs, pawlak
from trisect.engine.analysis.backtest import LEAK
from trisect.engine.analysis.budget import Budget, OutOfTime
from trisect.engine.analysis.findings import Reduct, Reducts
from trisect.engine.analysis.packing import Packed, Subset, blocks, members, minimal
from trisect.engine.analysis.requests import Search
from trisect.engine.analysis.sample import Numbers, Sample
from trisect.engine.analysis.trials import Contender, Trials, lacking
from trisect.events.errors import InvalidInput, counted, listed
from trisect.events.wording import figure
from trisect.projections.result import Rows

MOST_REDUCTS = 1_000_000


class _Outcome(NamedTuple):
    subsets: list[Subset]
    complete: bool
    minimal: list[bool | None] | None = None


@dataclass
class Problem:
    """A sample, ready for searches about all outcomes, or about one target."""

    sample: Sample

    @cached_property
    def rows(self) -> Packed:
        room = (len(self.sample.rulebook.places) + 1).bit_length()
        return Packed.of(self.sample.columns, len(self.sample.outcomes), room)

    @cached_property
    def blocks(self) -> tuple[Packed, Numbers]:
        return blocks(self.rows, self.sample.outcomes, len(self.sample.rulebook.places) + 1)

    def place(self, target: str | None) -> int | None:
        return None if target is None else self.sample.rulebook.places[target]

    def region(self, target: str | None) -> pawlak.Region:
        return pawlak.Region.of(self.rows, self.sample.outcomes, self.place(target))

    def targets(self, target: str | None) -> list[str]:
        return list(self.sample.rulebook.places) if target is None else [target]

    def costs(self, target: str | None, preserve: bool = False) -> costs.Costs:
        rulebook = self.sample.rulebook
        losses = {each: rulebook.losses(each) for each in self.targets(target)}
        if lacking := [each for each, found in losses.items() if found is None]:
            raise InvalidInput(
                f"a cost reduct needs losses, and no reviewer has any for {listed(lacking)}. "
                "Give a reviewer losses, or ask for the kind pawlak or alpha."
            )
        priced = {rulebook.places[each]: found for each, found in losses.items() if found}
        return costs.Costs.of(
            *self.blocks, priced, [each.cost for each in rulebook.model.attributes.values()], preserve
        )


def find(sample: Sample, trials: Trials, search: Search, targets: list[str | None], budget: Budget) -> Reducts:
    problem = Problem(sample)
    if len(targets) == 1:
        found = [_search(problem, search, targets[0], budget)]
    else:
        found = budget.spread(_search, [(problem, search, target, budget.portable()) for target in targets])
    scope = targets[0] if len(targets) == 1 else None
    region = problem.region(scope)
    a_reduct = found[0].subsets[0] if search.kind == "pawlak" and len(targets) == 1 else problem.rows.everything
    prices, names = (
        _Prices(problem, trials, Budget(max(budget.seconds, 1), budget.report, stage="Holding out")),
        sample.attributes,
    )
    baselines = {target: prices.of(problem.rows.everything, target, None, None, force=True) for target in targets}
    rows = [
        prices.of(subset, target, holds_none, baselines[target], force=number == 0)
        for target, each in zip(targets, found, strict=True)
        for number, (subset, holds_none) in enumerate(
            zip(each.subsets, each.minimal or [True] * len(each.subsets), strict=True)
        )
    ]
    return Reducts(
        kind=search.kind,
        objective=search.objective if search.kind == "cost" else None,
        strategy=search.strategy,
        alpha=search.alpha,
        evidence=len(sample.outcomes),
        blocks=len(region.labels),
        positive_region=_positive(problem, region, search, scope),
        core=tuple(names[place] for place in members(region.core(a_reduct))),
        complete=all(each.complete for each in found),
        reducts=Rows(rows),
        baselines=Rows(baselines.values()),
        notices=(*_notices(search, rows, found), *(prices.warnings(rows[0]) if len(targets) == 1 else ())),
    )


def _positive(problem: Problem, region: pawlak.Region, search: Search, target: str | None) -> int:
    if not search.alpha and len(region.labels) == len(problem.rows):
        return int((region.labels > 0).sum())
    whole = alpha.AlphaRegion(*problem.blocks, search.alpha or Fraction(1), problem.place(target))
    return whole.size(problem.rows.everything)


def _search(problem: Problem, search: Search, target: str | None, budget: Budget) -> _Outcome:
    if search.kind == "pawlak":
        return _pawlak(problem.region(target), search, budget)
    if search.alpha is not None:
        return _alpha(alpha.AlphaRegion(*problem.blocks, search.alpha, problem.place(target)), search, budget)
    return _least_cost(problem.costs(target, search.objective == "preserve"), search, budget)


def _shortest_first(subsets: Iterable[Subset]) -> list[Subset]:
    return sorted(subsets, key=lambda subset: (subset.bit_count(), *members(subset)))


def _pawlak(region: pawlak.Region, search: Search, budget: Budget) -> _Outcome:
    best = pawlak.by_deletion(
        region, region.rows.everything if search.strategy == "delete" else pawlak.by_addition(region)
    )
    found = {best}
    if search.strategy != "exact":
        return _Outcome([best], True)

    def longest() -> int:
        return len(region.rows.fields) if search.all else best.bit_count() - 1

    with suppress(OutOfTime):
        for reduct in islice(pawlak.reducts(region, region.core(best), budget, longest), MOST_REDUCTS):
            found.add(best := reduct)
        return _Outcome(_shortest_first(found) if search.all else [best], len(found) < MOST_REDUCTS)
    return _Outcome(_shortest_first(found) if search.all else [best], False)


def _alpha(region: alpha.AlphaRegion, search: Search, budget: Budget) -> _Outcome:
    everything, quick = region.rows.everything, budget.for_heuristics()
    seed = alpha.by_deletion(
        region, everything if search.strategy == "delete" else alpha.by_addition(region, quick), quick
    )
    found: list[Subset] = []
    with suppress(OutOfTime):
        if search.strategy != "exact":
            return _Outcome([seed], True, [next(alpha.reducts(region, budget, among=seed)) == seed])
        found.extend(islice(alpha.reducts(region, budget, everything), None if search.all else 1))
        return _Outcome(found, True, _holding_none(found))
    if seed in found:
        return _Outcome(found, False, _holding_none(found))
    return _Outcome([*found, seed], search.strategy != "exact" and not quick.spent(), [*_holding_none(found), None])


def _holding_none(subsets: list[Subset]) -> list[bool | None]:
    least = set(minimal(subsets))
    return [subset in least for subset in subsets]


def _least_cost(priced: costs.Costs, search: Search, budget: Budget) -> _Outcome:
    everything, quick = priced.rows.everything, budget.for_heuristics()
    starts = [] if search.strategy == "add-delete" else [everything]
    if search.strategy != "delete":
        path = costs.by_addition(priced, quick)
        starts += [path[-1], min(path, key=priced.worth)]
    seeds = [costs.by_deletion(priced, start, quick) for start in starts]
    seed = min(seeds, key=lambda subset: (priced.worth(subset), subset.bit_count()))
    # A heuristic's answer is a reduct only if no subset of it does as well, so those are searched.
    exact = search.strategy == "exact"
    tree = costs.Search(priced, everything if exact else seed, seed, search.all, budget)
    found, complete = tree.run(budget)
    tied = (each.subset for each in (found if search.all else found[:1]) if each.value == found[0].value)
    subsets = _shortest_first(minimal(tied))
    return _Outcome(subsets, complete, [complete or None] * len(subsets))


class _Prices:
    def __init__(self, problem: Problem, trials: Trials, budget: Budget) -> None:
        self._problem, self._trials, self._budget = problem, trials, budget
        self._rulebook = rulebook = problem.sample.rulebook
        self._losses = {target: losses for target in rulebook.places if (losses := rulebook.losses(target))}
        self._costs = {target: problem.costs(target) for target in self._losses}
        self._attributes = list(rulebook.model.attributes.items())

    def of(
        self, subset: Subset, target: str | None, holds_none: bool | None, baseline: Reduct | None, force: bool
    ) -> Reduct:
        chosen, scope = [self._attributes[place] for place in members(subset)], self._problem.targets(target)
        test = len(self._problem.sample.outcomes) * sum((each.cost for _, each in chosen if each.cost), Fraction(0))
        results = {name: Fraction(each.least + each.excess(subset), each.unit) for name, each in self._costs.items()}
        names, result, held_out = tuple(name for name, _ in chosen), None, None
        if all(each in results for each in scope):
            result = sum((results[each] for each in scope), Fraction(0))
            if force or not self._budget.spent():
                held_out = self._held_out(names, scope)
        total = None if result is None else result + test
        everything = baseline.total_cost if baseline else total
        saving = None if total is None or everything is None else everything - total
        each_target = frozendict({name: cost + test for name, cost in results.items()})
        return Reduct(names, target, holds_none, result, test, total, saving, held_out, each_target)

    def warnings(self, reduct: Reduct) -> Iterator[str]:
        """A reduct can win in sample by values that tell the outcome, or at another target's expense."""
        model, trials = self._rulebook.model, self._trials
        if not self._losses or len(self._problem.sample.outcomes) < 2:
            return
        if trials.dated and trials.method == "folds":
            yield LEAK
        for target, losses in self._losses.items():
            tallies = trials.run(
                [Contender(target, each, model.estimator, losses) for each in (model.in_use, reduct.attributes)],
                Budget(float("inf")),
            )
            now, then = (tally.loss(losses) for tally in tallies)
            if not any(chance[1] for tally in tallies for chance in tally.chances):
                yield f"No held-out case had a probability of {target}. {lacking(model, trials.method)}"
            elif now < then:
                yield (
                    f"On held-out cases, the attributes now in use lose less on {target} than the first reduct: "
                    f"{figure(now)} against {figure(then)}, test costs aside."
                )

    def _held_out(self, attributes: tuple[str, ...], targets: list[str]) -> Fraction | None:
        if len(self._problem.sample.outcomes) < 2:
            return None
        estimator = self._rulebook.model.estimator
        contenders = [Contender(target, attributes, estimator, self._losses[target]) for target in targets]
        tallies = self._trials.run(contenders, Budget(float("inf")))
        return sum(
            (tally.loss(self._losses[target]) for target, tally in zip(targets, tallies, strict=True)), Fraction(0)
        )


def _notices(search: Search, rows: list[Reduct], found: list[_Outcome]) -> Iterator[str]:
    if not all(each.complete for each in found):
        what = "there may be more" if search.all else "this is the best so far, and not a proved minimum"
        yield f"The search reached its limit: {what}. Give it more seconds."
    for row in rows:
        if not row.attributes:
            why = {
                "pawlak": "the positive region is the same with no attribute at all",
                "alpha": "the commonest outcome reaches α by itself, so no attribute is needed",
                "cost": "no attribute saves more than it costs"
                if search.objective == "total"
                else "no attribute changes the best action",
            }[search.kind]
            if search.kind == "alpha" and row.target:
                why = "the α-positive region is as large with no attribute at all"
            yield f"The empty set is a reduct{f' for {row.target}' if row.target else ''}: {why}."
    if late := sum(row.held_out_cost is None and row.result_cost is not None for row in rows):
        yield f"There was no time, or too little evidence, for the held-out cost of {counted(late, 'reduct')}."
