"""Cases' numbers in the orders that SQLite can give without deciding anything. Some may not be open."""

from collections.abc import Iterable, Iterator

from trisect.projections.storage.open_cases import LATEST_STAY, VERSION
from trisect.projections.storage.rows import UNDATED
from trisect.projections.storage.snapshot import END, Snapshot
from trisect.projections.storage.tables import dumps

_SORTED_BY = {
    "opened": "SELECT number, number value FROM cases",
    "case": "SELECT number, id value FROM cases",
    "version": f"SELECT c.number, {VERSION} value FROM {LATEST_STAY}",
}
STORED_ORDERS = frozenset(_SORTED_BY)

# These two say for every case at once what `Snapshot.step_end` and `Snapshot.date` say for one position.
_STEP_END = f"""
min(:position, coalesce((
    SELECT position - 1 FROM events WHERE position > opening AND (cause IS NULL OR type = 'matured') LIMIT 1
), {END}))
"""
_DATE = f"""
SELECT min(coalesce(e.at, e.recorded), coalesce((
    SELECT min(recorded) FROM clock_resets WHERE position > e.position AND position <= :position
), {END})) FROM events e
"""
_BY_FIRST_DECISION = f"""
SELECT "case", CASE WHEN opening < :declared THEN {UNDATED} ELSE ({_DATE} WHERE e.position = {_STEP_END}) END date
FROM (SELECT "case", min(position) opening FROM stays WHERE position <= :position GROUP BY "case")
ORDER BY date, "case"
"""
_DECLARED = """
SELECT max(position) FROM (
    SELECT min(s.position) position FROM settings s, json_each(s.body, '$.targets') target
    WHERE s.kind = 'model' AND target.key IN (SELECT value FROM json_each(?)) GROUP BY target.key
)
"""
_IN_BLOCKS = """
SELECT "case", block FROM stays s WHERE block IN (SELECT value FROM json_each(:blocks))
AND position = (SELECT max(position) FROM stays WHERE "case" = s."case" AND position <= :position)
ORDER BY "case"
"""


def sorted_by(snapshot: Snapshot, field: str, descending: bool, start: int | str | None) -> Iterator[int]:
    """By one of the `STORED_ORDERS`, from the value `start` on. For "opened", that is a case's number."""
    query = f"SELECT number FROM ({_SORTED_BY[field]})"
    if start is not None:
        query += " WHERE value <= :start" if descending else " WHERE value >= :start"
    query += " ORDER BY value DESC" if descending else " ORDER BY value"
    parameters = {"position": snapshot.position, "partition": snapshot.fit.partition, "start": start}
    return (number for (number,) in snapshot.execute(query, parameters))


def by_first_decision(snapshot: Snapshot, targets: list[str]) -> Iterator[tuple[int, int]]:
    """Each number with the date of the case's first decision, earliest first.

    One that opened before one of the targets was declared is `UNDATED`.
    """
    (declared,) = snapshot.execute(_DECLARED, (dumps(targets),)).fetchone()
    return snapshot.execute(_BY_FIRST_DECISION, {"position": snapshot.position, "declared": declared})


def in_blocks(snapshot: Snapshot, blocks: Iterable[int]) -> Iterator[tuple[int, int]]:
    """The number and the block of each case that is in one of these, in order."""
    return snapshot.execute(_IN_BLOCKS, {"position": snapshot.position, "blocks": dumps(list(blocks))})
