"""What a column holds, judged from all of its cells, and how to read each one."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Protocol

from trisect.engine.importing.missing import MissingValues
from trisect.engine.importing.numerals import DecimalMark, read_number
from trisect.events.dates import looks_like_a_date
from trisect.events.errors import InvalidInput, quoted
from trisect.events.values import Raw, folded, raw

MANY = 10
"""A number column with more different values than this is cut."""
SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(DIV/0|REF|VALUE|NUM|NULL|SPILL|CALC)!)", re.IGNORECASE)
_NOT_FINITE = re.compile(r"[+-]?(nan|inf|infinity|[\d.]+e[+-]?\d{3,})", re.IGNORECASE)
_CODE = re.compile(r"0\d+")
_REMEMBERED_CELLS = 2_000


class CellCounts(Protocol):
    """A table's cells, counted: by the spool for an import, and by numpy for arrays."""

    def cells(self, place: int) -> Iterator[tuple[Raw, int]]:
        """A column's different cells with their counts. One cell may come more than once."""


@dataclass
class ColumnProfile:
    """Counts of a column's cells that are not missing."""

    filled: int = 0
    numerals: int = 0
    codes: int = 0
    """Digits with a zero in front, such as 007."""
    dates: int = 0
    not_finite: int = 0
    marks: Counter[DecimalMark] = field(default_factory=Counter)
    """Numerals that can be read with only one of the decimal marks."""
    ambiguous: str | None = None
    """The first numeral such as 1,234, which the two marks read differently."""
    different_numerals: int = 0
    different_texts: int = 0
    whole: bool = True
    """Whether every numeral is a whole number."""


def _profile_of(cells: Iterable[tuple[Raw, int]]) -> ColumnProfile:
    profile = ColumnProfile()
    numbers = set()
    text_hashes = set()  # The texts themselves could fill the memory.
    for cell, count in cells:
        profile.filled += count
        number = cell
        if isinstance(cell, str):
            number = _count_spelling(profile, cell, count)
            if number is None:
                text_hashes.add(hash(folded(cell)))
                continue
        elif not isinstance(cell, int):
            profile.whole = False
        profile.numerals += count
        numbers.add(number)
    profile.different_numerals = len(numbers)
    profile.different_texts = len(text_hashes)
    return profile


def _count_spelling(profile: ColumnProfile, text: str, count: int) -> Raw:
    """Add to the profile what a text's spelling shows, and return its number if either decimal mark gives one."""
    with_point = read_number(text, "point")
    with_comma = None
    if "," in text or text[-4:-3] == ".":  # It has a comma, or a point that may stand before the thousands.
        with_comma = read_number(text, "comma")

    if with_point is None and with_comma is None:
        if looks_like_a_date(text):
            profile.dates += count
        if _NOT_FINITE.fullmatch(text):
            profile.not_finite += count
        return None

    if not isinstance(with_point, int):
        profile.whole = False
    if _CODE.fullmatch(text):
        profile.codes += count
    if with_point is None:
        profile.marks["comma"] += count
        return with_comma
    if with_comma is None:
        if "," in text or "." in text:
            profile.marks["point"] += count
    elif with_point != with_comma and profile.ambiguous is None:
        profile.ambiguous = text
    return with_point


