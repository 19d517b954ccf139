"""A log as it would be with some events more, or some steps less. It is made apart, and the real one only read."""

from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter

from trisect.engine.read.points import Point, locate
from trisect.engine.write.copies import private_copy
from trisect.engine.write.past_imports import with_imports
from trisect.engine.write.resubmission import Skipped, erased_and_unobserved, resubmit
from trisect.engine.write.store import Store
from trisect.engine.write.writer import Maturity
from trisect.events.errors import InvalidInput, located
from trisect.events.vocabulary import ENGINES_OWN
from trisect.projections.storage.snapshot import Snapshot


def steps_named(snapshot: Snapshot, without: Iterable[Point]) -> set[int]:
    """Where each of the steps to drop begins. Raises `InvalidInput` for one that a log cannot do without."""
    with located("without"):
        return {_step_named(snapshot, point) for point in without}


def fork(store: Store, snapshot: Snapshot, dropped: set[int]) -> tuple[Store, list[Skipped]]:
    """A private log that has what the snapshot has, but for those steps and what was derived since the first."""
    if not dropped:
        return private_copy(store, snapshot), []
    last_kept = min(dropped) - 1
    copy = private_copy(store, snapshot.at(last_kept))
    by_step = groupby(snapshot.records(after=last_kept), key=attrgetter("step"))
    later_steps = (list(records) for _, records in by_step)
    remaining = with_imports(snapshot, last_kept, later_steps, dropped)
    return copy, list(
        resubmit(copy, remaining, _still_unobserved(snapshot, last_kept, dropped), snapshot.attribute_names)
    )


def _still_unobserved(snapshot: Snapshot, after: int, dropped: set[int]) -> set[Maturity]:
    """Where erased cases stay pending at the horizon: as they really did, unless no action on them is kept."""
    kept = set()
    for maturity in erased_and_unobserved(snapshot, after):
        records = [snapshot.record(stay.position) for stay in snapshot.journeys(maturity.case)]
        if any(record.type == "acted" and record.position not in dropped for record in records):
            kept.add(maturity)
    return kept


def _step_named(snapshot: Snapshot, point: Point) -> int:
    named = snapshot.record(locate(snapshot, point))
    first = snapshot.record(named.step)
    if first.position == 1:
        raise InvalidInput("position 1 is the model, and a log cannot do without it. Give a configured event instead.")
    if first.type == "repeated":
        raise InvalidInput(
            f"position {first.position} only notes rows that changed nothing, so no decision rests on it. "
            "Drop another step."
        )
    if first.type in ENGINES_OWN:
        raise InvalidInput(
            f"at position {first.position} the engine recorded that a case was {first.type}, and would do so again. "
            "Drop one of the case's own events instead."
        )
    return first.position
