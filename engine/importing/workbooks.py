"""Reading one sheet of a workbook: xlsx, xlsb, xls or ods. calamine is imported only when there is one to read."""

import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from itertools import count, islice
from typing import IO, Any, NamedTuple

from trisect.engine.files import text
from trisect.engine.importing.cells import to_cell
from trisect.engine.importing.column_faults import ColumnFault
from trisect.engine.importing.grids import HEADER_WITHIN, from_grid, header_score
from trisect.engine.importing.sheet_gaps import closed_up
from trisect.engine.importing.sheet_markup import Merge, SheetMarkup, read_markup, sheet_part
from trisect.engine.importing.source_table import ReadingHints, SourceRow, SourceTable, any_filled, is_filled
from trisect.engine.importing.text_formulas import unwrapped
from trisect.events.errors import InvalidInput, listed, quoted, unknown
from trisect.events.values import Raw, folded

_UNCALCULATED = "="
"""Stands in a cell whose formula has no result, so that its row is not taken for an empty one."""


def read_workbook(file: IO[bytes], name: str, hints: ReadingHints) -> SourceTable:
    """The sheet that the hints name, or else the visible sheet whose header has the most wanted columns."""
    table = SourceTable(name, unit="row")
    with _errors_explained(name):
        workbook = _Workbook(file, name)
        titles = workbook.candidate_titles(hints)
        if len(titles) > 1:
            raise InvalidInput(f"{name}: sheets {listed(titles)} could each be the table. Choose one with --sheet.")
        if not titles:
            return table
        (title,) = titles
        sheet = workbook.sheet(title)

    if len(workbook.titles) > 1:
        table.notices.append(f"Of the workbook's sheets, {quoted(title)} was read.")
    from_grid(table, sheet.rows(), hints, ragged=True)
    table.rows = sheet.noting_faults(table, table.rows)
    if workbook.is_binary:
        table.rows = _noting_empty_results(table, table.rows)
    return table


def _noting_empty_results(table: SourceTable, cases: Iterable[SourceRow]) -> Iterator[SourceRow]:
    """A binary workbook does not show its formulas. But one that was never calculated is often saved as empty text."""
    first_lines: dict[int, int] = {}
    unfilled = set(range(len(table.columns)))
    for line, cells in cases:
        for place in unfilled.intersection(range(len(cells))):
            if cells[place] == "":
                first_lines.setdefault(place, line)
            elif cells[place] is not None:
                unfilled.remove(place)
        yield line, cells
    for place in unfilled.intersection(first_lines):
        problem = (
            f"column {quoted(table.columns[place])} has only empty text, as formulas do that were never calculated. "
            "Open the workbook, recalculate it and save it as xlsx."
        )
        table.add_fault(place, ColumnFault(first_lines[place], problem, "empty text, or formulas never calculated"))


@contextmanager
def _errors_explained(name: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput:
        raise
    except BaseException as error:
        # The readers of zip, XML and cells each have errors of their own, and a panic in Rust is not an Exception.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise InvalidInput(
            f"{name}: this is not a readable workbook ({quoted(error)}). "
            "Save it again as xlsx, with no password, or as CSV."
        ) from None


class _Values(NamedTuple):
    """A sheet as calamine has it, and the line of each of its rows."""

    sheet: Any
    lines: Iterable[int]


class _Workbook:
    def __init__(self, file: IO[bytes], name: str) -> None:
        from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

        self._name = name
        self._archive = None
        if zipfile.is_zipfile(file):
            self._archive = zipfile.ZipFile(file)
            unpacked_size = sum(part.file_size for part in self._archive.infolist())
            text.check_unpacked(name, text.size(file), unpacked_size)
        self.is_binary = self._archive is None or "xl/workbook.bin" in self._archive.namelist()
        file.seek(0)
        self._book = CalamineWorkbook.from_filelike(file)
        sheets = [sheet for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.titles = [sheet.name for sheet in sheets]
        self._visible_titles = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]

    def candidate_titles(self, hints: ReadingHints) -> list[str]:
        """The titles of the sheets that could be the table."""
        if not hints.sheet:
            return self._likeliest_titles(hints.wanted)
        titles = [title for title in self.titles if folded(title) == folded(hints.sheet)]
        if not titles:
            raise unknown("sheet", hints.sheet, self.titles).at(self._name)
        return titles

    def _likeliest_titles(self, wanted: Collection[str]) -> list[str]:
        """Of the sheets that are visible and not empty, those that name the most wanted columns in one row."""
        if len(self._visible_titles) == 1:
            return self._visible_titles
        names_by_title = {}
        for title in self._visible_titles:
            rows = _stored_rows(self._values(title, with_merges=False))
            filled_rows = (cells for _, cells in rows if any_filled(cells))
            scores = [header_score(cells, wanted) for cells in islice(filled_rows, HEADER_WITHIN)]
            if scores:
                names_by_title[title] = max(scores).wanted_names
        most = max(names_by_title.values(), default=0)
        return [title for title, names in names_by_title.items() if names == most]

    def sheet(self, title: str) -> "_Sheet":
        """The sheet with this title, with its markup."""
        is_ods = self._archive is not None and "content.xml" in self._archive.namelist()
        values = self._values(title, with_merges=not is_ods)
        markup = SheetMarkup()
        if self._archive:
            markup = read_markup(self._archive, title)
        if not is_ods:
            for (top, left), (bottom, right) in values.sheet.merged_cell_ranges:
                markup.merges.append(Merge(lines=range(top + 1, bottom + 2), places=range(left, right + 1)))
        return _Sheet(self._name, values, markup)

    def _values(self, title: str, with_merges: bool) -> _Values:
        is_xlsx = self._archive is not None and "xl/workbook.xml" in self._archive.namelist()
        if self._archive and is_xlsx and (copy := closed_up(self._archive, sheet_part(self._archive, title))):
            book = type(self._book).from_filelike(copy.workbook)
            return _Values(book.get_sheet_by_name(title, load_merged_cells=with_merges), copy.lines)
        return _Values(self._book.get_sheet_by_name(title, load_merged_cells=with_merges), count(1))


