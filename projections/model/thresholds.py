"""One reviewer: from losses to thresholds, and from thresholds to a vote."""

from dataclasses import dataclass
from fractions import Fraction

from trisect.events.cases import ACCEPT, DEFER, REJECT, Decision
from trisect.events.panel import Losses, Stance


@dataclass(frozen=True, slots=True)
class Cutoffs:
    """Accept if p ≥ alpha, else reject if p ≤ beta, else defer."""

    alpha: Fraction
    beta: Fraction

    @property
    def two_way(self) -> bool:
        """Nothing lies between the two, so deferring never pays."""
        return self.alpha <= self.beta

    def decide(self, p: Fraction | None) -> Decision:
        if p is None:
            return DEFER
        accepts, rejects = p >= self.alpha, p <= self.beta
        if accepts and rejects:  # A tie goes to accept; pooled thresholds that have crossed settle nothing.
            return ACCEPT if self.alpha == self.beta else DEFER
        return ACCEPT if accepts else REJECT if rejects else DEFER


def from_losses(losses: Losses) -> Cutoffs:
    """The thresholds that always choose the least expected loss; ties go to accept, then reject.

    >>> from_losses(Losses(accept=5, defer=1, reject=5))
    Cutoffs(alpha=Fraction(4, 5), beta=Fraction(1, 5))
    """
    pp, bp, np, nn, bn, pn = losses.matrix()
    alpha = _crossing(pn - bn, bp - pp)
    beta = _crossing(bn - nn, np - bp)
    if alpha is not None and beta is not None and alpha > beta:
        return Cutoffs(alpha, beta)
    gamma = (pn - nn) / ((pn - nn) + (np - pp))
    return Cutoffs(gamma, gamma)


def expected_losses(losses: Losses, p: Fraction) -> dict[Decision, Fraction]:
    """λ_aP·p + λ_aN·(1 − p) for each action a."""
    pp, bp, np, nn, bn, pn = losses.matrix()
    return {ACCEPT: pp * p + pn * (1 - p), DEFER: bp * p + bn * (1 - p), REJECT: np * p + nn * (1 - p)}


def _crossing(if_not: Fraction, if_member: Fraction) -> Fraction | None:
    return if_not / (if_not + if_member) if if_not + if_member else None


def cutoffs(stance: Stance) -> Cutoffs:
    if stance.thresholds:
        return Cutoffs(stance.thresholds.alpha, stance.thresholds.beta)
    assert stance.losses
    return from_losses(stance.losses)
