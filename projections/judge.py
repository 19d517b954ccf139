"""Deciding blocks by the rules and the fit that a snapshot holds."""

from fractions import Fraction
from typing import Any, NamedTuple

from trisect.events.cases import DEFER, Decision
from trisect.projections.model.estimators import make_estimator
from trisect.projections.model.estimators.interface import BaseEstimator
from trisect.projections.model.evidence import Block, FitEvidence, RecordedFit, Share
from trisect.projections.model.partition import Code, Key
from trisect.projections.model.policies import Panel
from trisect.projections.model.regions import Scale, scale
from trisect.projections.model.thresholds import expected_losses
from trisect.projections.storage.snapshot import Snapshot


class Judgement(NamedTuple):
    """One block's decision for one target, and what it rests on."""

    decision: Decision
    probability: Fraction | None
    assessed: bool
    share: Share
    panel: Panel
    points: int | None
    """None if there is no scorecard, or an assessment takes its place."""


def judgement(block_scale: Scale, share: Share, points: int | None) -> Judgement:
    """That of a block with this evidence, and this total on the scorecard."""
    return Judgement(
        decision=block_scale.decide(*share),
        probability=block_scale.estimate.at(share),
        assessed=block_scale.assessed,
        share=share,
        panel=block_scale.panel,
        points=None if block_scale.assessed else points,
    )


class Judge:
    """Decides blocks by the rules and the fit of one snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.rulebook = snapshot.rulebook
        self.fit = snapshot.fit
        self._estimators: dict[str, BaseEstimator] = {}

    def __call__(self, block: Block, target: str) -> Judgement:
        reader = self.estimator(target).reader()
        points = reader.total(block.key) if reader else None
        return judgement(self.scale(block.key, target), block.share(self.rulebook.places[target]), points)

    def decision(self, block: Block, target: str) -> Decision:
        """Just the decision. A target that is yet to be declared has decided nothing."""
        place = self.rulebook.places.get(target)
        if place is None:
            return DEFER
        k, n = block.share(place)
        return self.scale(block.key, target).decide(k, n)

    def expected_losses(self, block: Block, target: str) -> dict[Decision, Fraction] | None:
        """What each decision should cost on a case of the block, by the panel's mean losses for that block.

        None if the block has no probability, lacks an amount that its reviewers go by, or has no losses.
        """
        block_scale = self.scale(block.key, target)
        probability = block_scale.estimate.at(block.share(self.rulebook.places[target]))
        if probability is None or block_scale.panel.lacking:
            return None
        losses = self.rulebook.losses(target, self.rulebook.stances(target, block.key))
        if losses is None:
            return None
        return expected_losses(losses, probability)

    def scale(self, key: Key, target: str) -> Scale:
        """What decides the block with this key, but for its own evidence."""
        estimator = self._estimators.get(target) or self.estimator(target)
        return scale(self.rulebook, estimator, key, target)

    def estimator(self, target: str) -> BaseEstimator:
        """The model's estimator, fitted for a target."""
        if target not in self._estimators:
            estimator = make_estimator(self.rulebook.model.estimator)
            self._estimators[target] = estimator.fit(self._fit_evidence(target))
        return self._estimators[target]

    def _fit_evidence(self, target: str) -> FitEvidence:
        snapshot = self.snapshot
        fit = self.fit
        place = self.rulebook.places[target]

        def with_value(attribute: int, code: Code) -> Share:
            return snapshot.value_counts(fit.partition, attribute, code, before=fit.position).share(place)

        def recorded() -> RecordedFit:
            model = snapshot.rulebook.model
            return RecordedFit(snapshot.fitted(), target, model, model.in_use)

        memos: dict[str, dict[str, Any]] = snapshot.remembered(("estimators", snapshot.estimators_since), dict)
        return FitEvidence(fit.share(place), fit.kinds, with_value, recorded, memos.setdefault(target, {}))
