"""Every type of event, and how one is read from plain data and kept in the log."""

from collections.abc import Mapping
from typing import TypeVar, cast

from trisect.events.base import Event, Strict
from trisect.events.cases import (
    Acted,
    ClockAdvanced,
    Erased,
    Fitted,
    Matured,
    MigratedIn,
    MigratedOut,
    Opened,
    Revised,
    Withdrawn,
)
from trisect.events.errors import InvalidInput, listed, quoted, unknown
from trisect.events.model import Configured
from trisect.events.panel import Assessed, ReviewerAmended, ReviewerJoined, ReviewerLeft
from trisect.events.values import folded

_CLASSES: tuple[type[Event], ...] = (
    Configured,
    Opened,
    Revised,
    MigratedIn,
    MigratedOut,
    Withdrawn,
    ReviewerJoined,
    ReviewerAmended,
    ReviewerLeft,
    Assessed,
    Acted,
    Fitted,
    ClockAdvanced,
    Matured,
    Erased,
)
ENGINES_OWN = ("matured", "erased")
MAX_BODY = 5_000_000
TYPES: dict[str, type[Event]] = {each.model_fields["type"].default: each for each in _CLASSES}
Typed = TypeVar("Typed", bound=Strict)
_KNOWN = frozenset(_CLASSES)
_IN_COLUMNS = {"type", "at"}


def parse_typed(given: object, types: Mapping[str, type[Typed]]) -> Typed:
    """An instance of the class that a mapping's `type` names."""
    if not isinstance(given, Mapping):
        raise InvalidInput(f"{quoted(given)} is not an event. Give each as a mapping with a type.")
    if (kind := given.get("type")) is None:
        raise InvalidInput(f'"type" is missing. Add one of {listed(types, most=20)}.')
    if not isinstance(kind, str) or kind not in types:
        if not isinstance(kind, str) or folded(kind) not in types:
            raise unknown("type", kind, types)
        given = {**given, "type": (kind := folded(kind))}
    return types[kind].parse(given)


def parse_event(given: object) -> Event:
    """An event from a mapping with a `type`, or the event itself."""
    return cast(Event, given) if type(given) in _KNOWN else parse_typed(given, TYPES)


def encode(event: Event) -> str:
    """The fields that were given, as JSON. The type and the time have columns of their own."""
    return event.__pydantic_serializer__.to_json(event, exclude=_IN_COLUMNS, exclude_unset=True).decode()


def decode(kind: str, body: str) -> Event:
    if kind not in TYPES:
        raise InvalidInput(f"this release does not know events of type {quoted(kind)}. Upgrade Trisect.")
    return TYPES[kind].parse_json(body)
