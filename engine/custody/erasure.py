"""Erasing a case: its events are rewritten under a random token, and their old bytes are destroyed.

`remains` says what the rewritten events keep.
"""

import secrets
from dataclasses import dataclass

from trisect.engine.custody.remains import kept_fields
from trisect.engine.read.history import own_records
from trisect.engine.write.store import Store
from trisect.engine.write.writer import Writer
from trisect.events.cases import Erased
from trisect.events.errors import InvalidInput, LogError, quoted
from trisect.events.log.chain import redact, voucher
from trisect.events.log.protocol import PATIENCE_SECONDS
from trisect.projections.result import Result
from trisect.projections.storage.mentions import events_mentioning
from trisect.projections.storage.tables import dumps

_MOST_MENTIONS = 20


@dataclass(frozen=True, slots=True)
class Erasure(Result):
    """What `Engine.erase` did.

    Attributes
    ----------
    token : str
        The random id that the remains of the case now have.
    events : int
        How many events were rewritten.
    position : int
        The log's position after the erasure.
    head : str
        The log's head after the erasure, in hexadecimal. Earlier heads still verify.
    mentions : tuple of int
        The positions of the first 20 other events whose note, tag or key contains the id. They are not the case's
        own events, so they stay as they are.

    Examples
    --------
    >>> import trisect
    >>> engine = trisect.create(":memory:", {"attributes": ["colour"], "targets": ["fraud"]})
    >>> receipt = engine.append(
    ...     {"type": "opened", "case": "Anna"},
    ...     {"type": "opened", "case": "Ben", "note": "Referred by Anna"},
    ... )
    >>> erasure = engine.erase("Anna")
    >>> erasure.events, erasure.position, erasure.mentions
    (1, 4, (3,))
    """

    token: str
    events: int
    position: int
    head: str
    mentions: tuple[int, ...]


def erase(store: Store, case: str, by: str | None) -> Erasure:
    """Rewrite a case's events in one transaction, and then destroy the old copies in free space.

    Raises `NotFound` for an unknown case, and `InvalidInput` for the remains of one that was erased. If only the
    second step fails, the `LogError` says so.
    """
    with store.writing() as writer:
        erasure = _rewrite_events(writer, case, by)
    try:
        store.log.scrub(PATIENCE_SECONDS)
        store.source.scrub(PATIENCE_SECONDS)
    except LogError as error:
        cause, _, _ = str(error).partition(". ")  # The rest may say that the log is unchanged.
        raise LogError(
            f"{cause}. The case is erased from the events, but old copies may lie in its free space until "
            "it is rewritten. That is tried each time the log is opened for writing, and needs room for two copies."
        ) from error
    return erasure


def _rewrite_events(writer: Writer, case: str, by: str | None) -> Erasure:
    snapshot = writer.snapshot()
    token = f"erased-{secrets.token_hex(12)}"
    records = own_records(snapshot, case)
    if records[-1].type == "erased":
        raise InvalidInput(f"{quoted(case)} is what remains of a case that was erased. There is no more to erase.")

    redacted = []
    for record, fields in zip(records, kept_fields(snapshot, case, records), strict=True):
        body = dumps({"case": token, **fields})
        redacted.append(redact(record, body))
    positions = tuple(record.position for record in redacted)
    event = Erased(case=token, rows=positions, voucher=voucher(redacted), by=by)
    writer.erase(redacted, event)

    return Erasure(
        token=token,
        events=len(redacted),
        position=writer.position,
        head=writer.head.hex(),
        # Only now, so that the case's own events are not among them.
        mentions=events_mentioning(snapshot, case, limit=_MOST_MENTIONS),
    )
