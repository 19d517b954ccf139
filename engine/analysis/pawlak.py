"""Pawlak reducts: the minimal sets of attributes that keep a positive region.

Two blocks clash if one is in the region and the other has another outcome, or is not in it. A reduct must hold an
attribute on which each clashing pair differs. Pairs are looked for only when a candidate fails.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.packing import Packed, Subset, members, minimal, starts
from trisect.engine.analysis.sample import Numbers

_GUIDING_ROWS = 4_000
_PAIRS_SEEN = 400
_PAIRS_KEPT = 12
_NEW_PER_PASS = 100


@dataclass(frozen=True)
class Region:
    """Different rows, each labelled with its outcome if it is in the positive region, and else with one spare label."""

    rows: Packed
    labels: Numbers

    @classmethod
    def of(cls, rows: Packed, outcomes: Numbers, target: int | None) -> "Region":
        """With a target, the region is its lower approximation."""
        labels = (outcomes + 1 if target is None else outcomes == target).astype(np.int64)
        keys = rows.keys(rows.everything)
        ordered = np.sort(keys | labels)
        if np.all((ordered[1:] ^ ordered[:-1]) >> rows.room):
            return cls(rows, labels)
        order = np.argsort(keys)
        first = starts(keys[order])
        least, most = (extreme.reduceat(labels[order], first) for extreme in (np.minimum, np.maximum))
        return cls(rows.take(order[first]), least * (least == most))

    def _clashing(self, subset: Subset) -> Numbers:
        """The keys of the blocks that hold more than one label."""
        ordered = self.rows.keys(subset) | self.labels
        ordered.sort()
        step = ordered[1:] ^ ordered[:-1]
        found: Numbers = ordered[1:][(step > 0) & (step < 1 << self.rows.room)] >> self.rows.room << self.rows.room
        return found

    def kept_by(self, subset: Subset) -> bool:
        return not len(self._clashing(subset))

    def unsettled(self, subset: Subset, most: int) -> "Region":
        """Some of the rows whose blocks hold more than one label; none if the subset keeps the region."""
        rows = np.arange(0)
        if len(clashing := self._clashing(subset)):
            keys, clashing = self.rows.keys(subset), clashing[:: 1 + len(clashing) // most]
            rows = np.flatnonzero(clashing[np.searchsorted(clashing, keys) % len(clashing)] == keys)
            if len(rows) > most:  # Each label is kept in sight, or a rare one would be left out.
                rows = np.union1d(rows[:: 1 + len(rows) // most], rows[self._first_clash(keys[rows], rows)])
        return Region(self.rows.take(rows), self.labels[rows])

    def _first_clash(self, keys: Numbers, rows: Numbers) -> Numbers:
        block = np.flatnonzero(keys == keys[0])
        return block[[0, int(np.argmax(self.labels[rows[block]] != self.labels[rows[0]]))]]

    def clashes(self, subset: Subset) -> list[Subset]:
        """For some of the clashing pairs that the subset cannot tell apart, the attributes that can; fewest first."""
        labelled = self.rows.keys(subset) | self.labels
        order = np.argsort(labelled)
        step = labelled[order[1:]] ^ labelled[order[:-1]]
        pairs = np.flatnonzero((step > 0) & (step < 1 << self.rows.room))[:_PAIRS_SEEN]
        found = set(self.rows.differences(order[pairs], order[pairs + 1])) if len(pairs) else ()
        return sorted(found, key=lambda each: (each.bit_count(), each))[:_PAIRS_KEPT]

    def conflicts(self, subset: Subset) -> int:
        """How many clashing pairs the subset cannot tell apart, twice over."""
        ordered = np.sort(self.rows.keys(subset) | self.labels)
        sizes = [np.diff(starts(each), append=len(each)) for each in (ordered >> self.rows.room, ordered)]
        return int(sizes[0] @ sizes[0] - sizes[1] @ sizes[1])

    def core(self, among: Subset) -> Subset:
        """The attributes that every reduct has. Any one reduct holds them all, so it is enough to look `among` it."""
        return sum(1 << place for place in members(among) if not self.kept_by(self.rows.everything ^ 1 << place))


def by_addition(region: Region) -> Subset:
    """Add what leaves the fewest clashes among some rows, until none is left among all. It goes on at no gain."""
    chosen = 0
    while len((guide := region.unsettled(chosen, _GUIDING_ROWS)).labels):
        while len(guide.labels):
            spare = members(region.rows.everything ^ chosen)
            chosen = min((chosen | 1 << place for place in spare), key=guide.conflicts)
            guide = guide.unsettled(chosen, _GUIDING_ROWS)
    return chosen


def by_deletion(region: Region, subset: Subset) -> Subset:
    """Drop every attribute that can be spared, the last first."""
    for place in reversed(list(members(subset))):
        if region.kept_by(subset ^ 1 << place):
            subset ^= 1 << place
    return subset


def reducts(region: Region, core: Subset, budget: Budget, longest: Callable[[], int]) -> Iterator[Subset]:
    """Every reduct, once, among those that are no longer than `longest()` says at the time.

    A pass lists the minimal sets that meet each known clash. One that keeps the region is a reduct; one that does
    not brings new clashes. After a pass that brings none, there are no other reducts.
    """
    known, found = [1 << place for place in members(core)], set()
    while True:
        new: list[Subset] = []
        for candidate in _hitting_sets(known, budget, longest):
            if candidate in found or not all(candidate & clash for clash in new):
                continue
            if region.kept_by(candidate):
                found.add(candidate)
                yield candidate
            elif len(new := new + region.clashes(candidate)) > _NEW_PER_PASS + len(found):
                break
        if not new:
            return
        known = minimal(known + new)


def _hitting_sets(sets: list[Subset], budget: Budget, longest: Callable[[], int]) -> Iterator[Subset]:
    """The minimal subsets that meet every set, depth first: each attribute must alone meet some set."""
    meets: dict[int, int] = {}
    for number, each in enumerate(sets):
        for place in members(each):
            meets[place] = meets.get(place, 0) | 1 << number
    stack: list[tuple[Subset, Subset, int, list[int]]] = [(0, -1, (1 << len(sets)) - 1, [])]
    while stack:
        budget.check()
        chosen, allowed, unmet, alone = stack.pop()
        if len(alone) + bool(unmet) > longest():
            continue
        if not unmet:
            yield chosen
            continue
        options = sets[(unmet & -unmet).bit_length() - 1] & allowed
        allowed &= ~options
        for place in members(options):
            if all(still := [each & ~meets[place] for each in alone]):
                stack.append((chosen | 1 << place, allowed, unmet & ~meets[place], [*still, unmet & meets[place]]))
            allowed |= 1 << place
