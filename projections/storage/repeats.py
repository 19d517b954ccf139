"""Finding the imported rows that changed nothing. Only their events list them, since few writes ever ask."""

from collections.abc import Iterator

from trisect.events.renaming import renamed_event
from trisect.events.repeats import Repeated, RepeatedRows
from trisect.projections.storage.snapshot import Snapshot

_REACHING = "SELECT position FROM repeats WHERE latest >= ? AND position <= ? ORDER BY latest DESC"


def has_repeats_since(snapshot: Snapshot, time: int) -> bool:
    """Whether any such row is from this time or later."""
    return bool(snapshot.execute(f"{_REACHING} LIMIT 1", (time, snapshot.position)).fetchall())


def repeats_since(snapshot: Snapshot, time: int) -> Iterator[RepeatedRows]:
    """All such rows from this time or later, among some earlier ones. Attributes have their present names."""
    for (position,) in snapshot.execute(_REACHING, (time, snapshot.position)).fetchall():
        event = renamed_event(snapshot.record(position).event(), snapshot.renaming)
        assert isinstance(event, Repeated)
        yield from event.rows
