"""Cases' journeys: the stays that each has had, and the events that moved it."""

from collections.abc import Iterator, Sequence
from sys import intern
from typing import NamedTuple

from trisect.projections.storage.retellings import IS_CURRENT
from trisect.projections.storage.rows import Stay
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.storage.tables import dumps

_MIGRATIONS = f"""
SELECT
    s.position,
    coalesce(e.cause, e.position),
    s."case",
    e.type,
    json_extract(e.body, '$.via'),
    (SELECT outcome FROM stays WHERE "case" = s."case" AND position < s.position ORDER BY position DESC LIMIT 1),
    s.outcome
FROM stays s CROSS JOIN events e USING (position)
WHERE s.position > :after AND s.position <= :position AND e.type IN ('migrated_in', 'migrated_out') AND {IS_CURRENT}
"""
_OF_MEMBERS = """
SELECT c.id, s.position, s.block IS NOT NULL AND s.outcome = :target FROM cases c CROSS JOIN stays s
ON s."case" = c.number AND s.position <= :position
WHERE EXISTS (SELECT 1 FROM stays WHERE "case" = c.number AND outcome = :target) ORDER BY c.number, s.position
"""
_MOVE_CAUSES = """
SELECT e.type, json_extract(e.body, '$.via')
FROM json_each(?) wanted CROSS JOIN events e ON e.position = wanted.value
ORDER BY wanted.key
"""


class MigrationRow(NamedTuple):
    """One migration, with its case's outcome on either side of it."""

    position: int
    step: int
    """The position at which its step begins."""
    case_number: int
    type: str
    via: str | None
    outcome_before: str
    outcome_after: str


MemberStay = tuple[str, int, bool]
"""A case, the position at which one of its stays begins, and whether it is then in a target."""


def journey(snapshot: Snapshot, case: str) -> list[Stay]:
    """Every stay of one case, in order. Raises NotFound if it has never been opened."""
    stays = list(snapshot.journeys(case))
    if not stays:
        raise snapshot.no_such_case(case)
    return stays


def last_case_number(snapshot: Snapshot) -> int:
    """The highest number that a case has, even if it opened after the snapshot; 1 if there is no case."""
    (number,) = snapshot.execute("SELECT coalesce(max(number), 1) FROM cases").fetchone()
    return int(number)


def block_at(snapshot: Snapshot, case_number: int, position: int) -> int | None:
    """The block that held a case at a position; None if the case was not open then."""
    query = 'SELECT block FROM stays WHERE "case" = ? AND position <= ? ORDER BY position DESC LIMIT 1'
    row: tuple[int | None] | None = snapshot.execute(query, (case_number, position)).fetchone()
    if row is None:
        return None
    (block,) = row
    return block


def migration_rows(snapshot: Snapshot, after: int) -> Iterator[MigrationRow]:
    """Every migration after a position and up to the snapshot, in no promised order."""
    return map(MigrationRow._make, snapshot.execute(_MIGRATIONS, {"after": after, "position": snapshot.position}))


def member_journeys(snapshot: Snapshot, target: str) -> Iterator[MemberStay]:
    """Every stay so far of the cases that have ever been in a target, case by case and in order."""
    return snapshot.execute(_OF_MEMBERS, {"position": snapshot.position, "target": target})


def move_causes(snapshot: Snapshot, positions: Sequence[int]) -> tuple[list[str], list[str | None]]:
    """The type of the event at each position, and its transfer if it names one. It is quicker than decoding them."""
    types = []
    transfers = []
    for event_type, via in snapshot.execute(_MOVE_CAUSES, (dumps(positions),)):
        types.append(intern(event_type))
        transfers.append(via)
    return types, transfers
