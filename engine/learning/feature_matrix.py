"""The matrix of rows by features, kept as levels so that it need not be written out.

Each row has one level in each term, and each level has its features. So multiplying by the matrix takes one look-up
for each row and term, however many features there are.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trisect.engine.learning.levels import Floats, Indices, totals_by

_FEWEST_ROWS_TO_BUNDLE = 2000
_ROWS_FOR_EACH_CELL = 4


def spans(lengths: Iterable[int]) -> list[slice]:
    """Where parts of these lengths lie, if they are laid end to end."""
    return [slice(start, stop) for start, stop in pairwise(accumulate(lengths, initial=0))]


class Term(NamedTuple):
    """One part of the sum that gives a row's log odds: an attribute, or a pair of conditions."""

    levels: Indices
    """The level of each row."""
    level_count: int
    coding: Floats | None
    """The features of each level, as a matrix of levels by features. None means one indicator for each level."""

    @property
    def width(self) -> int:
        """How many features it has."""
        if self.coding is None:
            return self.level_count
        return int(self.coding.shape[1])

    def effects(self, coefficients: Floats) -> Floats:
        """What each level adds to the log odds."""
        if self.coding is None:
            return coefficients
        return self.coding @ coefficients

    def feature_sums(self, level_sums: Floats) -> Floats:
        """For each feature, the sum over the levels of the level's amount times the feature."""
        if self.coding is None:
            return level_sums
        return level_sums @ self.coding

    def square_sums(self, level_sums: Floats) -> Floats:
        """For each feature, the sum over the levels of the level's amount times the feature's square."""
        if self.coding is None:
            return level_sums
        return level_sums @ self.coding**2


class FeatureMatrix:
    """The features of some terms, side by side."""

    def __init__(self, terms: Sequence[Term], height: int) -> None:
        self.terms = list(terms)
        self.height = height
        self.width = sum(term.width for term in terms)
        self._spans = spans(term.width for term in terms)
        self._bundles = _bundles(terms, height)

    def effects(self, coefficients: Floats) -> list[Floats]:
        """For each term, what each of its levels adds to the log odds."""
        return [term.effects(coefficients[span]) for term, span in zip(self.terms, self._spans, strict=True)]

    def row_sums(self, effects: Sequence[Floats]) -> Floats:
        """For each row, the sum of the effects of its levels."""
        sums = np.zeros(self.height)
        for bundle in self._bundles:
            sums += bundle.row_sums(effects)
        return sums

    def times(self, coefficients: Floats) -> Floats:
        """For each row, the sum of its features times their coefficients."""
        return self.row_sums(self.effects(coefficients))

    def level_sums(self, amounts: Floats) -> list[Floats]:
        """Given an amount for each row, the total at each level of each term."""
        return [sums for bundle in self._bundles for sums in bundle.level_sums(amounts)]

    def feature_sums(self, level_sums: Sequence[Floats]) -> Floats:
        """For each feature, the sum over the rows of the row's amount times the feature."""
        return np.concatenate([np.zeros(0), *map(Term.feature_sums, self.terms, level_sums)])

    def square_sums(self, level_sums: Sequence[Floats]) -> Floats:
        """For each feature, the sum over the rows of the row's amount times the feature's square."""
        return np.concatenate([np.zeros(0), *map(Term.square_sums, self.terms, level_sums)])

    def total_variance(self, weights: Floats) -> float:
        """The sum of the variances of the features, over rows with these weights."""
        shares = self.level_sums(weights / weights.sum())
        return float(np.sum(self.square_sums(shares) - self.feature_sums(shares) ** 2))

    @cached_property
    def dense(self) -> NDArray[np.float32]:
        """The matrix written out. Single precision is twice as fast, and it only steers the steps of a fit."""
        matrix = np.zeros((self.height, self.width), dtype=np.float32)
        for term, span in zip(self.terms, self._spans, strict=True):
            if term.coding is None:
                matrix[np.arange(self.height), span.start + term.levels] = 1
            else:
                matrix[:, span] = term.coding.astype(np.float32).take(term.levels, axis=0)
        return matrix


class _Bundle:
    """Neighbouring terms that are looked up as one, with a *cell* for each combination of their levels.

    Passes over the rows take most of the time of a large fit. Three terms to a bundle make them a third as many.
    """

    def __init__(self, position: int, term: Term) -> None:
        self._first = position
        self._level_counts = [term.level_count]
        self._cells = term.levels
        self.cell_count = term.level_count

    def add(self, term: Term) -> None:
        self._level_counts.append(term.level_count)
        self._cells = term.levels * self.cell_count + self._cells
        self.cell_count *= term.level_count

    def row_sums(self, effects: Sequence[Floats]) -> Floats:
        cell_effects, *later = effects[self._first : self._first + len(self._level_counts)]
        for effect in later:
            cell_effects = np.add.outer(effect, cell_effects).ravel()
        return cell_effects.take(self._cells)

    def level_sums(self, amounts: Floats) -> list[Floats]:
        cell_sums = totals_by(self._cells, amounts, self.cell_count)
        last_first = []
        for level_count in reversed(self._level_counts[1:]):
            table = cell_sums.reshape(level_count, -1)
            last_first.append(table.sum(axis=1))
            cell_sums = table.sum(axis=0)
        return [cell_sums, *reversed(last_first)]


def _bundles(terms: Sequence[Term], height: int) -> list[_Bundle]:
    most_cells = 0
    if height >= _FEWEST_ROWS_TO_BUNDLE:
        most_cells = height // _ROWS_FOR_EACH_CELL
    bundles: list[_Bundle] = []
    for position, term in enumerate(terms):
        if bundles and bundles[-1].cell_count * term.level_count <= most_cells:
            bundles[-1].add(term)
        else:
            bundles.append(_Bundle(position, term))
    return bundles
