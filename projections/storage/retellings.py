"""Cases that were told afresh. An opening that `replaces` voids all earlier events of its case, but for actions."""

from trisect.events.panel import REPARTITIONING
from trisect.projections.storage.snapshot import Snapshot

IS_CURRENT = """(e.type IN ('acted', 'erased') OR NOT EXISTS (
    SELECT 1 FROM retellings WHERE "case" = s."case" AND position > s.position AND position <= :position
))"""
"""A condition for queries: up to `:position`, nothing has replaced the event `e` that began the stay `s`."""

_REPLACED = f"""
SELECT s.position FROM (SELECT DISTINCT "case" FROM retellings WHERE position > :after) retold
CROSS JOIN stays s ON s."case" = retold."case" AND s.position > :after
CROSS JOIN events e ON e.position = s.position AND e.type NOT IN {REPARTITIONING}
WHERE NOT {IS_CURRENT}
"""


def replacing_positions(snapshot: Snapshot) -> set[int]:
    """Where a case was opened afresh."""
    rows = snapshot.execute("SELECT position FROM retellings WHERE position <= ?", (snapshot.position,))
    return {position for (position,) in rows}


def replaced_positions(snapshot: Snapshot, after: int) -> set[int]:
    """The events after a position that a later telling of their case has replaced."""
    rows = snapshot.execute(_REPLACED, {"after": after, "position": snapshot.position})
    return {position for (position,) in rows}
