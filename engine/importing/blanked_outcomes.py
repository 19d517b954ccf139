"""Keeps `--missing` from making outcomes pending without the user's knowledge."""

from trisect.engine.importing.columns import SPREADSHEET_ERROR, Column
from trisect.engine.importing.missing import MissingValues, is_no_answer
from trisect.engine.importing.options import ImportOptions
from trisect.engine.importing.source_table import column_key
from trisect.events.errors import InvalidInput, counted, quoted
from trisect.events.model import Layout

_NOT_KNOWN = {"unknown", "not known", "missing", "tbd"}


def blanked_outcome_notices(column: Column, options: ImportOptions, kept: Layout | None) -> list[str]:
    """A notice of the outcomes that `--missing` makes pending, if there are any.

    Raises InvalidInput if a new spelling for every column would blank what looks like a real outcome.
    """
    spellings = [text for text in options.missing_everywhere if kept is None or text not in kept.missing]
    newly_everywhere = MissingValues(spellings, "point")
    own = [text for name, text in options.missing_in if column_key(name) == column_key(column.name)]
    meant = MissingValues(own, "point")

    counts = []
    for cell, rows in column.blanked().most_common():
        text = str(cell)
        says_not_known = is_no_answer(text) or text.lower() in _NOT_KNOWN or SPREADSHEET_ERROR.fullmatch(text)
        if cell in newly_everywhere and cell not in meant and not says_not_known:
            raise InvalidInput(
                f"--missing would blank the outcome {quoted(text)} in {counted(rows, 'row')} of column "
                f"{quoted(column.name)}. Name the column that it is meant for: --missing COLUMN={text}."
            )
        counts.append(f"{quoted(text)} ({rows:,})")
    if not counts:
        return []
    return [f"Counted as pending, because of --missing: {', '.join(counts)}."]
