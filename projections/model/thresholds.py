"""One reviewer: from losses to thresholds, and from thresholds to a vote."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations
from math import lcm

from trisect.events.cases import ACCEPT, DEFER, REJECT, Decision
from trisect.events.panel import Amounts, Losses, LossMatrix, Stance


@dataclass(frozen=True, slots=True)
class Cutoffs:
    """A reviewer's or a panel's thresholds: accept if p ≥ `alpha`, else reject if p ≤ `beta`, else defer."""

    alpha: Fraction
    beta: Fraction

    @property
    def two_way(self) -> bool:
        """Nothing lies between the two, so deferring never pays."""
        return self.alpha <= self.beta

    def decide(self, p: Fraction | None) -> Decision:
        """The decision at a probability.

        Parameters
        ----------
        p : Fraction or None
            With no probability, the decision is to defer.

        Returns
        -------
        str
            "accept", "defer" or "reject".

        Examples
        --------
        >>> from fractions import Fraction
        >>> Cutoffs(alpha=Fraction(3, 5), beta=Fraction(1, 5)).decide(Fraction(1, 2))
        'defer'
        """
        if p is None:
            return DEFER
        accepts = p >= self.alpha
        rejects = p <= self.beta
        if accepts and rejects and self.alpha != self.beta:  # Pooled thresholds that have crossed settle nothing.
            return DEFER
        if accepts:
            return ACCEPT
        if rejects:
            return REJECT
        return DEFER


@dataclass(frozen=True, slots=True)
class LeastLoss(Cutoffs):
    """A reviewer for whom an amount has made the right decision dearer than another, so that no thresholds will do.

    For pooling, `alpha` is the least p that they accept, or 1, and `beta` the greatest below it that they reject, or 0.
    """

    matrix: LossMatrix

    def decide(self, p: Fraction | None) -> Decision:
        """The decision with the least expected loss."""
        if p is None:
            return DEFER
        return _cheapest(self.matrix, p)


def from_losses(losses: Losses) -> Cutoffs:
    """The thresholds that always choose the least expected loss; ties go to accept, then reject.

    >>> from_losses(Losses(accept=5, defer=1, reject=5))
    Cutoffs(alpha=Fraction(4, 5), beta=Fraction(1, 5))
    """
    return _from_matrix(losses.matrix())


def _from_matrix(matrix: LossMatrix) -> Cutoffs:
    # There may be a matrix for each case, and whole numbers are many times quicker than fractions.
    ratios = [loss.as_integer_ratio() for loss in matrix]
    unit = lcm(*[denominator for _, denominator in ratios])
    pp, bp, np, nn, bn, pn = [numerator * unit // denominator for numerator, denominator in ratios]
    if pp > bp or pp > np or nn > bn or nn > pn:
        return _least_loss(matrix)
    if bp <= np and bn <= pn:  # Otherwise deferring costs more than some mistake, and so never pays.
        alpha = _crossing(pn - bn, bp - pp)
        beta = _crossing(bn - nn, np - bp)
        if alpha is not None and beta is not None and alpha > beta:
            return Cutoffs(alpha, beta)
    gamma = _crossing(pn - nn, np - pp) or Fraction(0)
    return Cutoffs(gamma, gamma)


def _least_loss(matrix: LossMatrix) -> LeastLoss:
    """Each decision holds over one stretch of p, which ends at 0, at 1 or where two decisions cost the same."""
    pp, bp, np, nn, bn, pn = matrix
    ends = {Fraction(0), Fraction(1)}
    for (one_if_member, one_if_not), (if_member, if_not) in combinations([(pp, pn), (bp, bn), (np, nn)], 2):
        crossing = _crossing(one_if_not - if_not, if_member - one_if_member)
        if crossing is not None and 0 < crossing < 1:
            ends.add(crossing)
    alpha = min((p for p in ends if _cheapest(matrix, p) == ACCEPT), default=Fraction(1))
    beta = Fraction(0)
    for p in sorted(ends):
        losses = _expected(matrix, p)
        if p <= alpha and losses[REJECT] == min(losses.values()):
            beta = p
    return LeastLoss(alpha, beta, matrix)


def _cheapest(matrix: LossMatrix, p: Fraction) -> Decision:
    return min((ACCEPT, REJECT, DEFER), key=_expected(matrix, p).__getitem__)


def expected_losses(losses: Losses, p: Fraction) -> dict[Decision, Fraction]:
    """λ_aP·p + λ_aN·(1 − p) for each action a. The losses are those of one case: see `at_amounts`."""
    return _expected(losses.matrix(), p)


def _expected(matrix: LossMatrix, p: Fraction) -> dict[Decision, Fraction]:
    pp, bp, np, nn, bn, pn = matrix
    return {
        ACCEPT: pp * p + pn * (1 - p),
        DEFER: bp * p + bn * (1 - p),
        REJECT: np * p + nn * (1 - p),
    }


def as_losses(matrix: LossMatrix) -> Losses:
    """Six fixed losses, whatever their order."""
    pp, bp, np, nn, bn, pn = matrix
    return Losses.model_construct(accept=(pp, pn), defer=(bp, bn), reject=(np, nn))


def at_amounts(losses: Losses, amounts: Amounts) -> Losses | None:
    """The losses on a case with these amounts. None if it lacks one that they go by."""
    if not amounts.keys() >= set(losses.attributes):
        return None
    return as_losses(losses.matrix(amounts))


def _crossing(if_not: Fraction | int, if_member: Fraction | int) -> Fraction | None:
    """The p at which two actions cost the same, given what the one saves if not a member and the other if so."""
    total = if_not + if_member
    if not total:
        return None
    return Fraction(if_not, total)


def cutoffs(stance: Stance, amounts: Amounts) -> Cutoffs | None:
    """The thresholds that a stance gives, or that follow from its losses. None if those need another amount."""
    if stance.thresholds:
        return Cutoffs(stance.thresholds.alpha, stance.thresholds.beta)
    assert stance.losses
    if not amounts.keys() >= set(stance.losses.attributes):
        return None
    return _from_matrix(stance.losses.matrix(amounts))
