"""What a set of attributes costs, in the form that the search for cost reducts needs.

The *test cost* is the price of finding out the attributes for every case. The *result cost* is what is lost by taking
the best single action for each block that they make. It is least on all attributes. Fewer attributes merge some of
those finest blocks, which must then share an action.

A finest block's *regret* for an action is what it loses under that action beyond what it loses under its best one.
The *excess* of a set of attributes is its result cost above the least: in each merged block, add up the regrets for
each action and take the smallest sum.

Losses and prices are scaled to whole numbers, so every comparison is exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from math import lcm

import numpy as np

from trisect.engine.analysis.packing import Packed, Subset, dense, members, starts
from trisect.engine.analysis.sample import Numbers
from trisect.events.panel import Losses

CostValue = tuple[int, int]
"""What a search minimises: the first number, and among equals the second."""

_SAFE_SUM = 2**62
"""Sums that might reach this are done in Python's integers, which cannot overflow."""


@dataclass(frozen=True)
class Costs:
    """The costs of any set of attributes on some evidence. Whole numbers are in parts of 1 / `unit`."""

    rows: Packed
    """One for each block on all attributes."""
    profiles: Numbers
    """Each row's profile. Rows with the same count of each outcome share one, since they have the same regrets."""
    regrets: Numbers
    """Indexed by action, target and profile."""
    tests: list[int]
    """The test cost of each attribute."""
    least: int
    """The result cost on all attributes."""
    unit: int
    preserve: bool
    """Whether the excess is minimised before the test cost. Otherwise their sum is."""

    @classmethod
    def of(
        cls, rows: Packed, counts: Numbers, losses: dict[int, Losses], prices: Sequence[Fraction], preserve: bool
    ) -> "Costs":
        """Scale the losses and prices, and work out the regrets.

        `counts` has each row's count of each outcome, `losses` are keyed by the place of their target, and `prices`
        are what each attribute costs for one case.
        """
        matrices = [target_losses.matrix() for target_losses in losses.values()]
        unit = lcm(*(amount.denominator for amount in chain(prices, *matrices)))
        cases = int(counts.sum())
        greatest_sum = sum(map(max, matrices)) * unit * cases
        integer = np.int64 if greatest_sum < _SAFE_SUM else object
        scaled_matrices = np.array([_scaled(matrix, unit) for matrix in matrices], integer)

        profile_counts, profiles = np.unique(counts, axis=0, return_inverse=True)
        lost = _lost_by_action(profile_counts, list(losses), scaled_matrices)
        lost_at_best = lost.min(axis=0)
        return cls(
            rows=rows,
            profiles=profiles.ravel(),
            regrets=lost - lost_at_best,
            tests=[price * cases for price in _scaled(prices, unit)],
            least=int(lost_at_best.sum(axis=0)[profiles].sum()),
            unit=unit,
            preserve=preserve,
        )

    def result_cost(self, subset: Subset) -> Fraction:
        """The result cost of a subset, in the units that the losses were given in."""
        return Fraction(self.least + self.excess(subset), self.unit)

    def test(self, subset: Subset) -> int:
        """The test cost of a subset."""
        return sum(self.tests[place] for place in members(subset))

    def excess(self, subset: Subset) -> int:
        """How far a subset's result cost is above the least."""
        keys = dense(self.rows.keys(subset))
        (excess,) = self.excesses(keys[np.newaxis], self.profiles)
        return excess

    def excesses(self, keys: Numbers, profiles: Numbers) -> list[int]:
        """The excess of several ways to group the same rows, which have these profiles.

        `keys` is indexed by grouping, then by row. All groupings are laid end to end and summed together, because
        on small arrays a call to numpy takes longer than its arithmetic.
        """
        groupings, rows = keys.shape
        if not rows:
            return [0] * groupings

        # Each profile rides in the low bits of its key, so one plain sort puts both in order.
        profile_bits = self.regrets.shape[2].bit_length()
        ordered = (keys << profile_bits) | profiles
        ordered.sort(axis=1)
        ordered_keys = ordered >> profile_bits
        ordered_profiles = ordered.ravel() & ((1 << profile_bits) - 1)

        begins_block = np.ones(keys.shape, bool)
        np.not_equal(ordered_keys[:, 1:], ordered_keys[:, :-1], out=begins_block[:, 1:])
        block_starts = np.flatnonzero(begins_block)
        excess_by_block = self._least_regrets(ordered_profiles, block_starts).sum(axis=0)

        first_blocks = np.searchsorted(block_starts, np.arange(groupings) * rows)
        excesses: list[int] = np.add.reduceat(excess_by_block, first_blocks).tolist()
        return excesses

    def unsettled(self, rows: Numbers, keys: Numbers) -> tuple[Numbers, Numbers]:
        """Group these rows by their keys. Return the rows whose block has some excess, and the block of each.

        The other rows cannot matter again: no way of splitting a block without excess gives it any.
        """
        order = keys.argsort()
        rows = rows[order]
        block_starts = starts(keys[order])
        regrets = self._least_regrets(self.profiles[rows], block_starts)
        has_excess = np.asarray(regrets.any(axis=0))
        block_sizes = np.diff(block_starts, append=len(rows))
        block_of_row = np.repeat(np.arange(len(block_starts)), block_sizes)
        kept = has_excess[block_of_row]
        return rows[kept], block_of_row[kept]

    def _least_regrets(self, profiles: Numbers, block_starts: Numbers) -> Numbers:
        """The regret of the best shared action, by target and block, for rows that are sorted by block."""
        regrets = self.regrets.take(profiles, axis=2)
        least: Numbers = np.add.reduceat(regrets, block_starts, axis=2).min(axis=0)
        return least

    def value(self, excess: int, test: int) -> CostValue:
        """What is minimised, given an excess and a test cost."""
        if self.preserve:
            return excess, test
        return 0, excess + test

    def value_of(self, subset: Subset) -> CostValue:
        """What is minimised, for a subset."""
        return self.value(self.excess(subset), self.test(subset))


def _scaled(amounts: Sequence[Fraction], unit: int) -> list[int]:
    return [int(amount * unit) for amount in amounts]


def _lost_by_action(counts: Numbers, targets: list[int], matrices: Numbers) -> Numbers:
    """What blocks with these counts lose, by action, target and block. `matrices` has each target's six losses."""
    inside = counts[:, targets].T.astype(matrices.dtype)
    outside = counts.sum(axis=1).astype(matrices.dtype) - inside
    pp, bp, np_, nn, bn, pn = matrices.T[:, :, np.newaxis]
    accepting = pp * inside + pn * outside
    deferring = bp * inside + bn * outside
    rejecting = np_ * inside + nn * outside
    return np.array([accepting, deferring, rejecting])
