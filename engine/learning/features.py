"""How levels become the features of a regression.

The penalty pulls every coefficient towards 0 alike, so the choice of features says what to expect before the data:

- A category has one indicator for each level. Its values are unrelated.
- A number has one indicator for each cut ("at or above it"), centred and scaled by 2/√cuts, and one feature for its
  rank. Neighbouring bins are drawn together, a steady trend is cheap, and finer bins add no freedom overall.
- Missing has its own indicator. A missing number is average in the other features.

An attribute's features are then rotated so that they are uncorrelated. A ridge regression predicts the same under any
rotation, but it is solved sooner, and features that only repeat the others drop out.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trisect.engine.learning.levels import Flags, Floats, Indices, Levels

_MOST_LEVELS_TO_ROTATE = 32
_MOST_STEPS = 64
"""A number with more cuts than this has a step at only so many of them. Its rank still tells all its bins apart."""
_NEGLIGIBLE_VARIANCE = 1e-10


class Term(NamedTuple):
    """One part of the sum that gives a row's log odds: an attribute, or a pair of conditions."""

    levels: Indices
    """The level of each row."""
    level_count: int
    coding: Floats | None
    """The features of each level, as a matrix of levels by features. None means one indicator for each level."""

    @property
    def width(self) -> int:
        """How many features it has."""
        if self.coding is None:
            return self.level_count
        return int(self.coding.shape[1])

    def effects(self, coefficients: Floats) -> Floats:
        """What each level adds to the log odds."""
        if self.coding is None:
            return coefficients
        return self.coding @ coefficients

    def level_sums(self, amounts: Floats) -> Floats:
        """Given an amount for each row, the total at each level."""
        return np.asarray(np.bincount(self.levels, amounts, self.level_count), dtype=np.float64)

    def feature_sums(self, amounts: Floats, power: int = 1) -> Floats:
        """For each feature, the sum over the rows of the amount times the feature to this power."""
        if self.coding is None:
            return self.level_sums(amounts)
        return self.level_sums(amounts) @ self.coding**power


class FeatureMatrix:
    """The matrix of rows by features. It is kept as levels, so multiplying by it takes one look-up a row and term."""

    def __init__(self, terms: Sequence[Term], height: int) -> None:
        self.terms = list(terms)
        self.height = height
        edges = [0, *accumulate(term.width for term in terms)]
        self.width = edges[-1]
        self._spans = [slice(start, stop) for start, stop in pairwise(edges)]

    def effects(self, coefficients: Floats) -> list[Floats]:
        """For each term, what each of its levels adds to the log odds."""
        return [term.effects(coefficients[span]) for term, span in zip(self.terms, self._spans, strict=True)]

    def row_sums(self, effects: Sequence[Floats]) -> Floats:
        """For each row, the sum of the effects of its levels."""
        sums = np.zeros(self.height)
        for term, effect in zip(self.terms, effects, strict=True):
            sums += effect.take(term.levels)
        return sums

    def times(self, coefficients: Floats) -> Floats:
        """For each row, the sum of its features times their coefficients."""
        return self.row_sums(self.effects(coefficients))

    def feature_sums(self, amounts: Floats, power: int = 1) -> Floats:
        """For each feature, the sum over the rows of the amount times the feature to this power."""
        sums = np.empty(self.width)
        for term, span in zip(self.terms, self._spans, strict=True):
            sums[span] = term.feature_sums(amounts, power)
        return sums

    @cached_property
    def dense(self) -> NDArray[np.float32]:
        """The matrix written out. Single precision is twice as fast, and it only steers the steps of a fit."""
        matrix = np.zeros((self.height, self.width), dtype=np.float32)
        for term, span in zip(self.terms, self._spans, strict=True):
            if term.coding is None:
                matrix[np.arange(self.height), span.start + term.levels] = 1
            else:
                matrix[:, span] = term.coding.astype(np.float32).take(term.levels, axis=0)
        return matrix


def attribute_term(attribute: Levels, levels: Indices) -> Term:
    """The term for an attribute, given the level of each row."""
    level_count = len(attribute.sizes)
    if attribute.cuts:
        coding = _number_coding(attribute)
    elif level_count <= _MOST_LEVELS_TO_ROTATE:
        coding = np.eye(level_count)
    else:
        return Term(levels, level_count, coding=None)
    return Term(levels, level_count, _uncorrelated(coding, attribute.sizes))


def pair_term(holds: Flags) -> Term:
    """The term for a pair of conditions, given the rows in which both hold. It adds nothing to the other rows."""
    return Term(holds.astype(np.intp), level_count=2, coding=np.array([[0.0], [1.0]]))


def _number_coding(attribute: Levels) -> Floats:
    sizes = attribute.sizes[: attribute.known]
    shares = sizes / sizes.sum()

    bins = np.arange(attribute.known)
    stride = -(-len(attribute.cuts) // _MOST_STEPS)
    steps = bins[1::stride]
    at_or_above = np.greater_equal.outer(bins, steps)
    indicators = (at_or_above - shares @ at_or_above) * 2 / np.sqrt(len(steps))

    rank = np.cumsum(shares) - shares / 2 - 1 / 2
    rank /= np.sqrt(shares @ rank**2)

    coding = np.zeros((len(attribute.sizes), len(steps) + 2))
    coding[: attribute.known, :-2] = indicators
    coding[: attribute.known, -2] = rank
    coding[attribute.known :, -1] = 1
    return coding


def _uncorrelated(coding: Floats, sizes: Indices) -> Floats:
    """The principal components of the features, without those that do not vary."""
    shares = sizes / sizes.sum()
    centred = coding - shares @ coding
    variances, directions = np.linalg.eigh((centred.T * shares) @ centred)
    components: Floats = centred @ directions[:, variances > _NEGLIGIBLE_VARIANCE]
    return components
