"""Whether a set of attributes is a reduct, straight from the definitions in docs/model.md.

This is a second opinion on the searches, so it shares no code with them and takes none of their short cuts. It
groups rows in a dictionary and does its sums in fractions.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations

from trisect.engine.analysis.requests import Search
from trisect.engine.analysis.sample import Sample
from trisect.events.errors import InvalidInput, quoted

MOST_FOR_TOTAL = 16
"""The most attributes that can be checked under the objective `total`, where every subset must be priced."""


class _Definitions:
    """What the definitions measure, for the attributes at any places."""

    def __init__(self, sample: Sample, target: str | None) -> None:
        self._rulebook = sample.rulebook
        self._target = target
        self._losses = {name: sample.losses(name) for name in sample.rulebook.places}
        self.all_places = range(len(sample.columns))
        columns = [column.tolist() for column in sample.columns]
        self._rows = Counter(zip(*columns, sample.outcomes.tolist(), strict=True))

    def _blocks(self, places: Sequence[int]) -> Iterable[Counter[int]]:
        """Each block's count of each outcome."""
        blocks: defaultdict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
        for row, count in self._rows.items():
            key = tuple(row[place] for place in places)
            outcome = row[-1]
            blocks[key][outcome] += count
        return blocks.values()

    def positive_region(self, places: Sequence[int], alpha: Fraction) -> int:
        """The number of cases in blocks where the target, or else some outcome, has a share of at least α."""
        cases = 0
        for block in self._blocks(places):
            if self._agreeing(block) >= alpha * block.total():
                cases += block.total()
        return cases

    def _agreeing(self, block: Counter[int]) -> int:
        if self._target is None:
            return max(block.values())
        return block[self._rulebook.places[self._target]]

    def result_cost(self, places: Sequence[int]) -> Fraction:
        """What is lost by taking the best action for each block: for the target, or else summed over all targets."""
        if self._target is not None:
            return self._result_cost_for(self._target, places)
        costs = [self._result_cost_for(target, places) for target in self._rulebook.places]
        return sum(costs, Fraction(0))

    def _result_cost_for(self, target: str, places: Sequence[int]) -> Fraction:
        losses = self._losses[target]
        if losses is None:
            raise InvalidInput(f"no reviewer has losses for {quoted(target)}. Give one some, or name a kind.")
        pp, bp, np, nn, bn, pn = losses.matrix()
        outcome = self._rulebook.places[target]
        alike_blocks = Counter((block[outcome], block.total()) for block in self._blocks(places))

        cost = Fraction(0)
        for (members, cases), blocks in alike_blocks.items():
            others = cases - members
            accepting = pp * members + pn * others
            deferring = bp * members + bn * others
            rejecting = np * members + nn * others
            cost += blocks * min(accepting, deferring, rejecting)
        return cost

    def total_cost(self, places: Sequence[int]) -> Fraction:
        """The result cost, plus the cost of finding out these attributes for every case."""
        attributes = list(self._rulebook.model.attributes.values())
        cost_for_one_case = sum(attributes[place].cost for place in places)
        return self.result_cost(places) + self._rows.total() * cost_for_one_case


def is_reduct(sample: Sample, attributes: Sequence[str], search: Search, target: str | None) -> bool:
    """Whether the attributes are a reduct of the kind that `search` names, for a target or for all outcomes.

    A cost reduct does as well as all attributes, and no proper subset does as well as it. It need not be the cheapest.

    Raises `InvalidInput` if a cost reduct lacks losses, or has too many attributes to price every subset.
    """
    definitions = _Definitions(sample, target)
    chosen = sample.places(attributes)
    if search.alpha is not None:
        return _keeps_region(definitions, chosen, search.alpha)
    if search.kind == "pawlak":
        return _keeps_region(definitions, chosen, Fraction(1))
    if search.objective == "preserve":
        return _keeps_result_cost(definitions, chosen)
    return _lowers_total_cost(definitions, chosen)


def _keeps_region(definitions: _Definitions, chosen: Sequence[int], alpha: Fraction) -> bool:
    size = definitions.positive_region(chosen, alpha)
    if size < definitions.positive_region(definitions.all_places, alpha):
        return False
    return all(definitions.positive_region(fewer, alpha) < size for fewer in _with_one_less(chosen))


def _keeps_result_cost(definitions: _Definitions, chosen: Sequence[int]) -> bool:
    cost = definitions.result_cost(chosen)
    if cost != definitions.result_cost(definitions.all_places):
        return False
    return all(definitions.result_cost(fewer) > cost for fewer in _with_one_less(chosen))


def _lowers_total_cost(definitions: _Definitions, chosen: Sequence[int]) -> bool:
    if len(chosen) > MOST_FOR_TOTAL:
        raise InvalidInput(
            f"checking prices every subset, so it takes at most {MOST_FOR_TOTAL} attributes. Give fewer."
        )
    cost = definitions.total_cost(chosen)
    if cost > definitions.total_cost(definitions.all_places):
        return False
    return all(definitions.total_cost(fewer) > cost for fewer in _proper_subsets(chosen))


def _with_one_less(places: Sequence[int]) -> Iterator[Sequence[int]]:
    if places:
        yield from combinations(places, len(places) - 1)


def _proper_subsets(places: Sequence[int]) -> Iterator[Sequence[int]]:
    for size in range(len(places)):
        yield from combinations(places, size)
