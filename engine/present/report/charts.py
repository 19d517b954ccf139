"""The shapes of a chart over time, in hundredths of its width and height.

The page stretches them to fit, and sets the labels as ordinary text. So those are as readable on a phone as on paper.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import count, pairwise
from typing import NamedTuple

from trisect.events.cases import DECISIONS, Decision
from trisect.events.clock import DAY, from_micros

_END_OF_DAYS = 93.0
_FINAL_COLUMN = (95.0, 100.0)
"""The final state lasts for no time, so it has a column of its own."""
_LAST_LABEL = 80.0
"""A label that began further right would run into that of the final column."""
_MOST_TICKS = 4
_DAY_STEPS = (1, 2, 7, 14)
_MONTH_STEPS = (1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1_200, 6_000, 36_000)


class ChartColumn(NamedTuple):
    """One state, as the chart shows it."""

    heights: Mapping[Decision, float]
    """Of each decision's band. They are stacked with reject at the bottom."""
    line: float | None = None


class Tick(NamedTuple):
    """A label on an axis, or a mark across the chart."""

    place: float
    label: str


@dataclass(frozen=True)
class TimeChart:
    """Stacked bands over time, and perhaps a line. The paths are SVG's, with y running upwards."""

    bands: Mapping[Decision, str]
    line: str
    dates: Sequence[Tick]
    levels: Sequence[Tick]
    marks: Sequence[Tick]
    first: date
    last: date


def date_of(day: int) -> date:
    """The date of a day that is counted from 1970."""
    return from_micros(day * DAY).date()


def count_levels(most: int) -> dict[float, str]:
    """A few round numbers from 0 to at least `most`, each with its label."""
    steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    step = next(step for step in steps if step * (_MOST_TICKS + 2) >= most)
    return {level: f"{level:,}" for level in range(0, max(1, most) + step, step)}


def time_chart(
    by_day: Mapping[int, ChartColumn], final: ChartColumn, levels: Mapping[float, str], marked_days: Iterable[int]
) -> TimeChart:
    """Each column lasts from its day until the next one. The highest of the levels is the top of the chart."""
    first, last = min(by_day), max(by_day)
    top = max(levels)

    def place(day: int) -> float:
        return round(_END_OF_DAYS * (day - first) / (last + 1 - first), 2)

    spans = [*pairwise(map(place, [*by_day, last + 1])), _FINAL_COLUMN]
    columns = list(zip(spans, [*by_day.values(), final], strict=True))
    dates = [Tick(place(day), label) for day, label in _round_dates(first, last)]
    return TimeChart(
        bands=_bands(columns, top),
        line=_line(columns, top),
        dates=[tick for tick in dates if tick.place <= _LAST_LABEL],
        levels=[Tick(round(100 * level / top, 2), label) for level, label in levels.items()],
        marks=[Tick(place(day), str(date_of(day))) for day in sorted(set(marked_days)) if first <= day <= last],
        first=date_of(first),
        last=date_of(last),
    )


_Placed = Sequence[tuple[tuple[float, float], ChartColumn]]


def _bands(columns: _Placed, top: float) -> dict[Decision, str]:
    paths = dict.fromkeys(DECISIONS, "")
    for (left, right), column in columns:
        low = 0.0
        for decision in reversed(DECISIONS):
            high = low + 100 * column.heights.get(decision, 0) / top
            if high > low:
                paths[decision] += f"M{left:g},{low:.2f}V{high:.2f}H{right:g}V{low:.2f}Z"
            low = high
    return paths


def _line(columns: _Placed, top: float) -> str:
    path = ""
    reached = None
    for (left, right), column in columns:
        if column.line is not None:
            move = "L" if left == reached else "M"
            path += f"{move}{left:g},{100 * column.line / top:.2f}H{right:g}"
            reached = right
    return path


def _round_dates(first: int, last: int) -> Iterator[tuple[int, str]]:
    """A few days, months or years to label, whichever suits the span."""
    days = last + 1 - first
    for step in _DAY_STEPS:
        if days <= step * _MOST_TICKS:
            for day in range(first, last + 1, step):
                yield day, f"{date_of(day).day} {date_of(day):%b}"
            return
    step = next(months for months in _MONTH_STEPS if days <= months * 30.5 * _MOST_TICKS)
    start, end = date_of(first), date_of(last)
    for number in range(start.year * 12 + start.month - 1, end.year * 12 + end.month):
        year, month = divmod(number, 12)
        begins = date(year, month + 1, 1)
        if number % step == 0 and begins >= start:
            label = str(year) if step >= 12 else f"{begins:%b} {year}"
            yield first + (begins - start).days, label
