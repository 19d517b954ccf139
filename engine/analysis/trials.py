"""Deciding cases that the estimator has not seen: who takes part, and what is tallied."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Protocol

from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.findings import Method
from trisect.engine.analysis.sample import Sample
from trisect.engine.analysis.tuning import Rung
from trisect.engine.read.groups import GroupedCase
from trisect.events.cases import DEFER, Decision, Fitted
from trisect.events.estimator import Estimator
from trisect.events.model import Model
from trisect.events.values import Raw
from trisect.projections.model.estimators import ESTIMATORS, make_estimator
from trisect.projections.model.estimators.interface import BaseEstimator
from trisect.projections.model.evidence import Evidence, RecordedFit, Share
from trisect.projections.model.partition import Key
from trisect.projections.model.policies import Panel
from trisect.projections.model.regions import Scale, scale
from trisect.projections.model.rulebook import Rulebook, Stances
from trisect.projections.model.thresholds import expected_losses, from_losses


class Ruling(NamedTuple):
    """The decision on a held-out case. Its probability is a numerator over a denominator, which is 0 if it had none."""

    decision: Decision
    numerator: int
    denominator: int
    stances: Stances
    """Which of today's reviewers' stances apply to the case, and so which losses."""
    start_up: bool = False
    """It had no probability only because too few outcomes were known yet."""

    @classmethod
    def by(cls, scale: Scale, block: Share, stances: Stances) -> "Ruling":
        """The decision in a block with this evidence."""
        weight, pro, total = scale.estimate
        numerator = block.k * weight + pro
        denominator = block.n * weight + total
        return cls(scale.panel.decide(numerator, denominator), numerator, denominator, stances)


class HeldOutCase(NamedTuple):
    """One case of a dated log, decided at its decision point."""

    case: str
    at: int
    """The decision point."""
    values: Mapping[str, Raw]
    """What was known of it then, protected attributes included."""
    ruling: Ruling
    outcome: str | None
    """What it is evidence of now. None while that is unknown, as are `is_member` and `cost`."""
    is_member: bool | None
    cost: Fraction | None
    """By the losses that apply to it. None also without losses."""

    @property
    def probability(self) -> Fraction | None:
        """That of being a member."""
        if not self.ruling.denominator:
            return None
        return Fraction(self.ruling.numerator, self.ruling.denominator)


class Prices:
    """What a decision on one target costs, by the losses that apply to the case."""

    def __init__(self, rulebook: Rulebook, target: str) -> None:
        self._rulebook = rulebook
        self._target = target
        self.exist = rulebook.losses(target) is not None
        """Whether every case has losses."""
        self._known: dict[tuple[Stances, bool], dict[Decision, Fraction]] = {}

    def of(self, stances: Stances, decision: Decision, is_member: bool) -> Fraction | None:
        """The loss on one case."""
        if not self.exist:
            return None
        if (stances, is_member) not in self._known:
            losses = self._rulebook.losses(self._target, stances)
            assert losses
            self._known[stances, is_member] = expected_losses(losses, Fraction(is_member))
        return self._known[stances, is_member][decision]

    def total(self, held_out: "HeldOut") -> Fraction:
        """The loss on all these cases; 0 without losses."""
        total = Fraction(0)
        for (stances, decision, is_member), count in held_out.decided.items():
            total += count * (self.of(stances, decision, is_member) or 0)
        return total


class Contender(NamedTuple):
    """One way of deciding."""

    target: str
    attributes: tuple[str, ...]
    estimator: Estimator
    by_losses: bool = False
    """Whether the least expected loss decides, in place of the panel and its assessments."""
    keeps_chances: bool = True
    """Whether the probabilities are wanted, as well as the decisions."""

    @classmethod
    def of_model(cls, model: Model, target: str) -> "Contender":
        """The engine itself."""
        return cls(target, model.in_use, model.estimator)

    @property
    def is_recorded(self) -> bool:
        """Whether its estimator needs a fit's event, as a scorecard does."""
        return ESTIMATORS[self.estimator.kind].is_recorded

    def fitted(self, evidence: Evidence, rulebook: Rulebook, event: Fitted | None) -> "Decider":
        """What decides, once the estimator has taken up this evidence and the fit's event."""
        recorded = RecordedFit(event, self.target, rulebook.model, self.attributes)
        estimator = make_estimator(self.estimator).fit(evidence.for_target(self.target, lambda: recorded))
        return Decider(self, estimator, rulebook)


