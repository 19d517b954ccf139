"""Cases' journeys: the stays that each has had, and the events that moved it."""

from collections.abc import Iterator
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


class MoveCause(NamedTuple):
    """The type of an event that moved a case, and the transfer if it names one."""

    type: str
    via: str | None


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


def move_causes(snapshot: Snapshot, positions: list[int]) -> Iterator[MoveCause]:
    """What kind of move the event at each position made, in the order given. It is quicker than decoding them."""
    return map(MoveCause._make, snapshot.execute(_MOVE_CAUSES, (dumps(positions),)))
