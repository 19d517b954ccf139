"""The hash chain. docs/log.md gives the same recipe in words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from os import urandom

from trisect.events.errors import LogError
from trisect.events.log.protocol import Record

GENESIS = bytes(32)
_SALT_BYTES = 16


def _link(
    previous: bytes, position: int, recorded: int, at: int | None, cause: int | None, kind: str, body: str, salt: bytes
) -> bytes:
    # The body enters as a salted digest, so that it can be destroyed while the chain stands.
    digest = sha256(salt + body.encode()).digest()
    header = f"{position},{recorded},{'' if at is None else at},{'' if cause is None else cause},{kind}"
    return sha256(previous + digest + header.encode()).digest()


def seal(
    previous: bytes, position: int, recorded: int, at: int | None, cause: int | None, kind: str, body: str, salt: bytes
) -> Record:
    """The record that follows the one whose hash is `previous`."""
    link = _link(previous, position, recorded, at, cause, kind, body, salt)
    return Record(position, recorded, at, cause, kind, body, salt, link)


def salts() -> Iterator[bytes]:
    """Fresh random salts without end, drawn many at a time."""
    while True:
        drawn = urandom(_SALT_BYTES * 64)
        for start in range(0, len(drawn), _SALT_BYTES):
            yield drawn[start : start + _SALT_BYTES]


class BrokenChain(LogError):
    """The log is not as it was written."""


def checked(records: Iterable[Record], position: int = 0, previous: bytes = GENESIS) -> Iterator[Record]:
    """The records that follow `position`, each one only once it is known to be sound."""
    for record in records:
        position += 1
        if record.position != position:
            fault = f"{position} is missing" if record.position > position else f"{record.position} was inserted"
            raise BrokenChain(f"event {fault}. Restore the log from a copy.")
        try:
            sound = len(record.salt) == _SALT_BYTES and _link(previous, *record[:-1]) == record.hash
        except (TypeError, AttributeError, UnicodeError):
            sound = False
        if not sound:
            raise BrokenChain(
                f"event {position} does not match its hash: it was edited, inserted or moved. "
                "Restore the log from a copy."
            )
        previous = record.hash
        yield record


@dataclass(frozen=True, slots=True)
class Verification:
    """`position` and `head` are those of the last sound event."""

    ok: bool
    position: int
    head: str
    problem: str | None


def verify(records: Iterable[Record], head: str | None = None) -> Verification:
    """Check the whole chain and, given an earlier `head`, that the log still contains it."""
    position, last, problem = 0, GENESIS, None
    sought = None if head is None else bytes.fromhex(head)
    try:
        for record in checked(records):
            position, last = record.position, record.hash
            if last == sought:
                sought = None
    except LogError as error:
        problem = str(error)
    if not problem and not position:
        problem = "the log has no events. Restore it from a copy."
    if not problem and sought is not None:
        problem = f"no event has the hash {head}: the log was cut short or rewritten, or it is another log."
    return Verification(problem is None, position, last.hex(), problem)
