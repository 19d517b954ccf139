"""Every type of event, and how one is read from a caller's plain data."""

from collections.abc import Mapping
from typing import TypeVar, cast, get_args

from trisect.events.base import Strict
from trisect.events.cases import (
    Acted,
    ClockAdvanced,
    Effaced,
    Erased,
    Fitted,
    HandlerErased,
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
from trisect.events.repeats import Repeated
from trisect.events.values import folded

NewEvent = (
    Configured
    | Opened
    | Revised
    | MigratedIn
    | MigratedOut
    | Withdrawn
    | ReviewerJoined
    | ReviewerAmended
    | ReviewerLeft
    | Assessed
    | Acted
    | Fitted
    | ClockAdvanced
    | Matured
    | Erased
    | Repeated
)
"""An event that can be recorded. Add a class here, and mypy names each `match` that has yet to deal with it."""
AnyEvent = NewEvent | Effaced | HandlerErased
"""An event that a log can hold."""

TYPES: dict[str, type[NewEvent]] = {each.model_fields["type"].default: each for each in get_args(NewEvent)}
ENGINES_OWN = ("matured", "erased", "repeated")
MAX_BODY = 5_000_000
_CLASSES = frozenset(TYPES.values())
Typed = TypeVar("Typed", bound=Strict)


def parse_typed(given: object, types: Mapping[str, type[Typed]]) -> Typed:
    """An instance of the class that a mapping's `type` names, in any letter case."""
    if not isinstance(given, Mapping):
        raise InvalidInput(f"{quoted(given)} is not an event. Give each as a mapping with a type.")
    kind = given.get("type")
    if kind is None:
        raise InvalidInput(f'"type" is missing. Add one of {listed(types, most=20)}.')
    if not isinstance(kind, str):
        raise unknown("type", kind, types)
    if kind in types:
        return types[kind].parse(given)
    if folded(kind) not in types:
        raise unknown("type", kind, types)
    return types[folded(kind)].parse({**given, "type": folded(kind)})


def parse_event(given: object) -> NewEvent:
    """Check plain data, and make an event of it.

    Parameters
    ----------
    given : mapping or Event
        A mapping with a `type` and that type's fields. An event is returned as it is.

    Returns
    -------
    Event
        An instance of the class for that type.

    Raises
    ------
    InvalidInput
        If the type or a field is unknown, or a value cannot be accepted.

    Examples
    --------
    >>> parse_event({"type": "withdrawn", "case": "A"}) == Withdrawn(case="A")
    True
    """
    if type(given) not in _CLASSES:
        given = parse_typed(given, TYPES)
    return cast(NewEvent, given)
