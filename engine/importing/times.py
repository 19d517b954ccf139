"""A table's time columns. Whether the day comes first is settled by all their cells together."""

from calendar import monthrange
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time, timezone, tzinfo
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import available_timezones

from trisect.engine.importing.columns import Column
from trisect.engine.importing.time_formats import (
    gives_only_months,
    order_remedy,
    read_in_format,
    read_in_order_of,
    remedy_for,
)
from trisect.events.clock import moment, to_micros
from trisect.events.dates import WrittenTime, day_first, read_date, read_month, time_zone
from trisect.events.errors import InvalidInput, located, quoted, suggestion
from trisect.events.model import Layout
from trisect.events.values import Raw

_ZONES_TO_OFFER = (
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles", "Europe/London"),
    *("Europe/Berlin", "Europe/Athens", "Asia/Kolkata", "Asia/Tokyo", "Australia/Sydney", "Pacific/Auckland"),
)


class CellTime(NamedTuple):
    """The time that a cell names, in microseconds since 1970."""

    at: int
    until: int
    """The end of the day or the month, if the cell names no more than that. Otherwise the same as `at`."""
    again: int | None = None
    """When clocks showed the same time again, if they were put back just then."""

    def after(self, start: int) -> int:
        """The earliest time that it can mean, if it is to follow `start`.

        A bare date on that very day means `start`, and not the midnight before it. One that cannot follow is `at`.
        """
        if self.at <= start <= self.until:
            return start
        if self.at < start and self.again is not None:
            return self.again
        return self.at


def zone_of(name: str | None) -> tzinfo:
    """The zone that `--timezone` names, or UTC if it names none. Raises InvalidInput if there is no such zone."""
    if name is None:
        return UTC
    if zone := time_zone(name):
        return zone
    places = [zone for zone in available_timezones() if "/" in zone]  # EST is spelled like CEST, and is hours away.
    near = suggestion(name, sorted(places))
    remedy = near or "Give a name such as Europe/Berlin, or an offset such as +01:00."
    raise InvalidInput(f"--timezone: there is no zone {quoted(name)}. {remedy}")


class TimeReader:
    """Reads the cells of a table's time columns. Raises InvalidInput if the order of day and month is unclear."""

    def __init__(self, table_name: str, columns: Sequence[Column], layout: Layout) -> None:
        self._date_format = layout.date_format
        self._zone = zone_of(layout.timezone)
        self._read = lru_cache(maxsize=4096)(self._read_afresh)
        self.day_first = layout.day_first
        """Whether the day comes before the month, if this file or an earlier one shows it."""
        if columns and not self._date_format:
            names = " and ".join(quoted(column.name) for column in columns)
            with located(f"{table_name}, column {names}"):
                self.day_first = day_first(_all_cells(columns), layout.day_first, order_remedy)

    def of(self, column: Column, cell: Raw) -> CellTime | None:
        """The time in one of a column's cells, or None if it is blank."""
        cell = column.clean(cell)
        if cell is None:
            return None
        if isinstance(cell, float) and cell.is_integer():
            cell = int(cell)
        try:
            return self._read(str(cell))
        except InvalidInput as error:
            raise error.at(f"column {quoted(column.name)}") from None

    def _read_afresh(self, text: str) -> CellTime:
        written, is_month = self._written(text)
        if written.abbreviation:
            at = _micros(self._by_abbreviation(written.when, written.abbreviation))
            return CellTime(at, until=at)

        when = written.when
        is_midnight = when.time() == time()  # Workbooks and databases write a bare date so.
        if when.tzinfo is None:
            when = when.replace(tzinfo=self._zone)
        at = _micros(when)
        if is_month:
            _, last_day = monthrange(when.year, when.month)
            return CellTime(at, until=_end_of_day(when.replace(day=last_day)))
        if is_midnight:
            return CellTime(at, until=_end_of_day(when))
        if when.tzinfo is UTC:
            return CellTime(at, until=at)

        again = _micros(when.replace(fold=1))
        if again < at:
            raise InvalidInput(
                f"{quoted(text)} never came in {when.tzinfo}, where the clocks were put forward then. "
                "Correct it or, if the file ignores summer time, give --timezone an offset such as +01:00."
            )
        if again > at:
            return CellTime(at, until=at, again=again)
        return CellTime(at, until=at)

    def _written(self, text: str) -> tuple[WrittenTime, bool]:
        """What a cell says, and whether that is a whole month."""
        date_format = self._date_format
        if date_format is None:
            if written := read_date(text, self.day_first):
                return written, False
            if month := read_month(text):
                return WrittenTime(month, has_time_of_day=False), True
            raise InvalidInput(f"{quoted(text)} is not a date. {remedy_for(text)}")

        if written := read_in_format(text, date_format):
            return written, gives_only_months(date_format)
        if written := read_in_order_of(text, date_format):
            return written, False
        raise InvalidInput(f"{quoted(text)} does not fit --date-format {quoted(date_format)}. {remedy_for(text)}")

    def _by_abbreviation(self, when: datetime, abbreviation: str) -> datetime:
        """A name such as EST is read only if the zone of `--timezone` goes by it."""
        if named := _as_called(when, self._zone, abbreviation):
            return named
        remedy = "Write an offset such as +01:00 in its place."
        for name in _ZONES_TO_OFFER:
            zone = time_zone(name)
            if zone and _as_called(when, zone, abbreviation):
                remedy = f"Say whose clocks these are, as in --timezone {name}."
                break
        raise InvalidInput(f"the time zone {quoted(abbreviation)} has no one meaning. {remedy}")


def _as_called(when: datetime, zone: tzinfo, abbreviation: str) -> datetime | None:
    """A time at the offset that a zone called by this name, then or in that year's winter or summer."""
    for season in (when, datetime(when.year, 1, 1), datetime(when.year, 7, 1)):
        offset = zone.utcoffset(season)
        if offset is not None and zone.tzname(season) == abbreviation.upper():
            return when.replace(tzinfo=timezone(offset))
    return None


def _micros(when: datetime) -> int:
    if when.tzinfo is UTC:  # `moment` would change nothing, and every row may have a time of its own.
        return to_micros(when)
    return to_micros(moment(when))


def _end_of_day(when: datetime) -> int:
    return _micros(datetime.combine(when, time.max, when.tzinfo))


def _all_cells(columns: Sequence[Column]) -> Iterator[Raw]:
    for column in columns:
        for cell, _ in column.cells():
            yield cell
