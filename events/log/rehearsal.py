"""Reading a new record as a replay will, while it can still be refused.

Input is checked on its way in, but a log can never be mended, so nothing relies on those checks alone.
"""

from datetime import UTC, datetime

from trisect.events.clock import to_micros
from trisect.events.errors import InvalidInput, LogError
from trisect.events.log.protocol import Record
from trisect.events.vocabulary import AnyEvent

_EARLIEST = to_micros(datetime.min.replace(tzinfo=UTC))
_LATEST = to_micros(datetime.max.replace(tzinfo=UTC))


def as_replayed(record: Record) -> AnyEvent:
    """The event that a replay will find in a record. Raises `InvalidInput` if it would find none, or another hash.

    SQLite gives back text, bytes and whole numbers just as they were given, but not NaN or any other float. What a
    server gives back depends on how it is set up, so `PostgresLog` also reads what it has stored.
    """
    at = record.at
    if at is not None and not (type(at) is int and _EARLIEST <= at <= _LATEST):
        raise InvalidInput("at: it is not a time that a log can hold. Give a date, or leave it out.")
    try:
        return record.event_to_fold()
    except LogError as error:
        raise InvalidInput(
            f"the {record.type} event could not be read back once stored, so nothing was recorded. "
            "Make it of plain text, numbers and dates. If it was, this is a fault in Trisect: please report it."
        ) from error
