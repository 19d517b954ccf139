"""Bringing one log level with another that has gone further."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from trisect.events.log.chain import check_erasure, erased_rows
from trisect.events.log.protocol import Log, Record

_BATCH = 5_000


def batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    """The records in order, as many at a time as are worth one statement."""
    remaining = iter(records)
    while batch := list(islice(remaining, _BATCH)):
        yield batch


def copy_new(source: Log, into: Log, after: int, on_redact: Callable[[list[Record]], None] = lambda rows: None) -> bool:
    """Append the records of `source` that follow the position `after`, which is where `into` ends.

    An erasure among them may have rewritten records that `into` already holds. Those are checked against its
    voucher, redacted in `into` too, and passed to `on_redact`. Returns whether there were any.
    """
    erasures = []
    for batch in batches(source.read(after)):
        into.append(batch)
        erasures += [record for record in batch if record.type == "erased"]

    already_held = _rewritten_up_to(after, source, erasures)
    if already_held:
        into.redact(already_held)
        on_redact(already_held)
    return bool(already_held)


def _rewritten_up_to(after: int, source: Log, erasures: list[Record]) -> list[Record]:
    """The records up to a position that these erasures rewrote, each checked against the last that did."""
    rewritten = []
    listed_later: set[int] = set()
    for erasure in reversed(erasures):
        positions = erased_rows(erasure)
        if min(positions) <= after:  # Otherwise they were all copied in their redacted form.
            redacted = source.rows([position for position in positions if position not in listed_later])
            check_erasure(erasure, redacted)
            rewritten += [row for row in redacted if row.position <= after]
        listed_later.update(positions)
    return rewritten
