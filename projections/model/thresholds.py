"""One reviewer: from losses to thresholds, and from thresholds to a vote."""

from dataclasses import dataclass
from fractions import Fraction

from trisect.events.cases import ACCEPT, DEFER, REJECT, Decision
from trisect.events.panel import Losses, Stance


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
    return {
        ACCEPT: pp * p + pn * (1 - p),
        DEFER: bp * p + bn * (1 - p),
        REJECT: np * p + nn * (1 - p),
    }


def _crossing(if_not: Fraction, if_member: Fraction) -> Fraction | None:
    """The p at which two actions cost the same, given what the one saves if not a member and the other if so."""
    total = if_not + if_member
    if not total:
        return None
    return if_not / total


def cutoffs(stance: Stance) -> Cutoffs:
    """The thresholds that a stance gives, or that follow from its losses."""
    if stance.thresholds:
        return Cutoffs(stance.thresholds.alpha, stance.thresholds.beta)
    assert stance.losses
    return from_losses(stance.losses)
