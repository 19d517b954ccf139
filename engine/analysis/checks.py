"""Whether a set of attributes is a reduct, straight from the definitions. It shares no code with the searches."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations

from trisect.engine.analysis.requests import Search
from trisect.engine.analysis.sample import Sample
from trisect.events.errors import InvalidInput, quoted

MOST_FOR_TOTAL = 16
"""Under the objective total every subset must be priced."""


class _Checker:
    def __init__(self, sample: Sample, target: str | None) -> None:
        self._rulebook, self._target = sample.rulebook, None if target is None else sample.rulebook.places[target]
        self._rows = Counter(zip(*(each.tolist() for each in (*sample.columns, sample.outcomes)), strict=True))

    def _blocks(self, places: Sequence[int]) -> Iterator[Counter[int]]:
        blocks: defaultdict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
        for row, count in self._rows.items():
            blocks[tuple(row[place] for place in places)][row[-1]] += count
        return iter(blocks.values())

    def positive(self, places: Sequence[int], alpha: Fraction) -> int:
        return sum(
            block.total()
            for block in self._blocks(places)
            if (max(block.values()) if self._target is None else block[self._target]) >= alpha * block.total()
        )

    def result(self, places: Sequence[int]) -> Fraction:
        total = Fraction(0)
        for target, place in self._rulebook.places.items():
            if self._target in (None, place):
                if not (losses := self._rulebook.losses(target)):
                    raise InvalidInput(f"no reviewer has losses for {quoted(target)}. Give one some, or name a kind.")
                pp, bp, np, nn, bn, pn = losses.matrix()
                for (k, j), count in Counter((b[place], b.total() - b[place]) for b in self._blocks(places)).items():
                    total += count * min(pp * k + pn * j, bp * k + bn * j, np * k + nn * j)
        return total

    def total(self, places: Sequence[int]) -> Fraction:
        costs = [each.cost for each in self._rulebook.model.attributes.values()]
        return self.result(places) + self._rows.total() * sum(costs[place] for place in places)


def is_reduct(sample: Sample, attributes: Sequence[str], search: Search, target: str | None) -> bool:
    """For costs: it does as well as all attributes, and no proper subset does as well as it."""
    checker, chosen, everything = _Checker(sample, target), sample.places(attributes), range(len(sample.columns))
    one_less = list(combinations(chosen, len(chosen) - 1)) if chosen else []
    if search.kind != "cost":
        alpha = search.alpha or Fraction(1)
        size = checker.positive(chosen, alpha)
        return size >= checker.positive(everything, alpha) and all(checker.positive(b, alpha) < size for b in one_less)
    if search.objective == "preserve":
        cost = checker.result(chosen)
        return cost == checker.result(everything) and all(checker.result(fewer) > cost for fewer in one_less)
    if len(chosen) > MOST_FOR_TOTAL:
        raise InvalidInput(
            f"checking prices every subset, so it takes at most {MOST_FOR_TOTAL} attributes. Give fewer."
        )
    cost, subsets = checker.total(chosen), (b for size in range(len(chosen)) for b in combinations(chosen, size))
    return cost <= checker.total(everything) and all(checker.total(fewer) > cost for fewer in subsets)
