"""Reading CSV and its kin, whose separator is found by trying each one on the first lines."""

import importlib.util
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import IO, Any

from trisect.engine.files.text import MAX_LINE
from trisect.engine.importing.column_faults import ColumnFault
from trisect.engine.importing.grids import HEADER_WITHIN, HeaderScore, from_grid, header_score
from trisect.engine.importing.source_table import ReadingHints, SourceRow, SourceTable, table_lines
from trisect.engine.importing.text_formulas import unwrapped
from trisect.events.errors import quoted

_SEPARATORS = ",;\t|"
_IN_AN_EMPTY_ROW = _SEPARATORS + ' "\n'


def _private_csv_module() -> Any:
    """A copy of the standard CSV parser that takes long cells. The shared one's limit is the whole program's."""
    spec = importlib.util.find_spec("_csv")
    assert spec
    assert spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_LINE)
    return module


_csv = _private_csv_module()


def read_delimited(file: IO[bytes], name: str, hints: ReadingHints) -> SourceTable:
    """A table whose cells are separated by commas, semicolons, tabs or bars."""
    lines = table_lines(file, name, hints)
    top_lines = _take_top_lines(lines)
    separator = max(_SEPARATORS, key=lambda candidate: _best_header_score(top_lines, candidate, hints.wanted))
    table = SourceTable(name, separator=separator)
    rows = _rows(chain(top_lines, lines), separator, _between_cells(top_lines, separator), table)
    from_grid(table, rows, hints, ragged=False)
    table.rows = _noting_nul_characters(table, table.rows)
    return table


def _noting_nul_characters(table: SourceTable, rows: Iterable[SourceRow]) -> Iterator[SourceRow]:
    """A NUL is padding or damage. It cannot be seen, and would make another category."""
    for line, cells in rows:
        if "\0" in "".join(cells):  # type: ignore[arg-type]  # All the cells of a text file are text.
            for place, cell in enumerate(cells):
                if "\0" in str(cell):
                    problem = f"column {quoted(table.columns[place])} has a NUL character. Remove it."
                    table.add_fault(place, ColumnFault(line, problem, reason="a NUL character in a cell"))
        yield line, cells


def _take_top_lines(lines: Iterator[str]) -> list[str]:
    """The lines among which the header must be."""
    top_lines = []
    filled_lines = 0
    for line in lines:
        top_lines.append(line)
        if line.strip(_IN_AN_EMPTY_ROW):
            filled_lines += 1
        if filled_lines == HEADER_WITHIN:
            break
    return top_lines


def _best_header_score(lines: list[str], separator: str, wanted: Collection[str]) -> HeaderScore:
    best = HeaderScore(wanted_names=0, filled_cells=0)
    with suppress(_csv.Error):
        for cells in _csv.reader(lines, delimiter=separator, skipinitialspace=True):
            best = max(best, header_score(list(map(unwrapped, cells)), wanted))
    return best


def _between_cells(top_lines: list[str], separator: str) -> re.Pattern[str]:
    """The separator as this file writes it. With a space after it, it is punctuation, unless that is its habit."""
    unspaced = re.compile(re.escape(separator) + r"(?! )")
    if separator != "\t" and any(unspaced.search(line.rstrip().rstrip(separator)) for line in top_lines):
        return unspaced
    return re.compile(re.escape(separator))


def _rows(
    lines: Iterable[str], separator: str, between_cells: re.Pattern[str], table: SourceTable
) -> Iterator[SourceRow]:
    tidy_lines = _without_spaces_after_quotes(lines, separator)
    reader = _csv.reader(tidy_lines, delimiter=separator, strict=True, skipinitialspace=True)
    line = 1  # Where the next row begins. A quoted cell can span several lines.
    try:
        for cells in reader:
            if reader.line_num > line and _has_swallowed_rows(cells, between_cells):
                table.problems.add(
                    line,
                    f"a quote opens here and closes on line {reader.line_num}, which makes one cell of what seem to "
                    'be rows. Write a quote that is part of a cell twice, as in "5"" disk". '
                    "If it is one cell, save the table as a workbook.",
                )
            elif '="' in "".join(cells):
                yield line, list(map(unwrapped, cells))
            else:
                yield line, cells
            line = reader.line_num + 1
    except _csv.Error as error:
        table.problems.add(line, _explain(error))
        table.problems.check()


def _has_swallowed_rows(cells: list[str], between_cells: re.Pattern[str]) -> bool:
    """Whether a cell of several lines would make whole rows if its quotes were only stray characters."""
    for place, cell in enumerate(cells):
        if len(cells) == 1 or "\n" not in cell:
            continue
        first, *between, last = cell.split("\n")
        ends_its_row = len(between_cells.findall(first)) == len(cells) - 1 - place
        begins_a_row = len(between_cells.findall(last)) == place
        if not (ends_its_row and begins_a_row):
            continue
        widths = {1 + len(between_cells.findall(line)) for line in between if line.strip()}
        if not widths or len(cells) in widths:
            return True
    return False


def _without_spaces_after_quotes(lines: Iterable[str], separator: str) -> Iterator[str]:
    """Spaces after a closing quote are stray, as they are anywhere else, but the strict reader refuses them."""
    stray_spaces = re.compile(rf'(?<=[^"{separator}]") +(?=[{separator}\n])')
    for line in lines:
        if '" ' in line and '""' not in line:
            yield stray_spaces.sub("", line)
        else:
            yield line


def _explain(error: Exception) -> str:
    if "field limit" in str(error):
        return f"a cell is longer than {MAX_LINE:,} characters, or its quote is never closed. Correct it."
    return "a quote is not closed, or text follows a closing quote. Double any quote inside a cell."
