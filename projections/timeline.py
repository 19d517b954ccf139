"""Decisions through time.

No decision is stored. Each follows from its block's counts at a position, and from the rules and the fit of that
position's epoch. An epoch is a run of positions over which the rules and the fit stay the same.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import groupby, starmap
from operator import attrgetter, itemgetter
from typing import NamedTuple

from cachetools import LRUCache

from trisect.events.cases import Decision
from trisect.projections.eras import Era, spans
from trisect.projections.judge import Judge
from trisect.projections.model.estimators import goes_by_counts, goes_by_points
from trisect.projections.model.evidence import Block, Share
from trisect.projections.model.regions import Scale
from trisect.projections.storage.era_rows import era_starts, fit_positions
from trisect.projections.storage.rows import Stay
from trisect.projections.storage.snapshot import Snapshot

_MOST_CACHED_BLOCKS = 20_000
_FEWEST_FITS_TO_SEARCH = 16
"""It is as quick to follow a case through fewer fits by counts, or through any number of cards."""
_position = attrgetter("position")
_Arrival = tuple[int, int | None]
"""A position, and the block that a case is in from then on. Unlike stays, these cost the garbage collector nothing."""


class Turn(NamedTuple):
    """The decision from a position on. There is none for a withdrawn case, or before its target is declared."""

    position: int
    decision: Decision | None


_Follow = Callable[[int, int, int], Iterator[Turn]]
"""Gives a block's turns from one position to another."""


class Timeline:
    """One target's decisions up to a snapshot.

    Pass `many` when many cases will be asked about. Each block is then followed once, over its whole life, and
    cached. Otherwise a block is followed only for as long as the case in question was in it.
    """

    def __init__(self, snapshot: Snapshot, target: str, many: bool = False) -> None:
        self._snapshot = snapshot
        self._target = target
        self._many = many
        self._eras: dict[int, Era] = {}
        self._judges: dict[int, Judge] = {}
        self._course_of_block: LRUCache[int, _KeptTurns] = LRUCache(_MOST_CACHED_BLOCKS)

    @cached_property
    def _epochs(self) -> list[int]:
        return self._snapshot.epochs(after=0)

    @cached_property
    def _era_starts(self) -> list[int]:
        return era_starts(self._snapshot)

    @cached_property
    def _fits(self) -> list[int]:
        return fit_positions(self._snapshot)

    @cached_property
    def _fits_by_counts(self) -> list[int]:
        eras = [era for era in map(self._era, self._era_starts) if goes_by_counts(era.rulebook.model)]
        return [fit for era in eras for fit in era.fits_between(era.start, era.end)]

    def _era(self, position: int) -> Era:
        following = bisect_right(self._era_starts, position)
        start = self._era_starts[following - 1]
        if start not in self._eras:
            end = self._snapshot.position
            if following < len(self._era_starts):
                end = self._era_starts[following] - 1
            self._eras[start] = Era(self._snapshot.at(start), end, self._target, self._fits)
        return self._eras[start]

    def judge(self, position: int) -> Judge:
        """The judge with the rules and the fit that were in force at a position."""
        if position in self._judges:
            return self._judges[position]
        epoch = self._epochs[bisect_right(self._epochs, position) - 1]
        if epoch not in self._judges:
            self._judges[epoch] = Judge(self._snapshot.at(epoch))
        return self._judges[epoch]

    def course(self, stays: Iterable[Stay]) -> list[Turn]:
        """A case's first decision, and each end of a step at which it had another. `stays` are all of the case's."""
        return list(self.unfolding(stays))

    def unfolding(self, stays: Iterable[Stay]) -> Iterator[Turn]:
        """The same as `course`, but the case is followed only as far as its turns are taken."""
        follow = self._cached_turns if self._many else self._possible_turns
        return self._case_turns(_arrivals(stays), self._snapshot.position, follow)

    def late_turn(self, stays: Iterable[Stay]) -> Turn | None:
        """One of the last turns in a case's `course`, if looking at a few of the epochs finds one.

        It steps back ever further until the decision is not today's, and then halves the gap.
        """
        arrivals = _arrivals(stays)
        opening, _ = arrivals[0]
        if len(self._fits_by_counts) - bisect_left(self._fits_by_counts, opening) < _FEWEST_FITS_TO_SEARCH:
            return None
        first = bisect_left(self._epochs, opening)
        today = self._last_turn(arrivals, self._snapshot.position, self._snapshot.position).decision

        def is_as_today(epoch: int) -> bool:
            position = self._first_step_end(epoch)
            return self._last_turn(arrivals, position, position).decision == today

        alike = len(self._epochs)
        stride = 1
        while is_as_today(unlike := max(first, alike - stride)):
            if unlike == first:
                return None
            alike = unlike
            stride *= 2
        alike = bisect_left(range(alike), True, lo=unlike + 1, key=is_as_today)
        return self._last_turn(arrivals, self._first_step_end(alike - 1), self._first_step_end(alike))

    def _first_step_end(self, epoch: int) -> int:
        """That of the epoch with this number. One more than there are stands for the snapshot's own position."""
        if epoch == len(self._epochs):
            return self._snapshot.position
        return self._snapshot.step_end(self._epochs[epoch])

    def _last_turn(self, arrivals: list[_Arrival], start: int, end: int) -> Turn:
        """A case's last from one end of a step to another, or else its decision at `start`."""
        following = bisect_right(arrivals, start, key=itemgetter(0))
        beyond = bisect_right(arrivals, end, key=itemgetter(0))
        _, block = arrivals[following - 1]
        in_span = [(start, block), *arrivals[following:beyond]]
        turns = self._case_turns(in_span, end, self._possible_turns)
        return max(turns, key=_position, default=Turn(start, None))

    def _case_turns(self, arrivals: list[_Arrival], until: int, follow: _Follow) -> Iterator[Turn]:
        return self._at_step_ends(_changes_among(_turns_along(arrivals, until, follow)))

    def block_course(self, block: int) -> list[Turn]:
        """A block's first decision, and each end of a step at which it had another."""
        return list(self._at_step_ends(self._lifelong_turns(block)))

    def turns(self, number: int, start: int, end: int) -> Iterator[Turn]:
        """A block's decision at `start`, then each event up to `end` that changed it, even in the middle of a step."""
        return _changes_among(self._possible_turns(number, start, end))

    def _possible_turns(self, number: int, start: int, end: int) -> Iterator[Turn]:
        """The same, among others that change nothing."""
        block = self._snapshot.uncounted_block(number)
        partition = self._era(start).partition
        position = start
        while position <= end:
            era = self._era(position)
            if era.partition != partition:
                return  # A block ends with its partition.
            if self._target in era.rulebook.places:
                yield from self._turns_in_era(block, era, position, min(end, era.end))
            else:  # It is yet to be declared.
                yield Turn(position, None)
            position = era.end + 1

    def _turns_in_era(self, block: Block, era: Era, start: int, end: int) -> Iterator[Turn]:
        for first, last, assessment in era.assessments(block.key, start, end):
            if assessment:
                panel = era.rulebook.panel(self._target, block.key)
                yield Turn(first, panel.decide(*assessment.probability.as_integer_ratio()))
            elif goes_by_points(era.rulebook.model):
                yield from starmap(Turn, era.decisions_by_points(block.key, first, last))
            else:
                for span in spans(first, era.fits_between(first, last), last):
                    yield from self._turns_under_one_fit(block, *span)

    def _turns_under_one_fit(self, block: Block, position: int, end: int) -> Iterator[Turn]:
        """The block's decision at `position`, and at each later one up to `end` where it may have changed.

        The block's counts are moved along as it goes.
        """
        judge = self.judge(position)
        scale = judge.scale(block.key, self._target)
        if not scale.estimate.weight:  # The block's counts play no part.
            yield Turn(position, scale.decide(0, 0))
            return
        place = judge.rulebook.places[self._target]
        self._snapshot.recount(block, position)
        while True:
            share = block.share(place)
            decision = scale.decide(*share)
            yield Turn(position, decision)
            if position == end:
                return
            skip = _harmless_changes(scale, share, decision, enough=end - position)
            later = self._snapshot.advance(block, position, end, skip=skip)
            if later is None:
                return
            position = later

    def _lifelong_turns(self, block: int) -> Iterator[Turn]:
        start, end = self._snapshot.life(block)
        return self.turns(block, start, end)

    def _cached_turns(self, block: int, start: int, end: int) -> Iterator[Turn]:
        """The same as `turns`, but cut from those of the block's whole life, which are worked out once."""
        try:
            course = self._course_of_block[block]
        except KeyError:
            course = self._course_of_block[block] = _KeptTurns(self._lifelong_turns(block))
        return course.between(start, end)

    def _at_step_ends(self, turns: Iterable[Turn]) -> Iterator[Turn]:
        """Move each turn to the end of its step. What held only halfway through a step was never decided."""
        decision = None
        for turn in self._last_of_each_step(turns):
            if turn.decision != decision:
                decision = turn.decision
                yield turn

    def _last_of_each_step(self, turns: Iterable[Turn]) -> Iterator[Turn]:
        """A turn that ends its step is given at once, since finding the next may take long."""
        unconfirmed: Turn | None = None
        for position, decision in turns:
            if unconfirmed and unconfirmed.position < position:
                yield unconfirmed
            unconfirmed = Turn(self._snapshot.step_end(position), decision)
            if unconfirmed.position == position:
                yield unconfirmed
                unconfirmed = None
        if unconfirmed:
            yield unconfirmed


