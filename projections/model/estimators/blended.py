"""A block's own share of members, drawn towards what its values suggest."""

from trisect.events.errors import counted
from trisect.events.wording import chance, figure
from trisect.projections.model.estimators.factors import Factor, FactorEstimator
from trisect.projections.model.estimators.interface import NO_PROBABILITY, Estimate
from trisect.projections.model.evidence import Share
from trisect.projections.model.partition import Code, Key

CAP = 20
"""How far the attributes together may move the odds, either way, without the block's own evidence."""


class Blended(FactorEstimator):
    """p = (k + m·q) / (n + m), where m is the `strength` and q the prior that the block's values suggest.

    With the base rate b = (K + 1) / (N + 2), each value has r = (k + m·b) / (n + m), from the evidence that has it.
    Then odds(q) = odds(b)·Π(odds(r) / odds(b)), the product being held within the cap.

    To keep to whole numbers, a strength of m/unit is used as m, beside counts that are multiplied by the unit.
    """

    uses_own_evidence = True

    def factor(self, attribute: int, code: Code) -> Factor:
        """odds(r) / odds(b). A missing value says nothing."""
        if code is None:
            return 1, 1
        strength, unit = self.settings.strength.as_integer_ratio()
        whole = self.evidence.whole
        value = self.evidence.with_value(attribute, code)
        base_pro = whole.k + 1
        base_con = whole.n - whole.k + 1
        scale = (whole.n + 2) * unit
        value_pro = value.k * scale + strength * base_pro
        value_con = (value.n - value.k) * scale + strength * base_con
        return value_pro * base_con, value_con * base_pro

    def estimate(self, key: Key) -> Estimate:
        if self._below_floor():
            return NO_PROBABILITY
        k, n = self.evidence.whole
        up, down = _capped(*self.product(key))
        prior_pro = (k + 1) * up
        prior_total = prior_pro + (n - k + 1) * down
        strength, unit = self.settings.strength.as_integer_ratio()
        return Estimate(unit * prior_total, strength * prior_pro, strength * prior_total)

    def _below_floor(self) -> bool:
        k, n = self.evidence.whole
        floor = self.settings.floor
        return k < floor or n - k < floor

    def conclusion(self, key: Key, share: Share) -> list[str]:
        sentences = []
        product = self.product(key)
        if _capped(*product) != product:
            sentences.append(f"Together its values would move the odds more than {CAP}-fold, and are held to that.")
        strength = self.settings.strength
        outcomes = "outcome" if strength == 1 else "outcomes"
        probability = self.estimate(key).at(share)
        sentences.append(
            f"Counting that as {figure(strength)} {outcomes} beside the block's own {share.n:,} "
            f"gives a probability of {chance(probability)}."
        )
        return sentences

    def basis(self, has_probability: bool) -> str | None:
        if has_probability:
            return "blended with cases that share its values"
        return self.shortage()

    def shortage(self) -> str | None:
        if not self._below_floor():
            return None
        k, n = self.evidence.whole
        return (
            f"the last fit had {counted(k, 'member')} and {counted(n - k, 'non-member')}, "
            f"and the blended estimator needs {self.settings.floor} of each"
        )

    def remedy(self) -> str:
        return f"The estimator needs {self.settings.floor} members and as many others. Record more, or lower its floor."


def _capped(up: int, down: int) -> Factor:
    if up > CAP * down:
        return CAP, 1
    if down > CAP * up:
        return 1, CAP
    return up, down
