"""Decisions through time.

No decision is stored. Each follows from its block's counts at a position, and from the rules and the fit of that
position's epoch. An epoch is a run of positions over which the rules and the fit stay the same.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

from cachetools import LRUCache

from trisect.events.cases import Decision
from trisect.projections.judge import Judge
from trisect.projections.model.evidence import Block, Share
from trisect.projections.model.regions import Scale
from trisect.projections.storage.rows import Stay
from trisect.projections.storage.snapshot import Snapshot

_MOST_CACHED_BLOCKS = 20_000
_position = attrgetter("position")


class Turn(NamedTuple):
    """The decision from a position on. There is none for a withdrawn case, or before its target is declared."""

    position: int
    decision: Decision | None


class Timeline:
    """One target's decisions up to a snapshot.

    Pass `many` when many cases will be asked about. Each block is then followed once, over its whole life, and
    cached. Otherwise a block is followed only for as long as the case in question was in it.
    """

    def __init__(self, snapshot: Snapshot, target: str, many: bool = False) -> None:
        self._snapshot = snapshot
        self._target = target
        self._many = many
        self._epochs = snapshot.epochs(after=0)
        self._judges: dict[int, Judge] = {}
        self._turns_of_block: LRUCache[int, list[Turn]] = LRUCache(_MOST_CACHED_BLOCKS)

    def judge(self, position: int) -> Judge:
        """The judge with the rules and the fit that were in force at a position."""
        epoch = self._epochs[bisect_right(self._epochs, position) - 1]
        if epoch not in self._judges:
            self._judges[epoch] = Judge(self._snapshot.at(epoch))
        return self._judges[epoch]

    def course(self, stays: Iterable[Stay]) -> list[Turn]:
        """A case's first decision, and each end of a step at which it had another. `stays` are all of the case's."""
        arrivals = [next(same_block) for _, same_block in groupby(stays, key=attrgetter("block"))]
        ends = [arrival.position - 1 for arrival in arrivals[1:]]
        ends.append(self._snapshot.position)
        turns: list[Turn] = []
        for arrival, end in zip(arrivals, ends, strict=True):
            if arrival.block is None:
                turns.append(Turn(arrival.position, None))
            elif self._many:
                turns += self._cached_turns(arrival.block, arrival.position, end)
            else:
                turns += self.turns(arrival.block, arrival.position, end)
        return self._at_step_ends(turns)

    def block_course(self, block: int) -> list[Turn]:
        """A block's first decision, and each end of a step at which it had another."""
        return self._at_step_ends(self._lifelong_turns(block))

    def turns(self, number: int, start: int, end: int) -> Iterator[Turn]:
        """A block's decision at `start`, then each event up to `end` that changed it, even in the middle of a step."""
        block = self._snapshot.at(start).block(number)
        partition = self.judge(start).fit.partition
        decision: Decision | None = None
        for first, following in pairwise([start, *self._epochs_between(start, end), end + 1]):
            judge = self.judge(first)
            if judge.fit.partition != partition:
                return  # A block ends with its partition.
            if first > start:
                self._snapshot.recount(block, first)
            place = judge.rulebook.places.get(self._target)
            if place is None:  # The target is yet to be declared.
                if first == start:
                    yield Turn(start, None)
                continue
            scale = judge.scale(block.key, self._target)
            for turn in self._turns_in_epoch(block, scale, place, first, following - 1):
                if turn.decision != decision:
                    decision = turn.decision
                    yield turn

    def _epochs_between(self, after: int, until: int) -> list[int]:
        first = bisect_right(self._epochs, after)
        last = bisect_right(self._epochs, until)
        return self._epochs[first:last]

    def _turns_in_epoch(self, block: Block, scale: Scale, place: int, position: int, end: int) -> Iterator[Turn]:
        """The block's decision at `position`, and at each later one up to `end` where it may have changed.

        The block's counts are moved along as it goes.
        """
        while True:
            share = block.share(place)
            decision = scale.decide(*share)
            yield Turn(position, decision)
            # With no weight, as under an assessment, the block's own counts do not bear on its decision.
            if not scale.estimate.weight or position == end:
                return
            skip = _harmless_changes(scale, share, decision, enough=end - position)
            later = self._snapshot.advance(block, position, end, skip=skip)
            if later is None:
                return
            position = later

    def _lifelong_turns(self, block: int) -> list[Turn]:
        start, end = self._snapshot.life(block)
        return list(self.turns(block, start, end))

    def _cached_turns(self, block: int, start: int, end: int) -> list[Turn]:
        """The same as `turns`, but cut from the turns of the block's whole life."""
        try:
            turns = self._turns_of_block[block]
        except KeyError:
            turns = self._lifelong_turns(block)
            self._turns_of_block[block] = turns
        first = bisect_right(turns, start, key=_position)
        last = bisect_right(turns, end, key=_position)
        in_force_at_start = turns[first - 1].decision
        return [Turn(start, in_force_at_start), *turns[first:last]]

    def _at_step_ends(self, turns: list[Turn]) -> list[Turn]:
        """Move each turn to the end of its step. What held only halfway through a step was never decided."""
        last_of_step: dict[int, Turn] = {}
        for turn in _without_repeats(turns):
            end = self._snapshot.step_end(turn.position)
            last_of_step[end] = Turn(end, turn.decision)
        course = _without_repeats(last_of_step.values())
        if course and course[0].decision is None:
            del course[0]
        return course


def _without_repeats(turns: Iterable[Turn]) -> list[Turn]:
    """Leave out each turn that has the same decision as the one before it."""
    kept: list[Turn] = []
    for turn in turns:
        if not kept or turn.decision != kept[-1].decision:
            kept.append(turn)
    return kept


def _harmless_changes(scale: Scale, share: Share, decision: Decision, enough: int) -> int:
    """A number of changes to a block's evidence that cannot change its decision, and so need not be read.

    A change moves k and n by one at most. If the best and the worst that so many changes could do both leave the
    decision as it is, so does anything between them. The number is doubled until that fails, or it is `enough`.
    """
    if not scale.panel.is_ordered:
        return 0
    k, n = share
    harmless = 0
    changes = 1
    while harmless < enough:
        if changes >= n and not scale.estimate.total:
            break  # The block could lose all its evidence, and would then have no probability.
        # At best, non-members become members and then new members join. At worst it is the other way round.
        gained = min(changes, n - k)
        if scale.decide(k + changes, n + changes - gained) != decision:
            break
        lost = min(changes, k)
        if scale.decide(k - lost, n + changes - lost) != decision:
            break
        harmless = changes
        changes *= 2
    return harmless
