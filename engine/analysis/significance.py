"""How much chance explains.

`scipy.stats` takes a second and 60 MB to load, which scipy puts off until its first use.
"""

from functools import lru_cache

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

_FEWEST_EXPECTED = 5
"""The chi-squared test cannot be trusted with fewer cases expected in a cell."""


@lru_cache(maxsize=4_096)
def interval(count: int, cases: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share."""
    low, high = scipy.stats.binomtest(count, cases).proportion_ci(method="wilson")
    return float(low), float(high)


def chance_of_excess(
    count: ArrayLike, cases: ArrayLike, other_count: ArrayLike, other_cases: ArrayLike
) -> NDArray[np.float64]:
    """The chance that one share would exceed another by so much, if both had one cause: Fisher's one-sided test."""
    chances = scipy.stats.hypergeom.sf(
        np.subtract(count, 1), np.add(cases, other_cases), np.add(count, other_count), cases
    )
    return np.asarray(chances, np.float64)


def standard_errors(chances: ArrayLike) -> NDArray[np.float64]:
    """By how many standard errors a sum exceeds its mean with each of these chances."""
    return np.asarray(scipy.stats.norm.isf(chances), np.float64)


def chance_of_different_mix(counts: NDArray[np.int64], other_counts: NDArray[np.int64]) -> float:
    """The chance that two samples of one population would differ so much. Rare values are taken together."""
    table = np.array([counts, other_counts])
    smaller_share = table.sum(axis=1).min() / table.sum()
    is_common = table.sum(axis=0) * smaller_share >= _FEWEST_EXPECTED
    table = np.column_stack([table[:, is_common], table[:, ~is_common].sum(axis=1)])
    table = table[:, table.sum(axis=0) * smaller_share >= _FEWEST_EXPECTED]
    if table.shape[1] < 2 or not table.sum(axis=1).all():
        return 1.0
    return float(scipy.stats.chi2_contingency(table).pvalue)
