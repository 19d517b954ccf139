"""A block's probability, and the region that the panel puts it in."""

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from frozendict import frozendict

from trisect.events.cases import DEFER, Decision
from trisect.events.model import Pooling
from trisect.projections import estimators, policies
from trisect.projections.estimators import Share
from trisect.projections.partition import Code, Key
from trisect.projections.snapshot import Snapshot
from trisect.projections.state import Block, Counts
from trisect.projections.thresholds import Cutoffs


class Panel(NamedTuple):
    """The thresholds that apply to one block and target."""

    thresholds: Mapping[str, Cutoffs]
    pooled: Cutoffs | None
    """α* and β*, under a policy that has them."""


class Judgement(NamedTuple):
    decision: Decision
    probability: Fraction | None
    assessed: bool
    share: Share
    panel: Panel


def in_lower(share: Share) -> bool:
    """All of the block's evidence is in the target, and there is some."""
    return 0 < share.k == share.n


def in_upper(share: Share) -> bool:
    """Some of the block's evidence is in the target."""
    return share.k > 0


class Judge:
    """Decides blocks by the rules and the fit of one snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.rulebook = snapshot.rulebook
        self.fit = snapshot.fit
        self._values: dict[tuple[int, Code], Counts] = {}
        self._panels: dict[tuple[int, ...], Panel] = {}
        self._uniform = not any(each.joined.exceptions for each in self.rulebook.reviewers.values())

    def __call__(self, block: Block, target: str) -> Judgement:
        place = self.rulebook.places[target]
        share = block.share(place)
        assessed = self.rulebook.assessed(target, block.key)
        p = self._estimate(share, block.key, place) if assessed is None else assessed
        panel = self._panel(target, block.key)
        return Judgement(self._decide(p, panel), p, assessed is not None, share, panel)

    def _estimate(self, share: Share, key: Key, target: int) -> Fraction | None:
        estimator, whole = self.rulebook.model.estimator, self.fit.share(target)
        if estimator.kind == "ratio":
            return estimators.ratio(share)
        if estimator.kind == "naive-bayes":
            values = (self._fitted(value).share(target) for value in enumerate(key))
            return estimators.naive_bayes(whole, zip(values, self.fit.kinds, strict=True), estimator.smoothing)
        known = [self._fitted(value).share(target) for value in enumerate(key) if value[1] is not None]
        return estimators.blended(share, whole, known, estimator.strength, estimator.floor)

    def _fitted(self, value: tuple[int, Code]) -> Counts:
        if (counts := self._values.get(value)) is None:
            counts = self._snapshot.value_counts(self.fit.partition, *value, before=self.fit.position)
            self._values[value] = counts
        return counts

    def _panel(self, target: str, key: Key) -> Panel:
        if self._uniform and self._panels:
            return next(iter(self._panels.values()))
        reviewers, policy = self.rulebook.reviewers, self.rulebook.model.policy
        cutoffs = [each.cutoffs(target, key) for each in reviewers.values()]
        stances = tuple(map(id, cutoffs))
        if stances not in self._panels:
            pooled = None
            if cutoffs and isinstance(policy, Pooling):
                pooled = policies.pooled(cutoffs, policy)
            elif cutoffs and policy == "weighted":
                pooled = policies.weighted(cutoffs, [each.joined.weight for each in reviewers.values()])
            self._panels[stances] = Panel(frozendict(zip(reviewers, cutoffs, strict=True)), pooled)
        return self._panels[stances]

    def _decide(self, p: Fraction | None, panel: Panel) -> Decision:
        if not panel.thresholds:
            return DEFER
        if panel.pooled:
            return panel.pooled.decide(p)
        vote = policies.risky if self.rulebook.model.policy == "risky" else policies.conservative
        return vote([each.decide(p) for each in panel.thresholds.values()])
