"""The search for pairs: conditions on two attributes that together say something that they do not say apart.

Two conditions divide the rows into four cells. In each cell, the sum of the residuals over the sum of their variances
estimates how far the log odds are off. Points for single attributes can mend any pattern in these four errors but
one, the *contrast*: both + neither − only the first − only the second. A pair's score is its squared contrast over
the contrast's variance. It must pass 2·ln(candidates), which is about the best score that chance would give.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import log
from typing import NamedTuple

import numpy as np

from trisect.engine.learning.feature_matrix import spans
from trisect.engine.learning.levels import FEWEST_TO_NAME, DistinctRows, Flags, Floats, Indices, Levels, totals_by
from trisect.engine.learning.regression import Regression
from trisect.events.conditions import Range

_MOST_CLAUSES = 500
_MOST_CLAUSES_OF_A_KIND = 16
"""The most values, or cuts, of one attribute that are tried."""
_MOST_TABULATED = 2_500_000
"""A bound on the rows times the pairs of attributes."""
_MOST_ATTRIBUTES = 64
_LEAST_SCORE = 4.0
"""Two standard errors. It matters only where there are very few candidates."""
_CELL_PENALTY = 1.0
"""Added to each cell's variances, so that one surprise among near certainties does not make a pair."""


class Clause(NamedTuple):
    """A condition on one attribute: that it has a value, or is on one side of a cut, or else that it is missing."""

    attribute: int
    holds: Flags
    """For each of the attribute's levels."""
    value: str | None = None
    at_least: Fraction | None = None
    below: Fraction | None = None
    opposite: "Clause | None" = None
    """The condition that holds exactly when this one does not, if a card can state it."""

    def test(self) -> Range | str | None:
        """The condition as a card states it."""
        if self.at_least is not None:
            return Range.model_construct(at_least=self.at_least)
        if self.below is not None:
            return Range.model_construct(below=self.below)
        return self.value

    def wordings(self) -> list["Clause"]:
        """The conditions that divide the rows as this one does."""
        if self.opposite is None:
            return [self]
        return [self, self.opposite]


class ClausePair(NamedTuple):
    """Conditions on two attributes, and the rows in which both hold."""

    first: Clause
    second: Clause
    holds: Flags


class PairSearch:
    """Finds pairs, round after round, and never the same one twice.

    `influence` says how much each attribute matters alone. If there are too many to try, those that matter most are.
    """

    def __init__(self, rows: DistinctRows, influence: Sequence[float]) -> None:
        self._rows = rows
        clauses_of = _clauses_to_try(rows, influence)
        self._clauses = [clause for clauses in clauses_of for clause in clauses]
        self._attributes = np.array([clause.attribute for clause in self._clauses], dtype=np.intp)
        self._tabulator = _Tabulator(rows, clauses_of)

        # A candidate is two clauses of different attributes, with enough precedents in each of its four cells.
        self._firsts, self._seconds = np.nonzero(np.less.outer(self._attributes, self._attributes))
        self._keep(np.minimum.reduce(self._cells(rows.sizes)) >= FEWEST_TO_NAME)
        self._threshold = max(2 * log(max(len(self._firsts), 1)), _LEAST_SCORE)

    def best(self, fit: Regression, weights: Floats, most: int) -> list[ClausePair]:
        """The pairs with the best scores that pass, with at most one for any two attributes."""
        residuals = weights * (self._rows.is_member - fit.probabilities())
        scores = self._scores(residuals, weights * fit.variances())
        first_attributes = self._attributes[self._firsts]
        second_attributes = self._attributes[self._seconds]
        unused = np.ones(len(scores), dtype=np.bool_)
        pairs: list[ClausePair] = []
        while len(pairs) < most and scores.max(initial=0) > self._threshold:
            winner = scores.argmax()
            first = self._clauses[self._firsts[winner]]
            second = self._clauses[self._seconds[winner]]
            pairs.append(self._rarest_wording(first, second))
            unused[winner] = False
            scores[(first_attributes == first.attribute) & (second_attributes == second.attribute)] = 0
        self._keep(unused)
        return pairs

    def _scores(self, residuals: Floats, variances: Floats) -> Floats:
        cell_variances = [1 / (cell + _CELL_PENALTY) for cell in self._cells(variances)]
        errors = [cell * variance for cell, variance in zip(self._cells(residuals), cell_variances, strict=True)]
        both, only_first, only_second, neither = errors
        contrasts = both + neither - only_first - only_second
        scores: Floats = contrasts**2 / sum(cell_variances)
        return scores

    def _cells(self, amounts: Floats) -> list[Floats]:
        """For each candidate, the total where both conditions hold, only the first, only the second, and neither."""
        together = self._tabulator.totals(amounts)
        alone = together.diagonal()
        both = together[self._firsts, self._seconds]
        only_first = alone[self._firsts] - both
        only_second = alone[self._seconds] - both
        neither = amounts.sum() - both - only_first - only_second
        return [both, only_first, only_second, neither]

    def _keep(self, candidates: Flags) -> None:
        self._firsts = self._firsts[candidates]
        self._seconds = self._seconds[candidates]

    def _rarest_wording(self, first: Clause, second: Clause) -> ClausePair:
        """Any of the four cells could carry the points. The smallest makes the pair an exception to the main points."""
        wordings = [
            ClausePair(one, another, self._where(one) & self._where(another))
            for one in first.wordings()
            for another in second.wordings()
        ]
        return min(wordings, key=lambda pair: float(self._rows.sizes @ pair.holds))

    def _where(self, clause: Clause) -> Flags:
        return clause.holds[self._rows.levels[clause.attribute]]


