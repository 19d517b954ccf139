"""Each kind of file or object that holds a table, as a `Table`. Heavy readers are imported when needed."""

import csv
import os
import re
import warnings
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from numbers import Real
from pathlib import Path
from typing import IO, Any

from trisect.engine.files import text
from trisect.engine.files.documents import json_lines
from trisect.engine.importing.source_table import (
    HEADER_WITHIN,
    Row,
    Table,
    cell,
    filled,
    from_grid,
    from_records,
    header_score,
)
from trisect.events.errors import InvalidInput, listed, quoted, unknown
from trisect.events.values import MAX_TEXT, Raw, folded

Source = str | os.PathLike[str] | Iterable[Mapping[str, Any]] | Any
"""A path, rows that map column names to values, or a pandas frame."""

_SEPARATORS = ",;\t|"
_ENCODING_REMEDY = ", or name its encoding: a file saved on Windows often needs --encoding windows-1252"


@dataclass(frozen=True)
class Hints:
    wanted: Collection[str]
    """The keys of columns that the header should have."""
    encoding: str | None
    sheet: str | None


@contextmanager
def read_table(source: Source, hints: Hints) -> Iterator[Table]:
    if not isinstance(source, str | os.PathLike):
        yield _frame(source) if hasattr(source, "itertuples") else _rows(source)
        return
    path = Path(source)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".xls", ".ods", ".numbers", ".parquet", ".zip", ".json"):
        raise InvalidInput(f"{path}: {suffix} files are not read. Save it as CSV, xlsx or JSON Lines (.jsonl).")
    with text.opened(path) as file:
        length = text.size(file) or 1
        table = _READERS.get(suffix, _delimited)(file, str(path), hints)
        if table.unit == "line":
            table.share_read = lambda: file.tell() / length
        yield table


def _lines(file: IO[bytes], name: str, hints: Hints) -> Iterator[str]:
    return text.lines(file, name, hints.encoding, _ENCODING_REMEDY)


def _delimited(file: IO[bytes], name: str, hints: Hints) -> Table:
    lines = _lines(file, name, hints)
    top: list[str] = []
    for _ in range(HEADER_WITHIN):
        for line in lines:
            top.append(line)
            if line.strip(_SEPARATORS + ' "\n'):
                break

    def score(separator: str) -> tuple[int, int]:
        best = (0, 0)
        with suppress(csv.Error):
            for cells in csv.reader(top, delimiter=separator, skipinitialspace=True):
                best = max(best, header_score(cells, hints.wanted))
        return best

    table = Table(name, separator=max(_SEPARATORS, key=score))

    def rows() -> Iterator[Row]:
        # Spaces after a closing quote are stray, as they are anywhere else.
        stray = re.compile(rf'(?<=[^"{table.separator}]") +(?=[{table.separator}\n])')
        tidy = (stray.sub("", each) if '" ' in each and '""' not in each else each for each in chain(top, lines))
        reader = csv.reader(tidy, delimiter=table.separator or ",", strict=True, skipinitialspace=True)
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            cause = "a quote is not closed, or text follows a closing quote. Double any quote inside a cell."
            if "field limit" in str(error):
                cause = f"a cell is longer than {MAX_TEXT:,} characters, or its quote is never closed. Correct it."
            table.problems.add(line, cause)
            table.problems.check()

    return from_grid(table, rows(), hints.wanted, ragged=False)


def _json_lines(file: IO[bytes], name: str, hints: Hints) -> Table:
    return from_records(Table(name), json_lines(_lines(file, name, hints), name))


