"""What a restated copy of a log remembers of the real one, so that its answers can cite real positions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from trisect.events.log.protocol import Record


class Opening(NamedTuple):
    """Where in the real log a case was first opened, and on what date."""

    position: int
    date: int


class RealLog(Protocol):
    """What only the real log can say."""

    def first_opening(self, case: str) -> Opening | None:
        """Where a case first opened, which may be after the time that the copy is restated as of."""

    def recorded(self, position: int) -> int:
        """When the event at a real position was recorded."""


@dataclass(frozen=True)
class Restatement:
    """The copy is the real log up to the position `kept`, followed by the late steps in date order."""

    time: int
    """The time that it is restated as of."""
    late_events: int
    kept: int
    last: Record
    """The last of the late events in the real log. Its hash vouches for everything that the copy was made from."""
    real_positions: Sequence[int]
    """One for each event after `kept`. What the engine derived afresh has the position of the event before it."""
    real: RealLog

    def cite(self, position: int) -> int:
        """The position in the real log that stands for one of the copy."""
        if position <= self.kept:
            return position
        return self.real_positions[position - self.kept - 1]
