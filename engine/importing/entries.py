"""From a table's rows to entries: what each row says of which case, and when."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from trisect.engine.importing.attributes import AttributeColumns
from trisect.engine.importing.columns import Column
from trisect.engine.importing.outcomes import OutcomeColumns
from trisect.engine.importing.row_order import OrderWatcher
from trisect.engine.importing.source_table import SourceTable
from trisect.engine.importing.spool import Spool, TableEntry
from trisect.engine.importing.times import CellTime, TimeReader
from trisect.engine.progress import Report
from trisect.events.cases import OUTSIDE
from trisect.events.errors import InvalidInput, counted, quoted
from trisect.events.model import Layout
from trisect.events.values import Raw, name

ROWS_BETWEEN_REPORTS = 2_000
_ROUNDED_BY_A_SPREADSHEET = re.compile(r"\d[.,]\d+E\+\d\d")


class _Row(NamedTuple):
    case: str
    line: int
    cells: Sequence[Raw]
    values: dict[str, Raw]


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
    _in_repeated_hours: list[tuple[_Row, CellTime]] = field(default_factory=list)

    def read(self, spool: Spool, layout: Layout, report: Report) -> bool:
        """Put the entries of all the rows in the spool. Returns whether the newest rows were taken to come first.

        What is wrong with a row is added to the table's problems.
        """
        spool.add_entries(self._entries(spool, report))
        if self.time_column is None:
            return layout.newest_first
        newest_first = self._is_newest_first(spool, layout)
        if newest_first:
            spool.reverse_entries()
            self._in_repeated_hours.reverse()
        spool.add_entries(self._entries_in_repeated_hours())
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

    def _entries(self, spool: Spool, report: Report) -> Iterator[TableEntry]:
        """The entries of the rows whose times are not in doubt."""
        problems = self.table.problems
        width = len(self.table.columns)
        # In a history a blank cell means no change. Otherwise the row is the case's whole state, so it means missing.
        keeps_blanks = self.time_column is None
        readers = [
            (attribute, column.place, self.attributes.readers[attribute])
            for attribute, column in self.attributes.columns.items()
        ]
        for row_number, (line, cells) in enumerate(spool.rows(), 1):
            if len(cells) < width:
                padding = [None] * (width - len(cells))
                cells = [*cells, *padding]

            values = {}
            for attribute, place, reader in readers:  # This runs for every cell, so it makes no calls.
                try:
                    value = reader[cells[place]]
                except InvalidInput as error:
                    problems.add(line, error)
                    continue
                if value is not None or keeps_blanks:
                    values[attribute] = value

            try:
                entries = self._entries_or_later(_Row(self._case_id(cells, row_number), line, cells, values))
            except InvalidInput as error:
                problems.add(line, error)
            else:
                yield from entries
            if row_number % ROWS_BETWEEN_REPORTS == 0:
                report("Checking", row_number / spool.row_count)

    def _entries_or_later(self, row: _Row) -> list[TableEntry]:
        """A row's entries. If its time came twice, it is kept until the order of the rows is known."""
        time = self._time_of_row(row.cells)
        if time is None:
            return self._entries_of_row(row, at=None)
        if time.again is not None:
            self._in_repeated_hours.append((row, time))
            return []
        self._order.follow(row.line, time.at)
        return self._entries_of_row(row, time.at)

    def _case_id(self, cells: Sequence[Raw], row_number: int) -> str:
        column = self.id_column
        if column is None:
            return str(row_number)
        cell = cells[column.place]
        if cell is None or not str(cell).strip():
            raise InvalidInput(f"the id in column {quoted(column.name)} is blank. Fill it in, or remove the row.")
        # Looking for the plus first spares nearly every id the pattern.
        if isinstance(cell, str) and "+" in cell and _ROUNDED_BY_A_SPREADSHEET.fullmatch(cell.strip()):
            raise InvalidInput(f"the id {quoted(cell)} was rounded by a spreadsheet. Export the column as text.")
        return name(cell)

    def _time_of_row(self, cells: Sequence[Raw]) -> CellTime | None:
        if self.time_column is None:
            return None
        time = self.times.of(self.time_column, cells)
        if time is None:
            raise InvalidInput(
                f"the time in column {quoted(self.time_column.name)} is blank. Fill it in, or remove the row."
            )
        return time

    def _entries_of_row(self, row: _Row, at: int | None) -> list[TableEntry]:
        case, line, cells, values = row
        outcome = self.outcomes.of(cells)
        closing = self.outcomes.closing(cells)
        if at is None or self.outcome_time_column is None or (outcome is None and closing is None):
            return [TableEntry(case, at, line, values, outcome, closing=closing)]

        outcome_time = self.times.of(self.outcome_time_column, cells)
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
