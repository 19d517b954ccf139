"""Dates as people write them. Whether the day comes first is settled by the whole file, never by one cell."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from trisect.events.errors import InvalidInput, quoted
from trisect.events.values import Raw

_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?![\d./-])")
"""A day and a month in either order, then a year. The groups are a number, the separator, a number and the year."""
_COMMON = re.compile(r"(\d\d?)[./-](\d\d?)[./-](\d{4})(?: (\d\d?):(\d\d)(?::(\d\d))?)?")
"""The usual form of such a date, with or without a time: 31/12/2024 23:59:59."""

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_DATE = re.compile(
    r"(?:[a-z]+,? +)?"  # A weekday may come first.
    r"(?:"
    r"\d{4}([./-])\d{1,2}\1\d{1,2}"  # 2024/12/31
    r"|\d{1,2}([./-]) ?\d{1,2}\2 ?\d{2,4}"  # 31.12.2024
    rf"|{_DAY}[ /-]?{_MONTH},?[ /-]?\d{{2,4}}"  # 31 Dec 2024
    rf"|{_MONTH} +{_DAY},? +(?:[\d:]+ +(?:[a-z]+ +)?)?\d{{4}}"  # Dec 31, 2024 or Dec 31 23:59:59 UTC 2024
    r")"
    r"(?:[T ,].{0,40})?",  # A time may follow.
    re.IGNORECASE,
)
_MONTHS_IN_A_YEAR = 12


def looks_like_a_date(text: str) -> bool:
    """Whether the text has the shape of a whole date. It may still name a day that does not exist."""
    return _DATE.fullmatch(text) is not None


def day_first(texts: Iterable[Raw], known: bool | None, remedy: str) -> bool | None:
    """Whether the day comes before the month in dates such as 01/02/2024.

    A number above 12 in any date settles it. Failing that, the day comes first if the dates in doubt are all
    written with dots. Otherwise the answer is `known`, which is what earlier files showed, and may be None if no
    date is in doubt.

    Raises `InvalidInput` if the dates disagree, or if one stays in doubt; the message then ends with `remedy`.
    """
    with_day_first = None
    with_month_first = None
    in_doubt = None
    all_dotted = True
    for text in texts:
        if not isinstance(text, str):
            continue
        match = _DAY_AND_MONTH.search(text[:100])
        if not match:
            continue
        first, separator, second, year = match.groups()
        if separator == "-" and len(year) == 2:
            raise InvalidInput(f"the year in {quoted(text)} could come first or last. {remedy}")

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
        raise InvalidInput(f"{quoted(in_doubt)} could have the day or the month first. {remedy}")
    return known


def read_date(text: str, day_comes_first: bool | None) -> datetime | None:
    """The time that the text names, which may have no zone; None unless it names a whole date.

    Raises `InvalidInput` for a zone that is given by a name with more than one meaning.
    """
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    try:
        common = _COMMON.fullmatch(text)
        if not common:
            return _read_uncommon_date(text, day_comes_first)
        # dateutil could read these too, but is many times slower.
        first, second, year, hour, minute, seconds = map(int, common.groups(default="0"))
        if day_comes_first:
            return datetime(year, second, first, hour, minute, seconds)
        return datetime(year, first, second, hour, minute, seconds)
    except InvalidInput:  # It is a ValueError too.
        raise
    except (ValueError, OverflowError):
        return None


def _read_uncommon_date(text: str, day_comes_first: bool | None) -> datetime | None:
    text = " ".join(text.split())
    if not looks_like_a_date(text):  # dateutil would fill in whatever is missing from today's date.
        return None

    from dateutil.parser import parse

    # Told that the day comes first, dateutil would also swap the day and the month of 2024/01/02.
    dayfirst = bool(day_comes_first and _DAY_AND_MONTH.search(text))
    # It would read GMT+1 as POSIX does, an hour behind.
    with_bare_offset = re.sub(r"(?i)(?:utc|gmt)(?=[+-]\d)", "", text)
    return parse(with_bare_offset, dayfirst=dayfirst, tzinfos=_zone)


def _zone(name: str | None, offset: int | None) -> tzinfo:
    """The zone for a name and an offset in seconds that dateutil has read."""
    if offset is None and name:
        raise InvalidInput(f"the time zone {quoted(name)} has no one meaning. Write an offset such as +01:00.")
    if not offset:
        return UTC
    return timezone(timedelta(seconds=offset))
