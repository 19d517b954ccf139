"""From a table's rows to entries: what each row says of which case, and when."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from trisect.engine.importing.attributes import AttributeColumns
from trisect.engine.importing.columns import Column
from trisect.engine.importing.outcomes import OutcomeColumns
from trisect.engine.importing.source_table import SourceTable
from trisect.engine.importing.spool import Spool, TableEntry
from trisect.engine.importing.times import TimeReader
from trisect.engine.progress import Report
from trisect.events.cases import OUTSIDE
from trisect.events.clock import DAY
from trisect.events.errors import InvalidInput, quoted
from trisect.events.values import Raw, name

ROWS_BETWEEN_REPORTS = 2_000
_ROUNDED_BY_A_SPREADSHEET = re.compile(r"\d[.,]\d+E\+\d\d")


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

    def entries(self, spool: Spool, report: Report) -> Iterator[TableEntry]:
        """The entries of all the rows. What is wrong with a row is added to the table's problems."""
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
                case = self._case_id(cells, row_number)
                entries = self._entries_of_row(case, line, cells, values)
            except InvalidInput as error:
                problems.add(line, error)
            else:
                yield from entries
            if row_number % ROWS_BETWEEN_REPORTS == 0:
                report("Checking", row_number / spool.row_count)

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

    def _entries_of_row(self, case: str, line: int, cells: Sequence[Raw], values: dict[str, Raw]) -> list[TableEntry]:
        outcome = self.outcomes.of(cells)
        at = None
        if self.time_column is not None:
            at = self.times.of(self.time_column, cells)
            if at is None:
                raise InvalidInput(
                    f"the time in column {quoted(self.time_column.name)} is blank. Fill it in, or remove the row."
                )
        if at is None or outcome is None or self.outcome_time_column is None:
            return [TableEntry(case, at, line, values, outcome)]

        outcome_at = self.times.of(self.outcome_time_column, cells)
        if outcome_at is None:
            self._check_may_be_undated(outcome, self.outcome_time_column)
            return [TableEntry(case, at, line, values, outcome=None, undated_outside=True)]
        midnight = at - at % DAY
        if outcome_at == midnight:  # A bare date on the row's own day means that day, not the midnight before the row.
            outcome_at = at
        return [
            TableEntry(case, at, line, values, outcome=None),
            TableEntry(case, outcome_at, line, values=None, outcome=outcome),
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
