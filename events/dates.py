"""Dates as people write them. Whether the day comes first is settled by the whole file, never by one cell."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from trisect.events.errors import InvalidInput, quoted
from trisect.events.values import Raw

_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?![\d./-])")
_COMMON = re.compile(r"(\d\d?)[./-](\d\d?)[./-](\d{4})(?: (\d\d?):(\d\d)(?::(\d\d))?)?")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_DATE = re.compile(
    rf"(?:[a-z]+,? +)?(?:\d{{4}}([./-])\d{{1,2}}\1\d{{1,2}}|\d{{1,2}}([./-]) ?\d{{1,2}}\2 ?\d{{2,4}}"
    rf"|{_DAY}[ /-]?{_MONTH},?[ /-]?\d{{2,4}}|{_MONTH} +{_DAY},? +(?:[\d:]+ +(?:[a-z]+ +)?)?\d{{4}})"
    r"(?:[T ,].{0,40})?",
    re.IGNORECASE,
)


def looks_like_a_date(text: str) -> bool:
    return _DATE.fullmatch(text) is not None


def day_first(texts: Iterable[Raw], known: bool | None, remedy: str) -> bool | None:
    """Whether the day comes first; None if no date is written that way. `known` is what earlier files showed."""
    shown: dict[bool, str] = {}
    unsettled, dotted = None, True
    for text in texts:
        if isinstance(text, str) and (match := _DAY_AND_MONTH.search(text[:100])):
            first, second = int(match[1]), int(match[3])
            if match[2] == "-" and len(match[4]) == 2:
                raise InvalidInput(f"the year in {quoted(text)} could come first or last. {remedy}")
            if (first > 12) != (second > 12):
                shown.setdefault(first > 12, text)
            elif first != second and first <= 12:
                unsettled, dotted = unsettled or text, dotted and match[2] == "."
    if len(shown) > 1:
        raise InvalidInput(
            f"{quoted(shown[True])} has the day first and {quoted(shown[False])} the month. Write them all one way."
        )
    if shown or not unsettled:
        return next(iter(shown), known)
    if known is None and not dotted:
        raise InvalidInput(f"{quoted(unsettled)} could have the day or the month first. {remedy}")
    return dotted or known


def _zone(name: str | None, offset: int | None) -> tzinfo:
    if offset is None and name:
        raise InvalidInput(f"the time zone {quoted(name)} has no one meaning. Write an offset such as +01:00.")
    return timezone(timedelta(seconds=offset)) if offset else UTC


def read_date(text: str, day_comes_first: bool | None) -> datetime | None:
    """The time that the text names, if it names a whole date."""
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    try:
        if common := _COMMON.fullmatch(text):  # The parser below is many times slower.
            first, second, year, hour, minute, seconds = (int(part or 0) for part in common.groups())
            day, month = (first, second) if day_comes_first else (second, first)
            return datetime(year, month, day, hour, minute, seconds)
        if looks_like_a_date(text := " ".join(text.split())):
            from dateutil.parser import parse

            # The parser would read GMT+1 as POSIX does, an hour behind.
            plain = re.sub(r"(?i)(?:utc|gmt)(?=[+-]\d)", "", text)
            return parse(plain, dayfirst=bool(day_comes_first and _DAY_AND_MONTH.search(text)), tzinfos=_zone)
    except InvalidInput:
        raise
    except (ValueError, OverflowError):
        pass
    return None
