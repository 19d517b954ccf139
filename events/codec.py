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
from functools import cache, lru_cache
from typing import Any, TypeVar

import msgspec
from frozendict import frozendict
from pydantic_core import PydanticSerializationError, from_json

from trisect.events.base import Event, Strict
from trisect.events.cards import AttributePoints, Card, PairPoints, PrecedentCounts, StandingDown
from trisect.events.cases import (
    BY_IMPORT,
    Acted,
    CaseEvent,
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
from trisect.events.conditions import Range, Test
from trisect.events.errors import quoted
from trisect.events.estimator import Estimator
from trisect.events.model import Attribute, Configured, Labels, Layout, Model, Pooling, Target, Transfer
from trisect.events.numbers import stored_number
from trisect.events.panel import (
    Assessed,
    Losses,
    PerUnit,
    ReviewerAmended,
    ReviewerJoined,
    ReviewerLeft,
    Special,
    Thresholds,
    amount_attributes,
)
from trisect.events.repeats import Repeated, RepeatedRows
from trisect.events.values import Raw
from trisect.events.vocabulary import TYPES, AnyEvent

Reader = Callable[[Any], Any]
"""Turns a field's JSON, which is not null, into its value. Raises `ValueError` if it has another shape."""
Stored = TypeVar("Stored", bound=Strict)
AboutACase = TypeVar("AboutACase", bound=CaseEvent)

FORMAT_OF_TYPE = {"repeated": 3}
"""The types of event that a new log's format lacks, and the format that has each."""
_IN_COLUMNS = {"type", "at"}
_ALWAYS_STORED = frozenset({"case", "reviewer", "rows", "voucher", "vouchers", "per", "rate"})
"""Not taken from the classes: what is required of callers may grow, and an erasure leaves less than was required."""
_LAYOUT_SINCE_FORMAT_2 = frozenset(
    {
        "outcomes_known_at_once",
        "timezone",
        "row_order",
        "newest_first",
        "ends",
        "withdraws",
        "missing_in",
        "awaits_cuts",
    }
)
CASE_FIELDS_SINCE_FORMAT_2 = frozenset(
    {"corrects", "confirms", "replaces", "readmit", "digests", "keeps_evidence", "vouchers", "seen"}
)
_READ_BY_THE_THOUSAND = (CaseEvent, Assessed, Fitted, Card, AttributePoints, PairPoints, PrecedentCounts, Range)
_SECONDS = {"d": 86_400, "w": 604_800, "h": 3_600, "min": 60, "s": 1}


def encode(event: Event) -> str:
    """An event's body: the fields that were given, as JSON. The type and the time have columns of their own."""
    try:
        return event.__pydantic_serializer__.to_json(event, exclude=_IN_COLUMNS, exclude_unset=True).decode()
    except PydanticSerializationError as error:
        if str(error).rstrip().endswith("KeyboardInterrupt:"):  # pydantic keeps only the text of what it met.
            raise KeyboardInterrupt from None
        raise


def decode(kind: str, body: str, redacted: bool = False) -> AnyEvent:
    """The event of a type with this body, which an erasure may have `redacted`. It has no time.

    Raises `ValueError` if the type is unknown, or the body is not of its shape.

    >>> decode("withdrawn", '{"case":"A"}') == Withdrawn(case="A")
    True
    """
    if kind not in TYPES:
        raise ValueError(f"this release does not know events of type {quoted(kind)}. Upgrade Trisect.")
    event_class: Any = TYPES[kind]
    fields = from_json(body)
    if event_class is Configured:
        _upcast_model(_mapping(fields))
    elif redacted and event_class is Acted and "decision" not in _mapping(fields):
        event_class = Effaced
    elif event_class is Erased and "case" not in _mapping(fields):
        event_class = HandlerErased
    event: AnyEvent = _read(event_class, fields)
    return event


def decode_lightly(kind: str, body: str) -> AnyEvent | None:
    """A stand-in with the fields that `decode` would give, in a sixth of its time. It is not of the event's class.

    There is one only for the commonest types, in their usual shape. Any other body gives None, and needs `decode`.

    >>> decode_lightly("opened", '{"case":"A"}').outcome
    'pending'
    """
    decoder = _LIGHT_DECODERS.get(kind)
    if decoder is None:
        return None
    try:
        event: AnyEvent = decoder(body)
    except (msgspec.DecodeError, ValueError, TypeError):
        return None
    return event


def _light_decoder(event_class: type[CaseEvent]) -> Callable[[str], Any]:
    """Made from the class's readers and defaults, so that it accepts nothing that `decode` would refuse."""
    shapes: dict[Reader, Any] = {_text: str, _flag: bool, _values: dict[str, Raw]}
    required, defaults = _blank(event_class)
    assert defaults is not None
    fields = []
    for name, reader in _READERS[event_class].items():
        default = msgspec.NODEFAULT if name in required else defaults[name]
        fields.append((name, shapes[reader], default))
    stand_in = msgspec.defstruct(event_class.__name__, fields, kw_only=True, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(stand_in).decode


def _upcast_model(fields: dict[str, Any]) -> None:
    """Spell out what a body of format 1 meant by leaving something out, where the default is now another."""
    if fields.get("format") == 1:
        fields["unobserved_after"] = []
    if "estimator" in fields:  # Format 2 always names the kind.
        _mapping(fields["estimator"]).setdefault("kind", "blended")


def format_needed(event: Event) -> int:
    """The oldest format that has all that the event says."""
    if event.type in FORMAT_OF_TYPE:
        return FORMAT_OF_TYPE[event.type]
    if not CASE_FIELDS_SINCE_FORMAT_2.isdisjoint(event.model_fields_set):
        return 2
    if isinstance(event, ReviewerJoined | ReviewerAmended) and amount_attributes(event):
        return 2
    if not isinstance(event, Configured):
        return 1  # What the engine adds to other events follows from a model that needed it first.
    if event.layout and event.layout.model_fields_set & _LAYOUT_SINCE_FORMAT_2:
        return 2
    given = event.model_fields_set
    marks = any(attribute.model_fields_set & {"protected", "formerly"} for attribute in event.attributes.values())
    new_estimator = "estimator" in given and (
        event.estimator.kind == "scorecard" or "attribute" in event.estimator.model_fields_set
    )
    if marks or new_estimator or given & {"unobserved_after", "decide_at", "settled", "removed"}:
        return 2
    return 1


def decode_as(stored_class: type[Stored], body: str) -> Stored:
    """A model or a reviewer, from the JSON that the projections keep of it."""
    return _read(stored_class, from_json(body))


class _PlainAssessment(msgspec.Struct, gc=False):
    target: str
    where: dict[str, Raw | tuple[Raw, ...]]
    probability: str


_decode_plain_assessment = msgspec.json.Decoder(_PlainAssessment).decode


def assessment_in(body: str) -> tuple[str, Mapping[str, Test], Fraction]:
    """The same for an assessment: just its target, its condition and its probability, since there may be thousands."""
    try:
        plain = _decode_plain_assessment(body)
    except msgspec.DecodeError:  # As when its condition has a range.
        fields = from_json(body)
        return fields["target"], _condition(fields["where"]), _number(fields["probability"])
    return plain.target, plain.where, _number(plain.probability)


def values_in(body: str) -> Mapping[str, Raw]:
    """Just the attribute values of an opening, a revision or a migration, for queries that read many.

    msgspec would be quicker, but this shares repeated text between the mappings, which halves their memory.
    """
    values: Mapping[str, Raw] = from_json(body).get("values", {})
    return values


def via_in(body: str) -> str | None:
    """Just the transfer that a migration names."""
    via: str | None = from_json(body).get("via")
    return via


def change_in(body: str) -> tuple[Mapping[str, Raw], bool, bool]:
    """As `values_in`, and then whether the event is a correction, and whether an import recorded it."""
    fields = from_json(body)
    return fields.get("values", {}), fields.get("corrects", False), fields.get("by") == BY_IMPORT


def unchecked(event_class: type[AboutACase], fields: dict[str, Any]) -> AboutACase:
    """An event of fields that are already as its class would make them, in a fifth of the time that checking takes.

    >>> unchecked(Opened, {"case": "A", "values": {"age": 30}}) == Opened(case=" A ", values={"age": 30.0})
    True
    """
    _, defaults = _blank(event_class)
    assert defaults is not None
    return _construct_quickly(event_class, defaults, fields)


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
    """The fields that each body of a class has and, if its instances may all share them, the class's defaults."""
    required = _ALWAYS_STORED.intersection(_READERS[stored_class])
    if not issubclass(stored_class, _READ_BY_THE_THOUSAND):
        return required, None
    defaults = {}
    for name, field in stored_class.model_fields.items():
        defaults[name] = None if field.is_required() else field.get_default(call_default_factory=True)
    return required, defaults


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


_stored_number = lru_cache(maxsize=10_000)(stored_number)  # Each scorecard repeats the model's cuts.


def _number(text: Any) -> Fraction:
    number = _stored_number(_text(text))
    if number is None:
        raise _not(text, "a number")
    return number


def _cost(cost: Any) -> Fraction | PerUnit:
    if isinstance(cost, dict):
        return _read(PerUnit, cost)
    return _number(cost)


def _loss(loss: Any) -> object:
    if isinstance(loss, list):
        return tuple(map(_cost, loss))
    return _cost(loss)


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


def _wholes(given: Any) -> tuple[int, ...]:
    """There may be many thousands, so they are checked without a loop in Python."""
    if not set(map(type, _list(given))) <= {int}:
        raise _not(given, "a list of whole numbers")
    return tuple(given)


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
    "unobserved_after": _names,
    "decide_at": _duration,
    "settled": _number,
    "layout": _part(Layout),
}

_READERS: dict[type[Strict], dict[str, Reader]] = {
    # Events
    Configured: _EVENT | _MODEL | {"format": _whole, "removed": _names},
    Opened: _CASE_EVENT | {"values": _values, "outcome": _text, "fires": _flag, "readmit": _flag, "replaces": _flag},
    Revised: _CASE_EVENT | {"values": _values, "fires": _flag, "corrects": _flag, "confirms": _text},
    MigratedIn: _MIGRATION | {"target": _text},
    MigratedOut: _MIGRATION,
    Withdrawn: _CASE_EVENT,
    ReviewerJoined: _REVIEWER,
    ReviewerAmended: _REVIEWER,
    ReviewerLeft: _EVENT | {"reviewer": _text},
    Assessed: _EVENT | {"probability": _number, "where": _condition, "target": _text},
    Acted: _CASE_EVENT | {"decision": _text, "target": _text, "seen": _whole, "said": _text},
    Effaced: _CASE_EVENT,
    Fitted: _EVENT | {"scorecards": _by_name(_part(Card)), "precedents": _part(PrecedentCounts)},
    ClockAdvanced: _EVENT,
    Matured: _CASE_EVENT | {"unobserved": _flag},
    Erased: _CASE_EVENT | {"rows": _positions, "voucher": _text, "digests": _names, "keeps_evidence": _flag},
    HandlerErased: _EVENT | {"rows": _positions, "vouchers": _names},
    Repeated: _EVENT | {"rows": _list_of(_part(RepeatedRows))},
    # Their parts
    RepeatedRows: {"attributes": _names, "outcome": _flag, "ends": _flag, "cases": _wholes, "waits": _wholes},
    Model: _MODEL,
    Target: {"direction": _text},
    Labels: {"accept": _text, "defer": _text, "reject": _text},
    Attribute: {"cuts": _list_of(_number), "cost": _number, "exact": _flag, "protected": _flag, "formerly": _names},
    Transfer: {"into": _text, "out_of": _text, "when": _condition},
    Estimator: {"kind": _text, "strength": _number, "floor": _whole, "smoothing": _number, "attribute": _text},
    Pooling: {"alpha": _text, "beta": _text},
    Layout: {
        "id": _text,
        "outcome": _text,
        "target": _names,
        "missing": _names,
        "missing_in": _by_name(_names),
        "categorical": _flag,
        "time": _text,
        "outcome_time": _text,
        "outcomes_known_at_once": _flag,
        "date_format": _text,
        "timezone": _text,
        "row_order": _text,
        "newest_first": _flag,
        "day_first": _flag,
        "decimal": _text,
        "numbers": _by_name(_flag),
        "awaits_cuts": _by_name(_flag),
        "sheet": _text,
        "enters": _by_name(_names),
        "leaves": _by_name(_names),
        "ends": _by_name(_names),
        "withdraws": _by_name(_names),
    },
    Losses: {"accept": _loss, "defer": _loss, "reject": _loss},
    PerUnit: {"per": _text, "rate": _number},
    Thresholds: {"alpha": _number, "beta": _number},
    Special: _STANCE | {"target": _text, "where": _condition},
    Range: {"at_least": _number, "below": _number},
    Card: {
        "base": _whole,
        "attributes": _by_name(_part(AttributePoints)),
        "pairs": _list_of(_part(PairPoints)),
        "half_life": _whole,
        "standing_down": _part(StandingDown),
    },
    AttributePoints: {
        "values": _by_name(_whole),
        "other": _whole,
        "cuts": _list_of(_number),
        "bins": _list_of(_whole),
        "missing": _whole,
    },
    PairPoints: {"when": _condition, "points": _whole},
    StandingDown: {"cases": _whole, "cost": _number},
    PrecedentCounts: {
        "used": _whole,
        "members": _by_name(_whole),
        "unsettled": _whole,
        "too_soon": _whole,
        "given_up": _whole,
        "after_horizon": _whole,
        "rarely_known": _by_name(_whole),
        "uncut": _names,
    },
}
"""Every field that a log may hold. Add to this; never take away."""

_LIGHT_DECODERS = {
    "opened": _light_decoder(Opened),
    "revised": _light_decoder(Revised),
    "migrated_in": _light_decoder(MigratedIn),
    "migrated_out": _light_decoder(MigratedOut),
    "matured": _light_decoder(Matured),
}
