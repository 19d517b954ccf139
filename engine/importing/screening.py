"""Every guess that an import makes about a column: whether it is fit to be an attribute, and whether it holds codes.

The user overrules the first by naming the column, and the second with `--cuts`.
"""

import re

from trisect.engine.importing.column_names import are_codes, words_of
from trisect.engine.importing.columns import MANY, Column
from trisect.engine.importing.leaks import Leaks
from trisect.engine.importing.personal import why_personal
from trisect.engine.importing.protection import calls_for_protection

_NEARLY_ALL = 0.9
_UNNAMED_BY_PANDAS = re.compile(r"Unnamed: \d+")
_NAME_OF_ROW_NUMBERS = re.compile(r"(\b(no|nr|number|index)|#)$")


def why_left_out(column: Column, leaks: Leaks | None) -> str | None:
    """Why a column does not become an attribute unless the user names it, or None if it does."""
    profile = column.profile
    if not profile.filled:
        return "empty"
    if _UNNAMED_BY_PANDAS.fullmatch(column.name):
        return "no name"
    if reason := why_personal(column):
        return reason
    if profile.dates >= _NEARLY_ALL * profile.filled:
        return "dates"
    if reason := _why_like_an_id(column):
        return reason
    if leaks and not calls_for_protection(column.name):  # A protected attribute decides nothing.
        return leaks.why_leaking(column)
    return None


def _why_like_an_id(column: Column) -> str | None:
    profile = column.profile
    different = profile.different_numerals + profile.different_texts
    if different < max(MANY, _NEARLY_ALL * profile.filled):
        return None
    if not (column.many_valued or column.all_numbers):
        return "text that differs on nearly every row"
    numbers_the_rows = different == profile.filled and _NAME_OF_ROW_NUMBERS.search(words_of(column.name))
    if profile.whole and (numbers_the_rows or _is_named_as_codes(column)):
        return "numbered like an id"
    return None


def holds_codes(column: Column) -> bool:
    """Whether a column's many different numbers are labels, and not quantities."""
    return column.many_valued and _is_named_as_codes(column)


def _is_named_as_codes(column: Column) -> bool:
    return are_codes(column.name, (cell for cell, _ in column.cells()))
