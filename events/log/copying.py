"""Bringing one log level with another that has gone further."""

from collections.abc import Callable
from itertools import islice

from trisect.events.log.chain import check_erasure, erased_rows
from trisect.events.log.protocol import Log, Record

_BATCH = 5_000


def copy_new(source: Log, into: Log, after: int, on_redact: Callable[[list[Record]], None] = lambda rows: None) -> bool:
    """Append what follows a position, and redact what erasures have rewritten before it; true if there were any."""
    records, erased = source.read(after), False
    while batch := list(islice(records, _BATCH)):
        into.append(batch)
        for record in batch:
            if record.type == "erased" and (rows := erased_rows(record))[0] <= after:
                check_erasure(record, redacted := source.rows(rows))
                into.redact(earlier := [each for each in redacted if each.position <= after])
                on_redact(earlier)
                erased = True
    return erased
