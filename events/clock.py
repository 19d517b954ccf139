"""Moments and durations. The log keeps a moment as whole microseconds since 1970, UTC."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Annotated, Literal

from pydantic import BeforeValidator, PlainSerializer, PlainValidator

from trisect.events.dates import WrittenTime, day_first, read_date
from trisect.events.errors import InvalidInput, quoted

MICROSECOND = timedelta(microseconds=1)
DAY = timedelta(days=1) // MICROSECOND
"""A day in microseconds."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_WRITE_ISO = "Write it as 2024-06-01 or 2024-06-01T09:30+02:00."

_DURATION = re.compile(r"(?P<count>\d{1,10}) ?(?P<unit>[a-z]+)")
_SECONDS_IN = {
    **dict.fromkeys(["w", "week", "weeks"], 604_800),
    **dict.fromkeys(["d", "day", "days"], 86_400),
    **dict.fromkeys(["h", "hour", "hours"], 3_600),
    **dict.fromkeys(["min", "minute", "minutes"], 60),
    "s": 1,
}
_LONGEST_SECONDS = 200 * 365 * _SECONDS_IN["d"]


def moment(value: object) -> datetime:
    """A time in UTC, from text, a datetime or a date. No zone means UTC, and a bare date means its start.

    Raises `InvalidInput` for anything else, and for text that could have either the day or the month first.
    """
    when = value
    if isinstance(value, str):
        when = _written(value).when
    with suppress(ValueError, OverflowError):  # In UTC it may fall outside the years 1 to 9999.
        if isinstance(when, datetime):
            when = datetime.combine(when.date(), when.timetz())  # pandas.NaT is a datetime too, and fails here.
            if when.tzinfo:
                return when.astimezone(UTC)
            return when.replace(tzinfo=UTC)
        if isinstance(when, date):
            return datetime.combine(when, time(), UTC)
    raise InvalidInput(f"{quoted(value)} is not a date. {_WRITE_ISO}")


def last_moment(text: str, zone: tzinfo = UTC) -> datetime:
    """As `moment`, but a date with no time of day means the end of that day: in `zone`, unless it names its own."""
    written = _written(text)
    if written.has_time_of_day:
        return moment(written.when)
    return moment(datetime.combine(written.when, time.max.replace(fold=1), written.when.tzinfo or zone))


def _written(text: str) -> WrittenTime:
    day_comes_first = day_first([text], known=None, remedy=lambda _: _WRITE_ISO)
    written = read_date(text.strip(), day_comes_first)
    if written is None:
        raise InvalidInput(f"{quoted(text)} is not a date. {_WRITE_ISO}")
    if written.abbreviation:
        raise InvalidInput(
            f"the time zone {quoted(written.abbreviation)} has no one meaning. Write an offset such as +01:00."
        )
    return written


def duration(value: object) -> timedelta:
    """A length of time, from text such as 730d or from a timedelta.

    Raises `InvalidInput` unless it is a whole number of seconds, from one second to 200 years. Months and years
    have no fixed length, so they are refused as units.
    """
    seconds = _seconds(value)
    if seconds is None or not 0 < seconds <= _LONGEST_SECONDS or seconds % 1:
        raise InvalidInput(
            f"{quoted(value)} will not do as a duration. Write 730d, 6w, 48h, 90min or 30s, "
            "up to 73000d; months and years have no fixed length."
        )
    return timedelta(seconds=seconds)


def age(value: object) -> timedelta:
    """As `duration`, but it may also be none at all, such as 0 or 0h."""
    if _seconds(value) == 0 or (type(value) in (int, str) and str(value).strip() == "0"):
        return timedelta(0)
    return duration(value)


def _seconds(value: object) -> float | None:
    """The seconds in a duration, or None if the value is not one."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    if not isinstance(value, str):
        return None
    match = _DURATION.fullmatch(value.strip().lower())
    if not match or match["unit"] not in _SECONDS_IN:
        return None
    return int(match["count"]) * _SECONDS_IN[match["unit"]]


def spell_duration(length: timedelta) -> str:
    """A duration in the largest unit, up to days, that it is a whole number of."""
    seconds = int(length.total_seconds())
    for unit in ("d", "h", "min"):
        count, remainder = divmod(seconds, _SECONDS_IN[unit])
        if not remainder:
            return f"{count}{unit}"
    return f"{seconds}s"


def to_micros(when: datetime) -> int:
    """A time that has a zone, as the log keeps it."""
    return (when - _EPOCH) // MICROSECOND


def from_micros(micros: int) -> datetime:
    """A time from the log, in UTC."""
    return _EPOCH + micros * MICROSECOND


def spell_moment(when: datetime) -> str:
    """A date, with the time to the second unless it is midnight."""
    text = when.isoformat(" ", "seconds")
    return text.removesuffix("+00:00").removesuffix(" 00:00:00")


Moment = Annotated[datetime, BeforeValidator(moment, json_schema_input_type=str)]
Duration = Annotated[
    timedelta,
    PlainValidator(duration, json_schema_input_type=str),
    PlainSerializer(spell_duration, return_type=str),
]
Age = Annotated[
    timedelta,
    PlainValidator(age, json_schema_input_type=str | Literal[0]),
    PlainSerializer(spell_duration, return_type=str),
]


def spell_point(time: int) -> str:
    """A time that a question was asked as of. The end of a day is spelled as its bare date, which stands for it."""
    if (time + 1) % DAY == 0:
        return from_micros(time).date().isoformat()
    return spell_moment(from_micros(time))
