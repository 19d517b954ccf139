"""Where a view stands."""

from collections.abc import Iterator
from contextlib import contextmanager

from trisect.engine.write.store import Store
from trisect.projections.storage.snapshot import Snapshot


class Vantage:
    """A log at a position and a time; with neither, at its end and now."""

    def __init__(self, store: Store, position: int | None = None, time: int | None = None) -> None:
        self._store = store
        self._position = position
        self._time = time

    @contextmanager
    def _reading(self) -> Iterator[Snapshot]:
        with self._store.reading() as snapshot:
            yield snapshot if self._position is None else snapshot.at(self._position)
