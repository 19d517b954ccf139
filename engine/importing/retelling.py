"""Rows that change a case's past, and rows that a missing file may yet come before.

A case's events must lie in the log in the order in which they bear on each other. So where a file has a row that
belongs before some of them, the case is told afresh: an opening that `replaces` the earlier telling, and then the
file's rows and the log's facts, merged by date.

A row that changes nothing leaves no event, and so could not overrule a row that arrives later and belongs before it.
It is therefore recorded all the same if it is the first on its subject after a gap in the log's dates, or if its case
is told afresh.
"""

from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from itertools import groupby
from operator import attrgetter

from trisect.engine.importing.corrections import Corrections
from trisect.engine.importing.plan import ImportPlan
from trisect.engine.importing.spool import THE_OUTCOME, Subject, TableEntry
from trisect.engine.importing.superseded import ImportedOutcome
from trisect.engine.importing.tellings import Telling, logged_facts
from trisect.engine.write.writer import Writer
from trisect.events.cases import BY_IMPORT, OUTSIDE, PENDING, Opened
from trisect.events.clock import MICROSECOND
from trisect.events.values import Raw
from trisect.projections.storage.late_events import last_gap
from trisect.projections.storage.rows import Case

Differ = Callable[[Subject, Raw, Raw], bool]
"""Whether two values of a subject differ in more than their spelling."""

_WITHDRAWN = "withdrawn"


def _time(entry: TableEntry) -> int:
    assert entry.at is not None
    return entry.at


