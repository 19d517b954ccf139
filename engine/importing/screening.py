"""Every guess that an import makes about a column: whether it is fit to be an attribute, and whether it holds codes.

The user overrules the first by naming the column, and the second with `--cuts`.
"""

from trisect.engine.importing.column_names import are_codes
from trisect.engine.importing.columns import NEARLY_ALL, Column
from trisect.engine.importing.leaks import Leaks
from trisect.engine.importing.personal import why_personal
from trisect.engine.importing.protection import calls_for_protection


def why_left_out(column: Column, leaks: Leaks | None) -> str | None:
    """Why a column does not become an attribute unless the user names it, or None if it does."""
    if reason := why_personal(column) or column.why_unsuited():
        return reason
    if holds_codes(column) and column.profile.different_numerals >= NEARLY_ALL * column.profile.filled:
        return "numbered like an id"
    if leaks and not calls_for_protection(column.name):  # A protected attribute decides nothing.
        return leaks.why_leaking(column)
    return None


def holds_codes(column: Column) -> bool:
    """Whether a column's many different numbers are labels, and not quantities."""
    return column.many_valued and are_codes(column.name, (cell for cell, _ in column.cells()))
