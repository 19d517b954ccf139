"""Events about reviewers, their losses, and probabilities supplied from outside."""

from fractions import Fraction
from typing import Annotated, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from trisect.events.base import Event, Patch, Strict
from trisect.events.conditions import Condition
from trisect.events.errors import InvalidInput
from trisect.events.numbers import Positive, Probability, exact, spell
from trisect.events.values import Name

FIRST_REVIEWER = "default"
"""The name of a reviewer who is given only by losses or thresholds."""


def _loss(given: object) -> Fraction | tuple[Fraction, Fraction]:
    if not isinstance(given, list | tuple):
        return exact(given)
    if len(given) != 2:
        raise InvalidInput("give one number, or a pair [if member, if not].")
    return exact(given[0]), exact(given[1])


Loss = Annotated[
    Fraction | tuple[Fraction, Fraction],
    PlainValidator(_loss, json_schema_input_type=float | str | tuple[float | str, float | str]),
    PlainSerializer(lambda loss: list(map(spell, loss)) if isinstance(loss, tuple) else spell(loss)),
]


class Losses(Strict):
    """What each action costs: one number, or a pair [if member, if not]."""

    accept: Loss
    """As one number, the cost of a wrong accept."""
    defer: Loss
    """As one number, the cost of any deferral."""
    reject: Loss
    """As one number, the cost of a wrong reject."""

    def matrix(self) -> tuple[Fraction, Fraction, Fraction, Fraction, Fraction, Fraction]:
        """PP, BP, NP, NN, BN, PN: the action (P accept, B defer, N reject), then the truth."""
        zero = Fraction(0)
        pp, pn = self.accept if isinstance(self.accept, tuple) else (zero, self.accept)
        bp, bn = self.defer if isinstance(self.defer, tuple) else (self.defer, self.defer)
        np, nn = self.reject if isinstance(self.reject, tuple) else (self.reject, zero)
        return pp, bp, np, nn, bn, pn

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        pp, bp, np, nn, bn, pn = self.matrix()
        for who, right, wrong, costs in (
            ("member", "accepting", "rejecting", (pp, bp, np)),
            ("non-member", "rejecting", "accepting", (nn, bn, pn)),
        ):
            if not 0 <= costs[0] <= costs[1] <= costs[2]:
                least, middle, most = map(spell, costs)
                raise InvalidInput(
                    f"the losses are out of order: for a {who}, {right} costs {least}, deferring {middle} "
                    f"and {wrong} {most}. Make 0 ≤ {right} ≤ deferring ≤ {wrong}."
                )
        if (pp, pn) == (np, nn):
            raise InvalidInput("accepting and rejecting cost the same. Make a wrong decision cost more.")
        return self


class Thresholds(Strict):
    """Accept from alpha upwards; otherwise reject from beta downwards."""

    alpha: Probability
    beta: Probability

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.beta > self.alpha:
            raise InvalidInput(f"beta ({spell(self.beta)}) is above alpha ({spell(self.alpha)}). Swap them.")
        return self


class Stance(Strict):
    """Losses or thresholds, never both."""

    losses: Losses | None = None
    thresholds: Thresholds | None = None

    @model_validator(mode="after")
    def _one_of_the_two(self) -> Self:
        if (self.losses is None) == (self.thresholds is None):
            raise InvalidInput("give either losses or thresholds.")
        return self


class Special(Stance):
    """A reviewer's exception: another stance for one target, for some blocks, or both."""

    target: Name | None = None
    """Every target if left out."""
    where: Condition = Field(default_factory=dict)
    """Every block if left out."""


class ReviewerJoined(Stance, Event):
    """A reviewer joins the panel."""

    type: Literal["reviewer_joined"] = "reviewer_joined"
    reviewer: Name
    weight: Positive = Fraction(1)
    exceptions: tuple[Special, ...] = ()
    """The first that matches wins."""


class ReviewerAmended(Patch, Event):
    """Changes only the fields given. Losses replace thresholds, and thresholds losses."""

    type: Literal["reviewer_amended"] = "reviewer_amended"
    reviewer: Name
    weight: Positive | None = None
    losses: Losses | None = None
    thresholds: Thresholds | None = None
    exceptions: tuple[Special, ...] | None = None
    """Replaces the whole list; [] clears it."""

    def applied_to(self, reviewer: ReviewerJoined) -> ReviewerJoined:
        stance = self if self.losses or self.thresholds else reviewer
        return ReviewerJoined(
            reviewer=self.reviewer,
            weight=self.weight or reviewer.weight,
            losses=stance.losses,
            thresholds=stance.thresholds,
            exceptions=reviewer.exceptions if self.exceptions is None else self.exceptions,
        )


class ReviewerLeft(Event):
    """A reviewer leaves the panel."""

    type: Literal["reviewer_left"] = "reviewer_left"
    reviewer: Name


class Assessed(Event):
    """Supplies the probability for the blocks that match, over any estimator."""

    type: Literal["assessed"] = "assessed"
    probability: Probability | None
    """Null lifts the assessment that has the same `where`."""
    where: Condition = Field(default_factory=dict)
    """Every block if left out."""
    target: Name | None = None
