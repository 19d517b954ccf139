"""Cells to the right of a sheet's header: remarks and side sums, or the end of a row that has shifted."""

import re
from collections.abc import Iterable, Iterator

from trisect.engine.importing.source_table import MAX_PROBLEMS, SourceRow, SourceTable, any_filled, is_filled
from trisect.events.errors import counted, quoted
from trisect.events.values import Raw, folded

_NUMBER = re.compile(r"-?\d[\d.,]*")
_MOST_KINDS = 10_000


def without_margin(table: SourceTable, rows: Iterable[SourceRow]) -> Iterator[SourceRow]:
    """The rows, cut off at the header's last column.

    A row has shifted if it runs on past that column, and ends in what other rows have there. That is a problem.
    """
    width = len(table.columns)
    kinds_in_last_column: set[str] = set()
    running_on: dict[str, tuple[int, Raw]] = {}  # By the kind of its last cell, the first such row's line and cell.
    cut_lines = []
    for line, cells in rows:
        margin = cells[width:]
        if any_filled(margin):
            cut_lines.append(line)
            if is_filled(margin[0]) and len(running_on) < _MOST_KINDS:
                *_, last = filter(is_filled, margin)
                running_on.setdefault(_kind(last), (line, last))
        elif len(cells) >= width and len(kinds_in_last_column) < _MOST_KINDS and is_filled(cells[width - 1]):
            kinds_in_last_column.add(_kind(cells[width - 1]))
        yield line, cells[:width]

    shifted = [found for kind, found in running_on.items() if kind in kinds_in_last_column]
    for line, last in shifted[:MAX_PROBLEMS]:
        table.problems.add(
            line,
            f"{quoted(last)} is to the right of the header, but looks as if it belongs in {quoted(table.columns[-1])}. "
            "If the row's cells have shifted, move them back; if not, name that cell's column, or clear it.",
        )
    if cut_lines:
        table.notices.append(
            f"Cells to the right of the header were not read: in {counted(len(cut_lines), 'row')}, "
            f"from row {cut_lines[0]}."
        )


def _kind(cell: Raw) -> str:
    """A cell's text with every number as 0, so that all amounts are of one kind, and all dates of another."""
    return _NUMBER.sub("0", folded(str(cell)))
