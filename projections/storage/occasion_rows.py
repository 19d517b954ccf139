"""What finding the times at which cases were decided needs of the tables."""

from collections.abc import Iterator
from typing import NamedTuple

from trisect.events.cases import BY_IMPORT
from trisect.events.log.protocol import DIGEST_BYTES, Record
from trisect.projections.storage.retellings import IS_CURRENT
from trisect.projections.storage.snapshot import END, Snapshot

# An erasure destroys `by`, so an erased row may have been imported.
_CASE_EVENTS = f"""
SELECT
    c.id, c.number, s.position, e.type, coalesce(e.at, e.recorded), e.recorded, s.evidence, a.target,
    e.at = e.recorded AND (json_extract(e.body, '$.by') = '{BY_IMPORT}' OR length(e.salt) = {DIGEST_BYTES})
FROM cases c CROSS JOIN stays s ON s."case" = c.number
CROSS JOIN events e ON e.position = s.position
LEFT JOIN actions a ON a."case" = s."case" AND a.position = s.position
WHERE s.position <= :position AND e.type IN ('opened', 'revised', 'acted') AND {IS_CURRENT}
ORDER BY c.number, s.position
"""
_DATES_BACKWARDS = """
SELECT position, at, type FROM events
WHERE position <= ? AND at IS NOT NULL AND (cause IS NULL OR type = 'matured') ORDER BY position DESC
"""
_STEPS_BY_DATE = (
    "SELECT position FROM events WHERE position > ? AND position <= ? AND cause IS NULL ORDER BY at, position"
)


class OccasionRow(NamedTuple):
    """An opening, a revision or an action."""

    case: str
    number: int
    position: int
    type: str
    at: int
    recorded: int
    is_evidence: bool
    target: str | None
    """What an action was about, unless it has been erased."""
    of_undated_table: bool


def case_event_rows(snapshot: Snapshot) -> Iterator[OccasionRow]:
    """Every opening, revision and action, case by case and in order."""
    return map(OccasionRow._make, snapshot.execute(_CASE_EVENTS, {"position": snapshot.position}))


def in_date_order_until(snapshot: Snapshot) -> int:
    """The end of the longest run of steps, from the start, that sorting the log by date would leave in place."""
    until = snapshot.position
    earliest_later = END
    for position, at, kind in snapshot.execute(_DATES_BACKWARDS, (snapshot.position,)):
        if kind == "matured":  # That follows all that is given for its date.
            out_of_place = at >= earliest_later
        else:
            out_of_place = at > earliest_later
            earliest_later = min(at, earliest_later)
        if out_of_place:
            until = position - 1
    return until


def steps_by_date(snapshot: Snapshot, after: int) -> Iterator[list[Record]]:
    """The steps that callers gave after a position, in the order of their dates."""
    for (start,) in snapshot.execute(_STEPS_BY_DATE, (after, snapshot.position)).fetchall():
        yield snapshot.at(snapshot.step_end(start)).step()