class Column:
    """One column of a table in the spool. `missing` holds the values that the user says mean missing."""

    def __init__(self, spool: CellCounts, place: int, name: str, missing: MissingValues) -> None:
        self.place = place
        self.name = name
        self.holds_categories = False
        """Whether its type says so, as a pandas Categorical does. Its numbers are then not quantities."""
        self._spool = spool
        self._missing = missing

    def clean(self, cell: Raw) -> Raw:
        """A cell without stray spaces, or None if it is missing."""
        if isinstance(cell, str):
            cell = cell.strip()
            if cell in ("", "?"):
                return None
        if not self.keeps_numbers and cell in self._missing:
            return None
        return cell

    @cached_property
    def keeps_numbers(self) -> bool:
        """Whether every cell that is a number is sure to be clean already. Knowing so saves a call for each."""
        return not self._missing

    def cells(self) -> Iterator[tuple[Raw, int]]:
        """The clean cells that are not missing, with their counts. One cell may come more than once."""
        keeps_numbers = self.keeps_numbers
        for cell, count in self._spool.cells(self.place):
            if isinstance(cell, str) or not keeps_numbers:
                cell = self.clean(cell)
            if cell is not None:
                yield cell, count

    def blanked(self) -> Counter[Raw]:
        """The cells that are missing only because the user says so, with their counts."""
        counts: Counter[Raw] = Counter()
        for cell, count in self._spool.cells(self.place):
            if cell in self._missing:
                counts[cell.strip() if isinstance(cell, str) else cell] += count
        return counts

    @cached_property
    def profile(self) -> ColumnProfile:
        """What kinds of cell it holds, and how many of each."""
        return _profile_of(self.cells())

    @property
    def many_valued(self) -> bool:
        """Whether it holds many different numbers, and at most a few things that are not numbers."""
        profile = self.profile
        if self.holds_categories or profile.codes or profile.different_numerals <= MANY:
            return False
        a_few = max(3, profile.different_numerals // 10)
        return profile.different_texts <= a_few

    @property
    def all_numbers(self) -> bool:
        """Whether it holds only numbers. NaN and infinity count, so that they are refused and not made categories."""
        profile = self.profile
        if self.holds_categories or profile.codes or not profile.numerals:
            return False
        return profile.numerals + profile.not_finite == profile.filled

    def numbers(self, mark: DecimalMark) -> Counter[int | float]:
        """How often each number occurs."""
        counts: Counter[int | float] = Counter()
        for cell, count in self.cells():
            number = cell
            if isinstance(cell, str):
                number = read_number(cell, mark)
            if isinstance(number, str):  # It has more digits than a float holds.
                number = float(Fraction(number))
            if number is not None:
                counts[number] = counts.get(number, 0) + count  # For a new number, += would call into Python.
        return counts


class CellReader(dict[Raw, Raw]):
    """`reader[cell]` is the value of a cell in one attribute's column. Raises InvalidInput if it has none.

    This is a dict that works a value out when it first meets the cell, so that a repeated cell costs no call.

    With a decimal `mark`, cells are read as numbers. One that is not a number is kept as text if the reader is
    `lenient`, and is otherwise refused with the advice in `remedy`. With `as_is`, text keeps the spaces at its ends.
    """

    def __init__(self, column: Column, *, mark: DecimalMark | None, remedy: str, as_is: bool, lenient: bool) -> None:
        self._column = column
        self._mark = mark
        self._remedy = remedy
        self._as_is = as_is
        self._lenient = lenient
        self.keeps_numbers = column.keeps_numbers
        """Whether every cell that is a number is its own value."""

    def __missing__(self, cell: Raw) -> Raw:
        if len(self) > _REMEMBERED_CELLS:
            self.clear()
        value = self._column.clean(cell)
        if isinstance(value, str):
            value = self._read(value, cell)
        self[cell] = value
        return value

    def _read(self, text: str, cell: Raw) -> Raw:
        """The value of a `cell` whose clean form is `text`."""
        if self._mark and not (self._lenient and _CODE.fullmatch(text)):
            number = read_number(text, self._mark)
            if number is not None:
                return number
            problem = f"{quoted(text)} in column {quoted(self._column.name)} is not a number."
            if _NOT_FINITE.fullmatch(text):  # It is refused among categories too, so the usual remedy may not do.
                raise InvalidInput(f"{problem} Correct it, or if it means missing, pass it to --missing.")
            if not self._lenient:
                raise InvalidInput(f"{problem} {self._remedy}")
        try:
            if SPREADSHEET_ERROR.fullmatch(text):
                raise InvalidInput(f"{quoted(text)} is a spreadsheet's error. Correct it, or pass it to --missing.")
            return raw(cell if self._as_is else text)
        except InvalidInput as error:
            raise error.at(f"column {quoted(self._column.name)}") from None
