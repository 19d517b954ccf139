"""Probabilities from another model, which each case brings as one of its values."""

from trisect.events.wording import chance
from trisect.projections.model.estimators.interface import NO_PROBABILITY, BaseEstimator, Estimate, Reasoning
from trisect.projections.model.evidence import Share
from trisect.projections.model.partition import Key, Where, score_in


class Given(BaseEstimator):
    """p is the case's value of the `attribute`, exactly as it was written."""

    needs_fits = False
    learns = False

    def estimate(self, key: Key) -> Estimate:
        score = score_in(key)
        if score is None:
            return NO_PROBABILITY
        return Estimate(weight=0, pro=score.numerator, total=score.denominator)

    def explain(self, key: Key, where: Where, share: Share) -> Reasoning:
        attribute = self.settings.attribute
        score = score_in(key)
        if score is None:
            return Reasoning([f"Its probability is to be given as its {attribute}, and it has none."])
        return Reasoning([f"Its probability of that outcome, {chance(score)}, was given as its {attribute}."])

    def basis(self, has_probability: bool) -> str:
        if has_probability:
            return f"given as {self.settings.attribute}"
        return f"{self.settings.attribute} is missing"

    def remedy(self) -> str:
        return f"Give each case its {self.settings.attribute} when it opens."
