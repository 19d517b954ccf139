"""The rows of a log, and the little that the engine asks of the place that keeps them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from trisect.events.clock import from_micros
from trisect.events.codec import decode, decode_lightly
from trisect.events.errors import LogError
from trisect.events.vocabulary import AnyEvent

PATIENCE_SECONDS = 600.0
"""How long a writer waits for its turn."""
SCRUB_PATIENCE_SECONDS = 2.0
"""How long an erasure tries to scrub while others are in the way."""
SCRUB_REST_SECONDS = 3600
"""After a rewrite has failed, as on a full disk, for how long only an erasure tries another."""
SALT_BYTES = 16
SEALED_SALT_BYTES = 28
"""A body's salt, and then one for the name in its `by`."""
BLOTTED_SALT_BYTES = 31
"""The same once that name is erased. Every erasure lengthens a salt, since the triggers allow no other change."""
DIGEST_BYTES = 32


def rewrite_failed_lately(name: str) -> LogError:
    """The error for a scrub that is not tried, since it would only hold up others and fail again."""
    return LogError(f"{name}: rewriting it failed a short while ago. Run trisect erase with no case to try again.")


class Record(NamedTuple):
    """One event as it is stored. Times are microseconds since 1970, UTC."""

    position: int
    recorded: int
    at: int | None
    cause: int | None
    """For an event that the engine derived, the position that it follows from."""
    type: str
    body: str
    salt: bytes
    """Once the body has been erased, the digest that salt and body had, and a zero for each further erasure."""
    hash: bytes

    @property
    def step(self) -> int:
        """The position at which this event's step begins. Maturing has a cause, but is a step of its own."""
        if self.cause is None or self.type == "matured":
            return self.position
        return self.cause

    @property
    def redacted(self) -> bool:
        """Whether an erasure has replaced the body, so that its hash no longer proves what it says."""
        return len(self.salt) >= DIGEST_BYTES

    @property
    def rewrites(self) -> int:
        """How many erasures have changed the body."""
        if len(self.salt) == BLOTTED_SALT_BYTES:
            return 1
        return max(0, len(self.salt) - DIGEST_BYTES + 1)

    def event(self) -> AnyEvent:
        """The event as it was given, without its time."""
        try:
            return decode(self.type, self.body, redacted=len(self.salt) >= DIGEST_BYTES)
        except (ValueError, TypeError, RecursionError) as error:
            raise LogError(
                f"event {self.position} cannot be read: {error} Run trisect verify.", code="log_damaged"
            ) from None

    def event_to_fold(self) -> AnyEvent:
        """As `event`, but more quickly, for a reader that goes by its `type` and its fields and not by its class."""
        return decode_lightly(self.type, self.body) or self.event()

    def dated(self) -> AnyEvent:
        """The event with its time."""
        event = self.event()
        if self.at is None:
            return event
        return event.dated(from_micros(self.at))


class Log(Protocol):
    """Positions are 1, 2, … without gaps, and only an erasure changes a record."""

    name: str

    def reading(self) -> AbstractContextManager[object]:
        """What is read inside is one state of the log."""

    def writing(self) -> AbstractContextManager[object]:
        """Be the only writer. What is appended inside is durable on leaving, or gone after an error."""

    def append(self, records: Iterable[Record]) -> None:
        """Add records, which follow on from the last, at the end."""

    def redact(self, records: Sequence[Record]) -> None:
        """Put these bodies and salts in place of those at their positions."""

    def owes_scrub(self) -> bool:
        """Whether old copies of what was redacted may still lie in free space."""

    def scrub(self, patience: float) -> None:
        """Destroy what redacting left in free space, if it left any. Raises `LogError` if that is still owed.

        While others are in the way it tries again for `patience` seconds, and lets writers by in between. With no
        patience it does not repeat a rewrite that failed within `SCRUB_REST_SECONDS`.
        """

    def head(self) -> tuple[int, bytes]:
        """The last position and its hash."""

    def read(self, after: int = 0, until: int | None = None) -> Iterator[Record]:
        """The records in order, from the one after `after` up to `until`, or to the end."""

    def rows(self, positions: Sequence[int]) -> list[Record]:
        """The records at these positions, in order."""

    def wait(self, after: int, seconds: float) -> None:
        """Return once the log goes beyond a position, or the time is up."""

    def close(self) -> None:
        """Let go of its connections."""
