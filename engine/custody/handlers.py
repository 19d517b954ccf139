"""Taking a handler's name out of one event."""

from pydantic_core import from_json

from trisect.events.cases import CaseEvent
from trisect.events.log.chain import redact
from trisect.events.log.protocol import Record
from trisect.events.log.sealed_names import is_sealed, without_name
from trisect.events.tokens import is_token, new_token
from trisect.projections.storage.tables import dumps


def can_lose_name(record: Record) -> bool:
    """A name that is not sealed goes only with the proof of its whole event, and no rule may ever lose that."""
    event = record.event()
    return not is_token(event.by) and (is_sealed(record) or isinstance(event, CaseEvent))


def nameless(record: Record) -> Record:
    """The record with a token of its own for its `by`."""
    if is_sealed(record):
        salt, body = without_name(record.salt, record.body)
        return record._replace(body=body, salt=salt)
    # A token for each event also salts its voucher, which would otherwise confirm a guess at the body.
    return redact(record, dumps(from_json(record.body) | {"by": new_token()}))
