"""Decisions through time. None is stored: a block's counts by position and the rules of each epoch give them."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from trisect.events.cases import Decision
from trisect.projections.judge import Judge
from trisect.projections.model.estimators import Share
from trisect.projections.model.evidence import Block
from trisect.projections.model.regions import Scale
from trisect.projections.storage.snapshot import Snapshot, Stay

_KEPT_BLOCKS = 20_000


class Turn(NamedTuple):
    """The decision from a position on. There is none for a withdrawn case, or before its target is declared."""

    position: int
    decision: Decision | None


class Timeline:
    """One target's decisions up to a snapshot. With `many` cases to ask about, each block is followed only once."""

    def __init__(self, snapshot: Snapshot, target: str, many: bool = False) -> None:
        self._snapshot, self._target = snapshot, target
        self._epochs = snapshot.epochs(after=0)
        self._judges: dict[int, Judge] = {}
        self._followed: dict[int, list[Turn]] | None = {} if many else None

    def judge(self, position: int) -> Judge:
        """The one whose rules and fit were in force."""
        epoch = self._epochs[bisect_right(self._epochs, position) - 1]
        if epoch not in self._judges:
            self._judges[epoch] = Judge(self._snapshot.at(epoch))
        return self._judges[epoch]

    def course(self, stays: Iterable[Stay]) -> list[Turn]:
        """A case's first decision, and each end of a step at which it had another."""
        moves = [next(same) for _, same in groupby(stays, key=lambda stay: stay.block)]
        ends = [*(move.position - 1 for move in moves[1:]), self._snapshot.position]
        turns: list[Turn] = []
        for move, end in zip(moves, ends, strict=True):
            turns += self._stretch(move.block, move.position, end) if move.block else [Turn(move.position, None)]
        return self._by_step(turns)

    def block_course(self, block: int) -> list[Turn]:
        """The same for a block."""
        return self._by_step(list(self.turns(block, *self._snapshot.life(block))))

    def _by_step(self, turns: list[Turn]) -> list[Turn]:
        """What holds only halfway through a step was never decided."""
        changed = (next(same) for _, same in groupby(turns, key=lambda turn: turn.decision))
        settled = {self._snapshot.step_end(position): decision for position, decision in changed}
        course = [Turn(*next(same)) for _, same in groupby(settled.items(), key=lambda turn: turn[1])]
        return course[1:] if course and course[0].decision is None else course

    def _stretch(self, block: int, start: int, end: int) -> list[Turn]:
        if self._followed is None:
            return list(self.turns(block, start, end))
        if block not in self._followed:
            if len(self._followed) >= _KEPT_BLOCKS:
                self._followed.clear()
            self._followed[block] = list(self.turns(block, *self._snapshot.life(block)))
        whole = self._followed[block]
        first, last = (bisect_right(whole, each, key=lambda turn: turn.position) for each in (start, end))
        return [Turn(start, whole[first - 1].decision), *whole[first:last]]

    def turns(self, number: int, start: int, end: int) -> Iterator[Turn]:
        """A block's decision at `start`, then each event up to `end` that changed it."""
        epochs = self._epochs[bisect_right(self._epochs, start) : bisect_right(self._epochs, end)]
        block, partition = self._snapshot.at(start).block(number), self.judge(start).fit.partition
        decision: Decision | None = None
        for first, following in zip([start, *epochs], [*epochs, end + 1], strict=True):
            judge = self.judge(first)
            if judge.fit.partition != partition:
                return
            if first > start:
                self._snapshot.recount(block, first)
            if (place := judge.rulebook.places.get(self._target)) is None:
                if first == start:
                    yield Turn(start, None)
                continue
            for turn in self._within(block, judge.scale(block.key, self._target), place, first, following - 1):
                if turn.decision != decision:
                    decision = turn.decision
                    yield turn

    def _within(self, block: Block, scale: Scale, place: int, position: int, end: int) -> Iterator[Turn]:
        """Inside one epoch. An event moves k and n by one at most, so many can be passed over unread."""
        while True:
            share = block.share(place)
            yield Turn(position, decision := scale.decide(*share))
            if not scale.estimate.weight or position == end:
                return
            slack = _slack(scale, share, decision, end - position)
            if not (later := self._snapshot.advance(block, position, end, skip=slack)):
                return
            position = later


def _slack(scale: Scale, share: Share, decision: Decision, most: int) -> int:
    """A number of changes to the evidence that cannot change the decision."""
    (k, n), safe, reach = share, 0, 1
    while safe < most and (reach < n or scale.estimate.total):
        rise, fall = min(reach, n - k), min(reach, k)
        if not scale.decide(k + reach, n + reach - rise) == decision == scale.decide(k - fall, n + reach - fall):
            break
        safe, reach = reach, reach * 2
    return safe
