"""Names and attribute values, and when two of them are the same."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Annotated, Any
from unicodedata import normalize

from frozendict import frozendict
from pydantic import BeforeValidator, GetPydanticSchema
from pydantic_core import core_schema

from trisect.events.errors import InvalidInput, quoted
from trisect.events.numbers import exact, spell

MAX_NAME = 1_000
MAX_TEXT = 100_000

Raw = str | int | float | None
"""An attribute's value as the log keeps it. None is missing."""


def text(value: object, limit: int = MAX_TEXT) -> str:
    """Text as given; a number becomes its digits."""
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        exact(value)
        value = str(value)
    if not isinstance(value, str):
        raise InvalidInput(f"{quoted(value)} is not text. Give text, in quotes if need be.")
    if len(value) > limit:
        raise InvalidInput(f"{quoted(value)} is longer than {limit:,} characters. Shorten it.")
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            raise InvalidInput(f"{value[:80]!a} is not valid Unicode. Check its encoding.") from None
    return str.__str__(value)


def name(value: object) -> str:
    """An id or a name: trimmed, otherwise exact, and never empty."""
    if type(value) is not str or len(value) > MAX_NAME or not value.isascii():
        value = text(value, MAX_NAME)
    if trimmed := value.strip():
        return trimmed
    raise InvalidInput("it is empty. Give a name.")


def raw(value: object) -> Raw:
    """A value in a form that JSON holds without loss."""
    if value is None:
        return None
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        return text(value)
    if isinstance(value, float) and 1e-30 < abs(value) < 1e15:
        return int(value) if value.is_integer() else float(value)
    if not isinstance(value, Real | Decimal):
        raise InvalidInput(f"{quoted(value)} is not a value. Give text, a number, or null for missing.")
    number = exact(value)
    if number.denominator == 1:
        return number.numerator
    return float(number) if abs(number) < 1e15 and Fraction(str(float(number))) == number else spell(number)


def _values(given: Any) -> Mapping[str, Raw]:
    if type(given) is not dict and not isinstance(given, Mapping):
        raise InvalidInput(f"{quoted(given)} is not a mapping. Write {{attribute: value}}.")
    try:
        "".join(given).encode()
    except (TypeError, UnicodeError):
        given = {text(attribute): value for attribute, value in given.items()}
    converted = {}
    for attribute, value in given.items():
        kind = type(value)
        if kind is str and len(value) <= MAX_TEXT and value.isascii():
            continue
        if value is None or ((kind is int or (kind is float and value % 1 > 1e-9)) and -1e15 < value < 1e15):
            continue
        try:
            converted[attribute] = raw(value)
        except InvalidInput as error:
            raise error.at(quoted(attribute)) from None
    return frozendict({**given, **converted} if converted else given)


def folded(value: str) -> str:
    """Text without the differences of spacing at its ends, Unicode form and letter case."""
    return normalize("NFKC", normalize("NFKC", value).casefold()).strip()


def category(value: Raw, as_is: bool = False) -> str | None:
    """What a value is compared by. Blank text is missing."""
    if not isinstance(value, str):
        return None if value is None else spell(exact(value))
    return (value if as_is else folded(value)) or None


def quantity(value: Raw) -> Fraction | None:
    """A value read as a number. Blank text is missing."""
    return None if value is None or (isinstance(value, str) and not value.strip()) else exact(value)


def _checked_by(function: Callable[[Any], object], written_as: Any, kept_as: Any) -> GetPydanticSchema:
    """As `PlainValidator`, but without its call into Python on each serialisation, which every append would pay."""
    return GetPydanticSchema(
        lambda _, handler: core_schema.no_info_plain_validator_function(
            function,
            json_schema_input_schema=handler.generate_schema(written_as),
            serialization=kept_as,
        )
    )


def keyword(value: object) -> object:
    """One of Trisect's own words, in any letter case."""
    return folded(value) if isinstance(value, str) else value


AnyCase = BeforeValidator(keyword)
Name = Annotated[str, _checked_by(name, str | float, core_schema.str_schema())]
Text = Annotated[str, _checked_by(text, str | float, core_schema.str_schema())]
Values = Annotated[
    Mapping[str, Raw], _checked_by(_values, dict[str, Raw | bool], core_schema.dict_schema(core_schema.str_schema()))
]
