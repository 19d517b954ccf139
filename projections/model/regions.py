"""A block's probability, and the region that the panel puts it in."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from trisect.events.cases import Decision
from trisect.events.model import Estimator
from trisect.projections.model import estimators
from trisect.projections.model.estimators import Estimate, Pull, Share
from trisect.projections.model.partition import Code, Key
from trisect.projections.model.policies import Panel
from trisect.projections.model.rulebook import Rulebook


class Scale(NamedTuple):
    """All that decides one block for one target, but for the block's own k and n."""

    estimate: Estimate
    panel: Panel
    assessed: bool

    def decide(self, k: int, n: int) -> Decision:
        weight, pro, total = self.estimate
        return self.panel.decide(k * weight + pro, n * weight + total)


def in_lower(share: Share) -> bool:
    """All of the block's evidence is in the target, and there is some."""
    return 0 < share.k == share.n


def in_upper(share: Share) -> bool:
    """Some of the block's evidence is in the target."""
    return share.k > 0


def fit_is_due(unfitted: int, evidence: int) -> bool:
    """The steps that changed evidence since the last fit have reached max(1, N/10), N being that fit's."""
    return unfitted * 10 >= max(1, evidence)


class Weights:
    """An estimator with one fit, for one target. `counted` gives the evidence that had a value at that fit."""

    def __init__(
        self,
        estimator: Estimator,
        whole: Share,
        kinds: Sequence[int],
        counted: Callable[[int, Code], Share],
        known: list[dict[Code, Pull]] | None = None,
    ) -> None:
        self._estimator, self._whole, self._kinds, self._counted = estimator, whole, kinds, counted
        self._known = [{} for _ in kinds] if known is None else known

    def estimate(self, key: Key) -> Estimate:
        estimator = self._estimator
        if estimator.kind == "ratio":
            return estimators.RATIO
        if estimator.kind == "blended":
            return estimators.blended(self._whole, self.pulls(key), estimator.strength, estimator.floor)
        return estimators.naive_bayes(self._whole, self.pulls(key), estimator.smoothing)

    def pulls(self, key: Key) -> list[Pull]:
        """What each of the block's values does to the odds."""
        try:
            return list(map(dict.__getitem__, self._known, key))
        except KeyError:
            for place, code in enumerate(key):
                if code not in self._known[place]:
                    self._known[place][code] = self._pull(place, code)
            return self.pulls(key)

    def _pull(self, place: int, code: Code) -> Pull:
        estimator, value = self._estimator, self._counted(place, code)
        if estimator.kind == "naive-bayes":
            return estimators.likelihood_ratio(self._whole, value, self._kinds[place], estimator.smoothing)
        return (1, 1) if code is None else estimators.odds_ratio(self._whole, value, estimator.strength)


def scale(rulebook: Rulebook, weights: Weights, key: Key, target: str) -> Scale:
    """An assessment wins over any estimator."""
    if assessment := rulebook.assessment(target, key):
        assert assessment.made.probability is not None
        return Scale(Estimate(0, *assessment.made.probability.as_integer_ratio()), rulebook.panel(target, key), True)
    return Scale(weights.estimate(key), rulebook.panel(target, key), False)
