"""Ridge logistic regression by Newton's method, with a penalty that is set from the data.

It minimises the weighted log loss plus λ/2 times the sum of the squared coefficients. The intercept is free.

Between steps the penalty follows the evidence update of MacKay (1992), λ ← (Σγ + 1) / (Σw² + ¼). Σγ counts the
coefficients that the data determine: each eigenvalue e of the curvature adds e / (e + λ). Large coefficients on little
freedom weaken the penalty, and noise strengthens it. The 1 and the ¼ hold it at 4 when there is nothing to go on.
"""

from math import log
from typing import NamedTuple

import numpy as np

from trisect.engine.learning.curvature import Curvature, curvature_of
from trisect.engine.learning.features import FeatureMatrix
from trisect.engine.learning.levels import Flags, Floats

_FIRST_PENALTY = 4.0
_LEAST_PENALTY = 0.01
"""It keeps the coefficients modest even where an attribute separates the outcomes perfectly."""
_MOST_PENALTY_UPDATES = 20
_MOST_STEPS = 30
_MOST_HALVINGS = 12
_SETTLED = 0.05
"""A fit ends when a step moves no row's log odds by more than this, which is about one point."""
_STALE = 0.6
"""The curvature is kept until a row's log odds have moved this far. It is then still right within a factor of 2."""
_LEAST_VARIANCE = 1e-9


class Regression(NamedTuple):
    """A fit, or a step on the way to one."""

    intercept: float
    coefficients: Floats
    penalty: float
    log_odds: Floats
    """For each row, even one that has no weight."""

    def probabilities(self) -> Floats:
        """For each row, the probability that it is a member."""
        probabilities: Floats = (1 + np.tanh(self.log_odds / 2)) / 2
        return probabilities

    def variances(self) -> Floats:
        """For each row, p·(1 − p)."""
        probabilities = self.probabilities()
        return np.maximum(probabilities * (1 - probabilities), _LEAST_VARIANCE)

    def losses(self, is_member: Flags) -> Floats:
        """For each row, minus the logarithm of the probability given to its outcome."""
        # This is np.logaddexp(0, log_odds), but several times as fast.
        normaliser = np.maximum(self.log_odds, 0) + np.log1p(np.exp(-np.abs(self.log_odds)))
        losses: Floats = normaliser - self.log_odds * is_member
        return losses


def regress(matrix: FeatureMatrix, is_member: Flags, weights: Floats, start: Regression | None = None) -> Regression:
    """Fit the rows, among which both outcomes must have some weight.

    No step raises the penalised loss, so a fit that runs out of steps is still a usable one.

    Parameters
    ----------
    start : Regression, optional
        An earlier fit of the same rows to go on from. Features that have been added since start at 0.
    """
    if start is None:
        start = _base_rate(is_member, weights)
    added = np.zeros(matrix.width - len(start.coefficients))
    fit = start._replace(coefficients=np.concatenate([start.coefficients, added]))

    curvature = curvature_of(matrix, weights * fit.variances())
    curved_at = fit
    for _ in range(_MOST_STEPS):
        if _distance(fit, curved_at) > _STALE:
            curvature = curvature_of(matrix, weights * fit.variances())
            curved_at = fit
        before = fit
        fit = _newton_step(matrix, is_member, weights, fit, curvature)
        penalty = _evidence_penalty(fit, curvature)
        if _distance(fit, before) < _SETTLED and abs(log(penalty / fit.penalty)) < _SETTLED:
            break
        fit = fit._replace(penalty=penalty)
    return fit


def _base_rate(is_member: Flags, weights: Floats) -> Regression:
    intercept = log(weights[is_member].sum() / weights[~is_member].sum())
    return Regression(intercept, np.zeros(0), _FIRST_PENALTY, log_odds=np.full(len(weights), intercept))


def _distance(one: Regression, another: Regression) -> float:
    return float(np.abs(one.log_odds - another.log_odds).max())


def _newton_step(
    matrix: FeatureMatrix, is_member: Flags, weights: Floats, fit: Regression, curvature: Curvature
) -> Regression:
    """Take the Newton step, halved until it lowers the penalised loss. If none does, stay."""
    residuals = weights * (is_member - fit.probabilities())
    surplus = float(residuals.sum())
    slope = matrix.feature_sums(residuals) - surplus * curvature.means - fit.penalty * fit.coefficients
    step = curvature.solve(slope, fit.penalty)
    intercept_step = surplus / curvature.total - float(curvature.means @ step)
    moves = intercept_step + matrix.times(step)

    loss = _penalised_loss(fit, is_member, weights)
    for halvings in range(_MOST_HALVINGS):
        share = 0.5**halvings
        trial = Regression(
            intercept=fit.intercept + share * intercept_step,
            coefficients=fit.coefficients + share * step,
            penalty=fit.penalty,
            log_odds=fit.log_odds + share * moves,
        )
        if _penalised_loss(trial, is_member, weights) <= loss:
            return trial
    return fit


def _penalised_loss(fit: Regression, is_member: Flags, weights: Floats) -> float:
    return float(weights @ fit.losses(is_member) + fit.penalty / 2 * (fit.coefficients @ fit.coefficients))


def _evidence_penalty(fit: Regression, curvature: Curvature) -> float:
    """Repeat the evidence update until it settles, with the curvature foretelling how the coefficients would respond."""
    strengths = curvature.strengths
    pulls = curvature.along_axes(fit.coefficients) * (strengths + fit.penalty)
    penalty = fit.penalty
    for _ in range(_MOST_PENALTY_UPDATES):
        give = 1 / (strengths + penalty)
        coefficients = pulls * give
        determined = strengths @ give
        last = penalty
        penalty = max(float((determined + 1) / (coefficients @ coefficients + 1 / _FIRST_PENALTY)), _LEAST_PENALTY)
        if abs(penalty - last) < last / 100:
            break
    return penalty
