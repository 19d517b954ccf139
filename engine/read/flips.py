"""How many more outcomes in a block would change its decision."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from trisect.events.cases import Decision
from trisect.projections.model.evidence import Share
from trisect.projections.model.regions import Scale
from trisect.projections.result import Result

_FURTHEST = 2**40


@dataclass(frozen=True, slots=True)
class Flip(Result):
    """So many more `members` in the block, or else `non_members`, would bring this decision, under the same fit."""

    decision: Decision
    members: int
    non_members: int


def flips(scale: Scale, share: Share) -> Iterator[Flip]:
    """Those that more members would bring, nearest first, and then those that more non-members would."""
    if not scale.panel.is_ordered:
        return
    for decision, count in _turns(lambda more: scale.decide(share.k + more, share.n + more)):
        yield Flip(decision, members=count, non_members=0)
    for decision, count in _turns(lambda more: scale.decide(share.k, share.n + more)):
        yield Flip(decision, members=0, non_members=count)


def _turns(decision_after: Callable[[int], Decision]) -> Iterator[tuple[Decision, int]]:
    """Each further decision, and the count that brings it. After one outcome p moves only one way, so halving works."""
    decision = decision_after(0)
    count = 0
    while decision_after(_FURTHEST) != decision:
        count = _first_unlike(decision, decision_after, start=count + 1)
        decision = decision_after(count)
        yield decision, count


def _first_unlike(decision: Decision, decision_after: Callable[[int], Decision], start: int) -> int:
    return bisect_left(range(_FURTHEST), True, lo=start, key=lambda count: decision_after(count) != decision)
