"""The net moves between regions from one point to another."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from trisect.events.cases import DECISIONS, Decision
from trisect.projections.bulk import decisions_of
from trisect.projections.judge import Judge
from trisect.projections.result import Result
from trisect.projections.storage.block_columns import all_blocks
from trisect.projections.storage.snapshot import Snapshot

_PackedDecisions = bytes
"""A block's decisions, a byte for each target: the decision's index in DECISIONS."""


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
    old_by_block = _packed_decisions(before, targets)
    new_by_block = _packed_decisions(now, targets)

    cases_by_decisions: Counter[tuple[_PackedDecisions, _PackedDecisions]] = Counter()
    for old_block, new_block, cases in now.flows(since=before.position):
        cases_by_decisions[old_by_block[old_block], new_by_block[new_block]] += cases

    for place, target in enumerate(targets):
        cases_by_move: Counter[tuple[int, int]] = Counter()
        for (old_decisions, new_decisions), cases in cases_by_decisions.items():
            cases_by_move[old_decisions[place], new_decisions[place]] += cases
        for (old, new), cases in sorted(cases_by_move.items()):
            if old != new:
                yield Shift(target=target, before=DECISIONS[old], after=DECISIONS[new], cases=cases)


def _packed_decisions(snapshot: Snapshot, targets: list[str]) -> dict[int, _PackedDecisions]:
    """Each block's decisions. There may be a block for every case, so equal ones share one object to save memory."""
    judge = Judge(snapshot)
    shared: dict[_PackedDecisions, _PackedDecisions] = {}
    by_block = {}
    for blocks in all_blocks(snapshot):
        by_target = [map(DECISIONS.index, decisions_of(judge, target, blocks)) for target in targets]
        for number, packed in zip(blocks.numbers, map(bytes, zip(*by_target, strict=True)), strict=True):
            by_block[number] = shared.setdefault(packed, packed)
    return by_block
