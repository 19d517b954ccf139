"""The hash chain. docs/log.md gives the same recipe in words.

A record's hash covers the hash before it, its own columns, and a salted digest of its body. An erasure replaces the
body and keeps that digest in place of the salt, so every hash still holds. The new bodies are covered instead by
the voucher in the `erased` event that follows them. If several erasures rewrite one record, the last one vouches.

A handler's name is erased more narrowly, and its event stays proved: see `sealed_names`.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import sha256
from os import urandom

from trisect.events.cases import CaseEvent, Erased, HandlerErased
from trisect.events.errors import ErrorCode, LogError
from trisect.events.log.protocol import DIGEST_BYTES, SALT_BYTES, SEALED_SALT_BYTES, Record
from trisect.events.log.sealed_names import BLOT, without_name
from trisect.events.tokens import is_token

GENESIS = bytes(32)
"""The hash before the first record."""

_INTEGER_OR_NULL = frozenset({int, type(None)})
_SALTS_AT_FIRST = 2
_SALTS_AT_ONCE = 64


class BrokenChain(LogError):
    """The log is not as it was written, from `position` on."""

    code: ErrorCode = "log_damaged"
    position = 0


def seal(
    previous: bytes, position: int, recorded: int, at: int | None, cause: int | None, kind: str, body: str, salt: bytes
) -> Record:
    """The record that follows the one whose hash is `previous`."""
    link = _link(previous, _digest(salt, body), position, recorded, at, cause, kind)
    # This runs for every event, and `Record(...)` would add a call into Python.
    return tuple.__new__(Record, (position, recorded, at, cause, kind, body, salt, link))


def _digest(salt: bytes, body: str) -> bytes:
    """What stands for a body in the chain."""
    if len(salt) == SEALED_SALT_BYTES:
        salt, body = without_name(salt, body)
    return sha256(salt + body.encode()).digest()


def _link(
    previous: bytes, digest: bytes, position: int, recorded: int, at: int | None, cause: int | None, kind: str
) -> bytes:
    """A record's hash, given the digest of its body."""
    at_or_blank = "" if at is None else at
    cause_or_blank = "" if cause is None else cause
    header = f"{position},{recorded},{at_or_blank},{cause_or_blank},{kind}"
    return sha256(previous + digest + header.encode()).digest()


def salts() -> Iterator[bytes]:
    """Fresh random salts without end. The first draw is small, for a single append; later ones are in bulk."""
    count = _SALTS_AT_FIRST
    while True:
        drawn = urandom(SALT_BYTES * count)
        for start in range(0, len(drawn), SALT_BYTES):
            yield drawn[start : start + SALT_BYTES]
        count = _SALTS_AT_ONCE


def redact(record: Record, body: str) -> Record:
    """The record with another body. The chain holds only the salted digest of the old one, and that is kept."""
    if record.redacted:  # The databases' triggers let a row change only if its salt grows.
        return record._replace(body=body, salt=record.salt + b"\0")
    return record._replace(body=body, salt=_digest(record.salt, record.body) + bytes(record.rewrites))


def voucher(redacted: Iterable[Record]) -> str:
    """The hash by which an `erased` event vouches for the bodies that it leaves."""
    bodies = "\n".join(record.body for record in redacted)
    return sha256(bodies.encode()).hexdigest()


def erased_rows(record: Record) -> tuple[int, ...]:
    """The positions that an `erased` event rewrote. Any other event rewrote none."""
    event = record.event()
    if isinstance(event, Erased | HandlerErased):
        return event.rows
    return ()


def check_erasure(record: Record, redacted: list[Record]) -> None:
    """Raise `BrokenChain` unless an `erased` event vouches for these: those of its rows that no later erasure lists."""
    erasure = record.event()
    assert isinstance(erasure, Erased | HandlerErased)
    for row in redacted:
        if not row.rewrites:
            raise _not_as_left(row.position, record)

    if isinstance(erasure, HandlerErased):
        vouchers = dict(zip(erasure.rows, erasure.vouchers, strict=False))
        for row in redacted:
            if voucher([row]) != vouchers.get(row.position) or not _may_have_lost_name(row):
                raise _not_as_left(row.position, record)
        return

    if not redacted:  # A case's rows are erased again all together, or not at all.
        return
    if voucher(redacted) != erasure.voucher or not is_token(erasure.case) or not _all_about(erasure.case, redacted):
        raise broken(erasure.rows[0], f"or another that the erasure at {record.position} rewrote was edited since")


