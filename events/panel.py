"""Events about reviewers, their losses, and probabilities supplied from outside."""

from fractions import Fraction
from typing import Annotated, Literal, NamedTuple, Self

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
    if_member, if_not = given
    return exact(if_member), exact(if_not)


def _spell_loss(loss: Fraction | tuple[Fraction, Fraction]) -> object:
    if isinstance(loss, tuple):
        return list(map(spell, loss))
    return spell(loss)


Loss = Annotated[
    Fraction | tuple[Fraction, Fraction],
    PlainValidator(_loss, json_schema_input_type=float | str | tuple[float | str, float | str]),
    PlainSerializer(_spell_loss),
]


class LossMatrix(NamedTuple):
    """The papers' λ. The first letter is the action (p accept, b defer, n reject), the second the truth (p member)."""

    pp: Fraction
    bp: Fraction
    np: Fraction
    nn: Fraction
    bn: Fraction
    pn: Fraction


class Losses(Strict):
    """What each action costs: one number, or a pair [if member, if not]."""

    accept: Loss
    """As one number, the cost of a wrong accept."""
    defer: Loss
    """As one number, the cost of any deferral."""
    reject: Loss
    """As one number, the cost of a wrong reject."""

    def matrix(self) -> LossMatrix:
        """All six losses.

        Examples
        --------
        >>> Losses(accept=2, defer=1, reject=8).matrix().np
        Fraction(8, 1)
        """
        nothing = Fraction(0)
        pp, pn = _pair(self.accept, if_member=nothing)
        bp, bn = _pair(self.defer)
        np, nn = _pair(self.reject, if_not=nothing)
        return LossMatrix(pp=pp, bp=bp, np=np, nn=nn, bn=bn, pn=pn)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        pp, bp, np, nn, bn, pn = self.matrix()
        _check_order("member", right="accepting", wrong="rejecting", costs=(pp, bp, np))
        _check_order("non-member", right="rejecting", wrong="accepting", costs=(nn, bn, pn))
        if pp == np and pn == nn:
            raise InvalidInput("accepting and rejecting cost the same. Make a wrong decision cost more.")
        return self


def _pair(loss: Loss, if_member: Fraction | None = None, if_not: Fraction | None = None) -> tuple[Fraction, Fraction]:
    """A loss as [if member, if not]. One number stands for each side that is not given here."""
    if isinstance(loss, tuple):
        return loss
    if if_member is None:
        if_member = loss
    if if_not is None:
        if_not = loss
    return if_member, if_not


def _check_order(who: str, right: str, wrong: str, costs: tuple[Fraction, Fraction, Fraction]) -> None:
    least, middle, most = costs
    if not 0 <= least <= middle <= most:
        raise InvalidInput(
            f"the losses are out of order: for a {who}, {right} costs {spell(least)}, deferring {spell(middle)} "
            f"and {wrong} {spell(most)}. Make 0 ≤ {right} ≤ deferring ≤ {wrong}."
        )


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
