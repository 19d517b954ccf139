"""Reading Weka's ARFF files. The parser is imported only when there is one to read."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

from trisect.engine.importing.cells import to_cell
from trisect.engine.importing.source_table import ReadingHints, SourceRow, SourceTable, table_lines
from trisect.events.errors import InvalidInput


def read_arff(file: IO[bytes], name: str, hints: ReadingHints) -> SourceTable:
    """A table with a column for each of the file's attributes."""
    import arff

    cursor = _ArffCursor(name)
    with cursor.errors_explained():
        lines = cursor.counting(table_lines(file, name, hints))
        relation = arff.load(lines, return_type=arff.DENSE_GEN)

    table = SourceTable(name)
    for column, _ in relation["attributes"]:
        table.add_column(column, cursor.line)
    table.rows = _rows(relation["data"], cursor)
    return table


class _ArffCursor:
    """Knows which line the parser has come to, which the parser does not tell."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.line = 0

    def counting(self, lines: Iterable[str]) -> Iterator[str]:
        for text in lines:
            self.line += 1
            yield text.strip()

    @contextmanager
    def errors_explained(self) -> Iterator[None]:
        import arff

        try:
            yield
        except InvalidInput:
            raise
        except (arff.ArffException, ValueError, OverflowError, IndexError) as error:
            kind = re.sub("(?<=.)(?=[A-Z])", " ", type(error).__name__).lower()  # BadLayout becomes "bad layout".
            raise InvalidInput(
                f"{self._name}, line {self.line}: this is not valid ARFF ({kind}). Correct it."
            ) from None


def _rows(instances: Iterable[list[object]], cursor: _ArffCursor) -> Iterator[SourceRow]:
    with cursor.errors_explained():
        for values in instances:
            yield cursor.line, [to_cell(value) for value in values]