class _KeptTurns:
    """A block's turns, worked out as far as anyone has asked."""

    def __init__(self, turns: Iterator[Turn]) -> None:
        self._known = [next(turns)]
        self._later = turns

    def between(self, start: int, end: int) -> Iterator[Turn]:
        """The decision in force at `start`, then each turn up to `end`."""
        known = self._known
        while known[-1].position < start and self._find_another():
            pass
        index = bisect_right(known, start, key=_position)
        yield Turn(start, known[index - 1].decision)
        while (index < len(known) or self._find_another()) and known[index].position <= end:
            yield known[index]
            index += 1

    def _find_another(self) -> bool:
        turn = next(self._later, None)
        if turn is not None:
            self._known.append(turn)
        return turn is not None


def _arrivals(stays: Iterable[Stay]) -> list[_Arrival]:
    moves = (next(same_block) for _, same_block in groupby(stays, key=attrgetter("block")))
    return [(stay.position, stay.block) for stay in moves]


def _turns_along(arrivals: list[_Arrival], until: int, follow: _Follow) -> Iterator[Turn]:
    ends = [position - 1 for position, _ in arrivals[1:]]
    ends.append(until)
    for (start, block), end in zip(arrivals, ends, strict=True):
        if block is None:
            yield Turn(start, None)
        else:
            yield from follow(block, start, end)


def _changes_among(turns: Iterable[Turn]) -> Iterator[Turn]:
    """The first, and each whose decision is not that of the one before."""
    return (next(alike) for _, alike in groupby(turns, key=attrgetter("decision")))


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
