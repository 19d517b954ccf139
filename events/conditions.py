"""Conditions: each named attribute must have a value, one of several values, or lie in a range."""

from collections.abc import Mapping
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import PlainSerializer, PlainValidator, model_validator

from trisect.events.base import Strict
from trisect.events.errors import InvalidInput
from trisect.events.numbers import Exact, GivenNumber, spell
from trisect.events.values import Name, Raw, raw


class Range(Strict):
    """The numbers from `at_least` up to, but not including, `below`.

    Parameters
    ----------
    at_least : number or str, optional
        The lower bound, which is in the range. It is kept as an exact fraction.
    below : number or str, optional
        The upper bound, which is not in the range.

    Raises
    ------
    InvalidInput
        If neither bound is given, or if no number lies between them.

    Examples
    --------
    >>> import trisect
    >>> second_year = trisect.events.Range(at_least=12, below=24)
    >>> 12 in second_year, 24 in second_year
    (True, False)
    """

    at_least: Exact | None = None
    below: Exact | None = None

    if TYPE_CHECKING:

        def __init__(self, *, at_least: GivenNumber | None = ..., below: GivenNumber | None = ...) -> None: ...

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if self.at_least is None and self.below is None:
            raise InvalidInput("the range has no bound. Give at_least, below or both.")
        if self.at_least is not None and self.below is not None and self.at_least >= self.below:
            raise InvalidInput("no number is in this range. Make at_least less than below.")
        return self

    def __contains__(self, number: Fraction) -> bool:
        high_enough = self.at_least is None or number >= self.at_least
        if not high_enough:
            return False
        return self.below is None or number < self.below

    def bounds(self) -> dict[str, Fraction]:
        """The bounds that it has.

        Returns
        -------
        dict of str to Fraction
            With the key "at_least", "below" or both, in that order.

        Examples
        --------
        >>> import trisect
        >>> trisect.events.Range(below=0.5).bounds()
        {'below': Fraction(1, 2)}
        """
        return {side: bound for side, bound in self if bound is not None}


Test = Range | tuple[Raw, ...] | Raw
"""What a condition asks of one attribute: to lie in a range, to have one of several values, or to have one value."""


def _parse_test(given: object) -> Test:
    if isinstance(given, Range | Mapping):
        return Range.parse(given)
    if not isinstance(given, list | tuple):
        return raw(given)
    if not given:
        raise InvalidInput("the list is empty, so nothing would match. Give at least one value.")
    return tuple(map(raw, given))


def _serialise_test(test: Test) -> object:
    if isinstance(test, Range):
        return {side: spell(bound) for side, bound in test.bounds().items()}
    if isinstance(test, tuple):
        return list(test)
    return test


Condition = dict[
    Name,
    Annotated[
        Test,
        PlainValidator(_parse_test, json_schema_input_type=Range | list[Raw | bool] | Raw | bool),
        PlainSerializer(_serialise_test),
    ],
]
"""A test for each of some attributes. It holds when they all pass."""


def choices(test: tuple[Raw, ...] | Raw) -> tuple[Raw, ...]:
    """The values that pass a test that is not a range."""
    if isinstance(test, tuple):
        return test
    return (test,)


def describe(condition: Mapping[str, Test]) -> str:
    """A condition in words. One that always holds gives empty text.

    >>> describe({"colour": ("red", None), "months": Range(at_least=12)})
    'colour = red or missing and months ≥ 12'
    """
    clauses = [_describe_test(attribute, test) for attribute, test in condition.items()]
    return " and ".join(clauses)


def _describe_test(attribute: str, test: Test) -> str:
    if isinstance(test, Range):
        return _describe_range(attribute, test)
    if test is None:
        return f"{attribute} is missing"
    alternatives = " or ".join(map(_describe_value, choices(test)))
    return f"{attribute} = {alternatives}"


def _describe_value(value: Raw) -> str:
    if value is None:
        return "missing"
    return str(value)


def _describe_range(attribute: str, test: Range) -> str:
    if test.at_least is None:
        assert test.below is not None
        return f"{attribute} < {spell(test.below)}"
    if test.below is None:
        return f"{attribute} ≥ {spell(test.at_least)}"
    return f"{spell(test.at_least)} ≤ {attribute} < {spell(test.below)}"