@contextmanager
def _reading_workbook(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions it drops.
            yield
    except InvalidInput:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise.
        raise InvalidInput(
            f"{name}: this is not a readable workbook ({quoted(error)}). Save it again as xlsx, with no password."
        ) from None


def _workbook(file: IO[bytes], name: str, hints: Hints) -> Table:
    from openpyxl import load_workbook

    with _reading_workbook(name):
        text.check_unpacked(name, text.size(file), sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
        book = load_workbook(file, read_only=True, data_only=True, keep_links=False)

    def formulas(title: str) -> Iterator[tuple[int, Any]]:
        sheet: Any = load_workbook(file, read_only=True, keep_links=False)[title]
        sheet.reset_dimensions()
        yield from enumerate(sheet.iter_rows(), 1)

    def rows(sheet: Any, strict: bool = False) -> Iterator[Row]:
        sheet.reset_dimensions()  # What the file says of its own size is often wrong.
        numbered, as_written = enumerate(sheet.iter_rows(), 1), formulas(sheet.title)
        while True:
            batch = []
            with _reading_workbook(name):
                for line, row in islice(numbered, 100):
                    batch.append((line, [_workbook_cell(each) for each in row]))
                    # A cell that is there but has no value is either a styled blank or a formula never worked out.
                    blanks = [c.column for c in row if c.value is None and c.data_type == "n" and hasattr(c, "column")]
                    if strict and blanks:
                        written = next(cells for number, cells in as_written if number == line)
                        if any(written[column - 1].data_type == "f" for column in blanks):
                            raise InvalidInput(
                                f"{name}, row {line}: a formula has no saved value. Open the workbook and save it."
                            )
            if not batch:
                return
            yield from batch

    def score(sheet: Any) -> int:
        top = islice((cells for _, cells in rows(sheet) if filled(cells)), HEADER_WITHIN)
        return max((header_score(cells, hints.wanted)[0] for cells in top), default=-1)

    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if hints.sheet:
        if not (best := [title for title in sheets if folded(title) == folded(hints.sheet)]):
            raise unknown("sheet", hints.sheet, sheets).at(name)
    else:
        scores = {title: score(sheet) for title, sheet in sheets.items() if sheet.sheet_state == "visible"}
        best = [title for title in scores if scores[title] == max(0, *scores.values())]
    if len(best) > 1:
        raise InvalidInput(f"{name}: sheets {listed(best)} could each be the table. Choose one with --sheet.")
    table = Table(name, "row")
    if best and len(sheets) > 1:
        table.notices.append(f"Of the workbook's sheets, {quoted(best[0])} was read.")
    return from_grid(table, rows(sheets[best[0]], strict=True), hints.wanted, ragged=True) if best else table


def _workbook_cell(each: Any) -> Raw:
    """What the sheet shows: 15 digits of a decimal, and the zeros that a format such as 000 puts in front."""
    value = each.value
    if type(value) is float:
        value = float(f"{value:.15g}")
    elif type(value) is int and len(pattern := each.number_format) > 1 and not pattern.strip("0"):
        return str(value).zfill(len(pattern))
    return cell(value)


def _arff(file: IO[bytes], name: str, hints: Hints) -> Table:
    import arff

    table, line = Table(name), 0

    def counted() -> Iterator[str]:
        nonlocal line
        for each in _lines(file, name, hints):
            line += 1
            yield each.strip()

    @contextmanager
    def explained() -> Iterator[None]:
        try:
            yield
        except InvalidInput:
            raise
        except (arff.ArffException, ValueError, OverflowError, IndexError) as error:
            kind = re.sub("(?<=.)(?=[A-Z])", " ", type(error).__name__).lower()
            raise InvalidInput(f"{name}, line {line}: this is not valid ARFF ({kind}). Correct it.") from None

    def rows() -> Iterator[Row]:
        with explained():
            for cells in data["data"]:
                yield line, [cell(each) for each in cells]

    with explained():
        data = arff.load(counted(), return_type=arff.DENSE_GEN)
    for column, _ in data["attributes"]:
        table.add_column(column, line)
    table.rows = rows()
    return table


def _xes(file: IO[bytes], name: str, hints: Hints) -> Table:
    """A row for each event. Its trace's attributes are the columns `case:…`, as process-mining tools name them."""
    from lxml import etree

    def attributes(element: Any, prefix: str = "") -> dict[str, object]:
        found: dict[str, object] = {}
        for each in element.iterchildren("{*}string", "{*}date", "{*}int", "{*}float", "{*}boolean", "{*}id"):
            value = each.get("value")
            if each.tag.endswith("float"):  # Typed, so that 1.234 is never taken for a thousand.
                with suppress(ValueError, TypeError):
                    value = None if value.lower() == "nan" else float(value)
            found[f"{prefix}{each.get('key')}"] = value
        return found

    def records() -> Iterator[tuple[int, object]]:
        try:
            for _, trace in etree.iterparse(file, tag="{*}trace", resolve_entities=False, no_network=True):
                case = attributes(trace, "case:")
                for event in trace.iterchildren("{*}event"):
                    yield event.sourceline or 0, case | attributes(event)
                trace.clear()
                while trace.getprevious() is not None and (parent := trace.getparent()) is not None:
                    del parent[0]
        except etree.XMLSyntaxError as error:
            raise InvalidInput(f"{name}, line {error.lineno}: {error.msg}. Correct the XML there.") from None

    return from_records(
        Table(name, defaults={"id": "case:concept:name", "time": "time:timestamp", "decimal": "point"}), records()
    )


def _rows(rows: Any) -> Table:
    if not isinstance(rows, Iterable) or isinstance(rows, Mapping | bytes):
        raise InvalidInput("this is not a table. Give a path, rows that map columns to values, or a pandas frame.")
    return from_records(Table("the rows", "row"), enumerate(map(_blanked, rows), 1))


def _blanked(row: object) -> object:
    """NaN, NA and NaT are how Python's table libraries say missing."""
    if not isinstance(row, Mapping):
        return row
    return {
        column: None
        if type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, Real) and value != value)
        else value
        for column, value in row.items()
    }


def _frame(frame: Any) -> Table:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    table = Table("the frame", "row")
    for column in frame.columns:
        table.add_column(str(column), 0)
    columns = list(frame.columns)
    for column in columns:  # Widened as it is, a float32 0.7 would be 0.699999988.
        if str(frame[column].dtype).lower() in ("float16", "float32"):
            frame = frame.copy(deep=False)
            frame[column] = frame[column].astype("string").astype("Float64")
    rows = (dict(zip(columns, row, strict=True)) for row in frame.itertuples(index=False, name=None))
    return from_records(table, enumerate(map(_blanked, rows), 1))


_READERS: dict[str, Callable[[IO[bytes], str, Hints], Table]] = {
    ".xlsx": _workbook,
    ".xlsm": _workbook,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".arff": _arff,
    ".xes": _xes,
}
