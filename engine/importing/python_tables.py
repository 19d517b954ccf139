"""Reading tables that are Python objects: rows that map columns to values, and pandas frames."""

from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from typing import Any

from trisect.engine.importing.source_table import SourceTable, from_records
from trisect.events.errors import InvalidInput, callers_code

_MISSING_IN_PANDAS = ("NAType", "NaTType")


def read_rows(rows: object) -> SourceTable:
    """A table from an iterable of mappings. Whatever the iterable raises reaches the caller unchanged."""
    if not isinstance(rows, Iterable) or isinstance(rows, Mapping | bytes):
        raise InvalidInput("this is not a table. Give a path, rows that map columns to values, or a pandas frame.")
    return from_records(SourceTable("the rows", unit="row"), _records(rows))


def read_frame(frame: Any) -> SourceTable:
    """A table from a pandas frame. An index that has a name counts as a column."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    columns = list(frame.columns)
    table = SourceTable("the frame", unit="row")
    for column in columns:
        table.add_column(str(column), line=0)

    tuples = _with_floats_widened(frame).itertuples(index=False, name=None)
    rows = (dict(zip(columns, values, strict=True)) for values in tuples)
    return from_records(table, _records(rows))


def _with_floats_widened(frame: Any) -> Any:
    """Widen short floats by way of their text. Widened directly, a float32 0.7 would be 0.699999988."""
    for column in list(frame.columns):
        if str(frame[column].dtype).lower() in ("float16", "float32"):
            frame = frame.copy(deep=False)
            frame[column] = frame[column].astype("string").astype("Float64")
    return frame


def _records(rows: Iterable[object]) -> Iterator[tuple[int, object]]:
    with callers_code():
        yield from enumerate(map(_with_missing_as_none, rows), 1)


def _with_missing_as_none(row: object) -> object:
    """NaN, NA and NaT are how Python's table libraries say missing."""
    if not isinstance(row, Mapping):
        return row
    record = {}
    for column, value in row.items():
        is_nan = isinstance(value, Real) and value != value
        if is_nan or type(value).__name__ in _MISSING_IN_PANDAS:
            value = None
        record[column] = value
    return record
