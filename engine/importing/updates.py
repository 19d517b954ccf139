"""What a table's entries say that the log does not, as events."""

from collections.abc import Iterable
from contextlib import nullcontext, suppress
from typing import Any

from trisect.engine.importing.plan import Plan
from trisect.engine.importing.spool import Entry
from trisect.engine.importing.superseded import AUTHOR, Hindsight, Subject
from trisect.engine.progress import Report
from trisect.engine.write.writer import Writer
from trisect.events.base import Event
from trisect.events.cases import OUTSIDE, PENDING, ClockAdvanced, MigratedIn, MigratedOut, Opened, Revised
from trisect.events.clock import from_micros
from trisect.events.errors import InvalidInput, listed, quoted
from trisect.events.model import Configured
from trisect.events.values import Raw, category, quantity
from trisect.projections.storage.rows import Case


class Differences:
    """`learned` is what the model should remember of this file's spelling, if the file has any news."""

    def __init__(self, plan: Plan, writer: Writer, learned: Configured | None) -> None:
        self._plan, self._writer, self._learned = plan, writer, learned
        self._rulebook = writer.rulebook
        self._as_migration = bool(plan.layout.enters or plan.layout.leaves)
        named = plan.options.attributes is not None
        self._lacking = [] if named else [n for n in self._rulebook.model.in_use if n not in plan.attributes.columns]
        self._hindsight = Hindsight(writer, plan.spool)
        self.withdrawn = self.superseded = self.corrected = 0
        self.knew_a_case = False
        self._first_new = writer.case_count + 1

    def write(self, report: Report) -> None:
        plan, writer = self._plan, self._writer
        dated, horizon, at = bool(plan.layout.time), self._rulebook.model.horizon, None
        start = writer.position
        with nullcontext() if dated else writer.without_fits():
            for number, entry in enumerate(self._settled(plan.spool.in_order(dated))):
                at = entry.at
                try:
                    if horizon and at is not None:
                        writer.mature(before=at)
                    self._apply(entry)
                except InvalidInput as error:
                    raise error.at(plan.problems.place(entry.line)) from None
                if number % 2_000 == 0:
                    report("Recording", number / plan.spool.entries)
            self.superseded = self._hindsight.passed_over(plan.problems)
            plan.problems.check()
            if horizon and at is not None and writer.clock is not None and at > writer.clock:
                writer.submit(ClockAdvanced(at=from_micros(at)))
        writer.fit_if_changed(start, None if at is None else from_micros(max(at, writer.clock or at)))

    def _submit(self, event: Event) -> None:
        if self._learned:
            self._writer.submit(self._learned.model_copy(update={"at": event.at}))
            self._learned = None
        self._writer.submit(event)

    def _settled(self, entries: Iterable[tuple[Entry, bool]]) -> Iterable[Entry]:
        """A case's rows at one time share the outcome that one of them has stated.

        If they tie with what the log already has they may have been seen in part, so only their sum counts.
        """
        held: dict[str, tuple[Entry, bool]] = {}
        for entry, last in entries:
            seen = False
            if entry.case in held:
                earlier, seen = held.pop(entry.case)
                values = (earlier.values or {}) | (entry.values or {}) if seen else entry.values
                entry = entry._replace(values=values, outcome=entry.outcome or earlier.outcome)
            elif not last and (case := self._writer.case(entry.case)):
                latest = self._writer.facts(case).latest(case.stated)
                seen = latest is not None and entry.at is not None and latest >= entry.at
            if not last:
                held[entry.case] = entry, seen
            if last or not seen:
                yield entry

    def _apply(self, entry: Entry) -> None:
        case = self._writer.case(entry.case)
        common: dict[str, Any] = {"case": entry.case, "by": AUTHOR}
        if entry.at is not None:
            common["at"] = from_micros(entry.at)
        if case is None:
            self._open(entry, common)
            return
        self.knew_a_case |= case.number < self._first_new
        if case.block is None:
            self.withdrawn += entry.values is not None
            return
        news = self._news(entry, case)
        outcome = news.pop(None, None)
        values = {name: value for name, value in news.items() if name}
        if outcome:
            self._migrate(str(outcome), common | ({"values": values} if values else {}))
        elif values:
            self._submit(Revised(values=values, **common, **self._firing(entry)))

    def _news(self, entry: Entry, case: Case) -> dict[Subject, Raw]:
        """What the entry says that differs from the log, and is newer."""
        hindsight, facts = self._hindsight, self._writer.facts(case)
        news: dict[Subject, Raw] = {
            name: value
            for name, value in (entry.values or {}).items()
            if self._differ(name, facts.values.get(name), value)
        }
        if entry.outcome not in (None, case.outcome):
            news[None] = entry.outcome
        if (
            entry.undated_outside
            and case.outcome not in (PENDING, OUTSIDE)
            and hindsight.retracts(case.id, case.outcome)
        ):
            self._plan.problems.add(
                entry.line,
                f"case {quoted(case.id)} was imported as {quoted(case.outcome)}, and this says that it is outside "
                "but not since when. Give the outcome a time.",
            )
        if entry.at is not None:
            return {
                subject: value
                for subject, value in news.items()
                if not hindsight.outdated(entry, subject, value, facts.given_at(subject) if subject else case.stated)
            }
        last = hindsight.last_imported(case.id) if news else {}
        stale = {each for each, value in news.items() if each in last and not self._differ(each, last[each], value)}
        self.corrected += bool(stale)
        return {subject: value for subject, value in news.items() if subject not in stale}

    def _differ(self, subject: Subject, old: Raw, new: Raw) -> bool:
        if old == new or subject is None:
            return old != new
        if subject in self._rulebook.triggers.numeric:
            with suppress(InvalidInput):  # It may have been text before the attribute was cut.
                return quantity(old) != quantity(new)
        as_is = self._rulebook.model.attributes[subject].exact
        return category(old, as_is) != category(new, as_is)

    def _open(self, entry: Entry, common: dict[str, Any]) -> None:
        if entry.values is None:
            raise InvalidInput(
                f"the outcome of case {quoted(entry.case)} is dated before its first row. Correct the dates."
            )
        if self._lacking:
            raise InvalidInput(
                f"case {quoted(entry.case)} is new, but there is no column for {listed(self._lacking)}, which the "
                "model uses. Add the column or, to leave it missing, list the other columns with --attributes."
            )
        values: dict[str, Raw] = {name: value for name, value in entry.values.items() if value is not None}
        stated: dict[str, Any] = {"outcome": entry.outcome} if entry.outcome and not self._as_migration else {}
        self._submit(Opened(values=values, **(stated or self._firing(entry)), **common))
        if entry.outcome and self._as_migration:
            self._apply(entry._replace(values=None))

    def _firing(self, entry: Entry) -> dict[str, Any]:
        """A row that states an outcome wins over transfers, even where its event does not carry that outcome."""
        return {"fires": False} if entry.outcome is not None and self._rulebook.model.transfers else {}

    def _migrate(self, outcome: str, fields: dict[str, Any]) -> None:
        if outcome == OUTSIDE:
            self._submit(MigratedOut(via=AUTHOR, **fields))
        else:
            self._submit(MigratedIn(via=AUTHOR, target=outcome, **fields))
