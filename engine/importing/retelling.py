"""Rows that change a case's past.

A case's events must lie in the log in the order in which they bear on each other. So where a file has a row that
belongs before some of them, the case is told afresh: an opening that `replaces` the earlier telling, and then the
file's rows and the log's facts, merged by date.

A later row that once changed nothing may now change something. So where a file has news from before such a row, that
row is brought back from `repeats`, and imported as if the file had it too.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from trisect.engine.importing.corrections import Corrections
from trisect.engine.importing.plan import ImportPlan
from trisect.engine.importing.repeats import THE_ENDING, Repeat, Repeats
from trisect.engine.importing.spool import THE_OUTCOME, Subject, TableEntry
from trisect.engine.importing.superseded import ImportedOutcome
from trisect.engine.importing.tellings import LoggedFact, Telling, logged_facts
from trisect.engine.write.writer import Writer
from trisect.events.cases import BY_IMPORT, OUTSIDE, PENDING, Opened
from trisect.events.clock import MICROSECOND
from trisect.events.values import Raw
from trisect.projections.storage.rows import Case

Differ = Callable[[Subject, Raw, Raw], bool]
"""Whether two values of a subject differ in more than their spelling."""

_WITHDRAWN = "withdrawn"


def _time(entry: TableEntry) -> int:
    assert entry.at is not None
    return entry.at


def _one_for_each_time(rows: list[TableEntry]) -> list[TableEntry]:
    """A case's rows, with those of one time combined."""
    return [
        reduce(lambda earlier, later: later.after(earlier, with_values=True), same_time)
        for _, same_time in groupby(rows, key=_time)
    ]


class _News(NamedTuple):
    """A cell that differs from what the log has for its row's time."""

    at: int
    subject: Subject
    value: Raw
    is_rival: bool
    """The log has a statement on the subject from that very time."""


