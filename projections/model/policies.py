"""A panel: how several reviewers reach one decision."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Mapping, Sequence
from fractions import Fraction
from statistics import mean, median

from frozendict import frozendict

from trisect.events.cases import ACCEPT, DEFER, REJECT, Decision
from trisect.events.model import Pooling
from trisect.projections.model.thresholds import Cutoffs

_POOLS: dict[str, Callable[[list[Fraction]], Fraction]] = {
    "min": min,
    "max": max,
    "mean": mean,
    "median": median,
}


def conservative(votes: Collection[Decision]) -> Decision:
    """Accept or reject only if everyone does."""
    return next(iter(votes)) if len(set(votes)) == 1 else DEFER


def risky(votes: Collection[Decision]) -> Decision:
    """Accept if anyone accepts; reject only if everyone rejects."""
    if ACCEPT in votes:
        return ACCEPT
    return REJECT if set(votes) == {REJECT} else DEFER


def weighted(panel: Sequence[Cutoffs], weights: Sequence[Fraction]) -> Cutoffs:
    """α* = Σwα / Σw and β* = Σwβ / Σw."""
    total = sum(weights, Fraction(0))
    return Cutoffs(
        sum(w * each.alpha for w, each in zip(weights, panel, strict=True)) / total,
        sum(w * each.beta for w, each in zip(weights, panel, strict=True)) / total,
    )


def pooled(panel: Sequence[Cutoffs], pooling: Pooling) -> Cutoffs:
    """α* = f(α…) and β* = g(β…)."""
    return Cutoffs(
        _POOLS[pooling.alpha]([each.alpha for each in panel]),
        _POOLS[pooling.beta]([each.beta for each in panel]),
    )


class Panel:
    """The thresholds that apply to some blocks, and the decision that they reach together.

    As p rises the decision never falls: reject, then defer, then accept.
    """

    def __init__(self, thresholds: Mapping[str, Cutoffs], weights: Sequence[Fraction], policy: str | Pooling) -> None:
        self.thresholds: Mapping[str, Cutoffs] = frozendict(thresholds)
        self.pooled: Cutoffs | None = None
        """α* and β*, under a policy that has them."""
        each = list(thresholds.values())
        if each and isinstance(policy, Pooling):
            self.pooled = pooled(each, policy)
        elif each and policy == "weighted":
            self.pooled = weighted(each, weights)
        self._vote = risky if policy == "risky" else conservative
        self._voters = [self.pooled] if self.pooled else each
        self._marks = sorted({float(mark) for voter in self._voters for mark in (voter.alpha, voter.beta)})
        self._between: dict[int, Decision] = {}

    def decide(self, numerator: int, denominator: int) -> Decision:
        """The decision at p = numerator / denominator; with no denominator there is no p."""
        if not denominator or not self._voters:
            return DEFER
        # Rounding keeps order, so a float that is no threshold's says exactly which two p lies between.
        rounded = numerator / denominator
        gap = bisect_right(self._marks, rounded)
        tie = gap and self._marks[gap - 1] == rounded
        if not tie and gap in self._between:
            return self._between[gap]
        p = Fraction(numerator, denominator)
        decision = self._vote([voter.decide(p) for voter in self._voters])
        if not tie:
            self._between[gap] = decision
        return decision

    def limits(self) -> Cutoffs | None:
        """Where the panel as a whole begins to accept and ceases to reject."""
        if not self._voters:
            return None
        if self.pooled:
            return Cutoffs(max(self.pooled.alpha, self.pooled.beta), min(self.pooled.alpha, self.pooled.beta))
        alpha = (min if self._vote is risky else max)(voter.alpha for voter in self._voters)
        return Cutoffs(alpha, min(voter.beta for voter in self._voters))
