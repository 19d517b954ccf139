"""What a column holds, judged from all of its cells, and how to read each one."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

from trisect.engine.importing.numerals import MARKS, Mark, read_number
from trisect.engine.importing.source_table import column_key
from trisect.engine.importing.spool import Spool
from trisect.events.dates import looks_like_a_date
from trisect.events.errors import InvalidInput, quoted
from trisect.events.values import Raw, category, folded, raw

MANY = 10
"""A number column with more different values than this is cut."""
NEARLY_ALL = 0.9
_NOT_FINITE = re.compile(r"[+-]?(nan|inf|infinity|[\d.]+e[+-]?\d{3,})", re.IGNORECASE)
SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(DIV/0|REF|VALUE|NUM|NULL|SPILL|CALC)!)", re.IGNORECASE)
_CODE = re.compile(r"0\d+")
_ID_WORDS = {"id", "no", "no.", "nr", "nr.", "number", "#", "index", "key"}


@dataclass
class Profile:
    """Counts of a column's cells that are not missing."""

    filled: int = 0
    numerals: int = 0
    codes: int = 0
    """Digits with a zero in front, such as 007."""
    dates: int = 0
    not_finite: int = 0
    marks: Counter[Mark] = field(default_factory=Counter)
    """Numerals that can be read with only one of the decimal marks."""
    ambiguous: str | None = None
    """A numeral such as 1,234, which the two marks read differently."""
    different_numerals: int = 0
    different_texts: int = 0
    whole: bool = True


class Column:
    def __init__(self, spool: Spool, place: int, name: str, missing: Collection[str]) -> None:
        self._spool = spool
        self.place = place
        self.name = name
        self._missing = missing

    def clean(self, cell: Raw) -> Raw:
        """A cell without stray spaces; None if it is missing."""
        if isinstance(cell, str) and (cell := cell.strip()) in ("", "?"):
            return None
        return None if self._missing and category(cell) in self._missing else cell

    def cells(self) -> Iterator[tuple[Raw, int]]:
        for cell, count in self._spool.cells(self.place):
            if (cell := self.clean(cell)) is not None:
                yield cell, count

    @cached_property
    def profile(self) -> Profile:
        profile, numerals, texts = Profile(), set(), set()
        for cell, count in self.cells():
            profile.filled += count
            point = comma = cell
            if isinstance(cell, str):
                point = read_number(cell, "point")
                comma = read_number(cell, "comma") if "," in cell or "." in cell[-4:-3] else None
            if point is None and comma is None:
                text = str(cell)
                texts.add(hash(folded(text)))
                profile.dates += count * looks_like_a_date(text)
                profile.not_finite += count * bool(_NOT_FINITE.fullmatch(text))
                continue
            profile.numerals += count
            numerals.add(comma if point is None else point)
            profile.whole &= isinstance(point, int)
            if not isinstance(cell, str):
                continue
            profile.codes += count * bool(_CODE.fullmatch(cell))
            if point is not None and comma is not None:
                profile.ambiguous = profile.ambiguous or (cell if point != comma else None)
            elif "," in cell or "." in cell:
                profile.marks[MARKS[point is None]] += count
        profile.different_numerals, profile.different_texts = len(numerals), len(texts)
        return profile

    @property
    def many_valued(self) -> bool:
        """It holds many different numbers, and at most a few things that are not."""
        profile = self.profile
        return (
            profile.different_numerals > MANY
            and profile.different_texts <= max(3, profile.different_numerals // 10)
            and not profile.codes
        )

    @property
    def all_numbers(self) -> bool:
        """NaN and infinity count, so that they are refused rather than taken for categories."""
        profile = self.profile
        return 0 < profile.numerals == profile.filled - profile.not_finite and not profile.codes

    def unsuited(self) -> str | None:
        """Why it is no attribute unless it is named."""
        profile = self.profile
        if not profile.filled:
            return "empty"
        if re.fullmatch(r"Unnamed: \d+", self.name):
            return "no name"
        if profile.dates >= NEARLY_ALL * profile.filled:
            return "dates"
        different = profile.different_numerals + profile.different_texts
        if different < max(MANY, NEARLY_ALL * profile.filled):
            return None
        if not (self.many_valued or self.all_numbers):
            return "text that differs on nearly every row"
        words = column_key(re.sub("(?<=[a-z])(?=[A-Z])", " ", self.name)).split()
        if profile.whole and different == profile.filled and words[-1] in _ID_WORDS:
            return "numbered like an id"
        return None

    def numbers(self, mark: Mark) -> Counter[int | float]:
        """How often each number occurs."""
        counts: Counter[int | float] = Counter()
        for cell, count in self.cells():
            if (number := read_number(cell, mark) if isinstance(cell, str) else cell) is not None:
                counts[float(Fraction(number)) if isinstance(number, str) else number] += count
        return counts


class Reader(dict[Raw, Raw]):
    """The value of each cell of one attribute's column, worked out when first met.

    With a decimal `mark` cells are numbers. Those that are not are errors or, if it is `lenient`, text.
    """

    def __init__(self, column: Column, mark: Mark | None, remedy: str, as_is: bool, lenient: bool) -> None:
        self._column, self._mark, self._remedy, self._as_is, self._lenient = column, mark, remedy, as_is, lenient

    def __missing__(self, cell: Raw) -> Raw:
        if len(self) > 2_000:
            self.clear()
        value = self._column.clean(cell)
        self[cell] = value = self._read(value, cell) if isinstance(value, str) else value
        return value

    def _read(self, text: str, cell: Raw) -> Raw:
        if self._mark and not (self._lenient and _CODE.fullmatch(text)):
            if (number := read_number(text, self._mark)) is not None:
                return number
            if not self._lenient or _NOT_FINITE.fullmatch(text):
                raise InvalidInput(
                    f"{quoted(text)} in column {quoted(self._column.name)} is not a number. {self._remedy}"
                )
        try:
            if SPREADSHEET_ERROR.fullmatch(text):
                raise InvalidInput(f"{quoted(text)} is a spreadsheet's error. Correct it, or pass it to --missing.")
            return raw(cell if self._as_is else text)
        except InvalidInput as error:
            raise error.at(f"column {quoted(self._column.name)}") from None
