"""Pawlak reducts: the minimal sets of attributes that keep the positive region.

The positive region is made of the blocks that hold only one outcome or, for a target, only its members. Two blocks
on all attributes *clash* if one is in the region and the other has another outcome, or is not in the region. A set
of attributes keeps the region exactly when it has, for each clashing pair, an attribute on which the two differ.

So the reducts are the minimal hitting sets of those differences. Listing every pair would take quadratic time, so
pairs are looked for only when a candidate fails. Testing a candidate takes one sort.

Two heuristics find one reduct without any of that: add attributes until the region is kept, then drop the spare ones.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.packing import (
    NO_ATTRIBUTES,
    Packed,
    Subset,
    by_size,
    including,
    members,
    minimal,
    starts,
    subset_of,
    without,
)
from trisect.engine.analysis.sample import Numbers

_GUIDING_ROWS = 4_000
"""About how many rows the greedy search looks at to choose an attribute."""
_PAIRS_SEEN = 400
"""How many clashing pairs are compared when a candidate fails."""
_PAIRS_KEPT = 12
"""How many of their differences are kept."""
_NEW_PER_PASS = 100
"""A pass starts again once it has brought this many new differences, plus one for each reduct that is known."""

_OUTSIDE_THE_REGION = 0
_ANY_ATTRIBUTE: Subset = -1
"""Every bit is set."""


@dataclass(frozen=True)
class Region:
    """A positive region: the blocks on all attributes, labelled so that two clash exactly when their labels differ."""

    rows: Packed
    """One for each block."""
    labels: Numbers
    """0 for a block outside the region, and otherwise a number for its outcome. It fits in a key's free bits."""

    @classmethod
    def of(cls, rows: Packed, outcomes: Numbers, target: int | None) -> "Region":
        """The region of cases with these rows and outcomes. With a target, it is the target's lower approximation."""
        labels = (outcomes + 1 if target is None else outcomes == target).astype(np.int64)
        keys = rows.keys(rows.everything)
        ordered = np.sort(keys | labels)
        every_row_differs = np.all((ordered[1:] ^ ordered[:-1]) >> rows.room)
        if every_row_differs:
            return cls(rows, labels)  # There is nothing to merge, which saves the slower, indirect sort below.

        order = np.argsort(keys)
        block_starts = starts(keys[order])
        least = np.minimum.reduceat(labels[order], block_starts)
        greatest = np.maximum.reduceat(labels[order], block_starts)
        block_labels = np.where(least == greatest, least, _OUTSIDE_THE_REGION)
        return cls(rows.take(order[block_starts]), block_labels)

    def blocks_inside(self) -> int:
        """How many blocks are in the region."""
        return int(np.count_nonzero(self.labels != _OUTSIDE_THE_REGION))

    def kept_by(self, subset: Subset) -> bool:
        """Whether these attributes tell every clashing pair apart."""
        return len(self._mixed_keys(subset)) == 0

    def core(self, among: Subset) -> Subset:
        """The attributes that every reduct has. Any one reduct holds them all, so it is enough to look `among` it."""
        everything = self.rows.everything
        return subset_of(place for place in members(among) if not self.kept_by(without(everything, place)))

    def clashing_pairs(self, subset: Subset) -> int:
        """How many clashing pairs the subset cannot tell apart. Each is counted in both orders."""
        ordered = np.sort(self._labelled_keys(subset))
        pairs_in_one_block = _equal_pairs(ordered >> self.rows.room)
        pairs_with_one_label_too = _equal_pairs(ordered)
        return pairs_in_one_block - pairs_with_one_label_too

    def differences(self, subset: Subset) -> list[Subset]:
        """For some clashing pairs that the subset cannot tell apart, the attributes that can; the shortest first."""
        labelled = self._labelled_keys(subset)
        order = np.argsort(labelled)
        pairs = np.flatnonzero(self._clashes_with_next(labelled[order]))[:_PAIRS_SEEN]
        if len(pairs) == 0:
            return []
        differences = self.rows.differences(order[pairs], order[pairs + 1])
        return by_size(differences)[:_PAIRS_KEPT]

    def unsettled(self, subset: Subset, most: int) -> "Region":
        """About `most` of the rows that are still in a clash under the subset; none if it keeps the region."""
        rows = self._unsettled_rows(subset, most)
        return Region(self.rows.take(rows), self.labels[rows])

    def _unsettled_rows(self, subset: Subset, most: int) -> Numbers:
        mixed_keys = self._mixed_keys(subset)
        if len(mixed_keys) == 0:
            return np.arange(0)
        keys = self.rows.keys(subset)
        rows = np.flatnonzero(_is_among(keys, _thinned(mixed_keys, most)))
        if len(rows) <= most:
            return rows
        # Thinning could lose every row with a rare label, and so every clash. One clashing pair is always kept.
        return np.union1d(_thinned(rows, most), self._one_clash(rows, keys))

    def _one_clash(self, rows: Numbers, keys: Numbers) -> Numbers:
        """The first of these rows, and the first that has the same key but another label."""
        first = rows[0]
        block = rows[keys[rows] == keys[first]]
        other = block[np.argmax(self.labels[block] != self.labels[first])]
        return np.array([first, other])

    def _labelled_keys(self, subset: Subset) -> Numbers:
        """Each row's key, with its label in the low bits. Sorting these sorts by block, and within it by label."""
        return self.rows.keys(subset) | self.labels

    def _clashes_with_next(self, ordered: Numbers) -> Numbers:
        """For sorted labelled keys, whether each differs from the next in its label alone."""
        changed_bits = ordered[1:] ^ ordered[:-1]
        clashes: Numbers = (changed_bits > 0) & (changed_bits < (1 << self.rows.room))
        return clashes

    def _mixed_keys(self, subset: Subset) -> Numbers:
        """The keys of the subset's blocks that hold more than one label, ascending. A key may be repeated."""
        ordered = self._labelled_keys(subset)
        ordered.sort()
        mixed = ordered[1:][self._clashes_with_next(ordered)]
        label_bits = (1 << self.rows.room) - 1
        return mixed & ~label_bits