class Decider:
    """A contender after a fit."""

    def __init__(self, contender: Contender, estimator: BaseEstimator, rulebook: Rulebook) -> None:
        self._contender = contender
        self._estimator = estimator
        self._rulebook = rulebook
        self._least_loss: dict[Stances, Panel] = {}

    def __call__(self, key: Key) -> Scale:
        """What decides a block, by the panel and its assessments."""
        return scale(self._rulebook, self._estimator, key, self._contender.target)

    @cached_property
    def lacks_evidence(self) -> bool:
        """Whether the fit had too little evidence to give any block a probability."""
        return self._estimator.shortage() is not None

    def rule(self, key: Key, block: Share, stances: Stances) -> Ruling:
        """Decide a case to which these stances apply, in a block with this evidence.

        `key` has its codes for the contender's attributes, and then those of the numbers that the rules read.
        """
        if not self._contender.by_losses:
            return Ruling.by(self(key), block, stances)
        if self._rulebook.lacks_amount(stances):
            return Ruling.by(
                Scale(self._estimator.estimate(key), self._rulebook.panel_of(stances), False), block, stances
            )
        if stances not in self._least_loss:
            losses = self._rulebook.losses(self._contender.target, stances)
            assert losses
            self._least_loss[stances] = Panel({"": from_losses(losses)}, [Fraction(1)], "conservative")
        return Ruling.by(Scale(self._estimator.estimate(key), self._least_loss[stances], False), block, stances)


@dataclass
class HeldOut:
    """How held-out cases with a known outcome were decided, and with what probabilities."""

    decided: Counter[tuple[Stances, Decision, bool]] = field(default_factory=Counter)
    """Cases by the stances that apply to them, by their decision, and by whether they are members."""
    chances: defaultdict[Stances, list[Rung]] = field(default_factory=lambda: defaultdict(list))
    start_up: int = 0
    """How many had no probability only because too few outcomes were known yet."""
    cases: list[HeldOutCase] = field(default_factory=list)
    """Each of them by date, if it was made from those."""

    @classmethod
    def of(cls, cases: Iterable[HeldOutCase]) -> "HeldOut":
        """The tally of those whose outcome is known."""
        held_out = cls()
        for case in cases:
            if case.is_member is not None:
                held_out.add(case.ruling, members=int(case.is_member), others=int(not case.is_member))
                held_out.cases.append(case)
        return held_out

    @classmethod
    def joined(cls, parts: Iterable["HeldOut"]) -> "HeldOut":
        """The tallies of several, together."""
        whole = cls()
        for part in parts:
            whole.decided += part.decided
            whole.start_up += part.start_up
            for stances, chances in part.chances.items():
                whole.chances[stances] += chances
        return whole

    def add(self, ruling: Ruling, members: int, others: int) -> None:
        """Count so many members and others that had this ruling."""
        self.decided[ruling.stances, ruling.decision, True] += members
        self.decided[ruling.stances, ruling.decision, False] += others
        self.chances[ruling.stances].append((ruling.numerator, ruling.denominator, members, others))
        if ruling.start_up:
            self.start_up += members + others

    def merge_equal_chances(self) -> None:
        """Keep one rung for each probability. A scorecard gives a few hundred, however many cases there are."""
        for stances, chances in self.chances.items():
            merged: dict[tuple[int, int], Rung] = {}
            for numerator, denominator, members, others in chances:
                _, _, more_members, more_others = merged.get((numerator, denominator), (0, 0, 0, 0))
                merged[numerator, denominator] = (numerator, denominator, members + more_members, others + more_others)
            self.chances[stances] = list(merged.values())

    def count(self, decision: Decision, is_member: bool) -> int:
        """How many members, or how many others, got a decision."""
        return sum(count for (_, *kind), count in self.decided.items() if kind == [decision, is_member])

    def all_chances(self) -> Iterator[Rung]:
        """The chances, whatever stances apply."""
        return chain.from_iterable(self.chances.values())

    def all_deferred(self) -> "HeldOut":
        """The same cases, had every one been deferred."""
        deferred = HeldOut()
        for (stances, _, is_member), count in self.decided.items():
            deferred.decided[stances, DEFER, is_member] += count
        return deferred


class Trials(Protocol):
    """Some evidence, with a way of holding its cases out."""

    method: Method
    folds: int | None
    dated: bool
    """Whether the cases come from a dated log."""
    rulebook: Rulebook
    model: Model
    """With its protected attributes, which the rulebook may lack."""

    @property
    def sample(self) -> Sample:
        """The evidence as it is today."""

    def run(self, contenders: Sequence[Contender], budget: Budget) -> list[HeldOut]:
        """How each contender would have decided."""

    def by_todays_settings(self, target: str, budget: Budget) -> HeldOut:
        """How the engine itself would have decided, as it is now set."""

    def by_rules_of_the_day(self, target: str, budget: Budget) -> HeldOut | None:
        """How the log really decided, if that was by other rules and can be called held out."""

    def grouped(self, attribute: str, target: str, budget: Budget) -> list[GroupedCase]:
        """The cases of `by_todays_settings` one by one, each with its value of an attribute, protected or not."""

    def caveats(self, target: str) -> Iterator[str]:
        """What to know before relying on the results."""


def lacking(model: Model, method: Method) -> str:
    """Why held-out cases may have had no probability, and what to do."""
    estimator = make_estimator(model.estimator)
    if method == "folds" or not estimator.learns:
        return estimator.remedy()
    cause = "It could not be tested: too few outcomes were known when they were decided"
    if model.horizon:
        cause += ", as happens under a horizon"
    return f"{cause}. The method folds uses today's evidence."
