"""Settled cohorts: an outcome counts only once most of the cases opened around the same time have theirs.

Quick outcomes arrive first, and are not typical. An incident that meets its deadline closes in days, and one that
misses it in weeks, so the outcomes of last week's incidents look far better than they will turn out to be.
"""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from trisect.projections.storage.precedent_rows import OpenCase

_COHORT_SHARE = 0.02
_SMALLEST_COHORT = 50
_LONG_WAIT_PERCENTILE = 99
_GIVEN_UP_AFTER = 2
"""So many times the long wait."""


def is_settled(cases: Sequence[OpenCase], now: int, share: Fraction) -> NDArray[np.bool_]:
    """Whether each case has an outcome that counts. The cases come newest first.

    A case's cohort is the nearest 2% of the cases by date, at least 50, with any that opened at the same time as one
    of those. A case that opened with its outcome counts at once.
    """
    has_outcome = np.array([case.is_evidence for case in cases], bool)
    came_with_outcome = np.array([case.lot > 0 for case in cases], bool)
    waited = has_outcome & ~came_with_outcome
    if not waited.any():
        return has_outcome
    opened = np.array([case.opened for case in cases], np.int64)
    stated = np.array([case.stated for case in cases], np.int64)
    long_wait = np.percentile((stated - opened)[waited], _LONG_WAIT_PERCENTILE, method="higher")
    awaited = ~has_outcome & (now - opened < _GIVEN_UP_AFTER * long_wait)
    starts, ends = _cohorts(opened)
    known = _sums(has_outcome, starts, ends)
    unknown = _sums(awaited, starts, ends)
    enough_known = known / np.maximum(1, known + unknown) >= float(share)
    settled: NDArray[np.bool_] = has_outcome & (came_with_outcome | enough_known)
    return settled


def _cohorts(opened: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each case's cohort starts and ends among the cases. Those that opened together share one."""
    count = len(opened)
    size = min(count, max(_SMALLEST_COHORT, round(_COHORT_SHARE * count)))
    ascending = -opened
    first_of_time = np.searchsorted(ascending, ascending, side="left")
    end_of_time = np.searchsorted(ascending, ascending, side="right")
    middles = (first_of_time + end_of_time) // 2
    starts = np.clip(middles - size // 2, 0, count - size)
    return first_of_time[starts], end_of_time[starts + size - 1]


def _sums(flags: NDArray[np.bool_], starts: NDArray[np.intp], ends: NDArray[np.intp]) -> NDArray[np.int64]:
    running = np.concatenate([[0], np.cumsum(flags)])
    sums: NDArray[np.int64] = running[ends] - running[starts]
    return sums
