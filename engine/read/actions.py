"""What people did about cases, and which cases still wait for them."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import chain, groupby
from operator import attrgetter
from typing import NamedTuple

from trisect.engine.read.verdicts import Action
from trisect.events.cases import DEFER
from trisect.events.clock import MICROSECOND, from_micros
from trisect.projections.storage.action_rows import ActionRow, actions_of_case, actions_of_numbers
from trisect.projections.storage.rows import UNDATED
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.timeline import Timeline, Turn

_REMEMBERED_DATES = 10_000


def actions(snapshot: Snapshot, which: str | list[int]) -> Iterator[tuple[str, tuple[Action, ...]]]:
    """Each open case that has been acted on since it last opened, with those actions in order.

    `which` is one case's id, or some cases' numbers.
    """
    rows = actions_of_case(snapshot, which) if isinstance(which, str) else actions_of_numbers(snapshot, which)
    for case, rows_of_case in groupby(rows, key=attrgetter("case")):
        yield case, tuple(map(_action, rows_of_case))


def _action(row: ActionRow) -> Action:
    return Action(
        position=row.position,
        target=row.target,
        decision=row.decision,
        said=row.said,
        at=from_micros(row.at),
        by=row.by,
        note=row.note,
        override=row.said not in (DEFER, row.decision),
        seen=row.seen,
    )


class Wait(NamedTuple):
    """Since when, and for how long, a deferred case has gone with no action."""

    since: datetime
    waited: timedelta


class DatedTurn(NamedTuple):
    """A change of a case's decision."""

    position: int
    since: int
    """Its date, in microseconds. A late event may have brought it, but it is never before an earlier turn's."""


class Waits:
    """Measures how long deferred cases have waited, up to a `time` in microseconds since 1970."""

    def __init__(self, snapshot: Snapshot, time: int) -> None:
        self._snapshot = snapshot
        self._time = time
        self._date = lru_cache(_REMEMBERED_DATES)(snapshot.date)
        self._timelines: dict[str, Timeline] = {}

    def of(self, case: str, target: str, taken: tuple[Action, ...]) -> Wait | None:
        """The wait of a case that is deferred now; None if one of the actions `taken` came after it was deferred."""
        *_, last = self._dated(self._timeline(target).unfolding(self._snapshot.journeys(case)))
        return self.after(last, taken)

    def closing_in(self, case: str, target: str) -> Iterator[DatedTurn]:
        """Turns of a case, worked out as they are asked for. The wait began no earlier than any, and at the last.

        A late one comes first, since it often shows that the case cannot be among those that have waited longest.
        """
        timeline = self._timeline(target)
        stays = list(self._snapshot.journeys(case))
        late = timeline.late_turn(stays)
        turns = timeline.unfolding(stays)
        yield from self._dated(chain([late], turns) if late else turns)

    def _dated(self, turns: Iterable[Turn]) -> Iterator[DatedTurn]:
        since = UNDATED
        for turn in turns:
            since = max(since, self._date(turn.position))
            yield DatedTurn(turn.position, since)

    def after(self, deferral: DatedTurn, taken: tuple[Action, ...]) -> Wait | None:
        """As `of`, given the case's last turn."""
        if taken and taken[-1].position > deferral.position:
            return None
        microseconds = max(0, self._time - deferral.since)
        return Wait(from_micros(deferral.since), microseconds * MICROSECOND)

    def _timeline(self, target: str) -> Timeline:
        if target not in self._timelines:
            self._timelines[target] = Timeline(self._snapshot, target, many=True)
        return self._timelines[target]
