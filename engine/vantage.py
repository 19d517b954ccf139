"""Where a view stands."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral

from trisect.engine.store import Store
from trisect.events.errors import InvalidInput, located, quoted
from trisect.events.values import name
from trisect.projections.snapshot import Snapshot


def case_id(given: object) -> str:
    with located("case"):
        return name(given)


def whole_number(given: object, what: str, least: int) -> int:
    if not isinstance(given, Integral) or isinstance(given, bool) or not least <= int(given) < 2**62:
        raise InvalidInput(f"{what}: {quoted(given)} will not do. Give a whole number from {least} up.")
    return int(given)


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
