"""What a report says of a log's whole past. The work is bounded, and each part says what it passed over."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from trisect.engine.present.display_text import REASONS
from trisect.events.cases import Decision
from trisect.events.clock import DAY, from_micros
from trisect.projections.changes import last_step, rules_changed
from trisect.projections.judge import Judge
from trisect.projections.narration import sentence, step_sentence
from trisect.projections.net_moves import shifts
from trisect.projections.storage.report_queries import blocks_by_size, date_span, rule_change_positions
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.timeline import Timeline

_JUDGEMENTS = 500_000
"""How many times a block may be decided for the plot of the regions, and again for the swings."""
_FEWEST_SAMPLES = 3
_MOST_SAMPLES = 160
_MOST_SWINGS = 10
_MOST_PARTITIONS = 5


class TimeAxis:
    """Places positions on a plot: by date if the log's clock runs for more than a day, and otherwise as they are."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._span = date_span(snapshot, 1, snapshot.position)

    def places(self, positions: Sequence[int]) -> list[datetime] | list[int]:
        """Where each position lies on the axis. The positions must be in ascending order."""
        if self._span is None or self._span.latest - self._span.earliest <= DAY:
            return list(positions)
        dates = []
        clock = self._span.earliest
        previous = 1
        for position in positions:
            span = date_span(self._snapshot, previous, position)
            if span is not None:
                clock = max(clock, span.latest)
            dates.append(from_micros(clock))
            previous = position
        return dates


@dataclass(frozen=True)
class RuleChange:
    """A change of the panel, the model or an assessment."""

    position: int
    kind: str
    """What changed: "panel", "model" or "assessment"."""
    at: datetime | None
    by: str | None
    what: str
    note: str | None


def rule_changes(snapshot: Snapshot, most: int) -> tuple[list[RuleChange], int]:
    """The latest changes in order, and how many there are in all."""
    positions = rule_change_positions(snapshot)
    latest = [_rule_change(snapshot, position) for position in positions[-most:]]
    return latest, len(positions)


def _rule_change(snapshot: Snapshot, position: int) -> RuleChange:
    event = snapshot.record(position).dated()
    return RuleChange(
        position=position,
        kind=rules_changed(event),
        at=event.at,
        by=event.by,
        what=sentence(event),
        note=event.note,
    )


def evenly_spaced(first: int, last: int, count: int) -> set[int]:
    """About `count` positions from the first to the last. The last is always among them."""
    gaps = max(1, count - 1)
    positions = {first + (last - first) * number // gaps for number in range(count)}
    positions.add(last)
    return positions


def step_ends(snapshot: Snapshot, positions: set[int]) -> list[int]:
    """The ends of the steps that hold these positions, in order."""
    return sorted({snapshot.step_end(position) for position in positions})


def regions_over_time(
    snapshot: Snapshot, target: str, sample_cost: int, changes: Sequence[RuleChange]
) -> dict[int, Counter[Decision]]:
    """How many cases each region held, by position.

    The positions are evenly spaced, with more on both sides of as many of the latest changes as there is room for.
    `sample_cost` is the work of counting at one position, in decisions of a block.
    """
    affordable = _JUDGEMENTS // max(1, sample_cost)
    samples = max(_FEWEST_SAMPLES, min(_MOST_SAMPLES, affordable))
    positions: set[int] = set()
    latest_first = changes[::-1]
    for change in latest_first[: samples // 4]:
        positions.add(change.position - 1)
        positions.add(change.position)
    positions |= evenly_spaced(1, snapshot.position, samples - len(positions))
    return {position: _region_sizes(snapshot.at(position), target) for position in step_ends(snapshot, positions)}


def _region_sizes(snapshot: Snapshot, target: str) -> Counter[Decision]:
    judge = Judge(snapshot)
    sizes: Counter[Decision] = Counter()
    for block in snapshot.blocks():
        sizes[judge.decision(block, target)] += block.cases
    return sizes


@dataclass(frozen=True)
class Swing:
    """A step that changed decisions."""

    position: int
    at: datetime | None
    by: str | None
    what: str
    why: str
    moves: Counter[tuple[Decision, Decision]]
    """Cases by their decision before and after."""


@dataclass(frozen=True)
class LargestSwings:
    """The steps that changed the most decisions, largest first, as found by following some of the blocks."""

    steps: list[Swing]
    blocks_followed: int
    blocks: int


def largest_swings(snapshot: Snapshot, target: str, effort: int) -> LargestSwings:
    """Search the log for its largest swings. Each decision of a block counts `effort` times against the budget."""
    budget = _JUDGEMENTS // effort
    blocks = blocks_by_size(snapshot)
    # Following a block means deciding it again at least once for each change of the rules or the fit.
    most_followed = max(1, budget // len(snapshot.epochs(0)))
    followed = blocks[:most_followed]
    moved = _cases_moved(snapshot, target, followed)

    # Describing a step may mean deciding every block.
    affordable = budget // max(1, len(blocks))
    most_swings = max(1, min(_MOST_SWINGS, affordable))
    swings = []
    for position, _ in moved.most_common(most_swings):
        swing = _swing(snapshot.at(position), target)
        if swing is not None:
            swings.append(swing)
    swings.sort(key=lambda swing: swing.moves.total(), reverse=True)
    return LargestSwings(steps=swings, blocks_followed=len(followed), blocks=len(blocks))


def _cases_moved(snapshot: Snapshot, target: str, blocks: list[int]) -> Counter[int]:
    """By position, how many cases of these blocks changed their decision."""
    timeline = Timeline(snapshot, target)
    moved: Counter[int] = Counter()
    for number in blocks:
        for turn in timeline.block_course(number)[1:]:
            moved[turn.position] += snapshot.at(turn.position).block(number).cases

    # A new partition moves cases into new blocks, which following a block cannot see.
    repartitions = snapshot.partitions()[1:]
    for position in repartitions[-_MOST_PARTITIONS:]:
        before = snapshot.at(position - 1)
        after = snapshot.at(snapshot.step_end(position))
        moved[after.position] = sum(shift.cases for shift in shifts(before, after) if shift.target == target)
    return moved


def _swing(snapshot: Snapshot, target: str) -> Swing | None:
    """The step that ends at the snapshot, if it changed any decision for the target."""
    step = last_step(snapshot)
    moves: Counter[tuple[Decision, Decision]] = Counter()
    reasons: Counter[str] = Counter()
    for change in step.changes:
        if change.target == target:
            moves[change.before, change.after] += change.cases
            reasons[change.reason] += change.cases
    if not moves:
        return None
    first_event = step.events[0]
    main_reason = max(reasons, key=reasons.__getitem__)
    return Swing(
        position=step.position,
        at=first_event.at,
        by=first_event.by,
        what=step_sentence(step.events, snapshot.rulebook.model.labels),
        why=REASONS[main_reason],
        moves=moves,
    )
