"""The rows of a log, and the little that the engine asks of the place that keeps them."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from trisect.events.base import Event
from trisect.events.errors import LogError
from trisect.events.vocabulary import decode


class Record(NamedTuple):
    """One event as it is stored. Times are microseconds since 1970, UTC."""

    position: int
    recorded: int
    at: int | None
    cause: int | None
    type: str
    body: str
    salt: bytes
    hash: bytes

    @property
    def step(self) -> int:
        """The position at which this event's step begins. Maturing has a cause, but is a step of its own."""
        return self.position if self.cause is None or self.type == "matured" else self.cause

    def event(self) -> Event:
        """The event as it was given, without its time."""
        try:
            return decode(self.type, self.body)
        except (ValueError, TypeError, RecursionError) as error:
            raise LogError(f"event {self.position} cannot be read: {error} Run trisect verify.") from None


class Log(Protocol):
    """Positions are 1, 2, … without gaps, and a record never changes."""

    name: str

    def writing(self) -> AbstractContextManager[object]:
        """Be the only writer. What is appended inside is durable on leaving, or gone after an error."""

    def append(self, records: Sequence[Record]) -> None: ...

    def head(self) -> tuple[int, bytes]:
        """The last position and its hash."""

    def read(self, after: int = 0, until: int | None = None) -> Iterator[Record]: ...

    def close(self) -> None: ...
