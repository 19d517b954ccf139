"""One event applied to the projections. Live appends and replays both come through here.

The fold never refuses an event: the write path checked it before it was recorded, by the rules of that day. Nor does
it read a clock, a random source or a file, or write to the log.
"""

from collections.abc import Mapping
from typing import assert_never

from sqlite_utils import Database

from trisect.events.base import Renaming
from trisect.events.cases import (
    DEFER,
    OUTSIDE,
    PENDING,
    Acted,
    CaseEvent,
    Erased,
    Matured,
    MigratedIn,
    MigratedOut,
    Opened,
)
from trisect.events.clock import MICROSECOND
from trisect.events.log.protocol import Record
from trisect.events.model import Configured, Model, renames
from trisect.events.values import Raw
from trisect.events.vocabulary import AnyEvent
from trisect.projections.model.attribute_names import AttributeNames
from trisect.projections.model.estimators import goes_by_points
from trisect.projections.model.evidence import Block, Counts, Evidence, lot
from trisect.projections.model.partition import Code, Partition
from trisect.projections.model.rulebook import MODEL_ENTRY, Edit, Rulebook
from trisect.projections.model.transfers import destination
from trisect.projections.storage import caches
from trisect.projections.storage.caches import BlockCache, CaseCache, MaturingQueue
from trisect.projections.storage.clock_resets import clock_at
from trisect.projections.storage.forgetting import forget_cases
from trisect.projections.storage.recounting import blocks_with_evidence, counted_values
from trisect.projections.storage.rows import UNDATED, Case, Fit, Progress
from trisect.projections.storage.snapshot import END, Memo, Snapshot
from trisect.projections.storage.table_writer import TableWriter

_TIDY_EVERY = 32
_MILESTONE_EVERY = 128
_CHECKPOINT_EVERY = 1_024


