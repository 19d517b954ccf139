"""Events as a log stores them.

Reading never asks whether an event would be accepted today. It was accepted once, so only its shape is checked, and a
rule for input can be tightened without making an old log unreadable. For the same reason nothing here calls the
input classes' validators.

A body holds only the fields that were given. So a class's defaults are part of the format too: to change one, or a
field's meaning, give the old bodies their old meaning in the readers below.
"""

import re
from collections.abc import Callable, Mapping
from datetime import timedelta
from fractions import Fraction
from functools import cache
from typing import Any, TypeVar

from frozendict import frozendict
from pydantic_core import from_json

from trisect.events.base import Event, Strict
from trisect.events.cases import (
    Acted,
    CaseEvent,
    ClockAdvanced,
    Effaced,
    Erased,
    Fitted,
    Matured,
    MigratedIn,
    MigratedOut,
    Opened,
    Revised,
    Withdrawn,
)
from trisect.events.conditions import Range
from trisect.events.errors import quoted
from trisect.events.model import (
    Attribute,
    Configured,
    Estimator,
    Labels,
    Layout,
    Model,
    Pooling,
    Target,
    Transfer,
)
from trisect.events.numbers import stored_number
from trisect.events.panel import Assessed, Losses, ReviewerAmended, ReviewerJoined, ReviewerLeft, Special, Thresholds
from trisect.events.values import Raw
from trisect.events.vocabulary import TYPES, AnyEvent

Reader = Callable[[Any], Any]
"""Turns a field's JSON, which is not null, into its value. Raises `ValueError` if it has another shape."""
Stored = TypeVar("Stored", bound=Strict)

_IN_COLUMNS = {"type", "at"}
_SECONDS = {"d": 86_400, "w": 604_800, "h": 3_600, "min": 60, "s": 1}


def encode(event: Event) -> str:
    """An event's body: the fields that were given, as JSON. The type and the time have columns of their own."""
    return event.__pydantic_serializer__.to_json(event, exclude=_IN_COLUMNS, exclude_unset=True).decode()


def decode(kind: str, body: str, redacted: bool = False) -> AnyEvent:
    """The event of a type with this body, which an erasure may have `redacted`. It has no time.

    Raises `ValueError` if the type is unknown, or the body is not of its shape.

    >>> decode("withdrawn", '{"case":"A"}') == Withdrawn(case="A")
    True
    """
    if kind not in TYPES:
        raise ValueError(f"this release does not know events of type {quoted(kind)}. Upgrade Trisect.")
    event_class: Any = TYPES[kind]
    if redacted and event_class is Acted:
        event_class = Effaced
    event: AnyEvent = _read(event_class, from_json(body))
    return event


def decode_as(stored_class: type[Stored], body: str) -> Stored:
    """A model, a reviewer or an assessment, from the JSON that the projections keep of it."""
    return _read(stored_class, from_json(body))


def values_in(body: str) -> Mapping[str, Raw]:
    """Just the attribute values of an opening, a revision or a migration, for queries that read many."""
    values: Mapping[str, Raw] = from_json(body).get("values", {})
    return values


def _read(stored_class: type[Stored], fields: Any) -> Stored:
    readers = _READERS[stored_class]
    if type(fields) is not dict:
        raise _not(fields, "a mapping")
    for name, value in fields.items():
        if value is None:
            continue
        if name not in readers:
            raise ValueError(f"this release does not know its field {quoted(name)}. Upgrade Trisect.")
        fields[name] = readers[name](value)
    required, defaults = _blank(stored_class)
    if not required <= fields.keys():
        raise ValueError(f"{quoted(min(required - fields.keys()))} is missing.")
    if defaults is None:
        return stored_class.model_construct(**fields)
    return _construct_quickly(stored_class, defaults, fields)


@cache
def _blank(stored_class: type[Strict]) -> tuple[frozenset[str], dict[str, Any] | None]:
    """A class's required fields and, if its instances may all share them, its defaults."""
    fields = stored_class.model_fields
    required = frozenset(name for name, field in fields.items() if field.is_required())
    if not issubclass(stored_class, CaseEvent):
        return required, None
    return required, {name: field.get_default(call_default_factory=True) for name, field in fields.items()}


def _construct_quickly(stored_class: type[Stored], defaults: dict[str, Any], fields: dict[str, Any]) -> Stored:
    """What `model_construct` does, in a quarter of its time. A replay does little else for most events."""
    instance = object.__new__(stored_class)
    object.__setattr__(instance, "__dict__", defaults | fields)
    object.__setattr__(instance, "__pydantic_fields_set__", set(fields))
    object.__setattr__(instance, "__pydantic_extra__", None)
    object.__setattr__(instance, "__pydantic_private__", None)
    return instance


def _not(value: object, shape: str) -> ValueError:
    return ValueError(f"{quoted(value)} is not {shape}.")


def _just(kind: type, shape: str) -> Reader:
    def read(value: Any) -> Any:
        if type(value) is not kind:
            raise _not(value, shape)
        return value

    return read


