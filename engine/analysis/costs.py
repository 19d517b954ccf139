"""Cost reducts: the sets of attributes with the least result cost and test cost.

`regrets` defines the costs, and the *excess* of a set: its result cost above that of all attributes. Two greedy
heuristics find a good set quickly. Branch and bound then starts from that set, and either beats it or proves it best.

The search puts the attributes in a fixed order. A node of its tree is a set of attributes, and each child adds one
that comes later in the order than all of the node's own. More attributes never raise the excess. So nothing below a
child has less excess than the child together with all later attributes, and nothing there has a lower test cost than
the child. A branch is cut when those two bounds together cannot beat the best set so far.

References
----------
X.-A. Ma and X. R. Zhao, *Cost-sensitive three-way class-specific attribute reduction*, International Journal of
Approximate Reasoning 105 (2019). docs/model.md says which formulas are a reconstruction.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from trisect.engine.analysis.budget import Budget, OutOfTime
from trisect.engine.analysis.packing import NO_ATTRIBUTES, Packed, Subset, dense, including, members, subset_of, without
from trisect.engine.analysis.regrets import Costs, CostValue
from trisect.engine.analysis.sample import Numbers

_TOKEN_PRICE = Fraction(1, 1000)
"""Added to every price, so that free attributes too can be ranked by their gain for their price."""
_CELLS_AT_ONCE = 1_000_000
"""Limits the size of the arrays in which a node's children are priced."""
_PARTS = 16
"""How many tasks a search is split into for an executor."""
_SPLIT_DEPTH = 3
"""The nodes with this many attributes are dealt out among the tasks. Every task visits those above."""
_HEAD_START = 0.3
"""The seconds for which a search runs in one piece before it is split."""


def by_addition(costs: Costs, budget: Budget) -> list[Subset]:
    """Keep adding the attribute that gains most for its price, until no excess is left.

    Returns every set on the way, from the empty one. If time runs out, the last is all attributes.
    """
    chosen = NO_ATTRIBUTES
    excess = costs.excess(chosen)
    steps = [chosen]
    while excess:
        if budget.spent():
            return [*steps, costs.rows.everything]
        chosen, excess = _add_best_buy(costs, chosen, excess)
        steps.append(chosen)
    return steps


def _add_best_buy(costs: Costs, chosen: Subset, excess: int) -> tuple[Subset, int]:
    """The set with one more attribute, and its excess. If none gains anything, as under XOR, the cheapest is added."""
    excess_with = {place: costs.excess(including(chosen, place)) for place in costs.rows.missing_from(chosen)}

    def merit(place: int) -> tuple[Fraction, Fraction]:
        gain = excess - excess_with[place]
        price = costs.tests[place] + _TOKEN_PRICE
        return gain / price, -price

    best = max(excess_with, key=merit)
    return including(chosen, best), excess_with[best]


def by_deletion(costs: Costs, subset: Subset, budget: Budget) -> Subset:
    """Drop attributes, the dearest first, until dropping any other would do harm or time runs out."""
    value = costs.value_of(subset)
    before_pass = None
    while subset != before_pass:
        before_pass = subset
        dearest_first = sorted(members(subset), key=lambda place: (costs.tests[place], place), reverse=True)
        for place in dearest_first:
            if budget.spent():
                return subset
            smaller = without(subset, place)
            value_of_smaller = costs.value_of(smaller)
            if value_of_smaller <= value:
                subset = smaller
                value = value_of_smaller
    return subset


def cheapest(costs: Costs, among: Subset, seed: Subset, ties: bool, budget: Budget) -> tuple[list[Subset], bool]:
    """Search by branch and bound for the set with the least value.

    Parameters
    ----------
    among
        The attributes that may be used.
    seed
        The set to beat. The better it is, the sooner branches are cut.
    ties
        Whether to keep the sets that tie, some of which may contain others. Otherwise only the shortest is kept.
    budget
        If it has an executor, the tree is searched in parts. A search that finishes has the same answer either way.

    Returns
    -------
    The best sets that were found, and whether the whole tree was searched in time.
    """
    tree = _SubsetTree(costs=costs, order=_strongest_first(costs, among, budget), ties=ties)
    to_beat = [_RankedSubset(value=costs.value_of(seed), size=seed.bit_count(), path=(), subset=seed)]
    if budget.executor:
        best, complete = _search_in_parts(tree, to_beat, budget)
    else:
        best, complete = _search_part(tree, to_beat, budget)

    winner = best[0]
    if not ties:
        return [winner.subset], complete
    return [ranked.subset for ranked in best if ranked.value == winner.value], complete