class Fold:
    """The projections at `progress`, ready for the next event. After an error it must be thrown away.

    A change of rules can make it read earlier events' values, so those must be in the log by then.
    """

    rulebook: Rulebook
    evidence: Evidence
    _partition: Partition
    """The one that the cases are in."""

    def __init__(self, db: Database, progress: Progress) -> None:
        self.db = db
        self.progress = progress
        self._memo: Memo = {}
        self._latest = Snapshot(db, END)
        self._fit = Fit()
        self._names = AttributeNames()
        self.renaming: Renaming = {}
        """From the names that earlier events may use to those in force."""
        if progress.position:
            self._names = self._latest.attribute_names
            self.renaming = self._latest.renaming
            self._fit = self._latest.fit
            self.rulebook = self._latest.rulebook
            self._partition = self.rulebook.partition
            self._start_counting()
        self._tables = TableWriter(db, progress)
        self._blocks = BlockCache(db, progress, self._tables, self._fit.partition)
        self.cases = CaseCache(db, progress, self._blocks)
        self.maturing = MaturingQueue(db, self.cases, self._tables)

    def apply(self, record: Record, event: AnyEvent) -> None:
        """Follow the next event. A case or a block that was fetched earlier must not be used afterwards."""
        position = record.position
        if record.recorded < self.progress.recorded:
            self.progress.clock = self.clock_put_back(record.recorded)
            self._tables.add_clock_reset(position, record.recorded, self.progress.clock)
        match event.type:
            case "opened":
                self._open(record, event)
            case "revised":
                self._revise(record, event, event.values)
            case "migrated_in" | "migrated_out":
                self._migrate(record, event)
            case "matured":
                self._mature(record, event)
            case "withdrawn":
                self._withdraw(record, event, late=self._tick(record.at))
            case "erased":
                if isinstance(event, Erased):  # No table holds a handler's name.
                    self._erase(record, event)
            case "acted":
                self._act(record, event)
            case "fitted":
                self._take_fit(position, self._fit.partition)
            case "clock_advanced":
                self._tick(record.at)
            case "repeated":
                self._tables.add_repeats(position, event.latest)
            case "configured":
                self._configure(position, event)
            case "reviewer_joined":
                self._change_rules(position, self.rulebook.join(position, event))
            case "reviewer_amended":
                self._change_rules(position, self.rulebook.amend(event))
            case "reviewer_left":
                self._change_rules(position, self.rulebook.leave(event))
            case "assessed":
                self._tables.add_settings(self.rulebook.assess(position, event), position)
            case _:
                assert_never(event)
        if event.tag is not None:
            self._tables.add_name("tags", event.tag, position)
        if event.key is not None:
            self._tables.add_name("keys", event.key, position)
        self._advance(record)

    @property
    def partition_began(self) -> int:
        """The position at which cases were last put in blocks anew."""
        return self._fit.partition

    def flush(self) -> None:
        """Bring the tables up to date."""
        if self.progress.position:
            self._save_value_counts()
        self._tables.flush()
        self._tables.save_progress()

    def snapshot(self) -> Snapshot:
        """Everything folded so far, committed or not."""
        self.flush()
        return Snapshot(self.db, self.progress.position, self._memo)

    def clock_put_back(self, now: int) -> int | None:
        """The log's clock without the dates that are later than `now`. The events so far must be in the log."""
        clock = self.progress.clock
        if clock is None or clock <= now:
            return clock
        return clock_at(Snapshot(self.db, self.progress.position), now)

    def forget(self, redacted: list[Record]) -> None:
        """Make the tables what they would be if these events, folded already, had always been redacted."""
        if not self.progress.position:
            return
        self.flush()
        self.cases.clear()
        self.maturing.clear()
        self._blocks.clear()
        self.evidence.by_value.clear()
        self._memo.clear()
        forget_cases(self.db, redacted)

    # Cases

    def _case(self, event: CaseEvent) -> Case:
        case = self.cases.get(event.case, expected=True)
        if case is None:
            raise LookupError("its case was never opened")
        return case

    def _open(self, record: Record, event: Opened) -> None:
        at = record.at
        earlier = self.cases.get(event.case)
        case = earlier or self.cases.add(event.case)
        left = case.block  # It has one only if this opening replaces another.
        was = case.evidence()
        if event.replaces:
            self._tables.add_retelling(case, record.position)
        case.block = self._block_with(event.values)
        case.opening = record.position
        case.outcome = event.outcome
        case.stated = None if event.outcome == PENDING else at
        horizon = self.rulebook.model.horizon
        if horizon and at is not None:
            case.due = at + horizon // MICROSECOND
            self.maturing.add(case, case.due)
        if earlier:
            self._tables.change_case(case)
        else:
            self._tables.add_case(case)
        self._tables.add_opening(case, at, self._lot(case.block, case.outcome))
        self._moved(record, case, left, was, self._tick(at))

    def _lot(self, block: Block, outcome: str) -> int:
        if outcome == PENDING:
            return 0
        family = self._blocks.family_of(block)
        return lot(family.key, outcome, earlier_alike=family.count_of(self.rulebook.places.get(outcome)))

    def _block_with(self, values: Mapping[str, Raw]) -> Block:
        return self._blocks.with_key(self._partition.key(values), self._partition)

    def _revise(self, record: Record, event: CaseEvent, values: Mapping[str, Raw]) -> None:
        case = self._case(event)
        left = case.block
        case.block = self._block_after(case, values)
        self._moved(record, case, left, case.evidence(), self._tick(record.at))

    def _migrate(self, record: Record, event: MigratedIn | MigratedOut) -> None:
        case = self._case(event)
        left = case.block
        was = case.evidence()
        case.outcome = destination(self.rulebook.model, event)
        case.stated = record.at
        if event.values:
            case.block = self._block_after(case, event.values)
        self._moved(record, case, left, was, self._tick(record.at))

    def _block_after(self, case: Case, values: Mapping[str, Raw]) -> Block:
        if case.block is None:
            raise LookupError("its case was withdrawn")
        return self._blocks.with_key(self._partition.revised(case.block.key, values), self._partition)

    def _mature(self, record: Record, event: Matured) -> None:
        case = self._case(event)
        was = case.evidence()
        case.due = None
        if event.unobserved:
            self._tables.add_unobserved(case, record.position)
        elif case.outcome == PENDING:
            case.outcome = OUTSIDE
        self._tables.change_case(case)
        self._moved(record, case, case.block, was, late=False)

    def _withdraw(self, record: Record, event: CaseEvent, late: bool) -> None:
        case = self._case(event)
        left = case.block
        was = case.evidence()
        case.block = None
        case.due = None
        self._tables.change_case(case)
        self._moved(record, case, left, was, late)

    def _erase(self, record: Record, event: Erased) -> None:
        case = self._case(event)
        self._tables.add_erasure(case, record.position, event.digests)
        if event.keeps_evidence:
            self._moved(record, case, case.block, case.evidence(), late=False)
        else:
            self._withdraw(record, event, late=False)

    def _act(self, record: Record, event: CaseEvent) -> None:
        case = self._case(event)
        if isinstance(event, Acted):  # Otherwise an erasure has left only that someone acted.
            target = event.target or self.rulebook.model.first_target
            self._tables.add_action(case, record.position, target, event.decision, event.said or DEFER)
        self._moved(record, case, case.block, case.evidence(), late=False)

    def _moved(self, record: Record, case: Case, left: Block | None, was: str | None, late: bool) -> None:
        """Count a case where it now is. It was in the block `left`, and evidence of the outcome `was`."""
        entered = case.block
        now = case.evidence()
        case.position = record.position
        if self._partition.numbers:
            self._move_among_families(record, left, was, entered, now)
        elif entered is not left or now != was:
            self.evidence.move(left, was, entered, now, record.step)
            if entered:
                self._tables.add_block_counts(entered, case.position)
            if left and left is not entered:
                self._tables.add_block_counts(left, case.position)
        self._tables.add_stay(case, now is not None, late)

    def _move_among_families(
        self, record: Record, left: Block | None, was: str | None, entered: Block | None, now: str | None
    ) -> None:
        """A case is counted in its block, and its outcome in that block's family."""
        changed: list[Block | None] = []
        if entered is not left:
            self.evidence.move(left, None, entered, None, record.step)
            changed += left, entered
        old_family = self._blocks.family_of(left) if left and was else None
        new_family = self._blocks.family_of(entered) if entered and now else None
        if new_family is not old_family or now != was:
            self.evidence.move_outcome(old_family, was, new_family, now, record.step)
            changed += old_family, new_family
        for block in filter(None, changed):
            self._tables.add_block_counts(block, record.position)

    def _tick(self, at: int | None) -> bool:
        """Move the clock up to `at`. Returns whether it is already past it, which makes the event late."""
        if at is None:
            return False
        clock = self.progress.clock
        if clock is not None and at < clock:
            return True
        self.progress.clock = at
        return False

    # The model and its fits

    def _configure(self, position: int, event: Configured) -> None:
        if position == 1:
            self.rulebook = Rulebook(Model.model_construct(**event.model_part()))
            self._tables.add_settings([(MODEL_ENTRY, self.rulebook.model)], position)
            self._follow_names()
            self._repartition(position)
            return
        self._partition = self.rulebook.renamed(renames(self.rulebook.model, event)).partition
        self.rulebook, edits = self.rulebook.reconfigured(event)
        self._follow_names()
        self.evidence.places = self.rulebook.places
        self._change_rules(position, edits)
        self._follow_estimator()

    def _follow_estimator(self) -> None:
        """A scorecard reads no counts by value, so none are kept under it. They are made again when it gives way."""
        if self.evidence.counts_values != goes_by_points(self.rulebook.model):
            return
        self.flush()
        self._start_counting()
        if self.evidence.counts_values:
            partition = self._fit.partition
            self.evidence.recount_values(blocks_with_evidence(self.db, partition), counted_values(self.db, partition))

    def _follow_names(self) -> None:
        self._names.follow(self.rulebook.model)
        self.renaming = self._names.towards(self.rulebook.model)

    def _change_rules(self, position: int, edits: list[Edit]) -> None:
        self._tables.add_settings(edits, position)
        if self.rulebook.partition != self._partition:
            self._repartition(position)

    def _repartition(self, position: int) -> None:
        """Begin again with no blocks, no evidence and an empty fit, and put each open case in its new block."""
        self.flush()
        self.cases.make_room()
        self._partition = self.rulebook.partition
        self._blocks.start_partition(position)
        self.progress.evidence = 0
        self.progress.members = ()
        self.progress.kinds = [0] * len(self.rulebook.model.in_use)
        self._start_counting()
        self._take_fit(position, partition=position)
        for batch in self.cases.open_in_batches(self.renaming):
            for case, facts in batch:
                case.block = self._block_with(facts.values)
                case.position = position
                case.block.cases += 1
                if outcome := case.evidence():
                    family = self._blocks.family_of(case.block)
                    self.evidence.add(family, outcome)
                    if family is not case.block:
                        self._tables.add_block_counts(family, position)
                self._tables.add_block_counts(case.block, position)
                self._tables.add_stay(case, case.evidence() is not None, late=False)
            self.flush()
            self._tidy()

    def _start_counting(self) -> None:
        self.evidence = Evidence(
            self.rulebook.places,
            self.progress,
            self._fit.evidence,
            self._stored_counts,
            counts_values=not goes_by_points(self.rulebook.model),
        )

    def _stored_counts(self, attribute: int, code: Code) -> Counts:
        return self._latest.value_counts(self._fit.partition, attribute, code, before=END)

    def _take_fit(self, position: int, partition: int) -> None:
        self._save_value_counts()
        self.evidence.fit()
        totals = self.progress
        self._fit = Fit(totals.evidence, totals.members, position, partition, list(totals.kinds))
        self._tables.add_fit(self._fit)

    def _save_value_counts(self) -> None:
        """Each fit and each checkpoint begins a stretch, and the counts at the end of every stretch are kept."""
        if not self.evidence.counts_values:
            return
        position = self.progress.position
        last_checkpoint = position - position % _CHECKPOINT_EVERY
        since = max(self._fit.position, last_checkpoint + 1)
        self._tables.save_value_counts(self.evidence.take_changed(), self._fit.partition, since)

    # Housekeeping

    def _advance(self, record: Record) -> None:
        progress = self.progress
        position = record.position
        is_checkpoint = position % _CHECKPOINT_EVERY == 0
        if is_checkpoint:
            self._save_value_counts()
        progress.position = position
        progress.head = record.hash
        progress.recorded = record.recorded
        if record.at != progress.last_date:
            self._follow_date(record)
        if is_checkpoint:
            self._tables.add_checkpoint()
        if position % _TIDY_EVERY == 0:
            self._tidy()
        if position % _MILESTONE_EVERY == 0 and progress.latest is not None:
            self._tables.add_milestone(progress.latest, position)

    def _follow_date(self, record: Record) -> None:
        progress = self.progress
        date = record.at
        if date is None:
            date = UNDATED
        elif progress.latest is None or date > progress.latest:
            progress.latest = date
        if date < progress.last_date:
            self._tables.add_setback(record.position, date)
        progress.last_date = date

    def _tidy(self) -> None:
        """Keep memory bounded."""
        if self._tables.held_stays >= caches.BATCH:
            self.flush()
        attributes = len(self.rulebook.model.attributes)
        if caches.are_too_large(self.cases, self._blocks, len(self.evidence.by_value), attributes):
            self.flush()
            self.cases.make_room()
            self._blocks.make_room()
            self.evidence.by_value.clear()
