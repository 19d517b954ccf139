"""What `--date-format` may say: a `strptime` pattern, or the name of a way to count time."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import NamedTuple

from trisect.events.clock import DAY, MICROSECOND, spell_moment
from trisect.events.dates import WrittenTime, day_and_month, in_named_zone, read_date
from trisect.events.errors import InvalidInput, quoted

_MILLISECOND = 1_000
_SECOND = 1_000_000
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FIRST_LIKELY_YEAR = 1971


class _Count(NamedTuple):
    """A time as a number of units since an origin. If that has no zone, it counts by local clocks."""

    origin: datetime
    microseconds: int | Decimal
    description: str


_COUNTS = {
    "unix": _Count(_UNIX_EPOCH, _SECOND, "seconds since 1970"),
    "unix-ms": _Count(_UNIX_EPOCH, _MILLISECOND, "milliseconds since 1970"),
    "unix-us": _Count(_UNIX_EPOCH, 1, "microseconds since 1970"),
    "unix-ns": _Count(_UNIX_EPOCH, Decimal("0.001"), "nanoseconds since 1970"),
    "excel": _Count(datetime(1899, 12, 30), DAY, "a spreadsheet's day number"),
    "sas": _Count(datetime(1960, 1, 1), DAY, "days since 1960"),
    "unix-days": _Count(datetime(1970, 1, 1), DAY, "days since 1970"),
    "sas-seconds": _Count(datetime(1960, 1, 1), _SECOND, "seconds since 1960"),
    "stata-ms": _Count(datetime(1960, 1, 1), _MILLISECOND, "milliseconds since 1960"),
    "spss": _Count(datetime(1582, 10, 14), _SECOND, "seconds since 1582"),
}
_NUMBER = re.compile(r"-?\d{1,20}(\.\d{1,20}|,(?!\d{3}$)\d{1,20})?", re.ASCII)
"""It may have a decimal comma, but not one that could stand before the thousands."""
_ROUNDED_BY_A_SPREADSHEET = re.compile(r"\d[.,]\d+E\+\d\d", re.IGNORECASE)
_DIRECTIVE = re.compile(r"%(.?)")
_ZONE_NAME = re.compile(r"[A-Za-z]+(?:/[\w-]+)+|[A-Za-z]{1,5}")
_CORRECT_IT = "Correct it, or pass --date-format with a pattern such as '%d/%m/%Y %H:%M'."
_PATTERNS_TO_OFFER = (
    *("%Y", "%Y%m", "%Y.%m", "%Y%m%d", "%d%m%Y", "%m%d%Y", "%y%m%d", "%d%m%y", "%Y%m%d%H%M", "%Y%m%d%H%M%S"),
    *("%b-%y", "%y-%b", "%b %y", "%b%y", "%m/%y", "%Y-%j", "%Y-%m-%d-%H.%M.%S.%f", "%Y-%m-%d_%H-%M-%S"),
    "%Y%m%d.0",  # pandas saves whole numbers so, if their column has a blank.
)


def check_format(date_format: str) -> None:
    """Refuse a format that cannot work, or by which `strptime` would give wrong times without a word."""
    if date_format in _COUNTS:
        return
    directives = set(_DIRECTIVE.findall(date_format))
    if not directives & set("YyG"):
        raise InvalidInput(
            f"--date-format {quoted(date_format)} has no year. Write one such as %d/%m/%Y or '%m/%d/%Y %H:%M' or, "
            f"for times that are numbers, one of {', '.join(_COUNTS)}."
        )
    if "d" in directives and not directives & set("mbB"):
        raise InvalidInput("--date-format has a day but no month. Write %m for the month: %M is the minute.")
    if "M" in directives and not directives & set("HI"):
        raise InvalidInput("--date-format has a minute but no hour. Write %m for the month: %M is the minute.")
    if ("I" in directives) != ("p" in directives):
        raise InvalidInput("--date-format needs both %I and %p for a 12-hour clock, or %H alone for a 24-hour one.")
    if directives & set("UW") and not directives & set("aAwu"):
        raise InvalidInput("--date-format has a week but no day of it. Write weeks as 2024-W05, and leave it out.")


def read_in_format(text: str, date_format: str) -> WrittenTime | None:
    """The time that the text names, if it fits the format."""
    if date_format in _COUNTS:
        return _read_count(text, _COUNTS[date_format])
    has_time_of_day = "%H" in date_format or "%I" in date_format
    if "%Z" not in date_format:
        when = _strptime(text, date_format)
        if when is None:
            return None
        return WrittenTime(when, has_time_of_day)
    # strptime takes only this machine's names for %Z, and then ignores them. So each word is tried in its place.
    for name in _ZONE_NAME.findall(text):
        when = _strptime(text, date_format.replace("%Z", name))
        if when and when.tzinfo:
            return WrittenTime(when, has_time_of_day)
        if when:
            return in_named_zone(when, name, has_time_of_day)
    return None


def read_in_order_of(text: str, date_format: str) -> WrittenTime | None:
    """Read a cell that does not fit the format as if there were none, but in the format's order of day, month and year.

    So %d/%m/%Y also reads 01/02/2024 09:30, and the dates that a workbook gives as ISO text.
    """
    order = "".join(directive for directive in _DIRECTIVE.findall(date_format.lower()) if directive in "dmy")[:3]
    numbers = day_and_month(text)
    if numbers is None:
        if text.isdigit() or order == "ydm":
            return None
        return read_date(text, day_comes_first=None)
    first, mark, second, last = numbers.groups()
    if mark not in date_format:  # A file that is written otherwise may have another order too.
        return None
    if order == "ymd" and len(last) == 2:
        return read_date(mark.join([last, second, first]) + text[numbers.end() :], day_comes_first=True)
    if order in ("dmy", "mdy"):
        return read_date(text, day_comes_first=order == "dmy")
    return None


def order_remedy(text: str) -> str:
    """How to settle the order of day, month and year in a date such as 01/02/2024."""
    numbers = day_and_month(text)
    assert numbers is not None
    _, mark, _, year = numbers.groups()
    orders = [("%d", "%m", "%Y"), ("%m", "%d", "%Y")]
    if len(year) == 2:
        orders = [("%d", "%m", "%y"), ("%m", "%d", "%y"), ("%y", "%m", "%d")]
    formats = [mark.join(order) for order in orders]
    offers = [f"--date-format {date_format}" for date_format in formats if read_in_order_of(text, date_format)]
    if not offers:
        return _CORRECT_IT
    return f"Pass {' or '.join(offers)}."


def gives_only_months(date_format: str) -> bool:
    """Whether it is a pattern with a month and no day."""
    directives = set(_DIRECTIVE.findall(date_format))
    return bool(directives & set("mbB")) and "d" not in directives


def remedy_for(text: str) -> str:
    """What to do about a cell that could not be read: each format that makes a likely time of it, with that time."""
    if _ROUNDED_BY_A_SPREADSHEET.fullmatch(text):
        return "A spreadsheet has rounded it. Export the column as text."
    if day_and_month(text):
        return order_remedy(text)
    offers = []
    for date_format in (*_PATTERNS_TO_OFFER, *_COUNTS):
        written = read_in_format(text, date_format)
        if written and _is_likely(written.when, text, date_format):
            offers.append(_offer(date_format, written.when))
    if not offers:
        return _CORRECT_IT
    return f"Pass {', or '.join(offers)}."


def _is_likely(when: datetime, text: str, date_format: str) -> bool:
    if not when.year >= _FIRST_LIKELY_YEAR or when.replace(tzinfo=UTC) > datetime.now(UTC):
        return False
    # strptime lets any field be one digit short, and so finds a date in almost any number.
    return date_format in _COUNTS or when.strftime(date_format).lower() == text.lower()


def _offer(date_format: str, when: datetime) -> str:
    meaning = spell_moment(when.replace(tzinfo=UTC))
    if date_format in _COUNTS:
        return f"--date-format {date_format} if it is {meaning} ({_COUNTS[date_format].description})"
    return f"--date-format '{date_format}' if it is {meaning}"


def _strptime(text: str, pattern: str) -> datetime | None:
    with suppress(ValueError, re.error):
        return datetime.strptime(text, pattern)
    return None


def _read_count(text: str, count: _Count) -> WrittenTime | None:
    if not _NUMBER.fullmatch(text):
        return None
    number = Decimal(text.replace(",", "."))
    microseconds = int(number * count.microseconds)
    if count.microseconds == DAY:  # A fraction of a day is seldom exact.
        microseconds = round(number * DAY / _SECOND) * _SECOND
    is_in_a_larger_unit = count.microseconds < _SECOND and abs(microseconds) < 365 * DAY
    if is_in_a_larger_unit:
        return None
    with suppress(OverflowError):
        has_time_of_day = count.microseconds != DAY or microseconds % DAY != 0
        return WrittenTime(count.origin + microseconds * MICROSECOND, has_time_of_day)
    return None
