"""The feed by case. Rows come in the order of steps, then of case numbers, then of targets, and are made as needed."""

import heapq
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from trisect.engine.arguments import whole_number
from trisect.engine.read.cursors import Cursor, Page, page_of, read_cursor, spell_cursor
from trisect.events.cases import CaseEvent, Decision, Erased
from trisect.events.tokens import is_token
from trisect.projections.changes import Reason, Transition, last_whole_step, rules_changed, transitions
from trisect.projections.judge import Judge
from trisect.projections.result import Result
from trisect.projections.storage.passages import BlockPassage, all_passages, passage_of, passages_into
from trisect.projections.storage.snapshot import Snapshot

_KIND = "changes"
_POSITION_AS_TEXT = re.compile(r"[0-9]{1,18}")
_MOST_CACHED_PAIRS = 10_000


@dataclass(frozen=True, slots=True)
class CaseChange(Result):
    """One row of `View.case_changes`: what one step did to one case, for one target.

    Attributes
    ----------
    position : int
        Where the step ends.
    case : str
        The case's id or, if it is `erased`, its token.
    serial : int
        The position of the case's first opening. Unlike the id it outlasts an erasure, so keep rows under it.
    target : str
    before : {"accept", "defer", "reject"} or None
        None if the case was not open, or the target is new.
    after : {"accept", "defer", "reject"} or None
        None if the case is no longer open.
    probability : Fraction or None
        The case's probability after the step, if it has one.
    reason : {"own", "peer", "panel", "model", "fit", "assessment"}
        `own` if the event names the case, and `peer` if it names another that is, or was, in its block.
        Otherwise it is what changed.
    erased : bool
        Whether the case has been erased, in this step or any other. Every erasure gives a row for each target, even
        if the case had been withdrawn, or stays as evidence with the same decision.
    """

    position: int
    case: str
    serial: int
    target: str
    before: Decision | None
    after: Decision | None
    probability: Fraction | None
    reason: Reason
    erased: bool


class _Place(NamedTuple):
    """Where a row stands in the feed."""

    position: int
    """Where the step before its own ends."""
    number: int = 0
    """Its case's."""
    target: int = 0


class _Standing(NamedTuple):
    decision: Decision | None = None
    probability: Fraction | None = None


class _Move(NamedTuple):
    """What a step did, for one target, to all the cases that made the same passage."""

    place: int
    target: str
    before: _Standing
    after: _Standing


def case_changes(snapshot: Snapshot, after: object, limit: int | None, probabilities: bool) -> Page[CaseChange]:
    """The rows after a position or a cursor. Raises InvalidInput unless it is one of this log."""
    changes: list[CaseChange] = []
    end = _Place(snapshot.position)
    following = end
    for place, change in _rows_from(snapshot, _first_place(snapshot, after), probabilities):
        if len(changes) == limit:
            following = place
            break
        changes.append(change)
    cursor = Cursor(_KIND, following.position, (following.number, following.target))
    return page_of(changes, spell_cursor(snapshot, cursor), more=following != end)


def _first_place(snapshot: Snapshot, after: object) -> _Place:
    """A position may come as text, and the start as nothing, since callers keep these where they keep cursors."""
    if after is None:
        after = 0
    if isinstance(after, str):
        if after and not _POSITION_AS_TEXT.fullmatch(after):
            cursor = read_cursor(snapshot, after, _KIND)
            return _Place(cursor.position, *cursor.place)
        after = int(after or 0)
    position = last_whole_step(snapshot, whole_number(after, "after", least=0))
    return _Place(max(position, 1))  # The first event is the model, which alone decides nothing.


def _rows_from(snapshot: Snapshot, start: _Place, probabilities: bool) -> Iterator[tuple[_Place, CaseChange]]:
    first = start.number
    for transition in transitions(snapshot, start.position):
        for place, change in _StepByCase(transition, probabilities).rows(first):
            if place >= start:
                yield place, change
        first = 0


class _StepByCase:
    """The rows of one step. With `probabilities`, a change of probability alone makes a row too."""

    def __init__(self, transition: Transition, probabilities: bool) -> None:
        self._step = transition
        self._probabilities = probabilities
        self._event = transition.records[0].event()
        self._own: BlockPassage | None = None
        """That of the case which the event names."""
        self._touched: set[int] = set()
        if isinstance(self._event, CaseEvent):
            self._own = passage_of(transition.before, transition.now, self._event.case)
            self._touched = transition.blocks_touched(self._own.left, self._own.entered)

    def rows(self, first: int) -> Iterator[tuple[_Place, CaseChange]]:
        """Those of the cases from the number `first` on."""
        step = self._step
        moves_between = lru_cache(_MOST_CACHED_PAIRS)(self._moves)
        for passage in self._passages(first):
            if isinstance(self._event, Erased) and passage == self._own:
                moves = self._comparisons(passage.left, passage.entered)
            else:
                moves = moves_between(passage.left, passage.entered)
            for move in moves:
                change = CaseChange(
                    position=step.now.position,
                    case=passage.case,
                    serial=passage.serial,
                    target=move.target,
                    before=move.before.decision,
                    after=move.after.decision,
                    probability=move.after.probability,
                    reason=self._reason(passage),
                    erased=is_token(passage.case),
                )
                yield _Place(step.before.position, passage.number, move.place), change

    def _passages(self, first: int) -> Iterator[BlockPassage]:
        """Those of the cases that the step may have moved, in order."""
        step = self._step
        own = self._own
        if assessed := step.blocks_assessed(self._event):
            if self._probabilities:
                numbers = [number for blocks in assessed for number in blocks.numbers]
            else:
                numbers = [block.number for block in step.turned(assessed)]
            return passages_into(step.before, step.now, numbers, first)
        if step.began_an_epoch:
            return all_passages(step.before, step.now, first)
        if own is None:
            return iter(())
        moved = [block for block in self._touched if self._moved_peers(own, block)]
        in_moved = passages_into(step.before, step.now, moved, first)
        return heapq.merge([own], (passage for passage in in_moved if passage != own))

    def _moved_peers(self, own: BlockPassage, number: int) -> bool:
        """Whether the other cases of a block have moved. Only then is it worth looking for them."""
        block = self._step.now.block(number)
        peers = block.cases
        if number == own.entered:
            peers -= 1
        return peers > 0 and bool(self._moves(number, number))

    def _moves(self, left: int | None, entered: int | None) -> list[_Move]:
        comparisons = self._comparisons(left, entered)
        if self._probabilities:
            return [move for move in comparisons if move.before != move.after]
        return [move for move in comparisons if move.before.decision != move.after.decision]

    def _comparisons(self, left: int | None, entered: int | None) -> list[_Move]:
        """One for each target, whether or not anything differs."""
        step = self._step
        before = _standings(step.before, step.old_judge, left)
        after = _standings(step.now, step.new_judge, entered)
        return [
            _Move(place, target, before.get(target, _Standing()), after.get(target, _Standing()))
            for target, place in step.new_judge.rulebook.places.items()
        ]

    def _reason(self, passage: BlockPassage) -> Reason:
        own = self._own
        if passage == own:
            return "own"
        if passage.entered in self._touched:
            return "peer"
        return rules_changed(self._event)


def _standings(snapshot: Snapshot, judge: Judge, number: int | None) -> dict[str, _Standing]:
    """How a block stands for each target. A case that is in no block has no standing."""
    if number is None:
        return {}
    block = snapshot.block(number)
    standings = {}
    for target in judge.rulebook.places:
        judgement = judge(block, target)
        standings[target] = _Standing(judgement.decision, judgement.probability)
    return standings
