"""Appending events, and the receipt for them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from trisect.engine.write.store import Store
from trisect.engine.write.writer import Writer
from trisect.events.errors import Conflict, InvalidInput
from trisect.events.vocabulary import parse_event
from trisect.projections.changes import Change, Step, steps
from trisect.projections.result import Result, Rows


@dataclass(frozen=True)
class Receipt(Result):
    """What an append did. The log was at `start` before it and at `position` after it."""

    position: int
    head: str
    start: int
    skipped: int
    """How many events were left out because their key was already in the log."""
    _store: Store = field(repr=False, compare=False)

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """Each step that was recorded, with its derived events. Worked out when first asked for."""
        with self._store.reopened() as store, store.reading() as snapshot:
            return tuple(steps(snapshot.at(self.position), self.start))

    @property
    def changes(self) -> Rows[Change]:
        """Which decisions moved, by step and block."""
        return Rows(change for step in self.steps for change in step.changes)


def receipt(store: Store, writer: Writer) -> Receipt:
    progress = writer.fold.progress
    return Receipt(progress.position, progress.head.hex(), writer.start, writer.skipped, store)


def append(
    store: Store,
    events: Iterable[tuple[str | int, object]],
    expected_position: int | None = None,
    scripted: bool = False,
) -> Receipt:
    """Record events, all or none. Each comes with its place in a file, or its number in a call."""
    with store.writing(scripted) as writer:
        moved = expected_position is not None and expected_position != writer.start
        new = False
        for place, given in events:
            try:
                event = parse_event(given)
                if moved:  # Keys are checked first: a retry of what already succeeded is no conflict.
                    repeated = writer.repeats(event)
                    writer.skipped, new = writer.skipped + repeated, new or not repeated
                else:
                    writer.submit(event)
            except (InvalidInput, Conflict) as error:
                raise error.at(place if isinstance(place, str) else f"event {place}") from None
        if moved and (new or not writer.skipped):
            raise Conflict(
                f"{store.name} is at position {writer.start}, not {expected_position}. Read it again, then retry."
            )
        return receipt(store, writer)
