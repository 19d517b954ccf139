"""Rows of a history with a cell that changed nothing.

Such a cell leaves no event about its case. But if an earlier row with another value comes later, it says when that
value ended. So an import lists these rows in a `repeated` event, by case, time and subjects. The values need no
recording: they are those that the log has for that time.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import groupby, islice, pairwise
from operator import itemgetter
from typing import Final, NamedTuple

from trisect.engine.importing.plan import ImportPlan
from trisect.engine.importing.spool import THE_OUTCOME, Subject, TableEntry
from trisect.engine.write.writer import Writer
from trisect.events.repeats import Repeated, RepeatedRows
from trisect.projections.storage.facts import serials
from trisect.projections.storage.repeats import has_repeats_since, repeats_since
from trisect.projections.storage.rows import Case
from trisect.projections.storage.snapshot import END, Snapshot

THE_ENDING: Final = ""
"""The subject of a row that meets `ends`. No attribute has this name."""
_ROWS_AN_EVENT = 20_000
_NAME_CHARACTERS_AN_EVENT = 500_000
"""In a wide table with many blanks, nearly every row has a list of attributes to itself."""
_KINDS_REMEMBERED = 256
_CASES_AT_ONCE = 1_000
_CELLS_HELD = 30_000


class Repeat(NamedTuple):
    """A row's time, and what its cells were about."""

    at: int
    subjects: frozenset[Subject]


class _Kinds:
    """A row's kind is the set of its subjects, as a bit mask in hexadecimal. There may be as many kinds as rows."""

    def __init__(self, attributes: Iterable[str]) -> None:
        subjects: list[Subject] = [THE_OUTCOME, THE_ENDING, *attributes]
        self._bits = {subject: 1 << place for place, subject in enumerate(subjects)}
        self.subjects = lru_cache(maxsize=_KINDS_REMEMBERED)(self._subjects)

    def of(self, subjects: Iterable[Subject]) -> str:
        """Attributes that the model no longer has are left out."""
        return hex(sum(filter(None, map(self._bits.get, subjects))))

    def _subjects(self, kind: str) -> frozenset[Subject]:
        mask = int(kind, 16)
        return frozenset(subject for subject, bit in self._bits.items() if mask & bit)


class Repeats:
    """Those that the log has for a table's cases, and those that the table adds. Both are spooled."""

    def __init__(self, plan: ImportPlan, writer: Writer) -> None:
        self._spool = plan.spool
        self._writer = writer
        self._has_outcomes = not plan.layout.outcome_time
        """An outcome with a time of its own is the case's only one, so none can come between two that are alike."""
        transfers = writer.rulebook.model.transfers.values()
        self._has_endings = self._has_outcomes and any(len(transfer.when or ()) > 1 for transfer in transfers)
        """An ending matters only to a pending case. A late row leaves one pending only by parting two conditions."""
        self._kinds = _Kinds(writer.rulebook.model.attributes)
        self._cases_with_logged: set[int] = set()
        self._held: list[int | str] = []
        if plan.layout.time and writer.case_count:
            self._spool_the_logged()

    def _spool_the_logged(self) -> None:
        before = self._writer.snapshot()
        start = self._spool.first_time()
        if not has_repeats_since(before, start):
            return
        first_times = self._first_times(before)
        for alike in repeats_since(before, start):
            kind = self._kinds.of(_subjects_in(alike))
            cells: list[int | str] = []
            for serial, at in alike.cases_and_times():
                if at >= first_times.get(serial, END):
                    cells += serial, at, kind
                    self._cases_with_logged.add(serial)
            self._spool.add_repeats(cells, are_new=False)

    def _first_times(self, before: Snapshot) -> dict[int, int]:
        """By serial, the time of the table's first row on each case that the log has."""
        by_serial = {}
        remaining = self._spool.first_times()
        while by_id := dict(islice(remaining, _CASES_AT_ONCE)):
            for case, serial in serials(before, list(by_id)).items():
                by_serial[serial] = by_id[case]
        return by_serial

    def logged(self, serial: int) -> list[Repeat]:
        """Those that the log had for the case of this number, from its first row in the table on."""
        if serial not in self._cases_with_logged:
            return []
        return [Repeat(at, self._kinds.subjects(kind)) for at, kind in self._spool.logged_repeats(serial)]

    def subjects_of(self, entry: TableEntry) -> list[Subject]:
        """What an entry speaks of that an earlier row could bear on."""
        if entry.closing == "withdraws":
            return []
        subjects: list[Subject] = list(entry.values or ())
        if entry.outcome is not None:
            if self._has_outcomes:
                subjects.append(THE_OUTCOME)
        elif entry.closing == "ends" and self._has_endings:
            subjects.append(THE_ENDING)
        return subjects

    def note(self, case: Case, at: int, subjects: Collection[Subject], unrecorded: Collection[Subject]) -> None:
        """Keep a row on some subjects, unless the log has noted already those on which it has no event of that time.

        All its subjects are kept, since rows then fall into fewer kinds.
        """
        if unrecorded and case.number in self._cases_with_logged:
            noted = map(self._kinds.subjects, self._spool.repeats_at(case.number, at))
            unrecorded = set(unrecorded).difference(*noted)
        if not unrecorded:
            return
        self._held += case.number, at, self._kinds.of(subjects)
        if len(self._held) >= _CELLS_HELD:
            self._spool_the_held()

    def _spool_the_held(self) -> None:
        self._spool.add_repeats(self._held, are_new=True)
        self._held = []

    def write(self) -> None:
        """Record the rows that are new to the log, if there are any."""
        self._spool_the_held()
        remaining = self._spool.new_repeats()
        while rows := list(islice(remaining, _ROWS_AN_EVENT)):
            for event in _events(self._by_kind(rows)):
                self._writer.note_repeats(event)

    def _by_kind(self, rows: list[tuple[str, int, int]]) -> Iterator[RepeatedRows]:
        for kind, alike in groupby(rows, key=itemgetter(0)):
            _, times, cases = zip(*alike, strict=True)
            subjects = self._kinds.subjects(kind)
            yield RepeatedRows(
                attributes=tuple(sorted(filter(None, subjects))),
                outcome=THE_OUTCOME in subjects,
                ends=THE_ENDING in subjects,
                cases=cases,
                waits=tuple(later - earlier for earlier, later in pairwise((0, *times))),
            )


def _events(kinds: Iterable[RepeatedRows]) -> Iterator[Repeated]:
    """One event, unless the attributes' names would make it too long."""
    held: list[RepeatedRows] = []
    characters = 0
    for alike in kinds:
        if characters >= _NAME_CHARACTERS_AN_EVENT:
            yield Repeated(rows=tuple(held))
            held = []
            characters = 0
        held.append(alike)
        characters += sum(map(len, alike.attributes))
    yield Repeated(rows=tuple(held))


def _subjects_in(alike: RepeatedRows) -> frozenset[Subject]:
    subjects: set[Subject] = set(alike.attributes)
    if alike.outcome:
        subjects.add(THE_OUTCOME)
    if alike.ends:
        subjects.add(THE_ENDING)
    return frozenset(subjects)
