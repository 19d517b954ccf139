"""Minimum-cost reducts. Losses and costs are scaled to whole numbers, so every comparison is exact."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from fractions import Fraction
from math import lcm
from typing import NamedTuple

import numpy as np

from trisect.engine.analysis.budget import Budget, OutOfTime
from trisect.engine.analysis.packing import Packed, Subset, dense, members, starts
from trisect.engine.analysis.sample import Numbers
from trisect.events.panel import Losses

_CELLS = 1_000_000
_SPLIT_DEPTH = 3
_PARTS = 16
_HEAD_START = 0.3
_Node = tuple[Numbers, Numbers, int, tuple[int, ...], Subset]


@dataclass(frozen=True)
class Costs:
    """The result cost of a subset is `least` plus its excess: what is lost by taking one action for merged blocks."""

    rows: Packed
    profiles: Numbers
    """Which of the `regrets` each row has."""
    regrets: Numbers
    """By action, target and profile: what a block loses beyond its best action."""
    tests: list[int]
    least: int
    unit: int
    preserve: bool

    @classmethod
    def of(
        cls, rows: Packed, counts: Numbers, losses: dict[int, Losses], costs: Sequence[Fraction], preserve: bool
    ) -> "Costs":
        matrices, total = [each.matrix() for each in losses.values()], int(counts.sum())
        unit = lcm(*(each.denominator for each in (*costs, *(loss for matrix in matrices for loss in matrix))))
        different, profiles = np.unique(counts, axis=0, return_inverse=True)
        kind = np.int64 if sum(map(max, matrices)) * unit * total < 2**62 else object
        k = different[:, list(losses)].T.astype(kind)
        others = different.sum(axis=1).astype(kind) - k
        scaled = np.array([[int(loss * unit) for loss in matrix] for matrix in matrices], kind)[:, :, None]
        lost = np.array([scaled[:, action] * k + scaled[:, 5 - action] * others for action in range(3)])
        least = int(lost.min(axis=0).sum(axis=0)[profiles].sum())
        tests = [int(cost * unit) * total for cost in costs]
        return cls(rows, profiles.ravel(), lost - lost.min(axis=0), tests, least, unit, preserve)

    def test(self, subset: Subset) -> int:
        return sum(self.tests[place] for place in members(subset))

    def excess(self, subset: Subset) -> int:
        return self.excesses(dense(self.rows.keys(subset))[None], self.profiles)[0]

    def excesses(self, keys: Numbers, profiles: Numbers) -> list[int]:
        """For each row of keys, which group the same blocks in several ways."""
        if not (width := keys.shape[1]):
            return [0] * len(keys)
        bits = self.regrets.shape[2].bit_length()
        ordered = (keys << bits) | profiles
        ordered.sort(axis=1)
        groups, flat = ordered >> bits, ordered.ravel() & ((1 << bits) - 1)
        fresh = np.ones(keys.shape, bool)
        np.not_equal(groups[:, 1:], groups[:, :-1], out=fresh[:, 1:])
        first = np.flatnonzero(fresh)
        lost = np.add.reduceat(self.regrets.take(flat, axis=2), first, axis=2).min(axis=0).sum(axis=0)
        found: list[int] = np.add.reduceat(lost, np.searchsorted(first, np.arange(len(keys)) * width)).tolist()
        return found

    def value(self, excess: int, test: int) -> tuple[int, int]:
        """What is minimised."""
        return (excess, test) if self.preserve else (0, excess + test)

    def worth(self, subset: Subset) -> tuple[int, int]:
        return self.value(self.excess(subset), self.test(subset))


def by_addition(costs: Costs, budget: Budget) -> list[Subset]:
    """Add the most gain for its price until no excess is left. With no gain, as under XOR, add the cheapest."""
    path, excess = [0], costs.excess(0)
    while excess:
        if budget.spent():
            return [*path, costs.rows.everything]
        after = {place: costs.excess(path[-1] | 1 << place) for place in members(costs.rows.everything ^ path[-1])}
        price = {place: costs.tests[place] + Fraction(1, 1000) for place in after}
        best = max(after, key=lambda place: ((excess - after[place]) / price[place], -price[place]))
        path, excess = [*path, path[-1] | 1 << best], after[best]
    return path


def by_deletion(costs: Costs, subset: Subset, budget: Budget) -> Subset:
    """Drop attributes, the dearest first, for as long as that does no harm."""
    worth, earlier = costs.worth(subset), None
    while subset != earlier:
        earlier = subset
        for place in sorted(members(subset), key=lambda place: (-costs.tests[place], -place)):
            if not budget.spent() and (without := costs.worth(subset ^ 1 << place)) <= worth:
                subset, worth = subset ^ 1 << place, without
    return subset


class Found(NamedTuple):
    """Ordered as they are preferred: by value, by size, and then as one search would meet them."""

    value: tuple[int, int]
    size: int
    path: tuple[int, ...]
    subset: Subset


class Search:
    """Branch and bound. Below a node, nothing has less excess than all the attributes that are still open."""

    def __init__(self, costs: Costs, among: Subset, seed: Subset, every: bool, budget: Budget) -> None:
        self._costs, self._every = costs, every
        self._order = self._strongest_first(among, budget)
        self._tests = [costs.tests[place] for place in self._order]
        self._cheapest = [min(self._tests[start:], default=0) for start in range(len(self._order) + 1)]
        self._found = [Found(costs.worth(seed), seed.bit_count(), (), seed)]

    def _strongest_first(self, among: Subset, budget: Budget) -> list[int]:
        """The weakest is the one least missed among those left. Leaving strong ones out then soon ends a branch."""
        order: list[int] = []
        with suppress(OutOfTime):
            while among:
                budget.check()
                without = {place: self._costs.excess(among ^ 1 << place) for place in members(among)}
                order.append(min(without, key=lambda p: (without[p], self._costs.rows.fields[p][2], self._balance(p))))
                among ^= 1 << order[-1]
        return [*members(among), *reversed(order)]

    def _balance(self, place: int) -> int:
        counts = np.bincount(self._costs.rows.column(place))
        return -int(counts @ counts)

    def run(self, budget: Budget) -> tuple[list[Found], bool]:
        """The best, and whether the whole tree was searched."""
        if not budget.executor:
            return self._part_of(0, 1, self._found, budget)
        # A moment here settles a small tree, and gives the parts of a large one a better bound to start from.
        found, complete = self._part_of(0, 1, self._found, Budget(min(_HEAD_START, budget.seconds)))
        if complete:
            return found, True
        parts = budget.spread(self._part_of, [(part, _PARTS, found, budget.portable()) for part in range(_PARTS)])
        return sorted(each for found, _ in parts for each in found), all(complete for _, complete in parts)

    def _part_of(self, part: int, parts: int, best: list[Found], budget: Budget) -> tuple[list[Found], bool]:
        search = copy(self)  # Threads may be running the other parts.
        search._found = list(best)
        return search._searched(part, parts, budget)

    def _searched(self, part: int, parts: int, budget: Budget) -> tuple[list[Found], bool]:
        rows, order, self._part = self._costs.rows, self._order, (part, parts)
        self._columns = np.array([rows.column(place) for place in order], np.int32).reshape(len(order), len(rows))
        self._open = self._columns.copy()  # The blocks that all attributes from each on make together.
        for index in reversed(range(len(order) - 1)):
            self._open[index] = dense(self._open[index + 1].astype(np.int64) << 31 | self._columns[index])
        self._span = int(max(self._columns.max(initial=0), self._open.max(initial=0))) + 1
        self._consider(self._costs.excess(0), 0, (), 0)
        stack = [self._children(np.arange(len(rows)), np.zeros(len(rows), np.int64), 0, (), 0)]
        try:
            while stack:
                budget.check()
                stack.append(self._children(*child)) if (child := next(stack[-1], None)) else stack.pop()
        except OutOfTime:
            return self._found, False
        return self._found, True

    def _may_win(self, excess: int, test: int, size: int) -> bool:
        best, value = self._found[0], self._costs.value(excess, test)
        return value <= best.value if self._every else (value, size) < best[:2]

    def _consider(self, excess: int, test: int, path: tuple[int, ...], subset: Subset) -> None:
        if self._may_win(excess, test, len(path)):
            found = Found(self._costs.value(excess, test), len(path), path, subset)
            if self._every and found.value == self._found[0].value:
                self._found.append(found)
            else:
                self._found = [found]

    def _excesses(self, table: Numbers, indexes: range, rows: Numbers, groups: Numbers) -> list[int]:
        found, at_once = [], max(1, _CELLS // (len(rows) * self._costs.regrets.shape[1]))
        for start in range(indexes.start, indexes.stop, at_once):
            keys = groups * self._span + table[start : min(start + at_once, indexes.stop), rows]
            found += self._costs.excesses(keys, self._costs.profiles[rows])
        return found

    def _children(
        self, rows: Numbers, groups: Numbers, test: int, path: tuple[int, ...], subset: Subset
    ) -> Iterator[_Node]:
        """Weigh each attribute that could be added, and give the nodes that are worth going below."""
        start, size = path[-1] + 1 if path else 0, len(path) + 1
        bounds = self._excesses(self._open, range(start, len(self._order)), rows, groups)
        hopeful = [i for i, bound in enumerate(bounds, start) if self._may_win(bound, test + self._tests[i], size)]
        excesses = self._excesses(self._columns, range(start, hopeful[-1] + 1), rows, groups) if hopeful else []
        for index in hopeful:
            node = test + self._tests[index], (*path, index), subset | 1 << self._order[index]
            if size == _SPLIT_DEPTH and (path[0] * 5 + path[1] * 3 + index) % self._part[1] != self._part[0]:
                continue
            excess, bound = excesses[index - start], bounds[index - start]
            self._consider(excess, *node)
            if excess > bound and self._may_win(bound, node[0] + self._cheapest[index + 1], size + 1):
                yield (*self._unsettled(rows, groups * self._span + self._columns[index, rows]), *node)

    def _unsettled(self, rows: Numbers, keys: Numbers) -> tuple[Numbers, Numbers]:
        """The rows whose blocks have some excess, and those blocks' numbers. The rest cannot matter again."""
        order = keys.argsort()
        rows, first = rows[order], starts(keys[order])
        regrets = self._costs.regrets.take(self._costs.profiles[rows], axis=2)
        open_ = np.add.reduceat(regrets, first, axis=2).min(axis=0).any(axis=0)
        groups = np.repeat(np.arange(len(first)), np.diff(first, append=len(rows)))
        kept = open_[groups]
        return rows[kept], groups[kept]
