"""Telling a report's totals and notes from the cases among which they stand.

All the rules of thumb for that are here. They never drop a row unasked: `--footers` says what is to become of those
that they pick out, and without it the import is refused.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from trisect.engine.importing.source_table import ReadingHints, SourceRow, SourceTable, is_filled
from trisect.events.errors import quoted
from trisect.events.values import Raw, folded

_TOTAL = (
    r"(grand |sub[ -]?)?total(s|e|es|en)?|totaa?l|totaux|sum|summa|suma|soma|somme|(gesamt|zwischen)?summe"
    r"|gesamt(ergebnis)?|insgesamt|razem|итого|всего|合计|总计|小计|合計|総計|小計|합계"
)
_STATISTIC = r"count|average|avg|mean|median|min(imum)?|max(imum)?|std|overall|all"
_TOTAL_LABEL = re.compile(rf"\W*({_TOTAL})([\s:(*].*|\W*)|.*\s({_TOTAL})\W*", re.DOTALL)
_SURE_LABEL = re.compile(r"\W*(grand |sub[ -]?)totals?\W*")
_STATISTIC_LABEL = re.compile(rf"({_TOTAL}|{_STATISTIC})\W*")
_WORD = re.compile(r"[^\W\d_]{2}|^[^\W\d_]+$")
_PROSE = re.compile(r"\s|:|[^\W\d_]{8}|^[\W_]{3,}$")
"""Finds several words, a long word, or a rule such as -----."""
_RULE = re.compile(r"[-=:+]+")
_LIKE_AN_ID = re.compile(r"[^\s:(*\d]*\d[^\s:(*]*")
"""It has a digit, and nothing that could part that from a word such as Total."""
_LETTERS = re.compile(r"[^\W\d_]+")
_DIGITS = re.compile(r"\d+")
_LONGEST_LABEL = 100
_NEIGHBOURS = 20
"""A row is compared with this many cases before it, and with the one after it."""
_MOST_HELD = 200
"""A longer run of doubtful rows is the table itself."""
_MOST_NAMED = 10


class _Doubtful(NamedTuple):
    """A row that cannot be judged until it is known what follows it."""

    line: int
    cells: Sequence[Raw]
    filled: dict[int, str]
    """Its filled cells as text, by their places."""
    set_apart: bool
    """Whether an empty row stands between it and the last case."""

    @property
    def first_text(self) -> str:
        return self.filled[min(self.filled)]


@dataclass(frozen=True)
class Break:
    """An empty row or, if it `ends_table`, the header of another export."""

    ends_table: bool


class FooterSieve:
    """Lets a grid's cases through, and deals with its totals and notes as `--footers` says."""

    def __init__(self, table: SourceTable, hints: ReadingHints) -> None:
        self._table = table
        self._choice = hints.footers
        self._width = len(table.columns)
        self._id_place = table.place_of(hints.id) if hints.id else None
        self._first_place = next(place for place, name in enumerate(table.columns) if name)
        self._named_width = sum(map(bool, table.columns))
        self._recent_cases: deque[Sequence[Raw]] = deque(maxlen=_NEIGHBOURS)
        self._labels_of_cases: set[str] = set()
        self._found = 0
        self._first_found: list[str] = []

    def cases(self, body: Iterable[SourceRow | Break]) -> Iterator[SourceRow]:
        """The rows under the header that are cases, in their order."""
        held: list[_Doubtful] = []
        set_apart = False
        for row in body:
            if isinstance(row, Break):
                set_apart = True
                if row.ends_table:
                    yield from self._judge(held, following=None)
                continue
            line, cells = row
            if self._choice != "keep" and len(held) < _MOST_HELD and self._is_doubtful(cells, set_apart):
                filled = {place: str(cell).strip() for place, cell in enumerate(cells) if is_filled(cell)}
                held.append(_Doubtful(line, cells, filled, set_apart))
                continue
            if held:
                yield from self._judge(held, following=cells)
            set_apart = False
            self._recent_cases.append(cells)
            yield row
        yield from self._judge(held, following=None)
        if self._first_found:
            self._table.notices.append(self._notice())

    def _is_doubtful(self, cells: Sequence[Raw], set_apart: bool) -> bool:
        """A quick look, which every row gets: is it only a few words, or does it begin as a total might?"""
        if self._first_place >= len(cells):
            return True
        first = cells[self._first_place]
        if not is_filled(first):
            return True
        if not self._recent_cases and _is_rule(cells):
            return True
        has_several = len(cells) > 2 and all(cells[:3])
        if not has_several and (set_apart or _PROSE.search(str(first))):
            filled = len(cells) - cells.count("") - cells.count(None)
            if filled <= 2 and filled < self._width:
                return True
        if _is_label(first):
            return True
        id_place = self._id_place
        return id_place is not None and self._first_place < id_place < len(cells) and _is_label(cells[id_place])

    def _judge(self, held: list[_Doubtful], following: Sequence[Raw] | None) -> Iterator[SourceRow]:
        """Empty `held`, and give those of its rows that are cases. `following` is None at the end of the table."""
        neighbours = list(self._recent_cases)
        if following is not None:
            neighbours.append(following)
        at_end = following is None
        verdicts = [self._is_footer(row, neighbours, at_end) for row in held]
        ends_in_footer = at_end and any(verdicts)
        for row, is_footer in zip(held, verdicts, strict=True):
            if is_footer or (ends_in_footer and row.set_apart and _PROSE.search(row.first_text)):
                self._take_out(row)
                continue
            if label := self._label(row):
                self._labels_of_cases.add(folded(label))
            self._recent_cases.append(row.cells)
            yield row.line, row.cells
        held.clear()

    def _is_footer(self, row: _Doubtful, neighbours: list[Sequence[Raw]], at_end: bool) -> bool:
        if self._is_total(row, neighbours, at_end) or self._is_note(row, neighbours, at_end):
            return True
        return _is_rule(row.cells) or self._gives_units(row, neighbours)

    def _gives_units(self, row: _Doubtful, neighbours: list[Sequence[Raw]]) -> bool:
        """Whether it is above all the cases, with no first cell, and has no digits where the first case has them."""
        if self._recent_cases or not self._lacks_the_words_of_a_case(row, neighbours):
            return False
        (first_case,) = neighbours
        return all(
            _DIGITS.search(_text_at(first_case, place)) and not _DIGITS.search(text)
            for place, text in row.filled.items()
        )

    def _label(self, row: _Doubtful) -> str | None:
        """The word such as "Total" that a row has as its id or in its first filled cell."""
        for place in (self._id_place, min(row.filled)):
            if place in row.filled and _is_label(row.filled[place]):
                return row.filled[place]
        return None

    def _is_total(self, row: _Doubtful, neighbours: list[Sequence[Raw]], at_end: bool) -> bool:
        label = self._label(row)
        other_texts = [text for text in row.filled.values() if text != label]
        only_figures = not any(_WORD.search(text) and not _is_label(text) for text in other_texts)
        if label is None:
            return at_end and only_figures and self._lacks_the_words_of_a_case(row, neighbours)
        if _SURE_LABEL.fullmatch(folded(label)):
            return True
        if folded(label) in self._labels_of_cases:
            return False
        if not _TOTAL_LABEL.fullmatch(folded(label)):  # "Average" is as often a rating.
            return at_end and only_figures
        has_blanks = len(row.filled) < self._named_width
        return sum([only_figures, has_blanks, at_end, self._lacks_the_digits_of_an_id(row, neighbours)]) >= 2

    def _lacks_the_digits_of_an_id(self, row: _Doubtful, neighbours: list[Sequence[Raw]]) -> bool:
        place = self._id_place
        if place is None or not neighbours or _DIGITS.search(_text_at(row.cells, place)):
            return False
        return all(_DIGITS.search(_text_at(cells, place)) for cells in neighbours)

    def _lacks_the_words_of_a_case(self, row: _Doubtful, neighbours: list[Sequence[Raw]]) -> bool:
        """Whether its first column is blank, though every case near it has words or an id there."""
        place = self._first_place
        if place in row.filled or not neighbours:
            return False
        if place == self._id_place:
            return True
        return self._id_place is None and all(_LETTERS.search(_text_at(cells, place)) for cells in neighbours)

    def _is_note(self, row: _Doubtful, neighbours: list[Sequence[Raw]], at_end: bool) -> bool:
        """Whether it is a cell or two of words, unlike any that the cases near it have in that column."""
        place = min(row.filled)
        text = row.filled[place]
        most_cells = 2 if _LETTERS.search(text) else 1
        if len(row.filled) > most_cells or not neighbours:
            return False
        if _shape(text) in {_shape(_text_at(cells, place)) for cells in neighbours}:
            return False
        if text.endswith(":") or (row.set_apart and at_end):
            return True
        if not _PROSE.search(text):
            return False
        if len(row.filled) == 1 and self._width > 2:
            return True
        ids_are_prose = any(_PROSE.search(_text_at(cells, place)) for cells in neighbours)
        return place == self._id_place and not ids_are_prose

    def _take_out(self, row: _Doubtful) -> None:
        words = quoted(self._label(row) or row.first_text)
        self._found += 1
        if self._choice is None:
            self._table.problems.add(
                row.line,
                f"{words} begins a total or a note, it seems. "
                "Pass --footers skip to leave such rows out, or --footers keep if they are cases.",
            )
        elif self._found <= _MOST_NAMED:
            self._first_found.append(f"{self._table.unit} {row.line} ({words})")

    def _notice(self) -> str:
        named = ", ".join(self._first_found)
        if self._found > _MOST_NAMED:
            named += f" and {self._found - _MOST_NAMED:,} more"
        return f"Skipped as totals or notes: {named}."


def _is_rule(cells: Sequence[Raw]) -> bool:
    """Whether a row is a line of dashes, such as SQL clients and Markdown draw under a header."""
    texts = [str(cell).strip() for cell in cells if is_filled(cell)]
    return all(map(_RULE.fullmatch, texts)) and any(len(text) > 1 for text in texts)


def _is_label(cell: Raw) -> bool:
    """Whether a cell says "Total", "Average" or the like."""
    if not isinstance(cell, str) or not 1 < len(cell) <= _LONGEST_LABEL:
        return False
    if _LIKE_AN_ID.fullmatch(cell):  # This spares most ids the slow patterns.
        return False
    text = cell.strip().lower()
    return bool(_TOTAL_LABEL.fullmatch(text) or _STATISTIC_LABEL.fullmatch(text))


def _text_at(cells: Sequence[Raw], place: int) -> str:
    if place >= len(cells) or cells[place] is None:
        return ""
    return str(cells[place]).strip()


def _shape(text: str) -> str:
    """Text with each run of letters or digits as one sign, so that HD-7 and SEC-120 have the same shape."""
    return _DIGITS.sub("9", _LETTERS.sub("a", text))
