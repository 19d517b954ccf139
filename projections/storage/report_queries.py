"""What the audit report asks about the whole past of a log."""

from typing import NamedTuple

from trisect.events.cases import ON_THE_CLOCK
from trisect.projections.storage.snapshot import Snapshot

_DATE_SPAN = f"SELECT min(at), max(at) FROM events WHERE position BETWEEN ? AND ? AND type IN {tuple(ON_THE_CLOCK)}"
_RULE_CHANGES = "SELECT DISTINCT position FROM settings WHERE position > 1 AND position <= ? ORDER BY position"
_BLOCKS_BY_SIZE = """
SELECT block FROM block_counts WHERE position <= ? GROUP BY block HAVING max(cases) ORDER BY max(cases) DESC, block
"""


class DateSpan(NamedTuple):
    """Two times, in microseconds since the epoch."""

    earliest: int
    latest: int


def date_span(snapshot: Snapshot, first: int, last: int) -> DateSpan | None:
    """The dates of the events that move the log's clock, from one position to another inclusive. None if undated."""
    earliest, latest = snapshot.execute(_DATE_SPAN, (first, last)).fetchone()
    if earliest is None:
        return None
    return DateSpan(earliest, latest)


def rule_change_positions(snapshot: Snapshot) -> list[int]:
    """Where the model, the panel or an assessment changed, in order. The log's first model is not a change."""
    return [position for (position,) in snapshot.execute(_RULE_CHANGES, (snapshot.position,))]


def blocks_by_size(snapshot: Snapshot) -> list[int]:
    """The number of every block so far, starting with the one that has held the most cases at once."""
    return [number for (number,) in snapshot.execute(_BLOCKS_BY_SIZE, (snapshot.position,))]
