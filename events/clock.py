"""Moments and durations. The log keeps a moment as whole microseconds since 1970, UTC."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer, PlainValidator

from trisect.events.dates import day_first, read_date
from trisect.events.errors import InvalidInput, quoted

MICROSECOND = timedelta(microseconds=1)
DAY = timedelta(days=1) // MICROSECOND
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ISO = "Write it as 2024-06-01 or 2024-06-01T09:30+02:00."
_UNITS = {"d": 86_400, "w": 604_800, "h": 3_600, "min": 60, "s": 1}
_DURATION = re.compile(r"(\d{1,10}) ?(?:(d)(?:ays?)?|(w)(?:eeks?)?|(h)(?:ours?)?|(min)(?:utes?)?|(s))")
_LONGEST = 200 * 365 * _UNITS["d"]


def moment(value: object) -> datetime:
    """A time in UTC. No zone means UTC, and a bare date means its start."""
    when = value
    if isinstance(value, str):
        when = read_date(value.strip(), day_first([value], None, _ISO))
    with suppress(ValueError, OverflowError):
        if isinstance(when, datetime):
            return when.astimezone(UTC) if when.tzinfo else when.replace(tzinfo=UTC)
        if isinstance(when, date):
            return datetime.combine(when, time(), UTC)
    raise InvalidInput(f"{quoted(value)} is not a date. {_ISO}")


def duration(value: object) -> timedelta:
    """A length of time such as 730d. Months and years have no fixed length, so they are refused."""
    seconds = 0.0
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
    elif isinstance(value, str) and (match := _DURATION.fullmatch(value.strip().lower())):
        seconds = int(match[1]) * _UNITS[match[match.lastindex or 0]]
    if not 0 < seconds <= _LONGEST or seconds % 1:
        raise InvalidInput(
            f"{quoted(value)} will not do as a duration. Write 730d, 6w, 48h, 90min or 30s, "
            "up to 73000d; months and years have no fixed length."
        )
    return timedelta(seconds=seconds)


def spell_duration(length: timedelta) -> str:
    seconds = int(length.total_seconds())
    return next(f"{seconds // size}{unit}" for unit, size in _UNITS.items() if seconds % size == 0)


def to_micros(when: datetime) -> int:
    return (when - _EPOCH) // MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + micros * MICROSECOND


def spell_moment(when: datetime) -> str:
    """A date, with the time to the second unless it is midnight."""
    return when.isoformat(" ", "seconds").removesuffix("+00:00").removesuffix(" 00:00:00")


Moment = Annotated[datetime, BeforeValidator(moment, json_schema_input_type=str)]
Duration = Annotated[
    timedelta,
    PlainValidator(duration, json_schema_input_type=str),
    PlainSerializer(spell_duration, return_type=str),
]
