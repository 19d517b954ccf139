"""Calendar periods, in UTC, and held-out cases put into them."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import assert_never

from trisect.engine.analysis.requests import Every
from trisect.engine.analysis.trials import HeldOutCase
from trisect.events.clock import DAY, from_micros

_DAYS_IN: dict[Every, int] = {"day": 1, "week": 7, "month": 30, "quarter": 91}
_MOST_PERIODS = 14
"""About so many rows can be taken in at a glance."""


def period_of(at: int, every: Every) -> str:
    """The name of the period that holds a time. Names sort as their periods do. Weeks are those of ISO 8601.

    >>> period_of(0, "week"), period_of(0, "quarter")
    ('1970-W01', '1970-Q1')
    """
    day = from_micros(at).date()
    match every:
        case "day":
            return day.isoformat()
        case "week":
            year, week, _ = day.isocalendar()
            return f"{year:04}-W{week:02}"
        case "month":
            return f"{day.year:04}-{day.month:02}"
        case "quarter":
            return f"{day.year:04}-Q{(day.month + 2) // 3}"
        case "year":
            return f"{day.year:04}"
        case _:
            assert_never(every)


def shortest_period(cases: Sequence[HeldOutCase]) -> Every:
    """The shortest kind of period of which a few cover these cases. They come by date."""
    span = cases[-1].at - cases[0].at
    for every, days in _DAYS_IN.items():
        if span < _MOST_PERIODS * days * DAY:
            return every
    return "year"


def by_period(cases: Sequence[HeldOutCase], every: Every) -> Iterator[tuple[str, list[HeldOutCase]]]:
    """Each period in which some case was decided, with its cases. They come by date."""
    for period, of_period in groupby(cases, key=lambda case: period_of(case.at, every)):
        yield period, list(of_period)
