"""The library's front door: create or connect, append, and ask."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from trisect.engine.changes import Change, Step, steps
from trisect.engine.derive import Writer
from trisect.engine.store import Store
from trisect.engine.view import View
from trisect.events.base import Event
from trisect.events.errors import Conflict, InvalidInput, located, quoted
from trisect.events.log.chain import Verification, verify
from trisect.events.log.sqlite import MEMORY, draft_log, memory_log, open_log
from trisect.events.model import Model
from trisect.events.vocabulary import parse_event

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class Receipt:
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
            return tuple(steps(snapshot.at(self.position), store.log, self.start))

    @property
    def changes(self) -> tuple[Change, ...]:
        """Which decisions moved, by step and block."""
        return tuple(change for step in self.steps for change in step.changes)


def receipt(store: Store, writer: Writer) -> Receipt:
    progress = writer.fold.progress
    return Receipt(progress.position, progress.head, writer.start, writer.skipped, store)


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
                f"{store.log.name} is at position {writer.start}, not {expected_position}. Read it again, then retry."
            )
        return receipt(store, writer)


class Engine(View):
    """A log, open for questions and appends. Threads may share it, and it sees what other processes append."""

    def append(self, *events: Event | Mapping[str, Any], expected_position: int | None = None) -> Receipt:
        """Record the events, all or none; they are on disk when this returns."""
        return append(self._store, enumerate(events, 1), expected_position)

    def verify(self, head: str | None = None) -> Verification:
        """Check the hash chain and, given an earlier `head`, that the log still contains it."""
        if head is not None and not re.fullmatch(r"[0-9a-fA-F]{64}", head := head.strip()):
            raise InvalidInput(f"{quoted(head)} is not a head. Give all 64 hexadecimal digits.")
        return verify(self._store.log.read(after=-(2**63)), head)  # A row may have been slipped in before 1.

    def rebuild(self) -> None:
        """Throw the projections away and make them again from the events."""
        self._store.catch_up(from_start=True)

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


@contextmanager
def drafting(location: Location, model: Model) -> Iterator[Store]:
    """A new log that holds its model. A file takes its name only if all goes well inside."""
    in_memory = os.fspath(location) == MEMORY
    with nullcontext(memory_log()) if in_memory else draft_log(location) as log:
        store = Store(log)
        with store.writing() as writer:
            writer.submit(model.first_event())
        yield store


def create(location: Location, model: Model | Mapping[str, Any]) -> Engine:
    """Start a log in a new file, or in ":memory:". An existing file is never overwritten."""
    with located("model"):
        model = Model.parse(model)
    with drafting(location, model) as store:
        pass
    return connect(location) if store.path else Engine(store)


def connect(location: Location, read_only: bool = False) -> Engine:
    """Open an existing log. With `read_only` nothing in the file changes."""
    return Engine(Store(open_log(location), read_only))
