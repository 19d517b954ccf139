"""Dates as people write them. Whether the day comes first is settled by the whole file, never by one cell.

Every character of a text must be accounted for. dateutil and `datetime.fromisoformat` both guess at what they do not
understand: to them 14.30 is a fraction of a second, and 1703121030000 lies in the year 1703.
"""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from trisect.events.errors import InvalidInput, quoted
from trisect.events.values import Raw

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTHS_IN_A_YEAR = len(_MONTHS)
_FIRST_TWO_DIGIT_YEAR = 1969
_LARGEST_OFFSET = timedelta(hours=14)
_NAMES_OF_UTC = ("UTC", "GMT", "UT", "Z")


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.ASCII)


_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FULL_YEAR = r"(?P<year>\d{4})"
_MONTH_NAME = r"(?P<month>(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_REST = r"(?P<rest>(?:[TZ ,]|:(?=\d\d:\d\d:\d\d)).{0,70})?"

_DATES = [
    _pattern(_WEEKDAY + shape + _REST)
    for shape in (
        rf"{_FULL_YEAR}(?P<mark>[./-])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",  # 2024/12/31
        rf"(?P<first>\d\d?)(?P<mark>[./-]) ?(?P<second>\d\d?)(?P=mark) ?{_YEAR}",  # 31.12.2024
        rf"{_DAY}[ /-]?{_MONTH_NAME},?[ /-]?{_YEAR}",  # 31 Dec 2024
        rf"{_FULL_YEAR}[ /-]{_MONTH_NAME}[ /-]{_DAY}",  # 2024-Dec-31
        rf"{_MONTH_NAME}[ /-]{_DAY},?[ /-]{_FULL_YEAR}",  # Dec 31, 2024
    )
]
_DATES.append(  # Dec 31 23:59:59 UTC 2024
    _pattern(rf"{_WEEKDAY}{_MONTH_NAME} {_DAY}(?P<rest> \d\d?:.{{2,30}}) {_FULL_YEAR}")
)
_COMPACT_DATE = _pattern(rf"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d){_REST}")
"""20241231. It is read where a time is expected, but does not look like a date: it may as well be a number."""
_WEEK_DATE = _pattern(rf"{_FULL_YEAR}-?W(?P<week>\d\d)(?:-?(?P<weekday>\d))?{_REST}")
_MONTHS_ALONE = [
    _pattern(rf"{_MONTH_NAME},?[ /-]?{_FULL_YEAR}"),  # Dec-2011
    _pattern(rf"{_FULL_YEAR}[ /-]?{_MONTH_NAME}"),  # 2011 Dec
    _pattern(rf"{_FULL_YEAR}(?:[/-]|-?M)(?P<month>\d\d?)"),  # 2011-12
    _pattern(rf"(?P<month>\d\d?)[/-]{_FULL_YEAR}"),  # 12/2011
    _pattern(rf"(?P<month>\d\d)\.{_FULL_YEAR}"),  # 12.2011
]
_DAY_AND_MONTH = _pattern(rf"{_WEEKDAY}(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{{4}}|\d\d)(?![\d./-])")
_PLAIN_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-](?:0\d|1[0-3]):[0-5]\d)?", re.ASCII)

_TIME_OF_DAY = _pattern(
    r"(?:[T:]|,? (?:at |- )?|,)"
    r"(?P<hour>\d\d|\d(?!\d))"
    r"(?:(?P<mark>[:.h]?)(?P<minute>\d\d)(?:(?P=mark)(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)?"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?"
)
_OFFSET = _pattern(r"(?:(?:utc|gmt) ?)?(?P<sign>[+-])(?P<hours>\d\d|\d(?!\d))(?::?(?P<minutes>[0-5]\d))?")
_NAME_AFTER_OFFSET = _pattern(r"| [a-z]{1,5}| ?\([a-z /_]+\)|\[[\w/+-]+\]")
_ZONE_NAME = _pattern(r"[(\[]?(?P<name>[a-z]{1,5}|[a-z]+(?:/[\w+-]+)+)[)\]]?")


class WrittenTime(NamedTuple):
    """What a text says of a time."""

    when: datetime
    """It has a zone only if the text gives one that has a single meaning."""
    has_time_of_day: bool
    abbreviation: str | None = None
    """The text's name for its zone, if that is one such as EST or IST, which differs from country to country."""


def looks_like_a_date(text: str) -> bool:
    """Whether the text has the shape of a whole date. It may still name a day that does not exist."""
    return _first_match(_DATES, text) is not None


def day_first(texts: Iterable[Raw], known: bool | None, remedy: Callable[[str], str]) -> bool | None:
    """Whether the day comes before the month in dates such as 01/02/2024.

    A number above 12 in any date settles it. Failing that, the day comes first if the dates in doubt are all
    written with dots. Otherwise the answer is `known`, which is what earlier files showed, and may be None if no
    date is in doubt.

    Raises `InvalidInput` if the dates disagree, or if one stays in doubt; the message then ends with the `remedy`
    for that date.
    """
    with_day_first = None
    with_month_first = None
    in_doubt = None
    all_dotted = True
    for text in texts:
        if not isinstance(text, str):
            continue
        match = day_and_month(text)
        if not match:
            continue
        first, separator, second, year = match.groups()
        if separator == "-" and len(year) == 2:
            raise InvalidInput(f"the year in {quoted(text)} could come first or last. {remedy(text)}")

        first_number = int(first)
        second_number = int(second)
        if second_number <= _MONTHS_IN_A_YEAR < first_number:
            if with_day_first is None:
                with_day_first = text
        elif first_number <= _MONTHS_IN_A_YEAR < second_number:
            if with_month_first is None:
                with_month_first = text
        elif first_number <= _MONTHS_IN_A_YEAR and first_number != second_number:
            if in_doubt is None:
                in_doubt = text
            if separator != ".":
                all_dotted = False

    if with_day_first and with_month_first:
        raise InvalidInput(
            f"{quoted(with_day_first)} has the day first and {quoted(with_month_first)} the month. "
            "Write them all one way."
        )
    if with_day_first:
        return True
    if with_month_first:
        return False
    if in_doubt and all_dotted:
        return True
    if in_doubt and known is None:
        raise InvalidInput(f"{quoted(in_doubt)} could have the day or the month first. {remedy(in_doubt)}")
    return known


