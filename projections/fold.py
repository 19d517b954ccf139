"""One event applied to the projections. Live appends and replays both come through here.

Nothing here reads a clock, a random source or a file. After an error the fold must be thrown away.
"""

from collections.abc import Mapping
from typing import Any

from sqlite_utils import Database

from trisect.events.base import Event
from trisect.events.cases import (
    ABOUT_A_CASE,
    DEFER,
    ON_THE_CLOCK,
    OUTSIDE,
    PENDING,
    Acted,
    Erased,
    Matured,
    Opened,
    Withdrawn,
)
from trisect.events.clock import MICROSECOND
from trisect.events.errors import InvalidInput, located, quoted, unknown
from trisect.events.log.protocol import Record
from trisect.events.model import Configured, Model
from trisect.events.values import Raw, quantity
from trisect.projections.membership import destination
from trisect.projections.model.evidence import Block
from trisect.projections.model.rulebook import MODEL_ENTRY, Rulebook
from trisect.projections.storage.rows import Case, Facts, Progress
from trisect.projections.storage.snapshot import Memo, Snapshot
from trisect.projections.storage.workspace import Workspace

_TIDY_EVERY = 32
_MILESTONE_EVERY = 128


class Fold:
    rulebook: Rulebook

    def __init__(self, db: Database, progress: Progress) -> None:
        self.progress = progress
        self.workspace = Workspace(db, progress)
        self._memo: Memo = {}
        if progress.position:
            self.rulebook = Snapshot(db, progress.position).rulebook

    def snapshot(self) -> Snapshot:
        """Everything folded so far, committed or not."""
        self.workspace.flush()
        return Snapshot(self.workspace.db, self.progress.position, self._memo)

    def open_case(self, case_id: str) -> Case:
        case = self.workspace.case(case_id, expected=True)
        if case is None or case.block is None:
            raise self.snapshot().no_such_case(case_id)
        return case

    def apply(self, record: Record, event: Event) -> None:
        progress, workspace = self.progress, self.workspace
        position, recorded, at, _, kind, _, _, head = record
        if position == 1:
            self._begin(event)
        elif kind in ABOUT_A_CASE:
            self._change_case(record, event)
        elif kind == "fitted":
            workspace.save_fit(position)
        elif kind == "clock_advanced":
            self._tick(at)
        elif isinstance(event, Configured):
            self._configure(position, event)
        else:
            workspace.save_settings(self.rulebook.apply(position, event), position)
        if event.tag is not None and not workspace.save_name("tags", event.tag, position):
            raise InvalidInput(f"tag {quoted(event.tag)} already names another point. Choose a new one.")
        if event.key:
            workspace.save_name("keys", event.key, position)
        progress.position, progress.head, progress.recorded = position, head, recorded
        if at is not None and (progress.latest is None or at > progress.latest):
            progress.latest = at
        if position % _TIDY_EVERY == 0:
            workspace.tidy(len(self.rulebook.model.attributes))
        if position % _MILESTONE_EVERY == 0:
            workspace.save_date(position)

    def _tick(self, at: int | None) -> bool:
        """Move the clock up to `at`; true if it is already past it."""
        clock = self.progress.clock
        if at is None or clock is None or at >= clock:
            self.progress.clock = clock if at is None else at
            return False
        return True

    def _begin(self, event: Event) -> None:
        if not isinstance(event, Configured):
            raise InvalidInput("a log begins with its model.")
        self.rulebook = Rulebook(Model.parse(event.model_part()))
        self.workspace.save_settings([(MODEL_ENTRY, self.rulebook.model)], 1)
        self.workspace.start_partition(1, len(self.rulebook.model.in_use))

    def _configure(self, position: int, event: Configured) -> None:
        old, workspace = self.rulebook, self.workspace
        new, edits = old.reconfigured(event)
        if new.model.horizon != old.model.horizon and self.progress.cases:
            raise InvalidInput("the horizon cannot change once there are cases. Start a new log with it.")
        if now_numeric := new.triggers.numeric - old.triggers.numeric:
            for case, facts in workspace.open_cases(len(new.model.attributes)):
                for name in sorted(now_numeric & facts.values.keys()):
                    with located(f"attribute {quoted(name)} of case {quoted(case.id)}"):
                        quantity(facts.values[name])
        self.rulebook = new
        workspace.save_settings(edits, position)
        if new.partition != old.partition:
            workspace.start_partition(position, len(new.model.in_use))
            for case, facts in workspace.open_cases(len(new.model.attributes)):
                case.block = block = workspace.block(new.partition.key(facts.values))
                self._count(block, case.evidence(), 1)
                workspace.save_block(block, position)
                workspace.save_stay(case, position, case.evidence(), late=False)

    def _count(self, block: Block, evidence: str | None, change: int) -> None:
        """Count a case in or out of a block, with the outcome that it is evidence of."""
        block.cases += change
        if evidence:
            self.workspace.count(block, self.rulebook.places.get(evidence), change)

    def _change_case(self, record: Record, event: Any) -> None:
        """The case leaves its block, changes, and enters a block: perhaps the same one."""
        workspace, progress = self.workspace, self.progress
        position, _, at, _, kind, _, _, _ = record
        if kind == "opened":
            case, old, was = self._open(event, position, at), None, None
        else:
            case = workspace.case(event.case, True) or self.open_case(event.case)
            if (old := case.block) is None and kind != "erased":
                raise self.snapshot().no_such_case(case.id)
            was = case.evidence()
            if kind == "revised":
                self._revise(case, event.values, at)
            elif kind in ("migrated_in", "migrated_out"):
                case.outcome, case.stated = destination(self.rulebook.model, event, case.outcome), at
                if event.values:
                    self._revise(case, event.values, at)
            else:
                self._change_standing(case, event, position)
        new, now = case.block, case.evidence()
        if new is not old or now != was:
            if old:
                self._count(old, was, -1)
            if new:
                self._count(new, now, 1)
                workspace.save_block(new, position)
            if old and old is not new:
                workspace.save_block(old, position)
            if (was or now) and progress.unfitted_step != (step := record.step):
                progress.unfitted, progress.unfitted_step = progress.unfitted + 1, step
        workspace.save_stay(case, position, now, kind in ON_THE_CLOCK and self._tick(at))

    def _change_standing(self, case: Case, event: Event, position: int) -> None:
        if isinstance(event, Acted):
            target = self.rulebook.model.target(event.target)
            self.workspace.save_action(case, position, target, event.decision, event.said or DEFER)
        elif isinstance(event, Matured):
            case.outcome, case.due = OUTSIDE if case.outcome == PENDING else case.outcome, None
            self.workspace.save_case(case)
        elif isinstance(event, Withdrawn | Erased):
            case.block = case.due = None
            self.workspace.save_case(case)
            if isinstance(event, Erased):
                self.workspace.save_erasure(case, position)

    def _open(self, event: Opened, position: int, at: int | None) -> Case:
        workspace, rulebook, outcome, values = self.workspace, self.rulebook, event.outcome, event.values
        if (case := workspace.case(event.case)) is None:
            case = workspace.new_case(event.case)
        elif case.block:
            raise InvalidInput(f"case {quoted(case.id)} is already open. Use revised, or give it another id.")
        elif workspace.erased(case):
            raise InvalidInput(f"{quoted(case.id)} is what remains of a case that was erased. Give another id.")
        if outcome not in (PENDING, OUTSIDE) and outcome not in rulebook.places:
            raise unknown("outcome", outcome, [*rulebook.places, OUTSIDE, PENDING])
        rulebook.triggers.check(values)
        case.block = workspace.block(rulebook.partition.key(values))
        case.opening, case.outcome, case.stated = position, outcome, None if outcome == PENDING else at
        workspace.save_case(case)
        if workspace.keeps_facts or case.number in workspace.known_facts:
            workspace.known_facts[case.number] = Facts(values, at)
        if (horizon := rulebook.model.horizon) and at is not None:
            case.due = at + horizon // MICROSECOND
            workspace.expect_maturing(case)
        return case

    def _revise(self, case: Case, values: Mapping[str, Raw], at: int | None) -> None:
        assert case.block
        self.rulebook.triggers.check(values)
        case.block = self.workspace.block(self.rulebook.partition.revised(case.block.key, values))
        if facts := self.workspace.known_facts.get(case.number):
            facts.revise(values, at)
