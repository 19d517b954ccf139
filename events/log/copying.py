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
    any_redacted = False
    for batch in batches(source.read(after)):
        into.append(batch)
        for record in batch:
            if record.type != "erased":
                continue
            positions = erased_rows(record)
            if positions[0] > after:  # They were all copied in their redacted form.
                continue
            redacted = source.rows(positions)
            check_erasure(record, redacted)
            already_held = [row for row in redacted if row.position <= after]
            into.redact(already_held)
            on_redact(already_held)
            any_redacted = True
    return any_redacted
