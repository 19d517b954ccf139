"""From a table's rows to entries: what each row says of which case, and when."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, TypeVar

from trisect.engine.importing.attributes import AttributeColumns
from trisect.engine.importing.columns import Column
from trisect.engine.importing.outcomes import OutcomeColumns
from trisect.engine.importing.row_order import OrderWatcher
from trisect.engine.importing.source_table import SourceTable
from trisect.engine.importing.spool import Closing, EntryPage, RowPage, Spool, TableEntry
from trisect.engine.importing.times import CellTime, TimeReader
from trisect.engine.progress import Report
from trisect.events.cases import OUTSIDE
from trisect.events.errors import InvalidInput, counted, quoted
from trisect.events.model import Layout
from trisect.events.values import Raw, name

ROWS_BETWEEN_REPORTS = 2_000
_ROUNDED_BY_A_SPREADSHEET = re.compile(r"\d[.,]\d+E\+\d\d")
_NO_CASE = ""
"""Stands for an id that was refused."""

_Read = TypeVar("_Read")
_Problems = defaultdict[int, list[InvalidInput]]
"""What is wrong with the rows of a page, by their indexes in it."""


class _DatedRow(NamedTuple):
    case: str
    line: int
    values: dict[str, Raw]
    outcome: str | None
    closing: Closing | None
    outcome_time: Raw
    """The cell, which is read only if the row has something for it to date."""


@dataclass(kw_only=True)
class EntryReader:
    """Reads the rows of one table, once the part of each column is settled."""

    table: SourceTable
    id_column: Column | None
    time_column: Column | None
    outcome_time_column: Column | None
    attributes: AttributeColumns
    outcomes: OutcomeColumns
    times: TimeReader
    has_horizon: bool
    _complained_of_undated_outside: bool = False
    _order: OrderWatcher = field(default_factory=OrderWatcher)
    _in_repeated_hours: list[tuple[_DatedRow, CellTime]] = field(default_factory=list)

    def read(self, spool: Spool, layout: Layout, report: Report) -> bool:
        """Put the entries of all the rows in the spool. Returns whether the newest rows were taken to come first.

        What is wrong with a row is added to the table's problems.
        """
        if self.time_column is None:
            spool.add_undated_entries(self._undated_pages(spool, report))
            return layout.newest_first
        spool.add_dated_entries(self._dated_entries(spool, self.time_column, report))
        newest_first = self._is_newest_first(spool, layout)
        if newest_first:
            spool.reverse_entries()
            self._in_repeated_hours.reverse()
        spool.add_dated_entries(self._entries_in_repeated_hours())
        return newest_first

    def _is_newest_first(self, spool: Spool, layout: Layout) -> bool:
        if layout.row_order:
            return layout.row_order == "newest-first"
        shown = self._order.newest_first(spool)
        if shown is None:
            return layout.newest_first
        if shown:
            self.table.notices.append(
                "The newest rows come first, so of two with the same time the lower is taken as the earlier. "
                "If that is wrong, pass --row-order oldest-first."
            )
        return shown

    def _entries_in_repeated_hours(self) -> Iterator[TableEntry]:
        if self._in_repeated_hours:
            rows = counted(len(self._in_repeated_hours), "row")
            self.table.notices.append(
                f"In an hour that came twice, when the clocks went back: {rows}. "
                "Each is taken as the first time round, unless the order of the rows shows otherwise."
            )
        for row, time in self._in_repeated_hours:
            try:
                yield from self._entries_of_row(row, self._order.settle(row.case, time))
            except InvalidInput as error:
                self.table.problems.add(row.line, error)

    def _pages(self, spool: Spool, report: Report) -> Iterator[tuple[RowPage, EntryPage, _Problems]]:
        """Each page of rows, with what they say apart from their times, and what is wrong with that."""
        columns = [self.id_column, self.time_column, self.outcome_time_column, *self.attributes.columns.values()]
        places = {column.place for column in columns if column}.union(self.outcomes.places)
        rows_read = 0
        for rows in spool.row_pages(places):
            problems: _Problems = defaultdict(list)
            values = self._values(rows, problems)
            cases = self._cases(rows, rows_read, problems)
            outcomes, closings = self.outcomes.of_page(rows)
            yield rows, EntryPage(cases, rows.lines, values, outcomes, closings), problems
            rows_read += len(rows.lines)
            if rows_read >= ROWS_BETWEEN_REPORTS:
                report("Checking", rows_read / spool.row_count)

    def _values(self, rows: RowPage, problems: _Problems) -> dict[str, list[Raw]]:
        values = {}
        for attribute, column in self.attributes.columns.items():
            reader = self.attributes.readers[attribute]
            cells = rows.columns[column.place]
            values[attribute] = _read_each(reader.__getitem__, cells, problems, if_refused=None)
        return values

    def _cases(self, rows: RowPage, rows_above: int, problems: _Problems) -> list[str]:
        column = self.id_column
        if column is None:
            return [str(rows_above + number) for number in range(1, len(rows.lines) + 1)]
        return _read_each(partial(_case_id, column), rows.columns[column.place], problems, if_refused=_NO_CASE)

    def _undated_pages(self, spool: Spool, report: Report) -> Iterator[EntryPage]:
        """An undated row is its case's whole state, so a blank cell means missing."""
        for _, page, problems in self._pages(spool, report):
            for index in sorted(problems):
                for problem in problems[index]:
                    self.table.problems.add(page.lines[index], problem)
            if problems:
                page = page.only([case != _NO_CASE for case in page.cases])
            yield page

    def _dated_entries(self, spool: Spool, time_column: Column, report: Report) -> Iterator[TableEntry]:
        """The entries of the rows whose times are not in doubt."""
        for rows, page, problems in self._pages(spool, report):
            time_cells = rows.columns[time_column.place]
            for index, row in enumerate(self._dated_rows(rows, page)):
                for problem in problems.get(index, ()):
                    self.table.problems.add(row.line, problem)
                if row.case == _NO_CASE:
                    continue
                try:
                    entries = self._entries_or_later(row, time_column, time_cells[index])
                except InvalidInput as error:
                    self.table.problems.add(row.line, error)
                else:
                    yield from entries

    def _dated_rows(self, rows: RowPage, page: EntryPage) -> Iterator[_DatedRow]:
        """In a history a blank cell means no change, so it is left out."""
        attributes = list(page.values)
        values = (
            {attribute: value for attribute, value in zip(attributes, row, strict=True) if value is not None}
            for row in page.value_rows()
        )
        outcome_times: Sequence[Raw] = [None] * len(page.lines)
        if self.outcome_time_column:
            outcome_times = rows.columns[self.outcome_time_column.place]
        return map(_DatedRow, page.cases, page.lines, values, page.outcomes, page.closings, outcome_times)

    def _entries_or_later(self, row: _DatedRow, column: Column, cell: Raw) -> list[TableEntry]:
        """A row's entries. If the time in its cell came twice, it is kept until the order of the rows is known."""
        time = self.times.of(column, cell)
        if time is None:
            raise InvalidInput(f"the time in column {quoted(column.name)} is blank. Fill it in, or remove the row.")
        if time.again is not None:
            self._in_repeated_hours.append((row, time))
            return []
        self._order.follow(row.line, time.at)
        return self._entries_of_row(row, time.at)

    def _entries_of_row(self, row: _DatedRow, at: int) -> list[TableEntry]:
        case, line, values, outcome, closing, outcome_time_cell = row
        if self.outcome_time_column is None or (outcome is None and closing is None):
            return [TableEntry(case, at, line, values, outcome, closing=closing)]

        outcome_time = self.times.of(self.outcome_time_column, outcome_time_cell)
        if outcome_time is None and closing == "withdraws":
            return [TableEntry(case, at, line, values, outcome=None, closing=closing)]
        if outcome_time is None:
            self._check_may_be_undated(outcome or OUTSIDE, self.outcome_time_column)
            return [TableEntry(case, at, line, values, outcome=None, undated_outside=True)]
        return [
            TableEntry(case, at, line, values, outcome=None),
            TableEntry(case, outcome_time.after(at), line, values=None, outcome=outcome, closing=closing),
        ]

    def _check_may_be_undated(self, outcome: str, column: Column) -> None:
        """Only outside may have a blank time, and only if a horizon says when a case becomes outside."""
        if outcome != OUTSIDE:
            raise InvalidInput(
                f"the outcome {quoted(outcome)} has no time in column {quoted(column.name)}. "
                "Fill it in, or blank the outcome."
            )
        if self.has_horizon or self._complained_of_undated_outside:
            return
        self._complained_of_undated_outside = True  # One remedy serves all such rows, so it is given once.
        raise InvalidInput(
            f"the case is outside, but column {quoted(column.name)} does not say since when, and "
            "counting only dated outcomes would inflate every share. Date them all, or pass --horizon, such as "
            "730d: the age at which a case with no outcome is outside."
        )


def _read_each(
    read: Callable[[Raw], _Read], cells: Sequence[Raw], problems: _Problems, if_refused: _Read
) -> list[_Read]:
    """What is read from each of a column's cells. Only if some are refused is the loop over them in Python."""
    with suppress(InvalidInput):
        return list(map(read, cells))
    results = []
    for index, cell in enumerate(cells):
        try:
            results.append(read(cell))
        except InvalidInput as error:
            problems[index].append(error)
            results.append(if_refused)
    return results


def _case_id(column: Column, cell: Raw) -> str:
    if cell is None or not str(cell).strip():
        raise InvalidInput(f"the id in column {quoted(column.name)} is blank. Fill it in, or remove the row.")
    # Looking for the plus first spares nearly every id the pattern.
    if isinstance(cell, str) and "+" in cell and _ROUNDED_BY_A_SPREADSHEET.fullmatch(cell.strip()):
        raise InvalidInput(f"the id {quoted(cell)} was rounded by a spreadsheet. Export the column as text.")
    return name(cell)
