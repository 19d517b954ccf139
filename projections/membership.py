"""A target's members between two points.

X is the members at the first point. X′ is X less the cases that moved out. X* is the members at the second point.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from trisect.projections.storage.late_events import Cut
from trisect.projections.storage.rows import Stay


class Passage(NamedTuple):
    """One case's moves into and out of a target between two points."""

    case: str
    before: bool
    """It is in X."""
    crossings: list[tuple[int, bool]]
    """Each position at which it moved, and whether inwards."""

    @property
    def kept(self) -> bool:
        """It is in X′: in X, and never moved out."""
        return self.before and not self.crossings

    @property
    def after(self) -> bool:
        """It is in X*."""
        if not self.crossings:
            return self.before
        _position, inwards = self.crossings[-1]
        return inwards


def passages(journeys: Iterable[Stay], target: str, since: Cut) -> Iterator[Passage]:
    """A passage for every case that was a member at the point `since`, or became one later.

    `journeys` holds all stays up to the second point, case by case and in order.
    """
    for case, stays in groupby(journeys, key=attrgetter("case")):
        member_at_start = False
        was_member = False
        crossings = []
        for stay in stays:
            is_member = stay.block is not None and stay.outcome == target
            if is_member == was_member:
                continue
            if since.covers(stay.position):
                member_at_start = is_member
            else:
                crossings.append((stay.position, is_member))
            was_member = is_member
        if member_at_start or crossings:
            yield Passage(case, member_at_start, crossings)