def _strongest_first(costs: Costs, among: Subset, budget: Budget) -> list[int]:
    """Order the attributes so that a branch which leaves out the early ones is soon cut.

    The order is built from its end, by taking out the weakest again and again. Any that time leaves go first.
    """
    weakest_first = []
    while among and not budget.spent():
        weakest = _weakest(costs, among)
        weakest_first.append(weakest)
        among = without(among, weakest)
    return [*members(among), *reversed(weakest_first)]


def _weakest(costs: Costs, among: Subset) -> int:
    """The attribute that is least missed. Among equals: the one with the narrowest codes, then the most lopsided."""

    def strength(place: int) -> tuple[int, int, int]:
        excess_without = costs.excess(without(among, place))
        rows_by_code = np.bincount(costs.rows.column(place))
        pairs_not_told_apart = int(rows_by_code @ rows_by_code)
        return excess_without, costs.rows.fields[place].width, -pairs_not_told_apart

    return min(members(among), key=strength)


@dataclass(frozen=True)
class _SubsetTree:
    """What is searched. It is sent to every task, and never changes."""

    costs: Costs
    order: list[int]
    """The places of the attributes. Within the search, an attribute goes by its index in this list."""
    ties: bool


class _RankedSubset(NamedTuple):
    """These sort as they are preferred: by value, by size, and then as a search in one piece would meet them."""

    value: CostValue
    size: int
    path: tuple[int, ...]
    subset: Subset


class _Branch(NamedTuple):
    """A node of the tree whose children are worth looking at."""

    path: tuple[int, ...]
    """The indexes of its attributes, ascending."""
    test: int
    rows: Numbers
    """Only the rows whose block still has some excess."""
    blocks: Numbers
    """The block of each of those rows."""


def _search_in_parts(
    tree: _SubsetTree, to_beat: list[_RankedSubset], budget: Budget
) -> tuple[list[_RankedSubset], bool]:
    # A moment here settles a small tree, and gives the parts of a large one a better bound to start from.
    head_start = Budget(min(_HEAD_START, budget.seconds))
    to_beat, complete = _search_part(tree, to_beat, head_start)
    if complete:
        return to_beat, True

    tasks = [(tree, to_beat, budget.portable(), part, _PARTS) for part in range(_PARTS)]
    best = []
    complete = True
    for best_of_part, part_complete in budget.spread(_search_part, tasks):
        best += best_of_part
        if not part_complete:
            complete = False
    return sorted(best), complete


def _search_part(
    tree: _SubsetTree, to_beat: list[_RankedSubset], budget: Budget, part: int = 0, parts: int = 1
) -> tuple[list[_RankedSubset], bool]:
    """The best sets in one part of the tree, and whether all of that part was searched."""
    search = _BranchAndBound(tree, to_beat, part, parts)
    try:
        search.run(budget)
    except OutOfTime:
        return search.best, False
    return search.best, True


