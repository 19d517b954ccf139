"""Events about reviewers, their losses, and probabilities supplied from outside."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import combinations
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple, Self, Unpack

from frozendict import frozendict
from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from trisect.events.base import Circumstances, Event, Patch, Strict
from trisect.events.conditions import Condition
from trisect.events.errors import InvalidInput
from trisect.events.numbers import GivenNumber, NotNegative, Positive, Probability, exact, spell
from trisect.events.values import Id, Name

FIRST_REVIEWER = "default"
"""The name of a reviewer who is given only by losses or thresholds."""
REPARTITIONING = ("configured", "reviewer_joined", "reviewer_amended", "reviewer_left")
"""The types of event that can put every case in a new block."""


class PerUnit(Strict):
    """A loss that depends on the case: `rate` times its value of the attribute `per`."""

    per: Name
    rate: NotNegative

    if TYPE_CHECKING:

        def __init__(self, *, per: str, rate: GivenNumber) -> None: ...

    def __str__(self) -> str:
        return f"{spell(self.rate)} × {self.per}"


Cost = Fraction | PerUnit
Amounts = Mapping[str, Fraction]
"""A case's values of the attributes that losses go by."""
_NO_AMOUNTS: Amounts = frozendict()
_NOTHING = Fraction(0)


def _cost(given: object) -> Cost:
    if isinstance(given, PerUnit | Mapping):
        return PerUnit.parse(given)
    return exact(given)


def _loss(given: object) -> Cost | tuple[Cost, Cost]:
    if not isinstance(given, list | tuple):
        return _cost(given)
    if len(given) != 2:
        raise InvalidInput("give one number, or a pair [if member, if not].")
    if_member, if_not = given
    return _cost(if_member), _cost(if_not)


def _spell_loss(loss: Cost | tuple[Cost, Cost]) -> object:
    if isinstance(loss, tuple):
        return list(map(_spell_loss, loss))
    if isinstance(loss, PerUnit):
        return {"per": loss.per, "rate": spell(loss.rate)}
    return spell(loss)


def _in_words(loss: Cost | tuple[Cost, Cost]) -> str:
    if isinstance(loss, tuple):
        return " / ".join(map(_in_words, loss))
    if isinstance(loss, PerUnit):
        return str(loss)
    return spell(loss)


Loss = Annotated[
    Cost | tuple[Cost, Cost],
    PlainValidator(
        _loss, json_schema_input_type=float | str | PerUnit | tuple[float | str | PerUnit, float | str | PerUnit]
    ),
    PlainSerializer(_spell_loss),
]


_GivenCost = GivenNumber | PerUnit | Mapping[str, object]
GivenLoss = _GivenCost | Sequence[_GivenCost]
"""What a caller may give as a loss."""


class LossMatrix(NamedTuple):
    """The papers' λ. The first letter is the action (p accept, b defer, n reject), the second the truth (p member)."""

    pp: Fraction
    bp: Fraction
    np: Fraction
    nn: Fraction
    bn: Fraction
    pn: Fraction


class Losses(Strict):
    """What each action costs: one number, or a pair [if member, if not]. Any number may be {per, rate} instead."""

    accept: Loss
    """As one number, the cost of a wrong accept."""
    defer: Loss
    """As one number, the cost of any deferral."""
    reject: Loss
    """As one number, the cost of a wrong reject."""

    if TYPE_CHECKING:

        def __init__(self, *, accept: GivenLoss, defer: GivenLoss, reject: GivenLoss) -> None: ...

    @property
    def attributes(self) -> tuple[str, ...]:
        """Those that some loss goes by."""
        return tuple(dict.fromkeys(cost.per for cost in self._costs() if isinstance(cost, PerUnit)))

    def matrix(self, amounts: Amounts = _NO_AMOUNTS) -> LossMatrix:
        """All six losses.

        Parameters
        ----------
        amounts : mapping of str to Fraction, optional
            A case's values of the `attributes`. One that is left out counts as 0.

        Examples
        --------
        >>> Losses(accept=2, defer=1, reject=8).matrix().np
        Fraction(8, 1)
        >>> Losses(accept=2, defer=1, reject={"per": "amount", "rate": 0.6}).matrix({"amount": 50}).np
        Fraction(30, 1)
        """
        return LossMatrix._make([_priced(cost, amounts) for cost in self._costs()])

    def in_words(self) -> str:
        """The losses of accepting, deferring and rejecting.

        Examples
        --------
        >>> Losses(accept=2, defer=1, reject={"per": "amount", "rate": 0.6}).in_words()
        '2, 1, 0.6 × amount'
        """
        return ", ".join(map(_in_words, (self.accept, self.defer, self.reject)))

    def _costs(self) -> tuple[Cost, Cost, Cost, Cost, Cost, Cost]:
        """In the order of a `LossMatrix`."""
        pp, pn = _pair(self.accept, if_member=_NOTHING)
        bp, bn = _pair(self.defer)
        np, nn = _pair(self.reject, if_not=_NOTHING)
        return pp, bp, np, nn, bn, pn

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        pp, bp, np, nn, bn, pn = self._costs()
        _check_order("member", right="accepting", wrong="rejecting", costs=(pp, bp, np))
        _check_order("non-member", right="rejecting", wrong="accepting", costs=(nn, bn, pn))
        if pp == np and pn == nn:
            raise InvalidInput("accepting and rejecting cost the same. Make a wrong decision cost more.")
        return self


