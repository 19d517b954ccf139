"""Giving a private copy the steps of a real log once more, as their callers did. The engine derives the rest afresh."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import assert_never

from trisect.engine.write.past_imports import ImportedStep, PastImport, Repeatable
from trisect.engine.write.store import Store
from trisect.engine.write.writer import Maturity, Writer
from trisect.events.cases import Acted, Erased, Matured, MigratedIn, MigratedOut, Withdrawn
from trisect.events.clock import from_micros
from trisect.events.errors import InvalidInput
from trisect.events.log.protocol import Record
from trisect.events.tokens import is_token
from trisect.events.vocabulary import AnyEvent
from trisect.projections.model.attribute_names import AttributeNames
from trisect.projections.result import Result
from trisect.projections.storage.snapshot import Snapshot

_LONGEST_RUN = 5_000


@dataclass(frozen=True, slots=True)
class Skipped(Result):
    """An event of the real log, at this position, that would no longer have applied."""

    position: int
    event: AnyEvent
    why: str
    """The message that it would have been refused with."""


def resubmit(
    copy: Store, steps: Iterator[Repeatable], unobserved: set[Maturity], names: AttributeNames
) -> Iterator[Skipped]:
    """Give the copy each step that it will take, and yield the others.

    A refusal undoes its whole transaction, so runs are long while all goes well and short after one.
    """
    waiting: list[Repeatable] = []
    run_length = 1
    while True:
        waiting += islice(steps, max(0, run_length - len(waiting)))
        if not waiting:
            return
        accepted, refusal = _try_run(copy, waiting[:run_length], unobserved, names)
        if refusal is None:
            del waiting[:run_length]
            run_length = min(2 * run_length, _LONGEST_RUN)
        elif accepted:
            run_length = accepted
        else:
            refused = _first_record(waiting.pop(0))
            yield Skipped(refused.position, refused.dated(), refusal)
            run_length = 1


def _try_run(
    copy: Store, run: list[Repeatable], unobserved: set[Maturity], names: AttributeNames
) -> tuple[int, str | None]:
    """How many steps were accepted and, if the next was refused and took them all back, why."""
    accepted = 0
    try:
        with copy.writing(scripted=True) as writer:
            writer.unobserved = unobserved
            writer.real_names = names
            for step in run:
                _repeat(writer, step)
                accepted += 1
    except InvalidInput as error:
        return accepted, str(error)
    return accepted, None


def _first_record(step: Repeatable) -> Record:
    if isinstance(step, PastImport):
        return step.last
    if isinstance(step, ImportedStep):
        return step.records[0]
    return step[0]


def _repeat(writer: Writer, step: Repeatable) -> None:
    if isinstance(step, PastImport):
        step.close(writer)
    elif isinstance(step, ImportedStep):
        with step.part_of.going_on(writer):
            _submit(writer, *step.records)
    else:
        _submit(writer, *step)


def _submit(writer: Writer, record: Record, *derived: Record) -> None:
    """Give the writer a recorded step as its caller once did. What the engine added, it works out again."""
    event = writer.as_named_here(record).dated()
    writer.repeat_as_of(record.recorded)
    if event.type == "revised" and event.confirms:  # Here the case may have another outcome.
        event = event.model_copy(update={"confirms": None})
    match event.type:
        case "matured":
            pass
        case "repeated":  # It decides nothing, and cases may have other numbers here.
            pass
        case "acted":
            if isinstance(event, Acted):  # Otherwise an erasure has left nothing to repeat.
                writer.submit(event)
        case "erased":
            if isinstance(event, Erased) and not event.keeps_evidence:
                _withdraw_erased(writer, event)
        case "opened" | "revised" | "migrated_in" | "migrated_out" | "withdrawn":
            is_erased = record.redacted and is_token(event.case)
            # If it was erased, the values that set off its transfers are gone, so those stand as they were.
            writer.submit(event, fired=_migrations(derived) if is_erased else None)
        case "configured" | "reviewer_joined" | "reviewer_amended" | "reviewer_left" | "assessed":
            writer.submit(event)
        case "fitted":
            writer.submit(event.model_copy(update={"scorecards": None, "precedents": None}))
        case "clock_advanced":
            writer.submit(event)
        case _:
            assert_never(event)


def _migrations(records: Iterable[Record]) -> list[MigratedIn | MigratedOut]:
    events = [record.event() for record in records]
    return [event for event in events if isinstance(event, MigratedIn | MigratedOut)]


def _withdraw_erased(writer: Writer, event: Erased) -> None:
    """An erasure withdraws its case, but does not move the clock."""
    case = writer.case(event.case)
    if case is None or case.block is None:
        return
    at = None if writer.clock is None else from_micros(writer.clock)
    writer.submit(Withdrawn(case=event.case, at=at))


def erased_and_unobserved(snapshot: Snapshot, after: int) -> set[Maturity]:
    """Where erased cases stayed pending at the horizon. The actions that caused that are gone."""
    found = set()
    for record in snapshot.records(after=after):
        if record.redacted:
            event = record.event()
            if isinstance(event, Matured) and event.unobserved:
                found.add(Maturity(event.case, record.at))
    return found
