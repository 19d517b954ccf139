"""What a table's entries say that the log does not, as events."""

from collections.abc import Iterable
from typing import Any

from trisect.engine.derive import Writer
from trisect.engine.imports.lateness import Lateness
from trisect.engine.imports.plan import Plan
from trisect.engine.imports.spool import Entry, Report
from trisect.events.cases import OUTSIDE, ClockAdvanced, Fitted, MigratedIn, MigratedOut, Opened, Revised
from trisect.events.clock import from_micros
from trisect.events.errors import InvalidInput, listed, quoted
from trisect.events.values import Raw, category, quantity
from trisect.projections.state import Case


class Differences:
    def __init__(self, plan: Plan, writer: Writer) -> None:
        self._plan, self._writer = plan, writer
        self._rulebook = writer.fold.rulebook
        self._as_migration = bool(plan.layout.enters or plan.layout.leaves)
        named = plan.options.attributes is not None
        self._lacking = [] if named else [n for n in self._rulebook.model.in_use if n not in plan.attributes.columns]
        self.lateness = Lateness(writer)
        self.withdrawn = 0

    def write(self, report: Report) -> None:
        plan, writer, progress = self._plan, self._writer, self._writer.fold.progress
        dated, horizon, at = bool(plan.layout.time), self._rulebook.model.horizon, None
        unfitted_step = progress.unfitted_step
        writer.fits_on_its_own = dated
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
        self.lateness.refuse_the_rest(plan.problems)
        if horizon and at is not None and progress.clock is not None and at > progress.clock:
            writer.submit(ClockAdvanced(at=from_micros(at)))
        writer.fits_on_its_own = True
        if progress.unfitted and progress.unfitted_step != unfitted_step and writer.needs_fits():
            writer.submit(Fitted(at=None if at is None else from_micros(max(at, progress.clock or at))))

    def _settled(self, entries: Iterable[tuple[Entry, bool]]) -> Iterable[Entry]:
        """Rows that tie with what the log already has may have been seen in part, so only their sum counts."""
        held: dict[str, Entry | None] = {}
        for entry, last in entries:
            if not last and entry.case not in held:
                case = self._writer.fold.workspace.case(entry.case)
                dates = (case.opened, case.stated, *case.revised.values()) if case else ()
                seen = any(date is not None and entry.at is not None and date >= entry.at for date in dates)
                held[entry.case] = entry if seen else None
            if earlier := held.get(entry.case):
                values = (earlier.values or {}) | (entry.values or {})
                entry = held[entry.case] = entry._replace(values=values, outcome=entry.outcome or earlier.outcome)
            if last or not earlier:
                yield entry
            if last:
                held.pop(entry.case, None)

    def _apply(self, entry: Entry) -> None:
        case = self._writer.fold.workspace.case(entry.case)
        common: dict[str, Any] = {"case": entry.case}
        if entry.at is not None:
            common["at"] = from_micros(entry.at)
        if case is None:
            self._open(entry, common)
            return
        if case.block is None:
            self.withdrawn += entry.values is not None
            return
        self.lateness.overrule(entry)
        outdated = self.lateness.outdated
        values = {
            name: value
            for name, value in (entry.values or {}).items()
            if self._differs(case, name, value) and not outdated(entry, name, value, case.given_at(name))
        }
        outcome = entry.outcome
        if outcome in (None, case.outcome) or outdated(entry, None, outcome, case.stated):
            outcome = None
        if outcome:
            self._migrate(outcome, common | ({"values": values} if values else {}))
        elif values:
            self._writer.submit(Revised(values=values, **common), outcome_stated=entry.outcome is not None)

    def _differs(self, case: Case, name: str, value: Raw) -> bool:
        if (old := case.values.get(name)) == value:
            return False
        if name in self._rulebook.triggers.numeric:
            return quantity(old) != quantity(value)
        as_is = self._rulebook.model.attributes[name].exact
        return category(old, as_is) != category(value, as_is)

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
        self._writer.submit(Opened(values=values, **stated, **common), outcome_stated=entry.outcome is not None)
        if entry.outcome and self._as_migration:
            self._apply(entry._replace(values=None))

    def _migrate(self, outcome: str, fields: dict[str, Any]) -> None:
        if outcome == OUTSIDE:
            self._writer.submit(MigratedOut(via="import", **fields))
        else:
            self._writer.submit(MigratedIn(via="import", target=outcome, **fields))
