"""What keeps a column from being read. A fault refuses the import only if that column is read."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from trisect.events.values import MAX_NAME, MAX_TEXT, Raw

NOT_VALUES = "lists or other values that are neither text nor numbers"


class ColumnFault(NamedTuple):
    """The first thing that was found wrong with a column."""

    line: int | None
    """None in a frame, whose columns are read whole."""
    problem: str
    """What is wrong on that line and how to put it right, for whoever reads the column."""
    reason: str | None = None
    """Why the column is left out unless it is named. If None, the file needs mending, so it is refused by default."""


def why_unrecordable(name: str, cells: Iterable[Raw]) -> str | None:
    """Why the log could not hold a column with this name and these cells, or None if it could."""
    if len(name) > MAX_NAME:
        return f"a name of over {MAX_NAME:,} characters"
    if any(isinstance(cell, str) and len(cell) > MAX_TEXT for cell in cells):
        return f"a cell of over {MAX_TEXT:,} characters"
    return None


def adds_nothing(cells: Sequence[Raw], original: int, repeats: Iterable[int]) -> bool:
    """Whether a row's cells at the places `repeats` are blank, or say the same as the one at the place `original`."""
    return all(cells[place] in (None, "", cells[original]) for place in repeats if place < len(cells))