def _equal_pairs(ordered: Numbers) -> int:
    """How many ordered pairs of these sorted values are equal, counting each value with itself."""
    run_lengths = np.diff(starts(ordered), append=len(ordered))
    return int(run_lengths @ run_lengths)


def _thinned(values: Numbers, most: int) -> Numbers:
    """At most so many of the values, evenly spaced."""
    step = 1 + len(values) // most
    return values[::step]


def _is_among(values: Numbers, ordered: Numbers) -> Numbers:
    """As `np.isin` for a short sorted array, without sorting the many values."""
    nearest = np.searchsorted(ordered, values) % len(ordered)
    among: Numbers = ordered[nearest] == values
    return among


def by_addition(region: Region) -> Subset:
    """Keep adding the attribute that leaves the fewest clashes, even at no gain, until the region is kept.

    For speed the clashes are counted on a sample of rows. Once it has none left, a new sample is drawn.
    """
    chosen = NO_ATTRIBUTES
    sample = region.unsettled(chosen, _GUIDING_ROWS)
    while len(sample.rows):
        one_more = [including(chosen, place) for place in region.rows.missing_from(chosen)]
        chosen = min(one_more, key=sample.clashing_pairs)
        sample = sample.unsettled(chosen, _GUIDING_ROWS)
        if not len(sample.rows):
            sample = region.unsettled(chosen, _GUIDING_ROWS)
    return chosen


def by_deletion(region: Region, subset: Subset) -> Subset:
    """Drop every attribute that can be spared, the last first. If the subset keeps the region, a reduct is left."""
    for place in sorted(members(subset), reverse=True):
        smaller = without(subset, place)
        if region.kept_by(smaller):
            subset = smaller
    return subset


def reducts(region: Region, core: Subset, budget: Budget, longest: Callable[[], int]) -> Iterator[Subset]:
    """Yield every reduct once, among those that are no longer than `longest()` says at the time.

    A pass lists the minimal sets that meet each known difference. One that keeps the region is a reduct; one that
    does not brings new differences. After a pass that brings none, there are no other reducts.

    Raises `OutOfTime` when the budget is spent.
    """
    known_differences = [subset_of([place]) for place in members(core)]
    yielded = set()
    while True:
        new_differences: list[Subset] = []
        for candidate in _hitting_sets(known_differences, budget, longest):
            if candidate in yielded:
                continue
            if not all(candidate & difference for difference in new_differences):
                continue
            if region.kept_by(candidate):
                yielded.add(candidate)
                yield candidate
                continue
            new_differences += region.differences(candidate)
            if len(new_differences) > _NEW_PER_PASS + len(yielded):
                break
        if not new_differences:
            return
        known_differences = minimal(known_differences + new_differences)


def _hitting_sets(sets: list[Subset], budget: Budget, longest: Callable[[], int]) -> Iterator[Subset]:
    """Yield the minimal subsets that meet every one of `sets`, depth first.

    Each step takes the first set that is not met yet, and branches on which of its attributes to add. A subset is
    minimal only if each of its attributes is alone in meeting some set, so a branch ends when one no longer is.

    This is the inner loop of the exact search, so a group of sets is a number with a bit for each, and a node is a
    plain tuple of:

    - the attributes that are chosen;
    - the attributes that may still be added;
    - the sets that are not met;
    - for each chosen attribute, the sets that it alone meets.
    """
    met_by = _sets_met_by_each_attribute(sets)
    every_set = (1 << len(sets)) - 1
    stack: list[tuple[Subset, Subset, int, list[int]]] = [(NO_ATTRIBUTES, _ANY_ATTRIBUTE, every_set, [])]
    while stack:
        budget.check()
        chosen, allowed, unmet, met_alone = stack.pop()
        if not unmet:
            if len(met_alone) <= longest():
                yield chosen
            continue
        if len(met_alone) >= longest():
            continue

        first_unmet = (unmet & -unmet).bit_length() - 1
        options = sets[first_unmet] & allowed
        # A branch may use only the options that came before its own, so that no subset is reached twice.
        allowed &= ~options
        for place in members(options):
            attribute = 1 << place
            met = met_by[place]
            still_alone = [alone & ~met for alone in met_alone]
            if all(still_alone):
                still_alone.append(unmet & met)
                stack.append((chosen | attribute, allowed, unmet & ~met, still_alone))
            allowed |= attribute


def _sets_met_by_each_attribute(sets: list[Subset]) -> dict[int, int]:
    met_by: dict[int, int] = {}
    for number, attributes in enumerate(sets):
        for place in members(attributes):
            met_by[place] = met_by.get(place, 0) | (1 << number)
    return met_by