def _priced(cost: Cost, amounts: Amounts) -> Fraction:
    if type(cost) is Fraction:
        return cost
    assert isinstance(cost, PerUnit)
    return cost.rate * amounts.get(cost.per, 0)


def _pair(loss: Loss, if_member: Cost | None = None, if_not: Cost | None = None) -> tuple[Cost, Cost]:
    """A loss as [if member, if not]. One number stands for each side that is not given here."""
    if isinstance(loss, tuple):
        return loss
    if if_member is None:
        if_member = loss
    if if_not is None:
        if_not = loss
    return if_member, if_not


def _check_order(who: str, right: str, wrong: str, costs: tuple[Cost, Cost, Cost]) -> None:
    if any(_always_exceeds(earlier, later) for earlier, later in combinations((_NOTHING, *costs), 2)):
        least, middle, most = map(_in_words, costs)
        raise InvalidInput(
            f"the losses are out of order: for a {who}, {right} costs {least}, deferring {middle} "
            f"and {wrong} {most}. Make 0 ≤ {right} ≤ deferring ≤ {wrong}."
        )


def _always_exceeds(one: Cost, other: Cost) -> bool:
    """Which of a fixed loss and a rate is more depends on the case, as it does for rates of different attributes."""
    if isinstance(one, PerUnit) and isinstance(other, PerUnit):
        return one.per == other.per and one.rate > other.rate
    if isinstance(one, PerUnit) or isinstance(other, PerUnit):
        return False
    return one > other


class Thresholds(Strict):
    """Accept from alpha upwards; otherwise reject from beta downwards."""

    alpha: Probability
    beta: Probability

    if TYPE_CHECKING:

        def __init__(self, *, alpha: GivenNumber, beta: GivenNumber) -> None: ...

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

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            losses: Losses | Mapping[str, object] | None = ...,
            thresholds: Thresholds | Mapping[str, object] | None = ...,
            target: str | None = ...,
            where: Mapping[str, object] = ...,
        ) -> None: ...


class ReviewerJoined(Stance, Event):
    """A reviewer joins the panel."""

    type: Literal["reviewer_joined"] = "reviewer_joined"
    reviewer: Name
    weight: Positive = Fraction(1)
    exceptions: tuple[Special, ...] = ()
    """The first that matches wins."""

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            reviewer: Id,
            losses: Losses | Mapping[str, object] | None = ...,
            thresholds: Thresholds | Mapping[str, object] | None = ...,
            weight: GivenNumber = ...,
            exceptions: Sequence[Special | Mapping[str, object]] = ...,
            type: Literal["reviewer_joined"] = ...,
            **circumstances: Unpack[Circumstances],
        ) -> None: ...


class ReviewerAmended(Patch, Event):
    """Changes only the fields given. Losses replace thresholds, and thresholds losses."""

    type: Literal["reviewer_amended"] = "reviewer_amended"
    reviewer: Name
    weight: Positive | None = None
    losses: Losses | None = None
    thresholds: Thresholds | None = None
    exceptions: tuple[Special, ...] | None = None
    """Replaces the whole list; [] clears it."""

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            reviewer: Id,
            losses: Losses | Mapping[str, object] | None = ...,
            thresholds: Thresholds | Mapping[str, object] | None = ...,
            weight: GivenNumber | None = ...,
            exceptions: Sequence[Special | Mapping[str, object]] | None = ...,
            type: Literal["reviewer_amended"] = ...,
            **circumstances: Unpack[Circumstances],
        ) -> None: ...


def amount_attributes(reviewer: ReviewerJoined | ReviewerAmended) -> set[str]:
    """The attributes that a reviewer's losses go by, those of their exceptions included."""
    every_losses = [reviewer.losses, *(exception.losses for exception in reviewer.exceptions or ())]
    return {attribute for losses in every_losses if losses for attribute in losses.attributes}


class ReviewerLeft(Event):
    """A reviewer leaves the panel."""

    type: Literal["reviewer_left"] = "reviewer_left"
    reviewer: Name

    if TYPE_CHECKING:

        def __init__(
            self, *, reviewer: Id, type: Literal["reviewer_left"] = ..., **circumstances: Unpack[Circumstances]
        ) -> None: ...


class Assessed(Event):
    """Supplies the probability for the blocks that match, over any estimator."""

    type: Literal["assessed"] = "assessed"
    probability: Probability | None
    """Null lifts the assessment that has the same `where`."""
    where: Condition = Field(default_factory=dict)
    """Every block if left out."""
    target: Name | None = None

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            probability: GivenNumber | None,
            where: Mapping[str, object] = ...,
            target: str | None = ...,
            type: Literal["assessed"] = ...,
            **circumstances: Unpack[Circumstances],
        ) -> None: ...
