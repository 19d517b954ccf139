"""The time at which an append is recorded. The system's clock may be wrong now, or may have been wrong before."""

import time
from datetime import timedelta

from trisect.events.clock import MICROSECOND
from trisect.projections.storage.clock_resets import last_recorded_by
from trisect.projections.storage.snapshot import Snapshot

LEEWAY = timedelta(minutes=10) // MICROSECOND
"""Clocks that differ by no more than this are both taken to be right."""


def time_of_append(log: Snapshot, last_recorded: int) -> int:
    """The system's time or, if that seems to be behind, the time of the last append."""
    now = time.time_ns() // 1000
    if now >= last_recorded:
        return now
    if last_recorded - now > LEEWAY and _was_ahead(log, now, last_recorded):
        return now
    return last_recorded


def _was_ahead(log: Snapshot, now: int, last_recorded: int) -> bool:
    """Whether the appends that are recorded after `now` can have been made under a clock that was ahead.

    If so, they were really made between the append before them and now, so they must fit into that gap.
    """
    before_them = last_recorded_by(log, now)
    if before_them == 0:
        return False
    gap = now - log.record(before_them).recorded
    time_they_took = last_recorded - log.record(before_them + 1).recorded
    return time_they_took <= gap