class _Sheet:
    def __init__(self, name: str, values: _Values, markup: SheetMarkup) -> None:
        self._name = name
        self._values = values
        self._markup = markup
        self._merges_by_first_line: defaultdict[int, list[Merge]] = defaultdict(list)
        for merge in markup.merges:
            self._merges_by_first_line[merge.lines.start].append(merge)
        self._covered: defaultdict[int, list[range]] = defaultdict(list)
        """By line, the places that a filled cell to their left is merged across."""

    def rows(self) -> Iterator[SourceRow]:
        """The rows as they are shown. A cell that is merged down is in each of its rows."""
        open_merges: list[tuple[Merge, Raw]] = []
        for line, cells in self._rows_with_markup():
            open_merges = [(merge, value) for merge, value in open_merges if line in merge.lines]
            for merge in self._merges_by_first_line.get(line, ()):
                if merge.places.start < len(cells) and is_filled(cells[merge.places.start]):
                    open_merges.append((merge, cells[merge.places.start]))
            is_row_of_its_own = any_filled(cells)  # Otherwise it only makes the row above it taller.
            for merge, value in open_merges:
                if is_row_of_its_own:
                    _put(cells, merge.places.start, value)
                if len(merge.places) > 1:
                    self._covered[line].append(merge.places[1:])
            yield line, cells

    def _rows_with_markup(self) -> Iterator[tuple[int, list[Raw]]]:
        last_marked_line = max([*self._markup.uncalculated, *self._markup.shown], default=0)
        line = 0
        with _errors_explained(self._name):
            for line, cells in _stored_rows(self._values):
                yield line, self._marked(line, cells)
        for later_line in range(line + 1, last_marked_line + 1):  # calamine stops at the last stored value.
            yield later_line, self._marked(later_line, [])

    def _marked(self, line: int, cells: list[Raw]) -> list[Raw]:
        for place, shown in self._markup.shown.get(line, {}).items():
            _put(cells, place, shown)
        for place in self._markup.uncalculated.get(line, ()):
            _put(cells, place, _UNCALCULATED)
        return cells

    def noting_faults(self, table: SourceTable, cases: Iterable[SourceRow]) -> Iterator[SourceRow]:
        """Pass on the rows that are cases. Only in those does a formula with no result, or a merge across, matter."""
        width = len(table.columns)
        for line, cells in cases:
            for place in self._markup.uncalculated.get(line, ()):
                if place >= width:
                    continue
                problem = (
                    f"a formula in column {quoted(table.columns[place])} was never calculated. "
                    "Open the workbook, recalculate it and save it."
                )
                table.add_fault(place, ColumnFault(line, problem))
            for places in self._covered.pop(line, ()):
                for place in range(places.start, min(places.stop, width)):
                    problem = (
                        f"column {quoted(table.columns[place])} is merged with a cell to its left, "
                        "so it has no value of its own. Unmerge the cells."
                    )
                    table.add_fault(place, ColumnFault(line, problem))
            yield line, cells


def _put(cells: list[Raw], place: int, value: Raw) -> None:
    cells.extend([None] * (place + 1 - len(cells)))
    cells[place] = value


def _stored_rows(values: _Values) -> Iterator[tuple[int, list[Raw]]]:
    """calamine gives the rows from the sheet's first, but the cells only from the first column that is used."""
    sheet, lines = values
    if sheet.start is None:
        return
    _, first_place = sheet.start
    margin: list[Raw] = [None] * first_place
    next_line = 1
    for line, cells in zip(lines, sheet.iter_rows(preserve_errors=True, empty_as_none=True), strict=False):
        if cells.count(None) == len(cells):
            continue
        for empty_line in range(next_line, line):
            yield empty_line, []
        yield line, margin + [_as_shown(value) for value in cells]
        next_line = line + 1


def _as_shown(value: Any) -> Raw:
    """What the sheet shows: 15 digits of a number, an error's name, and one kind of line break."""
    kind = type(value)
    if kind is str:
        return unwrapped(value.replace("\r\n", "\n").replace("\r", "\n"))
    if kind is float:
        value = float(f"{value:.15g}")
    elif kind is date:  # A sheet has one kind of date, which calamine gives as a day if it is at midnight.
        value = datetime.combine(value, time())
    elif kind.__name__ == "CellError":
        value = value.value
    return to_cell(value)
