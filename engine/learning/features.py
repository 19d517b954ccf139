"""How levels become the features of a regression.

The penalty pulls every coefficient towards 0 alike, so the choice of features says what to expect before the data:

- A category has one indicator for each level. Its values are unrelated.
- A number has one indicator for each cut ("at or above it"), centred and scaled by 2/√cuts, and its standardised
  rank. Neighbouring bins are drawn together, a steady trend is cheap, and finer bins add no freedom overall.
- Missing has its own indicator. A missing number is average in the other features.

An attribute's features are then rotated so that they are uncorrelated. A ridge regression predicts the same under any
rotation, but it is solved sooner, and features that only repeat the others drop out.
"""

from math import ceil

import numpy as np

from trisect.engine.learning.feature_matrix import Term
from trisect.engine.learning.levels import Flags, Floats, Indices, Levels

_MOST_LEVELS_TO_ROTATE = 32
_MOST_STEPS = 64
"""A number with more cuts than this has a step at only so many of them. Its rank still tells all its bins apart."""
_NEGLIGIBLE_VARIANCE = 1e-10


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
    stride = ceil(len(attribute.cuts) / _MOST_STEPS)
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
