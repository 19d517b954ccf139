"""What each step did to the decisions. It is worked out on request, so appending never pays for it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from trisect.engine.results import Where
from trisect.events.base import Event
from trisect.events.cases import DEFER, CaseEvent, Decision
from trisect.events.clock import from_micros
from trisect.events.log.protocol import Log, Record
from trisect.projections.regions import Judge
from trisect.projections.snapshot import Snapshot
from trisect.projections.state import Block

Reason = Literal["own", "peer", "panel", "model", "fit", "assessment"]
_REASONS: dict[str, Reason] = {"configured": "model", "assessed": "assessment", "fitted": "fit"}


@dataclass(frozen=True, slots=True)
class Change:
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
class Step:
    """An event, then those derived from it, and the decisions that moved."""

    position: int
    """Where the step ends."""
    events: tuple[Event, ...]
    late: bool
    """It was dated before the log's clock."""
    changes: tuple[Change, ...]


def steps(snapshot: Snapshot, log: Log, after: int) -> Iterator[Step]:
    """The steps from `after` up to the snapshot."""
    before = snapshot.at(after)
    old = Judge(before)
    for _, grouped in groupby(log.read(after, snapshot.position), key=lambda record: record.step):
        records = list(grouped)
        events, now = tuple(map(_dated, records)), snapshot.at(records[-1].position)
        same_rules = now.rulebook is old.rulebook and now.fit.position == old.fit.position
        new = old if same_rules else Judge(now)
        comparison = Comparison(before, now, old, new)
        late = False
        if isinstance(events[0], CaseEvent):
            stay = now.stay(events[0].case)
            late = bool(stay and stay.late)
            changes = comparison.around(events[0].case, refitted=not same_rules)
        elif same_rules:
            changes = iter(())
        else:
            changes = comparison.everywhere(_REASONS.get(events[0].type, "panel"))
        yield Step(now.position, events, late, tuple(changes))
        before, old = now, new


def _dated(record: Record) -> Event:
    event = record.event()
    return event if record.at is None else event.model_copy(update={"at": from_micros(record.at)})


@dataclass
class Comparison:
    """Decisions before and after."""

    before: Snapshot
    now: Snapshot
    old: Judge
    new: Judge

    def _changes(
        self, was: Block, block: Block, cases: int, reason: Reason, case: str | None = None
    ) -> Iterator[Change]:
        for target in self.new.rulebook.places if cases else ():
            # A target that has only now been declared had decided nothing.
            before = self.old(was, target).decision if target in self.old.rulebook.places else DEFER
            if (after := self.new(block, target).decision) != before:
                where = self.new.rulebook.partition.where(block.key)
                yield Change(self.now.position, target, block.number, where, before, after, cases, reason, case)

    def _earlier(self, block: Block) -> Block:
        return self.before.block_with(self.old.fit.partition, block.key)

    def around(self, case: str, refitted: bool) -> Iterator[Change]:
        """The changes of a step about one case. A newcomer starts from what its block would have said."""
        left, entered = (stay.block if (stay := each.stay(case)) else None for each in (self.before, self.now))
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
