"""An import from end to end, all or nothing."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any, TypeVar

from trisect.engine.importing.formats import Source
from trisect.engine.importing.logged_numbers import InLog, LoggedNumbers, logged_numbers
from trisect.engine.importing.model_file import ModelFile
from trisect.engine.importing.options import ImportOptions
from trisect.engine.importing.outcome_checks import OutcomeChecks
from trisect.engine.importing.plan import ImportPlan, model_change, plan_import
from trisect.engine.importing.spool import Spool
from trisect.engine.importing.summary import ImportSummary
from trisect.engine.importing.updates import CaseUpdater
from trisect.engine.progress import Report, quietly
from trisect.engine.read import decisions
from trisect.engine.read.notices import news
from trisect.engine.write.store import Store, drafting
from trisect.engine.write.writer import Writer
from trisect.events.base import Event
from trisect.events.errors import Conflict, InvalidInput, LogError, counted, listed, located, raised_by_caller
from trisect.events.log.locations import Location
from trisect.events.model import Configured, Model, ModelFields
from trisect.events.panel import FIRST_REVIEWER, ReviewerAmended, ReviewerJoined
from trisect.events.vocabulary import NewEvent
from trisect.projections.model.estimators import ESTIMATORS
from trisect.projections.net_moves import Shift, shifts

_OUT_OF_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
_Signed = TypeVar("_Signed", bound=Event)


class PreparedImport:
    """A table that has been read and checked against a model, ready to be written. `prepared` makes one."""

    def __init__(self, plan: ImportPlan, base: ModelFields, model_file: ModelFile | None, report: Report) -> None:
        self.model = plan.model
        """The model that the log must have for this table. A new log can start with it."""
        self._plan = plan
        self._base = base
        self._model_file = model_file
        self._report = report

    def write(self, writer: Writer, dry_run: bool = False) -> ImportSummary:
        """Record the model, a first panel and the cases, as far as the log does not have them.

        `dry_run` only goes into the summary: it is for the caller to roll the transaction back.
        Raises InvalidInput if the table does not suit the log, and Conflict if the log's model has changed.
        """
        self._check_suits(writer)
        start = writer.position
        had_cases = writer.case_count > 0
        recorded_before = Counter(writer.recorded)

        checks = OutcomeChecks(self._plan, writer)
        spelling_change = self._write_model(writer)
        # A change of panel is dated now. After the rows of a history, it leaves the log in order of time.
        panel_comes_last = had_cases and bool(self._plan.layout.time) and not writer.scripted
        if not panel_comes_last:
            self._write_panel(writer)
        updater = CaseUpdater(self._plan, writer, checks, spelling_change, start)
        updater.write(self._report)
        if panel_comes_last:
            self._write_panel(writer)

        self._report("Deciding", None)
        now = writer.snapshot()
        recorded = Counter(writer.recorded) - recorded_before
        appended = now.position
        if isinstance(self._base, Model):  # Otherwise the log was made for this import, so its first event counts.
            appended -= start
        moved: tuple[Shift, ...] = ()
        if had_cases:
            moved = tuple(shifts(now.at(start), now))
        regions = tuple(decisions.regions(now, target) for target in self.model.targets)
        to_say: list[str] = []
        for each in regions:
            to_say += news(each.notices, now.at(start), now, each.target) if had_cases else each.notices
        notices = [
            *self._notices(updater, had_cases),
            *updater.corrections.notices(writer.name),
        ]
        return ImportSummary(
            source=self._plan.table.name,
            rows=self._plan.spool.row_count,
            appended=appended,
            opened=recorded["opened"] - len(updater.retellings.cases),
            revised=recorded["revised"],
            migrated_in=recorded["migrated_in"],
            migrated_out=recorded["migrated_out"],
            matured=recorded["matured"],
            late=recorded["late"],
            superseded=updater.superseded,
            corrected=updater.corrected,
            withdrawn=updater.withdrawn,
            erased=updater.erased,
            columns=self._plan.attributes.uses(self.model),
            moved=moved,
            regions=regions,
            notices=tuple(notices),
            dry_run=dry_run,
            withdrawals=recorded["withdrawn"],
            taken_back=updater.corrections.positions,
            retold=len(updater.retellings.cases),
            news=tuple(dict.fromkeys(to_say)),
        )

    def _check_suits(self, writer: Writer) -> None:
        layout = self._plan.layout
        if isinstance(self._base, Model) and writer.rulebook.model != self._base:
            raise Conflict(
                f"{writer.name}: its model changed while the table was being read. Import it again.",
                code="model_conflict",
            )
        if writer.case_count and not layout.id:
            raise InvalidInput(
                f"{writer.name} has cases already, and row numbers cannot say which rows are which. "
                "Name the column of ids with --id, or import into a new log."
            )
        if self.model.horizon and not (layout.time or writer.scripted):
            raise InvalidInput("a horizon counts from each case's date. Name the column of dates with --time.")

    def _write_model(self, writer: Writer) -> Configured | None:
        """Record any change to the model, or return an event that is worth recording only if some case changes.

        That is a change of spelling, or one that says who ran the import: events about cases are all by `import`.
        """
        current = writer.rulebook.model
        change = model_change(current, self.model)
        if change is None:
            if self._plan.options.by and isinstance(self._base, Model):
                return Configured(layout=current.layout, by=self._plan.options.by, note="An import follows.")
            return None
        if self._plan.changes_only_spelling(current):
            return self._signed(change)
        with located("the model"):
            writer.submit(self._signed(change))
        return None

    def _write_panel(self, writer: Writer) -> None:
        """Record a first panel. Importing again with the same options changes nothing."""
        placed_events = []
        if self._model_file and not writer.rulebook.reviewers:
            placed_events.extend(self._model_file.panel)
        if event := _first_reviewer_event(self._plan.options, writer):
            placed_events.append((writer.name, event))
        for place, event in placed_events:
            with located(place):
                writer.submit(self._signed(event))

    def _signed(self, event: _Signed) -> _Signed:
        """A change of rules as made by whoever runs the import, unless it names someone itself."""
        by = self._plan.options.by
        if by is None or event.by is not None:
            return event
        return event.model_copy(update={"by": by})

    def _notices(self, updater: CaseUpdater, had_cases: bool) -> Iterator[str]:
        yield from self._plan.table.notices
        if self._model_file and self._model_file.other_steps:
            other_steps = counted(self._model_file.other_steps, "other step")
            yield f"{self._model_file.name} gave its model and panel, but not {other_steps}."
        yield from self._plan.attributes.notices(self.model)
        yield from self._plan.outcomes.notices
        if self._plan.options.decide_at and not ESTIMATORS[self.model.estimator.kind].is_recorded:
            yield f"Only a scorecard goes by --decide-at, so it has no effect under {self.model.estimator.kind}."
        if retold := updater.retellings.cases:
            yield (
                f"This file changes the past of {counted(len(retold), 'case')}, which the log now tells afresh: "
                f"{listed(retold)}. The counts include the facts that were told again."
            )
        if updater.opened_too_late:
            yield (
                f"This file has rows from before the log opened {counted(len(updater.opened_too_late), 'case')}: "
                f"{listed(updater.opened_too_late)}. They keep their later opening, since they were opened more than "
                "once, or have facts with no date, or the file also takes back their outcome."
            )
        if had_cases and not updater.knew_a_case:
            yield "None of these ids was in the log. If some should be, check how they are written."
        if not self._plan.layout.id:
            yield "The ids are row numbers. To import into this log again, it would need --id."


def _first_reviewer_event(options: ImportOptions, writer: Writer) -> NewEvent | None:
    """The event that `--losses` or `--thresholds` calls for, if any."""
    stance: dict[str, Any]
    if options.losses:
        stance = {"losses": options.losses}
    elif options.thresholds:
        stance = {"thresholds": options.thresholds}
    else:
        return None

    reviewers = writer.rulebook.reviewers
    if not reviewers:
        return ReviewerJoined(reviewer=FIRST_REVIEWER, **stance)
    if FIRST_REVIEWER not in reviewers:
        raise InvalidInput(
            f"{writer.name} has a panel already, and --losses and --thresholds only give it a first reviewer. "
            "Leave them out, or append reviewer_joined."
        )
    current = reviewers[FIRST_REVIEWER].joined
    if current.losses == options.losses and current.thresholds == options.thresholds:
        return None
    return ReviewerAmended(reviewer=FIRST_REVIEWER, **stance)


@contextmanager
def prepared(
    source: Source,
    options: ImportOptions,
    base: ModelFields,
    model_file: ModelFile | None,
    report: Report = quietly,
    logged: LoggedNumbers | None = None,
) -> Iterator[PreparedImport]:
    """Read and check a table without touching any log. It can be written inside the `with` block.

    `base` is the log's `Model` or, if there is no log yet, the fields that its model is to start from.
    `model_file` is what the file in `options.model` holds: the caller reads it.
    `logged` is the log's `logged_numbers`.
    """
    in_log = InLog(attributes=(), numbers={})
    if isinstance(base, Model):
        in_log = InLog(attributes=base.attributes.keys(), numbers=logged or {})
    try:
        with closing(Spool()) as spool:
            plan = plan_import(source, options, _with_model_file(base, model_file), in_log, spool, report)
            yield PreparedImport(plan, base, model_file, report)
    except sqlite3.OperationalError as error:
        if raised_by_caller(error):
            raise
        primary_code = error.sqlite_errorcode & 0xFF
        if primary_code not in _OUT_OF_ROOM:
            raise
        raise LogError(
            f"{error}, so nothing was imported. Make room beside the log and in the temporary folder."
        ) from None


def _with_model_file(base: ModelFields, model_file: ModelFile | None) -> ModelFields:
    if model_file is None:
        return base
    if not isinstance(base, Model):
        return model_file.model
    with located(model_file.name):
        return base.amended(model_file.model)


class _DryRun(Exception):
    """Rolls the transaction back and discards a new log."""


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
    logged = None
    if isinstance(log, Store):
        with log.reading() as snapshot:
            base = snapshot.rulebook.model
            logged = logged_numbers(snapshot)

    with suppress(_DryRun), ExitStack() as stack:
        ready = stack.enter_context(prepared(source, options, base, model_file, report, logged))
        if not isinstance(log, Store):
            log = stack.enter_context(drafting(log, ready.model, options.by))
        writer = stack.enter_context(log.writing())
        summary = ready.write(writer, dry_run)
        if dry_run:
            raise _DryRun
    return summary
