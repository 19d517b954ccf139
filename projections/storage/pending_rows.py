"""What judging many blocks at once needs of the tables, each read in one pass."""

from collections.abc import Iterator
from typing import NamedTuple

from pydantic_core import from_json

from trisect.events.cases import PENDING
from trisect.projections.model.evidence import Counts, Share
from trisect.projections.model.partition import Key
from trisect.projections.storage.snapshot import Snapshot

# Beside max(), SQLite takes the other columns from the row that has the maximum.
_PENDING = """
SELECT now."case", b.key FROM (
    SELECT "case", max(position), block, outcome FROM stays WHERE position <= ? GROUP BY "case"
) now CROSS JOIN blocks b ON b.number = now.block
WHERE now.outcome = ?
"""
_EVIDENCE = """
SELECT b.key, now.evidence, now.members FROM (
    SELECT block, max(position), evidence, members FROM block_counts WHERE position <= ? GROUP BY block
) now CROSS JOIN blocks b ON b.number = now.block
WHERE now.evidence > 0 AND b.partition = ?
"""


class PendingCases(NamedTuple):
    """The open cases that have no outcome, column by column."""

    numbers: list[int]
    keys: list[Key]


def pending_cases(snapshot: Snapshot) -> PendingCases:
    """Each pending case's number, and the key of its block."""
    rows = snapshot.execute(_PENDING, (snapshot.position, PENDING)).fetchall()
    numbers = [number for number, _ in rows]
    return PendingCases(numbers, list(_keys([key for _, key in rows])))


def evidence_by_family(snapshot: Snapshot, place: int) -> dict[Key, Share]:
    """k and n for the target at `place`, by the key of each family, or block with none, that has evidence."""
    rows = snapshot.execute(_EVIDENCE, (snapshot.position, snapshot.fit.partition)).fetchall()
    keys = _keys([key for key, _, _ in rows])
    shares = (Counts(evidence, from_json(members)).share(place) for _, evidence, members in rows)
    return dict(zip(keys, shares, strict=True))


def id_of(snapshot: Snapshot, number: int) -> str:
    """The id of the case with this number."""
    (case,) = snapshot.execute("SELECT id FROM cases WHERE number = ?", (number,)).fetchone()
    return str(case)


def _keys(stored: list[str]) -> Iterator[Key]:
    """They are decoded as one list, which is several times as quick."""
    return map(tuple, from_json(f"[{','.join(stored)}]"))
