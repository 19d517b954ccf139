"""One event applied to the projections. Live appends and replays both come through here.

Nothing here reads a clock, a random source or a file. After an error the fold must be thrown away.
"""

from collections.abc import Mapping

from sqlite_utils import Database

from trisect.events.base import Event
from trisect.events.cases import (
    DEFER,
    ON_THE_CLOCK,
    OUTSIDE,
    PENDING,
    Acted,
    CaseEvent,
    ClockAdvanced,
    Erased,
    Fitted,
    Matured,
    Migration,
    Opened,
    Revised,
    Withdrawn,
)
from trisect.events.clock import MICROSECOND
from trisect.events.errors import InvalidInput, located, quoted, unknown
from trisect.events.log.protocol import Record
from trisect.events.model import Configured, Model
from trisect.events.values import Raw, quantity
from trisect.projections.membership import destination
from trisect.projections.rulebook import MODEL_ENTRY, Rulebook
from trisect.projections.snapshot import Memo, Snapshot
from trisect.projections.state import Block, Case, Progress
from trisect.projections.workspace import Workspace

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
        progress, workspace, position = self.progress, self.workspace, record.position
        if position == 1:
            self._begin(event)
        elif isinstance(event, CaseEvent):
            self._change_case(record, event)
        elif isinstance(event, Fitted):
            workspace.save_fit(position)
        elif isinstance(event, ClockAdvanced):
            self._tick(record.at)
        elif isinstance(event, Configured):
            self._configure(position, event)
        else:
            workspace.save_settings(self.rulebook.apply(position, event), position)
        if event.tag is not None and not workspace.save_name("tags", event.tag, position):
            raise InvalidInput(f"tag {quoted(event.tag)} already names another point. Choose a new one.")
        if event.key:
            workspace.save_name("keys", event.key, position)
        progress.position, progress.head, progress.recorded = position, record.hash.hex(), record.recorded
        if (at := record.at) is not None:
            if record.cause is None:
                progress.at = at
            if progress.latest is None or at > progress.latest:
                progress.latest = at
        if position % _MILESTONE_EVERY == 0:
            workspace.save_date(position)
        if position % _TIDY_EVERY == 0:
            workspace.tidy(len(self.rulebook.model.attributes))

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
            for case_id, values in workspace.stored_values():
                for name in sorted(now_numeric & values.keys()):
                    with located(f"attribute {quoted(name)} of case {quoted(case_id)}"):
                        quantity(values[name])
        self.rulebook = new
        workspace.save_settings(edits, position)
        if new.partition != old.partition:
            workspace.start_partition(position, len(new.model.in_use))
            for case in workspace.open_cases(len(new.model.attributes)):
                case.block = block = workspace.block(new.partition.key(case.values))
                self._count(block, case.evidence(), 1)
                workspace.save_block(block, position)
                workspace.save_stay(case, position, case.evidence(), late=False)

    def _count(self, block: Block, evidence: str | None, change: int) -> None:
        """Count a case in or out of a block, with the outcome that it is evidence of."""
        block.cases += change
        if evidence:
            self.workspace.count(block, self.rulebook.places.get(evidence), change)

    def _change_case(self, record: Record, event: CaseEvent) -> None:
        """The case leaves its block, changes, and enters a block: perhaps the same one."""
        workspace, progress = self.workspace, self.progress
        position, _, at, _, kind, _, _, _ = record
        if type(event) is Opened:
            case, old, was = self._unopened(event.case), None, None
            self._open(case, event, position, at)
        elif type(event) is Erased:
            case = workspace.case(event.case) or self.open_case(event.case)
            old, was = case.block, case.evidence()
            case.block, case.due, case.values, case.revised = None, None, {}, {}
            workspace.save_facts(case)
            workspace.save_erasure(case, position)
        else:
            case = self.open_case(event.case)
            old, was = case.block, case.evidence()
            if type(event) is Revised:
                self._revise(case, event.values, at)
            elif isinstance(event, Migration):
                case.outcome, case.stated = destination(self.rulebook.model, event, case.outcome), at
                if event.values:
                    self._revise(case, event.values, at)
            elif type(event) is Withdrawn:
                case.block = case.due = None
                workspace.save_facts(case)
            elif type(event) is Matured:
                case.outcome, case.due = OUTSIDE if case.outcome == PENDING else case.outcome, None
                workspace.save_facts(case)
            elif type(event) is Acted:
                target = self.rulebook.model.target(event.target)
                workspace.save_action(case, position, target, event.decision, event.said or DEFER)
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

    def _unopened(self, case_id: str) -> Case:
        case = self.workspace.case(case_id) or self.workspace.new_case(case_id)
        if case.block:
            raise InvalidInput(f"case {quoted(case_id)} is already open. Use revised, or give it another id.")
        if case.opening and self.workspace.erased(case):
            raise InvalidInput(f"{quoted(case_id)} is what remains of a case that was erased. Give another id.")
        return case

    def _place(self, case: Case, values: Mapping[str, Raw]) -> None:
        self.rulebook.triggers.check(values)
        case.values = {**case.values, **values}
        self.workspace.save_facts(case)
        case.block = self.workspace.block(self.rulebook.partition.key(case.values))

    def _open(self, case: Case, event: Opened, position: int, at: int | None) -> None:
        model = self.rulebook.model
        if event.outcome not in model.targets and event.outcome not in (PENDING, OUTSIDE):
            raise unknown("outcome", event.outcome, [*model.targets, OUTSIDE, PENDING])
        case.values, case.opened, case.opening = {}, at, position
        case.revised.clear()
        case.outcome, case.stated = event.outcome, None if event.outcome == PENDING else at
        self._place(case, event.values)
        if model.horizon and at is not None:
            case.due = at + model.horizon // MICROSECOND
            self.workspace.expect_maturing(case)

    def _revise(self, case: Case, values: Mapping[str, Raw], at: int | None) -> None:
        if at is not None:
            for name in values:
                given = case.given_at(name)
                case.revised[name] = at if given is None else max(at, given)
        self._place(case, values)
