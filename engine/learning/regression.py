"""Ridge logistic regression by Newton's method, with a penalty that is set from the data.

It minimises the weighted log loss plus λ/2 times the sum of the squared coefficients. The intercept is free.

Between steps the penalty follows MacKay's evidence update, λ ← (Σγ + 1) / (Σw² + 1/λ₀). Σγ counts the coefficients
that the data determine: each eigenvalue e of the curvature adds e / (e + λ). Large coefficients on little freedom
weaken the penalty, and noise strengthens it.

λ₀ is the penalty when there is nothing to go on. It is the total variance of the features, but at least 4. That expects
all the attributes together to move the log odds by about 1, however many there are. A fixed λ₀ would expect a hundred
attributes to say ten times as much as ten, and would find some of it in noise.
"""

from math import log, sqrt
from typing import NamedTuple

import numpy as np

from trisect.engine.learning.curvature import Curvature, curvature_of
from trisect.engine.learning.feature_matrix import FeatureMatrix
from trisect.engine.learning.levels import Flags, Floats

_LEAST_PRIOR_PENALTY = 4.0
_LEAST_PENALTY = 0.01
"""It keeps the coefficients modest even where an attribute separates the outcomes perfectly."""
_MOST_PENALTY_UPDATES = 20
_MOST_STEPS = 30
_MOST_HALVINGS = 12
_SETTLED = 0.05
"""A fit ends when a step moves no row's log odds by more than this, about one point, and the penalty is steady."""
_ROUGHLY_SETTLED = 0.1
"""A rough fit ends when the root mean square of the moves is less than this."""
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


def regress(
    matrix: FeatureMatrix, is_member: Flags, weights: Floats, start: Regression | None = None, *, rough: bool = False
) -> Regression:
    """Fit the rows, among which both outcomes must have some weight.

    No step raises the penalised loss, so a fit that runs out of steps is still a usable one.

    Parameters
    ----------
    start : Regression, optional
        An earlier fit of the same rows to go on from. Features that have been added since start at 0.
    rough : bool
        Stop when the typical row has settled, and not every row. That is enough to choose a half-life or a pair.
    """
    prior_penalty = max(matrix.total_variance(weights), _LEAST_PRIOR_PENALTY)
    if start is None:
        start = _base_rate(is_member, weights, prior_penalty)
    added = np.zeros(matrix.width - len(start.coefficients))
    fit = start._replace(coefficients=np.concatenate([start.coefficients, added]))

    curvature = curvature_of(matrix, weights * fit.variances())
    curved_at = fit
    for _ in range(_MOST_STEPS):
        if _largest_move(curved_at, fit) > _STALE:
            curvature = curvature_of(matrix, weights * fit.variances())
            curved_at = fit
        before = fit
        fit = _newton_step(matrix, is_member, weights, fit, curvature)
        penalty = _evidence_penalty(fit, curvature, prior_penalty)
        penalty_change = abs(log(penalty / fit.penalty))
        if max(_largest_move(before, fit), penalty_change) < _SETTLED:
            break
        if rough and max(_typical_move(before, fit, weights), penalty_change) < _ROUGHLY_SETTLED:
            break
        fit = fit._replace(penalty=penalty)
    return fit


def _base_rate(is_member: Flags, weights: Floats, penalty: float) -> Regression:
    intercept = log(weights[is_member].sum() / weights[~is_member].sum())
    return Regression(intercept, np.zeros(0), penalty, log_odds=np.full(len(weights), intercept))


def _largest_move(before: Regression, after: Regression) -> float:
    return float(np.abs(after.log_odds - before.log_odds).max())


def _typical_move(before: Regression, after: Regression, weights: Floats) -> float:
    moves = after.log_odds - before.log_odds
    return sqrt(weights @ moves**2 / weights.sum())


def _newton_step(
    matrix: FeatureMatrix, is_member: Flags, weights: Floats, fit: Regression, curvature: Curvature
) -> Regression:
    """Take the Newton step, halved until it lowers the penalised loss. If none does, stay."""
    residuals = weights * (is_member - fit.probabilities())
    surplus = float(residuals.sum())
    slope = matrix.feature_sums(matrix.level_sums(residuals))
    slope -= surplus * curvature.means + fit.penalty * fit.coefficients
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


def _evidence_penalty(fit: Regression, curvature: Curvature, prior_penalty: float) -> float:
    """Repeat the evidence update until it settles. The curvature predicts how the coefficients would respond."""
    strengths = curvature.strengths
    pulls = curvature.along_axes(fit.coefficients) * (strengths + fit.penalty)
    penalty = fit.penalty
    for _ in range(_MOST_PENALTY_UPDATES):
        give = 1 / (strengths + penalty)
        coefficients = pulls * give
        determined = float(strengths @ give)
        size = float(coefficients @ coefficients)
        last = penalty
        penalty = max((determined + 1) / (size + 1 / prior_penalty), _LEAST_PENALTY)
        if abs(penalty - last) < last / 100:
            break
    return penalty