def _may_have_lost_name(row: Record) -> bool:
    """Only a case's event may be left with nothing but a voucher for it, as after the erasure of a case."""
    event = row.event()
    return is_token(event.by) and (not row.redacted or isinstance(event, CaseEvent))


def _not_as_left(position: int, erasure: Record) -> BrokenChain:
    return broken(position, f"is not as the erasure at {erasure.position} left it")


def _all_about(case: str, records: list[Record]) -> bool:
    for record in records:
        event = record.event()
        if not isinstance(event, CaseEvent) or event.case != case:
            return False
    return True


def checked(records: Iterable[Record], after: int = 0, previous: bytes = GENESIS) -> Iterator[Record]:
    """Pass on each record once its hash is known to be sound, and raise `BrokenChain` at the first that is not.

    The records must follow the position `after`, whose hash is `previous`. A redacted body is known to be sound
    only when its erasure is reached, so read to the end.
    """
    unvouched: dict[int, Record] = {}
    times_listed: Counter[int] = Counter()
    # Every replay runs this loop for every event, so the checks are written out in it.
    for expected, record in enumerate(records, after + 1):
        position, recorded, at, cause, kind, body, salt, stored_hash = record
        if position != expected:
            raise _out_of_place(position, expected)

        try:
            salt_length = len(salt)
            if salt_length == SALT_BYTES:
                digest = sha256(salt + body.encode()).digest()
                sound = _link(previous, digest, position, recorded, at, cause, kind) == stored_hash
            elif salt_length == SEALED_SALT_BYTES or salt[SALT_BYTES:] == BLOT:
                if record.rewrites:
                    unvouched[position] = record
                digest = _digest(salt, body)
                sound = _link(previous, digest, position, recorded, at, cause, kind) == stored_hash
            elif salt_length >= DIGEST_BYTES and not any(salt[DIGEST_BYTES:]):
                unvouched[position] = record
                body.encode()  # The voucher will need it to be valid text.
                sound = _link(previous, salt[:DIGEST_BYTES], position, recorded, at, cause, kind) == stored_hash
            else:
                sound = False
        except (TypeError, AttributeError, UnicodeError):  # SQLite lets any column hold any type.
            sound = False

        # The text "1" would hash just as the number 1 does.
        column_types = (type(recorded), type(at), type(cause))
        if not sound or not _INTEGER_OR_NULL.issuperset(column_types):
            raise broken(position, "does not match its hash: it was edited, inserted or moved")

        if kind == "erased":
            _vouch(record, unvouched, times_listed, after)
        previous = stored_hash
        yield record

    if unvouched:
        raise broken(min(unvouched), "was rewritten, and no erasure vouches for that")


def _vouch(erasure: Record, unvouched: dict[int, Record], times_listed: Counter[int], after: int) -> None:
    """Take out of `unvouched` the rows that an `erased` event was the last to rewrite.

    They are checked if all of its rows follow `after`. Otherwise whoever holds the earlier ones checks them.
    """
    positions = erased_rows(erasure)
    redacted = []
    for position in positions:
        if position <= after:
            continue
        if position not in unvouched or position == erasure.position:
            raise _not_as_left(position, erasure)
        times_listed[position] += 1
        if times_listed[position] == unvouched[position].rewrites:
            del times_listed[position]
            redacted.append(unvouched.pop(position))
    if min(positions) > after:
        check_erasure(erasure, redacted)


def _out_of_place(position: int, expected: int) -> BrokenChain:
    if position > expected:
        return broken(expected, "is missing")
    return broken(position, "was inserted")


def broken(position: int, fault: str) -> BrokenChain:
    """The error for the event at a position."""
    error = BrokenChain(f"event {position} {fault}. Restore the log from a copy.")
    error.position = position
    return error
