"""When the cases that are evidence now were opened, and every stay in the order of the log."""

from collections.abc import Iterator

from trisect.events.clock import DAY
from trisect.projections.storage.snapshot import Snapshot

# Each case that is evidence now, with the position of its last opening.
_EVIDENCE = """
WITH evidence AS (
    SELECT now."case", (
        SELECT min(position) FROM stays WHERE "case" = now."case" AND position > coalesce((
            SELECT max(position) FROM stays WHERE "case" = now."case" AND block IS NULL AND position <= ?1
        ), 0)
    ) position
    FROM cases CROSS JOIN stays now ON now."case" = number
    AND now.position = (SELECT max(position) FROM stays WHERE "case" = number AND position <= ?1)
    WHERE now.evidence
)
"""
_OPENED_TOGETHER = f"""{_EVIDENCE}
SELECT count(*) FROM evidence CROSS JOIN events USING (position) GROUP BY iif(at = recorded, at / {DAY}, at)
"""
_EVIDENCE_BY_POSITION = """
SELECT position, iif(evidence, outcome, NULL) FROM stays WHERE position <= ? ORDER BY position
"""


def opened_together(snapshot: Snapshot) -> list[int]:
    """How many evidence cases opened at each time. An event that was given no date counts by its day."""
    return [count for (count,) in snapshot.execute(_OPENED_TOGETHER, (snapshot.position,))]


def evidence_by_position(snapshot: Snapshot) -> Iterator[tuple[int, str | None]]:
    """For each stay: its position, and the outcome that its case was evidence of from then on, if any."""
    return snapshot.execute(_EVIDENCE_BY_POSITION, (snapshot.position,))
