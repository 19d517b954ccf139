"""What each step did to the decisions. It is worked out on request, so appending never pays for it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import compress, count, groupby, islice
from operator import attrgetter, ne
from typing import Literal, assert_never

from trisect.events.cases import CaseEvent, Decision
from trisect.events.errors import InvalidInput
from trisect.events.log.protocol import Record
from trisect.events.vocabulary import AnyEvent
from trisect.projections.bulk import decisions_of
from trisect.projections.judge import Judge
from trisect.projections.model.estimators import ESTIMATORS
from trisect.projections.model.evidence import Block
from trisect.projections.model.partition import Where
from trisect.projections.result import Result, Rows
from trisect.projections.storage.block_columns import BlockColumns, BlockFinder, all_blocks
from trisect.projections.storage.snapshot import Snapshot

Reason = Literal["own", "peer", "panel", "model", "fit", "assessment"]
"""Why a decision changed. `Change` says what each means."""


@dataclass(frozen=True, slots=True)
class Change(Result):
    """Some cases of one block went from one decision to another, in one step.

    Attributes
    ----------
    position : int
        Where the step ends.
    target : str
    block : int
        The number of the block that holds the cases after the step.
    where : mapping
        That block's value, or its bin, for each attribute in use. None stands for a missing value.
    before, after : {"accept", "defer", "reject"}
        For a case that has just opened, `before` is what its block would have said.
    cases : int
        How many cases changed.
    reason : {"own", "peer", "panel", "model", "fit", "assessment"}
        `own` if the event names the case, and `peer` if it names another that is, or was, in the block.
        Otherwise it is what changed: the panel, the model, the estimator's fit or an assessment.
    case : str or None
        The case that the event names, when the reason is `own`. The rest of its block changes as `peer`.
    """

    position: int
    target: str
    block: int
    where: Where
    before: Decision
    after: Decision
    cases: int
    reason: Reason
    case: str | None = None


@dataclass(frozen=True, slots=True)
class Step(Result):
    """An event together with those that the engine derived from it, and the decisions that they moved.

    Attributes
    ----------
    position : int
        Where the step ends.
    events : tuple of Event
        The event, then those derived from it.
    late : bool
        Whether the event was dated before the log's clock.
    changes : tuple of Change
    """

    position: int
    events: tuple[AnyEvent, ...]
    late: bool
    changes: tuple[Change, ...]


class Feed(Rows[Change]):
    """The `Rows` of `Change` that `View.changes` gives, in the order of the log.

    Attributes
    ----------
    position : int
        How far the log has been read. Pass it as `after` to go on from there.
    end : int
        Where the log ends. There is more to read while `position` is less.

    Examples
    --------
    >>> import trisect
    >>> engine = trisect.create(":memory:", {"attributes": ["colour"], "targets": ["ripe"], "estimator": "ratio"})
    >>> _ = engine.append(
    ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.8, "beta": 0.2}},
    ...     {"type": "opened", "case": "A", "values": {"colour": "red"}, "outcome": "ripe"},
    ... )
    >>> feed = engine.changes()
    >>> [(change.case, change.before, change.after) for change in feed]
    [('A', 'defer', 'accept')]
    >>> feed.position == feed.end
    True
    """

    position: int
    end: int


def feed(snapshot: Snapshot, after: int, most: int | None) -> Feed:
    """The changes of the steps that end after a position; of the first `most` of them, if that is given.

    Raises InvalidInput if the position is beyond the snapshot.
    """
    position = last_whole_step(snapshot, after)
    changes: list[Change] = []
    for step in islice(steps(snapshot, position), most):
        changes += step.changes
        position = step.position
    result = Feed(changes)
    result.position = position
    result.end = snapshot.position
    return result


def check_after(snapshot: Snapshot, after: int) -> None:
    """Raises InvalidInput if the position that a caller has read up to is beyond the snapshot."""
    if after > snapshot.position:
        raise InvalidInput(f"after: there is no position {after}. Choose from 0 to {snapshot.position}.")


def last_whole_step(snapshot: Snapshot, after: int) -> int:
    """Where the last step ends that a caller has read in full, who has read up to `after`. It is checked first."""
    check_after(snapshot, after)
    if after == snapshot.position:
        return after
    return snapshot.record(after + 1).step - 1


def steps(snapshot: Snapshot, after: int) -> Iterator[Step]:
    """The steps up to the snapshot. `after` is where the step before them ends, or 0 for all."""
    if after == 0:
        # The first event is the model, which alone decides nothing.
        yield Step(position=1, events=(snapshot.record(1).dated(),), late=False, changes=())
        after = 1
    for transition in transitions(snapshot, after):
        now = transition.now
        events = tuple(map(Record.dated, transition.records))
        changes = transition.changes(events[0])
        yield Step(position=now.position, events=events, late=is_late(now, events[0]), changes=tuple(changes))


def transitions(snapshot: Snapshot, after: int) -> Iterator["Transition"]:
    """One for each step up to the snapshot. `after` is where the step before them ends, and is 1 at least."""
    before = snapshot.at(after)
    old_judge = Judge(before)
    finder = BlockFinder()
    for _, same_step in groupby(snapshot.records(after), key=attrgetter("step")):
        records = list(same_step)
        now = snapshot.at(records[-1].position)
        new_judge = old_judge if now.epoch == before.epoch else Judge(now)
        yield Transition(records, before, now, old_judge, new_judge, finder)
        before = now
        old_judge = new_judge


def last_step(snapshot: Snapshot) -> Step:
    """The step that ends at the snapshot."""
    start = snapshot.record(snapshot.position).step
    return next(steps(snapshot, after=start - 1))


def last_changes(snapshot: Snapshot) -> Iterator[Change]:
    """Just its changes, one at a time, since a fit can make one for every case. It must not be the log's first step."""
    start = snapshot.record(snapshot.position).step
    transition = next(transitions(snapshot, after=start - 1))
    return transition.changes(transition.records[0].dated())


