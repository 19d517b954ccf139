"""Checks on what callers pass to the library."""

from numbers import Integral

from trisect.events.errors import InvalidInput, located, quoted
from trisect.events.values import name


def case_id(given: object) -> str:
    with located("case"):
        return name(given)


def whole_number(given: object, what: str, least: int) -> int:
    if not isinstance(given, Integral) or isinstance(given, bool) or not least <= int(given) < 2**62:
        raise InvalidInput(f"{what}: {quoted(given)} will not do. Give a whole number from {least} up.")
    return int(given)
