"""Values of a column that were probably meant to be one, such as "South" and "South.", but are two categories."""

from trisect.engine.importing.columns import Column
from trisect.events.errors import quoted
from trisect.events.values import folded

_MOST_CATEGORIES = 1_000
"""A column with more different texts is free text, in which near spellings are no surprise."""
_AS_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014", "''\"\"---")
"""Undoes what a word processor does to quotes and dashes."""


def near_spelling_notice(column: Column) -> str | None:
    """A notice of the first two texts that differ only in punctuation or spacing, if there are such."""
    if not 1 < column.profile.different_texts <= _MOST_CATEGORIES:
        return None
    first_spellings: dict[str, str] = {}
    for cell, _ in column.cells():
        if not isinstance(cell, str) or not any(map(str.isalpha, cell)):
            continue
        plain = " ".join(folded(cell).translate(_AS_TYPED).rstrip(".,;").split())
        first = first_spellings.setdefault(plain, cell)
        if folded(first) != folded(cell):
            return (
                f"In {column.name}, {quoted(first)} and {quoted(cell)} differ only in punctuation or spacing, "
                "and are two categories. If they are one, correct the file and import it again."
            )
    return None
