"""Refusing the ways of reading outcomes that are nearly always a mistake, and that would give no sign of it later."""

from trisect.engine.importing.plan import ImportPlan
from trisect.engine.importing.spool import TableEntry
from trisect.engine.write.writer import Writer
from trisect.events.cases import OUTSIDE
from trisect.events.errors import InvalidInput, listed, quoted
from trisect.events.model import Configured, Layout

_FIELDS_THAT_GIVE_OUTCOMES = {"time", "outcome", "outcome_time", "enters", "leaves"}
_ENOUGH_TO_TELL = 10
"""In a history of events a few cases may well enter on their first row. So many, if they are most, are a pattern."""
_HORIZON_OR_AT_ONCE = (
    "pass --horizon, such as 730d, the age by which outcomes are known; or, if they really were known then, "
    "pass --outcomes-known-at-once. If an earlier file has the first rows, import that one first."
)


class OutcomeChecks:
    """Watches what an import does with outcomes. It must be made before the import changes the log's model."""

    def __init__(self, plan: ImportPlan, writer: Writer) -> None:
        layout = plan.layout
        self._plan = plan
        self._writer = writer
        self._applies = not _is_inherited(layout, writer)
        self._needs_times = bool(layout.time and not (plan.model.horizon or layout.outcomes_known_at_once))
        self._entered = 0
        self._entered_on_opening = 0
        self._undone = 0

    def opening(self, entry: TableEntry) -> None:
        """An entry opens its case. Raises InvalidInput if it has an outcome that may have been known only later."""
        if not (entry.outcome and self._applies and self._needs_times):
            return
        if self._plan.layout.outcome:
            raise InvalidInput(
                f"case {quoted(entry.case)} has its outcome on the row that opens it, so it would count as known on "
                f"day one. Name the column that dates it with --outcome-time; or {_HORIZON_OR_AT_ONCE}"
            )
        if entry.outcome != OUTSIDE:
            self._entered_on_opening += 1

    def opening_again(self, entry: TableEntry) -> None:
        """An entry has the time at which an earlier import opened its case, and an outcome that is new to the log."""
        first = next(self._plan.spool.entries_of(entry.case))
        if first.outcome is not None:
            self.opening(entry)

    def migration(self, was: str, outcome: str) -> None:
        """A row moves a case from one outcome to another."""
        if outcome != OUTSIDE:
            self._entered += 1
        elif was in self._plan.model.targets:
            self._undone += 1

    def finish(self) -> None:
        """Raise InvalidInput if most members entered on their first row, or if members were lost by mistake."""
        on_opening = self._entered_on_opening
        if on_opening >= _ENOUGH_TO_TELL and 2 * on_opening > self._entered:
            raise InvalidInput(
                f"{self._plan.table.name}: {on_opening:,} cases meet --enters on the row that opens them, so their "
                f"outcomes would count as known on day one. Use --outcome with --outcome-time; or {_HORIZON_OR_AT_ONCE}"
            )
        if self._undone and self._plan.layout.leaves and self._applies:
            self._check_most_stay()
        values = self._plan.outcomes.values_without_target
        if self._undone >= _ENOUGH_TO_TELL and len(values) > 1:
            raise InvalidInput(
                f"{self._plan.table.name}: its outcomes are {listed(values)}, and never "
                f"{listed(self._plan.model.targets)}, so {self._undone:,} members would become outside. If the "
                'spelling has changed, write it as before. If they really are outside, write "outside" for them all.'
            )

    def _check_most_stay(self) -> None:
        (target,) = self._plan.outcomes.targets
        if any(transfer.out_of == target for transfer in self._plan.model.transfers.values()):
            return
        if self._entered >= 2 * self._undone:  # Most imports are spared the count.
            return
        members = sum(stay.outcome == target for stay in self._writer.snapshot().stays())
        if self._undone > members:
            raise InvalidInput(
                f"{self._plan.table.name}: --leaves would undo {self._undone:,} of "
                f"{self._undone + members:,} entries into {quoted(target)}. If those rows only end "
                "a case, and a member stays one, pass --ends in place of --leaves. If members do leave, declare a way "
                f"out in a --model file: transfers: {{left: {{out_of: {quoted(target)}}}}}"
            )


def _is_inherited(layout: Layout, writer: Writer) -> bool:
    """Whether a log of format 1, which had no such checks, reads its outcomes in this way already."""
    kept = writer.rulebook.model.layout
    first = writer.snapshot().record(1).event()
    if kept is None or not isinstance(first, Configured) or first.format != 1:
        return False
    return all(getattr(kept, field) == getattr(layout, field) for field in _FIELDS_THAT_GIVE_OUTCOMES)
