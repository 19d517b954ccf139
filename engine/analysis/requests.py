"""What a caller can ask of the analyses, checked before any evidence is read."""

from fractions import Fraction
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from trisect.engine.analysis.findings import Kind, Method, Objective, Strategy
from trisect.events.base import Strict
from trisect.events.errors import InvalidInput, quoted
from trisect.events.numbers import Positive, Probability, exact, spell
from trisect.events.values import AnyCase


def _percentage(given: object) -> object:
    if isinstance(given, str) and given.strip().endswith("%"):
        return exact(given.strip().removesuffix("%")) / 100
    number = exact(given)
    if 1 < number <= 100:
        raise InvalidInput(f"{quoted(given)} is more than 1. For a percentage, write {spell(number)}%.")
    return number


Rate = Annotated[Probability, BeforeValidator(_percentage)]
"""A share from 0 to 1, which may be written as a percentage: "15%"."""


Every = Literal["day", "week", "month", "quarter", "year"]
"""The length of a monitor's periods."""


class Search(Strict):
    """Which reducts to look for, how, and for how long."""

    kind: Annotated[Kind, AnyCase]
    all: bool = False
    alpha: Rate | None = None
    objective: Annotated[Objective, AnyCase] = "total"
    strategy: Annotated[Strategy, AnyCase] = "exact"
    seconds: Positive = Fraction(1)
    bins: int | None = Field(default=None, ge=2)

    @model_validator(mode="after")
    def _options_fit_together(self) -> Self:
        if self.kind == "alpha" and not self.alpha:
            raise InvalidInput("an alpha reduct needs an alpha above 0. Give one, such as 0.8.")
        if self.kind != "alpha" and self.alpha is not None:
            raise InvalidInput(f"alpha belongs to alpha reducts, not to {self.kind} ones. Leave it out.")
        if self.kind != "cost" and self.objective != "total":
            raise InvalidInput(f"an objective belongs to cost reducts, not to {self.kind} ones. Leave it out.")
        if self.all and self.strategy != "exact":
            raise InvalidInput(f"the strategy {self.strategy} finds one reduct. Use exact to list them all.")
        return self


class Aim(Strict):
    """What tuned thresholds must achieve: a review budget, or two error rates. With neither, none are chosen."""

    budget: Rate | None = None
    accept_error: Rate | None = None
    reject_error: Rate | None = None

    @model_validator(mode="after")
    def _one_aim(self) -> Self:
        if self.accept_error is None and self.reject_error is None:
            return self
        if self.accept_error is None or self.reject_error is None or self.budget is not None:
            raise InvalidInput("give either a review budget, or both an accept error and a reject error.")
        return self


class Holding(Strict):
    """How cases are held out. With no method, the log's dates decide."""

    folds: int = Field(default=10, ge=2, le=1_000)
    method: Annotated[Method, AnyCase] | None = None


class Watch(Strict):
    """How a monitor divides time."""

    every: Annotated[Every, AnyCase]
