"""What each step did to the decisions. It is worked out on request, so appending never pays for it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import Literal

from trisect.events.base import Event
from trisect.events.cases import CaseEvent, Decision
from trisect.events.errors import InvalidInput
from trisect.events.log.protocol import Record
from trisect.projections.judge import Judge
from trisect.projections.model.evidence import Block
from trisect.projections.model.partition import Where
from trisect.projections.result import Result, Rows
from trisect.projections.storage.snapshot import Snapshot

Reason = Literal["own", "peer", "panel", "model", "fit", "assessment"]
_REASONS: dict[str, Reason] = {"configured": "model", "assessed": "assessment", "fitted": "fit"}


@dataclass(frozen=True, slots=True)
class Change(Result):
    """In the step that ends at `position`, this many `cases` of a block went from `before` to `after`."""

    position: int
    target: str
    block: int
    where: Where
    before: Decision
    after: Decision
    cases: int
    reason: Reason
    case: str | None = None
    """The case that the event names, when the reason is `own`. The rest of its block changes as `peer`."""


@dataclass(frozen=True, slots=True)
class Step(Result):
    """An event, then those derived from it, and the decisions that moved."""

    position: int
    """Where the step ends."""
    events: tuple[Event, ...]
    late: bool
    """It was dated before the log's clock."""
    changes: tuple[Change, ...]


def steps(snapshot: Snapshot, after: int) -> Iterator[Step]:
    """The steps from `after` up to the snapshot."""
    if not after:  # The model alone decides nothing.
        yield Step(1, (snapshot.record(1).dated(),), False, ())
    before = snapshot.at(after := max(after, 1))
    old = Judge(before)
    for _, grouped in groupby(snapshot.records(after), key=lambda record: record.step):
        records = list(grouped)
        events, now = tuple(map(Record.dated, records)), snapshot.at(records[-1].position)
        same_rules = now.epoch == before.epoch
        new = old if same_rules else Judge(now)
        sides = _Sides(before, now, old, new)
        late = False
        if isinstance(events[0], CaseEvent):
            stay = now.stay(events[0].case)
            late = bool(stay and stay.late)
            changes = sides.around(events[0].case, refitted=not same_rules)
        elif same_rules:
            changes = iter(())
        else:
            changes = sides.everywhere(rules_changed(events[0]))
        yield Step(now.position, events, late, tuple(changes))
        before, old = now, new


def last_step(snapshot: Snapshot) -> Step:
    """The one that ends at the snapshot."""
    return next(steps(snapshot, snapshot.record(snapshot.position).step - 1))


def rules_changed(event: Event) -> Reason:
    """What an event that names no case is to the decisions that it moves."""
    return _REASONS.get(event.type, "panel")


class Feed(Rows[Change]):
    """Changes in the order of the log. It has been read up to `position`, and ends at `end`."""

    position: int
    end: int


def feed(snapshot: Snapshot, after: int, most: int | None) -> Feed:
    if after > snapshot.position:
        raise InvalidInput(f"after: there is no position {after}. Choose from 0 to {snapshot.position}.")
    if after < snapshot.position:
        after = snapshot.record(after + 1).step - 1
    found: list[Change] = []
    for step in islice(steps(snapshot, after), most):
        found += step.changes
        after = step.position
    result = Feed(found)
    result.position, result.end = after, snapshot.position
    return result


def reason_for(before: Snapshot, now: Snapshot, event: Event, case: str, block: int | None) -> Reason:
    """What a step that began with this event is to a case in a block."""
    if not isinstance(event, CaseEvent):
        return rules_changed(event)
    if event.case == case:
        return "own"
    return "peer" if block in _blocks_of(event.case, before, now) else "fit"


def _blocks_of(case: str, *snapshots: Snapshot) -> list[int | None]:
    return [stay.block if (stay := each.stay(case)) else None for each in snapshots]


@dataclass
class _Sides:
    """Decisions before and after."""

    before: Snapshot
    now: Snapshot
    old: Judge
    new: Judge

    def _changes(
        self, was: Block, block: Block, cases: int, reason: Reason, case: str | None = None
    ) -> Iterator[Change]:
        for target in self.new.rulebook.places if cases else ():
            before = self.old.decision(was, target)
            if (after := self.new.decision(block, target)) != before:
                where = self.new.rulebook.partition.where(block.key)
                yield Change(self.now.position, target, block.number, where, before, after, cases, reason, case)

    def _earlier(self, block: Block) -> Block:
        return self.before.block_with(self.old.fit.partition, block.key)

    def around(self, case: str, refitted: bool) -> Iterator[Change]:
        """The changes of a step about one case. A newcomer starts from what its block would have said."""
        left, entered = _blocks_of(case, self.before, self.now)
        if entered:
            block = self.now.block(entered)
            yield from self._changes(self.before.block(left) if left else self._earlier(block), block, 1, "own", case)
        for number in sorted({left or 0, entered or 0} - {0}):
            block = self.now.block(number)
            yield from self._changes(self._earlier(block), block, block.cases - (number == entered), "peer")
        if refitted:
            for block in self.now.blocks():
                if block.number not in (left, entered):
                    yield from self._changes(block, block, block.cases, "fit")

    def everywhere(self, reason: Reason) -> Iterator[Change]:
        """The changes of a step that touched no case, though it may have put them all in new blocks."""
        if self.old.fit.partition == self.new.fit.partition:
            for block in self.now.blocks():
                yield from self._changes(block, block, block.cases, reason)
            return
        was, blocks = ({block.number: block for block in each.blocks()} for each in (self.before, self.now))
        merged: dict[tuple[int, str, Decision], Change] = {}
        for left, entered, cases in self.now.flows(since=self.before.position):
            for change in self._changes(was[left], blocks[entered], cases, reason):
                same = merged.get(key := (entered, change.target, change.before))
                merged[key] = replace(change, cases=same.cases + cases) if same else change
        yield from merged.values()
