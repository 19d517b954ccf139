"""Reading CSV and its kin, whose separator is found by trying each one on the first lines."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import IO

from trisect.engine.importing.grids import HEADER_WITHIN, HeaderScore, from_grid, header_score
from trisect.engine.importing.source_table import ReadingHints, RowProblems, SourceRow, SourceTable, table_lines
from trisect.events.values import MAX_TEXT

_SEPARATORS = ",;\t|"
_IN_AN_EMPTY_ROW = _SEPARATORS + ' "\n'


def read_delimited(file: IO[bytes], name: str, hints: ReadingHints) -> SourceTable:
    """A table whose cells are separated by commas, semicolons, tabs or bars."""
    lines = table_lines(file, name, hints)
    top_lines = _take_top_lines(lines)
    separator = max(_SEPARATORS, key=lambda candidate: _best_header_score(top_lines, candidate, hints.wanted))
    table = SourceTable(name, separator=separator)
    rows = _rows(chain(top_lines, lines), separator, table.problems)
    return from_grid(table, rows, hints.wanted, ragged=False)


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
    with suppress(csv.Error):
        for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            best = max(best, header_score(cells, wanted))
    return best


def _rows(lines: Iterable[str], separator: str, problems: RowProblems) -> Iterator[SourceRow]:
    tidy_lines = _without_spaces_after_quotes(lines, separator)
    reader = csv.reader(tidy_lines, delimiter=separator, strict=True, skipinitialspace=True)
    line = 1  # Where the next row begins. A quoted cell can span several lines.
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        problems.add(line, _explain(error))
        problems.check()


def _without_spaces_after_quotes(lines: Iterable[str], separator: str) -> Iterator[str]:
    """Spaces after a closing quote are stray, as they are anywhere else, but the strict reader refuses them."""
    stray_spaces = re.compile(rf'(?<=[^"{separator}]") +(?=[{separator}\n])')
    for line in lines:
        if '" ' in line and '""' not in line:
            yield stray_spaces.sub("", line)
        else:
            yield line


def _explain(error: csv.Error) -> str:
    if "field limit" in str(error):
        return f"a cell is longer than {MAX_TEXT:,} characters, or its quote is never closed. Correct it."
    return "a quote is not closed, or text follows a closing quote. Double any quote inside a cell."
