"""Names and attribute values, and when two of them are the same."""

from collections.abc import Callable, Mapping
from datetime import date
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Annotated, Any
from unicodedata import normalize
from uuid import UUID

from frozendict import frozendict
from pydantic import BeforeValidator, GetPydanticSchema
from pydantic_core import core_schema

from trisect.events.errors import InvalidInput, quoted
from trisect.events.numbers import exact, spell

MAX_NAME = 1_000
MAX_TEXT = 100_000
LARGEST_FLOAT = 1e15
"""Below this, a float holds every whole number exactly."""
_LABELS_IN_PANDAS = ("Interval", "Period")

Raw = str | int | float | None
"""An attribute's value as the log keeps it. None is missing."""
Id = str | int | UUID | Decimal | date
"""What a caller may give as a case's id, a key or a handler's name. The log keeps its text."""


def text(value: object, limit: int = MAX_TEXT) -> str:
    """A caller's text, as given. A number becomes its digits, a UUID its usual spelling, and a date ISO text."""
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, date) and not _is_no_time(value):
        return iso_text(value)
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
    return str.__str__(value)  # A subclass, such as an enum's member, becomes a plain string.


def name(value: object) -> str:
    """A caller's id or name: trimmed, otherwise exact, and never empty."""
    if type(value) is not str or len(value) > MAX_NAME or not value.isascii():
        value = text(value, MAX_NAME)
    trimmed = value.strip()
    if not trimmed:
        raise InvalidInput("it is empty. Give a name.")
    return trimmed


def raw(value: object) -> Raw:
    """A caller's value, in a form that JSON holds without loss.

    Booleans become text, because `1`, `1.0` and `True` would be one key in a dict.

    >>> raw(True), raw(2.0), raw(Fraction(1, 3))
    ('true', 2, '1/3')
    """
    if value is None:
        return None
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return text(value)
    if isinstance(value, float) and 1e-30 < abs(value) < LARGEST_FLOAT:
        if value.is_integer():
            return int(value)
        return float(value)
    if isinstance(value, Real | Decimal):
        return _raw_number(exact(value))
    if isinstance(value, UUID) or type(value).__name__ in _LABELS_IN_PANDAS:
        return str(value)
    if isinstance(value, date):
        return None if _is_no_time(value) else iso_text(value)
    if is_numpy_boolean(value):
        return raw(bool(value))
    raise InvalidInput(f"{quoted(value)} is not a value. Give text, a number, or null for missing.")


def iso_text(moment: Any) -> str:
    """To the microsecond, as a log keeps times."""
    if getattr(moment, "nanosecond", 0):
        moment = moment.replace(nanosecond=0)
    return str(moment.isoformat())


def _is_no_time(value: date) -> bool:
    """pandas' missing time is a datetime too."""
    return type(value).__name__ == "NaTType"


def is_numpy_boolean(value: object) -> bool:
    """Told by its name, so that numpy need not be imported."""
    kind = type(value)
    return kind.__module__ == "numpy" and kind.__name__ in ("bool", "bool_")


def _raw_number(number: Fraction) -> Raw:
    if number.denominator == 1:
        return number.numerator
    if abs(number) < LARGEST_FLOAT and Fraction(str(float(number))) == number:
        return float(number)
    return spell(number)


def raw_values(given: Any) -> Mapping[str, Raw]:
    """A caller's mapping from attributes to values, each as `raw` gives it."""
    if type(given) is not dict and not isinstance(given, Mapping):
        raise InvalidInput(f"{quoted(given)} is not a mapping. Write {{attribute: value}}.")
    try:
        "".join(given).encode()
    except (TypeError, UnicodeError):
        given = {text(attribute): value for attribute, value in given.items()}
    converted = _converted(given)
    if converted:
        return frozendict({**given, **converted})
    return frozendict(given)


def _converted(given: Mapping[str, Any]) -> dict[str, Raw]:
    """The values that `raw` might change. Every append passes here, so the usual kinds are let by without a call."""
    converted = {}
    for attribute, value in given.items():
        kind = type(value)
        if kind is str and len(value) <= MAX_TEXT and value.isascii():
            continue
        if value is None:
            continue
        is_plain_number = kind is int or (kind is float and value % 1 > 1e-9)
        if is_plain_number and abs(value) < LARGEST_FLOAT:
            continue
        try:
            converted[attribute] = raw(value)
        except InvalidInput as error:
            raise error.at(quoted(attribute)) from None
    return converted


def folded(value: str) -> str:
    """Text without the differences of spacing at its ends, Unicode form and letter case."""
    return normalize("NFKC", normalize("NFKC", value).casefold()).strip()


def category(value: Raw, as_is: bool = False) -> str | None:
    """What a value is compared by. Blank text is missing.

    >>> category(" Thin "), category(" Thin ", as_is=True), category(1), category("")
    ('thin', ' Thin ', '1', None)
    """
    if value is None:
        return None
    if not isinstance(value, str):
        return spell(Fraction(str(value)))
    if not as_is:
        value = folded(value)
    return value or None


def quantity(value: Raw) -> Fraction | None:
    """A caller's value read as a number. Blank text is missing, and other text raises `InvalidInput`."""
    if value is None:
        return None
    if isinstance(value, str) and not value.strip():
        return None
    return exact(value)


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
    if isinstance(value, str):
        return folded(value)
    return value


AnyCase = BeforeValidator(keyword)
Name = Annotated[str, _checked_by(name, written_as=str | float, kept_as=core_schema.str_schema())]
Text = Annotated[str, _checked_by(text, written_as=str | float, kept_as=core_schema.str_schema())]
Values = Annotated[
    Mapping[str, Raw],
    _checked_by(
        raw_values,
        written_as=dict[str, Raw | bool],
        kept_as=core_schema.dict_schema(core_schema.str_schema()),
    ),
]
