"""From a block's probability to its region, and the two approximations."""

from typing import NamedTuple

from trisect.events.cases import Decision
from trisect.projections.model.assessments import Assessment
from trisect.projections.model.estimators.interface import BaseEstimator, Estimate
from trisect.projections.model.evidence import Share
from trisect.projections.model.partition import Key
from trisect.projections.model.policies import Panel
from trisect.projections.model.rulebook import Rulebook


class Scale(NamedTuple):
    """All that decides one block for one target, but for the block's own k and n."""

    estimate: Estimate
    panel: Panel
    assessed: bool
    """The probability was supplied from outside."""

    def decide(self, k: int, n: int) -> Decision:
        """The decision if the block's evidence is k members among n."""
        weight, pro, total = self.estimate
        return self.panel.decide(k * weight + pro, n * weight + total)


def scale(rulebook: Rulebook, estimator: BaseEstimator, key: Key, target: str) -> Scale:
    """What decides the block with this key. An assessment wins over the fitted estimator."""
    panel = rulebook.panel(target, key)
    assessment = rulebook.assessments.matching(target, key)
    if assessment is None:
        return Scale(estimator.estimate(key), panel, False)
    return Scale(assessed_estimate(assessment), panel, True)


def assessed_estimate(assessment: Assessment) -> Estimate:
    """An assessment's probability, whatever a block's own evidence."""
    numerator, denominator = assessment.probability.as_integer_ratio()
    return Estimate(weight=0, pro=numerator, total=denominator)


def numbers_lacking(rulebook: Rulebook, block_scale: Scale) -> tuple[str, ...]:
    """The score or the amounts for want of which a block is deferred."""
    score = rulebook.partition.score
    if score is not None and not block_scale.estimate.total:
        return (score, *block_scale.panel.lacking)
    return block_scale.panel.lacking


def in_lower(share: Share) -> bool:
    """All of the block's evidence is in the target, and there is some."""
    return 0 < share.k == share.n


def in_upper(share: Share) -> bool:
    """Some of the block's evidence is in the target."""
    return share.k > 0
