"""The hash chain. docs/log.md gives the same recipe in words."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import chain, repeat
from os import urandom

from trisect.events.cases import CaseEvent, Erased
from trisect.events.errors import LogError
from trisect.events.log.protocol import DIGEST_BYTES, SALT_BYTES, Record

GENESIS = bytes(32)
_WHOLE = frozenset({int, type(None)})


def _link(
    previous: bytes, digest: bytes, position: int, recorded: int, at: int | None, cause: int | None, kind: str
) -> bytes:
    header = f"{position},{recorded},{'' if at is None else at},{'' if cause is None else cause},{kind}"
    return sha256(previous + digest + header.encode()).digest()


def seal(
    previous: bytes, position: int, recorded: int, at: int | None, cause: int | None, kind: str, body: str, salt: bytes
) -> Record:
    """The record that follows the one whose hash is `previous`."""
    link = _link(previous, sha256(salt + body.encode()).digest(), position, recorded, at, cause, kind)
    return tuple.__new__(Record, (position, recorded, at, cause, kind, body, salt, link))


def redact(record: Record, body: str) -> Record:
    """The record with another body. The chain holds only the salted digest of the old one, and that is kept."""
    return record._replace(body=body, salt=sha256(record.salt + record.body.encode()).digest())


def voucher(redacted: Iterable[Record]) -> str:
    """What an `erased` event states about the bodies that it leaves."""
    return sha256("\n".join(record.body for record in redacted).encode()).hexdigest()


def salts() -> Iterator[bytes]:
    """Fresh random salts without end, drawn many at a time."""
    for count in chain([2], repeat(64)):
        drawn = urandom(SALT_BYTES * count)
        for start in range(0, len(drawn), SALT_BYTES):
            yield drawn[start : start + SALT_BYTES]


class BrokenChain(LogError):
    """The log is not as it was written, from `position` on."""

    position = 0


def _broken(position: int, fault: str) -> BrokenChain:
    error = BrokenChain(f"event {position} {fault}. Restore the log from a copy.")
    error.position = position
    return error


def check_erasure(record: Record, redacted: list[Record]) -> None:
    """Refuse unless these are just the rows that an `erased` event vouches for, and all about its case."""
    event = record.event()
    assert isinstance(event, Erased)
    found = {each.position: each for each in redacted if each.redacted}
    if missing := [position for position in event.rows if position not in found]:
        raise _broken(missing[0], f"is not as the erasure at {record.position} left it")
    if voucher(redacted) != event.voucher or any(
        not isinstance(about := each.event(), CaseEvent) or about.case != event.case for each in redacted
    ):
        raise _broken(event.rows[0], f"or another that the erasure at {record.position} rewrote was edited since")


def erased_rows(record: Record) -> tuple[int, ...]:
    event = record.event()
    return event.rows if isinstance(event, Erased) else ()


def checked(records: Iterable[Record], after: int = 0, previous: bytes = GENESIS) -> Iterator[Record]:
    """The records that follow a position, each once its hash is known to be sound.

    A redacted body is known to be sound only when its erasure is reached, so read to the end.
    """
    unvouched: dict[int, Record] = {}
    for expected, record in enumerate(records, after + 1):
        position, recorded, at, cause, kind, body, salt, stored = record
        if position != expected:
            raise _broken(expected, "is missing") if position > expected else _broken(position, "was inserted")
        try:
            if (length := len(salt)) == DIGEST_BYTES:
                digest, unvouched[position] = salt, record
                body.encode()
            else:
                digest = sha256(salt + body.encode()).digest() if length == SALT_BYTES else b""
            sound = digest and _link(previous, digest, position, recorded, at, cause, kind) == stored
        except (TypeError, AttributeError, UnicodeError):
            sound = False
        if not sound or not _WHOLE.issuperset((type(recorded), type(at), type(cause))):
            raise _broken(position, "does not match its hash: it was edited, inserted or moved")
        if kind == "erased" and position not in unvouched:
            rows = erased_rows(record)
            seen = [unvouched.pop(row) for row in rows if row in unvouched]
            if rows[0] > after:  # Otherwise whoever holds the earlier rows checks them.
                check_erasure(record, seen)
        previous = stored
        yield record
    if unvouched:
        raise _broken(min(unvouched), "was rewritten, and no erasure vouches for that")
