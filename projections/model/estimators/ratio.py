"""The papers' own estimate: the share of members in the block."""

from trisect.events.wording import chance
from trisect.projections.model.estimators.interface import BaseEstimator, Estimate, Reasoning
from trisect.projections.model.evidence import Share
from trisect.projections.model.partition import Key, Where

_K_OVER_N = Estimate(weight=1, pro=0, total=0)


class Ratio(BaseEstimator):
    """p = k/n, with none when n = 0."""

    needs_fits = False
    uses_own_evidence = True

    def estimate(self, key: Key) -> Estimate:
        return _K_OVER_N

    def explain(self, key: Key, where: Where, share: Share) -> Reasoning:
        return Reasoning([f"That share, {chance(_K_OVER_N.at(share))}, is its probability."])

    def basis(self, has_probability: bool) -> None:
        return None
