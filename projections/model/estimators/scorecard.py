"""Whole points, which were learnt once and are read from the log."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import cached_property
from math import log
from typing import Self

from trisect.events.cards import Card, PrecedentCounts
from trisect.events.clock import spell_duration
from trisect.events.errors import counted, listed
from trisect.events.wording import chance, figure, percent
from trisect.projections.model.estimators.interface import (
    NO_PROBABILITY,
    BaseEstimator,
    Estimate,
    Lean,
    Push,
    Reasoning,
)
from trisect.projections.model.evidence import FitEvidence, RecordedFit, Share
from trisect.projections.model.naming import target_in_words
from trisect.projections.model.partition import Code, Key, Where
from trisect.projections.model.points import (
    FEWEST_OF_EACH,
    ODDS_PER_POINT,
    CardReader,
    card_reader,
    chance_of,
    points_in_words,
)
from trisect.projections.model.terms import CardTerm, attribute_term, pair_term, terms_of

_WEIGHT_OF_A_POINT = log(ODDS_PER_POINT)
_MOST_NAMED = 5
_ONE_IN = 20
"""Slow outcomes are worth a notice once they are more than one in so many."""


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

    def reader(self) -> CardReader | None:
        return self._reader

    def estimate(self, key: Key) -> Estimate:
        if self._reader is None or self._reader.card.standing_down:
            return NO_PROBABILITY
        numerator, denominator = chance_of(self._reader.total(key))
        return Estimate(0, numerator, denominator)

    def estimates(self, keys: Sequence[Key], points: Sequence[int | None]) -> list[Estimate]:
        if self._reader is None or self._reader.card.standing_down:
            return [NO_PROBABILITY] * len(keys)
        by_total = {total: Estimate(0, *chance_of(total)) for total in set(points)}
        return list(map(by_total.__getitem__, points))

    def lean(self, attribute: int, code: Code, where: Where) -> Lean:
        assert self._reader
        ((name, value),) = where.items()
        term = attribute_term(name, self._reader.card.attributes[name], value)
        return Lean(term.when or where, term.points * _WEIGHT_OF_A_POINT)

    def pair_leans(self, key: Key) -> list[Lean]:
        assert self._reader
        return [self._lean_by_pair[id(pair)] for pair in self._reader.pairs_holding(key)]

    @cached_property
    def _lean_by_pair(self) -> dict[int, Lean]:
        assert self._reader
        pairs = self._reader.card.pairs
        return {id(pair): Lean(pair_term(pair).when, pair.points * _WEIGHT_OF_A_POINT) for pair in pairs}

    def explain(self, key: Key, where: Where, share: Share) -> Reasoning:
        assert self._reader
        points = points_in_words(self._reader.total(key))
        probability = self.estimate(key).at(share)
        if probability is None:
            sentence = f"It has {points}, but the scorecard is standing down, so there is no probability."
        else:
            sentence = (
                f"It has {points}, which puts the probability of that outcome at {chance(probability)}; "
                "more points make it likelier."
            )
        terms = terms_of(self._reader, key, where)
        pushes = [_push(term) for term in terms if term.attributes and term.points]
        return Reasoning([sentence], pushes=pushes, terms=terms)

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

    def notices(self) -> list[str]:
        notices: list[str] = []
        if self._reader is not None:
            notices += self._card_notices(self._reader.card)
        notices += self._unsettled_notices(self._precedents())
        notices += self._too_soon_notices(self._precedents())
        notices += _slow_outcome_notices(self._precedents())
        notices += self._attribute_notices(self._precedents())
        return notices

    def routine_notices(self) -> list[str]:
        precedents = self._precedents()
        if precedents.unsettled > precedents.used:  # Those are more than the newest cases.
            return []
        return list(self._unsettled_notices(precedents))

    def _card_notices(self, card: Card) -> Iterator[str]:
        scorecard = f"The scorecard for {target_in_words(self._recorded.model, self._recorded.target)}"
        if card.standing_down:
            cases, cost = card.standing_down.cases, card.standing_down.cost
            dearer = "more than" if cost is None else f"{figure(cost)} times as much as"
            yield (
                f"{scorecard} is standing down, and defers every case: on the last {cases:,} outcomes it would have "
                f"cost {dearer} deferring. Keep recording outcomes; it resumes at the first fit that finds otherwise."
            )
        if card.half_life:
            yield (
                f"{scorecard} gives newer precedents more weight, halving every {card.half_life:,}, since outcomes "
                "have been changing. That needs nothing from you; trisect backtest shows how well it keeps up."
            )

    def _unsettled_notices(self, precedents: PrecedentCounts) -> Iterator[str]:
        model = self._recorded.model
        if precedents.unsettled:
            yield (
                f"The last fit held back {counted(precedents.unsettled, 'outcome')} as unsettled: quick outcomes "
                f"mislead, so each waits until {percent(model.settled)} of the cases opened around the same time have "
                "theirs. That is normal for the newest cases. If older ones lack outcomes, record those, or withdraw "
                "cases that will never have one, and append {type: fitted}; or lower the model's settled."
            )

    def _too_soon_notices(self, precedents: PrecedentCounts) -> Iterator[str]:
        model = self._recorded.model
        if precedents.too_soon:
            yield (
                f"The last fit left out {counted(precedents.too_soon, 'case')} whose outcome came before the decision "
                f"point, {_decision_point(model.decide_at)}. If cases are decided sooner, lower the model's decide_at."
            )

    def _attribute_notices(self, precedents: PrecedentCounts) -> Iterator[str]:
        if precedents.rarely_known:
            names = listed(precedents.rarely_known, _MOST_NAMED)
            most = max(precedents.rarely_known.values())
            known = f"at most {most:,}" if most else "none"
            yield (
                f"Rarely known at the decision point, {_decision_point(self._recorded.model.decide_at)}: {names}, "
                f"for {known} of {precedents.used:,} precedents. If cases are decided later, raise the model's "
                "decide_at; or else leave such attributes out of its use."
            )
        if precedents.uncut:
            yield (
                f"Numbers with no cuts, whose order the scorecard cannot see: {listed(precedents.uncut, _MOST_NAMED)}. "
                "Give each some, as in {type: configured, attributes: {NAME: {cuts: [10, 20]}}}."
            )

    def remedy(self) -> str:
        return f"A scorecard needs {FEWEST_OF_EACH} members and as many others to learn from. Record more outcomes."

    def _precedents(self) -> PrecedentCounts:
        event = self._recorded.event
        if event is None or event.precedents is None:
            return PrecedentCounts.model_construct(used=0, members={})
        return event.precedents


def _slow_outcome_notices(precedents: PrecedentCounts) -> Iterator[str]:
    if precedents.given_up * _ONE_IN > precedents.used:
        yield (
            f"The last fit no longer waited for {counted(precedents.given_up, 'pending case')}, which had waited far "
            "longer than outcomes take. If they are merely slow, it has learnt only from the quick ones: record "
            "their outcomes. If they will never have one, withdraw them."
        )
    members = sum(precedents.members.values())
    if precedents.after_horizon * _ONE_IN > members:
        yield (
            f"Of the {members:,} members that the last fit learnt from, {precedents.after_horizon:,} became members "
            "only after the horizon. So newer cases look safer than they will turn out, and probabilities run low. "
            "Start a new log with a horizon that is long enough for outcomes to show."
        )


def _push(term: CardTerm) -> Push:
    subject = term.condition
    if term.kind == "pair":
        subject = f"having both {subject}"
    verb = "adds" if term.points > 0 else "takes off"
    return Push(f"{subject} {verb} {points_in_words(abs(term.points))}", upwards=term.points > 0)


def _decision_point(decide_at: timedelta) -> str:
    if not decide_at:
        return "a case's opening"
    return f"{spell_duration(decide_at)} after a case opens"
