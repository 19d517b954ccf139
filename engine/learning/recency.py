"""Whether newer precedents should weigh more.

A precedent's *age* is the number of precedents that opened strictly later, so those of one time weigh the same. The
newest fifth is held out and the rest are fitted, first with equal weights and then with weights that halve every 4,000
and every 1,000 precedents. A half-life is taken only if its log loss on those held out is lower than that of equal
weights by two standard errors. If both pass, the one with the lower loss is taken.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trisect.engine.learning.feature_matrix import FeatureMatrix
from trisect.engine.learning.levels import DistinctRows, Floats, Indices, totals_by
from trisect.engine.learning.regression import Regression, regress

HALF_LIVES = (4000, 1000)
_MOST_HELD_OUT = 1000
_FEWEST_HELD_OUT = 30
"""A standard error from fewer cannot be trusted."""
_STANDARD_ERRORS = 2


class Recency(NamedTuple):
    """How much each row weighs."""

    half_life: int | None
    weights: Floats
    trial: Regression | None = None
    """The fit that won, if there was a contest. It is a good start for the fit of all the precedents."""


def choose_recency(matrix: FeatureMatrix, rows: DistinctRows, times: NDArray[np.int64] | None) -> Recency:
    """Choose a half-life, or none. `times` says when each precedent opened."""
    equal = Recency(half_life=None, weights=rows.sizes)
    if times is None:
        return equal

    # Sorting by time also fixes the order in which each row's weights are added up.
    oldest_first = np.argsort(times)
    times = times[oldest_first]
    row_of = rows.row_of_precedent[oldest_first]
    ages = len(times) - np.searchsorted(times, times, side="right")
    split = _first_held_out(times)
    if split is None:
        return equal
    earlier, held_out = row_of[:split], row_of[split:]
    earlier_ages = ages[:split] - len(held_out)

    # Where even the oldest would keep over 70% of its weight, a half-life changes too little to be worth a fit.
    half_lives = [half_life for half_life in HALF_LIVES if earlier_ages[0] >= half_life / 2]
    has_one_outcome = len(np.unique(rows.is_member[earlier])) == 1
    if not half_lives or has_one_outcome:
        return equal

    trial = regress(matrix, rows.is_member, _row_weights(rows, earlier, np.ones(split)), rough=True)
    equal_losses = trial.losses(rows.is_member)[held_out]
    best = equal._replace(trial=trial)
    best_gain = 0.0
    for half_life in half_lives:
        weights = _row_weights(rows, earlier, 0.5 ** (earlier_ages / half_life))
        trial = regress(matrix, rows.is_member, weights, start=trial, rough=True)
        gains = equal_losses - trial.losses(rows.is_member)[held_out]
        # Those of one time are in no fixed order, and the order of a sum shows in its last bit.
        gains.sort()
        gain = float(gains.mean())
        standard_error = float(gains.std(ddof=1) / np.sqrt(len(gains)))
        if gain > _STANDARD_ERRORS * standard_error and gain > best_gain:
            best = Recency(half_life, _row_weights(rows, row_of, 0.5 ** (ages / half_life)), trial)
            best_gain = gain
    return best


def _first_held_out(times: NDArray[np.int64]) -> int | None:
    """Where to split the sorted times, so that the newest fifth is strictly newer than the rest.

    Precedents of one time stay together. They join the rest, unless that leaves too few to hold out. None means that
    there is no split that holds out enough and keeps at least half.
    """
    wanted = min(len(times) // 5, _MOST_HELD_OUT)
    boundary = times[-wanted - 1]
    after = int(np.searchsorted(times, boundary, side="right"))
    before = int(np.searchsorted(times, boundary, side="left"))
    for split in (after, before):
        if _FEWEST_HELD_OUT <= len(times) - split <= split:
            return split
    return None


def _row_weights(rows: DistinctRows, row_of: Indices, weights: Floats) -> Floats:
    return totals_by(row_of, weights, len(rows.sizes))
