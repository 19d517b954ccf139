"""What judging many blocks at once needs of the tables, each read in one pass."""

from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

from pydantic_core import from_json

from trisect.events.cases import PENDING
from trisect.projections.model.evidence import Counts, Share
from trisect.projections.model.partition import Key
from trisect.projections.storage.journeys import last_case_number
from trisect.projections.storage.snapshot import Snapshot

_CASES_AT_ONCE = 5_000
# Beside max(), SQLite takes the other columns from the row that has the maximum.
_PENDING = """
SELECT group_concat(now."case"), group_concat(substr(b.key, 2, length(b.key) - 2)) FROM (
    SELECT "case", max(position), block, outcome FROM stays
    WHERE "case" BETWEEN ? AND ? AND position <= ? GROUP BY "case"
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
    rulebook = snapshot.rulebook
    width = len(rulebook.model.in_use) + len(rulebook.partition.numbers)
    pending = PendingCases(numbers=[], keys=[])
    for first in range(1, last_case_number(snapshot) + 1, _CASES_AT_ONCE):
        span = (first, first + _CASES_AT_ONCE - 1)
        numbers, codes = snapshot.execute(_PENDING, (*span, snapshot.position, PENDING)).fetchone()
        if numbers is not None:
            pending.numbers.extend(from_json(f"[{numbers}]"))
            pending.keys.extend(_keys(codes, width, count=numbers.count(",") + 1))
    return pending


def _keys(codes: str, width: int, count: int) -> Iterator[Key]:
    """The keys whose codes stand end to end. A row and a list for each would take three times as long."""
    if not width:
        return repeat((), count)
    each_code = iter(from_json(f"[{codes}]"))
    return zip(*[each_code] * width, strict=True)


def evidence_by_family(snapshot: Snapshot, place: int) -> dict[Key, Share]:
    """k and n for the target at `place`, by the key of each family, or block with none, that has evidence."""
    rows = snapshot.execute(_EVIDENCE, (snapshot.position, snapshot.fit.partition))
    return {tuple(from_json(key)): Counts(count, from_json(members)).share(place) for key, count, members in rows}


def id_of(snapshot: Snapshot, number: int) -> str:
    """The id of the case with this number."""
    (case,) = snapshot.execute("SELECT id FROM cases WHERE number = ?", (number,)).fetchone()
    return str(case)
