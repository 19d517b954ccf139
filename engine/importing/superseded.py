"""Where a row differs from the log, which of the two is the newer word.

In an undated table a row that says what the last import said is no news, so a correction appended since then
stands. In a history, a row that is older than what the log holds was most likely imported before. If it was not,
it cannot take effect: it is passed over if its own file goes on to overrule it, and refused if not.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from trisect.engine.importing.source_table import Problems
from trisect.engine.importing.spool import Doubt, Entry, Spool
from trisect.engine.write.writer import Writer
from trisect.events.cases import Migration, Opened, Revised
from trisect.events.clock import from_micros, spell_moment
from trisect.events.errors import quoted
from trisect.events.values import Raw, category

AUTHOR = "import"
"""The `by` of the case events that an import writes."""
Subject = str | None
"""An attribute, or with None the outcome."""


class _Fact(NamedTuple):
    subject: Subject
    value: Raw
    at: int | None
    imported: bool


class Hindsight:
    """Looks only at the log as it was before the import."""

    def __init__(self, writer: Writer, spool: Spool) -> None:
        self._before, self._spool = writer.snapshot(), spool

    def _facts(self, case: str) -> Iterator[_Fact]:
        for stay in self._before.journeys(case):
            record = self._before.record(stay.position)
            event = record.event()
            imported = event.by == AUTHOR
            values = dict(event.values) if isinstance(event, Opened | Revised | Migration) else {}
            if isinstance(event, Opened):
                values = dict.fromkeys(self._before.rulebook.model.attributes) | values
            for name, value in values.items():
                yield _Fact(name, value, record.at, imported)
            yield _Fact(None, stay.outcome, record.at, imported and not isinstance(event, Revised))

    def last_imported(self, case: str) -> dict[Subject, Raw]:
        return {fact.subject: fact.value for fact in self._facts(case) if fact.imported}

    def outdated(self, entry: Entry, subject: Subject, value: Raw, newest: int | None) -> bool:
        """Whether the log has a newer word, from the time `newest`, than this differing one."""
        if entry.at is None or newest is None or newest <= entry.at:
            return False
        self._spool.doubt(Doubt(entry.case, entry.at, entry.line, subject, category(value), newest))
        return True

    def passed_over(self, problems: Problems) -> int:
        """How many outdated rows were new. They are taken case by case, so each history is read once."""
        lines = set()
        for case, doubts in groupby(self._spool.doubts(), key=lambda doubt: doubt.case):
            first: dict[tuple[Subject, str | None], int] = {}
            for subject, value, at, _ in self._facts(case):
                if at is not None:
                    first[subject, category(value)] = min(at, first.get((subject, category(value)), at))
            new = [doubt for doubt in doubts if first.get((doubt.subject, doubt.value), doubt.newest) > doubt.at]
            last_word = self._last_words(case) if new else {}
            for doubt in new:
                lines.add(doubt.line)
                if last_word[doubt.subject] <= (doubt.at, doubt.line):
                    what = f"value of {quoted(doubt.subject)}" if doubt.subject else "outcome"
                    problems.add(
                        doubt.line,
                        f"this is late, and would overwrite the {what} that case {quoted(case)} has from "
                        f"{spell_moment(from_micros(doubt.newest))}. Remove the row, or correct its date.",
                    )
        return len(lines)

    def _last_words(self, case: str) -> dict[Subject, tuple[int, int]]:
        """The time and line of the file's last row on each subject."""
        return {
            subject: (entry.at or 0, entry.line)
            for entry in self._spool.of_case(case)
            for subject in (*(entry.values or ()), *([None] if entry.outcome else ()))
        }

    def retracts(self, case: str, outcome: str) -> bool:
        """Whether an earlier import gave the case this outcome, and this file dates no outcome for it."""
        return self.last_imported(case).get(None) == outcome and None not in self._last_words(case)
