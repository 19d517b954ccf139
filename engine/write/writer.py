"""From what a caller gives to what the log holds. A write flows one way: validate, derive, append, fold."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from pydantic_core import PydanticSerializationError, from_json

from trisect.engine.write import derive
from trisect.engine.write.appender import Appender
from trisect.engine.write.validation import check_explained, check_new_action, check_same, validate
from trisect.engine.write.wall_clock import LEEWAY
from trisect.events.cases import (
    ON_THE_CLOCK,
    Acted,
    CaseEvent,
    Erased,
    Fitted,
    HandlerErased,
    Matured,
    MigratedIn,
    MigratedOut,
)
from trisect.events.clock import spell_moment, to_micros
from trisect.events.codec import encode
from trisect.events.diagnostics import timed
from trisect.events.errors import InvalidInput
from trisect.events.log.protocol import Record
from trisect.events.model import decides_alike
from trisect.events.renaming import renamed_event
from trisect.events.repeats import Repeated
from trisect.events.vocabulary import AnyEvent, NewEvent
from trisect.projections.model.attribute_names import AttributeNames
from trisect.projections.model.estimators import ESTIMATORS
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.storage.digests import Digests
from trisect.projections.storage.rows import Case, Facts
from trisect.projections.storage.snapshot import Snapshot


class Maturity(NamedTuple):
    """A case, and the time at which it reaches the horizon."""

    case: str
    due: int | None


class Writer:
    """Turns events into steps, inside one transaction. After an error it must not be used again.

    An event with no date is dated now. In a script it takes the date of the one before it instead, or at first the
    log's clock.
    """

    def __init__(self, log: Appender, scripted: bool) -> None:
        self.name = log.log.name
        self.scripted = scripted
        self.start = log.progress.position
        """The position before the first event of this transaction."""
        self.skipped = 0
        """How many events were left out because their key was already in the log, or they were about the erased."""
        self.skipped_as_erased = 0
        """How many of those had the id or a key of a case that was erased."""
        self.retried: list[int] = []
        """Where the log has the events that were skipped for their key."""
        self.recorded = log.recorded
        """How many events of each type were recorded, and how many that were `late`."""
        self.unobserved: set[Maturity] = set()
        """These stay pending at the horizon, whatever actions the log holds. A what-if names erased cases here."""
        self.real_names: AttributeNames | None = None
        """If this writes a private copy, those of the real log. A renaming may come at another point here, or never."""
        self._log = log
        self._fold = log.fold
        self._digests = Digests(Snapshot(log.fold.db, log.progress.position))
        self._progress = log.progress
        self._late_cases_mature = True
        self._last_date = log.clock
        self._fits_fall_due = True
        self._repeating = False

    # How the log stands

    @property
    def position(self) -> int:
        """The position of the last event recorded."""
        return self._progress.position

    @property
    def head(self) -> bytes:
        """The hash of the last event recorded."""
        return self._progress.head

    @property
    def clock(self) -> int | None:
        """The log's clock, in microseconds."""
        return self._log.clock

    @property
    def case_count(self) -> int:
        """How many ids have ever been opened. Cases are numbered from 1 up to this."""
        return self._progress.cases

    @property
    def rulebook(self) -> Rulebook:
        """The rules in force."""
        return self._fold.rulebook

    def case(self, case_id: str) -> Case | None:
        """A case as it stands, open or withdrawn. It is out of date after the next event."""
        return self._fold.cases.get(case_id)

    def was_erased(self, case_id: str) -> bool:
        """Whether an erasure left the digest of this id, and it has not been admitted again."""
        return self._digests.any and self.case(case_id) is None and self._digests.has("case", case_id)

    def facts(self, case: Case) -> Facts:
        """A case's raw values, and when they were given."""
        return self._log.facts(case)

    def believed(self, date: int | None) -> int | None:
        """A date that the log holds or, if a wrong clock has put it in the future, the earliest that it can be."""
        return self._log.believed(date)

    def snapshot(self) -> Snapshot:
        """The projections with everything given so far."""
        return self._log.snapshot()

    # Recording

    def skip_if_recorded(self, event: NewEvent) -> bool:
        """Count the event as skipped if its key is in the log, or its key or its case was erased.

        Raises `Conflict` if the key belongs to another event.
        """
        if self._is_about_the_erased(event):
            self.skipped += 1
            self.skipped_as_erased += 1
            return True
        if event.key is None:
            return False
        position = self._log.position_of("keys", event.key)
        if position is None:
            return False
        check_same(event, self._log.record_at(position))
        self.retried.append(position)
        self.skipped += 1
        return True

    def submit(self, event: NewEvent, fired: Sequence[MigratedIn | MigratedOut] | None = None) -> None:
        """Record one step, with the maturing that is due around it.

        `fired` takes the place of the migrations that the event would set off. Raises `InvalidInput` if the event
        cannot be accepted, and `Conflict` if its key belongs to another.
        """
        if (event.key is not None or self._digests.any) and self.skip_if_recorded(event):
            return
        at = self._date(event)
        if event.type not in ON_THE_CLOCK:
            event = _checked_again(event)
            if not self._says_nothing(event):
                self._step(event, at, fired)
        elif self._fold.rulebook.model.horizon is None:
            self._step(event, at, fired)
        else:
            self._step_under_horizon(event, at, fired)

    def repeat_as_of(self, recorded: int) -> None:
        """What follows was once recorded at this time in another log, and keeps that time.

        An action is then taken without a note, whatever the engine says here: it is what the person did.
        """
        self._log.now = recorded
        self._repeating = True

    def as_named_here(self, record: Record) -> Record:
        """A record of the real log, with the names that its attributes now have in this copy."""
        if self.real_names is None:
            return record
        renaming = self.real_names.towards(self.rulebook.model)
        if not renaming:
            return record
        return record._replace(body=encode(renamed_event(record.event(), renaming)))

    def suits_the_rules(self, event: NewEvent) -> bool:
        """Whether an event that another log recorded, and that names no case, can follow what this one holds."""
        try:
            if event.type != "fitted":
                validate(event, None, self._log)
        except InvalidInput:
            return False
        return True

    def repeat(self, record: Record, migrations: Sequence[Record]) -> None:
        """Give a private copy another log's step as it stands there, unchecked. Only fits are made afresh."""
        log = self._log
        event = record.event()
        if event.type == "fitted":
            unlearnt = event.model_copy(update={"scorecards": None, "precedents": None})
            record = record._replace(body=encode(self._learnt(unlearnt)))
        changes_model = self._calls_for_a_fit(event)
        position = log.repeat(record)
        for migration in migrations:
            log.repeat(migration, cause=position)
        self._fit_after(changes_model, position, record.at)

    def mature(self, before: int) -> None:
        """Record each case that reaches the horizon before this time, as a step of its own."""
        while case := self._fold.maturing.first_due(before):
            due = case.due
            event = derive.maturing(case, self._log)
            if (case.id, due) in self.unobserved:
                event = Matured(case=case.id, unobserved=True)
            position = self._log.append(event, due, cause=case.opening)
            self._fit_if_due(position, due)

    def erase(self, redacted: list[Record], events: Sequence[Erased | HandlerErased]) -> None:
        """Put redacted records in place of the originals, and record the events that vouch for them."""
        self._log.redact(redacted)
        for event in events:
            at = self._date(event)
            position = self._log.append(event, at)
            self._fit_if_due(position, at)

    def note_repeats(self, event: Repeated) -> None:
        """Record rows that changed nothing. It has the last event's date, so it is no more out of order than that."""
        self._log.append(event, self._log.record_at(self.position).at)

    @contextmanager
    def without_fits(self) -> Iterator[None]:
        """No fit falls due inside, so the order of the events cannot matter."""
        self._fits_fall_due = False
        yield
        self._fits_fall_due = True

    @contextmanager
    def without_early_maturing(self) -> Iterator[None]:
        """Inside, a case that is opened late matures only before a step dated after that. Call `mature` afterwards."""
        self._late_cases_mature = False
        yield
        self._late_cases_mature = True

    def fit_if_changed(self, since: int, at: datetime | None) -> None:
        """Record a fit if a step after the position `since` changed the evidence, and no fit has followed."""
        if self._fold.evidence.unfitted_since(since) and self._needs_fits():
            self.submit(Fitted(at=at))

    def _is_about_the_erased(self, event: NewEvent) -> bool:
        if event.key is not None and self._digests.has("key", event.key):
            return True
        readmits = event.type == "opened" and event.readmit
        return isinstance(event, CaseEvent) and not readmits and self.was_erased(event.case)

    def _says_nothing(self, event: NewEvent) -> bool:
        """Whether it only gives the model that is in force. A script's steps are all recorded, to be told apart."""
        if event.type != "configured" or self.scripted or not self.position:
            return False
        if event.key or event.tag or event.note or event.format is not None:
            return False
        return self.rulebook.model.amended(event) == self.rulebook.model

    def _calls_for_a_fit(self, event: AnyEvent) -> bool:
        """Whether an event that has yet to be folded changes more of the model than its words."""
        return event.type == "configured" and self.position > 0 and not decides_alike(self.rulebook.model, event)

    def _learnt(self, fit: Fitted) -> Fitted:
        level = logging.DEBUG if self._repeating else logging.INFO
        with timed(self.name, f"the fit for position {self.position + 1}", level):
            return derive.with_scorecards(fit, self._log)

    def _step(self, event: NewEvent, at: int | None, fired: Sequence[MigratedIn | MigratedOut] | None) -> None:
        log = self._log
        validate(event, at, log)
        if event.type == "acted":
            event = self._with_what_was_said(event)
        elif event.type == "fitted":
            event = self._learnt(event)
        if fired is None and self._progress.position and self._fold.rulebook.model.transfers:
            fired = derive.migrations(event, log)
        changes_model = self._calls_for_a_fit(event)
        position = log.append(event, at)
        for migration in fired or ():
            validate(migration, at, log)
            log.append(migration, at, cause=position)
        self._fit_after(changes_model, position, at)

    def _with_what_was_said(self, event: Acted) -> Acted:
        if not self._repeating:
            check_new_action(event, self._log)
            event = derive.with_what_was_said(event, self._log)
            check_explained(event)
        elif event.seen is None:  # Otherwise it names a position of the real log, and what was shown there stands.
            event = derive.with_what_was_said(event, self._log)
        return event

    def _fit_after(self, changes_model: bool, position: int, at: int | None) -> None:
        if position > 1 and (changes_model or self._fold.partition_began == position):
            self._fit(position, at)
        elif self._progress.unfitted:
            self._fit_if_due(position, at)

    def _step_under_horizon(
        self, event: NewEvent, at: int | None, fired: Sequence[MigratedIn | MigratedOut] | None
    ) -> None:
        dated_by_the_wall_clock = event.at is None and not self.scripted
        if at is None or dated_by_the_wall_clock:
            raise InvalidInput("the model has a horizon, so this event needs a date. Give it `at`.", code="date_needed")
        self.mature(before=at)
        self._step(event, at, fired)
        assert self.clock is not None
        if self._late_cases_mature:  # A case that was opened late may be due already.
            self.mature(before=self.clock)

    def _date(self, event: NewEvent | HandlerErased) -> int | None:
        if event.at is not None:
            at = to_micros(event.at)
            if at > self._log.now + LEEWAY:
                raise InvalidInput(
                    f"at: {spell_moment(event.at)} UTC is in the future. "
                    "Check the date, its time zone and this machine's clock.",
                    code="future_date",
                )
            self._last_date = at
            return at
        if not self._progress.cases and event.type not in ON_THE_CLOCK:
            return None
        if self.scripted:
            return self._last_date
        return self._log.now

    def _fit_if_due(self, cause: int, at: int | None) -> None:
        if self._fits_fall_due and self._fold.evidence.fit_is_due():
            self._fit(cause, at)

    def _fit(self, cause: int, at: int | None) -> None:
        if self._needs_fits():
            self._log.append(self._learnt(Fitted()), at, cause)

    def _needs_fits(self) -> bool:
        return ESTIMATORS[self._fold.rulebook.model.estimator.kind].needs_fits


def _checked_again(event: NewEvent) -> NewEvent:
    """A private copy of an event whose mappings could have been changed since it was made."""
    try:
        body = encode(event)
    except PydanticSerializationError:
        raise InvalidInput("a mapping in it was changed after the event was made. Make a new event instead.") from None
    return type(event).parse(from_json(body))
