"""Deciding cases that the estimator has not seen: who takes part, and what is tallied."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import NamedTuple, Protocol

from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.findings import Method
from trisect.events.cases import Decision, Fitted
from trisect.events.estimator import Estimator
from trisect.events.model import Model
from trisect.events.panel import Losses
from trisect.projections.model.estimators import ESTIMATORS, make_estimator
from trisect.projections.model.evidence import Evidence, RecordedFit, Share
from trisect.projections.model.partition import Key
from trisect.projections.model.policies import Panel
from trisect.projections.model.regions import Scale, scale
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.model.thresholds import expected_losses, from_losses


class Contender(NamedTuple):
    """One way of deciding. With `losses` those decide; without, the panel and its assessments do."""

    target: str
    attributes: tuple[str, ...]
    estimator: Estimator
    losses: Losses | None = None
    keeps_chances: bool = True
    """Whether the probabilities are wanted, as well as the decisions."""

    @property
    def is_recorded(self) -> bool:
        """Whether its estimator needs a fit's event, as a scorecard does."""
        return ESTIMATORS[self.estimator.kind].is_recorded

    def fitted(self, evidence: Evidence, rulebook: Rulebook, event: Fitted | None) -> Callable[[Key], Scale]:
        """What decides each block, once the estimator has taken up this evidence and the fit's event."""
        recorded = RecordedFit(event, self.target, rulebook.model, self.attributes)
        estimator = make_estimator(self.estimator).fit(evidence.for_target(self.target, lambda: recorded))
        if self.losses is None:
            return partial(scale, rulebook, estimator, target=self.target)
        panel = Panel({"": from_losses(self.losses)}, [Fraction(1)], "conservative")
        return lambda key: Scale(estimator.estimate(key), panel, False)


@dataclass
class HeldOut:
    """How held-out cases were decided, and with what probabilities."""

    decided: Counter[tuple[Decision, bool]] = field(default_factory=Counter)
    """Cases by their decision, and by whether they are members."""
    chances: list[tuple[int, int, int, int]] = field(default_factory=list)
    """A numerator and a denominator, then how many members and how many others had that p."""

    @classmethod
    def joined(cls, parts: Iterable["HeldOut"]) -> "HeldOut":
        """The cases of several, together."""
        whole = cls()
        for part in parts:
            whole.decided += part.decided
            whole.chances += part.chances
        return whole

    def add(self, scale: Scale, block: Share, members: int, others: int) -> None:
        """Decide so many members and others, in a block with this evidence."""
        weight, pro, total = scale.estimate
        numerator = block.k * weight + pro
        denominator = block.n * weight + total
        decision = scale.panel.decide(numerator, denominator)
        self.decided[decision, True] += members
        self.decided[decision, False] += others
        self.chances.append((numerator, denominator, members, others))

    def loss(self, losses: Losses) -> Fraction:
        """What all the decisions cost."""
        if_member = expected_losses(losses, Fraction(1))
        if_not = expected_losses(losses, Fraction(0))
        total = Fraction(0)
        for (decision, is_member), count in self.decided.items():
            prices = if_member if is_member else if_not
            total += count * prices[decision]
        return total


class Trials(Protocol):
    """A way of holding cases out."""

    method: Method
    folds: int | None
    dated: bool
    """Whether the cases come from a dated log."""
    outdated: bool
    """Whether `as_it_is` goes by rules that have changed since."""

    def run(self, contenders: Sequence[Contender], budget: Budget) -> list[HeldOut]:
        """How each contender would have decided."""

    def as_it_is(self, target: str, budget: Budget) -> HeldOut:
        """How the engine itself decides."""


def lacking(model: Model, method: Method) -> str:
    """Why held-out cases may have had no probability, and what to do."""
    if method == "folds":
        return make_estimator(model.estimator).remedy()
    cause = "There was too little evidence yet when they opened"
    if model.horizon:
        cause += ", as happens under a horizon"
    return f"{cause}. The method folds uses today's evidence."
