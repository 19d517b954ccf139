"""Occasions: the times at which a case's decision mattered. Those are its decision point, and each action on it.

Two logs that tell nearly the same story have nearly the same occasions, at other positions. So they can be compared.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby, takewhile
from operator import attrgetter
from typing import Literal, NamedTuple

from trisect.events.cases import Decision
from trisect.events.clock import DAY, from_micros
from trisect.projections.result import Result
from trisect.projections.storage.clock_resets import last_recorded_by
from trisect.projections.storage.journeys import block_at
from trisect.projections.storage.late_events import last_position_by
from trisect.projections.storage.occasion_rows import OccasionRow, case_event_rows
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.timeline import Timeline

OccasionKind = Literal["decision point", "action"]

_PROMPTLY = 7 * DAY
"""What was recorded later than this after its time is history: the engine was not there to be asked."""


@dataclass(frozen=True, slots=True)
class Affected(Result):
    """A case whose decision would have differed at a time when it mattered.

    Attributes
    ----------
    case, target : str
        Whose decision it was, and on what.
    occasion : {"decision point", "action"}
        The case's opening plus the model's `decide_at`, or someone's acting on it.
    at : datetime
        When that was.
    before, after : str or None
        The decision as it was, and as it would have been. None if the case was not open.
    position : int
        Where the real log stood then.
    restated : bool
        Whether a decision goes by the events' dates, and is another at that position: history arrived out of order.

    Examples
    --------
    >>> import trisect
    >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
    >>> engine = trisect.create(":memory:", model)
    >>> receipt = engine.append(
    ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
    ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
    ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
    ... )
    >>> (row,) = engine.what_if(without=3).affected()
    >>> row.case, row.occasion, row.before, row.after
    ('C2', 'decision point', 'accept', 'defer')
    """

    case: str
    target: str
    occasion: OccasionKind
    at: datetime
    before: Decision | None
    after: Decision | None
    position: int
    restated: bool


class Occasion(NamedTuple):
    """What tells an occasion from the others, whatever its position."""

    at: int
    case: str
    kind: OccasionKind
    repeat: int
    """How many of the case's occasions of this kind came before it at the very same time."""


class Decided(NamedTuple):
    """The decision on one occasion."""

    decision: Decision | None
    position: int
    """Where the log stood."""
    is_history: bool
    restated: bool = False


Decisions = Mapping[Occasion, Decided]
_ABSENT = Decided(decision=None, position=0, is_history=False)


class OccasionReader:
    """Finds the decisions on one target in a log, up to `now`. That and `decide_at` are in microseconds."""

    def __init__(self, snapshot: Snapshot, target: str, decide_at: int, now: int) -> None:
        self._snapshot = snapshot
        self._target = target
        self._decide_at = decide_at
        self._now = now
        self._timeline = Timeline(snapshot, target)

    def decisions(self) -> Decisions:
        """The decision on every occasion."""
        found = {}
        for case, same_case in groupby(case_event_rows(self._snapshot), key=attrgetter("case")):
            seen: Counter[tuple[OccasionKind, int]] = Counter()
            for kind, at, decided in self._of_case(list(same_case)):
                found[Occasion(at, case, kind, repeat=seen[kind, at])] = decided
                seen[kind, at] += 1
        return found

    def _of_case(self, rows: list[OccasionRow]) -> Iterator[tuple[OccasionKind, int, Decided]]:
        for index, row in enumerate(rows):
            if row.type == "acted" and row.target == self._target:
                yield "action", row.at, self._decided(row, row.at, row.position)
            if row.type != "opened" or row.is_evidence:  # One that came as evidence was never decided.
                continue
            time = row.at + self._decide_at
            if not self._decide_at or time <= self._now:
                position = self._decision_position(row, time, rows[index + 1 :])
                yield "decision point", time, self._decided(row, time, position)

    def _decision_position(self, opening: OccasionRow, time: int, later: list[OccasionRow]) -> int:
        """Where the log stood at a case's decision point, with the case's own values up to then."""
        snapshot = self._snapshot
        is_history = _is_history(opening, time)
        position = opening.position
        for row in takewhile(lambda row: row.type != "opened", later):
            came_in_time = is_history or row.recorded == opening.recorded
            if row.type == "revised" and row.at <= time and came_in_time:
                position = row.position
        if is_history and self._decide_at:
            position = last_position_by(snapshot, time - 1, position, snapshot.position)
        elif self._decide_at or opening.of_undated_table:  # A table's rows are all decided when it is in.
            position = max(position, last_recorded_by(snapshot, time))
        return snapshot.step_end(position)

    def _decided(self, row: OccasionRow, time: int, position: int) -> Decided:
        decision = None
        number = block_at(self._snapshot, row.number, position)
        if number is not None:
            block = self._snapshot.at(position).block(number)
            decision = self._timeline.judge(position).decision(block, self._target)
        return Decided(decision, position, _is_history(row, time))


def _is_history(row: OccasionRow, time: int) -> bool:
    return row.recorded > time + _PROMPTLY


def with_history_from(by_date: Decisions, as_recorded: Decisions) -> Decisions:
    """The decisions as they were recorded, but for history those of the same log in date order."""
    merged = dict(as_recorded)
    for occasion, decided in as_recorded.items():
        if decided.is_history and occasion in by_date and by_date[occasion].decision != decided.decision:
            merged[occasion] = decided._replace(decision=by_date[occasion].decision, restated=True)
    return merged


def differences(real: Decisions, supposed: Decisions, target: str) -> list[Affected]:
    """The real occasions on which the decision would have been another, earliest first."""
    affected = []
    for occasion, decided in real.items():
        if occasion.kind == "action" and occasion not in supposed:  # Nobody would have acted.
            continue
        otherwise = supposed.get(occasion, _ABSENT)
        if otherwise.decision != decided.decision:
            row = Affected(
                case=occasion.case,
                target=target,
                occasion=occasion.kind,
                at=from_micros(occasion.at),
                before=decided.decision,
                after=otherwise.decision,
                position=decided.position,
                restated=decided.restated or otherwise.restated,
            )
            affected.append(row)
    return sorted(affected, key=attrgetter("at", "position"))