def is_late(now: Snapshot, event: AnyEvent) -> bool:
    """Whether the step that began with this event, and ends at `now`, was dated before the log's clock."""
    if not isinstance(event, CaseEvent):
        return False
    stay = now.stay(event.case)
    return stay is not None and bool(stay.late)


def rules_changed(event: AnyEvent) -> Reason:
    """Which part of the rules a step that began with this event changed, given that it changed some."""
    match event.type:
        case "configured":
            return "model"
        case "reviewer_joined" | "reviewer_amended" | "reviewer_left":
            return "panel"
        case "assessed":
            return "assessment"
        case "fitted":
            return "fit"
        case (
            "opened"
            | "revised"
            | "migrated_in"
            | "migrated_out"
            | "withdrawn"
            | "acted"
            | "matured"
            | "erased"
            | "clock_advanced"
            | "repeated"
        ):
            return "fit"  # These change no rule themselves, but a fit that is due joins their step.
        case _:
            assert_never(event)


def reason_for(before: Snapshot, now: Snapshot, event: AnyEvent, case: str, block: int | None) -> Reason:
    """Why a step that began with this event changed the decision of a case, which is now in `block`."""
    if not isinstance(event, CaseEvent):
        return rules_changed(event)
    if event.case == case:
        return "own"
    touched = {before.block_of(event.case), now.block_of(event.case)}
    if block in touched:
        return "peer"
    if block is not None and now.block(block).family in _families_moved(before, now, filter(None, touched)):
        return "peer"
    return "fit"


def _families_moved(before: Snapshot, now: Snapshot, blocks: Iterable[int]) -> set[int]:
    """The families of these blocks whose evidence changed in a step, if that bears on decisions at once."""
    rulebook = now.rulebook
    if not rulebook.partition.numbers or not ESTIMATORS[rulebook.model.estimator.kind].uses_own_evidence:
        return set()
    families = set()
    for number in blocks:
        old = before.block(number)
        new = now.block(number)
        if old.evidence != new.evidence or old.members != new.members:
            families.add(new.family)
    return families


