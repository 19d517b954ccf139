"""When the cases that are evidence now were opened, and what else holding cases out needs of the tables."""

from collections.abc import Iterator
from typing import NamedTuple

from trisect.events.cases import PENDING
from trisect.events.clock import DAY
from trisect.events.log.protocol import Record
from trisect.events.panel import REPARTITIONING
from trisect.events.renaming import renamed_body
from trisect.projections.storage.retellings import IS_CURRENT
from trisect.projections.storage.snapshot import Snapshot

# Each case that is evidence now, with the position of its last opening.
_EVIDENCE = """
WITH evidence AS (
    SELECT now."case", (
        SELECT min(position) FROM stays WHERE "case" = now."case" AND position > coalesce((
            SELECT max(position) FROM stays WHERE "case" = now."case" AND block IS NULL AND position <= ?1
        ), 0) AND position >= (
            SELECT coalesce(max(position), 0) FROM retellings WHERE "case" = now."case" AND position <= ?1
        )
    ) position
    FROM cases CROSS JOIN stays now ON now."case" = number
    AND now.position = (SELECT max(position) FROM stays WHERE "case" = number AND position <= ?1)
    WHERE now.evidence
)
"""
_OPENED_TOGETHER = f"""{_EVIDENCE}
SELECT count(*) FROM evidence CROSS JOIN events USING (position)
GROUP BY CASE WHEN at = recorded THEN at / {DAY} ELSE at END
"""
_CASE_FACTS = f"""
SELECT c.id, s.position, e.type, coalesce(e.at, 0), e.at != e.recorded, s.late, s.outcome, s.block IS NOT NULL, e.body
FROM cases c CROSS JOIN stays s ON s."case" = c.number AND s.position <= :position
CROSS JOIN events e ON e.position = s.position AND e.type NOT IN {REPARTITIONING}
WHERE {IS_CURRENT}
ORDER BY c.number, s.position
"""
_RULE_CHANGES = """
SELECT * FROM events WHERE position IN (SELECT position FROM settings WHERE position <= ?) AND at > ? AND at <= ?
"""


class CaseFact(NamedTuple):
    """An event about a case, and how the log left the case after it."""

    case: str
    position: int
    kind: str
    at: int
    """0 if it has no date."""
    is_dated: bool
    """Whether it was given that date."""
    is_late: bool
    outcome: str
    is_open: bool
    body: str


def opened_together(snapshot: Snapshot) -> list[int]:
    """How many evidence cases opened at each time. An event that was given no date counts by its day."""
    return [count for (count,) in snapshot.execute(_OPENED_TOGETHER, (snapshot.position,))]


def case_facts(snapshot: Snapshot) -> Iterator[CaseFact]:
    """Every event about a case that was not replaced: case by case, and each case's in the order of the log."""
    renaming = snapshot.renaming
    facts = map(CaseFact._make, snapshot.execute(_CASE_FACTS, {"position": snapshot.position}))
    if not renaming:
        return facts
    return (fact._replace(body=renamed_body(fact.body, renaming)) for fact in facts)


def first_outcome_position(snapshot: Snapshot) -> int:
    """Where an outcome was first recorded, in a log that has one."""
    (position,) = snapshot.execute("SELECT min(position) FROM stays WHERE outcome != ?", (PENDING,)).fetchone()
    return int(position)


def rule_changes(snapshot: Snapshot, after: int, until: int) -> list[Record]:
    """The events that changed the model, the panel or an assessment, and are dated between two times."""
    return list(map(Record._make, snapshot.execute(_RULE_CHANGES, (snapshot.position, after, until))))
