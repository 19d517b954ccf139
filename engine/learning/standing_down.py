"""Standing down: if the scorecards have lately done worse than deferring, everything is deferred until they recover."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from math import sqrt
from statistics import fmean
from typing import NamedTuple

import numpy as np

from trisect.events.cards import StandingDown
from trisect.events.cases import ACCEPT, DEFER, REJECT, Decision
from trisect.events.panel import Losses
from trisect.projections.model.partition import Key
from trisect.projections.model.points import chance_of
from trisect.projections.model.policies import Panel
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.model.thresholds import expected_losses

LATEST_OUTCOMES = 500
_FEWEST_SCORED = 30
"""With fewer, the standard error is itself too uncertain to go by."""
_STANDARD_ERRORS = 2


class Scored(NamedTuple):
    """A case whose outcome has come, and the total that the scorecard of the day gave it."""

    key: Key
    total: int
    is_member: bool


def standing_down(scored: Sequence[Scored], rulebook: Rulebook, target: str) -> StandingDown | None:
    """What to record if today's panel, going by those totals, would have lost more than by deferring, beyond chance."""
    if not rulebook.reviewers:
        return None
    prices = _Prices(rulebook, target, keys=[case.key for case in scored])
    deciding = []
    deferring = []
    for key, total, is_member in scored:
        panel = rulebook.panel(target, key)
        if panel.lacking or not (prices.has_losses or panel.is_ordered):
            continue  # It is deferred whatever its points, or nothing says what a mistake on it costs.
        decision = panel.decide(*chance_of(total))
        deciding.append(prices.of(key, decision, is_member))
        deferring.append(prices.of(key, DEFER, is_member))
    if len(deciding) < _FEWEST_SCORED:
        return None
    excess = np.sort(np.subtract(deciding, deferring))  # The order of a sum shows in its last bit.
    standard_error = excess.std(ddof=1) / sqrt(len(excess))
    if fmean(excess) <= _STANDARD_ERRORS * standard_error:
        return None
    cost = None
    if any(deferring):
        cost = round(Fraction(fmean(deciding)) / Fraction(fmean(deferring)), 2)
    return StandingDown.model_construct(cases=len(excess), cost=cost)


class _Prices:
    """What each decision costs in each block, as floats. Losses are scaled down, lest one be too large for a float."""

    def __init__(self, rulebook: Rulebook, target: str, keys: Iterable[Key]) -> None:
        self._rulebook = rulebook
        self._target = target
        self.has_losses = rulebook.losses(target) is not None
        self._largest_amounts = dict.fromkeys(rulebook.partition.amounts, Fraction(1))
        for key in keys if rulebook.partition.amounts else ():
            for name, amount in rulebook.amounts(rulebook.stances(target, key)).items():
                self._largest_amounts[name] = max(amount, self._largest_amounts[name])
        self._by_panel: dict[Panel, dict[tuple[Decision, bool], float]] = {}

    def of(self, key: Key, decision: Decision, is_member: bool) -> float:
        panel = self._rulebook.panel(self._target, key)
        if panel not in self._by_panel:
            losses = self._rulebook.losses(self._target, self._rulebook.stances(self._target, key))
            if losses and self.has_losses:
                self._by_panel[panel] = _as_floats(losses, self._largest_loss())
            else:
                self._by_panel[panel] = _implied_by(panel)
        return self._by_panel[panel][decision, is_member]

    def _largest_loss(self) -> Fraction:
        largest = Fraction(0)
        for reviewer in self._rulebook.reviewers.values():
            for stance in (reviewer.joined, *reviewer.joined.exceptions):
                if stance.losses:
                    largest = max(largest, *stance.losses.matrix(self._largest_amounts))
        return largest or Fraction(1)


def _as_floats(losses: Losses, largest: Fraction) -> dict[tuple[Decision, bool], float]:
    prices = {}
    for is_member in (True, False):
        for decision, loss in expected_losses(losses, Fraction(is_member)).items():
            prices[decision, is_member] = float(loss / largest)
    return prices


def _implied_by(panel: Panel) -> dict[tuple[Decision, bool], float]:
    """A panel with only thresholds implies the losses 1/(1−α), 1 and 1/β."""
    limits = panel.limits()
    assert limits
    least = Fraction(1, 10**9)  # A scorecard never gives 0 or 1, so at β = 0 or α = 1 the loss is never incurred.
    return {
        (ACCEPT, True): 0,
        (ACCEPT, False): float(1 / max(least, 1 - limits.alpha)),
        (DEFER, True): 1,
        (DEFER, False): 1,
        (REJECT, True): float(1 / max(least, limits.beta)),
        (REJECT, False): 0,
    }
