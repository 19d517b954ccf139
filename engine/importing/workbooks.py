"""Reading one sheet of an Excel workbook. openpyxl is imported only when there is one to read."""

import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

from trisect.engine.files import text
from trisect.engine.importing.cells import to_cell
from trisect.engine.importing.grids import HEADER_WITHIN, from_grid, header_score
from trisect.engine.importing.source_table import ReadingHints, SourceRow, SourceTable, any_filled
from trisect.events.errors import InvalidInput, listed, quoted, unknown
from trisect.events.values import Raw, folded

_ROWS_A_BATCH = 100


def read_workbook(file: IO[bytes], name: str, hints: ReadingHints) -> SourceTable:
    """The sheet that the hints name, or else the visible sheet whose header has the most wanted columns."""
    workbook = _Workbook(file, name)
    titles = workbook.candidate_titles(hints)
    if len(titles) > 1:
        raise InvalidInput(f"{name}: sheets {listed(titles)} could each be the table. Choose one with --sheet.")

    table = SourceTable(name, unit="row")
    if not titles:
        return table
    (title,) = titles
    if len(workbook.sheets) > 1:
        table.notices.append(f"Of the workbook's sheets, {quoted(title)} was read.")
    return from_grid(table, workbook.rows(title, check_formulas=True), hints.wanted, ragged=True)


class _Workbook:
    def __init__(self, file: IO[bytes], name: str) -> None:
        from openpyxl import load_workbook

        self._file = file
        self._name = name
        with self._errors_explained():
            packed_size = text.size(file)
            parts = zipfile.ZipFile(file).infolist()
            text.check_unpacked(name, packed_size, sum(part.file_size for part in parts))
            book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
        self.sheets: dict[str, Any] = {sheet.title: sheet for sheet in book.worksheets}

    def candidate_titles(self, hints: ReadingHints) -> list[str]:
        """The titles of the sheets that could be the table."""
        if not hints.sheet:
            return self._likeliest_titles(hints.wanted)
        titles = [title for title in self.sheets if folded(title) == folded(hints.sheet)]
        if not titles:
            raise unknown("sheet", hints.sheet, self.sheets).at(self._name)
        return titles

    def _likeliest_titles(self, wanted: Collection[str]) -> list[str]:
        """Of the sheets that are visible and not empty, those that name the most wanted columns in one row."""
        names_by_title = {}
        for title, sheet in self.sheets.items():
            if sheet.sheet_state != "visible":
                continue
            filled_rows = (cells for _, cells in self.rows(title) if any_filled(cells))
            scores = [header_score(cells, wanted) for cells in islice(filled_rows, HEADER_WITHIN)]
            if scores:
                names_by_title[title] = max(scores).wanted_names
        most = max(names_by_title.values(), default=0)
        return [title for title, names in names_by_title.items() if names == most]

    def rows(self, title: str, check_formulas: bool = False) -> Iterator[SourceRow]:
        """A sheet's rows. With `check_formulas`, a formula that was never worked out is an error and not a blank."""
        rows_of_values = _numbered_rows(self.sheets[title])
        rows_of_formulas = self._rows_of_formulas(title)
        while True:
            # The filter on warnings must not stay in force across a yield, and is too slow to set up for each row.
            batch = []
            with self._errors_explained():
                for line, row in islice(rows_of_values, _ROWS_A_BATCH):
                    batch.append((line, [_as_shown(cell) for cell in row]))
                    if check_formulas:
                        self._check_formulas(line, row, rows_of_formulas)
            if not batch:
                return
            yield from batch

    def _rows_of_formulas(self, title: str) -> Iterator[tuple[int, Any]]:
        """The rows with formulas in place of their values. The workbook is opened again only if one is asked for."""
        from openpyxl import load_workbook

        book = load_workbook(self._file, read_only=True, keep_links=False)
        yield from _numbered_rows(book[title])

    def _check_formulas(self, line: int, row: Any, rows_of_formulas: Iterator[tuple[int, Any]]) -> None:
        # A cell that is there but has no value is either a styled blank or a formula that was never worked out.
        blank_columns = [cell.column for cell in row if cell.value is None and _is_stored_as_number(cell)]
        if not blank_columns:
            return
        formulas = next(cells for number, cells in rows_of_formulas if number == line)
        if any(formulas[column - 1].data_type == "f" for column in blank_columns):
            raise InvalidInput(
                f"{self._name}, row {line}: a formula has no saved value. Open the workbook and save it."
            )

    @contextmanager
    def _errors_explained(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions it drops.
                yield
        except InvalidInput:
            raise
        except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise.
            raise InvalidInput(
                f"{self._name}: this is not a readable workbook ({quoted(error)}). "
                "Save it again as xlsx, with no password."
            ) from None


def _numbered_rows(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # What the file says of its own size is often wrong.
    return enumerate(sheet.iter_rows(), 1)


def _is_stored_as_number(cell: Any) -> bool:
    """openpyxl pads rows with cells that are not in the file, and those have no column."""
    return cell.data_type == "n" and hasattr(cell, "column")


def _as_shown(cell: Any) -> Raw:
    """What the sheet shows: 15 digits of a decimal, and the zeros that a format such as 000 puts in front."""
    value = cell.value
    if type(value) is float:
        value = float(f"{value:.15g}")
    elif type(value) is int:
        pattern = cell.number_format
        if len(pattern) > 1 and not pattern.strip("0"):
            return str(value).zfill(len(pattern))
    return to_cell(value)
