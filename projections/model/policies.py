"""A panel: how several reviewers reach one decision."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from statistics import mean, median

from frozendict import frozendict

from trisect.events.cases import ACCEPT, DEFER, REJECT, Decision
from trisect.events.model import Pooling
from trisect.projections.model.thresholds import Cutoffs, LeastLoss

_POOLS: dict[str, Callable[[list[Fraction]], Fraction]] = {
    "min": min,
    "max": max,
    "mean": mean,
    "median": median,
}


def conservative(votes: Collection[Decision]) -> Decision:
    """Accept or reject only if everyone does."""
    if set(votes) == {ACCEPT}:
        return ACCEPT
    if set(votes) == {REJECT}:
        return REJECT
    return DEFER


def risky(votes: Collection[Decision]) -> Decision:
    """Accept if anyone accepts; reject only if everyone rejects."""
    if ACCEPT in votes:
        return ACCEPT
    if set(votes) == {REJECT}:
        return REJECT
    return DEFER


def weighted(panel: Sequence[Cutoffs], weights: Sequence[Fraction]) -> Cutoffs:
    """α* = Σwα / Σw and β* = Σwβ / Σw."""
    alpha = beta = total = Fraction(0)
    for weight, reviewer in zip(weights, panel, strict=True):
        alpha += weight * reviewer.alpha
        beta += weight * reviewer.beta
        total += weight
    return Cutoffs(alpha / total, beta / total)


def pooled(panel: Sequence[Cutoffs], pooling: Pooling) -> Cutoffs:
    """α* = f(α…) and β* = g(β…)."""
    alphas = [reviewer.alpha for reviewer in panel]
    betas = [reviewer.beta for reviewer in panel]
    return Cutoffs(_POOLS[pooling.alpha](alphas), _POOLS[pooling.beta](betas))


def _joint_thresholds(panel: Sequence[Cutoffs], weights: Sequence[Fraction], policy: str | Pooling) -> Cutoffs | None:
    if not panel:
        return None
    if isinstance(policy, Pooling):
        return pooled(panel, policy)
    if policy == "weighted":
        return weighted(panel, weights)
    return None


class Panel:
    """The thresholds that apply to some blocks, and the decision that they reach together.

    A reviewer has None for thresholds if their losses go by an amount that the blocks lack. `lacking` names those.
    """

    def __init__(
        self,
        thresholds: Mapping[str, Cutoffs | None],
        weights: Sequence[Fraction],
        policy: str | Pooling,
        lacking: tuple[str, ...] = (),
    ) -> None:
        self.lacking = lacking
        self._reviewers = thresholds
        self._voters = [] if lacking else list(filter(None, thresholds.values()))
        self.is_ordered = not any(isinstance(voter, LeastLoss) for voter in self._voters)
        """Whether the decision never falls as p rises: reject, then defer, then accept."""
        self.pooled = _joint_thresholds(self._voters, weights, policy)
        """α* and β*, under a policy that has them."""
        if self.pooled:
            self._voters = [self.pooled]
        self._is_risky = policy == "risky"
        alphas = {float(voter.alpha) for voter in self._voters}
        betas = {float(voter.beta) for voter in self._voters}
        self._marks = sorted(alphas | betas)
        self._by_gap: dict[int, Decision] = {}

    @cached_property
    def thresholds(self) -> Mapping[str, Cutoffs]:
        """Each reviewer's α and β, if they have any."""
        return frozendict({name: Cutoffs(voter.alpha, voter.beta) for name, voter in self._reviewers.items() if voter})

    def votes(self, p: Fraction | None) -> Mapping[str, Decision]:
        """Each reviewer's own decision."""
        return frozendict({name: voter.decide(p) if voter else DEFER for name, voter in self._reviewers.items()})

    def decide(self, numerator: int, denominator: int) -> Decision:
        """The decision at p = numerator / denominator; with no denominator there is no p.

        Fractions are slow, and between two neighbouring thresholds the decision is always the same. Rounding keeps
        order, so a float that is no threshold's says exactly which gap p lies in.
        """
        if not denominator or not self._voters:
            return DEFER
        if not self.is_ordered:
            return self._vote_out_of_order(Fraction(numerator, denominator))
        rounded = numerator / denominator
        gap = bisect_right(self._marks, rounded)
        if gap and self._marks[gap - 1] == rounded:
            return self._vote(Fraction(numerator, denominator))
        if gap not in self._by_gap:
            self._by_gap[gap] = self._vote(Fraction(numerator, denominator))
        return self._by_gap[gap]

    def _vote(self, p: Fraction) -> Decision:
        votes = [voter.decide(p) for voter in self._voters]
        if self._is_risky:
            return risky(votes)
        return conservative(votes)

    def _vote_out_of_order(self, p: Fraction) -> Decision:
        """Some reviewer's thresholds only roughly say how they vote, so pooled ones cannot overrule them all."""
        votes = set(self.votes(p).values())
        if len(votes) == 1:
            return votes.pop()
        return self._vote(p)

    def limits(self) -> Cutoffs | None:
        """Where the panel as a whole begins to accept and ceases to reject, if thresholds say how it decides."""
        if not self._voters or not self.is_ordered:
            return None
        if self.pooled:
            low, high = sorted((self.pooled.alpha, self.pooled.beta))
            return Cutoffs(alpha=high, beta=low)
        alphas = [voter.alpha for voter in self._voters]
        beta = min(voter.beta for voter in self._voters)
        if self._is_risky:
            return Cutoffs(min(alphas), beta)
        return Cutoffs(max(alphas), beta)
