"""The stored record of what people did about cases."""

from collections.abc import Iterator
from typing import NamedTuple

from trisect.events.cases import Decision
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.storage.tables import dumps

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
_OF_NUMBERS = _ACTIONS.format(
    tables="actions a CROSS JOIN cases c", condition='a."case" IN (SELECT value FROM json_each(:numbers))'
)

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


def actions_of_numbers(snapshot: Snapshot, numbers: list[int]) -> Iterator[ActionRow]:
    """As `actions_of_case`, case by case, for the cases with these numbers."""
    rows = snapshot.execute(_OF_NUMBERS, {"position": snapshot.position, "numbers": dumps(numbers)})
    return map(ActionRow._make, rows)


def ever_acted_on(snapshot: Snapshot) -> list[int]:
    """The numbers of the cases that have had an action, in order."""
    query = 'SELECT DISTINCT "case" FROM actions WHERE position <= ? ORDER BY "case"'
    return [number for (number,) in snapshot.execute(query, (snapshot.position,))]


def withdrawn_overrides(snapshot: Snapshot) -> list[WithdrawnOverride]:
    """The overrides that a withdrawal has followed, once for each case, target and withdrawal."""
    rows = snapshot.execute(_WITHDRAWN_OVERRIDES, (snapshot.position,))
    return list(map(WithdrawnOverride._make, rows))
