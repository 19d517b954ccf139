"""From a typed value to a cell, which is text, a number or None. Every source of tables comes through here."""

from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from math import isfinite
from numbers import Real
from typing import Any

from trisect.events.errors import InvalidInput, quoted
from trisect.events.values import Raw, iso_text, raw

_MISSING_IN_PANDAS = ("NAType", "NaTType")
_FINER_THAN_MICROSECONDS = ("[ns]", "[ps]", "[fs]", "[as]")


def to_cell(value: object) -> Raw:
    """A typed value as a cell: what the same value would be read as from a clean text file.

    A time becomes ISO text, and NaN or infinity its name. Raises InvalidInput for a list or the like.

    >>> to_cell(date(2024, 3, 4)), to_cell(Decimal("0.70")), to_cell(True), to_cell(float("inf"))
    ('2024-03-04', 0.7, 'true', 'inf')
    """
    if type(value) is str or value is None:
        return value
    if type(value) is bool:
        return raw(value)
    if type(value) in (int, float):
        return _number(value)
    if type(value).__module__ == "numpy":
        return _numpy_scalar(value)
    if isinstance(value, Real | Decimal):
        return _number(value)
    if isinstance(value, date | time):
        return iso_text(value)
    if isinstance(value, timedelta):
        return str(timedelta(value.days, value.seconds, value.microseconds))  # pandas has a spelling of its own.
    if isinstance(value, Enum):
        return to_cell(value.value)
    if isinstance(value, bytes):
        return _decoded(value)
    return raw(value)


def none_if_missing(value: object) -> object:
    """None in place of NaN, NA and NaT, which are how libraries of tables say missing."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, Decimal):
        is_missing = value.is_nan()
    elif isinstance(value, float | Real):
        is_missing = value != value
    else:
        is_missing = type(value).__name__ in _MISSING_IN_PANDAS
    return None if is_missing else value


def widened(floats: Any) -> Any:
    """One or an array of numpy's floats as float64, by way of text. Directly, a float32 0.7 would be 0.699999988."""
    if floats.dtype == "float64":
        return floats
    return floats.astype(str).astype("float64")


def _number(number: Any) -> Raw:
    return raw(number) if _is_finite(number) else str(float(number))


def _is_finite(number: Any) -> bool:
    if isinstance(number, Decimal):
        return number.is_finite()
    return isinstance(number, int) or isfinite(number)  # An int may be too large for isfinite.


def _numpy_scalar(value: Any) -> Raw:
    if getattr(value, "shape", None) != ():
        return raw(value)
    if value.dtype.kind == "f":
        return _number(float(widened(value)))
    if value.dtype.kind in "Mm":
        return _numpy_time(value)
    return to_cell(value.item())


def _numpy_time(value: Any) -> Raw:
    """`item` gives a bare count for a time that Python's own classes cannot hold."""
    if value.dtype.name.endswith(_FINER_THAN_MICROSECONDS):
        value = value.astype(f"{value.dtype.kind}8[us]")
    item = value.item()
    if isinstance(item, int):
        return str(value)
    return to_cell(item)


def _decoded(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        raise InvalidInput(f"{quoted(value)} is not text in UTF-8. Give text, a number, or null for missing.") from None
