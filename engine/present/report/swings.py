"""The steps that changed the most decisions. The search is bounded, and says what it passed over."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from trisect.engine.present.report.happenings import Happening, happening
from trisect.events.cases import Decision
from trisect.projections.changes import Reason, last_changes
from trisect.projections.net_moves import shifts
from trisect.projections.storage.report_queries import blocks_by_size, cases_ever
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.timeline import Timeline

_MOST_SWINGS = 10
_FEWEST_REGROUPINGS = 5

Moves = Counter[tuple[Decision, Decision]]
"""Cases by their decision before and after."""


@dataclass(frozen=True)
class Swing:
    """A step that changed decisions."""

    happening: Happening
    moves: Moves


@dataclass(frozen=True)
class LargestSwings:
    """The largest that were found, largest first."""

    steps: list[Swing]
    others: int
    """How many more were found, and are not told."""
    blocks_followed: int
    blocks: int
    regroupings_left_out: int
    """How many of the earliest changes to what cases are compared on were not measured."""


def largest_swings(snapshot: Snapshot, target: str, budget: int) -> LargestSwings:
    """Each part of the search may decide a block about `budget` times."""
    blocks = blocks_by_size(snapshot)
    # Following a block means deciding it again at least once for each change of the rules or the fit.
    followed = blocks[: max(1, budget // len(snapshot.epochs(0)))]
    moved = _moved_within_blocks(snapshot, target, followed)

    # A new partition moves cases into new blocks, which following a block cannot see.
    regroupings = snapshot.partitions()[1:]
    measured = regroupings[-max(_FEWEST_REGROUPINGS, budget // max(1, cases_ever(snapshot))) :]
    for position in measured:
        after = snapshot.at(snapshot.step_end(position))
        net_moves = shifts(snapshot.at(position - 1), after)
        moved[after.position] = sum(shift.cases for shift in net_moves if shift.target == target)

    # Telling a step may mean deciding every block of its partition.
    found = +moved
    affordable = budget * (1 + len(regroupings)) // max(1, len(blocks))
    largest = found.most_common(max(1, min(_MOST_SWINGS, affordable)))
    swings = []
    for position, _ in largest:
        moves, reason = moves_of_step(snapshot.at(position), target)
        if moves:
            swings.append(Swing(happening(snapshot, position, reason), moves))
    swings.sort(key=lambda swing: swing.moves.total(), reverse=True)
    return LargestSwings(
        steps=swings,
        others=len(found) - len(largest),
        blocks_followed=len(followed),
        blocks=len(blocks),
        regroupings_left_out=len(regroupings) - len(measured),
    )


def moves_of_step(snapshot: Snapshot, target: str) -> tuple[Moves, Reason | None]:
    """What the step that ends at the snapshot did to a target's decisions, and the reason for most of that."""
    moves: Moves = Counter()
    reasons: Counter[Reason] = Counter()
    for change in last_changes(snapshot):
        if change.target == target:
            moves[change.before, change.after] += change.cases
            reasons[change.reason] += change.cases
    return moves, max(reasons, key=reasons.__getitem__, default=None)


def _moved_within_blocks(snapshot: Snapshot, target: str, blocks: Sequence[int]) -> Counter[int]:
    """By position, how many cases of these blocks changed their decision."""
    timeline = Timeline(snapshot, target)
    moved: Counter[int] = Counter()
    for number in blocks:
        for turn in timeline.block_course(number)[1:]:
            moved[turn.position] += snapshot.at(turn.position).block(number).cases
    return moved
