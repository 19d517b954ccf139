"""Exact numbers: a typed 0.1, or the float 0.1, is one tenth."""

import re
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Annotated

from pydantic import AfterValidator, PlainSerializer, PlainValidator

from trisect.events.errors import InvalidInput, quoted

MAX_DIGITS = 400
MAX_EXPONENT = 330
_NUMBER = re.compile(r"[+-]?(?:\d+/0*[1-9]\d*|(?:\d+\.?\d*|\.\d+)(?:[eE]([+-]?\d+))?)", re.ASCII)
_HUGE = 10**MAX_DIGITS


def exact(value: object) -> Fraction:
    """The number as it was written. Sizes are checked first, so nothing huge is ever computed."""
    too_long = f"a number may have {MAX_DIGITS} digits and an exponent up to {MAX_EXPONENT}. Round it."
    if isinstance(value, int | Fraction) and not isinstance(value, bool):
        number = Fraction(value)
    else:
        text = str(value).strip() if isinstance(value, str | Decimal | Real) else ""
        if len(text) > 3 * MAX_DIGITS or not (match := _NUMBER.fullmatch(text)):
            raise InvalidInput(f"{quoted(value)} is not a number. Write one such as 12, 0.25 or 2/3.")
        if abs(int(match[1] or 0)) > MAX_EXPONENT:
            raise InvalidInput(too_long)
        number = Fraction(text)
    if abs(number.numerator) >= _HUGE or number.denominator >= _HUGE:
        raise InvalidInput(too_long)
    return number


def spell(number: Fraction) -> str:
    """Text that `exact` reads back to the same number: a decimal where one exists."""
    places = number.denominator.bit_length()
    scaled, rest = divmod(abs(number.numerator) * 10**places, number.denominator)
    if rest or number.denominator == 1 or places > MAX_DIGITS // 2:
        return str(number)
    whole, part = divmod(scaled, 10**places)
    return f"{'-' if number < 0 else ''}{whole}.{part:0{places}d}".rstrip("0")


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
