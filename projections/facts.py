"""Cases' raw values at any position. The tables keep only the latest; earlier ones are read from the events."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic_core import from_json

from trisect.events.values import Raw
from trisect.projections.snapshot import Snapshot, Stay

_WITH_VALUES = """
SELECT c.id, s.position, s.block, s.outcome, s.evidence, s.late, c.number,
    iif(EXISTS (SELECT 1 FROM stays WHERE "case" = c.number AND position > :position), NULL, c."values")
FROM cases c CROSS JOIN stays s
ON s."case" = c.number
AND s.position = (SELECT max(position) FROM stays WHERE "case" = c.number AND position <= :position)
WHERE s.block IS NOT NULL
"""
_OWN_EVENTS = """
SELECT type, body FROM stays CROSS JOIN events USING (position)
WHERE "case" = ? AND position <= ? AND type NOT IN ('configured', 'erased') ORDER BY position
"""


def values_after(events: Iterable[tuple[str, str]]) -> dict[str, Raw]:
    """What one case's events, each a type and a body, leave it with."""
    values: dict[str, Raw] = {}
    for kind, body in events:
        if kind == "opened":
            values = {}
        values |= from_json(body).get("values", ())
    return values


def _with_values(snapshot: Snapshot, rows: Iterable[Any]) -> Iterator[tuple[Stay, dict[str, Raw]]]:
    for *stay, number, latest in rows:
        earlier = () if latest else snapshot.db.execute(_OWN_EVENTS, (number, snapshot.position))
        yield Stay._make(stay), from_json(latest) if latest else values_after(earlier)


def facts(
    snapshot: Snapshot, evidence_only: bool = False, newest_first: bool = False
) -> Iterator[tuple[Stay, dict[str, Raw]]]:
    """Each open case with its values, in the order they were first opened."""
    query = f"{_WITH_VALUES} {'AND s.evidence' * evidence_only} ORDER BY c.number {'DESC' * newest_first}"
    return _with_values(snapshot, snapshot.db.execute(query, {"position": snapshot.position}))


def values_of(snapshot: Snapshot, case: str) -> dict[str, Raw]:
    """The values of one open case."""
    rows = snapshot.db.execute(f"{_WITH_VALUES} AND c.id = :case", {"position": snapshot.position, "case": case})
    ((_, values),) = _with_values(snapshot, rows)
    return values


def opening_values(snapshot: Snapshot, case: str) -> dict[str, Raw]:
    """The values that an open case came with."""
    query = """SELECT type, body FROM cases CROSS JOIN stays ON "case" = number CROSS JOIN events USING (position)
        WHERE id = ? AND position <= ? AND type = 'opened' ORDER BY position DESC LIMIT 1"""
    return values_after(snapshot.db.conn.execute(query, (case, snapshot.position)))
