"""What a table's entries say that the log does not, as events."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from heapq import merge
from typing import Any

from trisect.engine.importing.corrections import Correction, Corrections
from trisect.engine.importing.entries import ROWS_BETWEEN_REPORTS
from trisect.engine.importing.outcome_checks import OutcomeChecks
from trisect.engine.importing.plan import ImportPlan
from trisect.engine.importing.repeats import THE_ENDING, Repeats
from trisect.engine.importing.retelling import Retellings
from trisect.engine.importing.spool import THE_OUTCOME, Subject, TableEntry
from trisect.engine.importing.superseded import VIA_CORRECTION, ImportedOutcome, SupersededRows
from trisect.engine.importing.told_already import pass_over_told_cases
from trisect.engine.importing.unchanged import without_unchanged
from trisect.engine.progress import Report
from trisect.engine.write.writer import Writer
from trisect.events.cases import (
    BY_IMPORT,
    OUTSIDE,
    PENDING,
    VIA_ENDING,
    VIA_OPENING_ROW,
    CaseEvent,
    ClockAdvanced,
    MigratedIn,
    MigratedOut,
    Migration,
    Opened,
    Revised,
    Withdrawn,
)
from trisect.events.clock import from_micros
from trisect.events.codec import unchecked
from trisect.events.errors import InvalidInput, listed, located, quoted
from trisect.events.model import Configured
from trisect.events.tokens import is_token
from trisect.events.values import Raw, category, quantity
from trisect.projections.storage.rows import Case, Facts

_RowEvent = Opened | Revised | MigratedIn | MigratedOut | Withdrawn


class CaseUpdater:
    """Opens, revises and migrates cases until the log agrees with a table.

    `spelling_change` is what the model should remember of how this file is spelled. It is recorded just before the
    first event about a case, so a file that changes no case appends nothing. `start` is the log's position
    before the import.
    """

    def __init__(
        self, plan: ImportPlan, writer: Writer, checks: OutcomeChecks, spelling_change: Configured | None, start: int
    ) -> None:
        self._plan = plan
        self._checks = checks
        self._writer = writer
        self._spelling_change = spelling_change
        self._problems = plan.table.problems
        self._rulebook = writer.rulebook
        self._dated = bool(plan.layout.time)
        self._dates_outcomes = bool(plan.layout.outcome_time)
        self._outcomes_are_migrations = not plan.layout.outcome
        self._superseded_rows = SupersededRows(writer.snapshot(), plan.spool)
        self.corrections = Corrections(self._superseded_rows, plan.spool, start)
        self._repeats = Repeats(plan, writer)
        if self._dated and writer.position == start:  # Under new rules the same rows may have more to say.
            pass_over_told_cases(plan.spool, writer, self._repeats)
        self.retellings = Retellings(plan, writer, self.corrections, self._repeats, self._differ)
        self._start = start
        self._earlier_case_count = writer.case_count
        self._lacking_columns: list[str] = []
        if plan.options.attributes is None:
            needed = dict.fromkeys((*self._rulebook.model.in_use, *self._rulebook.partition.numbers))
            self._lacking_columns = [name for name in needed if name not in plan.attributes.columns]

        # The counts of the same names in ImportSummary.
        self.superseded = 0
        self.corrected = 0
        self.withdrawn = 0
        self.erased = 0
        self.opened_too_late: dict[str, None] = {}
        """The cases that have a row from before the log's opening of them, and cannot be told afresh."""
        self.knew_a_case = bool(self.retellings.cases or plan.spool.entries_passed_over)
        """Whether any row is about a case that the log had before."""

    def write(self, report: Report) -> None:
        """Record the events, and a fit if they changed the evidence. Raises InvalidInput if a row is refused."""
        writer = self._writer
        start = writer.position
        if not self._dated:
            with writer.without_fits():  # The order of undated rows must not matter.
                self._apply_all(report)
            writer.fit_if_changed(start, None)
            return

        with writer.without_early_maturing():  # An older file's cases must live through their own rows first.
            self._apply_all(report)
            end = self._plan.spool.last_time()
            assert end is not None
            if self._rulebook.model.horizon and writer.clock is not None and end > writer.clock:
                writer.submit(ClockAdvanced(at=from_micros(end)))
        if writer.clock is not None:
            end = max(end, writer.clock)
            writer.mature(before=writer.clock)
        self._correct(end)
        writer.fit_if_changed(start, from_micros(end))
        self._repeats.write()

    def _apply_all(self, report: Report) -> None:
        if self._dated or self._rulebook.model.horizon or not self._earlier_case_count:
            self._apply_each(report)
        else:
            self._apply_changed(report)
        self.superseded = self._superseded_rows.count(self._problems)
        self._problems.check()
        self._checks.finish()

    def _apply_each(self, report: Report) -> None:
        spool = self._plan.spool
        for number, entry in enumerate(self._entries()):
            self._apply_in_turn(entry)
            if number % ROWS_BETWEEN_REPORTS == 0:
                report("Recording", min(1, (spool.entries_passed_over + number) / spool.entry_count))

    def _apply_changed(self, report: Report) -> None:
        """An undated table has one row for each case, so it can be compared with the log a page at a time."""
        spool = self._plan.spool
        before = self._writer.snapshot()
        rows_done = 0
        for page in spool.entry_pages():
            report("Recording", rows_done / spool.entry_count)
            changed = without_unchanged(page, before)
            if len(changed.cases) < len(page.cases):
                self.knew_a_case = True
            for entry in changed.entries():
                self._apply_in_turn(entry)
            rows_done += len(page.cases)

    def _apply_in_turn(self, entry: TableEntry) -> None:
        """Apply an entry after the maturing that is due before it. An error names its line."""
        try:
            if entry.at is not None and self._rulebook.model.horizon:
                self._writer.mature(before=entry.at)
            self._apply(entry)
        except InvalidInput as error:
            raise error.at(self._problems.place(entry.line)) from None

    def _entries(self) -> Iterable[TableEntry]:
        in_file = self._plan.spool.entries_in_order(self._dated)
        retold = self.retellings.entries()
        if not retold:
            return self._merge_simultaneous(in_file)
        others = ((entry, is_last) for entry, is_last in in_file if not self.retellings.has(entry.case))
        return merge(retold, self._merge_simultaneous(others), key=lambda entry: entry.at or 0)

    def _is_earlier(self, case: Case) -> bool:
        """Whether the case's story is one that the log had before this import."""
        return case.number <= self._earlier_case_count and not self.retellings.has(case.id)

    def _merge_simultaneous(self, entries: Iterable[tuple[TableEntry, bool]]) -> Iterator[TableEntry]:
        """Join up the entries that one case has at one time. Each comes with whether it is the last of them.

        An outcome that one of them states also holds for those after it. If the log has already reached that time for
        the case, some of them may have been imported before, so they become one entry with their values combined.
        """
        unfinished: dict[str, tuple[TableEntry, bool]] = {}
        for entry, is_last in entries:
            combine = False
            if entry.case in unfinished:
                earlier, combine = unfinished.pop(entry.case)
                entry = entry.after(earlier, with_values=combine)
            elif not is_last:
                combine = self._log_has_reached(entry)
            if not is_last:
                unfinished[entry.case] = (entry, combine)
            if is_last or not combine:
                yield entry

    def _log_has_reached(self, entry: TableEntry) -> bool:
        """Whether the log has something about the entry's case from the entry's time or later."""
        case = self._writer.case(entry.case)
        if case is None or entry.at is None:
            return False
        latest = self._writer.believed(self._writer.facts(case).latest(case.stated))
        return latest is not None and latest >= entry.at

    def _apply(self, entry: TableEntry) -> None:
        case = self._writer.case(entry.case)
        if case is None and self._writer.was_erased(entry.case):
            self.knew_a_case = True
            if entry.values is not None:
                self.erased += 1
            return
        if case is None or self.retellings.begins(entry):
            self._open(entry, replaces=case is not None)
            return
        is_earlier_case = self._is_earlier(case)
        if is_earlier_case:
            self.knew_a_case = True
        if case.block is None:
            if entry.values is not None and entry.recalls is None:  # A row that made two entries counts once.
                self.withdrawn += 1
            return

        facts = self._writer.facts(case)
        if is_earlier_case and self._dated:
            self._look_for_corrections(entry, case, facts)
            if entry.at is not None and facts.opened is not None and entry.at < facts.opened:
                self.opened_too_late[case.id] = None
        subjects = self._repeats.subjects_of(entry) if self._dated else []
        is_ending = self._ends_outside(entry, case.outcome, facts.values)
        if is_ending:
            entry = entry._replace(outcome=OUTSIDE)
        changes = self._differences(entry, case, facts)
        if subjects and not _was_by_hand(entry):
            self._note_if_repeated(entry, case, facts, subjects, changes)
        if changes or _was_by_hand(entry):
            self._change(entry, case, facts, changes, is_ending)
        self._withdraw_if_due(entry)

    def _note_if_repeated(
        self, entry: TableEntry, case: Case, facts: Facts, subjects: list[Subject], changes: dict[Subject, Raw]
    ) -> None:
        """Note an entry that says again what the case has had since before its time."""
        assert entry.at is not None
        unrecorded = []
        for subject in subjects:
            if subject in changes:
                continue
            if subject is THE_OUTCOME:
                since = case.stated
                if since == entry.at and case.position > self._start:  # An ending or a transfer may have set it.
                    since = None
            else:
                since = None if subject == THE_ENDING else facts.given_at(subject)
            if since is None or since < entry.at:
                unrecorded.append(subject)
        self._repeats.note(case, entry.at, subjects, unrecorded)

    def _change(
        self, entry: TableEntry, case: Case, facts: Facts, changes: dict[Subject, Raw], is_ending: bool
    ) -> None:
        values: dict[str, Raw] = {}
        confirms = None
        if _was_by_hand(entry):
            values = {name: value for name, value in (entry.values or {}).items() if name not in changes}
            if THE_OUTCOME not in changes:
                confirms = entry.outcome
        if entry.at is None:
            changes = self._without_repeats(changes, case)
        else:
            changes = self._without_backdated(changes, entry, case, facts)

        values |= {subject: value for subject, value in changes.items() if subject is not None}
        if THE_OUTCOME in changes:
            assert entry.outcome is not None
            if self._is_earlier(case) and entry.at == facts.opened:
                self._checks.opening_again(entry)
            self._checks.migration(case.outcome, entry.outcome)
            self._migrate(entry, values, via=self._way(case, entry, facts, is_ending))
        elif values or confirms:
            self._revise(entry, values, confirms)

    def _revise(self, entry: TableEntry, values: dict[str, Raw], confirms: str | None) -> None:
        fields: dict[str, Any] = {"values": values}
        if confirms:
            fields["confirms"] = confirms
        if isinstance(entry.recalls, Revised) and entry.recalls.corrects:
            fields["corrects"] = True
        self._submit(Revised, entry, fields, may_fire=True)

    def _ends_outside(self, entry: TableEntry, outcome: str, values: Mapping[str, Raw] | None) -> bool:
        """An entry that ends a pending case says that it is outside, unless its own values take it into a target."""
        if entry.closing != "ends" or entry.outcome is not None or outcome != PENDING:
            return False
        values_after = {**(values or {}), **(entry.values or {})}
        return not any(transfer.into for transfer in self._rulebook.triggers.set_off(values, values_after).values())

    def _withdraw_if_due(self, entry: TableEntry) -> None:
        if entry.closing == "withdraws":
            self._submit(Withdrawn, entry, {})

    def _differences(self, entry: TableEntry, case: Case, facts: Facts) -> dict[Subject, Raw]:
        """What the entry says that differs from the case as it stands."""
        differences: dict[Subject, Raw] = {}
        if entry.values:
            for name, value in entry.values.items():
                current = facts.values.get(name)
                if current != value and self._differ(name, current, value):  # Most cells are spared the call.
                    differences[name] = value
        if entry.outcome not in (None, case.outcome):
            differences[THE_OUTCOME] = entry.outcome
        return differences

    def _differ(self, subject: Subject, old: Raw, new: Raw) -> bool:
        """Whether two values differ in more than their spelling."""
        if old == new:
            return False
        if subject is None:
            return True
        if subject in self._rulebook.triggers.numeric:
            with suppress(InvalidInput):  # It may have been text before the attribute was cut.
                return quantity(old) != quantity(new)
        as_is = self._rulebook.model.attributes[subject].exact
        return category(old, as_is) != category(new, as_is)

    def _look_for_corrections(self, entry: TableEntry, case: Case, facts: Facts) -> None:
        """Notice a row that states no outcome, where the file has dropped the one that makes its case a member."""
        if entry.outcome is not None or entry.closing == "withdraws" or case.outcome in (PENDING, OUTSIDE):
            return
        is_whole_case = self._dates_outcomes and entry.values is not None and entry.at == facts.opened
        if not (entry.undated_outside or entry.closing == "ends" or is_whole_case):
            return
        mistake = self.corrections.dropped(case.id, case.outcome)
        if mistake is None:
            return
        if entry.undated_outside or (entry.closing == "ends" and self._tells_all_of(entry, facts, mistake)):
            self.corrections.postpone(Correction(entry, OUTSIDE, mistake))
        elif is_whole_case:
            self.corrections.note_blank(case.id)

    def _tells_all_of(self, ending: TableEntry, facts: Facts, mistake: ImportedOutcome) -> bool:
        """Whether the file has a case's rows from its opening to an entry that is no earlier than the mistake.

        If it lacks other rows of that time, besides those with outcomes, it is just one of several that overlap.
        """
        first, *others = self._plan.spool.entries_of(ending.case)
        if first.at is None or ending.at is None or facts.opened is None or mistake.at is None:
            return False
        if not (first.at <= facts.opened and first.at < ending.at and first.at < mistake.at <= ending.at):
            return False
        case = self._writer.case(ending.case)
        assert case is not None
        imported = self._superseded_rows.times_of_revisions(case.id)
        imported += [at for at, subjects in self._repeats.logged(case.number) if THE_OUTCOME not in subjects]
        in_file = {mistake.at, first.at, *(entry.at for entry in others)}
        return all(at in in_file for at in imported if at <= ending.at)

    def _way(self, case: Case, entry: TableEntry, facts: Facts, is_ending: bool) -> str | None:
        """The `via` of an entry's migration."""
        if isinstance(entry.recalls, Migration):
            return entry.recalls.via
        if is_ending and self._dated:
            return VIA_ENDING
        if entry.at == facts.opened and self._fills_in_first_row(case):
            return VIA_OPENING_ROW
        return self._way_from(case, entry, facts)

    def _fills_in_first_row(self, case: Case) -> bool:
        """Whether the file's first row on a case has the outcome that it would have opened with, had it been there."""
        if not self._dated or self._outcomes_are_migrations or self._dates_outcomes:
            return False
        if case.stated is not None or not self._is_earlier(case):
            return False
        return next(self._plan.spool.entries_of(case.id)).outcome is not None

    def _way_from(self, case: Case, entry: TableEntry, facts: Facts) -> str:
        """Whether a migration corrects an earlier import's outcome, as its `via`. If it does, that is noted."""
        if not self._is_earlier(case) or case.outcome == PENDING:
            return BY_IMPORT
        if case.outcome == OUTSIDE and not self._dates_outcomes:  # A later row may always bring such a case in.
            return BY_IMPORT
        mistake = self.corrections.dropped(case.id, case.outcome)
        if mistake is None:
            return BY_IMPORT
        is_later_row = self._dated and not self._dates_outcomes and entry.at != case.stated
        if is_later_row and not self._tells_all_of(entry, facts, mistake):
            return BY_IMPORT
        self.corrections.note(case.id, mistake, entry.at)
        return VIA_CORRECTION if self._dated else BY_IMPORT

    def _correct(self, at: int) -> None:
        """Record the corrections whose rows have no time from which they could take effect."""
        for entry, outcome, mistake in self.corrections.postponed(self._plan.table.name):
            case = self._writer.case(entry.case)
            if case is None or case.block is None or case.outcome != mistake.outcome:
                continue
            with located(self._problems.place(entry.line)):
                self._migrate(entry._replace(at=at, outcome=outcome), {}, via=VIA_CORRECTION)
            self.corrections.note(entry.case, mistake, at)

    def _without_repeats(self, changes: dict[Subject, Raw], case: Case) -> dict[Subject, Raw]:
        """Drop the cells that are as they were in the last import, because the case was corrected since."""
        last_imported = self._superseded_rows.last_imported(case.id)
        kept = {}
        for subject, value in changes.items():
            if subject not in last_imported or self._differ(subject, last_imported[subject], value):
                kept[subject] = value
        if len(kept) < len(changes):
            self.corrected += 1
        return kept

    def _without_backdated(
        self, changes: dict[Subject, Raw], entry: TableEntry, case: Case, facts: Facts
    ) -> dict[Subject, Raw]:
        """Set aside the cells for which the log has a newer value."""
        assert entry.at is not None
        kept = {}
        for subject, value in changes.items():
            logged_at = self._writer.believed(case.stated if subject is None else facts.given_at(subject))
            if logged_at is None or logged_at < entry.at:
                kept[subject] = value
            elif logged_at > entry.at:
                if subject is not None or not self._postpone_as_correction(entry, case):
                    self._superseded_rows.set_aside(entry, subject, value, logged_at)
            elif not self._is_repeat(entry, subject, case):
                kept[subject] = value
        return kept

    def _postpone_as_correction(self, entry: TableEntry, case: Case) -> bool:
        """Whether an outcome that is older than the case's is the one that the case should have had."""
        if not self._dates_outcomes or entry.outcome is None:
            return False
        mistake = self.corrections.dropped(case.id, case.outcome)
        if mistake is None or not self.corrections.could_know_of(mistake):
            return False
        self.corrections.postpone(Correction(entry, entry.outcome, mistake))
        return True

    def _is_repeat(self, entry: TableEntry, subject: Subject, case: Case) -> bool:
        """Whether a cell from the very time of the log's value was imported before, and overruled by the next row."""
        if not self._is_earlier(case):
            return False
        if subject is None:
            imported = self._superseded_rows.imported_outcome(case.id)
            if imported and imported.is_correction:
                return False
        return self._superseded_rows.is_repeat(entry, subject)

    def _open(self, entry: TableEntry, replaces: bool) -> None:
        if entry.values is None:
            raise InvalidInput(
                f"the outcome of case {quoted(entry.case)} is dated before its first row. Correct the dates."
            )
        values = entry.values
        if None in values.values():
            values = {name: value for name, value in values.items() if value is not None}
        if self._lacking_columns and not replaces:
            raise InvalidInput(
                f"case {quoted(entry.case)} is new, but there is no column for {listed(self._lacking_columns)}, which "
                "the model uses. Add the column or, to leave it missing, list the other columns with --attributes."
            )
        settled = entry
        if self._ends_outside(entry, PENDING, values=None):
            settled = entry._replace(outcome=OUTSIDE)
        if entry.recalls is None:
            self._checks.opening(settled)
        fields: dict[str, Any] = {"values": values}
        if replaces:
            fields["replaces"] = True
        # In a history an ending is an event of its own, since an earlier row may yet turn up that overrules it.
        opens_with = entry.outcome if self._dated else settled.outcome
        if opens_with and (entry.recalls or not self._outcomes_are_migrations):
            fields["outcome"] = opens_with
            self._submit(Opened, entry, fields)
            return
        self._submit(Opened, entry, fields, may_fire=True)
        if settled.outcome or entry.closing:
            self._apply(entry._replace(values=None))

    def _migrate(self, entry: TableEntry, values: dict[str, Raw], via: str | None) -> None:
        fields: dict[str, Any] = {"via": via}
        if values:
            fields["values"] = values
        if entry.outcome == OUTSIDE:
            self._submit(MigratedOut, entry, fields)
        else:
            fields["target"] = entry.outcome
            self._submit(MigratedIn, entry, fields)

    def _submit(self, kind: type[_RowEvent], entry: TableEntry, fields: dict[str, Any], may_fire: bool = False) -> None:
        """Record an event of these fields, to which it adds those that all an entry's events share.

        `may_fire` is for an event that could set off a transfer.
        """
        if entry.at is not None:
            fields["at"] = from_micros(entry.at)
        # A row that states an outcome wins over transfers, even where its event does not carry that outcome.
        if may_fire and entry.outcome is not None and self._rulebook.model.transfers:
            fields["fires"] = False
        if entry.recalls is None:
            fields["case"] = entry.case
            fields["by"] = BY_IMPORT
            event = unchecked(kind, fields)  # Its cells were checked when they were read.
        else:
            event = kind(**fields | _fields_to_repeat(entry.recalls, may_fire))

        if self._spelling_change:
            self._writer.submit(self._spelling_change.model_copy(update={"at": event.at}))
            self._spelling_change = None
        self._writer.submit(event)


def _was_by_hand(entry: TableEntry) -> bool:
    """Whether it tells again an event that no import made. That is recorded even where it now changes nothing."""
    return entry.recalls is not None and entry.recalls.by != BY_IMPORT


def _fields_to_repeat(event: CaseEvent, may_fire: bool) -> dict[str, Any]:
    """What an event keeps when it is told again. Its key and its tag go on naming the first time."""
    fields: dict[str, Any] = {"case": event.case}
    if event.by is not None and not is_token(event.by):
        fields["by"] = event.by
    if event.note is not None:
        fields["note"] = event.note
    if may_fire and isinstance(event, Opened | Revised) and not event.fires:
        fields["fires"] = False
    return fields
