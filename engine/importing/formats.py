"""Which reader takes which kind of file or object. To add a format, write its reader and list it in `_READERS`."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from trisect.engine.files import text
from trisect.engine.files.documents import json_lines
from trisect.engine.importing.arff_files import read_arff
from trisect.engine.importing.delimited import read_delimited
from trisect.engine.importing.foreign_files import refuse_if_foreign
from trisect.engine.importing.parquet_files import read_parquet
from trisect.engine.importing.python_tables import read_object
from trisect.engine.importing.source_table import ReadingHints, SourceTable, from_records, table_lines
from trisect.engine.importing.workbooks import read_workbook
from trisect.engine.importing.xes_files import read_xes
from trisect.events.errors import InvalidInput

Source = str | os.PathLike[str] | Iterable[Mapping[str, Any]] | Any
"""A path, rows that map column names to values, or a table of pandas, polars or Arrow."""


def _read_json_lines(file: IO[bytes], name: str, hints: ReadingHints) -> SourceTable:
    records = json_lines(table_lines(file, name, hints), name, as_rows=True)
    return from_records(SourceTable(name), records)


_READERS: dict[str, Callable[[IO[bytes], str, ReadingHints], SourceTable]] = {
    ".xlsx": read_workbook,
    ".xlsm": read_workbook,
    ".xlsb": read_workbook,
    ".xls": read_workbook,
    ".ods": read_workbook,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
    ".arff": read_arff,
    ".xes": read_xes,
    ".parquet": read_parquet,
}
"""A file with any other suffix is read as delimited text, unless the suffix is refused."""
_REFUSED_SUFFIXES = (".numbers", ".zip", ".json")


@contextmanager
def read_table(source: Source, hints: ReadingHints) -> Iterator[SourceTable]:
    """Open a source as a table. Its rows must be read inside the `with` block."""
    if isinstance(source, str | os.PathLike):
        with _read_file(Path(source), hints) as table:
            yield table
    else:
        yield read_object(source)


@contextmanager
def _read_file(path: Path, hints: ReadingHints) -> Iterator[SourceTable]:
    unpacked_name = path.name.lower().removesuffix(".gz")
    suffix = Path(unpacked_name).suffix
    if suffix in _REFUSED_SUFFIXES:
        raise InvalidInput(f"{path}: {suffix} files are not read. Save it as CSV, xlsx or JSON Lines (.jsonl).")
    read = _READERS.get(suffix, read_delimited)
    with text.opened(path) as file:
        if read is read_delimited:
            refuse_if_foreign(file, str(path), suffix)
        length = max(text.size(file), 1)
        table = read(file, str(path), hints)
        if table.unit == "line":  # Only a text file is read from its start to its end.
            table.share_read = lambda: file.tell() / length
        yield table
