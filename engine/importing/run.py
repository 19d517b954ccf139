"""An import from end to end, all or nothing."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from trisect.engine.importing.formats import Source
from trisect.engine.importing.model_file import ModelFile
from trisect.engine.importing.options import ImportOptions
from trisect.engine.importing.plan import Plan, configuring
from trisect.engine.importing.spool import Spool
from trisect.engine.importing.summary import ImportSummary
from trisect.engine.importing.updates import Differences
from trisect.engine.progress import Report, quietly
from trisect.engine.read import decisions as queries
from trisect.engine.write.store import Store, drafting
from trisect.engine.write.writer import Writer
from trisect.events.base import Event
from trisect.events.clock import from_micros
from trisect.events.errors import Conflict, InvalidInput, LogError, counted, located
from trisect.events.log.locations import Location
from trisect.events.model import Model, ModelFields
from trisect.events.panel import FIRST_REVIEWER, ReviewerAmended, ReviewerJoined
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.net_moves import shifts


class Import:
    """A table that has been read and checked against a model, ready to be written."""

    def __init__(
        self,
        source: Source,
        options: ImportOptions,
        base: ModelFields,
        model_file: ModelFile | None,
        spool: Spool,
        report: Report,
    ) -> None:
        self._options, self._base, self._report = options, base, report
        self._panel: list[tuple[str, Event]] = []
        self._notices: list[str] = []
        if model_file:
            self._panel = model_file.panel
            if model_file.other_steps:
                others = counted(model_file.other_steps, "other step")
                self._notices.append(f"{model_file.name} gave its model and panel, but not {others}.")
            with located(model_file.name):
                base = base.amended(model_file.model) if isinstance(base, Model) else model_file.model
        self._plan = Plan(source, options, base, spool, report)
        self.model = self._plan.model

    def write(self, writer: Writer, dry_run: bool = False) -> ImportSummary:
        plan, before = self._plan, Counter(writer.recorded)
        start, had_cases, model = writer.position, writer.case_count, writer.rulebook.model
        if isinstance(self._base, Model) and model != self._base:
            raise Conflict(f"{writer.name}: its model changed while the table was being read. Import it again.")
        if had_cases and not plan.layout.id:
            raise InvalidInput(
                f"{writer.name} has cases already, and row numbers cannot say which rows are which. "
                "Name the column of ids with --id, or import into a new log."
            )
        if self.model.horizon and not (plan.layout.time or writer.scripted):
            raise InvalidInput("a horizon counts from each case's date. Name the column of dates with --time.")
        # In a history, a change of rules that bore today's date would stand before rows of earlier days.
        clock = writer.clock
        at = from_micros(clock) if plan.layout.time and clock is not None else None
        change, learned = configuring(model, self.model), None
        if change and plan.only_learned(model):
            learned = change
        elif change:
            with located("the model"):
                writer.submit(change.model_copy(update={"at": at}))
        for place, event in self._panel_events(writer.rulebook, writer.name):
            with located(place):
                writer.submit(event.model_copy(update={"at": event.at or at}))
        differences = Differences(plan, writer, learned)
        differences.write(self._report)
        notices = [*plan.table.notices, *self._notices, *plan.attributes.notices, *plan.outcomes.notices]
        if had_cases and not differences.knew_a_case:
            notices.append("None of these ids was in the log. If some should be, check how they are written.")
        if not plan.layout.id:
            notices.append("The ids are row numbers. To import into this log again, it would need --id.")
        self._report("Deciding", None)
        now, recorded = writer.snapshot(), Counter(writer.recorded) - before
        return ImportSummary(
            source=plan.table.name,
            rows=plan.spool.length,
            appended=now.position - (start if isinstance(self._base, Model) else 0),
            **{
                kind: recorded[kind] for kind in ("opened", "revised", "migrated_in", "migrated_out", "matured", "late")
            },
            superseded=differences.superseded,
            corrected=differences.corrected,
            withdrawn=differences.withdrawn,
            columns=plan.attributes.uses(self.model),
            moved=tuple(shifts(now.at(start), now)) if had_cases else (),
            regions=tuple(queries.regions(now, target) for target in self.model.targets),
            notices=tuple(notices),
            dry_run=dry_run,
        )

    def _panel_events(self, rulebook: Rulebook, log: str) -> list[tuple[str, Event]]:
        """A first panel; importing again with the same options changes nothing."""
        options, reviewers = self._options, rulebook.reviewers
        events = [] if reviewers else list(self._panel)
        stance = {name: value for name in ("losses", "thresholds") if (value := getattr(options, name))}
        if not stance:
            return events
        if not reviewers:
            return [*events, (log, ReviewerJoined(reviewer=FIRST_REVIEWER, **stance))]
        if (first := reviewers.get(FIRST_REVIEWER)) is None:
            raise InvalidInput(
                f"{log} has a panel already, and --losses and --thresholds only give it a first reviewer. "
                "Leave them out, or append reviewer_joined."
            )
        same = (first.joined.losses, first.joined.thresholds) == (options.losses, options.thresholds)
        return [] if same else [(log, ReviewerAmended(reviewer=FIRST_REVIEWER, **stance))]


@contextmanager
def prepared(
    source: Source, options: ImportOptions, base: ModelFields, model_file: ModelFile | None, report: Report = quietly
) -> Iterator[Import]:
    try:
        with closing(Spool()) as spool:
            yield Import(source, options, base, model_file, spool, report)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
            raise
        raise LogError(
            f"{error}, so nothing was imported. Make room beside the log and in the temporary folder."
        ) from None


class _DryRun(Exception):
    """Takes the transaction back."""


def run_import(
    log: Store | Location,
    source: Source,
    options: ImportOptions,
    *,
    model_file: ModelFile | None,
    report: Report,
    dry_run: bool,
) -> ImportSummary:
    """Import a table in one transaction: into an open store, or into a new log at a location."""
    base = ModelFields()
    if isinstance(log, Store):
        with log.reading() as snapshot:
            base = snapshot.rulebook.model
    with suppress(_DryRun), ExitStack() as stack:
        ready = stack.enter_context(prepared(source, options, base, model_file, report))
        if not isinstance(log, Store):
            log = stack.enter_context(drafting(log, ready.model))
        with log.writing() as writer:
            summary = ready.write(writer, dry_run)
            if dry_run:
                raise _DryRun
    return summary