class _Classes(NamedTuple):
    """An attribute's levels, with those merged that no clause tells apart. Thousands of values make few classes."""

    of_rows: Indices
    truth: Floats
    """A matrix of classes by clauses, with 1 where the clause holds."""


class _Tabulator:
    """Totals an amount over the rows in which two clauses hold, from a cross-tabulation of every two attributes."""

    def __init__(self, rows: DistinctRows, clauses_of: Sequence[Sequence[Clause]]) -> None:
        self._classes = [_classes(rows, clauses) for clauses in clauses_of]
        class_spans = spans(classes.truth.shape[0] for classes in self._classes)
        self._clause_spans = spans(map(len, clauses_of))

        # The classes of all the attributes are numbered in one sequence, and so are the clauses.
        class_count = sum(len(classes.truth) for classes in self._classes)
        self._truth = np.zeros((class_count, sum(map(len, clauses_of))))
        numbered = np.empty((len(clauses_of), len(rows.sizes)), dtype=np.intp)
        for index, classes in enumerate(self._classes):
            self._truth[class_spans[index], self._clause_spans[index]] = classes.truth
            numbered[index] = class_spans[index].start + classes.of_rows

        # Each attribute has one table: its own classes by those of itself and of all the later attributes.
        self._cells = [classes.of_rows * class_count + numbered[index:] for index, classes in enumerate(self._classes)]

    def totals(self, amounts: Floats) -> Floats:
        """A matrix of clauses by clauses, which is filled on and above its diagonal."""
        class_count, clause_count = self._truth.shape
        totals = np.zeros((clause_count, clause_count))
        repeated = np.tile(amounts, len(self._classes))
        for classes, cells, span in zip(self._classes, self._cells, self._clause_spans, strict=True):
            table = totals_by(cells.ravel(), repeated[: cells.size], len(classes.truth) * class_count)
            totals[span] = classes.truth.T @ table.reshape(-1, class_count) @ self._truth
        return totals


def _classes(rows: DistinctRows, clauses: Sequence[Clause]) -> _Classes:
    truth = np.array([clause.holds for clause in clauses]).T
    signatures = truth @ 2 ** np.arange(len(clauses), dtype=np.int64)
    _, examples, class_of_level = np.unique(signatures, return_index=True, return_inverse=True)
    levels = rows.levels[clauses[0].attribute]
    return _Classes(of_rows=class_of_level[levels], truth=truth[examples].astype(np.float64))


def _clauses_to_try(rows: DistinctRows, influence: Sequence[float]) -> list[list[Clause]]:
    """The clauses of each attribute that is tried, in the order of the attributes."""
    chosen: dict[int, list[Clause]] = {}
    clause_count = 0
    for index in sorted(range(len(influence)), key=lambda index: -influence[index]):
        tabulated = len(rows.sizes) * len(chosen) * (len(chosen) + 1) // 2
        if len(chosen) >= _MOST_ATTRIBUTES or clause_count >= _MOST_CLAUSES or tabulated > _MOST_TABULATED:
            break
        clauses = _clauses(index, rows.attributes[index])
        if clauses:
            chosen[index] = clauses
            clause_count += len(clauses)
    return [chosen[index] for index in sorted(chosen)]


def _clauses(index: int, attribute: Levels) -> list[Clause]:
    """The conditions that a card can state about an attribute. Of two opposites, only one is listed."""
    levels = np.arange(len(attribute.sizes))
    if len(levels) == 1:
        return []
    clauses = []

    commonest = np.argsort(-attribute.sizes[: len(attribute.values)], kind="stable")
    for level in commonest[:_MOST_CLAUSES_OF_A_KIND]:
        clauses.append(Clause(index, levels == level, value=attribute.values[level]))
    if attribute.missing is not None:
        clauses.append(Clause(index, levels == attribute.missing))
    if len(levels) == len(clauses) == 2:
        return [clauses[0]._replace(opposite=clauses[1])]

    stride = len(attribute.cuts) // (_MOST_CLAUSES_OF_A_KIND + 1) + 1
    for level in range(stride, len(attribute.cuts) + 1, stride):
        cut = attribute.cuts[level - 1]
        below = Clause(index, levels < level, below=cut)
        at_least = Clause(index, (levels >= level) & (levels < attribute.known), at_least=cut)
        if attribute.missing is None:
            clauses.append(at_least._replace(opposite=below))
        else:
            clauses += [at_least, below]
    return clauses
