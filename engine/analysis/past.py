"""A dated log's past, to be gone through again with another estimator or other attributes.

Nothing about the cases is worked out again here. The fold has said when each became evidence, and of what. The same
`Evidence` that the fold uses counts them, and says when a fit falls due.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, assert_never

from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.sample import Numbering
from trisect.engine.analysis.trials import Contender, HeldOut
from trisect.engine.learning.fitting import Fitter
from trisect.engine.learning.precedents import LoggedCases
from trisect.engine.learning.stories import Stories, Story
from trisect.events.cases import BY_IMPORT, ON_THE_CLOCK, CaseEvent, Fitted, Migration, Opened, Revised
from trisect.events.log.protocol import Record
from trisect.events.model import Configured
from trisect.events.values import Raw
from trisect.events.vocabulary import AnyEvent
from trisect.projections.model.estimators import ESTIMATORS
from trisect.projections.model.evidence import Block, Evidence, RecordedFit, Totals
from trisect.projections.model.partition import Code, Codes, Key
from trisect.projections.model.points import CardReader, card_reader
from trisect.projections.storage.evidence_rows import evidence_by_position
from trisect.projections.storage.snapshot import Snapshot


class DecisionPoint(NamedTuple):
    """A case is decided on these values by the log as it stood at a position. Its outcome is the one it has now."""

    position: int
    values: Mapping[str, Raw]
    outcome: str


class _Scoring(NamedTuple):
    """A case is decided. Its `row` is the number of its codes for all the attributes."""

    row: int
    outcome: str


class _Move(NamedTuple):
    """A case's row changes, or the outcome that it is evidence of."""

    left: int
    was: str | None
    entered: int
    now: str | None
    step: int


class _ChanceOfFit(NamedTuple):
    """There may be a fit just after a position, when the log's clock is at `now`."""

    position: int
    now: int | None
    when: Literal["due", "changed", "always"]
    since: int = 0
    """For `changed`: the position after which the evidence must have changed."""


_Happening = _Scoring | _Move | _ChanceOfFit


class Relearning:
    """The fits that a log would have recorded for a contender with a scorecard. It learns as the write path does."""

    def __init__(self, snapshot: Snapshot, contender: Contender, budget: Budget) -> None:
        self._snapshot = snapshot
        self._contender = contender
        self._budget = budget
        self._model = snapshot.rulebook.model
        self._fitter = Fitter(snapshot.rulebook, contender.attributes, [contender.target])
        self._stories = Stories()
        self._positions = [0]
        self._readers: list[CardReader | None] = [None]

    def fit(self, position: int, now: int | None) -> Fitted:
        """The event of the next fit, just after a position."""
        self._budget.check()
        event = self._fitter.fit(LoggedCases(self._snapshot.at(position), self._stories), now, earlier=self)
        recorded = RecordedFit(event, self._contender.target, self._model, self._contender.attributes)
        self._positions.append(position)
        self._readers.append(card_reader(recorded))
        return event

    def total(self, story: Story, target: str) -> int | None:
        """The points that its card of the day gives these values."""
        reader = self._readers[bisect_right(self._positions, story.decision_position(self._snapshot)) - 1]
        if reader is None:
            return None
        return reader.total(self._fitter.key(story.as_decided))


class Past:
    """What happened to the evidence, in order. It can be sent to another process."""

    def __init__(self, snapshot: Snapshot, points: Sequence[DecisionPoint]) -> None:
        self._rulebook = snapshot.rulebook
        cases = _Cases(snapshot)
        self._happenings = list(_happenings(snapshot, cases, deque(points)))
        self._rows = cases.rows

    def replay(self, contender: Contender, relearning: Relearning | None = None) -> HeldOut:
        """How the contender would have decided each case. One with a scorecard needs `relearning`."""
        block_of_row = self._blocks(contender.attributes)
        evidence = Evidence({contender.target: 0}, Totals(kinds=[0] * len(contender.attributes)))
        needs_fits = ESTIMATORS[contender.estimator.kind].needs_fits
        scale_of = contender.fitted(evidence, self._rulebook, None)
        held_out = HeldOut()
        for happening in self._happenings:
            if isinstance(happening, _Scoring):
                block = block_of_row[happening.row]
                members = int(happening.outcome == contender.target)
                held_out.add(scale_of(block.key), block.share(0), members, 1 - members)
            elif isinstance(happening, _Move):
                left = block_of_row[happening.left]
                entered = block_of_row[happening.entered]
                if entered is not left or happening.now != happening.was:
                    evidence.move(left, happening.was, entered, happening.now, happening.step)
            elif needs_fits and _brings_a_fit(happening, evidence):
                evidence.fit()
                event = relearning.fit(happening.position, happening.now) if relearning else None
                scale_of = contender.fitted(evidence, self._rulebook, event)
        return held_out

    def _blocks(self, attributes: Sequence[str]) -> list[Block]:
        """Each row's block, on these attributes."""
        declared = list(self._rulebook.model.attributes)
        places = list(map(declared.index, attributes))
        by_key: dict[Key, Block] = {}
        block_of_row = []
        for row in self._rows:
            key = tuple([row[place] for place in places])
            if key not in by_key:
                by_key[key] = Block(key=key)
            block_of_row.append(by_key[key])
        return block_of_row


