"""The stored record of what people did about cases."""

from collections.abc import Iterator
from typing import NamedTuple

from trisect.events.cases import Decision
from trisect.projections.storage.snapshot import Snapshot

# CROSS JOIN makes SQLite read the tables in the order given, so each query starts from the one that it narrows.
# An action that a withdrawal followed is left out: only those since the case's last opening count.
_ACTIONS = """
SELECT
    c.id, a.position, a.target, a.decision, a.said,
    coalesce(e.at, e.recorded), json_extract(e.body, '$.by'), json_extract(e.body, '$.note'),
    json_extract(e.body, '$.seen')
FROM {tables} ON c.number = a."case"
CROSS JOIN events e ON e.position = a.position
WHERE a.position <= :position AND NOT EXISTS (
    SELECT 1 FROM stays WHERE "case" = a."case" AND position BETWEEN a.position AND :position AND block IS NULL
) AND {condition}
ORDER BY a."case", a.position
"""
_OF_CASE = _ACTIONS.format(tables="cases c CROSS JOIN actions a", condition="c.id = :case")
_IN_SPAN = _ACTIONS.format(tables="actions a CROSS JOIN cases c", condition='a."case" BETWEEN :first AND :last')

_WITHDRAWN_OVERRIDES = """
SELECT DISTINCT id, target, (
    SELECT min(position) FROM stays WHERE "case" = number AND position BETWEEN a.position AND ? AND block IS NULL
) withdrawal
FROM actions a CROSS JOIN cases ON number = a."case"
WHERE said NOT IN ('defer', decision) AND withdrawal
"""


class ActionRow(NamedTuple):
    """One action on a case that is still open."""

    case: str
    position: int
    target: str
    decision: Decision
    said: Decision
    at: int
    """When it happened or, if the event does not say, when it was recorded; in microseconds since 1970."""
    by: str | None
    note: str | None
    seen: int | None


class WithdrawnOverride(NamedTuple):
    """Someone went against the engine on this case and target, and the case was then withdrawn."""

    case: str
    target: str
    withdrawal: int
    """The position of the first withdrawal after the override."""


def actions_of_case(snapshot: Snapshot, case: str) -> Iterator[ActionRow]:
    """One case's actions since it last opened, in order."""
    rows = snapshot.execute(_OF_CASE, {"position": snapshot.position, "case": case})
    return map(ActionRow._make, rows)


def actions_in_span(snapshot: Snapshot, span: tuple[int, int]) -> Iterator[ActionRow]:
    """As `actions_of_case`, case by case, for a span of case numbers that includes both its ends."""
    first, last = span
    rows = snapshot.execute(_IN_SPAN, {"position": snapshot.position, "first": first, "last": last})
    return map(ActionRow._make, rows)


def withdrawn_overrides(snapshot: Snapshot) -> list[WithdrawnOverride]:
    """The overrides that a withdrawal has followed, once for each case, target and withdrawal."""
    rows = snapshot.execute(_WITHDRAWN_OVERRIDES, (snapshot.position,))
    return list(map(WithdrawnOverride._make, rows))
