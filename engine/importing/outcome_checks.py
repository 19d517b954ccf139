"""Refusing the ways of reading outcomes that are nearly always a mistake, and that would give no sign of it later."""

from trisect.engine.importing.plan import ImportPlan
from trisect.engine.importing.spool import TableEntry
from trisect.engine.write.writer import Writer
from trisect.events.errors import InvalidInput, quoted
from trisect.events.model import Configured, Layout

_FIELDS_THAT_GIVE_OUTCOMES = {"time", "outcome", "outcome_time", "enters", "leaves"}


class OutcomeChecks:
    """Watches what an import does with outcomes. It must be made before the import changes the log's model."""

    def __init__(self, plan: ImportPlan, writer: Writer) -> None:
        layout = plan.layout
        self._applies = not _is_inherited(layout, writer)
        self._needs_times = bool(layout.time and not (plan.model.horizon or layout.outcomes_known_at_once))
        self._outcome_column = layout.outcome

    def opening(self, entry: TableEntry) -> None:
        """An entry opens its case. Raises InvalidInput if it has an outcome that may have been known only later."""
        if self._applies and self._needs_times and self._outcome_column and entry.outcome:
            raise InvalidInput(
                f"case {quoted(entry.case)} has its outcome on the row that opens it, so it would count as known on "
                "day one. Name the column that dates it with --outcome-time; or pass --horizon, such as 730d, the age "
                "by which outcomes are known; or, if they really were known then, pass --outcomes-known-at-once."
            )


def _is_inherited(layout: Layout, writer: Writer) -> bool:
    """Whether a log of format 1, which had no such checks, reads its outcomes in this way already."""
    kept = writer.rulebook.model.layout
    first = writer.snapshot().record(1).event()
    if kept is None or not isinstance(first, Configured) or first.format != 1:
        return False
    return all(getattr(kept, field) == getattr(layout, field) for field in _FIELDS_THAT_GIVE_OUTCOMES)
