"""Naming a few cases as examples of a block or a region."""

from collections.abc import Mapping
from itertools import islice

from frozendict import frozendict

from trisect.engine.read import listing
from trisect.projections.storage.snapshot import Snapshot

_MOST_NAMED = 6


class Roster:
    """Which case is in which block, so that naming a block's cases does not mean searching them all."""

    def __init__(self) -> None:
        self._block_of_case: dict[str, int | None] = {}
        self._cases_in_block: dict[int | None, dict[str, None]] = {}  # Each inner dict is a set that keeps its order.

    def refill(self, snapshot: Snapshot) -> None:
        """Start again from where the cases are in a snapshot."""
        self._block_of_case = {}
        self._cases_in_block = {}
        for stay in snapshot.stays():
            self.move(stay.case, stay.block)

    def move(self, case: str, block: int | None) -> None:
        """Note that a case is now in this block or, with None, that it is withdrawn."""
        old_block = self._block_of_case.get(case)
        if old_block == block:
            return
        self._cases_in_block.get(old_block, {}).pop(case, None)
        self._cases_in_block.setdefault(block, {})[case] = None
        self._block_of_case[case] = block

    def first_cases(self, block: int, but: str | None) -> tuple[str, ...]:
        """The first few cases to have come into a block, other than the case `but`."""
        others = (case for case in self._cases_in_block[block] if case != but)
        return tuple(islice(others, _MOST_NAMED))


def region_examples(snapshot: Snapshot) -> Mapping[tuple[str, str], tuple[str, ...]]:
    """The first few cases of each target and decision."""
    examples: dict[tuple[str, str], tuple[str, ...]] = {}
    for row in listing.cases(snapshot, None, {}):
        region = (row.target, row.decision)
        cases = examples.get(region, ())
        if len(cases) < _MOST_NAMED:
            examples[region] = (*cases, row.case)
    return frozendict(examples)
