"""A log as it would be with some events more, or some steps less. It is made apart, and the real one only read."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice

from trisect.engine.read.points import Point, locate
from trisect.engine.write.store import Store
from trisect.engine.write.writer import Writer
from trisect.events.base import Event
from trisect.events.cases import Acted, Effaced, Erased, Withdrawn
from trisect.events.clock import from_micros
from trisect.events.errors import InvalidInput, located
from trisect.events.log.database import SCRATCH
from trisect.events.log.protocol import Record
from trisect.events.log.sqlite import new_log
from trisect.events.vocabulary import ENGINES_OWN
from trisect.projections.result import Result
from trisect.projections.storage.snapshot import Snapshot

_LONGEST_RUN = 5_000


@dataclass(frozen=True, slots=True)
class Skipped(Result):
    """An event of the real log, at this position, that would no longer have applied."""

    position: int
    event: Event
    why: str


def fork(store: Store, snapshot: Snapshot, without: Iterable[Point]) -> tuple[Store, list[Skipped]]:
    """A private log that has what the snapshot has, but for those steps and what was derived since the first."""
    with located("without"):
        dropped = {_step_named(snapshot, point) for point in without}
    if not dropped and snapshot.position == store.log.head()[0]:
        return Store(store.log.duplicate()), []
    kept = min(dropped, default=snapshot.position + 1) - 1
    copy = Store(new_log(SCRATCH, store.name))
    copy.take(snapshot.at(kept).records(0))
    steps = (
        list(step) for start, step in groupby(snapshot.records(kept), lambda each: each.step) if start not in dropped
    )
    given = (step for step in steps if step[0].type != "matured")
    return copy, list(_resubmit(copy, given))


def _step_named(snapshot: Snapshot, point: Point) -> int:
    step = snapshot.record(snapshot.record(locate(snapshot, point)).step)
    if step.position == 1:
        raise InvalidInput("position 1 is the model, and a log cannot do without it. Give a configured event instead.")
    if step.type in ENGINES_OWN:
        raise InvalidInput(
            f"at position {step.position} the engine recorded that a case was {step.type}, and would do so again. "
            "Drop one of the case's own events instead."
        )
    return step.position


def _resubmit(copy: Store, steps: Iterator[list[Record]]) -> Iterator[Skipped]:
    """A refusal undoes its whole transaction, so runs are long while all goes well and short after one."""
    waiting: list[list[Record]] = []
    length = 1
    while waiting := waiting + list(islice(steps, max(0, length - len(waiting)))):
        run, done = waiting[:length], 0
        try:
            with copy.writing(scripted=True) as writer:
                for step in run:
                    _submit(writer, *step)
                    done += 1
        except InvalidInput as error:
            if done:
                length = done
                continue
            yield Skipped(run[0][0].position, run[0][0].dated(), str(error))
            waiting, length = waiting[1:], 1
        else:
            waiting, length = waiting[length:], min(2 * length, _LONGEST_RUN)


def _submit(writer: Writer, record: Record, *derived: Record) -> None:
    event, clock = record.dated(), writer.clock
    if isinstance(event, Acted):
        writer.submit(event.model_copy(update={"said": None}))
    elif isinstance(event, Erased):  # An erasure withdraws, but does not move the clock.
        if (case := writer.case(event.case)) and case.block:
            writer.submit(Withdrawn(case=event.case, at=None if clock is None else from_micros(clock)))
    elif not record.redacted:
        writer.submit(event)
    elif not isinstance(event, Effaced):  # The values that set off its transfers are gone, so those stand as they were.
        writer.submit(event, fired=[each.event() for each in derived if each.redacted])
