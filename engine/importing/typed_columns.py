"""The columns of numpy, pandas, polars and Arrow, each as its distinct cells and every row's place among them.

Whatever is done for every row is done by numpy. Each column is taken out on its own, since a table made into one array
would change each column's type to suit the others.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from types import NoneType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trisect.engine.importing.cells import none_if_missing, to_cell, widened
from trisect.events.errors import InvalidInput, located, quoted
from trisect.events.values import LARGEST_FLOAT, Raw

Array = NDArray[Any]

_NARROW_RANGE = 4_096
"""Whole numbers that lie closer together than this are numbered by subtraction, without a sort."""
_CELLS_AT_ONCE = 100_000
_ROWS_IN_CACHE = 4_096
_LEAST_FRACTION = 1e-9
_SAFE_AS_KEYS = ({str, int, float, NoneType}, {str, bool, NoneType}, {str, date, NoneType})
"""Within each set of types, values are equal only if their cells are. But True equals 1, for instance."""
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")
"""What pandas calls an index without a name when it writes Arrow or Parquet."""


class DistinctCells(NamedTuple):
    """A column. Some of its `cells` may be equal, and some may be in no row."""

    cells: list[Raw]
    places: Array
    """Each row's place among the cells."""
    holds_categories: bool = False
    """Whether the column's type says so."""

    def counts(self) -> list[int]:
        """How many rows have each cell."""
        counts: list[int] = np.bincount(self.places, minlength=len(self.cells)).tolist()
        return counts


NamedColumns = list[tuple[str, DistinctCells]]


def frame_columns(frame: Any) -> NamedColumns:
    """The columns of a pandas or polars frame, or of anything that gives Arrow's stream of record batches."""
    return _distinct_columns(_named(frame))


def readable_columns(frame: Any) -> tuple[NamedColumns, dict[int, str]]:
    """As `frame_columns`, but one that cannot be read is blank. What is wrong with it is given by its place."""
    columns: NamedColumns = []
    problems = {}
    for place, (name, column) in enumerate(_named(frame)):
        try:
            columns += _distinct_columns([(name, column)])
        except InvalidInput as error:
            problems[place] = str(error)
            columns.append((str(name), DistinctCells([None], np.zeros(len(column), dtype=np.intp))))
    return columns, problems


def _distinct_columns(named: Iterable[tuple[object, Any]]) -> NamedColumns:
    columns = []
    for name, column in named:
        with located(f"column {quoted(name)}"):
            columns.append((str(name), distinct(column)))
    return columns


def _named(frame: Any) -> Iterable[tuple[object, Any]]:
    if hasattr(frame, "itertuples"):
        return list(frame.items())
    if hasattr(frame, "get_columns"):
        return zip(frame.columns, frame.get_columns(), strict=True)
    if not hasattr(frame, "column_names") or not hasattr(frame, "schema"):
        frame = arrow("an Arrow table").table(frame)
    pairs = zip(frame.column_names, frame.columns, strict=True)
    return [(name, column) for name, column in pairs if not _UNNAMED_INDEX.fullmatch(name)]


def rows_of(columns: Sequence[DistinctCells]) -> Iterator[tuple[Raw, ...]]:
    """The cells of each row."""
    if not columns:
        return
    lookups = [(np.array(column.cells, dtype=object), column.places) for column in columns]
    rows_at_once = 1 + _CELLS_AT_ONCE // len(columns)
    for start in range(0, len(columns[0].places), rows_at_once):
        piece = slice(start, start + rows_at_once)
        yield from zip(*(cells[places[piece]].tolist() for cells, places in lookups), strict=True)


def grid_columns(grid: Array) -> NamedColumns:
    """The columns of a 2-D array, called x0, x1 and so on."""
    return _distinct_columns((f"x{place}", column) for place, column in enumerate(_transposed(grid)))


def as_grid(rows: Any) -> Array:
    """Rows as an array in which every value stays what it was. Left to itself, numpy would find them one type."""
    if isinstance(rows, np.matrix):
        return np.asarray(rows)
    if isinstance(rows, np.ndarray):
        return rows
    if not isinstance(rows, list | tuple):
        return np.asarray(rows)
    # Taken whole, a row of float32 would be widened.
    return np.array([list(row) if getattr(row, "ndim", None) == 1 else row for row in rows], dtype=object)


def _transposed(grid: Array) -> Array:
    """A copy whose rows are the grid's columns. Copying in pieces that fit the cache is several times as quick."""
    rows, columns = grid.shape
    transposed = np.empty_like(grid, shape=(columns, rows), order="C")
    for start in range(0, rows, _ROWS_IN_CACHE):
        piece = slice(start, start + _ROWS_IN_CACHE)
        transposed[:, piece] = grid[piece].T
    return transposed


def arrow(needed_for: str) -> Any:
    """The module pyarrow. Raises InvalidInput if it is not installed."""
    try:
        import pyarrow
    except ImportError:
        raise InvalidInput(f"reading {needed_for} needs pyarrow. Install trisect with the extra [arrow].") from None
    return pyarrow


def distinct(column: Any) -> DistinctCells:
    """A series, an array or a list as its distinct cells. Raises InvalidInput if one of its values is no cell."""
    if isinstance(column, np.ndarray):
        return _from_numpy(column)
    if hasattr(column, "iloc"):
        return _from_pandas(column)
    if hasattr(column, "is_null") and hasattr(column, "dtype"):
        return _from_polars(column)
    if hasattr(column, "to_pylist"):
        return _from_arrow(column)
    return _from_objects(list(column))


