"""The open cases, each with the two positions by which a program knows it: its serial and its version."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from trisect.projections.storage.id_lists import LISTED_IDS, id_list
from trisect.projections.storage.json_columns import read_columns
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.storage.tables import dumps

SERIAL = '(SELECT min(position) FROM stays WHERE "case" = c.number)'
"""SQL for the serial of the case `c`."""
# A new partition gives every open case a stay, but is no event of the case's own.
VERSION = """
CASE WHEN s.position != :partition THEN s.position ELSE (
    SELECT own.position FROM stays own WHERE own."case" = c.number AND own.position < :partition
    AND NOT EXISTS (SELECT 1 FROM fits WHERE fits.position = own.position) ORDER BY own.position DESC LIMIT 1
) END
"""
"""SQL for the version of the case `c`, whose latest stay is `s`."""
LATEST_STAY = """
cases c CROSS JOIN stays s ON s."case" = c.number
AND s.position = (SELECT max(position) FROM stays WHERE "case" = c.number AND position <= :position)
"""
"""SQL that joins those two."""
_OPEN_CASES = f"""
SELECT c.id, {SERIAL}, {VERSION}, s.block, s.outcome, s.evidence, c.number FROM {LATEST_STAY}
WHERE s.block IS NOT NULL AND {{condition}} ORDER BY c.number
"""
_WITH_ID = _OPEN_CASES.format(condition="c.id = :case")
_WITH_IDS = _OPEN_CASES.format(condition=f"c.id IN {LISTED_IDS}")
_NUMBERED = _OPEN_CASES.format(condition="c.number IN (SELECT value FROM json_each(:numbers))")
_IN_SPAN = _OPEN_CASES.format(condition="c.number BETWEEN :first AND :last")
_BLOCKS_OF_IDS = f"""
WITH found AS (
    SELECT c.id, s.block FROM {LATEST_STAY}
    WHERE s.block IS NOT NULL AND c.id IN {LISTED_IDS} ORDER BY c.number
)
SELECT json_group_array(id), json_group_array(block) FROM found
"""


class OpenCase(NamedTuple):
    """A case as it stands at a snapshot."""

    case: str
    serial: int
    """The position of its first opening. Serials rise with case numbers."""
    version: int
    """The position of the last event that names it."""
    block: int
    outcome: str
    evidence: bool
    """Its outcome counts."""
    number: int = 0


def open_case(snapshot: Snapshot, case: str) -> OpenCase | None:
    """The case with this id, if it is open."""
    return next(_read(snapshot, _WITH_ID, case=case), None)


def open_cases_among(snapshot: Snapshot, cases: Iterable[str]) -> Iterator[OpenCase]:
    """Those of these ids that are open, in the order they were first opened."""
    return _read(snapshot, _WITH_IDS, ids=id_list(cases))


def blocks_of_cases(snapshot: Snapshot, cases: Iterable[str]) -> dict[str, int]:
    """Just the block of each of those, by its id."""
    ids, blocks = read_columns(snapshot, _BLOCKS_OF_IDS, {"position": snapshot.position, "ids": id_list(cases)})
    return dict(zip(ids, blocks, strict=True))


def open_cases_numbered(snapshot: Snapshot, numbers: Collection[int]) -> list[OpenCase]:
    """Those with these numbers that are open, in the order given."""
    by_number = {case.number: case for case in _read(snapshot, _NUMBERED, numbers=dumps(list(numbers)))}
    return [by_number[number] for number in numbers if number in by_number]


def open_cases_in_span(snapshot: Snapshot, span: tuple[int, int]) -> Iterator[OpenCase]:
    """The open cases in a span of case numbers that includes both its ends, in order."""
    first, last = span
    return _read(snapshot, _IN_SPAN, first=first, last=last)


def _read(snapshot: Snapshot, query: str, **given: object) -> Iterator[OpenCase]:
    parameters = {"position": snapshot.position, "partition": snapshot.fit.partition, **given}
    return map(OpenCase._make, snapshot.execute(query, parameters))


def number_and_id(snapshot: Snapshot, serial: int) -> tuple[int, str]:
    """Those of the case with this serial. The id is a token if the case has been erased."""
    query = (
        "SELECT number, id FROM cases WHERE id = (SELECT json_extract(body, '$.case') FROM events WHERE position = ?)"
    )
    number, case = snapshot.execute(query, (serial,)).fetchone()
    return number, case
