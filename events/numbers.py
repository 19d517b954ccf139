"""Exact numbers: a typed 0.1, or the float 0.1, is one tenth."""

import re
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, PlainSerializer, PlainValidator

from trisect.events.errors import InvalidInput, quoted

GivenNumber = Fraction | Decimal | float | str
"""What a caller may give where a number is kept exactly."""

MAX_DIGITS = 400
_NUMBER = re.compile(r"[+-]?(?:\d+/0*[1-9]\d*|(?:\d+\.?\d*|\.\d+)(?:[eE](?P<exponent>[+-]?\d+))?)", re.ASCII)


class NumberLimits(NamedTuple):
    """How large a number may be."""

    digits: int
    exponent: int
    bound: int
    """The first whole number with too many digits."""


_INPUT_LIMITS = NumberLimits(digits=MAX_DIGITS, exponent=330, bound=10**MAX_DIGITS)
"""What a caller may give. It may be made tighter."""
_STORED_LIMITS = NumberLimits(digits=400, exponent=330, bound=10**400)
"""What a log may hold. It is part of the format, and is never made tighter."""


def exact(value: object) -> Fraction:
    """A caller's number, exactly as it was written.

    Raises `InvalidInput` if it is no number, or too long.

    >>> exact(0.1), exact("2/3")
    (Fraction(1, 10), Fraction(2, 3))
    """
    return _read(value, _INPUT_LIMITS)


def stored_number(value: object) -> Fraction | None:
    """The number that a value in a log stands for, or None if it stands for none."""
    try:
        return _read(value, _STORED_LIMITS)
    except InvalidInput:
        return None


def _read(value: object, limits: NumberLimits) -> Fraction:
    if isinstance(value, int | Fraction) and not isinstance(value, bool):
        number = Fraction(value)
    else:
        number = Fraction(_as_text(value, limits))
    if abs(number.numerator) >= limits.bound or number.denominator >= limits.bound:
        raise _too_long(limits)
    return number


def _as_text(value: object, limits: NumberLimits) -> str:
    """The text's size is checked before it is read, so that nothing huge is ever computed."""
    match = None
    if isinstance(value, str | Decimal | Real):
        text = str(value).strip()
        if len(text) <= 3 * limits.digits:
            match = _NUMBER.fullmatch(text)
    if match is None:
        raise InvalidInput(f"{quoted(value)} is not a number. Write one such as 12, 0.25 or 2/3.")
    exponent = match["exponent"]
    if exponent and abs(int(exponent)) > limits.exponent:
        raise _too_long(limits)
    return match[0]


def _too_long(limits: NumberLimits) -> InvalidInput:
    return InvalidInput(f"a number may have {limits.digits} digits and an exponent up to {limits.exponent}. Round it.")


def spell(number: Fraction) -> str:
    """Text that `exact` reads back to the same number: a decimal where one exists.

    >>> spell(Fraction(1, 8)), spell(Fraction(2, 3))
    ('0.125', '2/3')
    """
    places = number.denominator.bit_length()  # A decimal that ends does so within this many places.
    if number.denominator == 1 or places > _STORED_LIMITS.digits // 2:
        return str(number)
    scaled, remainder = divmod(abs(number.numerator) * 10**places, number.denominator)
    if remainder:
        return str(number)
    whole, decimals = divmod(scaled, 10**places)
    digits = f"{whole}.{decimals:0{places}d}".rstrip("0")
    if number < 0:
        return f"-{digits}"
    return digits


def _not_negative(number: Fraction) -> Fraction:
    if number < 0:
        raise InvalidInput(f"{spell(number)} is negative. Give 0 or more.")
    return number


def _positive(number: Fraction) -> Fraction:
    if number <= 0:
        raise InvalidInput(f"{spell(number)} is not positive. Give more than 0.")
    return number


def _probability(number: Fraction) -> Fraction:
    if not 0 <= number <= 1:
        raise InvalidInput(f"{spell(number)} is not a probability. Give a number from 0 to 1.")
    return number


Exact = Annotated[
    Fraction,
    PlainValidator(exact, json_schema_input_type=float | str),
    PlainSerializer(spell, return_type=str),
]
NotNegative = Annotated[Exact, AfterValidator(_not_negative)]
Positive = Annotated[Exact, AfterValidator(_positive)]
Probability = Annotated[Exact, AfterValidator(_probability)]
