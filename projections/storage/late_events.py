"""Finding the events that lie later in the log than their dates would put them.

A *setback* is an event that is dated before the one that precedes it. From one setback to the next, dates only rise.
So the events up to a time are found by reading on from each setback, and a log in order has none to read.
"""

from collections.abc import Iterator

from trisect.projections.storage.snapshot import Snapshot

_SETBACKS = "SELECT position FROM setbacks WHERE position > ? AND position <= ? AND at <= ? ORDER BY position"
_FIRST_DATED_AFTER = "SELECT position FROM events WHERE position > ? AND position <= ? AND at > ? LIMIT 1"
_DATES = "SELECT min(at), max(at) FROM events WHERE position <= ?"


def dated_up_to(snapshot: Snapshot, time: int, after: int) -> Iterator[range]:
    """The stretches of positions whose events are undated, or dated up to a time.

    `after` is a position whose event is dated later, and only what follows it is looked at.
    """
    stop = after
    for (setback,) in snapshot.execute(_SETBACKS, (after, snapshot.position, time)).fetchall():
        if setback >= stop:
            stop = first_dated_after(snapshot, time, after=setback)
            yield range(setback, stop)


def first_dated_after(snapshot: Snapshot, time: int, after: int) -> int:
    """The first position after another whose event is dated after a time; one past the snapshot if there is none."""
    for (position,) in snapshot.execute(_FIRST_DATED_AFTER, (after, snapshot.position, time)).fetchall():
        return int(position)
    return snapshot.position + 1


def earliest_and_latest(snapshot: Snapshot) -> tuple[int, int] | None:
    """The earliest date of any event, and the latest; None if no event is dated. This reads every event."""
    earliest, latest = snapshot.execute(_DATES, (snapshot.position,)).fetchone()
    if earliest is None:
        return None
    return earliest, latest
