"""A table as one stream of rows, whatever format it was read from."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, Any, Literal

from trisect.engine.files import text
from trisect.engine.files.documents import GIVEN_TWICE
from trisect.engine.importing.cells import to_cell
from trisect.engine.importing.column_faults import NOT_VALUES, ColumnFault, adds_nothing
from trisect.events.errors import InvalidInput, quoted
from trisect.events.values import Raw, folded

MAX_COLUMNS = 50_000
"""Of a table. A model has far fewer attributes."""
MAX_PROBLEMS = 10
_ENCODING_REMEDY = ", or name its encoding: a file saved on Windows often needs --encoding windows-1252 or utf-16"
_OR_LEAVE_IT_OUT = "Or name the columns to record, without this one, in --attributes."

SourceRow = tuple[int, Sequence[Raw]]
"""A line number and its cells. Cells missing from its end are blank. It is a plain tuple, which marshal can store."""


@dataclass(frozen=True)
class ReadingHints:
    """What the options and the model say about how to read a file."""

    wanted: Collection[str]
    """The keys of columns that the header should have."""
    encoding: str | None
    sheet: str | None
    id: str | None = None
    """The name of the column of ids."""
    footers: Literal["skip", "keep"] | None = None
    """What to do with rows that seem to be totals or notes. If None, they are refused."""


class RowProblems:
    """Gathers what is wrong with a table's rows, so that several things can be put right at once."""

    def __init__(self, table_name: str, unit: str) -> None:
        self._table_name = table_name
        self._unit = unit
        self._problems: list[tuple[int, str]] = []

    def place(self, line: int) -> str:
        """The table and the line, as a message names them."""
        return f"{self._table_name}, {self._unit} {line}"

    def add(self, line: int, problem: object) -> None:
        """Note a problem. Raises InvalidInput once there are `MAX_PROBLEMS`."""
        self._problems.append((line, f"{self.place(line)}: {problem}"))
        if len(self._problems) >= MAX_PROBLEMS:
            self.check(f"{self._table_name}: stopped after {MAX_PROBLEMS} problems.")

    def check(self, *more: str) -> None:
        """Raise InvalidInput if there are problems: those noted, in the order of their lines, and then `more`."""
        messages = [message for _, message in sorted(self._problems)]
        messages.extend(more)
        if messages:
            raise InvalidInput("\n".join(messages))


@dataclass
class SourceTable:
    """A table that is being read. Its rows can be gone through only once."""

    name: str
    unit: str = "line"
    """What messages call a place in it: "line" in a text file, and otherwise "row"."""
    columns: list[str] = field(default_factory=list)
    """Complete only once `rows` is exhausted, because some formats name a column when they first fill it."""
    rows: Iterable[SourceRow] = ()
    separator: str | None = None
    defaults: Mapping[str, str] = field(default_factory=dict)
    """The options that the format itself implies."""
    categories: set[int] = field(default_factory=set)
    """The places of the columns whose type says that they hold categories, even if those are numbers."""
    notices: list[str] = field(default_factory=list)
    share_read: Callable[[], float | None] = lambda: None
    """How much of the file has been read, if that is known."""

    def __post_init__(self) -> None:
        self.problems = RowProblems(self.name, self.unit)
        self._places: dict[str, int] = {}
        self._faults: dict[int, ColumnFault] = {}
        self._repeats: dict[int, list[int]] = {}  # By the place of a name's first column, those of the others.
        self._repeated_on: dict[int, int] = {}  # By the same place, the line that first repeats the name.

    def add_column(self, name: str, line: int) -> int:
        """Add a column that is named on this line, and return its place. Its name may be blank."""
        place = len(self.columns)
        if place >= MAX_COLUMNS:
            raise InvalidInput(f"{self.name}: it has more than {MAX_COLUMNS:,} columns. Export fewer.")
        name = " ".join(name.split())
        self.columns.append(name)
        if name:
            original = self._places.setdefault(column_key(name), place)
            if original != place:
                self._repeats.setdefault(original, []).append(place)
                self._repeated_on.setdefault(original, line)
        return place

    def add_fault(self, place: int, fault: ColumnFault) -> None:
        """Note that a column cannot be read. Only its first fault is kept."""
        self._faults.setdefault(place, fault)

    def compare_repeats(self, rows: Sequence[SourceRow]) -> None:
        """Columns of one name are read as the first of them, unless some row shows that the others say more."""
        for original, repeats in self._repeats.items():
            if original in self._faults:
                continue
            differing = next((line for line, cells in rows if not adds_nothing(cells, original, repeats)), None)
            if differing is None:
                continue
            name = quoted(self.columns[original])
            problem = f"two columns are called {name}, and they differ on {self.unit} {differing}. Rename one."
            fault = ColumnFault(self._repeated_on[original], problem, reason="columns of one name that differ")
            for place in (original, *repeats):
                self.add_fault(place, fault)

    def place_of(self, name: str) -> int | None:
        """The place of the first column with this name, counted from 0."""
        return self._places.get(column_key(name))

    def find(self, name: str) -> int | None:
        """The place of a column that is to be read, if there is one. Raises InvalidInput if it cannot be read."""
        place = self.place_of(name)
        if place is not None and place in self._faults:
            raise InvalidInput(self._message(self._faults[place]))
        return place

    def why_left_out(self, place: int) -> str | None:
        """Why a column cannot be recorded by default, if it cannot. Raises InvalidInput if the file needs mending."""
        if fault := self._faults.get(place):
            if fault.reason is None:
                raise InvalidInput(f"{self._message(fault)} {_OR_LEAVE_IT_OUT}")
            return fault.reason
        if self.place_of(self.columns[place]) not in (None, place):
            return "a second column of that name, which adds nothing"
        return None

    def _message(self, fault: ColumnFault) -> str:
        place = self.problems.place(fault.line) if fault.line else self.name
        return f"{place}: {fault.problem}"


