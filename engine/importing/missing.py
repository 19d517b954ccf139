"""Which cells are missing, besides the blank ones: what `--missing` names, and the usual words for no answer."""

import re
from collections.abc import Collection, Iterable

from trisect.engine.importing.numerals import DecimalMark, read_number
from trisect.events.values import Raw, category

_NO_ANSWER = {"n/a", "na", "n.a.", "<na>", "nan", "nat", "null", "(null)", "\\n", ".", "..", "-", "--", "–", "—"}
_CODE = re.compile(r"0\d+")


def is_no_answer(cell: Raw) -> bool:
    """Whether a cell is how some program or person writes that there is no value.

    Python writes None. In lower case that word is more often an answer, as in none, mild or severe.

    >>> [is_no_answer(cell) for cell in ("N/A", ".", "None", "none", 0)]
    [True, True, True, False, False]
    """
    return isinstance(cell, str) and (cell in ("None", "NONE") or cell.lower() in _NO_ANSWER)


class MissingValues:
    """The values that mean missing in one column. Text matches in any letter case, and numbers as numbers.

    `mark` is the decimal mark to try first on a cell.

    >>> missing = MissingValues(["9", "n/a"], "point")
    >>> [cell in missing for cell in ("9.0", "9,0", 9, "N/A", "09", "90")]
    [True, True, True, True, False, False]
    """

    def __init__(self, spellings: Collection[str], mark: DecimalMark) -> None:
        self._marks: tuple[DecimalMark, ...] = (mark, "point", "comma")
        self._texts = {category(spelling) for spelling in spellings}
        self._numbers = {_number(spelling, ("point", "comma")) for spelling in spellings} - {None}

    def __bool__(self) -> bool:
        return bool(self._texts)

    def __contains__(self, cell: Raw) -> bool:
        if not isinstance(cell, str):
            return cell in self._numbers
        if category(cell) in self._texts:
            return True
        return bool(self._numbers) and _number(cell, self._marks) in self._numbers


def _number(text: str, marks: Iterable[DecimalMark]) -> Raw:
    """The number that a text is with the first of the marks that suits it. A code such as 007 is none."""
    if _CODE.fullmatch(text):
        return None
    for mark in marks:
        number = read_number(text, mark)
        if number is not None:
            return number
    return None