class Retellings:
    """Compares a dated table with the log as it is before the import."""

    def __init__(self, plan: ImportPlan, writer: Writer, corrections: Corrections, differ: Differ) -> None:
        self._spool = plan.spool
        self._writer = writer
        self._before = writer.snapshot()
        self._model = writer.rulebook.model
        self._dates_outcomes = bool(plan.layout.outcome_time)
        self._corrections = corrections
        self._differ = differ
        self._end = plan.spool.last_time()
        self._scripts: dict[str, list[TableEntry]] = {}
        self._to_keep: set[tuple[str, int | None]] = set()
        self._blanked: list[tuple[list[TableEntry], ImportedOutcome]] = []
        if plan.layout.time and writer.case_count:
            self._find()

    @property
    def cases(self) -> list[str]:
        """Those that are told afresh."""
        return list(self._scripts)

    def has(self, case: str) -> bool:
        """Whether a case is told afresh."""
        return case in self._scripts

    def entries(self) -> list[TableEntry]:
        """All that is to be told of those cases, by time. These take the place of the file's entries about them."""
        return sorted((entry for script in self._scripts.values() for entry in script), key=_time)

    def begins(self, entry: TableEntry) -> bool:
        """Whether an entry is the one that opens its case afresh."""
        return entry.case in self._scripts and self._scripts[entry.case][0] is entry

    def keeps(self, entry: TableEntry) -> bool:
        """Whether what an entry says is to be recorded even where it changes nothing."""
        return entry.case in self._scripts or (entry.case, entry.at) in self._to_keep

    def _find(self) -> None:
        for case_id, entries in groupby(self._spool.entries_by_case(), key=attrgetter("case")):
            if case := self._writer.case(case_id):
                self._compare(case, list(entries))
        if self._blanked and self._blanks_are_corrections():
            for rows, mistake in self._blanked:
                self._clear(rows, mistake)

    def _compare(self, case: Case, rows: list[TableEntry]) -> None:
        opened = self._writer.facts(case).opened
        if all(row.at == opened for row in rows if row.values is not None):  # Most exports are spared the rest.
            self._note_if_blanked(case, rows)
            return
        if _time(rows[0]) >= (self._writer.clock or 0) and self._gap is None:
            return
        telling = self._telling(case.id)
        if telling is None or self._corrects_outcome(case, rows):
            return
        if _time(rows[0]) < telling.opened:
            self._retell(telling, rows)
            return
        for at, subject, value in self._news(telling, rows):
            if self._is_overtaken(telling, at, subject, value):
                self._retell(telling, rows)
                return

    def _telling(self, case: str) -> Telling | None:
        """None for a case that cannot be told afresh: it was opened twice, or has a fact with no true date."""
        facts = logged_facts(self._before, case)
        if sum(isinstance(fact.event, Opened) for fact in facts) > 1:
            return None
        if any(fact.at is None or self._writer.believed(fact.at) != fact.at for fact in facts):
            return None
        return Telling(facts, self._model.attributes)

    def _corrects_outcome(self, case: Case, rows: list[TableEntry]) -> bool:
        """Whether the file gives another outcome in place of the log's. `Corrections` deals with that."""
        if not self._dates_outcomes or case.outcome in (PENDING, OUTSIDE):
            return False
        if not any(row.outcome or row.undated_outside for row in rows):
            return False
        mistake = self._corrections.dropped(case.id, case.outcome)
        return mistake is not None and self._corrections.could_know_of(mistake)

    def _news(self, telling: Telling, rows: list[TableEntry]) -> Iterator[tuple[int, Subject, Raw]]:
        """What the rows say that the log must learn, at times for which it has nothing on the subject."""
        mentioned: set[Subject] = set()
        for at, same_time in groupby(rows, key=_time):
            if telling.withdrawn is not None and at >= telling.withdrawn:
                return
            row = reduce(lambda earlier, later: later.after(earlier, with_values=True), same_time)
            for subject, value in self._said(telling, row).items():
                is_first = subject not in mentioned
                mentioned.add(subject)
                last = telling.last_said(subject, at)
                if last.at == at:
                    continue
                held = telling.outcome_at(at) if subject is THE_OUTCOME else last.value
                follows_gap = is_first and self._gap is not None and last.at <= self._gap
                if follows_gap:
                    self._to_keep.add((row.case, at))
                if follows_gap or self._differ(subject, held, value):
                    yield at, subject, value

    def _said(self, telling: Telling, row: TableEntry) -> dict[Subject, Raw]:
        """An outcome with a time of its own is left out: it is the case's only one, so no other comes after it."""
        said: dict[Subject, Raw] = {}
        said.update((row.values or {}).items())
        if self._dates_outcomes:
            return said
        if row.closing == "withdraws":
            said[THE_OUTCOME] = _WITHDRAWN
        elif row.outcome is not None:
            said[THE_OUTCOME] = row.outcome
        elif row.closing == "ends" and telling.outcome_at(_time(row)) == PENDING:
            said[THE_OUTCOME] = OUTSIDE
        return said

    def _is_overtaken(self, telling: Telling, at: int, subject: Subject, value: Raw) -> bool:
        """Whether the log has something later that a fact bears on. If not, the fact can just be appended late."""
        if telling.says_later(subject, at) or telling.withdrawn is not None:
            return True
        if self._model.transfers and telling.last_date > at:
            return True
        matures_later = telling.matured is not None and telling.matured >= at
        if at <= telling.opened + self._model.decide_at // MICROSECOND:
            return matures_later or telling.says_later(THE_OUTCOME, at)
        return matures_later and subject is THE_OUTCOME and value == OUTSIDE

    @cached_property
    def _gap(self) -> int | None:
        """Where the last stretch begins, before this file, that has no fact and is longer than any pause in it."""
        first, longest_pause = self._spool.pace()
        if longest_pause is None:
            return None
        return last_gap(self._before, until=first, longer_than=longest_pause)

    def _retell(self, telling: Telling, rows: list[TableEntry]) -> None:
        self._scripts[rows[0].case] = self._merged(telling, list(telling.entries(rows[0].line)), rows)

    def _merged(self, telling: Telling, recalled: list[TableEntry], rows: list[TableEntry]) -> list[TableEntry]:
        """At any one time the log's facts come first, unless the file ends there and the log goes on."""
        leading = []
        following = []
        for at, same_time in groupby(rows, key=_time):
            leads_up_to_log = _time(rows[0]) < at == self._end and at < (self._writer.clock or 0)
            earlier = None
            for row in same_time:
                earlier = row if earlier is None else row.after(earlier, with_values=False)
                if leads_up_to_log:
                    leading.append(self._without_known(telling, earlier))
                else:
                    following.append(self._without_known(telling, earlier))
        return sorted([*leading, *recalled, *following], key=_time)

    def _without_known(self, telling: Telling, row: TableEntry) -> TableEntry:
        """A row without what the log has from its very time."""

        def is_known(subject: Subject, value: Raw) -> bool:
            return any(not self._differ(subject, said, value) for said in telling.said_at(subject, _time(row)))

        if is_known(THE_OUTCOME, row.outcome):
            row = row._replace(outcome=None)
        if row.values:
            row = row._replace(values={name: value for name, value in row.values.items() if not is_known(name, value)})
        return row

    # Outcomes that a corrected export leaves blank

    def _note_if_blanked(self, case: Case, rows: list[TableEntry]) -> None:
        if not self._dates_outcomes or case.block is None or case.stated is None:
            return
        if any(row.outcome or row.closing or row.undated_outside for row in rows):
            return
        if mistake := self._corrections.dropped(case.id, case.outcome):
            self._blanked.append((rows, mistake))

    def _blanks_are_corrections(self) -> bool:
        """Only in a file with one row for each case, that gives other outcomes and runs on past all that it lacks."""
        assert self._end is not None
        if any(mistake.at is None or mistake.at >= self._end for _, mistake in self._blanked):
            return False
        return self._spool.has_one_row_a_case() and self._spool.dates_an_outcome()

    def _clear(self, rows: list[TableEntry], mistake: ImportedOutcome) -> None:
        """No event makes a case pending again, so it is told afresh without the outcomes that were imported."""
        case = rows[0].case
        telling = self._telling(case)
        if telling is None:
            return
        recalled = []
        for entry in telling.entries(rows[0].line):
            is_imported = entry.recalls is not None and entry.recalls.by == BY_IMPORT
            recalled.append(entry._replace(outcome=None, closing=None) if is_imported else entry)
        self._scripts[case] = self._merged(telling, recalled, rows)
        self._corrections.note(case, mistake, mistake.at)
