"""The net moves between regions from one point to another."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from trisect.events.cases import DECISIONS, Decision
from trisect.projections.judge import Judge
from trisect.projections.result import Result
from trisect.projections.storage.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Shift(Result):
    """So many cases that were there at both points went from one region to another."""

    target: str
    before: Decision
    after: Decision
    cases: int


def shifts(before: Snapshot, now: Snapshot) -> Iterator[Shift]:
    if before.position == now.position:
        return
    targets = list(now.rulebook.places)
    old, new = (_decisions(each, targets) for each in (before, now))
    flows: Counter[tuple[bytes, bytes]] = Counter()
    for left, entered, cases in now.flows(since=before.position):
        flows[old[left], new[entered]] += cases
    moved: Counter[tuple[int, int, int]] = Counter()
    for (was_in, is_in), cases in flows.items():
        for place, (left, entered) in enumerate(zip(was_in, is_in, strict=True)):
            moved[place, left, entered] += cases
    for (place, left, entered), cases in sorted(moved.items()):
        if left != entered:
            yield Shift(targets[place], DECISIONS[left], DECISIONS[entered], cases)


def _decisions(snapshot: Snapshot, targets: list[str]) -> dict[int, bytes]:
    """Each block's decisions, a byte for each target."""
    judge = Judge(snapshot)
    shared: dict[bytes, bytes] = {}
    found: dict[int, bytes] = {}
    for block in snapshot.blocks():
        codes = bytes(DECISIONS.index(judge.decision(block, each)) for each in targets)
        found[block.number] = shared.setdefault(codes, codes)
    return found
