"""Whole points, which were learnt once and are read from the log."""

from collections.abc import Mapping
from typing import Self

from trisect.events.cards import PrecedentCounts
from trisect.events.conditions import Test
from trisect.events.errors import counted
from trisect.events.wording import chance
from trisect.projections.model.estimators.interface import NO_PROBABILITY, BaseEstimator, Estimate, Reasoning
from trisect.projections.model.evidence import FitEvidence, RecordedFit, Share
from trisect.projections.model.partition import Key
from trisect.projections.model.points import FEWEST_OF_EACH, CardReader, card_reader, chance_of


class ScorecardEstimator(BaseEstimator):
    """odds = (21/20) ^ total, where a block's total is the sum of its points. Its own k and n play no part."""

    is_recorded = True
    bins = 16  # Its learner draws neighbouring bins together, so fine ones do no harm.

    def fit(self, evidence: FitEvidence) -> Self:
        if "card" not in evidence.memo:
            recorded = evidence.recorded()
            evidence.memo["card"] = (recorded, card_reader(recorded))
        self._recorded: RecordedFit
        self._reader: CardReader | None
        self._recorded, self._reader = evidence.memo["card"]
        return super().fit(evidence)

    def estimate(self, key: Key) -> Estimate:
        if self._reader is None or self._reader.card.standing_down:
            return NO_PROBABILITY
        numerator, denominator = chance_of(self._reader.total(key))
        return Estimate(0, numerator, denominator)

    def explain(self, key: Key, where: Mapping[str, Test], share: Share, target: str) -> Reasoning:
        assert self._reader
        points = counted(self._reader.total(key), "point")
        return Reasoning([f"Its {points} give a probability of {chance(self.estimate(key).at(share))}."])

    def basis(self, has_probability: bool) -> str | None:
        if has_probability:
            return f"a scorecard learnt from {counted(self._precedents().used, 'precedent')}"
        return self.shortage() or "the scorecard is standing down"

    def shortage(self) -> str | None:
        if self._reader is not None:
            return None
        precedents = self._precedents()
        members = precedents.members.get(self._recorded.target, 0)
        return (
            f"the last fit had {counted(members, 'member')} and {counted(precedents.used - members, 'non-member')} "
            f"to learn from, and a scorecard needs {FEWEST_OF_EACH} of each"
        )

    def remedy(self) -> str:
        return f"A scorecard needs {FEWEST_OF_EACH} members and as many others to learn from. Record more outcomes."

    def _precedents(self) -> PrecedentCounts:
        event = self._recorded.event
        if event is None or event.precedents is None:
            return PrecedentCounts.model_construct(used=0, members={})
        return event.precedents
