"""Cases' raw values. No table keeps them: a case's stays lead to its events, and those say.

They come under the attributes' present names. Those of attributes that were removed are still among them.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from sqlite_utils import Database

from trisect.events.base import Renaming, renamed_keys
from trisect.events.cases import VIA_ENDING
from trisect.events.codec import values_in, via_in
from trisect.events.log.protocol import DIGEST_BYTES
from trisect.events.values import Raw
from trisect.projections.storage.id_lists import LISTED_IDS, id_list
from trisect.projections.storage.rows import Facts, Stay
from trisect.projections.storage.snapshot import Snapshot

_HAS_VALUES = "e.type IN ('opened', 'revised', 'migrated_in', 'migrated_out')"
_EVENTS_WITH_VALUES = f"CROSS JOIN events e ON e.position = own.position AND {_HAS_VALUES}"
_OF_NUMBERS = f"""
SELECT own."case", e.type, e.at, e.body FROM stays own {_EVENTS_WITH_VALUES}
WHERE own."case" BETWEEN ? AND ? ORDER BY own."case", own.position
"""
_OF_OPEN_CASES = f"""
SELECT c.id, s.position, s.block, s.outcome, s.evidence, s.late, e.type, e.body FROM cases c
CROSS JOIN stays s ON s."case" = c.number
AND s.position = (SELECT max(position) FROM stays WHERE "case" = c.number AND position <= :position)
CROSS JOIN stays own ON own."case" = c.number AND own.position <= :position {_EVENTS_WITH_VALUES}
WHERE s.block IS NOT NULL
"""
_OF_CASE_BETWEEN = f"""
SELECT e.type, e.body FROM cases c CROSS JOIN stays own ON own."case" = c.number {_EVENTS_WITH_VALUES}
WHERE c.id = ? AND own.position > ? AND own.position <= ? ORDER BY own.position
"""
_STAYS_OF_IDS = f"""
SELECT c.id, s.block IS NOT NULL, s.outcome, e.type = 'opened', e.body FROM cases c
CROSS JOIN stays s ON s."case" = c.number AND s.position <= :position
LEFT JOIN events e ON e.position = s.position AND {_HAS_VALUES}
WHERE c.id IN {LISTED_IDS} ORDER BY c.id, s.position
"""
_EVENTS_OF_IDS = f"""
SELECT c.id, e.type, e.at, s.outcome, e.cause, e.body FROM cases c
CROSS JOIN stays s ON s."case" = c.number AND s.position <= :position
CROSS JOIN events e ON e.position = s.position AND ({_HAS_VALUES} OR e.type IN ('withdrawn', 'erased'))
WHERE c.id IN {LISTED_IDS} ORDER BY c.id, s.position
"""
# An event that an erasure has rewritten holds a digest in place of its salt.
_LATEST_BODIES = f"""
SELECT body FROM events e WHERE position BETWEEN ? AND ? AND length(salt) < {DIGEST_BYTES} AND {_HAS_VALUES}
ORDER BY position DESC
"""
_STAY_WIDTH = len(Stay._fields)

CaseValues = tuple[Stay, Mapping[str, Raw]]
"""A case, and its values now."""


class BriefEvent(NamedTuple):
    """An event that opened, changed or ended a case, and the outcome that it left the case with."""

    type: str
    at: int | None
    outcome: str
    values: Mapping[str, Raw]
    states_outcome: bool
    """It gave that outcome itself, and not by way of a transfer or an ending."""


def latest_facts(db: Database, first: int, last: int, renaming: Renaming) -> dict[int, Facts]:
    """The facts of the cases numbered from `first` to `last`, as far as the projections have come."""
    by_number = {}
    for number, kind, at, body in db.conn.execute(_OF_NUMBERS, (first, last)):
        if kind == "opened":
            by_number[number] = Facts(_values(body, renaming), at)
        else:
            by_number[number].revise(_values(body, renaming), at)
    return by_number


def facts(snapshot: Snapshot, evidence_only: bool = False, newest_first: bool = False) -> Iterator[CaseValues]:
    """Each open case with its values, in the order they were first opened."""
    query = _OF_OPEN_CASES
    if evidence_only:
        query += " AND s.evidence"
    if newest_first:
        query += " ORDER BY c.number DESC, own.position"
    else:
        query += " ORDER BY c.number, own.position"
    return _by_case(snapshot.execute(query, {"position": snapshot.position}), snapshot.renaming)


def outcomes_and_values(snapshot: Snapshot, cases: Sequence[str]) -> dict[str, tuple[str, Mapping[str, Raw]]]:
    """The outcome and the values of each of these ids that is open."""
    renaming = snapshot.renaming
    rows = snapshot.execute(_STAYS_OF_IDS, {"position": snapshot.position, "ids": id_list(cases)})
    by_id = {}
    values: Mapping[str, Raw] = {}
    for case, is_open, outcome, is_opening, body in rows:
        if is_opening:  # Each case's first stay is one.
            values = _values(body, renaming)
        elif body:
            values = {**values, **_values(body, renaming)}
        if is_open:
            by_id[case] = (outcome, values)
        else:
            by_id.pop(case, None)
    return by_id


def brief_events(snapshot: Snapshot, cases: Sequence[str]) -> dict[str, list[BriefEvent]]:
    """Those of each of these ids that the log has, in its order. Maturing is left out."""
    renaming = snapshot.renaming
    rows = snapshot.execute(_EVENTS_OF_IDS, {"position": snapshot.position, "ids": id_list(cases)})
    by_id: dict[str, list[BriefEvent]] = {}
    for case, kind, at, outcome, cause, body in rows:
        is_stated_migration = kind in ("migrated_in", "migrated_out") and cause is None and via_in(body) != VIA_ENDING
        event = BriefEvent(kind, at, outcome, _values(body, renaming), kind == "opened" or is_stated_migration)
        by_id.setdefault(case, []).append(event)
    return by_id


def serials(snapshot: Snapshot, cases: Sequence[str]) -> dict[str, int]:
    """The number of each of these ids that the tables have."""
    query = f"SELECT id, number FROM cases WHERE id IN {LISTED_IDS}"
    return dict(snapshot.execute(query, {"ids": id_list(cases)}).fetchall())


class RunningValues:
    """One case's values at later and later positions. Each of its events is read once."""

    def __init__(self, case: str) -> None:
        self._case = case
        self._position = 0
        self._values: Mapping[str, Raw] = {}

    def at(self, snapshot: Snapshot) -> Mapping[str, Raw]:
        """Those at a snapshot that is no earlier than the last one."""
        renaming = snapshot.renaming
        values = renamed_keys(self._values, renaming)
        for kind, body in snapshot.execute(_OF_CASE_BETWEEN, (self._case, self._position, snapshot.position)):
            if kind == "opened":
                values.clear()
            values.update(_values(body, renaming))
        self._position = snapshot.position
        self._values = values
        return values


