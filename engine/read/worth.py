"""What a review is worth: the expected loss of the better of accepting and rejecting, less the cost of the review."""

from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from trisect.events.cases import ACCEPT, DEFER, REJECT, Decision
from trisect.events.panel import Losses
from trisect.projections.bulk import BulkJudge
from trisect.projections.judge import Judge
from trisect.projections.model.evidence import Block
from trisect.projections.model.partition import amount_in
from trisect.projections.model.rulebook import Rulebook, Stances
from trisect.projections.model.thresholds import expected_losses

if TYPE_CHECKING:
    from numpy import float64
    from numpy.typing import NDArray

_NEVER = Fraction(1, 1_000)
"""A threshold that no probability can pass counts as this far from 0 or 1, so that a mistake has a price."""
_LARGEST = 10**100
"""Losses and amounts are cut to this for sorting, so that their products fit in a float."""
_DIGITS = 10
"""Worths that agree to about so many digits are sorted as equal."""


class Worth(NamedTuple):
    """What a review should save, and the better decision without one."""

    saving: Fraction
    fallback: Decision


def worth_of(judge: Judge, block: Block, target: str) -> Worth | None:
    """The exact worth. None without a probability, a panel, or an amount that the losses go by."""
    rulebook = judge.rulebook
    expected = judge.expected_losses(block, target)
    if expected is None:
        probability = judge(block, target).probability
        implied = _implied_losses(rulebook, rulebook.stances(target, block.key))
        if probability is None or implied is None:
            return None
        expected = expected_losses(implied, probability)
    fallback: Decision = ACCEPT if expected[ACCEPT] <= expected[REJECT] else REJECT
    return Worth(expected[fallback] - expected[DEFER], fallback)


def _implied_losses(rulebook: Rulebook, stances: Stances) -> Losses | None:
    """The losses that would give the panel's own thresholds, for blocks on which nobody has stated any."""
    limits = rulebook.panel_of(stances).limits()
    if limits is None:
        return None
    review = _price_of_a_review(rulebook)
    wrong_accept = review / (1 - limits.alpha or _NEVER)
    wrong_reject = review / (limits.beta or _NEVER)
    return Losses.model_construct(accept=wrong_accept, defer=review, reject=wrong_reject)


def _price_of_a_review(rulebook: Rulebook) -> Fraction:
    """1, unless exceptions state losses for other blocks. Then it is their mean, so that all worths have one unit."""
    prices: list[Fraction] = []
    for reviewer in rulebook.reviewers.values():
        for exception in reviewer.joined.exceptions:
            if exception.losses:
                matrix = exception.losses.matrix()
                prices += matrix.bp, matrix.bn
    if not any(prices):
        return Fraction(1)
    return sum(prices, Fraction(0)) / len(prices)


def rough_worths(bulk: BulkJudge) -> "NDArray[float64]":
    """Every block's worth as a float, for sorting, whatever its decision. It is infinite where there is none."""
    import numpy as np

    p = np.array(bulk.rough_probabilities(), dtype=float)
    pp, bp, np_, nn, bn, pn = _rough_losses(bulk).T
    accepting = pp * p + pn * (1 - p)
    rejecting = np_ * p + nn * (1 - p)
    reviewing = bp * p + bn * (1 - p)
    mantissas, exponents = np.frexp(np.minimum(accepting, rejecting) - reviewing)
    worths = np.ldexp(mantissas.round(_DIGITS), exponents)
    return np.where(np.isnan(worths), np.inf, worths)


def _rough_losses(bulk: BulkJudge) -> "NDArray[float64]":
    """A row of six losses for each block, or of NaN. Each is a fixed part, plus a rate times each amount."""
    import numpy as np

    rulebook = bulk.judge.rulebook
    numbering = {places: number for number, places in enumerate(dict.fromkeys(bulk.stance_places))}
    groups = np.array([numbering[places] for places in bulk.stance_places])
    names = rulebook.partition.amounts

    def matrices(*amounts: str) -> "NDArray[float64]":
        return np.array(
            [_matrix(rulebook, bulk.target, Stances(places, amounts)) for places in numbering], dtype=object
        )

    fixed = matrices(*("0" for _ in names))
    losses: NDArray[float64] = fixed.astype(float)[groups]
    for place, name in enumerate(names):
        rates = matrices(*("1" if other == name else "0" for other in names)) - fixed
        amounts = np.array([_rough(amount_in(rulebook.partition.number_codes(key)[place])) for key in bulk.keys])
        is_needed = np.array([name in rulebook.panel_of(Stances(places)).lacking for places in numbering])
        amounts[np.isnan(amounts) & ~is_needed[groups]] = 0
        losses += rates.astype(float)[groups] * amounts[:, np.newaxis]
    return losses


def _matrix(rulebook: Rulebook, target: str, stances: Stances) -> list[Fraction | float]:
    losses = rulebook.losses(target, stances) or _implied_losses(rulebook, stances)
    if losses is None:
        return [float("nan")] * 6
    return [min(loss, Fraction(_LARGEST)) for loss in losses.matrix()]


def _rough(amount: Fraction | None) -> float:
    if amount is None:
        return float("nan")
    return min(amount.numerator, _LARGEST * amount.denominator) / amount.denominator
