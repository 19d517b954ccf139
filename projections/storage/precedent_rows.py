"""What choosing precedents needs of the tables."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sqlite_utils import Database

from trisect.events.cases import Decision
from trisect.events.panel import REPARTITIONING
from trisect.events.renaming import renamed_body
from trisect.projections.storage.rows import Case
from trisect.projections.storage.snapshot import END, Snapshot
from trisect.projections.storage.tables import dumps

SCATTER = 2654435761
"""Multiplying by this scatters the cases' numbers, so that a sample of them follows no pattern in the data."""

# An opening is a case's current one unless a withdrawal, which leaves a stay with no block, or a retelling has
# followed it.
_NEWEST_FIRST = f"""
SELECT o."case", o.position, o.opened, o.lot, s.position, s.outcome, s.evidence, coalesce(s.stated, 0)
FROM openings o CROSS JOIN stays s ON s."case" = o."case"
AND s.position = (SELECT max(position) FROM stays WHERE "case" = o."case" AND position <= :position)
WHERE o.position <= :position AND (o.opened, o.lot, o.position) < (:opened, :lot, :opening)
AND (o."case" * {SCATTER} >> 16) % :every = 0 AND (s.evidence OR NOT :evidence_only)
AND (s.position = o.position OR NOT EXISTS (
    SELECT 1 FROM stays WHERE "case" = o."case" AND position BETWEEN o.position AND s.position AND block IS NULL
))
AND NOT EXISTS (SELECT 1 FROM retellings WHERE "case" = o."case" AND position > o.position AND position <= :position)
ORDER BY o.opened DESC, o.lot DESC, o.position DESC
"""
_CHANGED = """
SELECT o."case", CASE WHEN s.block IS NOT NULL AND c.opening = o.position THEN o.position ELSE 0 END,
o.opened, o.lot, max(s.position), s.outcome, s.evidence, coalesce(s.stated, 0)
FROM openings o CROSS JOIN stays s ON s."case" = o."case" AND s.position > :after
CROSS JOIN cases c ON c.number = o."case"
WHERE (o.opened, o.lot, o.position) >= (:opened, :lot, :opening) GROUP BY o.opened, o.lot, o.position
"""
_CASE_EVENTS = f"""
SELECT s."case", s.position, s.outcome, e.type, coalesce(e.at, 0), e.at != e.recorded, e.body
FROM json_each(:wanted) wanted
CROSS JOIN stays s ON s."case" = CAST(wanted.key AS INTEGER) AND s.position > wanted.value AND s.position <= :position
CROSS JOIN events e ON e.position = s.position AND e.type NOT IN {REPARTITIONING}
"""
_UNOBSERVED = """
SELECT count(*) FROM unobserved u CROSS JOIN cases c ON c.number = u."case"
WHERE u.position <= :position AND (:case IS NULL OR c.id = :case) AND NOT EXISTS (
    SELECT 1 FROM stays WHERE "case" = u."case" AND position BETWEEN u.position AND :position
    AND (block IS NULL OR evidence)
) AND NOT EXISTS (SELECT 1 FROM retellings WHERE "case" = u."case" AND position BETWEEN u.position AND :position)
"""


class CaseToLearnFrom(NamedTuple):
    """A case that is open, and how it stands. A missing date counts as 0."""

    number: int
    opening: int
    """The position of its last opening."""
    opened: int
    lot: int
    """0 unless it opened with its outcome."""
    last_position: int
    outcome: str
    is_evidence: bool
    stated: int
    """When its outcome was last stated."""


CaseEventRow = tuple[int, int, str, str, int, bool, str]
"""A case's number, a position, and its outcome from there on. Then the event there: its type, its date, whether it was
given that date, and its body."""


def newest_cases(
    snapshot: Snapshot, evidence_only: bool, older_than: CaseToLearnFrom | None = None, every: int = 1
) -> Iterator[CaseToLearnFrom]:
    """The open cases by the date of their opening, latest first. They are read only as far as they are wanted.

    With `every` above 1, it gives just one case in so many, and passes the rest far more quickly.
    """
    start = {"opened": END, "lot": 0, "opening": 0}
    if older_than is not None:
        start = {"opened": older_than.opened, "lot": older_than.lot, "opening": older_than.opening}
    parameters = {"position": snapshot.position, "evidence_only": evidence_only, "every": every}
    return map(CaseToLearnFrom._make, snapshot.execute(_NEWEST_FIRST, parameters | start))


def changed_cases(latest: Snapshot, after: int, back_to: CaseToLearnFrom | None) -> Iterator[tuple[Any, ...]]:
    """The fields of those `newest_cases` that have had a stay since a position, as far back as the place of one case.

    The snapshot must be at the end of the tables. Openings that no longer hold come too, with 0 as their `opening`.
    """
    end = {"opened": -END, "lot": 0, "opening": 0}
    if back_to is not None:
        end = {"opened": back_to.opened, "lot": back_to.lot, "opening": back_to.opening}
    return latest.execute(_CHANGED, {"after": after} | end)


def case_events(snapshot: Snapshot, after: Iterable[tuple[int, int]]) -> Iterator[CaseEventRow]:
    """For each pair of a case's number and a position, the case's later events, in order."""
    renaming = snapshot.renaming
    rows: Iterator[CaseEventRow] = snapshot.execute(
        _CASE_EVENTS, {"wanted": dumps(dict(after)), "position": snapshot.position}
    )
    if not renaming:
        return rows
    return ((*row[:-1], renamed_body(row[-1], renaming)) for row in rows)


def last_decision(db: Database, case: Case) -> Decision | None:
    """What a person last decided on a case between its opening and the time it is due to mature, if anyone has."""
    query = """
    SELECT decision FROM actions CROSS JOIN events USING (position)
    WHERE "case" = ?1 AND coalesce(at, 0) <= ?3
    AND (position > ?2 OR EXISTS (SELECT 1 FROM retellings WHERE "case" = ?1 AND position = ?2))
    ORDER BY position DESC LIMIT 1
    """
    rows: list[tuple[Decision]] = db.conn.execute(query, (case.number, case.opening, case.due)).fetchall()
    for (decision,) in rows:
        return decision
    return None


def unobserved_count(snapshot: Snapshot, case: str | None = None) -> int:
    """How many open cases have passed the horizon and are still pending; of all, or 0 or 1 for one case."""
    (count,) = snapshot.execute(_UNOBSERVED, {"position": snapshot.position, "case": case}).fetchone()
    return int(count)
