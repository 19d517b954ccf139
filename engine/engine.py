"""The library's front door: create or connect, append, and ask."""

import os
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import IO, Any, Self

from trisect.engine.arguments import case_id
from trisect.engine.custody import exports
from trisect.engine.custody.erasure import Erasure, erase
from trisect.engine.custody.verification import Verification, verify
from trisect.engine.files.output import write_file
from trisect.engine.view import View
from trisect.engine.write.receipts import Receipt, append
from trisect.engine.write.store import Store, drafting
from trisect.events.base import Event
from trisect.events.errors import located
from trisect.events.log.database import MEMORY
from trisect.events.log.locations import Location
from trisect.events.model import Model


class Engine(View):
    """A log, open for questions and appends. Threads may share it, and it sees what other processes append."""

    def append(self, *events: Event | Mapping[str, Any], expected_position: int | None = None) -> Receipt:
        """Record the events, all or none; they are on disk when this returns."""
        return append(self._store, enumerate(events, 1), expected_position)

    @property
    def name(self) -> str:
        """Where the log is, with no password."""
        return self._store.name

    def verify(self, head: str | None = None, *, events_only: bool = False) -> Verification:
        """Check the chain, the stored projections and, given an earlier `head`, that the log still contains it."""
        return verify(self._store, head, events_only)

    def export(self, to: str | os.PathLike[str] | IO[str]) -> None:
        """Write one state of the log as JSON Lines, to a .jsonl file or a stream."""
        with closing(exports.lines(self._store.source)) as lines:
            write_file(to, lines, (".jsonl", ".ndjson")) if isinstance(to, str | os.PathLike) else to.writelines(lines)

    def erase(self, case: str, *, by: str | None = None) -> Erasure:
        """Withdraw a case and destroy its id, notes, keys and raw values, for good."""
        return erase(self._store, case_id(case), by)

    def rebuild(self) -> None:
        """Throw the projections away and make them again from the events."""
        self._store.catch_up(from_start=True)

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def create(location: Location, model: Model | Mapping[str, Any]) -> Engine:
    """Start a log in a new file, at a postgresql:// URL or in ":memory:". An existing one is never overwritten."""
    with located("model"):
        model = Model.parse(model)
    with drafting(location, model) as store:
        pass
    return Engine(store) if location == MEMORY else connect(location)


def connect(location: Location, read_only: bool = False) -> Engine:
    """Open an existing log. With `read_only` nothing in it changes."""
    return Engine(Store.open(location, read_only))


def restore(location: Location, export: str | os.PathLike[str]) -> Engine:
    """Make a new log from an export, with the same head. A damaged export is refused."""
    log = exports.restore(location, Path(export))
    return Engine(Store(log)) if location == MEMORY else connect(location)
