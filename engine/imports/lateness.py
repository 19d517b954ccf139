"""Rows that are older than what the log holds on their case.

Most were imported before, and mean nothing new. One that was not cannot take effect, since it would
overwrite something newer. If its own file goes on to overrule it, it is passed over; if not, it is refused.
"""

from functools import lru_cache

from trisect.engine.derive import Writer
from trisect.engine.files.table import Problems
from trisect.engine.imports.spool import Entry
from trisect.events.cases import Migration, Opened, Revised
from trisect.events.clock import from_micros, spell_moment
from trisect.events.errors import quoted
from trisect.events.values import Raw, category

Subject = str | None
"""An attribute, or with None the outcome."""


class Lateness:
    def __init__(self, writer: Writer) -> None:
        self._log, self._before = writer.log, writer.snapshot()
        self._history = lru_cache(maxsize=20_000)(self._read_history)
        self._unanswered: dict[tuple[str, Subject], tuple[int, int]] = {}
        self.passed_over: set[int] = set()
        """The lines of rows that were new, and overruled."""

    def outdated(self, entry: Entry, subject: Subject, value: Raw, newest: int | None) -> bool:
        """Whether the log has a newer word, from the time `newest`, than this differing one."""
        if entry.at is None or newest is None or newest <= entry.at:
            return False
        if self._history(entry.case).get((subject, category(value)), newest) > entry.at:
            self.passed_over.add(entry.line)
            self._unanswered[entry.case, subject] = entry.line, newest
        return True

    def overrule(self, entry: Entry) -> None:
        """A later row has its say."""
        if self._unanswered:
            for subject in (*(entry.values or ()), *([None] if entry.outcome else ())):
                self._unanswered.pop((entry.case, subject), None)

    def refuse_the_rest(self, problems: Problems) -> None:
        for (case, subject), (line, newest) in self._unanswered.items():
            problems.add(
                line,
                f"this is late, and would overwrite the {f'value of {quoted(subject)}' if subject else 'outcome'} that "
                f"case {quoted(case)} has from {spell_moment(from_micros(newest))}. Remove the row, or redate it.",
            )
        problems.check()

    def _read_history(self, case: str) -> dict[tuple[Subject, str | None], int]:
        """When the log first had each value and outcome for the case."""
        first: dict[tuple[Subject, str | None], int] = {}
        for stay in self._before.journeys(case):
            record = next(self._log.read(stay.position - 1, stay.position))
            event = record.event()
            values = event.values if isinstance(event, Opened | Revised | Migration) else {}
            for subject, value in (*values.items(), (None, stay.outcome)):
                if record.at is not None:
                    fact = subject, category(value)
                    first[fact] = min(record.at, first.get(fact, record.at))
        return first