class Retellings:
    """Compares a dated table with the log as it is before the import."""

    def __init__(
        self, plan: ImportPlan, writer: Writer, corrections: Corrections, repeats: Repeats, differ: Differ
    ) -> None:
        self._spool = plan.spool
        self._writer = writer
        self._before = writer.snapshot()
        self._model = writer.rulebook.model
        self._dates_outcomes = bool(plan.layout.outcome_time)
        self._corrections = corrections
        self._repeats = repeats
        self._differ = differ
        self._end = plan.spool.last_time()
        self._scripts: dict[str, list[TableEntry]] = {}
        self._brought_back: list[TableEntry] = []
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

    def _find(self) -> None:
        for case_id, entries in groupby(self._spool.entries_by_case(), key=attrgetter("case")):
            if case := self._writer.case(case_id):
                self._compare(case, list(entries))
        if self._blanked and self._blanks_are_corrections():
            for rows, mistake in self._blanked:
                self._clear(rows, mistake)
        self._spool.add_dated_entries(self._brought_back)

    def _compare(self, case: Case, rows: list[TableEntry]) -> None:
        opened = self._writer.facts(case).opened
        only_opens = all(row.at == opened for row in rows if row.values is not None)
        only_follows = _time(rows[0]) >= (self._writer.clock or 0)
        repeats = self._repeats.logged(case.number)
        if repeats or not (only_opens or only_follows):  # Most exports are spared this.
            rows = self._fit_into_past(case, rows, repeats, may_retell=not only_opens)
        if only_opens:
            self._note_if_blanked(case, rows)

    def _fit_into_past(
        self, case: Case, rows: list[TableEntry], repeats: list[Repeat], may_retell: bool
    ) -> list[TableEntry]:
        """Tell the case afresh if need be. Returns its rows together with those that they bring back."""
        facts = logged_facts(self._before, case.id)
        telling = self._last_telling(facts)
        if telling is None:
            return rows
        combined = _one_for_each_time(rows)
        news = list(self._news(telling, combined))
        is_out_of_order = _time(rows[0]) < telling.opened or any(self._is_overtaken(telling, each) for each in news)
        retells = is_out_of_order and may_retell and self._can_be_retold(facts)
        retells = retells and not self._corrects_outcome(case, rows)
        if not retells:
            self._note_repeats(case, telling, combined, news)
            news = [each for each in news if not telling.says_later(each.subject, each.at)]  # The rest is set aside.
        brought_back = list(self._overruling(telling, combined, news, repeats))
        self._brought_back += brought_back
        rows = sorted([*rows, *brought_back], key=_time)
        if retells:
            self._scripts[case.id] = self._merged(telling, list(telling.entries(rows[0].line)), rows)
        return rows

    def _last_telling(self, facts: list[LoggedFact]) -> Telling | None:
        """A case from its last opening. None if that has no date."""
        start = max(place for place, fact in enumerate(facts) if isinstance(fact.event, Opened))
        if facts[start].at is None:
            return None
        return Telling(facts[start:], self._model.attributes)

    def _can_be_retold(self, facts: list[LoggedFact]) -> bool:
        """Not a case that was opened twice, or that has a fact with no true date."""
        if sum(isinstance(fact.event, Opened) for fact in facts) > 1:
            return False
        return all(fact.at is not None and self._writer.believed(fact.at) == fact.at for fact in facts)

    def _corrects_outcome(self, case: Case, rows: list[TableEntry]) -> bool:
        """Whether the file gives another outcome in place of the log's. `Corrections` deals with that."""
        if not self._dates_outcomes or case.outcome in (PENDING, OUTSIDE):
            return False
        if not any(row.outcome or row.undated_outside for row in rows):
            return False
        mistake = self._corrections.dropped(case.id, case.outcome)
        return mistake is not None and self._corrections.could_know_of(mistake)

    def _news(self, telling: Telling, rows: list[TableEntry]) -> Iterator[_News]:
        """What a case's rows, one for each time, say that the log must learn."""
        for row in rows:
            at = _time(row)
            if telling.withdrawn is not None and at >= telling.withdrawn:
                return
            for subject, value in self._said(telling, row).items():
                if self._differ(subject, telling.held(subject, at), value):
                    last = telling.last_said(subject, at)
                    yield _News(at, subject, value, is_rival=last is not None and last.at == at)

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
        elif row.closing == "ends" and telling.held(THE_OUTCOME, _time(row)) == PENDING:
            said[THE_OUTCOME] = OUTSIDE
        return said

    def _is_overtaken(self, telling: Telling, news: _News) -> bool:
        """Whether the log has something later that a fact bears on. If not, the fact can just be appended late."""
        at, subject, value, is_rival = news
        if is_rival:
            return False
        if telling.says_later(subject, at) or telling.withdrawn is not None:
            return True
        if self._model.transfers and telling.last_date > at:
            return True
        matures_later = telling.matured is not None and telling.matured >= at
        if at <= telling.opened + self._model.decide_at // MICROSECOND:
            return matures_later or telling.says_later(THE_OUTCOME, at)
        return matures_later and subject is THE_OUTCOME and value == OUTSIDE

    def _note_repeats(self, case: Case, telling: Telling, rows: list[TableEntry], news: list[_News]) -> None:
        """Note the rows that lie among the log's facts. Later ones are noted as they are applied."""
        differing = {(each.at, each.subject) for each in news}
        for row in rows:
            at = _time(row)
            if not telling.opened <= at <= telling.last_date or at == telling.withdrawn:
                continue
            subjects = self._repeats.subjects_of(row)
            unrecorded = [each for each in subjects if (at, each) not in differing and not telling.said_at(each, at)]
            self._repeats.note(case, at, subjects, unrecorded)

    def _overruling(
        self, telling: Telling, rows: list[TableEntry], news: list[_News], repeats: list[Repeat]
    ) -> Iterator[TableEntry]:
        """The repeats that come next after the news on each subject, as the entries that they once were."""
        waiting = [each for each in news if not _corrects_a_statement(telling, each)]
        if not waiting:
            return
        in_file = {(_time(row), subject) for row in rows for subject in self._repeats.subjects_of(row)}
        withdrawn = next((_time(row) for row in rows if row.closing == "withdraws"), None)
        first_news = waiting[0].at
        for at, subjects in repeats:
            if withdrawn is not None and at >= withdrawn:
                return
            bearing = {each.subject for each in waiting if each.at < at} & subjects
            waiting = [each for each in waiting if each.at >= at or each.subject not in bearing]
            if self._model.transfers and first_news < at:  # Any news may have moved the outcome, at any later time.
                bearing |= subjects & {THE_OUTCOME, THE_ENDING}
            if wanted := [subject for subject in subjects if subject in bearing and (at, subject) not in in_file]:
                yield _repeated_entry(telling, rows[0], at, wanted)

    def _merged(self, telling: Telling, recalled: list[TableEntry], rows: list[TableEntry]) -> list[TableEntry]:
        """At any one time the log's facts come first, unless the file ends there and the log goes on."""
        leading = []
        following = []
        first_at = {entry.at: place for place, entry in reversed(list(enumerate(recalled)))}
        for at, group in groupby(rows, key=_time):
            same_time = list(group)
            leads_up_to_log = _time(rows[0]) < at == self._end and at < (self._writer.clock or 0)
            earlier = None
            for row in same_time:
                earlier = row if earlier is None else row.after(earlier, with_values=False)
                rest = self._without_known(telling, earlier)
                if len(same_time) == 1 and at in first_at:
                    rest = _rejoined(rest, recalled, first_at[at], telling)
                if leads_up_to_log:
                    leading.append(rest)
                else:
                    following.append(rest)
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
        facts = logged_facts(self._before, case)
        if not self._can_be_retold(facts):
            return
        telling = Telling(facts, self._model.attributes)
        recalled = []
        for entry in telling.entries(rows[0].line):
            is_imported = entry.recalls is not None and entry.recalls.by == BY_IMPORT
            recalled.append(entry._replace(outcome=None, closing=None) if is_imported else entry)
        self._scripts[case] = self._merged(telling, recalled, rows)
        self._corrections.note(case, mistake, mistake.at)


