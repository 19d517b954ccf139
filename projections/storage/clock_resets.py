"""Clock resets: the events that were recorded at an earlier time than the one before them.

A reset says that the system's clock had been ahead. Between two resets `recorded` never goes back.
"""

from bisect import bisect_right
from typing import NamedTuple

from trisect.events.cases import ON_THE_CLOCK
from trisect.projections.storage.snapshot import END, Snapshot

_LAST = "SELECT position, clock FROM clock_resets WHERE position <= ? AND recorded <= ? ORDER BY position DESC LIMIT 1"
_LATEST_DATE = f"""
SELECT max(at) FROM events WHERE position BETWEEN ? AND ? AND at <= ? AND type IN {tuple(sorted(ON_THE_CLOCK))}
"""


class ClockReset(NamedTuple):
    """Where `recorded` went back, and what the log's clock was put back to."""

    position: int
    clock: int | None


def last_reset(snapshot: Snapshot, recorded_by: int = END) -> ClockReset:
    """The last one that was recorded by a time. The start of the log stands in if there is none."""
    row = snapshot.execute(_LAST, (snapshot.position, recorded_by)).fetchone()
    if row is None:
        return ClockReset(position=1, clock=None)
    return ClockReset._make(row)


def last_recorded_by(snapshot: Snapshot, time: int) -> int:
    """The last position that was recorded by a time; 0 if there is none.

    Whatever lies before it was in the log by then too, even if a clock that was ahead says otherwise.
    """
    start = last_reset(snapshot, time).position
    positions = range(start, snapshot.position + 1)
    in_time = bisect_right(positions, time, key=lambda position: snapshot.record(position).recorded)
    return start + in_time - 1


def clock_at(snapshot: Snapshot, now: int = END) -> int | None:
    """The log's clock, leaving out any date that is later than `now`. This may read every event."""
    reset = last_reset(snapshot, now)
    (latest,) = snapshot.execute(_LATEST_DATE, (reset.position, snapshot.position, now)).fetchone()
    return max((date for date in (reset.clock, latest) if date is not None), default=None)
