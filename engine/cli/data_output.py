"""Writing JSON and CSV to standard output, for a program or a spreadsheet. Users' text stays text in both."""

import csv
import json
import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from fractions import Fraction
from functools import lru_cache
from operator import attrgetter
from types import NoneType
from typing import Any

from trisect.engine.files.spreadsheets import without_formula
from trisect.engine.present.display_text import plain
from trisect.events.conditions import Range
from trisect.events.numbers import spell
from trisect.projections.result import simpler

_ONE_LINE = json.JSONEncoder(default=simpler)


def write_json(value: object) -> None:
    """One value, indented."""
    print(json.dumps(value, default=simpler, indent=2))


def write_json_answers(answers: Sequence[object]) -> None:
    """The answer for each target: a list if there are several, and otherwise the answer itself."""
    if len(answers) > 1:
        write_json(answers)
    else:
        write_json(answers[0])


def write_json_rows(rows: Iterable[object]) -> None:
    """A list with a row on each line, written as the rows arrive."""
    empty = True
    separator = "[\n"
    for row in rows:
        sys.stdout.write(separator + _ONE_LINE.encode(row))
        separator = ",\n"
        empty = False
    if empty:
        print("[]")
    else:
        print("\n]")


def write_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A header and rows. A cell that a spreadsheet would take for a formula gets an apostrophe in front."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_safe_text, header))
    writer.writerows(map(_spreadsheet_row, rows))


def write_fields_csv(names: Sequence[str], results: Iterable[object]) -> None:
    """A row for each result, and a column for each of two or more of its fields."""
    write_csv(names, map(attrgetter(*names), results))


def value_cell(value: Range | str | None) -> str | None:
    """A value as it is, or a bin by its bounds."""
    if not isinstance(value, Range):
        return value
    bounds = [f"{side.replace('_', ' ')} {spell(bound)}" for side, bound in value.bounds().items()]
    return ", ".join(bounds)


@lru_cache(maxsize=1_000)
def _safe_text(text: str) -> str:
    return without_formula(plain(text))


def _any_cell(value: object) -> object:
    if isinstance(value, str):
        return _safe_text(value)
    if isinstance(value, Fraction | datetime | timedelta):
        return simpler(value)
    return value


_WRITTEN_AS_IS = frozenset({int, float, NoneType})
_CELL_BY_TYPE: dict[type, Callable[[Any], object]] = {str: _safe_text, bool: ("false", "true").__getitem__}


def _spreadsheet_row(row: Sequence[object]) -> list[object]:
    """A long list has millions of cells, so the common types are dealt with by look-ups alone."""
    return [cell if type(cell) in _WRITTEN_AS_IS else _CELL_BY_TYPE.get(type(cell), _any_cell)(cell) for cell in row]
