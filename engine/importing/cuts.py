"""Where a column of quantities is cut when nobody gives the cuts."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from math import ceil, floor

from trisect.engine.importing.numerals import quantile_values
from trisect.events.estimator import EstimatorName
from trisect.events.numbers import exact
from trisect.projections.model.estimators import ESTIMATORS

CellNumber = int | float
NumberCounts = Mapping[CellNumber, int]
"""How many rows have each number."""

_SHARED = 3
"""A number that this many rows have is no one case's own."""
_FREQUENT_SHARE = 0.01
_MOST_SPECIAL_AT_AN_END = 4
_FEWEST_ORDINARY_BINS = 3


def automatic_cuts(counts: NumberCounts, estimator: EstimatorName) -> tuple[Fraction, ...]:
    """Cuts at quantiles, with a bin of its own for each of the `special_values`.

    A scorecard's cuts are round numbers that split the rows as the quantiles do. The model keeps its cuts for good,
    so one that was a case's exact value would outlast that case's erasure.

    >>> counts = {-999: 6} | {1_000 * n + 37: 1 for n in range(1, 13)}
    >>> [int(cut) for cut in automatic_cuts(counts, "ratio")]
    [0, 5037, 9037]
    >>> [int(cut) for cut in automatic_cuts(counts, "scorecard")[:3]]
    [0, 2000, 3000]
    """
    special = special_values(counts)
    ordinary = {value: count for value, count in counts.items() if value not in special}
    bins = max(ESTIMATORS[estimator].bins - len(special), _FEWEST_ORDINARY_BINS)
    quantiles = set(quantile_values(ordinary, bins))

    cuts = []
    for below, above in pairwise(sorted(counts)):
        if above in special:
            cuts.append(exact(above))
        elif below in special:
            cuts.append(_just_above(exact(below), next_value=exact(above)))
        elif above not in quantiles:
            continue
        elif ESTIMATORS[estimator].is_recorded:
            cuts.append(_round_cut(exact(below), exact(above), is_shared=counts[above] >= _SHARED))
        else:
            cuts.append(exact(above))
    return tuple(cuts)


def special_values(counts: NumberCounts) -> list[CellNumber]:
    """The frequent numbers that lie far outside the rest, as codes for "unknown" or "never" do.

    >>> special_values({-999: 6, 9999: 3} | dict.fromkeys(range(20), 2))
    [-999, 9999]
    """
    values = sorted(counts)
    if len(values) <= 2 * _MOST_SPECIAL_AT_AN_END:
        return []
    quarter = len(values) // 4
    spread = values[-1 - quarter] - values[quarter]
    outlying = {*_outlying(values, spread), *_outlying(values[::-1], spread)}

    total = sum(counts.values())
    frequent = max(_SHARED, min(total / len(values), total * _FREQUENT_SHARE))
    return sorted(value for value in outlying if counts[value] >= frequent or _is_nines(value, counts[value]))


def _outlying(values: Sequence[CellNumber], spread: CellNumber) -> Sequence[CellNumber]:
    """The first few values, if a gap wider than `spread` parts them from the rest, or they are the only negatives."""
    for size in range(_MOST_SPECIAL_AT_AN_END, 0, -1):
        outer = values[size - 1]
        inner = values[size]
        runs_through_zero = size > 1 and outer >= -1
        if abs(inner - outer) > spread or (outer < 0 <= inner and not runs_through_zero):
            return values[:size]
    return ()


def _is_nines(value: CellNumber, count: int) -> bool:
    """Whether it is the likes of -99 or 9999, and repeated. These are codes however long the table is."""
    return count > 1 and set(str(abs(value))) == {"9"}


def _just_above(special: Fraction, next_value: Fraction) -> Fraction:
    """A cut that closes a special value's bin, and leaves room for later cases to lie below `next_value`."""
    if special < 0 <= next_value:
        return Fraction(0)
    return _round_cut(special, (special + next_value) / 2, is_shared=False)


def _round_cut(below: Fraction, above: Fraction, is_shared: bool) -> Fraction:
    """The roundest number between two neighbouring values. It may be `above` itself, if several cases share that."""
    if above.denominator == 1 and above - below == 1:  # Any other cut would tell as much, and read worse.
        return above
    middle = (below + above) / 2
    power = Fraction(10) ** len(str(ceil(max(abs(below), abs(above)))))
    while True:
        for step in (power, power / 2):
            nearest = (floor(middle / step) * step, ceil(middle / step) * step)
            between = [cut for cut in nearest if below < cut < above or (is_shared and cut == above)]
            if between:
                return min(between, key=lambda cut: abs(cut - middle))
        power /= 10
