"""A dated log's past, to be gone through again with another estimator or other attributes.

Nothing about the cases is worked out again here. The fold has said when each became evidence, and of what. The same
`Evidence` that the fold uses counts them, and says when a fit falls due.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, assert_never

from trisect.engine.analysis.sample import Numbering
from trisect.engine.analysis.trials import Contender, HeldOut
from trisect.events.cases import BY_IMPORT, CaseEvent, Migration, Opened, Revised
from trisect.events.log.protocol import Record
from trisect.events.model import Configured
from trisect.events.values import Raw
from trisect.events.vocabulary import AnyEvent
from trisect.projections.model.estimators import ESTIMATORS
from trisect.projections.model.evidence import Block, Evidence, Totals
from trisect.projections.model.partition import Code, Codes, Key
from trisect.projections.storage.evidence_rows import Opening, evidence_by_position
from trisect.projections.storage.snapshot import Snapshot


class _Scoring(NamedTuple):
    """A case opens, and is decided. Its `row` is the number of its codes for all the attributes."""

    row: int
    outcome: str


class _Move(NamedTuple):
    """A case's row changes, or the outcome that it is evidence of."""

    left: int
    was: str | None
    entered: int
    now: str | None
    step: int


class _StepEnd(NamedTuple):
    """A fit may fall due."""


class _Refit(NamedTuple):
    """There is a fit if the evidence has changed after the position `since`."""

    since: int = 0


_Happening = _Scoring | _Move | _StepEnd | _Refit
_STEP_END = _StepEnd()


class Past:
    """What happened to the evidence, in order. It can be sent to another process."""

    def __init__(self, snapshot: Snapshot, openings: Sequence[Opening]) -> None:
        self._rulebook = snapshot.rulebook
        cases = _Cases(snapshot, openings)
        self._happenings = list(_happenings(snapshot, cases))
        self._rows = cases.rows

    def replay(self, contender: Contender) -> HeldOut:
        """How the contender would have decided each case as it opened."""
        block_of_row = self._blocks(contender.attributes)
        evidence = Evidence({contender.target: 0}, Totals(kinds=[0] * len(contender.attributes)))
        needs_fits = ESTIMATORS[contender.estimator.kind].needs_fits
        scale_of = contender.fitted(evidence, self._rulebook)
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
                scale_of = contender.fitted(evidence, self._rulebook)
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


def _brings_a_fit(happening: _StepEnd | _Refit, evidence: Evidence) -> bool:
    match happening:
        case _StepEnd():
            return evidence.fit_is_due()
        case _Refit():
            return evidence.unfitted_since(happening.since)
        case _:
            assert_never(happening)


def _happenings(snapshot: Snapshot, cases: "_Cases") -> Iterator[_Happening]:
    imports = _Imports(snapshot)
    step_moved_evidence = False
    for record in snapshot.records(after=1):
        event = record.event()
        if record.step == record.position:
            if step_moved_evidence and not imports.holds_fits_back:
                yield _STEP_END
            step_moved_evidence = False
            yield from imports.follow(record, event)
            if event.type == "fitted" or (isinstance(event, Configured) and not event.only_layout):
                yield _Refit()
        if isinstance(event, CaseEvent):
            for happening in cases.follow(record, event):
                step_moved_evidence |= isinstance(happening, _Move)
                yield happening


class _Cases:
    """Follows each case's values, coded as today's model codes them, and what it is evidence of."""

    def __init__(self, snapshot: Snapshot, openings: Sequence[Opening]) -> None:
        attributes = snapshot.rulebook.model.attributes
        self._places = {name: place for place, name in enumerate(attributes)}
        self._codes = {name: Codes(name, attribute) for name, attribute in attributes.items()}
        self._scored = {opening.position: opening.outcome for opening in openings}
        self._stays = evidence_by_position(snapshot)
        self._standing: dict[str, tuple[int, str | None]] = {}
        self._numbering = Numbering()
        self.rows: list[Key] = []
        """The different combinations of codes."""
        self._blank = self._numbered((None,) * len(attributes))

    def follow(self, record: Record, event: CaseEvent) -> Iterator[_Scoring | _Move]:
        """Every event about a case must be given, in order."""
        left, was = self._standing.get(event.case, (self._blank, None))
        entered = self._blank if isinstance(event, Opened) else left
        if isinstance(event, Opened | Revised | Migration) and event.values:
            entered = self._revised(entered, event.values)
        now = next(outcome for position, outcome in self._stays if position == record.position)
        self._standing[event.case] = (entered, now)
        if record.position in self._scored:
            yield _Scoring(entered, self._scored[record.position])
        if (was or now) and (left, was) != (entered, now):
            yield _Move(left, was, entered, now, record.step)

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

    def follow(self, record: Record, event: AnyEvent) -> Iterator[_Refit]:
        """Take the first event of each step. Yields the fit that ends an import, if the log's estimator needed none."""
        by_importer = event.by == BY_IMPORT
        may_belong = by_importer or _comes_with_imports(record, event)
        if not may_belong or record.recorded != self._recorded:
            if self._under_way and not self._records_its_fit:
                yield _Refit(since=self._run_began_after)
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