@dataclass
class Transition:
    """One step, and the states on either side of it, each with its judge."""

    records: list[Record]
    before: Snapshot
    now: Snapshot
    old_judge: Judge
    new_judge: Judge
    finder: BlockFinder

    @property
    def began_an_epoch(self) -> bool:
        """The step changed the rules or the fit, and so may have moved any block."""
        return self.now.epoch != self.before.epoch

    def changes(self, event: AnyEvent) -> Iterator[Change]:
        """The changes of the step, which began with this event."""
        if isinstance(event, CaseEvent):
            return self._around_case(event.case)
        if not self.began_an_epoch:
            return iter(())
        if self.old_judge.fit.partition == self.new_judge.fit.partition:
            return self._in_every_block(event)
        return self._across_partitions(rules_changed(event))

    def _around_case(self, case: str) -> Iterator[Change]:
        """The case's own changes, then those of the blocks that it left and entered, then those of a new fit."""
        left = self.before.block_of(case)
        entered = self.now.block_of(case)
        if entered is not None:
            yield from self._own_changes(case, left, entered)

        touched = self.blocks_touched(left, entered)
        for number in sorted(touched):
            block = self.now.block(number)
            peers = block.cases
            if number == entered:
                peers -= 1
            yield from self._compare(self._as_it_was(block), block, peers, "peer")

        if self.began_an_epoch:
            for block in self.turned(all_blocks(self.now)):
                if block.number not in touched:
                    yield from self._compare(block, block, block.cases, "fit")

    def blocks_touched(self, left: int | None, entered: int | None) -> set[int]:
        """Those whose cases are peers of a case that left one block and entered another, or the same."""
        touched = {number for number in (left, entered) if number is not None}
        for family in _families_moved(self.before, self.now, touched):
            touched.update(block.number for block in self.now.blocks_of_family(family))
        return touched

    def _own_changes(self, case: str, left: int | None, entered: int) -> Iterator[Change]:
        new_block = self.now.block(entered)
        # A case that has just opened starts from what its block would have said.
        old_block = self._as_it_was(new_block) if left is None else self.before.block(left)
        return self._compare(old_block, new_block, 1, "own", case)

    def _in_every_block(self, event: AnyEvent) -> Iterator[Change]:
        """The changes of a step that left every case in its block, and every count as it was."""
        for block in self.turned(self.blocks_assessed(event) or all_blocks(self.now)):
            yield from self._compare(block, block, block.cases, rules_changed(event))

    def blocks_assessed(self, event: AnyEvent) -> Iterator[BlockColumns] | None:
        """If the step, which began with this event, did nothing but assess some blocks: those."""
        if event.type != "assessed" or self.old_judge.fit.position != self.new_judge.fit.position:
            return None
        return self.finder.meeting(self.now, self.now.rulebook.partition.selector(event.where))

    def turned(self, batches: Iterable[BlockColumns]) -> Iterator[Block]:
        """Those of the blocks on which the two judges differ, given the evidence that they have now."""
        for blocks in batches:
            rows: set[int] = set()
            for target in self.new_judge.rulebook.places:
                before = decisions_of(self.old_judge, target, blocks)
                after = decisions_of(self.new_judge, target, blocks)
                rows.update(compress(count(), map(ne, before, after)))
            yield from map(blocks.block, sorted(rows))

    def _across_partitions(self, reason: Reason) -> Iterator[Change]:
        """The changes of a step that put the cases in new blocks.

        A new block's cases may come from several old ones. Those that had the same decision make one change.
        """
        old_blocks = {block.number: block for block in self.before.blocks()}
        new_blocks = {block.number: block for block in self.now.blocks()}
        merged: dict[tuple[int, str, Decision], Change] = {}
        for left, entered, cases in self.now.flows(since=self.before.position):
            for change in self._compare(old_blocks[left], new_blocks[entered], cases, reason):
                key = (entered, change.target, change.before)
                if key in merged:
                    merged[key] = replace(change, cases=merged[key].cases + cases)
                else:
                    merged[key] = change
        yield from merged.values()

    def _as_it_was(self, block: Block) -> Block:
        """The block with its counts from before the step; empty if it is new."""
        return self.before.block_with(self.old_judge.fit.partition, block.key)

    def _compare(
        self, old_block: Block, new_block: Block, cases: int, reason: Reason, case: str | None = None
    ) -> Iterator[Change]:
        """A change for each target on which so many cases, once in the old block and now in the new, have turned."""
        if cases == 0:
            return
        rulebook = self.new_judge.rulebook
        for target in rulebook.places:
            before = self.old_judge.decision(old_block, target)
            after = self.new_judge.decision(new_block, target)
            if after != before:
                yield Change(
                    position=self.now.position,
                    target=target,
                    block=new_block.number,
                    where=rulebook.partition.where(new_block.key),
                    before=before,
                    after=after,
                    cases=cases,
                    reason=reason,
                    case=case,
                )
