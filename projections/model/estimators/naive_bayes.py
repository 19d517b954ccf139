"""The first paper's equation 28, with independent attributes."""

from trisect.projections.model.estimators.factors import Factor, FactorEstimator
from trisect.projections.model.estimators.interface import NO_PROBABILITY, Estimate
from trisect.projections.model.evidence import Share
from trisect.projections.model.partition import Code, Key


class NaiveBayes(FactorEstimator):
    """P(X)·ΠP(v|X), over that plus the same for the complement. `smoothing` is added to each count.

    To keep to whole numbers, a smoothing of s/unit is added as s, to counts that are multiplied by the unit.
    """

    def factor(self, attribute: int, code: Code) -> Factor:
        """P(v|X) / P(v|not X)."""
        smoothing, unit = self.settings.smoothing.as_integer_ratio()
        whole = self.evidence.whole
        value = self.evidence.with_value(attribute, code)
        all_smoothing = smoothing * self.evidence.kinds[attribute]
        members = whole.k * unit + all_smoothing
        others = (whole.n - whole.k) * unit + all_smoothing
        members_with_value = value.k * unit + smoothing
        others_with_value = (value.n - value.k) * unit + smoothing
        return members_with_value * others, others_with_value * members

    def estimate(self, key: Key) -> Estimate:
        k, n = self.evidence.whole
        if not n:
            return NO_PROBABILITY
        smoothing, unit = self.settings.smoothing.as_integer_ratio()
        up, down = self.product(key)
        pro = (k * unit + smoothing) * up
        con = ((n - k) * unit + smoothing) * down
        return Estimate(0, pro, pro + con)

    def conclusion(self, key: Key, share: Share) -> list[str]:
        return ["Under naive Bayes, that is its probability."]

    def basis(self, has_probability: bool) -> str:
        if has_probability:
            return "naive Bayes on cases that share its values"
        return "naive Bayes gives 0/0"