def _brings_a_fit(chance: _ChanceOfFit, evidence: Evidence) -> bool:
    match chance.when:
        case "due":
            return evidence.fit_is_due()
        case "changed":
            return evidence.unfitted_since(chance.since)
        case "always":
            return True
        case _:
            assert_never(chance.when)


def _happenings(snapshot: Snapshot, cases: "_Cases", points: deque[DecisionPoint]) -> Iterator[_Happening]:
    imports = _Imports(snapshot)
    step_moved_evidence = False
    clock = None
    for record in snapshot.records(after=1):
        event = record.event()
        if record.step == record.position:
            last_step_end = record.position - 1
            if step_moved_evidence and not imports.holds_fits_back:
                yield _ChanceOfFit(last_step_end, clock, "due")
            step_moved_evidence = False
            for began_after in imports.follow(record, event):
                yield _ChanceOfFit(last_step_end, clock, "changed", since=began_after)
            while points and points[0].position <= last_step_end:
                point = points.popleft()
                yield _Scoring(cases.row_of(point.values), point.outcome)
            if event.type == "fitted" or (isinstance(event, Configured) and not event.only_layout):
                yield _ChanceOfFit(record.position, clock, "always")
        if record.at is not None and record.type in ON_THE_CLOCK:
            clock = record.at if clock is None else max(clock, record.at)
        if isinstance(event, CaseEvent):
            for move in cases.follow(record, event):
                step_moved_evidence = True
                yield move


class _Cases:
    """Follows each case's values, coded as today's model codes them, and what it is evidence of."""

    def __init__(self, snapshot: Snapshot) -> None:
        attributes = snapshot.rulebook.model.attributes
        self._places = {name: place for place, name in enumerate(attributes)}
        self._codes = {name: Codes(name, attribute) for name, attribute in attributes.items()}
        self._stays = evidence_by_position(snapshot)
        self._standing: dict[str, tuple[int, str | None]] = {}
        self._numbering = Numbering()
        self.rows: list[Key] = []
        """The different combinations of codes."""
        self._blank = self._numbered((None,) * len(attributes))

    def follow(self, record: Record, event: CaseEvent) -> Iterator[_Move]:
        """Every event about a case must be given, in order."""
        left, was = self._standing.get(event.case, (self._blank, None))
        entered = self._blank if isinstance(event, Opened) else left
        if isinstance(event, Opened | Revised | Migration) and event.values:
            entered = self._revised(entered, event.values)
        now = self._evidence_from(record.position)
        self._standing[event.case] = (entered, now)
        if (was or now) and (left, was) != (entered, now):
            yield _Move(left, was, entered, now, record.step)

    def row_of(self, values: Mapping[str, Raw]) -> int:
        """The number of the codes of these values."""
        return self._revised(self._blank, values)

    def _evidence_from(self, wanted: int) -> str | None:
        for position, outcome in self._stays:
            if position == wanted:
                return outcome
        raise LookupError("an event about a case has no stay")

    def _revised(self, row: int, values: Mapping[str, Raw]) -> int:
        codes: list[Code] = list(self.rows[row])
        for name, value in values.items():
            codes[self._places[name]] = self._codes[name][value]
        return self._numbered(tuple(codes))

    def _numbered(self, row: Key) -> int:
        number = self._numbering[row]
        if number == len(self.rows):
            self.rows.append(row)
        return number


class _Imports:
    """Finds the imports in a log, since they bear on fits: one ends with a fit, and an undated one has no other.

    An import is a run of steps in one transaction, each by the importer or of a kind that it can bring with it.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._recorded = 0
        self._run_began_after = 0
        self._under_way = False
        self._records_its_fit = False
        self.holds_fits_back = False

    def follow(self, record: Record, event: AnyEvent) -> Iterator[int]:
        """Take the first event of each step.

        If an import has just ended, and the log's estimator needed no fit, this yields the position before the import.
        """
        by_importer = event.by == BY_IMPORT
        may_belong = by_importer or _comes_with_imports(record, event)
        if not may_belong or record.recorded != self._recorded:
            if self._under_way and not self._records_its_fit:
                yield self._run_began_after
            self._under_way = self.holds_fits_back = False
            self._recorded = record.recorded
            self._run_began_after = record.position - 1 if may_belong else record.position
        if by_importer and not self._under_way:
            model = self._snapshot.at(record.position).rulebook.model
            self._under_way = True
            self._records_its_fit = ESTIMATORS[model.estimator.kind].needs_fits
            self.holds_fits_back = model.layout is not None and model.layout.time is None


def _comes_with_imports(record: Record, event: AnyEvent) -> bool:
    if isinstance(event, Configured):
        return event.only_layout
    return record.redacted or event.type in ("matured", "clock_advanced")  # An erasure destroys `by`.
