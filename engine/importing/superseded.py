"""Where a row differs from the log, which of the two is the newer.

In an undated table, a cell that has not changed since the last import is ignored. So a correction that was appended
in between stands.

In a history, a row that is older than the log's value was most likely imported before. If it was not, its case is
told afresh. Where that cannot be done, it is left out as superseded if a later row of its own file overrules it, and
refused if none does.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from trisect.engine.importing.source_table import RowProblems
from trisect.engine.importing.spool import THE_OUTCOME, BackdatedValue, Spool, Subject, TableEntry
from trisect.engine.importing.tellings import logged_facts
from trisect.events.cases import BY_IMPORT, PENDING, Migration, Opened, Revised
from trisect.events.clock import from_micros, spell_moment
from trisect.events.errors import quoted
from trisect.events.values import Raw, category
from trisect.projections.storage.snapshot import Snapshot

VIA_CORRECTION = "corrected export"
"""The `via` of a migration by which a dated import replaces the outcome that an earlier one gave."""


class ImportedOutcome(NamedTuple):
    """The outcome that a case has from an earlier import, and the event that gave it."""

    outcome: str
    position: int
    at: int | None
    is_correction: bool


class _LoggedValue(NamedTuple):
    """A value that an event gave to one of a case's attributes, or the outcome that it left the case with."""

    subject: Subject
    value: Raw
    at: int | None
    imported: bool


class SupersededRows:
    """Finds the rows that the log has overruled. It looks only at `before`, the log as it was before the import."""

    def __init__(self, before: Snapshot, spool: Spool) -> None:
        self._before = before
        self._spool = spool

    def last_imported(self, case: str) -> dict[Subject, Raw]:
        """The last value that an earlier import gave to each of a case's subjects."""
        return {logged.subject: logged.value for logged in self._logged_values(case) if logged.imported}

    def imported_outcome(self, case: str) -> ImportedOutcome | None:
        """The last outcome that was stated for a case, if it was an import that stated it."""
        for stay in reversed(list(self._before.journeys(case))):
            record = self._before.record(stay.position)
            event = record.event()
            if not isinstance(event, Opened | Migration):
                continue
            if event.by != BY_IMPORT or stay.outcome == PENDING:
                return None
            is_correction = isinstance(event, Migration) and event.via == VIA_CORRECTION
            return ImportedOutcome(stay.outcome, stay.position, record.at, is_correction)
        return None

    def times_of_revisions(self, case: str) -> list[int]:
        """The times of the rows by which earlier imports revised a case."""
        facts = logged_facts(self._before, case)
        return [at for event, at, _, _ in facts if event.type == "revised" and event.by == BY_IMPORT and at is not None]

    def is_repeat(self, entry: TableEntry, subject: Subject) -> bool:
        """Whether the log has all that the file says of a subject at an entry's time, followed by more at that time."""
        assert entry.at is not None
        before: list[Raw] = []
        in_log = []
        for logged in self._logged_values(entry.case):
            if logged.subject != subject:
                continue
            if logged.at is None or logged.at < entry.at:
                before = [logged.value]
            elif logged.at == entry.at:
                in_log.append(logged.value)
        in_file = [_said(row, subject) for row in self._spool.entries_of(entry.case) if row.at == entry.at]
        changes_in_file = _changes(before + in_file)
        return _changes(before + in_log)[: len(changes_in_file)] == changes_in_file

    def set_aside(self, entry: TableEntry, subject: Subject, value: Raw, newest: int) -> None:
        """Keep for `count` an entry's value that differs from the log's, which is from the later time `newest`."""
        assert entry.at is not None
        # Importing a history again comes here for most cells, and keywords would be slower.
        backdated = BackdatedValue(entry.case, entry.at, entry.line, subject, category(value), newest)
        self._spool.add_backdated(backdated)

    def count(self, problems: RowProblems) -> int:
        """How many of the rows set aside were not imported before. Those to be refused are added to `problems`.

        They are taken case by case, so that each history is read once.
        """
        lines = set()
        for case, backdated_values in groupby(self._spool.backdated_values(), key=lambda backdated: backdated.case):
            new_values = self._not_imported_before(case, backdated_values)
            if not new_values:
                continue
            last_rows = self._last_rows(case)
            for backdated in new_values:
                lines.add(backdated.line)
                overruled = last_rows[backdated.subject] > (backdated.at, backdated.line)
                if not overruled:
                    problems.add(backdated.line, _too_late(backdated))
        return len(lines)

    def _not_imported_before(self, case: str, backdated_values: Iterable[BackdatedValue]) -> list[BackdatedValue]:
        """The values that the log did not yet have for the case at the time of their row."""
        first_logged: dict[tuple[Subject, str | None], int] = {}
        for subject, value, at, _ in self._logged_values(case):
            if at is None:
                continue
            key = (subject, category(value))
            if key not in first_logged or at < first_logged[key]:
                first_logged[key] = at

        new_values = []
        for backdated in backdated_values:
            first_at = first_logged.get((backdated.subject, backdated.value))
            if first_at is None or first_at > backdated.at:
                new_values.append(backdated)
        return new_values

    def _logged_values(self, case: str) -> Iterator[_LoggedValue]:
        """All that the log says of a case, in the order of its events."""
        for event, at, outcome, _ in logged_facts(self._before, case):
            imported = event.by == BY_IMPORT
            values: Mapping[str, Raw] = {}
            if isinstance(event, Opened):  # An opening also says that the attributes it leaves out are missing.
                values = dict.fromkeys(self._before.rulebook.model.attributes) | dict(event.values)
            elif isinstance(event, Revised | Migration):
                values = event.values
            for name, value in values.items():
                yield _LoggedValue(name, value, at, imported)
            outcome_imported = imported and not isinstance(event, Revised)
            yield _LoggedValue(THE_OUTCOME, outcome, at, outcome_imported)

    def _last_rows(self, case: str) -> dict[Subject, tuple[int, int]]:
        """The time and the line of the file's last row on each of a case's subjects. The file must be dated."""
        last_rows: dict[Subject, tuple[int, int]] = {}
        for entry in self._spool.entries_of(case):
            assert entry.at is not None
            time_and_line = (entry.at, entry.line)
            if entry.values:
                last_rows.update(dict.fromkeys(entry.values, time_and_line))
            if entry.outcome:
                last_rows[THE_OUTCOME] = time_and_line
        return last_rows


def _said(entry: TableEntry, subject: Subject) -> Raw:
    if subject is None:
        return entry.outcome
    return (entry.values or {}).get(subject)


def _changes(values: Iterable[Raw]) -> list[str | None]:
    """The values that say something, each but once where it comes several times running."""
    stated = (category(value) for value in values if value not in (None, PENDING))
    return [value for value, _ in groupby(stated)]


def _too_late(backdated: BackdatedValue) -> str:
    what = "outcome"
    if backdated.subject is not THE_OUTCOME:
        what = f"value of {quoted(backdated.subject)}"
    newest = spell_moment(from_micros(backdated.newest))
    return (
        f"this is late, and would overwrite the {what} that case {quoted(backdated.case)} has from {newest}. "
        "Remove the row, or correct its date."
    )