def _from_numpy(column: Array) -> DistinctCells:
    if isinstance(column, np.ma.MaskedArray):
        return _blanked(_from_numpy(column.data), np.ma.getmaskarray(column))
    if column.dtype.kind in "OT":
        return _from_objects(column.tolist())
    if column.dtype.kind in "iu" and len(column):
        least = int(column.min())
        greatest = int(column.max())
        if greatest - least < _NARROW_RANGE:
            return DistinctCells(list(range(least, greatest + 1)), _counted_from(least, column))

    values, places = np.unique(column, return_inverse=True)
    if values.dtype.kind in "iu":
        return DistinctCells(values.tolist(), places)
    if values.dtype.kind == "f":
        return DistinctCells(_float_cells(values), places)
    return DistinctCells(_cells(values), places)


def _float_cells(values: Array) -> list[Raw]:
    """What `_cells` gives, but quickly. Nearly every float has a fraction, and so is its own cell."""
    values = widened(values)
    cells: list[Raw] = values.tolist()
    has_fraction = np.abs(np.modf(values)[0]) > _LEAST_FRACTION
    is_own_cell = has_fraction & (np.abs(values) < LARGEST_FLOAT)
    for place in np.flatnonzero(~is_own_cell).tolist():
        cells[place] = _cell(cells[place])
    return cells


def _counted_from(least: int, column: Array) -> Array:
    """The column less its least value. It is not copied if it can serve as an index already."""
    if column.dtype == np.uint64:
        return (column - np.uint64(least)).astype(np.int64)
    if least == 0:
        return column
    return column.astype(np.int64) - least


def _cell(value: object) -> Raw:
    return to_cell(none_if_missing(value))


def _cells(values: Iterable[object]) -> list[Raw]:
    return list(map(_cell, values))


def _from_objects(values: Sequence[object]) -> DistinctCells:
    """Values of mixed types cannot be sorted, so they are numbered as they are met."""
    types = set(map(type, values))
    if not any(types <= safe for safe in _SAFE_AS_KEYS):
        values = _cells(values)
    place_of = {value: place for place, value in enumerate(dict.fromkeys(values))}
    places = np.fromiter(map(place_of.__getitem__, values), np.int64, len(values))
    return DistinctCells(_cells(place_of), places)


def _blanked(column: DistinctCells, is_missing: Array) -> DistinctCells:
    places = np.where(is_missing, len(column.cells), column.places.astype(np.int64))
    return DistinctCells([*column.cells, None], places)


def _from_categories(categories: DistinctCells, codes: Array) -> DistinctCells:
    """A column from each row's place among its categories, which is -1 if it has none."""
    place_by_code = np.append(categories.places.astype(np.int64), len(categories.cells))
    return DistinctCells([*categories.cells, None], place_by_code[codes], holds_categories=True)


def _from_pandas(series: Any) -> DistinctCells:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _from_numpy(series.to_numpy())
    if dtype.name == "category":
        return _from_categories(_from_pandas(dtype.categories.to_series()), series.cat.codes.to_numpy())
    if hasattr(dtype, "pyarrow_dtype"):
        return _from_arrow(arrow("an Arrow column").array(series))
    if dtype.kind in "biuf":
        filled = series.to_numpy(dtype=dtype.type, na_value=dtype.type(0))
        return _blanked(_from_numpy(filled), series.isna().to_numpy(dtype=bool))
    return _from_numpy(series.to_numpy(dtype=object, na_value=None))


def _from_polars(series: Any) -> DistinctCells:
    dtype = series.dtype
    kind = type(dtype).__name__
    is_plain_integer = dtype.is_integer() and not series.has_nulls() and "128" not in kind
    is_plain_time = kind == "Date" or (kind == "Datetime" and dtype.time_zone is None)
    if dtype.is_float() or is_plain_integer or is_plain_time:
        return _from_numpy(series.to_numpy())
    return _from_objects(series.to_list())._replace(holds_categories=kind in ("Categorical", "Enum"))


def _from_arrow(column: Any) -> DistinctCells:
    pyarrow = arrow("an Arrow column")
    types = pyarrow.types
    if isinstance(column, pyarrow.ChunkedArray):
        column = column.combine_chunks()
    kind = column.type

    if types.is_dictionary(kind):
        codes = column.indices.cast(pyarrow.int64()).fill_null(-1)
        return _from_categories(_from_arrow(column.dictionary), codes.to_numpy())
    if types.is_run_end_encoded(kind):
        from pyarrow.compute import run_end_decode

        return _from_arrow(run_end_decode(column))
    if getattr(kind, "extension_name", "").startswith("pandas."):  # Intervals and periods.
        return _from_pandas(column.to_pandas())
    if types.is_floating(kind):
        return _from_numpy(column.to_numpy(zero_copy_only=False))
    if types.is_integer(kind):
        is_missing = column.is_null().to_numpy(zero_copy_only=False)
        return _blanked(_from_numpy(column.fill_null(0).to_numpy()), is_missing)
    try:
        values = _to_the_microsecond(column, pyarrow).to_pylist()
    except (OverflowError, ValueError):  # A date after the year 9999, say, or in an unknown zone.
        raise InvalidInput(f"a value of type {kind} cannot be read. Correct it, or make the column text.") from None
    return _from_objects(values)


def _to_the_microsecond(column: Any, pyarrow: Any) -> Any:
    """Python's own times cannot hold nanoseconds."""
    if getattr(column.type, "unit", None) != "ns":
        return column
    if pyarrow.types.is_timestamp(column.type):
        return column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)
    if pyarrow.types.is_duration(column.type):
        return column.cast(pyarrow.duration("us"), safe=False)
    return column.cast(pyarrow.time64("us"), safe=False)
