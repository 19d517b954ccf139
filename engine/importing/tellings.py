"""What the log tells of one case, in the terms of a table's entries."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from operator import attrgetter
from typing import NamedTuple

from trisect.engine.importing.spool import THE_OUTCOME, Subject, TableEntry
from trisect.events.cases import (
    OUTSIDE,
    PENDING,
    VIA_ENDING,
    Matured,
    Migration,
    Opened,
    Revised,
    Withdrawn,
)
from trisect.events.renaming import renamed_event
from trisect.events.values import Raw
from trisect.projections.storage.snapshot import Snapshot

_date = attrgetter("at")


class LoggedFact(NamedTuple):
    """An event about a case, and the outcome that it left the case with."""

    event: Opened | Revised | Migration | Withdrawn | Matured
    at: int | None
    outcome: str
    is_derived: bool


def logged_facts(snapshot: Snapshot, case: str) -> list[LoggedFact]:
    """A case's facts in the order of the log, without those that a later telling has replaced."""
    facts: list[LoggedFact] = []
    for stay in snapshot.journeys(case):
        record = snapshot.record(stay.position)
        event = renamed_event(record.event(), snapshot.renaming)
        if isinstance(event, Opened) and event.replaces:
            facts.clear()
        if isinstance(event, Opened | Revised | Migration | Withdrawn | Matured):
            facts.append(LoggedFact(event, record.at, stay.outcome, is_derived=record.cause is not None))
    return facts


class Statement(NamedTuple):
    """A value or an outcome that a case has from a date."""

    at: int
    value: Raw
    is_implied: bool = False
    """It came from a transfer or an ending, so it would not stand had the case's past been another."""


class Telling:
    """The facts of a case from one opening, which must be dated, by date."""

    def __init__(self, facts: list[LoggedFact], attributes: Mapping[str, object]) -> None:
        assert facts[0].at is not None
        self.opened = facts[0].at
        self.withdrawn: int | None = None
        self.matured: int | None = None
        self._attributes = attributes
        self._facts = sorted(((max(fact.at or 0, self.opened), fact) for fact in facts), key=lambda dated: dated[0])
        self.last_date, _ = self._facts[-1]
        self._statements: defaultdict[Subject, list[Statement]] = defaultdict(list)
        for at, fact in self._facts:
            self._follow(at, fact)

    def _follow(self, at: int, fact: LoggedFact) -> None:
        event = fact.event
        if isinstance(event, Withdrawn):
            self.withdrawn = at
            return
        if isinstance(event, Matured):
            self.matured = at
            return
        values = event.values
        if isinstance(event, Opened):  # An opening also says that the attributes it leaves out are missing.
            values = dict.fromkeys(self._attributes) | dict(values)
        for name, value in values.items():
            self._statements[name].append(Statement(at, value))
        if not isinstance(event, Revised):
            is_ending = isinstance(event, Migration) and event.via == VIA_ENDING
            self._statements[THE_OUTCOME].append(Statement(at, fact.outcome, fact.is_derived or is_ending))
        elif event.confirms:
            self._statements[THE_OUTCOME].append(Statement(at, event.confirms))

    def last_said(self, subject: Subject, by: int) -> Statement | None:
        """The last statement on a subject up to a time. There is none before the opening."""
        statements = self._statements[subject]
        made = bisect_right(statements, by, key=_date)
        return statements[made - 1] if made else None

    def says_later(self, subject: Subject, at: int) -> bool:
        """Whether there is a statement on a subject from after a time."""
        return self._statements[subject][-1].at > at

    def said_at(self, subject: Subject, at: int) -> list[Raw]:
        """What was stated on a subject at this very time."""
        return [said.value for said in self._statements[subject] if said.at == at and not said.is_implied]

    def held(self, subject: Subject, at: int) -> Raw:
        """The value or the outcome that the case had at a time."""
        last = self.last_said(subject, at)
        if subject is not THE_OUTCOME:
            return last.value if last else None
        if last and last.value != PENDING:
            return last.value
        has_matured = self.matured is not None and self.matured < at
        return OUTSIDE if has_matured else PENDING

    def entries(self, line: int) -> Iterator[TableEntry]:
        """Entries that would tell the same again. What the engine added is left for it to derive afresh."""
        for at, (event, _, outcome, is_derived) in self._facts:
            if is_derived or isinstance(event, Matured):
                continue
            entry = TableEntry(event.case, at, line, values={}, outcome=None, recalls=event)
            if isinstance(event, Withdrawn):
                yield entry._replace(closing="withdraws")
                continue
            values = {name: value for name, value in event.values.items() if name in self._attributes}
            entry = entry._replace(values=values)
            if isinstance(event, Revised):
                yield entry._replace(outcome=event.confirms)
            elif isinstance(event, Migration) and event.via == VIA_ENDING:
                yield entry._replace(closing="ends")
            elif outcome == PENDING:
                yield entry
            else:
                yield entry._replace(outcome=outcome)
