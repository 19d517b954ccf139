"""From what a caller gives to what the log holds.

Fired transfers, maturing and fits are decided here, once, and stored as events. Replay never decides again.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime

from trisect.engine.write import validation as admission
from trisect.events.base import Event
from trisect.events.cases import (
    ON_THE_CLOCK,
    PENDING,
    CaseEvent,
    Erased,
    Fitted,
    Matured,
    MigratedIn,
    MigratedOut,
    Migration,
    Opened,
    Revised,
)
from trisect.events.clock import spell_moment, to_micros
from trisect.events.errors import InvalidInput, listed, quoted
from trisect.events.log.chain import salts, seal
from trisect.events.log.protocol import Log, Record
from trisect.events.model import Configured
from trisect.events.values import Raw
from trisect.events.vocabulary import MAX_BODY, decode, encode
from trisect.projections.fold import Fold
from trisect.projections.membership import may_leave
from trisect.projections.model.regions import fit_is_due
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.storage.rows import Case, Facts
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.storage.workspace import BATCH


class Writer:
    """Turns events into steps, inside one transaction. After an error it must not be used again.

    In a script, an event with no date takes the one before it, or at first the log's clock, and not the present.
    """

    def __init__(self, log: Log, fold: Fold, scripted: bool) -> None:
        self.log = log
        self.fold = fold
        self.start = fold.progress.position
        self.skipped = 0
        self.recorded: defaultdict[str, int] = defaultdict(int)
        """How many events of each type, and how many that were `late`."""
        self.fits_on_its_own = True
        """Off while an undated import runs, so that the order of its rows cannot matter."""
        self.scripted = scripted
        self._now = max(time.time_ns() // 1000, fold.progress.recorded)
        """One time for the whole transaction, so that no cut by `recorded` falls inside it."""
        self._last_date = fold.progress.clock
        self._salts = salts()
        self._unwritten: list[Record] = []
        fold.workspace.write_events = self._write
        fold.workspace.keeps_facts = bool(fold.progress.position and fold.rulebook.model.transfers)

    @property
    def name(self) -> str:
        """The log's name, for messages."""
        return self.log.name

    @property
    def position(self) -> int:
        """The position of the last event recorded."""
        return self.fold.progress.position

    @property
    def head(self) -> bytes:
        """The hash of the last event recorded."""
        return self.fold.progress.head

    @property
    def clock(self) -> int | None:
        """The log's clock, in microseconds."""
        return self.fold.progress.clock

    @property
    def case_count(self) -> int:
        """How many ids have ever been opened. Cases are numbered from 1 up to this."""
        return self.fold.progress.cases

    @property
    def rulebook(self) -> Rulebook:
        """The rules in force."""
        return self.fold.rulebook

    def case(self, case_id: str) -> Case | None:
        """A case as it stands, open or withdrawn. It is out of date after the next event."""
        return self.fold.workspace.case(case_id)

    def facts(self, case: Case) -> Facts:
        """A case's raw values, and when they were given."""
        self.fold.workspace.keeps_facts = True
        return self.fold.workspace.facts(case)

    @contextmanager
    def without_fits(self) -> Iterator[None]:
        """No fit falls due inside, so the order of the events cannot matter."""
        self.fits_on_its_own = False
        yield
        self.fits_on_its_own = True

    def fit_if_changed(self, since: int, at: datetime | None) -> None:
        """Record a fit if a step after the position `since` changed the evidence, and no fit has followed."""
        progress = self.fold.progress
        if progress.unfitted and progress.unfitted_step > since and self.needs_fits():
            self.submit(Fitted(at=at))

    def erase(self, redacted: list[Record], event: Erased) -> None:
        """Put one case's redacted records in place of the originals, and record the event that vouches for them."""
        self._write()
        self.log.redact(redacted)
        self.fold.workspace.forget(redacted)
        self._step(event, self._date(event))

    def _write(self) -> None:
        if self._unwritten:
            self.log.append(self._unwritten)
            self._unwritten = []

    def snapshot(self) -> Snapshot:
        """The projections with everything given so far."""
        return self.fold.snapshot()

    def repeats(self, event: Event) -> bool:
        """Whether the event's key is in the log. If so it must be the same event."""
        if event.key is None:
            return False
        progress, db = self.fold.progress, self.fold.workspace.db
        if (position := Snapshot(db, progress.position).named("keys", event.key)) is None:
            return False
        self._write()
        admission.check_same(event, next(self.log.read(position - 1, position)))
        return True

    def submit(self, event: Event, fired: Sequence[Event] | None = None) -> None:
        """Record one step, with the maturing that is due around it. `fired` takes the place of its transfers."""
        if event.key is not None and self.repeats(event):
            self.skipped += 1
            return
        fold, progress = self.fold, self.fold.progress
        at = self._date(event)
        if event.type in ON_THE_CLOCK:
            if fold.rulebook.model.horizon is None:
                self._step(event, at, fired)
                return
            if at is None or (event.at is None and not self.scripted):
                raise InvalidInput("the model has a horizon, so this event needs a date. Give it `at`.")
            self.mature(before=at)
            self._step(event, at, fired)
            # A case that was opened late may be due already.
            self.mature(before=at if progress.clock is None else progress.clock)
        else:
            event = admission.completed(event, fold)
            # Its mappings could have been changed since it was checked, so fold just what a replay would read.
            self._step(decode(event.type, encode(event)), at)

    def _date(self, event: Event) -> int | None:
        progress = self.fold.progress
        if event.at is not None:
            if (at := to_micros(event.at)) > self._now and at > time.time_ns() // 1000:
                raise InvalidInput(
                    f"at: {spell_moment(event.at)} UTC is in the future. Check the date and its time zone."
                )
            self._last_date = at
            return at
        if not progress.cases and event.type not in ON_THE_CLOCK:
            return None
        return self._last_date if self.scripted else self._now

    def mature(self, before: int) -> None:
        """Record each case that reaches the horizon before this time, as a step of its own."""
        while case := self.fold.workspace.next_to_mature(before):
            self._fit_if_due(self._record(Matured(case=case.id), case.due, cause=case.opening), case.due)

    def _step(self, event: Event, at: int | None, fired: Sequence[Event] | None = None) -> None:
        fold = self.fold
        may_fire = fired is None and fold.progress.position and fold.rulebook.model.transfers
        if may_fire and type(event) is Revised and event.fires:
            before = fold.workspace.facts(fold.open_case(event.case)).values
            position = self._record(event, at)
            self._fire(event, before, position, at)
        else:
            position = self._record(event, at)
            if may_fire and type(event) is Opened and event.outcome == PENDING and event.fires:
                self._fire(event, None, position, at)
        for migration in fired or ():
            self._record(migration, at, position)
        if type(event) is Configured and position > 1 and self.needs_fits() and event.model_part().keys() != {"layout"}:
            self._record(Fitted(), at, cause=position)
        elif fold.progress.unfitted:
            self._fit_if_due(position, at)

    def _fire(self, event: CaseEvent, before: Mapping[str, Raw] | None, cause: int, at: int | None) -> None:
        rulebook, case = self.fold.rulebook, self.fold.open_case(event.case)
        set_off = rulebook.triggers.set_off(before, self.fold.workspace.facts(case).values)
        if not set_off or not may_leave(rulebook.model, case.outcome):
            return
        outwards = [via for via, each in set_off.items() if each.out_of == case.outcome]
        inwards = {via: each.into for via, each in set_off.items() if each.into not in (None, case.outcome)}
        if len(set(inwards.values())) > 1:
            raise InvalidInput(
                f"transfers {listed(inwards)} would take case {quoted(case.id)} into different targets. "
                "State its outcome in the event, or make the conditions exclude each other."
            )
        if outwards:
            self._record(MigratedOut(case=case.id, via=outwards[0]), at, cause)
        for via, target in list(inwards.items())[:1]:
            self._record(MigratedIn(case=case.id, via=via, target=target), at, cause)

    def needs_fits(self) -> bool:
        return self.fold.rulebook.model.estimator.kind != "ratio"

    def _fit_if_due(self, cause: int, at: int | None) -> None:
        fold = self.fold
        if (
            self.fits_on_its_own
            and fit_is_due(fold.progress.unfitted, fold.workspace.fit.evidence)
            and self.needs_fits()
        ):
            self._record(Fitted(), at, cause)

    def _record(self, event: Event, at: int | None, cause: int | None = None) -> int:
        progress, kind = self.fold.progress, event.type
        self.recorded[kind] += 1
        if at is not None and progress.clock is not None and at < progress.clock and kind in ON_THE_CLOCK:
            self.recorded["late"] += 1
            if isinstance(event, Opened | Revised | Migration) and (case := self.fold.workspace.case(event.case)):
                admission.check_late(event, at, case, self.fold.workspace.facts(case))
        if len(body := encode(event)) > MAX_BODY and type(event) is not Erased:
            raise InvalidInput(f"the event is over {MAX_BODY:,} characters long. Split it.")
        position = progress.position + 1
        self._unwritten.append(
            record := seal(progress.head, position, self._now, at, cause, kind, body, next(self._salts))
        )
        self.fold.apply(record, event)
        if len(self._unwritten) >= BATCH:
            self._write()
        return position