def table_lines(file: IO[bytes], name: str, hints: ReadingHints) -> Iterator[str]:
    """The lines of a table in a text file."""
    return text.lines(file, name, hints.encoding, _ENCODING_REMEDY)


def column_key(name: str) -> str:
    """What column names are compared by. Letter case does not count, nor whether words are joined by spaces, - or _."""
    words = folded(name).replace("_", " ").replace("-", " ").split()
    if not words:
        return name
    return " ".join(words)


def is_filled(cell: Raw) -> bool:
    """Whether a cell holds anything but spaces."""
    if isinstance(cell, str):
        return bool(cell.strip())
    return cell is not None


def any_filled(cells: Sequence[Raw]) -> bool:
    """Whether any of the cells holds anything but spaces."""
    return any(map(is_filled, cells))


def from_records(table: SourceTable, records: Iterable[tuple[int, object]]) -> SourceTable:
    """Give a table its rows from records, each after its line number, that map column names to values."""
    table.rows = _record_rows(table, records)
    return table


def _record_rows(table: SourceTable, records: Iterable[tuple[int, object]]) -> Iterator[SourceRow]:
    places: dict[Any, int] = {}  # By each name exactly as the records spell it.
    for line, record in records:
        if not isinstance(record, Mapping):
            table.problems.add(line, f"{quoted(record)} is not a row. Write {{column: value}}.")
            continue
        cells: list[Raw] = [None] * len(table.columns)
        for name, value in record.items():
            place = places.get(name)
            if place is None:
                place = table.place_of(str(name))
                # Two spellings of one name in the same record are two columns.
                if place is None or place in map(places.get, record):
                    place = table.add_column(str(name), line)
                    cells.append(None)
                places[name] = place
            try:
                cells[place] = to_cell(value)
            except InvalidInput as error:
                cells[place] = quoted(value)  # So that the row is not taken for an empty one.
                table.add_fault(place, _fault_of(value, name, line, error))
        if any_filled(cells):
            yield line, cells


def _fault_of(value: object, name: object, line: int, error: InvalidInput) -> ColumnFault:
    """The fault of a column in which a value cannot be a cell."""
    if value is GIVEN_TWICE:
        return ColumnFault(line, f"{quoted(name)} is given twice. Rename one.", "given twice in one row")
    return ColumnFault(line, f"column {quoted(name)}: {error}", NOT_VALUES)
