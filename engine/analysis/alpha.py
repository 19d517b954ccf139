"""Alpha reducts: sets of attributes that keep the size of the α-positive region.

The α-positive region of a set of attributes is made of the blocks in which some outcome, or a named target, has a
share of at least α. A set is a reduct if its region holds at least as many cases as that of all attributes, and
dropping any one of its attributes shrinks the region.

Adding an attribute can shrink the region as well as grow it. So one reduct may contain another, and no set can be
ruled out by looking at a larger one: the exact search tries every subset, the shortest first. The two heuristics
find some reduct quickly.

References
----------
*Multi-users S-rough sets model based on three-way decisions*, Definition 8.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations

import numpy as np

from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.packing import (
    NO_ATTRIBUTES,
    Packed,
    Subset,
    including,
    members,
    starts,
    subset_of,
    without,
)
from trisect.engine.analysis.sample import Numbers

_SAFE_DENOMINATOR = 2**30
"""Below this, a count of cases times either part of α fits in 64 bits."""


@dataclass(frozen=True)
class AlphaRegion:
    """The α-positive region of some evidence, on any set of attributes."""

    rows: Packed
    """One for each block on all attributes."""
    counts: Numbers
    """How many cases each row has of each outcome."""
    alpha: Fraction
    target: int | None
    """The outcome whose share counts, or None for whichever is commonest in a block."""

    def size(self, subset: Subset) -> int:
        """The number of cases in the region on these attributes."""
        keys = self.rows.keys(subset)
        order = np.argsort(keys)
        counts = np.add.reduceat(self.counts[order], starts(keys[order]))
        block_sizes = counts.sum(axis=1)
        agreeing = counts.max(axis=1) if self.target is None else counts[:, self.target]
        return int(block_sizes[self._reaches_alpha(agreeing, block_sizes)].sum())

    def _reaches_alpha(self, parts: Numbers, wholes: Numbers) -> Numbers:
        """Whether each part is at least α of its whole, compared exactly."""
        numerator, denominator = self.alpha.as_integer_ratio()
        integer = np.int64 if denominator < _SAFE_DENOMINATOR else object
        reaches: Numbers = parts.astype(integer) * denominator >= wholes.astype(integer) * numerator
        return reaches


def by_addition(region: AlphaRegion, budget: Budget) -> Subset:
    """Keep adding the attribute that gives the largest region, until it is as large as on all attributes.

    If time runs out first, the answer is all attributes.
    """
    wanted_size = region.size(region.rows.everything)
    chosen = NO_ATTRIBUTES
    while region.size(chosen) < wanted_size:
        if budget.spent():
            return region.rows.everything
        one_more = [including(chosen, place) for place in region.rows.missing_from(chosen)]
        chosen = max(one_more, key=region.size)
    return chosen


def by_deletion(region: AlphaRegion, subset: Subset, budget: Budget) -> Subset:
    """Drop attributes, the last first, until dropping any other would shrink the region or time runs out."""
    size = region.size(subset)
    before_pass = None
    while subset != before_pass:
        before_pass = subset
        for place in sorted(members(subset), reverse=True):
            if budget.spent():
                return subset
            smaller = without(subset, place)
            size_of_smaller = region.size(smaller)
            if size_of_smaller >= size:
                subset = smaller
                size = size_of_smaller
    return subset


def reducts(region: AlphaRegion, budget: Budget, among: Subset) -> Iterator[Subset]:
    """Yield every reduct made of the attributes in `among`, the shortest first.

    Raises `OutOfTime` when the budget is spent.
    """
    wanted_size = region.size(region.rows.everything)
    places = list(members(among))
    # Only the regions that are large enough are remembered: any other is smaller than a reduct's anyway.
    shorter_sizes: dict[Subset, int] = {}
    for length in range(len(places) + 1):
        sizes = {}
        for subset in map(subset_of, combinations(places, length)):
            budget.check()
            size = region.size(subset)
            if size < wanted_size:
                continue
            sizes[subset] = size
            if all(shorter_sizes.get(without(subset, place), -1) < size for place in members(subset)):
                yield subset
        shorter_sizes = sizes
