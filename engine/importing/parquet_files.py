"""Reading Parquet files, a batch of rows at a time. It needs the extra [arrow]."""

from collections.abc import Iterator
from typing import IO, Any

from trisect.engine.importing.python_tables import from_frames
from trisect.engine.importing.source_table import ReadingHints, SourceTable
from trisect.events.errors import InvalidInput, located

_CELLS_A_BATCH = 500_000


def read_parquet(file: IO[bytes], name: str, hints: ReadingHints) -> SourceTable:
    """A table from a Parquet file."""
    return from_frames(SourceTable(name, unit="row"), _batches(file, name))


def _batches(file: IO[bytes], name: str) -> Iterator[Any]:
    from trisect.engine.importing.typed_columns import arrow

    with located(name):
        pyarrow = arrow("Parquet")
    from pyarrow.parquet import ParquetFile

    try:
        parquet = ParquetFile(file, page_checksum_verification=True)
        from_pandas = parquet.schema_arrow.pandas_metadata or {}
        rows_a_batch = 1 + _CELLS_A_BATCH // max(1, len(parquet.schema_arrow))
        index = _numbered_index(from_pandas, parquet.metadata.num_rows)
        first_row = 0
        for batch in parquet.iter_batches(rows_a_batch, use_threads=False):
            for index_name, numbers in index.items():
                if index_name not in batch.column_names:
                    these_numbers = numbers[first_row : first_row + batch.num_rows]
                    batch = batch.add_column(0, index_name, pyarrow.array(these_numbers))
            first_row += batch.num_rows
            yield _with_categories(_with_periods(batch, from_pandas, pyarrow), from_pandas)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        cause = str(error).strip().rstrip(".")
        raise InvalidInput(f"{name}: it cannot be read as Parquet: {cause}. Export or copy it again.") from None


def _with_periods(batch: Any, from_pandas: dict[str, Any], pyarrow: Any) -> Any:
    """Parquet keeps pandas' periods as counts and its intervals as pairs, which only pandas can read."""
    types = {note["field_name"]: str(note["numpy_type"]) for note in from_pandas.get("columns", ())}
    for place, name in enumerate(batch.column_names):
        column = batch.column(place)
        is_bare = pyarrow.types.is_int64(column.type) or pyarrow.types.is_struct(column.type)
        if is_bare and types.get(name, "").startswith(("period[", "interval[")):
            batch = batch.set_column(place, name, _as_pandas_had_it(column, types[name], pyarrow))
    return batch


def _as_pandas_had_it(column: Any, dtype: str, pyarrow: Any) -> Any:
    try:
        from pandas.api.types import pandas_dtype
    except ImportError:  # As a nested value it is left out, and cannot be taken for a number.
        return pyarrow.StructArray.from_arrays([column], [dtype])
    reader: Any = pandas_dtype(dtype)
    return pyarrow.array(reader.__from_arrow__(column))


def _with_categories(batch: Any, from_pandas: dict[str, Any]) -> Any:
    """Parquet keeps categories that are numbers as plain numbers. Only pandas' note says what they were."""
    notes = from_pandas.get("columns", ())
    names = {note["field_name"] for note in notes if note["pandas_type"] == "categorical"}
    for place, name in enumerate(batch.column_names):
        if name in names:
            batch = batch.set_column(place, name, batch.column(place).dictionary_encode())
    return batch


def _numbered_index(from_pandas: dict[str, Any], rows: int) -> dict[str, range]:
    """pandas stores an index such as 1, 2, 3 only in its note. One that has a name counts as a column."""
    for index in from_pandas.get("index_columns", ()):
        if isinstance(index, dict) and index["name"] is not None:
            numbers = range(index["start"], index["stop"], index["step"])
            if len(numbers) == rows:  # Otherwise another program has changed the rows since.
                return {str(index["name"]): numbers}
    return {}
