"""Rows of a history that said again what the log had. They change nothing, but overrule older rows that come late."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Literal

from trisect.events.base import Event, Strict


class RepeatedRows(Strict):
    """Rows that have the same cells filled in. Each cell had what the log has for its case at the row's time."""

    attributes: tuple[str, ...] = ()
    """Those that the rows gave values for."""
    outcome: bool = False
    """Whether they stated the outcome."""
    ends: bool = False
    """Whether they met the import's `ends`."""
    cases: tuple[int, ...] = ()
    """For each row, the `serial` of its case. So there is no id here, and no value, for an erasure to remove."""
    waits: tuple[int, ...] = ()
    """For each row, the microseconds since the row before it. The first counts from 1970."""

    def cases_and_times(self) -> Iterator[tuple[int, int]]:
        """Each row's case and its time in microseconds, earliest first."""
        return zip(self.cases, accumulate(self.waits), strict=False)


class Repeated(Event):
    """An import has seen these rows. Written by the engine only, and dated as the event before it."""

    type: Literal["repeated"] = "repeated"
    rows: tuple[RepeatedRows, ...] = ()

    @property
    def latest(self) -> int:
        """The time of the last row, in microseconds."""
        return max((sum(alike.waits) for alike in self.rows), default=0)
