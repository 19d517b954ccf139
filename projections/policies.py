"""A panel: how several reviewers reach one decision."""

from collections.abc import Callable, Collection, Sequence
from fractions import Fraction
from statistics import mean, median

from trisect.events.cases import ACCEPT, DEFER, REJECT, Decision
from trisect.events.model import Pooling
from trisect.projections.thresholds import Cutoffs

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
