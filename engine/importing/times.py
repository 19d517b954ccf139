"""A table's time columns. Whether the day comes first is settled by all their cells together."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import chain

from trisect.engine.importing.columns import Column
from trisect.events.clock import moment, to_micros
from trisect.events.dates import day_first, read_date
from trisect.events.errors import InvalidInput, located, quoted
from trisect.events.model import Layout
from trisect.events.values import Raw

_REMEDY = "Pass --date-format, such as %d/%m/%Y or %m/%d/%Y."
_DAY_NUMBER = re.compile(r"\d{5}([.,]\d+)?")


class Times:
    def __init__(self, table: str, columns: Sequence[Column], layout: Layout) -> None:
        self._pattern, self.day_first = layout.date_format, layout.day_first
        self._read = lru_cache(maxsize=4096)(self._micros)
        if columns and not self._pattern:
            with located(f"{table}, column {' and '.join(quoted(column.name) for column in columns)}"):
                cells = (cell for cell, _ in chain(*(column.cells() for column in columns)))
                self.day_first = day_first(cells, layout.day_first, _REMEDY)

    def of(self, column: Column, cells: Sequence[Raw]) -> int | None:
        """A row's time in one column, in microseconds since 1970; None if it is blank."""
        if (cell := column.clean(cells[column.place])) is None:
            return None
        try:
            return self._read(str(cell))
        except InvalidInput as error:
            raise error.at(f"column {quoted(column.name)}") from None

    def _micros(self, text: str) -> int:
        if self._pattern:
            with suppress(ValueError, re.error):
                return to_micros(moment(datetime.strptime(text, self._pattern)))
            with suppress(ValueError):  # A workbook's own dates come as ISO text.
                return to_micros(moment(datetime.fromisoformat(text)))
            raise InvalidInput(f"{quoted(text)} does not fit --date-format {quoted(self._pattern)}. Correct either.")
        if when := read_date(text, self.day_first):
            return to_micros(moment(when))
        if _DAY_NUMBER.fullmatch(text):
            raise InvalidInput(
                f"{quoted(text)} is a spreadsheet's day number. Format the column as dates and save again."
            )
        raise InvalidInput(f"{quoted(text)} is not a date. Correct it, or pass --date-format.")
