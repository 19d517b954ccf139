"""Conditions: each named attribute must have a value, one of several values, or lie in a range."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Annotated, Self

from pydantic import PlainSerializer, PlainValidator, model_validator

from trisect.events.base import Strict
from trisect.events.errors import InvalidInput
from trisect.events.numbers import Exact, spell
from trisect.events.values import Name, Raw, raw


class Range(Strict):
    """The numbers from `at_least` up to, but not including, `below`."""

    at_least: Exact | None = None
    below: Exact | None = None

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if self.at_least is None and self.below is None:
            raise InvalidInput("the range has no bound. Give at_least, below or both.")
        if self.at_least is not None and self.below is not None and self.at_least >= self.below:
            raise InvalidInput("no number is in this range. Make at_least less than below.")
        return self

    def __contains__(self, number: Fraction) -> bool:
        return (self.at_least is None or number >= self.at_least) and (self.below is None or number < self.below)

    def bounds(self) -> dict[str, Fraction]:
        return {side: bound for side, bound in self if bound is not None}


Test = Range | tuple[Raw, ...] | Raw


def _test(given: object) -> Test:
    if isinstance(given, Range | Mapping):
        return Range.parse(given)
    if not isinstance(given, list | tuple):
        return raw(given)
    if not given:
        raise InvalidInput("the list is empty, so nothing would match. Give at least one value.")
    return tuple(map(raw, given))


def _written(test: Test) -> object:
    if isinstance(test, Range):
        return {side: spell(bound) for side, bound in test.bounds().items()}
    return list(test) if isinstance(test, tuple) else test


Condition = dict[
    Name,
    Annotated[
        Test,
        PlainValidator(_test, json_schema_input_type=Range | list[Raw | bool] | Raw | bool),
        PlainSerializer(_written),
    ],
]


def choices(test: tuple[Raw, ...] | Raw) -> tuple[Raw, ...]:
    return test if isinstance(test, tuple) else (test,)


def describe(condition: Mapping[str, Test]) -> str:
    """A condition in words; nothing for one that always holds."""
    return " and ".join(_clause(attribute, test) for attribute, test in condition.items())


def _clause(attribute: str, test: Test) -> str:
    if not isinstance(test, Range):
        if test is None:
            return f"{attribute} is missing"
        return f"{attribute} = " + " or ".join("missing" if v is None else str(v) for v in choices(test))
    match [spell(bound) for bound in test.bounds().values()]:
        case [low, high]:
            return f"{low} ≤ {attribute} < {high}"
        case bounds:
            return f"{attribute} {'<' if test.at_least is None else '≥'} {bounds[0]}"
