"""Deciding blocks by the rules and the fit that a snapshot holds."""

from fractions import Fraction
from functools import partial
from typing import NamedTuple

from trisect.events.cases import DEFER, Decision
from trisect.projections.model.estimators import Pull, Share
from trisect.projections.model.evidence import Block
from trisect.projections.model.partition import Code, Key
from trisect.projections.model.policies import Panel
from trisect.projections.model.regions import Scale, Weights, scale
from trisect.projections.storage.snapshot import Snapshot


class Judgement(NamedTuple):
    decision: Decision
    probability: Fraction | None
    assessed: bool
    share: Share
    panel: Panel


class Judge:
    """Decides blocks by the rules and the fit of one snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.rulebook = snapshot.rulebook
        self.fit = snapshot.fit
        self._weights: dict[str, Weights] = {}

    def __call__(self, block: Block, target: str) -> Judgement:
        found, share = self.scale(block.key, target), block.share(self.rulebook.places[target])
        return Judgement(found.decide(*share), found.estimate.at(share), found.assessed, share, found.panel)

    def decision(self, block: Block, target: str) -> Decision:
        """A target that is yet to be declared has decided nothing."""
        place = self.rulebook.places.get(target)
        return DEFER if place is None else self.scale(block.key, target).decide(*block.share(place))

    def scale(self, key: Key, target: str) -> Scale:
        return scale(self.rulebook, self._weights.get(target) or self.weights(target), key, target)

    def whole(self, target: str) -> Share:
        """K and N at the last fit."""
        return self.fit.share(self.rulebook.places[target])

    def fitted(self, target: str, place: int, code: Code) -> Share:
        """The evidence with one value, at the last fit."""
        counts = self._snapshot.value_counts(self.fit.partition, place, code, before=self.fit.position)
        return counts.share(self.rulebook.places[target])

    def weights(self, target: str) -> Weights:
        if target not in self._weights:
            pulls: dict[str, list[dict[Code, Pull]]] = self._snapshot.remembered(("pulls", self._snapshot.epoch), dict)
            known = pulls.get(target) or pulls.setdefault(target, [{} for _ in self.fit.kinds])
            estimator, counted = self.rulebook.model.estimator, partial(self.fitted, target)
            self._weights[target] = Weights(estimator, self.whole(target), self.fit.kinds, counted, known)
        return self._weights[target]
