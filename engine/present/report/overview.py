"""What a report says of a log's whole past. The work is bounded, and each part says what it passed over."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from trisect.engine.present.text import WHY
from trisect.events.cases import ON_THE_CLOCK, Decision
from trisect.events.clock import DAY, from_micros
from trisect.projections.changes import last_step, rules_changed
from trisect.projections.judge import Judge
from trisect.projections.narration import sentence, step_sentence
from trisect.projections.net_moves import shifts
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.timeline import Timeline

_MOST_SAMPLES = 160
_JUDGEMENTS = 500_000
"""How many blocks may be decided for each of the plot and the swings."""
_MOST_SWINGS = 10
_MOST_PARTITIONS = 5
_RULES = "SELECT DISTINCT position FROM settings WHERE position > 1 AND position <= ? ORDER BY position"


class Axis:
    """Dates if the log's clock runs for more than a day; otherwise positions."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._span = (
            f"SELECT min(at), max(at) FROM events WHERE position BETWEEN ? AND ? AND type IN {tuple(ON_THE_CLOCK)}"
        )
        self._first, last = snapshot.db.execute(self._span, (1, snapshot.position)).fetchone()
        self.dated = self._first is not None and last - self._first > DAY

    def places(self, ascending: Sequence[int]) -> list[datetime] | list[int]:
        if not self.dated:
            return list(ascending)
        found, clock, start = [], self._first, 1
        for position in ascending:
            latest = self._snapshot.db.execute(self._span, (start, position)).fetchone()[1]
            clock, start = clock if latest is None else max(clock, latest), position
            found.append(from_micros(clock))
        return found


class Mark(NamedTuple):
    """A change of the panel, the model or an assessment."""

    position: int
    kind: str
    at: datetime | None
    by: str | None
    what: str
    note: str | None


def marks(snapshot: Snapshot, most: int) -> tuple[list[Mark], int]:
    """The latest ones, and how many there are."""
    positions = [position for (position,) in snapshot.db.execute(_RULES, (snapshot.position,))]
    found = []
    for position in positions[-most:]:
        event = snapshot.record(position).dated()
        found.append(Mark(position, rules_changed(event), event.at, event.by, sentence(event), event.note))
    return found, len(positions)


def spread(first: int, last: int, count: int) -> set[int]:
    return {first + (last - first) * step // max(1, count - 1) for step in range(count)} | {last}


def over_time(snapshot: Snapshot, target: str, blocks: int, marked: list[Mark]) -> dict[int, Counter[Decision]]:
    """The regions at evenly spaced steps, and on both sides of as many marks as there is room for."""
    room = max(3, min(_MOST_SAMPLES, _JUDGEMENTS // max(1, blocks)))
    sides = {each for mark in marked[::-1][: room // 4] for each in (mark.position - 1, mark.position)}
    counts: dict[int, Counter[Decision]] = {}
    for position in sorted(
        {snapshot.step_end(each) for each in spread(1, snapshot.position, room - len(sides)) | sides}
    ):
        judge, counts[position] = Judge(then := snapshot.at(position)), Counter()
        for block in then.blocks():
            counts[position][judge.decision(block, target)] += block.cases
    return counts


@dataclass(frozen=True)
class Swing:
    position: int
    at: datetime | None
    by: str | None
    what: str
    why: str
    moves: Counter[tuple[Decision, Decision]]


def swings(snapshot: Snapshot, target: str, effort: int) -> tuple[list[Swing], int, int]:
    """The steps that moved the most decisions, then how many blocks were followed to find them, and of how many."""
    query = "SELECT block FROM block_counts WHERE position <= ? GROUP BY block ORDER BY max(cases) DESC, block"
    blocks = [number for (number,) in snapshot.db.execute(query, (snapshot.position,))]
    followed = blocks[: max(1, _JUDGEMENTS // effort // len(snapshot.epochs(0)))]
    timeline, moved = Timeline(snapshot, target), Counter[int]()
    for number in followed:
        for position, _ in timeline.block_course(number)[1:]:
            moved[position] += snapshot.at(position).block(number).cases
    for position in snapshot.partitions()[1:][-_MOST_PARTITIONS:]:
        after = snapshot.at(snapshot.step_end(position))
        moved[after.position] = sum(
            each.cases for each in shifts(after.at(position - 1), after) if each.target == target
        )
    room = max(1, min(_MOST_SWINGS, _JUDGEMENTS // effort // max(1, len(blocks))))
    found = [swing for position, _ in moved.most_common(room) for swing in _swing(snapshot.at(position), target)]
    return sorted(found, key=lambda swing: -swing.moves.total()), len(followed), len(blocks)


def _swing(now: Snapshot, target: str) -> Iterator[Swing]:
    step, moves, reasons = last_step(now), Counter[tuple[Decision, Decision]](), Counter[str]()
    for change in step.changes:
        if change.target == target:
            moves[change.before, change.after] += change.cases
            reasons[change.reason] += change.cases
    if moves:
        first, why = step.events[0], WHY[reasons.most_common(1)[0][0]]
        yield Swing(
            step.position, first.at, first.by, step_sentence(step.events, now.rulebook.model.labels), why, moves
        )