_text = _just(str, "text")
_flag = _just(bool, "true or false")
_whole = _just(int, "a whole number")
_list = _just(list, "a list")
_mapping = _just(dict, "a mapping")


def _part(stored_class: type[Strict]) -> Reader:
    return lambda fields: _read(stored_class, fields)


def _list_of(read: Reader) -> Reader:
    return lambda items: tuple(map(read, _list(items)))


def _by_name(read: Reader) -> Reader:
    def read_each(given: Any) -> dict[str, Any]:
        parts = dict(_mapping(given))
        for name, part in parts.items():
            if part is not None:
                parts[name] = read(part)
        return parts

    return read_each


def _values(values: Any) -> Mapping[str, Any]:
    return frozendict(_mapping(values))


def _number(text: Any) -> Fraction:
    number = stored_number(text)
    if number is None:
        raise _not(text, "a number")
    return number


def _loss(loss: Any) -> Fraction | tuple[Fraction, ...]:
    if isinstance(loss, list):
        return tuple(map(_number, loss))
    return _number(loss)


def _test(test: Any) -> object:
    if isinstance(test, dict):
        return _read(Range, test)
    if isinstance(test, list):
        return tuple(test)
    return test


def _policy(policy: Any) -> object:
    if isinstance(policy, str):
        return policy
    return _read(Pooling, policy)


def _duration(text: Any) -> timedelta:
    match = re.fullmatch(r"([0-9]{1,10})(d|w|h|min|s)", _text(text))
    if match is None:
        raise _not(text, "a duration")
    count, unit = match.groups()
    return timedelta(seconds=int(count) * _SECONDS[unit])


def _positions(given: Any) -> tuple[int, ...]:
    positions = tuple(map(_whole, _list(given)))
    if not positions or min(positions) < 1 or max(positions) >= 2**62:
        raise _not(given, "a list of positions")
    return positions


_names = _list_of(_text)
_condition = _by_name(_test)

_EVENT = {"type": _text, "by": _text, "note": _text, "tag": _text, "key": _text}
_CASE_EVENT = _EVENT | {"case": _text}
_MIGRATION = _CASE_EVENT | {"via": _text, "values": _values}
_STANCE = {"losses": _part(Losses), "thresholds": _part(Thresholds)}
_REVIEWER = _EVENT | _STANCE | {"reviewer": _text, "weight": _number, "exceptions": _list_of(_part(Special))}
_MODEL = {
    "name": _text,
    "targets": _by_name(_part(Target)),
    "labels": _part(Labels),
    "attributes": _by_name(_part(Attribute)),
    "use": _names,
    "transfers": _by_name(_part(Transfer)),
    "estimator": _part(Estimator),
    "policy": _policy,
    "horizon": _duration,
    "layout": _part(Layout),
}

_READERS: dict[type[Strict], dict[str, Reader]] = {
    # Events
    Configured: _EVENT | _MODEL | {"format": _whole},
    Opened: _CASE_EVENT | {"values": _values, "outcome": _text, "fires": _flag},
    Revised: _CASE_EVENT | {"values": _values, "fires": _flag},
    MigratedIn: _MIGRATION | {"target": _text},
    MigratedOut: _MIGRATION,
    Withdrawn: _CASE_EVENT,
    ReviewerJoined: _REVIEWER,
    ReviewerAmended: _REVIEWER,
    ReviewerLeft: _EVENT | {"reviewer": _text},
    Assessed: _EVENT | {"probability": _number, "where": _condition, "target": _text},
    Acted: _CASE_EVENT | {"decision": _text, "target": _text, "said": _text},
    Effaced: _CASE_EVENT,
    Fitted: _EVENT,
    ClockAdvanced: _EVENT,
    Matured: _CASE_EVENT,
    Erased: _CASE_EVENT | {"rows": _positions, "voucher": _text},
    # Their parts
    Model: _MODEL,
    Target: {"direction": _text},
    Labels: {"accept": _text, "defer": _text, "reject": _text},
    Attribute: {"cuts": _list_of(_number), "cost": _number, "exact": _flag},
    Transfer: {"into": _text, "out_of": _text, "when": _condition},
    Estimator: {"kind": _text, "strength": _number, "floor": _whole, "smoothing": _number},
    Pooling: {"alpha": _text, "beta": _text},
    Layout: {
        "id": _text,
        "outcome": _text,
        "target": _names,
        "missing": _names,
        "categorical": _flag,
        "time": _text,
        "outcome_time": _text,
        "date_format": _text,
        "day_first": _flag,
        "decimal": _text,
        "numbers": _by_name(_flag),
        "sheet": _text,
        "enters": _by_name(_names),
        "leaves": _by_name(_names),
    },
    Losses: {"accept": _loss, "defer": _loss, "reject": _loss},
    Thresholds: {"alpha": _number, "beta": _number},
    Special: _STANCE | {"target": _text, "where": _condition},
    Range: {"at_least": _number, "below": _number},
}
"""Every field that a log may hold. Add to this; never take away."""
