"""Tables laid out as a grid, as in CSV or a workbook: finding the header, and checking the rows under it."""

import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from trisect.engine.importing.source_table import MAX_COLUMNS, SourceRow, SourceTable, any_filled, column_key, is_filled
from trisect.events.errors import quoted
from trisect.events.values import Raw, folded

HEADER_WITHIN = 50
"""The header is among this many first rows that are not empty."""
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


class HeaderScore(NamedTuple):
    """How much a row looks like the header. The greater score is the likelier header."""

    wanted_names: int
    filled_cells: int


def header_score(cells: Sequence[Raw], wanted: Collection[str]) -> HeaderScore:
    """Score a row, given the keys of the columns that the header should have."""
    keys = [column_key(str(cell)) for cell in cells[: MAX_COLUMNS + 1] if is_filled(cell)]
    wanted_keys = set(keys).intersection(wanted)
    return HeaderScore(wanted_names=len(wanted_keys), filled_cells=len(keys))


def from_grid(table: SourceTable, rows: Iterator[SourceRow], wanted: Collection[str], ragged: bool) -> SourceTable:
    """Give a table its columns and rows from a grid, in which the header may be below a title.

    Each row must be as wide as the header. If the grid is `ragged`, a row may also be shorter.
    """
    filled_rows = ((line, cells) for line, cells in rows if any_filled(cells))
    top_rows = list(islice(filled_rows, HEADER_WITHIN))
    if not top_rows:
        return table

    header_index = _find_header(top_rows, wanted)
    line, header = top_rows[header_index]
    for name in header[: _filled_width(header)]:
        table.add_column("" if name is None else str(name), line)
    if header_index > 0:
        table.notices.append(f"The header is on {table.unit} {line}; what stands above it was passed over.")

    body = chain(top_rows[header_index + 1 :], filled_rows)
    table.rows = _checked_rows(table, header, body, ragged)
    return table


def _find_header(top_rows: list[SourceRow], wanted: Collection[str]) -> int:
    """The index of the first row that names the most wanted columns and is not a short title.

    It need not be the fullest of them, because a row of data may be fuller than the header.
    """
    scores = [header_score(cells, wanted) for _, cells in top_rows]
    best = max(scores)
    if not best.filled_cells:  # They are filled only beyond the last column that a table may have, so any is refused.
        return 0

    def could_be_header(score: HeaderScore) -> bool:
        return score.wanted_names == best.wanted_names and 2 * score.filled_cells > best.filled_cells

    return next(index for index, score in enumerate(scores) if could_be_header(score))


def _filled_width(cells: Sequence[Raw]) -> int:
    """How many cells there are up to the last one that is filled."""
    return max(number for number, cell in enumerate(cells, 1) if is_filled(cell))


def _checked_rows(
    table: SourceTable, header: Sequence[Raw], body: Iterable[SourceRow], ragged: bool
) -> Iterator[SourceRow]:
    width = len(table.columns)
    last_two: deque[SourceRow] = deque(maxlen=2)
    for line, cells in body:
        if len(cells) != width:
            problem = _width_problem(cells, width, ragged)
            if problem:
                table.problems.add(line, problem)
                continue
        if cells == header:  # Exports that were joined end to end repeat it.
            continue
        if len(cells) > width:
            cells = cells[:width]
        row = (line, cells)
        last_two.append(row)
        yield row

    if len(last_two) == 2:
        (_, cells_above), (last_line, last_cells) = last_two
        footer = _footer_words(last_cells, cells_above)
        if footer:
            table.problems.add(last_line, f"{quoted(footer)} begins a total or a note, it seems. Remove the row.")


def _width_problem(cells: Sequence[Raw], width: int, ragged: bool) -> str | None:
    if len(cells) < width and not ragged:
        return f"the header has {width} columns and this has {len(cells)}. Complete it, or remove it."
    if any_filled(cells[width:]):
        return (
            f"the header has {width} columns and this has {_filled_width(cells)}. "
            "Put quotes round a cell that holds the separator, or remove it."
        )
    return None


def _footer_words(cells: Sequence[Raw], cells_above: Sequence[Raw]) -> str | None:
    """The first words of the last row if it is not a case, but a total or a sentence on its own."""
    texts = {place: str(cell).strip() for place, cell in enumerate(cells) if is_filled(cell)}
    first_place = min(texts)
    first_text, *other_texts = texts.values()
    text_above = ""
    if first_place < len(cells_above) and cells_above[first_place]:
        text_above = str(cells_above[first_place]).strip()
    if folded(first_text) == folded(text_above):
        return None

    words_follow = any(text[0].isalpha() for text in other_texts)
    if _TOTAL.fullmatch(first_text) and not words_follow:
        return first_text

    stands_alone = first_place == 0 and not other_texts and len(cells_above) > 2
    if stands_alone and " " in first_text and " " not in text_above:
        return first_text
    return None
