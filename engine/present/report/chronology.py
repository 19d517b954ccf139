"""A log's state at the end of each of some days, whatever the order in which its events were recorded.

A day is a number, counted from 1970 in UTC.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import accumulate
from typing import NamedTuple

from trisect.engine.write.restating import restate
from trisect.engine.write.store import Store
from trisect.events.clock import DAY
from trisect.projections.storage.late_events import Cut, cut_at_time
from trisect.projections.storage.report_queries import events_by_day
from trisect.projections.storage.snapshot import Snapshot

MOST_RESTATED = 50_000
"""How many events may be replayed to put a log in date order."""
_UNSEEN_SHARE = 0.01
"""A day that is too far back to be restated is still drawn, if it lacks no more than this share of its events."""


class Calendar:
    """Where in a log each day ends."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        dated = events_by_day(snapshot)
        self.days = [row.day for row in dated]
        """Those on which some event is dated."""
        latest_first = dated[::-1]
        first_positions = accumulate((row.first_position for row in latest_first), min, initial=snapshot.position + 1)
        self._first_from = list(first_positions)[::-1]
        self._events_from = list(accumulate((row.events for row in latest_first), initial=0))[::-1]

    def end_of(self, day: int) -> int:
        """The position just before the first event that is dated after a day."""
        return self._first_from[bisect_right(self.days, day)] - 1

    def late_events(self, day: int) -> int:
        """How many events up to a day lie beyond its end."""
        dated_later = self._events_from[bisect_right(self.days, day)]
        return self.snapshot.position - dated_later - self.end_of(day)


class Chronology(NamedTuple):
    """The states that a chart over time is drawn from."""

    states: dict[int, Snapshot]
    """By day, in order."""
    restated: bool
    """Whether some are of a copy in which the events were put in date order."""
    inexact_until: int | None
    """The last day that lacks a few late events, because it is too far back to be restated."""
    left_out_until: int | None
    """The last day that would lack too many, and so is left out with all before it."""


def days_to_draw(first: int, last: int, eventful: Sequence[int], most: int) -> list[int]:
    """About `most` days: each eventful one with its eve, from the latest back, and others evenly spaced."""
    days = {first, last}
    for day in sorted(set(eventful), reverse=True)[: most // 4]:
        days.update((day - 1, day))
    gaps = max(1, most - len(days))
    days.update(first + (last - first) * number // gaps for number in range(gaps))
    return sorted(day for day in days if first <= day <= last)


@contextmanager
def chronology(store: Store, calendar: Calendar, days: Sequence[int]) -> Iterator[Chronology]:
    """The states at the end of these days. The calendar's snapshot is being read from `store`."""
    snapshot = calendar.snapshot
    out_of_order = [day for day in days if calendar.late_events(day)]
    in_reach = [day for day in out_of_order if snapshot.position - calendar.end_of(day) <= MOST_RESTATED]
    too_far_back = [day for day in out_of_order if day not in in_reach]
    misleading = [day for day in too_far_back if calendar.late_events(day) > _UNSEEN_SHARE * calendar.end_of(day)]
    left_out_until = max(misleading, default=None)
    drawn = [day for day in days if left_out_until is None or day > left_out_until]
    states = {day: snapshot.at(calendar.end_of(day)) for day in drawn}

    with ExitStack() as stack:
        if in_reach:
            kept = calendar.end_of(in_reach[0])
            copy = _restated(store, snapshot, kept, time=(in_reach[-1] + 1) * DAY - 1)
            in_order = Calendar(stack.enter_context(copy.reading()))
            states.update({day: in_order.snapshot.at(in_order.end_of(day)) for day in in_reach})
        yield Chronology(
            states=states,
            restated=bool(in_reach),
            inexact_until=max((day for day in too_far_back if day in states), default=None),
            left_out_until=left_out_until,
        )


def _restated(store: Store, snapshot: Snapshot, kept: int, time: int) -> Store:
    """A copy of the log up to the position `kept`, and then of the other events up to a time, in date order."""
    cut = cut_at_time(snapshot, time)
    stretches = filter(None, (range(kept + 1, cut.position + 1), *cut.late))
    return restate(store, snapshot, Cut(kept, tuple(stretches)), time)
