"""Where the cases that are evidence now were opened, and every stay in the order of the log."""

from collections.abc import Iterator
from typing import NamedTuple

from trisect.events.clock import DAY
from trisect.projections.storage.snapshot import Snapshot

# Each case that is evidence now, with its outcome and the position of its last opening.
_EVIDENCE = """
WITH evidence AS (
    SELECT now.outcome, now."case", (
        SELECT min(position) FROM stays WHERE "case" = now."case" AND position > coalesce((
            SELECT max(position) FROM stays WHERE "case" = now."case" AND block IS NULL AND position <= ?1
        ), 0)
    ) position
    FROM cases CROSS JOIN stays now ON now."case" = number
    AND now.position = (SELECT max(position) FROM stays WHERE "case" = number AND position <= ?1)
    WHERE now.evidence
)
"""
_OPENINGS = f"""{_EVIDENCE}
SELECT position, block, evidence.outcome FROM evidence CROSS JOIN stays USING ("case", position) ORDER BY position
"""
_OPENED_TOGETHER = f"""{_EVIDENCE}
SELECT count(*) FROM evidence CROSS JOIN events USING (position) GROUP BY iif(at = recorded, at / {DAY}, at)
"""
_EVIDENCE_BY_POSITION = """
SELECT position, iif(evidence, outcome, NULL) FROM stays WHERE position <= ? ORDER BY position
"""


class Opening(NamedTuple):
    """The last opening of a case that is evidence now."""

    position: int
    block: int
    """The block that it opened in."""
    outcome: str
    """Its outcome now."""


def openings_of_evidence(snapshot: Snapshot) -> list[Opening]:
    """In the order of the log."""
    return list(map(Opening._make, snapshot.execute(_OPENINGS, (snapshot.position,))))


def opened_together(snapshot: Snapshot) -> list[int]:
    """How many evidence cases opened at each time. An event that was given no date counts by its day."""
    return [count for (count,) in snapshot.execute(_OPENED_TOGETHER, (snapshot.position,))]


def evidence_by_position(snapshot: Snapshot) -> Iterator[tuple[int, str | None]]:
    """For each stay: its position, and the outcome that its case was evidence of from then on, if any."""
    return snapshot.execute(_EVIDENCE_BY_POSITION, (snapshot.position,))
