"""The net moves between regions from one point to another."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

from trisect.events.cases import DECISIONS, Decision
from trisect.projections.bulk import block_decisions
from trisect.projections.result import Result
from trisect.projections.storage.case_spans import blocks_then_and_now
from trisect.projections.storage.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Shift(Result):
    """The cases that were open at both of two points, and went from one region to another between them.

    Attributes
    ----------
    target : str
    before, after : {"accept", "defer", "reject"}
        Their decision at the first point and at the second.
    cases : int
        How many they are.
    """

    target: str
    before: Decision
    after: Decision
    cases: int


def shifts(before: Snapshot, now: Snapshot) -> Iterator[Shift]:
    """The net moves between two snapshots of one log: by target in the model's order, then by region."""
    if before.position == now.position:
        return
    targets = list(now.rulebook.places)
    old_by_target = block_decisions(before, targets)
    new_by_target = block_decisions(now, targets)

    moves_by_target: list[Counter[tuple[Decision | None, Decision | None]]] = [Counter() for _ in targets]
    for old_blocks, new_blocks in blocks_then_and_now(now, since=before.position):
        for moves, old, new in zip(moves_by_target, old_by_target, new_by_target, strict=True):
            moves.update(zip(old.of(old_blocks), new.of(new_blocks), strict=True))

    for target, moves in zip(targets, moves_by_target, strict=True):
        for left, entered in permutations(DECISIONS, 2):
            if moves[left, entered]:
                yield Shift(target=target, before=left, after=entered, cases=moves[left, entered])
