"""Searching the free text of events."""

from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.storage.tables import dumps

# The first test is on the body as it is stored, which spares parsing nearly all of them.
_MENTIONS = """
SELECT position FROM events
WHERE instr(body, :as_stored)
AND instr(
    coalesce(json_extract(body, '$.note'), '') || ' ' ||
    coalesce(json_extract(body, '$.tag'), '') || ' ' ||
    coalesce(json_extract(body, '$.key'), ''),
    :text
)
LIMIT :limit
"""


def events_mentioning(snapshot: Snapshot, text: str, limit: int) -> tuple[int, ...]:
    """The first positions whose event has the text in its note, tag or key, even beyond the snapshot's position."""
    as_stored = dumps(text)[1:-1]  # With JSON's escapes, but without its quotes.
    rows = snapshot.execute(_MENTIONS, {"as_stored": as_stored, "text": text, "limit": limit})
    return tuple(position for (position,) in rows)
