"""A table's time columns. Whether the day comes first is settled by all their cells together."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

from trisect.engine.importing.columns import Column
from trisect.events.clock import moment, to_micros
from trisect.events.dates import day_first, read_date
from trisect.events.errors import InvalidInput, located, quoted
from trisect.events.model import Layout
from trisect.events.values import Raw

_REMEDY = "Pass --date-format, such as %d/%m/%Y or %m/%d/%Y."
_DAY_NUMBER = re.compile(r"\d{5}([.,]\d+)?")


class TimeReader:
    """Reads the cells of a table's time columns. Raises InvalidInput if the order of day and month is unclear."""

    def __init__(self, table_name: str, columns: Sequence[Column], layout: Layout) -> None:
        self._date_format = layout.date_format
        self._cached_micros = lru_cache(maxsize=4096)(self._micros)
        self.day_first = layout.day_first
        """Whether the day comes before the month, if this file or an earlier one shows it."""
        if columns and not self._date_format:
            names = " and ".join(quoted(column.name) for column in columns)
            with located(f"{table_name}, column {names}"):
                self.day_first = day_first(_all_cells(columns), layout.day_first, _REMEDY)

    def of(self, column: Column, cells: Sequence[Raw]) -> int | None:
        """A row's time in one column, in microseconds since 1970, or None if it is blank."""
        cell = column.clean(cells[column.place])
        if cell is None:
            return None
        try:
            return self._cached_micros(str(cell))
        except InvalidInput as error:
            raise error.at(f"column {quoted(column.name)}") from None

    def _micros(self, text: str) -> int:
        if self._date_format:
            return _micros_in_format(text, self._date_format)
        if when := read_date(text, self.day_first):
            return to_micros(moment(when))
        if _DAY_NUMBER.fullmatch(text):
            raise InvalidInput(
                f"{quoted(text)} is a spreadsheet's day number. Format the column as dates and save again."
            )
        raise InvalidInput(f"{quoted(text)} is not a date. Correct it, or pass --date-format.")


def _all_cells(columns: Sequence[Column]) -> Iterator[Raw]:
    for column in columns:
        for cell, _ in column.cells():
            yield cell


def _micros_in_format(text: str, date_format: str) -> int:
    with suppress(ValueError, re.error):
        when = datetime.strptime(text, date_format)
        return to_micros(moment(when))
    with suppress(ValueError):  # A workbook's own dates come as ISO text.
        when = datetime.fromisoformat(text)
        return to_micros(moment(when))
    raise InvalidInput(f"{quoted(text)} does not fit --date-format {quoted(date_format)}. Correct either.")
