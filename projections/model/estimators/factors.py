"""What the estimators share in which each of a block's values multiplies the odds by a factor."""

from abc import abstractmethod
from fractions import Fraction
from math import inf, log
from typing import Self

from trisect.events.conditions import describe
from trisect.events.wording import chance, join
from trisect.projections.model.estimators.interface import BaseEstimator, Influence, Lean, Push, Reasoning
from trisect.projections.model.evidence import FitEvidence, Share
from trisect.projections.model.partition import Code, Key, Where

Factor = tuple[int, int]
"""A numerator and a denominator. They are never reduced, since that would take longer than all the rest."""
_NAMED_INFLUENCES = 2


class FactorEstimator(BaseEstimator):
    """Subclasses give each value's `factor`, and turn the `product` into an estimate."""

    def fit(self, evidence: FitEvidence) -> Self:
        if "factors" not in evidence.memo:
            evidence.memo["factors"] = [{} for _ in evidence.kinds]
        self._known: list[dict[Code, Factor]] = evidence.memo["factors"]
        return super().fit(evidence)

    @abstractmethod
    def factor(self, attribute: int, code: Code) -> Factor:
        """What one value of the attribute at this place does to the odds."""

    @abstractmethod
    def conclusion(self, key: Key, share: Share) -> list[str]:
        """The sentences that lead from what the values suggest to the probability."""

    def product(self, key: Key) -> Factor:
        """What all of a block's values do to the odds."""
        up = down = 1
        for numerator, denominator in self._factors(key):
            up *= numerator
            down *= denominator
        return up, down

    def _factors(self, key: Key) -> list[Factor]:
        """This runs for every block of a listing, so known factors are looked up without a loop in Python."""
        try:
            return list(map(dict.__getitem__, self._known, key))
        except KeyError:
            for attribute, (known, code) in enumerate(zip(self._known, key, strict=False)):
                if code not in known:
                    known[code] = self.factor(attribute, code)
            return self._factors(key)

    def lean(self, attribute: int, code: Code, where: Where) -> Lean:
        up, down = self.factor(attribute, code)
        if up == down:
            return Lean(where, 0)
        if not up or not down:
            return Lean(where, inf if up else -inf)
        return Lean(where, log(up) - log(down))

    def explain(self, key: Key, where: Where, share: Share) -> Reasoning:
        whole = self.evidence.whole
        prior = self.estimate(key).at(Share(0, 0))
        influences = sorted(self._influences(key, where), key=_weakness)
        opening = (
            f"At the last fit {whole.k:,} of all {whole.n:,} cases that count had that outcome, "
            f"and going by its values alone the chance is {chance(prior)}"
        )
        pushes = [_push(influence) for influence in influences if influence.factor != 1]
        strongest = [push.phrase for push in pushes[:_NAMED_INFLUENCES]]
        if strongest:
            opening += f": above all, {join(strongest)}"
        return Reasoning([f"{opening}.", *self.conclusion(key, share)], prior, influences, pushes)

    def _influences(self, key: Key, where: Where) -> list[Influence]:
        factors = self._factors(key)
        influences = []
        for attribute, (name, value) in enumerate(where.items()):
            up, down = factors[attribute]
            influence = Influence(
                attribute=name,
                condition=describe({name: value}),
                share=self.evidence.with_value(attribute, key[attribute]),
                factor=Fraction(up, down) if down else None,
            )
            influences.append(influence)
        return influences


def _weakness(influence: Influence) -> Fraction:
    """1 for a value that changes nothing, down to 0 for one that settles the matter either way."""
    if not influence.factor:
        return Fraction(0)
    return min(influence.factor, 1 / influence.factor)


def _push(influence: Influence) -> Push:
    if influence.factor is not None and influence.factor < 1:
        return Push(f"{influence.condition} lowers the chance", upwards=False)
    return Push(f"{influence.condition} raises the chance", upwards=True)
