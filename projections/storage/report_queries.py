"""What the audit report asks about the whole past of a log."""

from array import array
from collections.abc import Sequence
from typing import NamedTuple

from trisect.events.cases import BY_IMPORT, Decision
from trisect.events.clock import DAY
from trisect.projections.storage.snapshot import Snapshot

# SQLite rounds a quotient towards zero, which would merge the days on either side of 1970.
_DAYS = """
SELECT (at - (at % :day + :day) % :day) / :day, count(*), min(position) FROM events
WHERE position <= :position AND at IS NOT NULL GROUP BY 1 ORDER BY 1
"""
_OPENINGS = """
SELECT min(coalesce(at, recorded)), max(coalesce(at, recorded)), coalesce(max(at != recorded), 0) FROM events
WHERE position <= ? AND type = 'opened'
"""
_RULE_CHANGES = "SELECT DISTINCT position FROM settings WHERE position > 1 AND position <= ? ORDER BY position"
_EDITS = "SELECT position FROM settings WHERE entry = ? AND position <= ? ORDER BY position DESC"
_IMPORTED_WITH = """
SELECT 1 FROM events e CROSS JOIN events near ON near.position BETWEEN e.position - :reach AND e.position + :reach
WHERE e.position = :position AND near.recorded = e.recorded AND json_extract(near.body, '$.by') = :by
"""
_BLOCKS_BY_SIZE = """
SELECT block FROM block_counts WHERE position <= ? GROUP BY block HAVING max(cases) ORDER BY max(cases) DESC, block
"""
_OVERRIDES = """
SELECT c.id, a.position, a.decision, a.said FROM actions a CROSS JOIN cases c ON c.number = a."case"
CROSS JOIN events e ON e.position = a.position
WHERE a.position <= ? AND a.target = ? AND a.said NOT IN ('defer', a.decision)
ORDER BY coalesce(e.at, e.recorded) DESC, a.position DESC
"""
_ACTION_COUNT = "SELECT count(*) FROM actions WHERE position <= ? AND target = ?"
_ERASED_ACTIONS = """
SELECT count(*) FROM events WHERE position <= ?1 AND type = 'acted'
AND position NOT IN (SELECT position FROM actions WHERE position <= ?1)
"""
_CASES_EVER = 'SELECT count(DISTINCT "case") FROM stays WHERE position <= ?'
_IMPORT_PREAMBLE = 4
"""An import writes fewer events than this before its first row."""


class DatedEvents(NamedTuple):
    """The events that are dated on one day, in UTC."""

    day: int
    """Counted from 1970."""
    events: int
    first_position: int


class OpeningSpan(NamedTuple):
    """When the first case and the last were opened, in microseconds since 1970."""

    earliest: int
    latest: int
    own_dates: bool
    """False if each opening is dated only by when it was recorded."""


class OverrideRow(NamedTuple):
    """An action that went against the engine."""

    case: str
    position: int
    decision: Decision
    said: Decision


def events_by_day(snapshot: Snapshot) -> list[DatedEvents]:
    """Each day on which some event is dated, in order."""
    return list(map(DatedEvents._make, snapshot.execute(_DAYS, {"day": DAY, "position": snapshot.position})))


def opening_span(snapshot: Snapshot) -> OpeningSpan | None:
    """None if no case has been opened."""
    earliest, latest, own_dates = snapshot.execute(_OPENINGS, (snapshot.position,)).fetchone()
    if earliest is None:
        return None
    return OpeningSpan(earliest, latest, bool(own_dates))


def rule_change_positions(snapshot: Snapshot) -> list[int]:
    """Where the model, the panel or an assessment changed, in order. The log's first model is not a change."""
    return [position for (position,) in snapshot.execute(_RULE_CHANGES, (snapshot.position,))]


def edit_positions(snapshot: Snapshot, entry: int) -> list[int]:
    """Where one entry of the rulebook was made or changed, the latest first."""
    return [position for (position,) in snapshot.execute(_EDITS, (entry, snapshot.position))]


def came_with_an_import(snapshot: Snapshot, position: int) -> bool:
    """Whether the event at a position was written together with an import's rows."""
    given = {"position": position, "reach": _IMPORT_PREAMBLE, "by": BY_IMPORT}
    return bool(snapshot.execute(_IMPORTED_WITH, given).fetchall())


def blocks_by_size(snapshot: Snapshot) -> Sequence[int]:
    """The number of every block so far, starting with the one that has held the most cases at once."""
    return array("q", (number for (number,) in snapshot.execute(_BLOCKS_BY_SIZE, (snapshot.position,))))


def overrides(snapshot: Snapshot, target: str) -> list[OverrideRow]:
    """Every one, whatever has become of its case since, the newest first."""
    return list(map(OverrideRow._make, snapshot.execute(_OVERRIDES, (snapshot.position, target))))


def action_count(snapshot: Snapshot, target: str) -> int:
    """How many actions on a target can still be read."""
    return _count(snapshot, _ACTION_COUNT, target)


def erased_action_count(snapshot: Snapshot) -> int:
    """How many actions an erasure has left nothing of, but that someone acted."""
    return _count(snapshot, _ERASED_ACTIONS)


def cases_ever(snapshot: Snapshot) -> int:
    """How many cases have been opened, with those that were withdrawn or erased since."""
    return _count(snapshot, _CASES_EVER)


def _count(snapshot: Snapshot, query: str, *parameters: object) -> int:
    (count,) = snapshot.execute(query, (snapshot.position, *parameters)).fetchone()
    return int(count)
