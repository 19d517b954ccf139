"""A target's members between two points: X, X′ and X*."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from trisect.projections.storage.rows import Stay


class Passage(NamedTuple):
    """One case's dealings with a target between two points."""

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
        return self.crossings[-1][1] if self.crossings else self.before


def passages(journeys: Iterable[Stay], target: str, since: int) -> Iterator[Passage]:
    """Every case that was a member at the position `since` or became one later."""
    for case, stays in groupby(journeys, key=lambda stay: stay.case):
        before = member = False
        crossings = []
        for stay in stays:
            was, member = member, stay.block is not None and stay.outcome == target
            if stay.position <= since:
                before = member
            elif member != was:
                crossings.append((stay.position, member))
        if before or crossings:
            yield Passage(case, before, crossings)