def values_of(snapshot: Snapshot, case: str) -> Mapping[str, Raw]:
    """The values of one open case."""
    return RunningValues(case).at(snapshot)


def values_by(snapshot: Snapshot, case: str, time: int | None) -> Mapping[str, Raw] | None:
    """An open case's values, without those dated after a time if one is given. None if there is no such case."""
    query = f"{_OF_OPEN_CASES} AND c.id = :case AND coalesce(e.at <= :time, 1) ORDER BY own.position"
    rows = snapshot.execute(query, {"position": snapshot.position, "case": case, "time": time})
    return next((values for _, values in _by_case(rows, snapshot.renaming)), None)


def latest_values(snapshot: Snapshot, events: int) -> Iterator[Mapping[str, Raw]]:
    """The values that each of so many of the last events gave, newest first, but for those of erased cases."""
    with closing(snapshot.execute(_LATEST_BODIES, (snapshot.position - events + 1, snapshot.position))) as rows:
        for (body,) in rows:
            yield _values(body, snapshot.renaming)


def _values(body: str, renaming: Renaming) -> Mapping[str, Raw]:
    if renaming:
        return renamed_keys(values_in(body), renaming)
    return values_in(body)


def _by_case(rows: Iterable[Any], renaming: Renaming) -> Iterator[CaseValues]:
    for _, events in groupby(rows, key=itemgetter(0)):
        now: Mapping[str, Raw] = {}
        for row in events:
            kind, body = row[_STAY_WIDTH:]
            values = _values(body, renaming)
            if kind == "opened":
                now = values
            elif values:
                now = {**now, **values}
        yield Stay._make(row[:_STAY_WIDTH]), now
