"""A target's members between two points.

X is the members at the first point. X′ is X less the cases that moved out. X* is the members at the second point.
"""

from collections.abc import Container, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from trisect.projections.storage.journeys import MemberStay
from trisect.projections.storage.late_events import Cut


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


def passages(journeys: Iterable[MemberStay], since: Cut, replacing: Container[int]) -> Iterator[Passage]:
    """A passage for every case that was a member at the point `since`, or became one later.

    `journeys` holds the stays up to the second point, case by case and in order. At the positions in `replacing` a
    case is told afresh. That is no move, and nor is telling again the moves that the first point knew of.
    """
    for case, stays in groupby(journeys, key=itemgetter(0)):
        moves: list[tuple[int, bool]] = []
        known_moves = 0
        retold_at = 0
        for _, position, is_member in stays:
            if position in replacing:
                retold_at = position
                moves = []
                if since.covers(position):
                    known_moves = 0
            if is_member != _ends_inside(len(moves)):
                moves.append((position, bool(is_member)))
                if since.covers(position):
                    known_moves = len(moves)

        member_at_start = _ends_inside(known_moves)
        crossings = moves[known_moves:]
        if len(moves) < known_moves and _ends_inside(len(moves)) != member_at_start:  # The new telling lacks a move.
            crossings = [(retold_at, not member_at_start)]
        if member_at_start or crossings:
            yield Passage(case, member_at_start, crossings)


def _ends_inside(moves: int) -> bool:
    """A case's moves lead in and out by turns."""
    return moves % 2 == 1
