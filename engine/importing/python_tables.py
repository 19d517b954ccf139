"""Reading tables that are Python objects: rows that map columns to values, and frames of pandas, polars or Arrow."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from trisect.engine.importing.cells import none_if_missing
from trisect.engine.importing.column_faults import NOT_VALUES, ColumnFault
from trisect.engine.importing.source_table import SourceRow, SourceTable, any_filled, from_records
from trisect.events.errors import InvalidInput, callers_code, located


def read_object(source: object) -> SourceTable:
    """A table from a frame or from rows. Whatever an iterable of rows raises reaches the caller unchanged."""
    if is_frame(source):
        return from_frames(SourceTable("the frame", unit="row"), [_with_index_as_columns(source)])
    if not isinstance(source, Iterable) or isinstance(source, Mapping | bytes):
        raise InvalidInput(
            "this is not a table. Give a path, rows that map columns to values, or a table of pandas, polars or Arrow. "
            "Collect a lazy one first."
        )
    return from_records(SourceTable("the rows", unit="row"), _records(source))


def is_frame(source: object) -> bool:
    """Whether it is a table of typed columns. A series may give Arrow's stream too, but it has a single type."""
    if hasattr(source, "itertuples"):
        return True
    is_series = hasattr(source, "dtype") or hasattr(source, "type")
    return hasattr(source, "__arrow_c_stream__") and not is_series


def _with_index_as_columns(frame: Any) -> Any:
    """The levels of a pandas index that have a name count as columns."""
    if not hasattr(frame, "itertuples"):
        return frame
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(levels) if levels else frame


def from_frames(table: SourceTable, frames: Iterable[Any]) -> SourceTable:
    """Give a table its columns and rows from frames that follow one another."""
    table.rows = _frame_rows(table, frames)
    return table


def _frame_rows(table: SourceTable, frames: Iterable[Any]) -> Iterator[SourceRow]:
    from trisect.engine.importing.typed_columns import readable_columns, rows_of

    line = 0
    for frame in frames:
        with located(table.name):
            columns, problems = readable_columns(frame)
        for name, _ in columns[len(table.columns) :]:
            table.add_column(name, line=0)
        for place, problem in problems.items():
            table.add_fault(place, ColumnFault(None, problem, NOT_VALUES))
        table.categories.update(place for place, (_, column) in enumerate(columns) if column.holds_categories)

        for cells in rows_of([column for _, column in columns]):
            line += 1
            if any_filled(cells):
                yield line, cells


def _records(rows: Iterable[object]) -> Iterator[tuple[int, object]]:
    with callers_code():
        yield from enumerate(map(_with_missing_as_none, rows), 1)


def _with_missing_as_none(row: object) -> object:
    if not isinstance(row, Mapping):
        return row
    return {column: none_if_missing(value) for column, value in row.items()}
