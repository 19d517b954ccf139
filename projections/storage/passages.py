"""Where cases were on either side of a step. Each list is read only as far as it is used, in the order of numbers."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from trisect.projections.storage.journeys import last_case_number
from trisect.projections.storage.open_cases import SERIAL
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.storage.tables import dumps

_BLOCK_AT = '(SELECT block FROM stays WHERE "case" = c.number AND position <= {} ORDER BY position DESC LIMIT 1)'
_SELECT = f"SELECT c.number, c.id, {SERIAL}, {_BLOCK_AT.format(':before')}, {_BLOCK_AT.format(':now')}"
_OF_CASE = f"{_SELECT} FROM cases c WHERE c.id = :case"
_OF_ALL = f"{_SELECT} FROM cases c WHERE c.number BETWEEN :first AND :last ORDER BY c.number"
_IN_BLOCK = f"""
{_SELECT} FROM stays s CROSS JOIN cases c ON c.number = s."case"
WHERE s."case" BETWEEN :first AND :last AND s.block IN (SELECT value FROM json_each(:blocks))
AND s.position = (SELECT max(position) FROM stays WHERE "case" = s."case" AND position <= :now)
ORDER BY s."case"
"""


class BlockPassage(NamedTuple):
    """A case's block before a step and after it. It has none while it is not open."""

    number: int
    case: str
    serial: int
    left: int | None
    entered: int | None


def passage_of(before: Snapshot, now: Snapshot, case: str) -> BlockPassage:
    """That of a case which has been opened."""
    return next(_read(before, now, _OF_CASE, case=case))


def all_passages(before: Snapshot, now: Snapshot, first: int) -> Iterator[BlockPassage]:
    """That of each case that has been opened by now, from the number `first` on."""
    return _read(before, now, _OF_ALL, first=first, last=_cases_so_far(now))


def passages_into(before: Snapshot, now: Snapshot, blocks: list[int], first: int) -> Iterator[BlockPassage]:
    """That of each case that is now in one of these blocks, from the number `first` on."""
    if not blocks:
        return iter(())
    return _read(before, now, _IN_BLOCK, blocks=dumps(blocks), first=first, last=_cases_so_far(now))


def _read(before: Snapshot, now: Snapshot, query: str, **given: object) -> Iterator[BlockPassage]:
    return map(BlockPassage._make, now.execute(query, {"before": before.position, "now": now.position, **given}))


def _cases_so_far(snapshot: Snapshot) -> int:
    """Cases are numbered as they first open, so those that came later are all at the end."""

    def opens_later(number: int) -> bool:
        query = 'SELECT 1 FROM stays WHERE "case" = ? AND position <= ? LIMIT 1'
        return snapshot.execute(query, (number, snapshot.position)).fetchone() is None

    return bisect_left(range(1, last_case_number(snapshot) + 1), True, key=opens_later)