class _BranchAndBound:
    """One depth-first walk through a part of the tree."""

    def __init__(self, tree: _SubsetTree, to_beat: list[_RankedSubset], part: int, parts: int) -> None:
        self.best = list(to_beat)  # A copy, since threads may be running the other parts.
        self._costs = tree.costs
        self._order = tree.order
        self._ties = tree.ties
        self._part = part
        self._parts = parts

        self._tests = [tree.costs.tests[place] for place in tree.order]
        self._cheapest_from = [min(self._tests[index:], default=0) for index in range(len(tree.order) + 1)]
        self._codes = _codes_in_order(tree.costs.rows, tree.order)
        self._joint_codes = _joint_codes(self._codes)
        # A block's number times this, plus a code, is a key for the blocks that the code splits it into.
        self._span = int(max(self._codes.max(initial=0), self._joint_codes.max(initial=0))) + 1

    def run(self, budget: Budget) -> None:
        """Leave the best sets in `best`. Raises `OutOfTime` when the budget is spent."""
        excess = self._costs.excess(NO_ATTRIBUTES)
        if self._may_win(excess, test=0, size=0):
            self._keep(excess, test=0, path=())

        rows = len(self._costs.rows)
        root = _Branch(path=(), test=0, rows=np.arange(rows), blocks=np.zeros(rows, np.int64))
        stack = [self._children(root)]
        while stack:
            budget.check()
            child = next(stack[-1], None)
            if child is None:
                stack.pop()
            else:
                stack.append(self._children(child))

    def _children(self, node: _Branch) -> Iterator[_Branch]:
        """Price each attribute that could be added, keep any new best, and yield the children worth going below."""
        first = node.path[-1] + 1 if node.path else 0
        size = len(node.path) + 1
        bounds = self._excesses(node, self._joint_codes, first, len(self._order))
        hopeful = [
            index
            for index, bound in enumerate(bounds, first)
            if self._may_win(bound, node.test + self._tests[index], size)
        ]
        if not hopeful:
            return

        excesses = self._excesses(node, self._codes, first, hopeful[-1] + 1)
        for index in hopeful:
            path = (*node.path, index)
            if size == _SPLIT_DEPTH and not self._is_in_this_part(path):
                continue
            test = node.test + self._tests[index]
            excess = excesses[index - first]
            if self._may_win(excess, test, size):
                self._keep(excess, test, path)

            bound = bounds[index - first]
            least_test_below = test + self._cheapest_from[index + 1]
            if excess > bound and self._may_win(bound, least_test_below, size + 1):
                keys = node.blocks * self._span + self._codes[index, node.rows]
                rows, blocks = self._costs.unsettled(node.rows, keys)
                yield _Branch(path, test, rows, blocks)

    def _excesses(self, node: _Branch, codes: Numbers, first: int, end: int) -> list[int]:
        """The excess that is left when the node's blocks are split by each of `codes[first:end]` on its own."""
        targets = self._costs.regrets.shape[1]
        at_once = max(1, _CELLS_AT_ONCE // (len(node.rows) * targets))
        excesses = []
        for start in range(first, end, at_once):
            stop = min(start + at_once, end)
            keys = node.blocks * self._span + codes[start:stop, node.rows]
            excesses += self._costs.excesses(keys, self._costs.profiles[node.rows])
        return excesses

    def _is_in_this_part(self, path: tuple[int, ...]) -> bool:
        """Neighbouring nodes are dealt to different parts, so that the parts take about as long as each other."""
        first, second, third = path
        return (5 * first + 3 * second + third) % self._parts == self._part

    def _may_win(self, excess: int, test: int, size: int) -> bool:
        """Whether a set with these costs and this many attributes would be kept."""
        best = self.best[0]
        value = self._costs.value(excess, test)
        if value != best.value:
            return value < best.value
        return self._ties or size < best.size

    def _keep(self, excess: int, test: int, path: tuple[int, ...]) -> None:
        subset = subset_of(self._order[index] for index in path)
        ranked = _RankedSubset(value=self._costs.value(excess, test), size=len(path), path=path, subset=subset)
        if self._ties and ranked.value == self.best[0].value:
            self.best.append(ranked)
        else:
            self.best = [ranked]


def _codes_in_order(rows: Packed, order: list[int]) -> Numbers:
    """The codes, by an attribute's index in the order and then by row."""
    codes = np.array([rows.column(place) for place in order], np.int32)
    return codes.reshape(len(order), len(rows))  # With no attributes, numpy could not tell the shape.


def _joint_codes(codes: Numbers) -> Numbers:
    """For each index, each row's block on the attribute there together with all later ones."""
    joint = codes.copy()
    for index in reversed(range(len(codes) - 1)):
        later = joint[index + 1].astype(np.int64)
        joint[index] = dense((later << 31) | codes[index])
    return joint
