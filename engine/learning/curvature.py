"""The second derivatives that a Newton step needs, in two forms: exact, and one for thousands of features.

Both describe H = Xᵀ·diag(variances)·X, where X is the feature matrix with each feature centred. Centring takes the
intercept out of the equations, so every coefficient that is left has the same penalty.
"""

from abc import ABC, abstractmethod

import numpy as np

from trisect.engine.learning.feature_matrix import FeatureMatrix
from trisect.engine.learning.levels import Floats

_MOST_EXACT_FEATURES = 300
_MOST_EXACT_PRODUCTS = 2 * 10**8
_MOST_CONJUGATE_STEPS = 25
_RESIDUAL_SHARE = 0.1
"""Conjugate gradients stop at this share of the first residual. The next Newton step makes up the rest."""


class Curvature(ABC):
    """How sharply the loss bends around one fit."""

    strengths: Floats
    """The eigenvalues of H: how firmly the data hold the coefficients along each of its axes."""

    def __init__(self, matrix: FeatureMatrix, variances: Floats) -> None:
        self.total = float(variances.sum())
        self._level_sums = matrix.level_sums(variances)
        self.means = matrix.feature_sums(self._level_sums) / self.total

    @abstractmethod
    def along_axes(self, coefficients: Floats) -> Floats:
        """The coefficients along the axes that `strengths` refers to."""

    @abstractmethod
    def solve(self, slope: Floats, penalty: float) -> Floats:
        """The step for which (H + penalty·I)·step = slope."""


class ExactCurvature(Curvature):
    """H is written out and diagonalised once. After that any penalty costs next to nothing, even if H is singular."""

    def __init__(self, matrix: FeatureMatrix, variances: Floats) -> None:
        super().__init__(matrix, variances)
        scaled = matrix.dense * np.sqrt(variances).astype(np.float32)[:, np.newaxis]
        hessian = scaled.T @ scaled - self.total * np.outer(self.means, self.means)
        eigenvalues, self._axes = np.linalg.eigh(hessian)
        self.strengths = np.maximum(eigenvalues, 0)

    def along_axes(self, coefficients: Floats) -> Floats:
        rotated: Floats = coefficients @ self._axes
        return rotated

    def solve(self, slope: Floats, penalty: float) -> Floats:
        step: Floats = self._axes @ (self.along_axes(slope) / (self.strengths + penalty))
        return step


class WideCurvature(Curvature):
    """H is never written out. Steps are found by conjugate gradients, and its diagonal stands in for its eigenvalues.

    Where attributes are correlated the diagonal overstates how much the data determine, which errs towards a stronger
    penalty.
    """

    def __init__(self, matrix: FeatureMatrix, variances: Floats) -> None:
        super().__init__(matrix, variances)
        self._matrix = matrix
        self._variances = variances
        diagonal = matrix.square_sums(self._level_sums) - self.total * self.means**2
        self.strengths = np.maximum(diagonal, 0)

    def along_axes(self, coefficients: Floats) -> Floats:
        return coefficients

    def solve(self, slope: Floats, penalty: float) -> Floats:
        diagonal = self.strengths + penalty
        step = np.zeros_like(slope)
        residual = slope
        direction = residual / diagonal
        error = residual @ direction
        small_enough = error * _RESIDUAL_SHARE**2 + 1e-12
        for _ in range(_MOST_CONJUGATE_STEPS):
            if error <= small_enough:
                break
            bent = self._times(direction) + penalty * direction
            length = error / (direction @ bent)
            step += length * direction
            residual = residual - length * bent
            last_error = error
            guess = residual / diagonal
            error = residual @ guess
            direction = guess + error / last_error * direction
        return step

    def _times(self, direction: Floats) -> Floats:
        moves = self._matrix.times(direction) - self.means @ direction
        return self._matrix.feature_sums(self._matrix.level_sums(self._variances * moves))


def curvature_of(matrix: FeatureMatrix, variances: Floats) -> Curvature:
    """The exact curvature where that is affordable. The choice depends on sizes alone, never on a clock."""
    if matrix.width <= _MOST_EXACT_FEATURES and matrix.height * matrix.width**2 <= _MOST_EXACT_PRODUCTS:
        return ExactCurvature(matrix, variances)
    return WideCurvature(matrix, variances)