def _rejoined(row: TableEntry, recalled: list[TableEntry], place: int, telling: Telling) -> TableEntry:
    """Move a row's further values to the imported entry of its time, at this place. Returns the rest of the row.

    They are most likely the cells of that same row that changed nothing. Apart, the two could set off a transfer that
    the whole row would not.
    """
    entry = recalled[place]
    if not row.values or entry.recalls is None or entry.recalls.by != BY_IMPORT or entry.closing == "withdraws":
        return row
    rivals = {name for name in row.values if any(said is not None for said in telling.said_at(name, _time(row)))}
    further = {name: value for name, value in row.values.items() if name not in rivals}
    recalled[place] = entry._replace(values={**(entry.values or {}), **further})
    return row._replace(values={name: value for name, value in row.values.items() if name in rivals})


def _corrects_a_statement(telling: Telling, news: _News) -> bool:
    """Whether an outcome takes the place of one from the same time. The rows that repeated that were mistaken too."""
    return news.subject is THE_OUTCOME and any(said != PENDING for said in telling.said_at(THE_OUTCOME, news.at))


def _repeated_entry(telling: Telling, first_row: TableEntry, at: int, subjects: list[Subject]) -> TableEntry:
    """What a row that changed nothing said on some subjects. Messages give the line of its case's first row."""
    values = {name: telling.held(name, at) for name in sorted(filter(None, subjects))}
    entry = TableEntry(first_row.case, at, first_row.line, values, outcome=None)
    outcome = telling.held(THE_OUTCOME, at)
    if THE_OUTCOME in subjects and outcome != PENDING:
        entry = entry._replace(outcome=str(outcome))
    if THE_ENDING in subjects:
        entry = entry._replace(closing="ends")
    return entry