def day_and_month(text: str) -> re.Match[str] | None:
    """The start of a date such as 01/02/2024. Its groups are a number, the separator, a number and the year."""
    return _DAY_AND_MONTH.match(text[:100].strip())


def read_date(text: str, day_comes_first: bool | None) -> WrittenTime | None:
    """The time that the text names; None unless it names a whole date, and all the rest of it is understood."""
    try:
        if _PLAIN_ISO.fullmatch(text):  # Most times are, and this is several times quicker.
            return WrittenTime(datetime.fromisoformat(text), has_time_of_day=True)
        match = _first_match([*_DATES, _COMPACT_DATE, _WEEK_DATE], text)
        if match is None:
            return None
        parts = match.groupdict(default="")
        return _with_the_rest(_day(parts, day_comes_first), parts["rest"])
    except ValueError:
        return None


def read_month(text: str) -> datetime | None:
    """The start of the month that a text such as Dec-2011 or 2011-12 names, if it names one."""
    match = _first_match(_MONTHS_ALONE, text)
    if match is None:
        return None
    try:
        return datetime(int(match["year"]), _month(match["month"]), 1)
    except ValueError:
        return None


def time_zone(name: str) -> tzinfo | None:
    """The zone that a name such as Europe/Berlin or UTC, or an offset such as +01:00, stands for, if any."""
    if name.upper() in _NAMES_OF_UTC:
        return UTC
    try:
        if offset := _OFFSET.fullmatch(name):
            return _fixed_zone(offset)
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None


def in_named_zone(when: datetime, name: str, has_time_of_day: bool = True) -> WrittenTime:
    """A time that has no zone, with the zone that is written beside it."""
    has_one_meaning = name.upper() in _NAMES_OF_UTC or "/" in name
    if has_one_meaning and (zone := time_zone(name)):
        return WrittenTime(when.replace(tzinfo=zone), has_time_of_day)
    return WrittenTime(when, has_time_of_day, abbreviation=name)


# The functions below raise ValueError for what they cannot read.


def _first_match(patterns: Iterable[re.Pattern[str]], text: str) -> re.Match[str] | None:
    text = " ".join(text.split())
    for pattern in patterns:
        if match := pattern.fullmatch(text):
            return match
    return None


def _day(parts: dict[str, str], day_comes_first: bool | None) -> date:
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year = _FIRST_TWO_DIGIT_YEAR + (year - _FIRST_TWO_DIGIT_YEAR) % 100
    if "week" in parts:
        return date.fromisocalendar(year, int(parts["week"]), int(parts["weekday"] or 1))
    if "month" in parts:
        return date(year, _month(parts["month"]), int(parts["day"]))
    if day_comes_first:
        return date(year, int(parts["second"]), int(parts["first"]))
    return date(year, int(parts["first"]), int(parts["second"]))


def _month(text: str) -> int:
    if text.isdigit():
        return int(text)
    for number, name in enumerate(_MONTHS, 1):
        if name.startswith(text.lower()):
            return number
    raise ValueError(text)


def _with_the_rest(day: date, rest: str) -> WrittenTime:
    """A day with what follows it: perhaps a time of day, and then perhaps a zone."""
    when = datetime.combine(day, time())
    clock = _TIME_OF_DAY.match(rest)
    has_time_of_day = clock is not None
    if clock:
        when = datetime.combine(day, _time_of_day(clock))
        rest = rest[clock.end() :]
    zone = rest.strip().replace("\N{MINUS SIGN}", "-")
    if not zone:
        return WrittenTime(when, has_time_of_day)
    if named := _ZONE_NAME.fullmatch(zone):
        return in_named_zone(when, named["name"], has_time_of_day)
    offset = _OFFSET.match(zone)
    if offset and _NAME_AFTER_OFFSET.fullmatch(zone, offset.end()):
        return WrittenTime(when.replace(tzinfo=_fixed_zone(offset)), has_time_of_day)
    raise ValueError(zone)


def _time_of_day(clock: re.Match[str]) -> time:
    parts = clock.groupdict(default="")
    hour = int(parts["hour"])
    half = parts["half"].lower()
    if (half == "a" and hour > 12) or (half == "p" and hour == 0):
        raise ValueError(clock[0])
    if half == "a":
        hour %= 12
    elif half == "p":
        hour = hour % 12 + 12
    microsecond = int(parts["fraction"][:6].ljust(6, "0"))
    return time(hour, int(parts["minute"] or 0), int(parts["second"] or 0), microsecond)


def _fixed_zone(offset: re.Match[str]) -> tzinfo:
    ahead = timedelta(hours=int(offset["hours"]), minutes=int(offset["minutes"] or 0))
    if ahead > _LARGEST_OFFSET:
        raise ValueError(offset[0])
    if offset["sign"] == "-":
        return timezone(-ahead)
    return timezone(ahead)
