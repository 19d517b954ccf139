"""What people did about cases, and which cases still wait for them."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import groupby

from trisect.engine.read.verdicts import Action
from trisect.events.cases import DEFER
from trisect.events.clock import MICROSECOND, from_micros
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.timeline import Timeline

# Only actions since the case's last opening count.
_ACTIONS = """
SELECT c.id, a.position, a.target, a.decision, a.said, coalesce(e.at, e.recorded),
    json_extract(e.body, '$.by'), json_extract(e.body, '$.note')
FROM {} CROSS JOIN events e ON e.position = a.position
WHERE a.position <= :position AND NOT EXISTS (
    SELECT 1 FROM stays WHERE "case" = a."case" AND position BETWEEN a.position AND :position AND block IS NULL
) {} ORDER BY a."case", a.position
"""
_ALL = _ACTIONS.format('actions a CROSS JOIN cases c ON c.number = a."case"', 'AND a."case" BETWEEN :first AND :last')
_OF_ONE = _ACTIONS.format('cases c CROSS JOIN actions a ON c.number = a."case"', "AND c.id = :case")


def actions(snapshot: Snapshot, which: str | tuple[int, int]) -> Iterator[tuple[str, tuple[Action, ...]]]:
    """Each open case that was acted on, with its actions in order: for one id, or a span of numbers."""
    query, given = (
        (_OF_ONE, {"case": which}) if isinstance(which, str) else (_ALL, {"first": which[0], "last": which[1]})
    )
    rows = snapshot.db.conn.execute(query, {"position": snapshot.position, **given})
    for acted_on, its in groupby(rows, key=lambda row: row[0]):
        yield (
            acted_on,
            tuple(
                Action(position, target, decision, said, from_micros(at), by, note, said not in (DEFER, decision))
                for _, position, target, decision, said, at, by, note in its
            ),
        )


def overrides_withdrawn(snapshot: Snapshot) -> list[tuple[str, str, int]]:
    """Each case and target with an override that a withdrawal followed, and that withdrawal's position."""
    query = """SELECT DISTINCT id, target, (
        SELECT min(position) FROM stays WHERE "case" = number AND position BETWEEN a.position AND ? AND block IS NULL
    ) gone FROM actions a CROSS JOIN cases ON number = a."case" WHERE said NOT IN ('defer', decision) AND gone"""
    return snapshot.db.conn.execute(query, (snapshot.position,)).fetchall()


class Waits:
    """How long deferred cases have gone with no action, up to a time."""

    def __init__(self, snapshot: Snapshot, time: int) -> None:
        self._snapshot, self._time = snapshot, time
        self._timelines: dict[str, Timeline] = {}

    def of(self, case: str, target: str, done: tuple[Action, ...]) -> tuple[datetime, timedelta] | None:
        """Since when, and for how long; None if someone has acted since it was last deferred."""
        if target not in self._timelines:
            self._timelines[target] = Timeline(self._snapshot, target, many=True)
        deferred = self._timelines[target].course(self._snapshot.journeys(case))[-1].position
        if done and done[-1].position > deferred:
            return None
        since = self._snapshot.date(deferred)
        return from_micros(since), max(0, self._time - since) * MICROSECOND
