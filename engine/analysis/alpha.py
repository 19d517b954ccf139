"""α-positive-region reducts, by Definition 8 of the S-rough sets paper. The region is not monotone."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations

import numpy as np

from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.packing import Packed, Subset, members, starts, subset_of
from trisect.engine.analysis.sample import Numbers


@dataclass(frozen=True)
class AlphaRegion:
    rows: Packed
    counts: Numbers
    alpha: Fraction
    target: int | None

    def size(self, subset: Subset) -> int:
        """|POS|: the cases in blocks where some outcome, or the target, has a share of at least α."""
        order = np.argsort(keys := self.rows.keys(subset))
        counts = np.add.reduceat(self.counts[order], starts(keys[order]))
        sizes, best = counts.sum(axis=1), counts.max(axis=1) if self.target is None else counts[:, self.target]
        kind = np.int64 if self.alpha.denominator < 2**30 else object
        return int(sizes[best.astype(kind) * self.alpha.denominator >= sizes.astype(kind) * self.alpha.numerator].sum())


def by_addition(region: AlphaRegion, budget: Budget) -> Subset:
    chosen, wanted = 0, region.size(region.rows.everything)
    while region.size(chosen) < wanted:
        if budget.spent():
            return region.rows.everything
        chosen = max((chosen | 1 << place for place in members(region.rows.everything ^ chosen)), key=region.size)
    return chosen


def by_deletion(region: AlphaRegion, subset: Subset, budget: Budget) -> Subset:
    """Drop attributes for as long as that does not shrink the region."""
    size, earlier = region.size(subset), None
    while subset != earlier:
        earlier = subset
        for place in reversed(list(members(subset))):
            if not budget.spent() and (without := region.size(subset ^ 1 << place)) >= size:
                subset, size = subset ^ 1 << place, without
    return subset


def reducts(region: AlphaRegion, budget: Budget, among: Subset) -> Iterator[Subset]:
    """Every reduct among these attributes, the shortest first."""
    wanted, places = region.size(region.rows.everything), list(members(among))
    shorter: dict[Subset, int] = {}
    for length in range(len(places) + 1):
        large = {}
        for subset in map(subset_of, combinations(places, length)):
            budget.check()
            if (size := region.size(subset)) >= wanted:
                large[subset] = size
                if all(shorter.get(subset ^ 1 << place, -1) < size for place in members(subset)):
                    yield subset
        shorter = large
