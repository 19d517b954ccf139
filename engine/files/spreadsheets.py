"""Writing a table for a spreadsheet, as delimited text or as a workbook. Users' text stays text in both."""

import csv
import io
import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from trisect.engine.files.output import replacing
from trisect.events.errors import InvalidInput

SheetCell = str | int | float | datetime | None

# Some spreadsheets begin a new cell at a semicolon. A pattern that begins with one is also quick to search for.
_BEFORE_A_FORMULA = re.compile(r";(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_HARMLESS = re.compile(r"[+-]?[0-9][0-9.,]*([eE][+-]?[0-9]+)?%?|-")
_MOST_ROWS = 1_048_576
_MOST_COLUMNS = 16_384
_LONGEST_TEXT = 32_767
_LARGEST_WHOLE_NUMBER = 10**15


def without_formula(text: str) -> str:
    """A cell of delimited text, with an apostrophe before whatever a spreadsheet would take for a formula.

    >>> without_formula("=1+1"), without_formula("-1,5")
    ("'=1+1", '-1,5')
    """
    after_a_semicolon = ";" + text
    if not _BEFORE_A_FORMULA.search(after_a_semicolon) or _HARMLESS.fullmatch(text):
        return text
    return _BEFORE_A_FORMULA.sub(";'", after_a_semicolon)[1:]


def write_delimited(path: str | os.PathLike[str], rows: Iterable[Sequence[SheetCell]], separator: str) -> None:
    """Write the rows as UTF-8, whole or not at all."""
    safe = lru_cache(maxsize=10_000)(without_formula)
    with replacing(path, (".csv", ".tsv")) as file:
        text = io.TextIOWrapper(file, encoding="utf-8", newline="")
        writer = csv.writer(text, delimiter=separator)
        writer.writerows([safe(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
        text.detach()


def write_workbook(path: str | os.PathLike[str], rows: Iterable[Sequence[SheetCell]]) -> None:
    """Write the rows, of which the first is the header, to one sheet. Raises InvalidInput if they do not fit."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with replacing(path, (".xlsx",)) as file, tempfile.TemporaryDirectory() as folder:
        options = {"constant_memory": True, "tmpdir": folder, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
        try:
            with Workbook(file, options | {"use_zip64": True}) as workbook:
                sheet = workbook.add_worksheet()
                sheet.freeze_panes(1, 0)
                for row, cells in enumerate(rows):
                    _write_row(path, sheet, row, cells)
        except FileCreateError as error:
            raise error.args[0] from None  # It wraps the OSError, which `replacing` explains.


def _write_row(path: str | os.PathLike[str], sheet: Any, row: int, cells: Sequence[SheetCell]) -> None:
    if row >= _MOST_ROWS or len(cells) > _MOST_COLUMNS:
        raise _too_large(path, f"{_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns")
    if row == 0:
        for column, name in enumerate(cells):
            sheet.set_column(column, column, min(max(len(str(name)) + 2, 20), 60))
    for column, cell in enumerate(cells):
        if cell is None or cell == "":
            continue
        if isinstance(cell, datetime):
            sheet.write_datetime(row, column, cell)
        elif isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < _LARGEST_WHOLE_NUMBER):
            sheet.write_number(row, column, cell)
        elif len(str(cell)) > _LONGEST_TEXT:
            raise _too_large(path, f"{_LONGEST_TEXT:,} characters in a cell, and row {row + 1:,} has more")
        else:
            _write_text(sheet, row, column, str(cell))


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for markup of its own.
        sheet.write_rich_string(row, column, "<", "r", text[2:])
    else:
        sheet.write_string(row, column, text)


def _too_large(path: str | os.PathLike[str], limit: str) -> InvalidInput:
    return InvalidInput(f"{os.fspath(path)}: a workbook holds at most {limit}. Write a .csv file instead.")
