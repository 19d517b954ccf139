"""Cases' raw values. No table keeps them: a case's stays lead to its events, and those say."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from typing import Any

from pydantic_core import from_json
from sqlite_utils import Database

from trisect.events.values import Raw
from trisect.projections.storage.rows import Facts
from trisect.projections.storage.snapshot import Snapshot, Stay

_TELLING = """CROSS JOIN events e ON e.position = own.position
    AND e.type IN ('opened', 'revised', 'migrated_in', 'migrated_out')"""
_OF_NUMBERS = f"""
SELECT own."case", e.type, e.at, e.body FROM stays own {_TELLING}
WHERE own."case" BETWEEN ? AND ? ORDER BY own."case", own.position
"""
_OF_OPEN_CASES = f"""
SELECT c.id, s.position, s.block, s.outcome, s.evidence, s.late, e.type, e.body FROM cases c
CROSS JOIN stays s ON s."case" = c.number
AND s.position = (SELECT max(position) FROM stays WHERE "case" = c.number AND position <= :position)
CROSS JOIN stays own ON own."case" = c.number AND own.position <= :position {_TELLING}
WHERE s.block IS NOT NULL
"""
Values = Mapping[str, Raw]


def latest_facts(db: Database, first: int, last: int) -> dict[int, Facts]:
    """For the cases with these numbers, as far as the projections have come."""
    found = {}
    for number, kind, at, body in db.conn.execute(_OF_NUMBERS, (first, last)):
        values = from_json(body).get("values", {})
        if kind == "opened":
            found[number] = Facts(values, at)
        else:
            found[number].revise(values, at)
    return found


def _told(rows: Iterable[Any]) -> Iterator[tuple[Stay, Values, Values]]:
    for _, grouped in groupby(rows, key=itemgetter(0)):
        first = now = {}
        for row in grouped:
            values = from_json(row[7]).get("values", {})
            if row[6] == "opened":
                first = now = values
            elif values:
                now = now | values
        yield Stay._make(row[:6]), now, first


def facts(
    snapshot: Snapshot, evidence_only: bool = False, newest_first: bool = False
) -> Iterator[tuple[Stay, Values, Values]]:
    """Each open case with its values now and at its opening, in the order they were first opened."""
    order = f"ORDER BY c.number {'DESC' * newest_first}, own.position"
    query = f"{_OF_OPEN_CASES} {'AND s.evidence' * evidence_only} {order}"
    return _told(snapshot.db.conn.execute(query, {"position": snapshot.position}))


def values_of(snapshot: Snapshot, case: str) -> Values:
    """Those of one open case."""
    query = f"{_OF_OPEN_CASES} AND c.id = :case ORDER BY own.position"
    ((_, values, _),) = _told(snapshot.db.conn.execute(query, {"position": snapshot.position, "case": case}))
    return values
