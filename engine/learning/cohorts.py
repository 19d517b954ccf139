"""Settled cohorts: an outcome counts only once most of the cases opened around the same time have theirs.

Quick outcomes arrive first, and are not typical. An incident that meets its deadline closes in days, and one that
misses it in weeks, so the outcomes of last week's incidents look far better than they will turn out to be.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trisect.engine.learning.case_columns import CaseColumns

_COHORT_SHARE = 0.02
_SMALLEST_COHORT = 50
_LONG_WAIT_PERCENTILE = 99
_PATIENCE = 2
"""A pending case that has waited so many times the long wait is taken never to end, and holds nobody back."""
_FEW_STRAGGLERS = 1 / 3
_PATIENCE_WITH_MANY = 20
"""If more than a few of the older cases are still pending, they are more likely a slow kind that has yet to end."""


class Settling(NamedTuple):
    """How the cohorts stand."""

    counts: NDArray[np.bool_]
    """Whether each case has an outcome that counts."""
    given_up: int
    """How many pending cases have waited too long to hold anybody back."""


def settling(cases: CaseColumns, now: int, share: Fraction) -> Settling:
    """Whose outcomes count, when a `share` of each cohort must have theirs. The cases come newest first.

    A case's cohort is the nearest 2% of the cases by date, at least 50, with any that opened at the same time as one
    of those. A case that opened with its outcome counts at once.
    """
    has_outcome = cases.is_evidence
    came_with_outcome = cases.lot > 0
    waited = has_outcome & ~came_with_outcome
    if not waited.any() or not share:
        return Settling(has_outcome, given_up=0)
    opened = cases.opened
    long_wait = int(np.percentile((cases.stated - opened)[waited], _LONG_WAIT_PERCENTILE, method="higher"))
    given_up = _given_up(~has_outcome, now - opened, long_wait)
    starts, ends = _cohorts(opened)
    known = _sums(has_outcome, starts, ends)
    awaited = _sums(~has_outcome & ~given_up, starts, ends)
    enough_known = known / np.maximum(1, known + awaited) >= float(share)
    return Settling(has_outcome & (came_with_outcome | enough_known), int(given_up.sum()))


def _given_up(is_pending: NDArray[np.bool_], ages: NDArray[np.int64], long_wait: int) -> NDArray[np.bool_]:
    is_old = ages >= _PATIENCE * long_wait
    if (is_pending & is_old).sum() > _FEW_STRAGGLERS * is_old.sum():
        is_old = ages >= _PATIENCE_WITH_MANY * long_wait
    return is_pending & is_old


def _cohorts(opened: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each case's cohort starts and ends among the cases. Those that opened together share one."""
    count = len(opened)
    size = min(count, max(_SMALLEST_COHORT, round(_COHORT_SHARE * count)))
    _, firsts, sizes = np.unique(-opened, return_index=True, return_counts=True)
    first_of_time = np.repeat(firsts, sizes)
    end_of_time = np.repeat(firsts + sizes, sizes)
    middles = (first_of_time + end_of_time) // 2
    starts = np.clip(middles - size // 2, 0, count - size)
    return first_of_time[starts], end_of_time[starts + size - 1]


def _sums(flags: NDArray[np.bool_], starts: NDArray[np.intp], ends: NDArray[np.intp]) -> NDArray[np.int64]:
    running = np.concatenate([[0], np.cumsum(flags)])
    sums: NDArray[np.int64] = running[ends] - running[starts]
    return sums
