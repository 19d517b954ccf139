"""A log restated as of a time: a private copy of its prefix up to then, and the late steps applied in date order.

Facts were checked when they were recorded, so they are not checked again: a tighter rule for input must not change an
answer about the past. Maturing and fits are derived afresh.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from trisect.engine.write.copies import private_copy
from trisect.engine.write.resubmission import erased_and_unobserved
from trisect.engine.write.store import Store
from trisect.engine.write.writer import Writer
from trisect.events.cases import Acted, CaseEvent, Erased, HandlerErased, MigratedIn, Opened
from trisect.events.codec import encode
from trisect.events.log.protocol import Record
from trisect.events.model import Configured
from trisect.events.vocabulary import AnyEvent
from trisect.projections.model.transfers import destination
from trisect.projections.storage.clock_resets import clock_at
from trisect.projections.storage.late_events import Cut, late_in_date_order
from trisect.projections.storage.restatement import Opening, Restatement
from trisect.projections.storage.retellings import replaced_positions
from trisect.projections.storage.snapshot import Snapshot

_Step = list[Record]


def restate(store: Store, snapshot: Snapshot, cut: Cut, time: int) -> Store:
    """The copy for a time, whose `cut` has late events. The caller is reading the snapshot from `store`."""
    copy = private_copy(store, snapshot.at(cut.position))
    with copy.writing(scripted=True) as writer:
        # One time of recording for all, since one that went back would be taken for a clock that was put right.
        writer.repeat_as_of(max(snapshot.record(cut.position).recorded, snapshot.record(cut.last).recorded))
        restater = _Restater(writer, snapshot)
        replaced = replaced_positions(snapshot, after=cut.position)
        for step in _steps(late_in_date_order(snapshot, cut)):
            if step[0].position not in replaced:
                restater.take(step)
        restater.mature(before=time + 1)
        real_positions = restater.real_positions()
    copy.restatement = Restatement(
        time=time,
        late_events=cut.late_events,
        kept=cut.position,
        last=snapshot.record(cut.last),
        real_positions=real_positions,
        real=_RealLog(store),
    )
    return copy


def _steps(records: Iterator[Record]) -> Iterator[_Step]:
    for _, step in groupby(records, key=attrgetter("step")):
        yield list(step)


class _RealLog:
    """Implements `RealLog`."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def first_opening(self, case: str) -> Opening | None:
        with self._store.reading() as snapshot:
            return snapshot.first_opening(case)

    def recorded(self, position: int) -> int:
        with self._store.reading() as snapshot:
            return snapshot.record(position).recorded


class _Restater:
    """Gives a writer the late steps of the `real` log, which arrive in date order."""

    def __init__(self, writer: Writer, real: Snapshot) -> None:
        self._writer = writer
        self._real = real
        writer.real_names = real.attribute_names
        self._cited = array("q")
        """A real position for each event that the writer has recorded."""
        self._maturings: dict[tuple[str, int | None], int] = {}
        """The real position of each late `matured` event, by its body and date."""
        self._waiting: defaultdict[str | None, list[_Step]] = defaultdict(list)
        """Steps that are dated before one that they rest on, such as an action before its case's opening. They are
        kept by case, and those about the rules under None."""
        self._clock = None
        if real.rulebook.model.horizon:
            self._clock = clock_at(real)
            writer.unobserved = erased_and_unobserved(real, after=writer.start)

    def take(self, step: _Step) -> None:
        """Apply a step, or keep it until it applies."""
        first = step[0]
        if first.type == "matured":
            self._maturings[first.body, first.at] = first.position
            return
        if first.type == "repeated":  # It decides nothing, and cases may have other numbers here.
            return
        if first.at is not None:
            self.mature(before=first.at)
        self._apply_or_keep(step)

    def mature(self, before: int) -> None:
        """Let time pass, but no further than the real log's clock has gone."""
        if self._clock is not None:
            self._writer.mature(before=min(before, self._clock))
            self._cite_derived()

    def real_positions(self) -> "array[int]":
        """For each event that was recorded, the real position that stands for it."""
        if self._maturings:
            start = self._writer.start
            for record in self._writer.snapshot().records(after=start):
                place = record.position - start - 1
                if record.type == "matured":
                    self._cited[place] = self._maturings.get((record.body, record.at), self._cited[place])
                elif record.type == "fitted" and record.cause is not None:
                    self._cited[place] = self._cited[place - 1]
        return self._cited

    def _apply_or_keep(self, step: _Step) -> None:
        first = self._writer.as_named_here(step[0])
        event = first.event()
        subject = event.case if isinstance(event, CaseEvent) else None
        if not self._applies(event):
            self._waiting[subject].append(step)
            return
        self._repeat([first, *step[1:]], event)
        replaces = isinstance(event, Opened) and event.replaces  # Earlier actions belong to the new telling.
        for waiting in self._waiting.pop(subject, ()):
            if replaces or waiting[0].position > first.position:
                self._apply_or_keep(waiting)
            else:
                self._waiting[subject].append(waiting)

    def _applies(self, event: AnyEvent) -> bool:
        if isinstance(event, HandlerErased):
            return True
        if not isinstance(event, CaseEvent):
            return self._writer.suits_the_rules(event)
        case = self._writer.case(event.case)
        if isinstance(event, Erased):
            return case is not None
        is_open = case is not None and case.block is not None
        if isinstance(event, Opened):
            return event.replaces or not is_open
        return is_open

    def _repeat(self, step: _Step, event: AnyEvent) -> None:
        first, *derived = step
        migrations = [record for record in derived if record.type != "fitted"]
        if len(self._writer.rulebook.places) < len(self._real.rulebook.places):
            for record in (first, *migrations):
                self._declare_target_of(record)
        if isinstance(event, MigratedIn) and event.target is None:
            first = self._with_its_real_target(first, event)
        self._writer.repeat(first, migrations)
        self._cited.extend(record.position for record in (first, *migrations))
        self._cite_derived()

    def _declare_target_of(self, record: Record) -> None:
        """A fact may be dated before the change that declared its target. The target then comes with the fact."""
        target = self._target_of(record)
        targets = list(self._real.rulebook.places)
        if target in targets and target not in self._writer.rulebook.places:
            declaration = Configured.parse({"targets": targets[: targets.index(target) + 1]})
            self._writer.repeat(record._replace(type=declaration.type, body=encode(declaration)), [])
            self._cite_derived()

    def _target_of(self, record: Record) -> str | None:
        event = record.event()
        if isinstance(event, Opened):
            return event.outcome
        if isinstance(event, MigratedIn):
            return destination(self._real.at(record.position).rulebook.model, event)
        if isinstance(event, Acted):
            return event.target
        return None

    def _with_its_real_target(self, record: Record, event: MigratedIn) -> Record:
        """A migration may leave its target to a transfer that is declared with a later date."""
        if len(self._writer.rulebook.places) == 1:
            return record
        target = self._target_of(record)
        if target == destination(self._writer.rulebook.model, event):
            return record
        return record._replace(body=encode(event.model_copy(update={"target": target})))

    def _cite_derived(self) -> None:
        """Give whatever the writer has just derived the position of the event before it."""
        cited = self._cited
        while len(cited) < self._writer.position - self._writer.start:
            cited.append(cited[-1] if cited else self._writer.start)
