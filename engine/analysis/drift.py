"""Whether a period's outcomes, or its mix of cases, differ from earlier ones by more than chance explains.

A segment is off only if its outcomes differ both from those of earlier periods and from what was predicted. The first
test is exact and knows nothing of the estimator, so a poor card cannot raise an alarm on steady data. The second keeps
quiet about a change that the engine foresaw, or has caught up with.

Quick outcomes are not typical, and recent periods have only those. But waiting can only add to the outcomes that are
known. So members have become more common only if the known ones are a larger share of *all* cases than they used to
be, and likewise for the others. That holds whatever the delays, and if some outcomes never come.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from trisect.engine.analysis.monitor_findings import Drift, MixShift
from trisect.engine.analysis.sample import Numbers
from trisect.engine.analysis.segments import Segments, SegmentSums
from trisect.engine.analysis.significance import chance_of_different_mix, chance_of_excess, standard_errors
from trisect.projections.result import Rows

FEWEST_OUTCOMES = 30
"""A period with fewer is judged together with those before it. As many again are needed to compare it with."""
_FEWEST_IN_SEGMENT = 10
_FALSE_ALARMS = 0.03
"""The most often that a period of steady data is found to be off. It is shared out among all the tests."""
_FALSE_SHIFTS = 0.01
_RECENT_PERIODS = 4
_MOST_AWAITED = 0.05
"""A period can be judged once its share of unknown outcomes is no further than this above the usual share."""
_MOST_SHOWN = 3


class PeriodCheck(NamedTuple):
    """Whether a period can be judged, and in what ways it is off."""

    judged: bool
    drifts: Rows[Drift]


def judge(segments: Segments, names: Sequence[str], period: int) -> PeriodCheck:
    """Judge a period against all earlier ones, and against the recent ones, which a long past would drown."""
    start = segments.reaching_back(period + 1, FEWEST_OUTCOMES)
    own = segments.between(period, period + 1)
    if start is None or not own.known[0] or segments.reaching_back(start, FEWEST_OUTCOMES) is None:
        return PeriodCheck(judged=False, drifts=Rows())
    now = segments.between(start, period + 1)
    baselines = sorted({0, _recent_start(segments, start)}, reverse=True)
    found: dict[int, tuple[float, Drift]] = {}
    for since in baselines:
        before = segments.between(since, start)
        for place, chance in _off(now, before, _FALSE_ALARMS / len(baselines)):
            predicted = None
            if 2 * now.with_probability[place] > now.known[place]:
                predicted = float(now.expected[place] / now.with_probability[place])
            drift = Drift(
                attribute=segments.segments[place].attribute,
                name=segments.segments[place].name,
                since=names[start],
                known=int(now.known[place]),
                observed=_rate(now, place),
                predicted=predicted,
                before=_rate(before, place),
                before_since=names[since],
            )
            found.setdefault(place, (chance, drift))
    clearest = sorted(found, key=lambda place: (place != 0, found[place][0]))[:_MOST_SHOWN]
    drifts = Rows(found[place][1] for place in clearest)
    return PeriodCheck(judged=bool(drifts) or _is_settled(segments, own, start), drifts=drifts)


def _recent_start(segments: Segments, end: int) -> int:
    with_enough = segments.reaching_back(end, _RECENT_PERIODS * FEWEST_OUTCOMES) or 0
    return max(0, min(end - _RECENT_PERIODS, with_enough))


def _is_settled(segments: Segments, own: SegmentSums, start: int) -> bool:
    """Some outcomes never come. The older half of the earlier periods shows how many."""
    half = int(segments.between(0, start).known[0]) // 2
    middle = segments.reaching_back(start, half) or 0
    older = segments.between(0, middle + 1)
    return bool(own.known[0] / own.due[0] >= older.known[0] / older.due[0] - _MOST_AWAITED)


def _rate(counts: SegmentSums, place: int) -> Fraction:
    return Fraction(int(counts.members[place]), int(counts.known[place]))


def _off(now: SegmentSums, before: SegmentSums, false_alarms: float) -> Iterator[tuple[int, float]]:
    """The segments that are off, each with the chance of so large a change.

    Half of the false alarms are allowed to all cases, and half to the other segments; of each, half to a rise.
    """
    tested = np.flatnonzero(np.minimum(now.known, before.known) >= _FEWEST_IN_SEGMENT)
    now = _at(now, tested)
    before = _at(before, tested)
    limits = np.where(tested == 0, 1, 1 / max(1, len(tested) - 1)) * false_alarms / 4
    surprise = _surprise(now, before, limits)
    for is_unforeseen, count, earlier_count in (
        (surprise > 0, now.members, before.members),
        (surprise < 0, now.known - now.members, before.known - before.members),
    ):
        for place in np.flatnonzero(is_unforeseen):
            of_all_and_of_known = chance_of_excess(
                count[place],
                [now.due[place], now.known[place]],
                earlier_count[place],
                [before.due[place], before.known[place]],
            )
            if of_all_and_of_known.max() < limits[place]:
                yield int(tested[place]), float(of_all_and_of_known.max())


def _at(counts: SegmentSums, places: Numbers) -> SegmentSums:
    return SegmentSums._make(column[places] for column in counts)


def _surprise(now: SegmentSums, before: SegmentSums, limits: Numbers) -> Numbers:
    """The members beyond those predicted, or 0 if chance explains it. The earlier rate stands in for no probability."""
    earlier_rate = before.members / before.known
    silent = now.known - now.with_probability
    excess = now.members - now.expected - silent * earlier_rate
    variance = now.variance + silent * earlier_rate * (1 - earlier_rate)
    return np.where(excess**2 > standard_errors(limits) ** 2 * variance, excess, 0)


def moved(segments: Segments, period: int) -> Rows[MixShift]:
    """The attributes whose mix differs most from that of the recent periods, if it is more than chance explains."""
    if period == 0:
        return Rows()
    now = segments.between(period, period + 1).cases
    before = segments.between(max(0, period - _RECENT_PERIODS), period).cases
    shifts = []
    for attribute, places in segments.places.items():
        if chance_of_different_mix(now[places], before[places]) >= _FALSE_SHIFTS / len(segments.places):
            continue
        changes = now[places] * before[0] - before[places] * now[0]
        most = places.start + max(range(len(changes)), key=lambda place: (abs(changes[place]), changes[place]))
        shift = MixShift(
            attribute=attribute,
            distance=Fraction(int(np.abs(changes).sum()), int(2 * now[0] * before[0])),
            name=segments.segments[most].name,
            before=Fraction(int(before[most]), int(before[0])),
            after=Fraction(int(now[most]), int(now[0])),
        )
        shifts.append(shift)
    return Rows(sorted(shifts, key=lambda shift: -shift.distance)[:_MOST_SHOWN])
