"""Writing JSON and CSV to standard output, for a program or a spreadsheet. Users' text stays text in both."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import is_dataclass
from datetime import datetime, timedelta
from fractions import Fraction
from functools import partial
from itertools import islice
from operator import attrgetter
from types import NoneType
from typing import Any, TypeVar

from trisect.engine.files.spreadsheets import without_formula
from trisect.engine.present.display_text import plain
from trisect.events.conditions import Range
from trisect.events.numbers import spell
from trisect.projections.result import public_fields, simpler

_Row = TypeVar("_Row")
_ROWS_AT_ONCE = 5_000
_TOLD_APART_BY_VALUE: tuple[set[type], ...] = (set(), {str}, {int}, {bool})
"""The types in a column whose equal cells have equal text, and are quick to hash. 1 and True are equal, for one."""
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
    """A list with a row on each line, written a batch at a time."""
    empty = True
    separator = "[\n"
    for batch in batches(rows):
        sys.stdout.write(separator + ",\n".join(_json_texts(batch)))
        separator = ",\n"
        empty = False
    if empty:
        print("[]")
    else:
        print("\n]")


def write_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A header and rows. A cell that a spreadsheet would take for a formula gets an apostrophe in front."""
    write_csv_columns(header, (list(zip(*batch, strict=True)) for batch in batches(rows)))


def write_csv_columns(header: Sequence[str], columns_by_batch: Iterable[Sequence[Sequence[object]]]) -> None:
    """The same from the columns of some rows at a time. The csv module would take several times as long."""
    print(",".join(map(_csv_cell, header)))
    for columns in columns_by_batch:
        rows = zip(*(_each_once(column, partial(map, _csv_cell)) for column in columns), strict=True)
        print("\n".join(map(",".join, rows)))


def batches(rows: Iterable[_Row]) -> Iterator[list[_Row]]:
    """As many rows at a time as are worth turning into columns."""
    remaining = iter(rows)
    while batch := list(islice(remaining, _ROWS_AT_ONCE)):
        yield batch


def write_fields_csv(names: Sequence[str], results: Iterable[object]) -> None:
    """A row for each result, and a column for each of two or more of its fields."""
    write_csv(names, map(attrgetter(*names), results))


def value_cell(value: Range | str | None) -> str | None:
    """A value as it is, or a bin by its bounds."""
    if not isinstance(value, Range):
        return value
    bounds = [f"{side.replace('_', ' ')} {spell(bound)}" for side, bound in value.bounds().items()]
    return ", ".join(bounds)


def _each_once(column: Sequence[object], texts_of: Callable[[list[Any]], Iterable[str]]) -> Iterator[str]:
    """The text of each cell. A long list has millions, so `texts_of` is given only the distinct ones."""
    identities: Sequence[object] = column
    if set(map(type, column)) - {NoneType} not in _TOLD_APART_BY_VALUE:
        identities = list(map(id, column))
    distinct = dict(zip(identities, column, strict=True))
    texts = dict(zip(distinct, texts_of(list(distinct.values())), strict=True))
    return map(texts.__getitem__, identities)


def _json_texts(values: list[Any]) -> Iterable[str]:
    """Each value as one line of JSON. Those that have the same fields are written a field at a time."""
    columns = _shared_fields(values)
    if not columns:
        return map(_ONE_LINE.encode, values)
    keys = [_ONE_LINE.encode(name).replace("%", "%%") for name in columns]
    template = "{" + ", ".join(f"{key}: %s" for key in keys) + "}"
    texts = (_each_once(column, _json_texts) for column in columns.values())
    return map(template.__mod__, zip(*texts, strict=True))


def _shared_fields(values: list[Any]) -> dict[str, Sequence[object]]:
    """A column for each field, if the values are results of one class, or mappings with the same names. Else none."""
    first = values[0]
    if len(set(map(type, values))) > 1:
        return {}
    if is_dataclass(first):
        return {name: list(map(attrgetter(name), values)) for name in public_fields(first)}
    if isinstance(first, dict) and set(map(type, first)) == {str} and len(set(map(tuple, values))) == 1:
        return dict(zip(first, zip(*map(dict.values, values), strict=True), strict=True))
    return {}


def _csv_cell(value: object) -> str:
    if isinstance(value, str):
        return _quoted(without_formula(plain(value)))
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    if value is None:
        return ""
    if isinstance(value, Fraction | datetime | timedelta):
        value = simpler(value)
    return _quoted(str(value))


def _quoted(text: str) -> str:
    if "," in text or '"' in text or "\n" in text:
        return '"' + text.replace('"', '""') + '"'
    return text
