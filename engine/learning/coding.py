"""From precedents' values to coded columns. From one fit to the next most are the same, so only the rest are coded."""

from collections.abc import Mapping, Sequence
from itertools import compress, count, repeat

import numpy as np
from numpy.typing import NDArray

from trisect.engine.learning.levels import CodedColumn
from trisect.events.values import Raw
from trisect.projections.model.partition import Code, Codes

_NEW = -1


class Coder:
    """Remembers the mappings that it was last given, by their identity. So a mapping must be replaced, not changed."""

    def __init__(self, codings: Sequence[Codes]) -> None:
        self._codings = codings
        self._last_values: Sequence[Mapping[str, Raw]] = ()
        self._last_columns = [CodedColumn(codes.name, codes.cuts, [], np.empty(0, np.intp)) for codes in codings]

    def columns(self, values: Sequence[Mapping[str, Raw]]) -> list[CodedColumn]:
        """One for each attribute, with only the codes that occur."""
        last_row_of = dict(zip(map(id, self._last_values), count()))
        last_rows = np.fromiter(map(last_row_of.get, map(id, values), repeat(_NEW)), np.intp, len(values))
        new_values = [values[row] for row in np.flatnonzero(last_rows == _NEW).tolist()]
        columns = [
            _column(codes, last, last_rows, new_values)
            for codes, last in zip(self._codings, self._last_columns, strict=True)
        ]
        self._last_values, self._last_columns = values, columns
        return columns


def _column(
    codes: Codes, last: CodedColumn, last_rows: NDArray[np.intp], new_values: Sequence[Mapping[str, Raw]]
) -> CodedColumn:
    name = codes.name
    given = [each.get(name) for each in new_values]
    index_of_code: dict[Code, int] = dict(zip(last.codes, count()))
    index_of = {value: index_of_code.setdefault(codes[value], len(index_of_code)) for value in dict.fromkeys(given)}

    is_new = last_rows == _NEW
    rows = np.empty(len(last_rows), np.intp)
    rows[is_new] = np.fromiter(map(index_of.__getitem__, given), np.intp, len(given))
    rows[~is_new] = last.rows[last_rows[~is_new]]

    occurs = np.bincount(rows, minlength=len(index_of_code)) > 0
    new_index = np.cumsum(occurs, dtype=np.int32) - 1
    return CodedColumn(name, codes.cuts, list(compress(index_of_code, occurs)), new_index[rows])
