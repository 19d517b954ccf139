"""One stream of rows, whatever they were read from."""

import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import chain, islice
from math import isfinite
from numbers import Real
from typing import Any

from trisect.events.errors import InvalidInput, quoted
from trisect.events.values import Raw, folded, raw

MAX_COLUMNS = 2_000
MAX_PROBLEMS = 10
HEADER_WITHIN = 50
"""The header is among this many first rows that are not empty."""

Row = tuple[int, Sequence[Raw]]
"""A line number and its cells. Cells missing from its end are blank."""


class Problems:
    """Gathers what is wrong with a table, so that several things can be put right at once."""

    def __init__(self, name: str, unit: str) -> None:
        self._name, self._unit = name, unit
        self._found: list[tuple[int, str]] = []

    def place(self, line: int) -> str:
        return f"{self._name}, {self._unit} {line}"

    def add(self, line: int, problem: object) -> None:
        self._found.append((line, f"{self.place(line)}: {problem}"))
        if len(self._found) >= MAX_PROBLEMS:
            self.check(f"{self._name}: stopped after {MAX_PROBLEMS} problems.")

    def check(self, *more: str) -> None:
        """Raise what has been found, in the order of its lines, and then `more`."""
        if problems := [*(text for _, text in sorted(self._found)), *more]:
            raise InvalidInput("\n".join(problems))


@dataclass
class Table:
    """`columns` is complete once `rows` is exhausted: some formats name a column only when they first fill it."""

    name: str
    unit: str = "line"
    columns: list[str] = field(default_factory=list)
    rows: Iterable[Row] = ()
    separator: str | None = None
    defaults: Mapping[str, str] = field(default_factory=dict)
    """The options that the format itself implies."""
    notices: list[str] = field(default_factory=list)
    share_read: Callable[[], float | None] = lambda: None

    def __post_init__(self) -> None:
        self.problems = Problems(self.name, self.unit)
        self._places: dict[str, int] = {}

    def add_column(self, name: str, line: int) -> int:
        if len(self.columns) >= MAX_COLUMNS:
            raise InvalidInput(f"{self.name}: it has more than {MAX_COLUMNS:,} columns. Export fewer.")
        if name := " ".join(name.split()):
            if (key := column_key(name)) in self._places:
                raise InvalidInput(f"{self.problems.place(line)}: two columns are called {quoted(name)}. Rename one.")
            self._places[key] = len(self.columns)
        self.columns.append(name)
        return len(self.columns) - 1

    def find(self, name: str) -> int | None:
        return self._places.get(column_key(name))


def column_key(name: str) -> str:
    """Names match whatever their letter case, and whether words are joined by spaces, - or _."""
    return " ".join(folded(name).replace("_", " ").replace("-", " ").split()) or name


def cell(value: object) -> Raw:
    """A typed value as a cell: a time becomes ISO text, and NaN or infinity its name."""
    if type(value) is str or value is None:
        return value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta) or (isinstance(value, Real | Decimal) and not _finite(value)):
        return str(value)
    if type(value).__module__ == "numpy" and hasattr(value, "item"):
        return cell(value.item()) if not isinstance(value, Real) else raw(value)
    return raw(value)


def _finite(number: Real | Decimal) -> bool:
    return number.is_finite() if isinstance(number, Decimal) else isinstance(number, int) or isfinite(number)


def filled(cells: Sequence[Raw]) -> bool:
    return any(each is not None and (not isinstance(each, str) or each.strip()) for each in cells)


def header_score(cells: Sequence[Raw], wanted: Collection[str]) -> tuple[int, int]:
    """How much a row looks like the header: it names the wanted columns, and it is wide."""
    names = [column_key(str(each)) for each in cells[: MAX_COLUMNS + 1] if filled([each])]
    return len(set(names).intersection(wanted)), len(names)


def _footer(above: Sequence[Raw], cells: Sequence[Raw]) -> str | None:
    """The first words of a last row that is a total, or a sentence on its own, and so no case."""
    (place, first), *rest = [(place, str(each).strip()) for place, each in enumerate(cells) if filled([each])]
    total = re.fullmatch(r"(grand )?(totals?|sum):?", first, re.IGNORECASE) and not any(t[0].isalpha() for _, t in rest)
    over = str(above[place] or "").strip() if place < len(above) else ""
    note = not rest and place == 0 and len(above) > 2 and " " in first and " " not in over
    return first if (total or note) and folded(first) != folded(over) else None


def from_grid(table: Table, rows: Iterator[Row], wanted: Collection[str], ragged: bool) -> Table:
    """Rows under a header, perhaps below a title. Unless `ragged`, each must be as wide as the header."""
    rows = (row for row in rows if filled(row[1]))
    top = list(islice(rows, HEADER_WITHIN))
    if not top:
        return table
    # Of the rows that name most, the first that is no short title. A row of data may be fuller than the header.
    scores = [header_score(cells, wanted) for _, cells in top]
    most, widest = max(scores)
    first = next(index for index, (names, width) in enumerate(scores) if names == most and 2 * width > widest)
    line, header = top[first]
    named = max(place for place, name in enumerate(header, 1) if filled([name]))
    for name in header[:named]:
        table.add_column("" if name is None else str(name), line)
    if first:
        table.notices.append(f"The header is on {table.unit} {line}; what stands above it was passed over.")

    def checked() -> Iterator[Row]:
        last: deque[Row] = deque(maxlen=2)
        for line, cells in chain(top[first + 1 :], rows):
            if len(cells) != named and (filled(cells[named:]) or (len(cells) < named and not ragged)):
                remedy = (
                    "Put quotes round a cell that holds the separator, or" if len(cells) > named else "Complete it, or"
                )
                width = len(cells) if len(cells) < named else max(n for n, c in enumerate(cells, 1) if filled([c]))
                table.problems.add(line, f"the header has {named} columns and this has {width}. {remedy} remove it.")
            elif cells != header:  # Exports that were joined end to end repeat it.
                last.append((line, cells[:named] if len(cells) > named else cells))
                yield last[-1]
        if len(last) == 2 and (footer := _footer(last[0][1], last[1][1])):
            table.problems.add(last[1][0], f"{quoted(footer)} begins a total or a note, it seems. Remove the row.")

    table.rows = checked()
    return table


def from_records(table: Table, records: Iterable[tuple[int, object]]) -> Table:
    """Rows that each name their own columns."""
    places: dict[Any, int] = {}

    def rows() -> Iterator[Row]:
        for line, record in records:
            if not isinstance(record, Mapping):
                table.problems.add(line, f"{quoted(record)} is not a row. Write {{column: value}}.")
                continue
            cells: list[Raw] = [None] * len(table.columns)
            for name, value in record.items():
                if (place := places.get(name)) is None:
                    place = table.find(str(name))
                    if place is None or any(places.get(other) == place for other in record):
                        place = table.add_column(str(name), line)
                        cells.append(None)
                    places[name] = place
                try:
                    cells[place] = cell(value)
                except InvalidInput as error:
                    table.problems.add(line, f"column {quoted(name)}: {error}")
            if filled(cells):
                yield line, cells

    table.rows = rows()
    return table
