"""Finding the events that lie later in the log than their dates would put them.

A *setback* is an event that is dated before the one that precedes it. From one setback to the next, dates only rise.
So the events up to a time are found by reading on from each setback, and a log in order has none to read.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

from trisect.events.log.protocol import Record
from trisect.projections.storage.rewinding import last_checkpoint
from trisect.projections.storage.rows import Progress
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.storage.tables import dumps

_SETBACKS = "SELECT position FROM setbacks WHERE position > ? AND position <= ? AND at <= ? ORDER BY position"
_FIRST_DATED_AFTER = "SELECT position FROM events WHERE position > ? AND position <= ? AND at > ? LIMIT 1"
_DATES = "SELECT min(at), max(at) FROM events WHERE position <= ?"
_IN_DATE_ORDER = """
SELECT e.* FROM json_each(?) stretch CROSS JOIN events e
ON e.position BETWEEN json_extract(stretch.value, '$[0]') AND json_extract(stretch.value, '$[1]')
ORDER BY e.at, e.position
"""


@dataclass(frozen=True)
class Cut:
    """The events that a point covers: all up to a position and, if it is a time, the late ones after that."""

    position: int
    late: tuple[range, ...] = ()
    """Stretches of positions, in order."""

    @property
    def late_events(self) -> int:
        """How many events the late stretches hold."""
        return sum(map(len, self.late))

    @property
    def events(self) -> int:
        """How many events are covered."""
        return self.position + self.late_events

    @property
    def last(self) -> int:
        """The last position that is covered."""
        if self.late:
            return self.late[-1][-1]
        return self.position

    def covers(self, position: int) -> bool:
        """Whether the event at a position is one of them."""
        if position <= self.position:
            return True
        begun = bisect_right(self.late, position, key=attrgetter("start"))
        return begun > 0 and position in self.late[begun - 1]


def cut_at_time(snapshot: Snapshot, time: int) -> Cut:
    """The longest prefix with no event dated after a time, and the later events that are not dated after it."""
    prefix = last_position_by(snapshot, time, start=0, end=snapshot.position)
    return Cut(prefix, tuple(_dated_up_to(snapshot, time, after=prefix + 1)))


def last_position_by(snapshot: Snapshot, time: int, start: int, end: int) -> int:
    """The last position from `start` to `end` that comes before any event dated after the time."""
    start = max(start, min(end, snapshot.milestone(time)))
    for (later,) in snapshot.execute(_FIRST_DATED_AFTER, (start, end, time)).fetchall():
        return int(later) - 1
    return end


def late_in_date_order(snapshot: Snapshot, cut: Cut) -> Iterator[Record]:
    """The late events of a cut by date, and those of one date by position. So each step stays together."""
    stretches = [(stretch[0], stretch[-1]) for stretch in cut.late]
    return map(Record._make, snapshot.execute(_IN_DATE_ORDER, (dumps(stretches),)))


def covers_a_date(snapshot: Snapshot, cut: Cut) -> bool:
    """Whether any event of a cut is dated."""
    query = "SELECT 1 FROM events WHERE position >= ? AND position < ? AND at IS NOT NULL LIMIT 1"
    stretches = (range(1, cut.position + 1), *cut.late)
    return any(snapshot.execute(query, (stretch.start, stretch.stop)).fetchall() for stretch in stretches)


def _dated_up_to(snapshot: Snapshot, time: int, after: int) -> Iterator[range]:
    """The stretches of positions whose events are undated, or dated up to a time.

    `after` is a position whose event is dated later, and only what follows it is looked at.
    """
    stop = after
    for (setback,) in snapshot.execute(_SETBACKS, (after, snapshot.position, time)).fetchall():
        if setback >= stop:
            stop = last_position_by(snapshot, time, setback, snapshot.position) + 1
            yield range(setback, stop)


def earliest_and_latest(snapshot: Snapshot) -> tuple[int, int] | None:
    """The earliest date of any event, and the latest; None if no event is dated. This reads every event."""
    earliest, latest = snapshot.execute(_DATES, (snapshot.position,)).fetchone()
    if earliest is None:
        return None
    return earliest, latest


def date_reached(snapshot: Snapshot) -> int:
    """The latest date so far. If the last event has no date, it is when that was recorded."""
    date = snapshot.date(snapshot.position)
    if not snapshot.execute("SELECT 1 FROM setbacks WHERE position <= ? LIMIT 1", (snapshot.position,)).fetchall():
        return date
    checkpoint = last_checkpoint(snapshot) or Progress()
    query = "SELECT max(at) FROM events WHERE position > ? AND position <= ?"
    (since_then,) = snapshot.execute(query, (checkpoint.position, snapshot.position)).fetchone()
    return max(known for known in (date, checkpoint.latest, since_then) if known is not None)
