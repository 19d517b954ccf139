"""What judging many blocks at once needs of the tables, each read in one pass."""

from typing import NamedTuple

from pydantic_core import from_json

from trisect.events.cases import PENDING
from trisect.projections.model.evidence import Counts, Share
from trisect.projections.model.partition import Key
from trisect.projections.storage.case_spans import number_spans
from trisect.projections.storage.json_columns import ALL_CODES, keys_from, read_columns
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.storage.tables import members_in

# Beside max(), SQLite takes the other columns from the row that has the maximum.
_PENDING = f"""
SELECT json_group_array(now."case"), {ALL_CODES} FROM (
    SELECT "case", max(position), block, outcome FROM stays
    WHERE "case" BETWEEN :first AND :last AND position <= :position GROUP BY "case"
) now CROSS JOIN blocks b ON b.number = now.block
WHERE now.outcome = :pending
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
    pending = PendingCases(numbers=[], keys=[])
    for span in number_spans(snapshot):
        numbers, codes = read_columns(snapshot, _PENDING, span | {"pending": PENDING})
        pending.numbers.extend(numbers)
        pending.keys.extend(keys_from(codes, len(numbers)))
    return pending


def evidence_by_family(snapshot: Snapshot, place: int) -> dict[Key, Share]:
    """k and n for the target at `place`, by the key of each family, or block with none, that has evidence."""
    rows = snapshot.execute(_EVIDENCE, (snapshot.position, snapshot.fit.partition))
    return {tuple(from_json(key)): Counts(count, members_in(members)).share(place) for key, count, members in rows}


def id_of(snapshot: Snapshot, number: int) -> str:
    """The id of the case with this number."""
    (case,) = snapshot.execute("SELECT id FROM cases WHERE number = ?", (number,)).fetchone()
    return str(case)
