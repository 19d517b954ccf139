"""Tables laid out as a grid, as in CSV or a workbook: finding the header, and checking the rows under it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from trisect.engine.importing.footers import Break, FooterSieve
from trisect.engine.importing.margins import without_margin
from trisect.engine.importing.source_table import (
    MAX_COLUMNS,
    ReadingHints,
    SourceRow,
    SourceTable,
    any_filled,
    column_key,
    is_filled,
)
from trisect.events.values import MAX_NAME, Raw

HEADER_WITHIN = 50
"""The header is among this many first rows that are not empty."""
_KEYS_REMEMBERED = 2_000


class HeaderScore(NamedTuple):
    """How much a row looks like the header. The greater score is the likelier header."""

    wanted_names: int
    filled_cells: int


def header_score(cells: Sequence[Raw], wanted: Collection[str]) -> HeaderScore:
    """Score a row, given the keys of the columns that the header should have."""
    keys = [_key(cell) for cell in cells[: MAX_COLUMNS + 1] if is_filled(cell)]
    wanted_keys = set(keys).intersection(wanted)
    return HeaderScore(wanted_names=len(wanted_keys), filled_cells=len(keys))


def _key(cell: Raw) -> str:
    """The key of the column that a cell would name."""
    if not is_filled(cell):
        return ""
    return column_key(str(cell)[:MAX_NAME])


def from_grid(table: SourceTable, rows: Iterator[SourceRow], hints: ReadingHints, ragged: bool) -> SourceTable:
    """Give a table its columns and rows from a grid, in which the header may be below a title.

    Each row must be as wide as the header. If the grid is `ragged`, a row may be shorter, or have a margin.
    """
    top_rows = _take_top_rows(rows)
    filled_rows = [(line, cells) for line, cells in top_rows if cells]
    if not filled_rows:
        return table

    header_index = _find_header(filled_rows, hints.wanted)
    header_line, header = filled_rows[header_index]
    for name in header[: _filled_width(header)]:
        table.add_column("" if name is None else str(name), header_line)
    if header_index > 0:
        table.notices.append(f"The header is on {table.unit} {header_line}; what stands above it was passed over.")

    below_header = chain(((line, cells) for line, cells in top_rows if line > header_line), rows)
    sieve = FooterSieve(table, hints)
    if ragged:
        table.rows = sieve.cases(_body(table, without_margin(table, below_header), hints))
    else:
        table.rows = _as_wide_as_header(table, sieve.cases(_body(table, below_header, hints)))
    return table


def _take_top_rows(rows: Iterator[SourceRow]) -> list[SourceRow]:
    """The rows among which the header must be. A run of empty ones is given as one row with no cells."""
    top_rows: list[SourceRow] = []
    filled_rows = 0
    for line, cells in rows:
        if any_filled(cells):
            top_rows.append((line, cells))
            filled_rows += 1
        elif top_rows and top_rows[-1][1]:
            top_rows.append((line, []))
        if filled_rows == HEADER_WITHIN:
            break
    return top_rows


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

    index = next(index for index, score in enumerate(scores) if could_be_header(score))
    # In a header of two rows, names that are merged down are in both, and the lower row has the rest.
    if best.wanted_names > 1 and scores[index] < best and scores[index + 1] == best:
        return index + 1
    return index


def _filled_width(cells: Sequence[Raw]) -> int:
    """How many cells there are up to the last one that is filled."""
    return next(width for width in range(len(cells), 0, -1) if is_filled(cells[width - 1]))


def _body(table: SourceTable, rows: Iterable[SourceRow], hints: ReadingHints) -> Iterator[SourceRow | Break]:
    """The rows under the header, with a break for each empty one, and for the header of each further export."""
    header_keys = [_key(name) for name in table.columns]
    names = set(header_keys) - {""}
    wanted_names = names.intersection(hints.wanted)
    spellings = _spellings(table.columns)
    key_of = lru_cache(maxsize=_KEYS_REMEMBERED, typed=True)(_key)  # A column `vendor` may often hold "Vendor".
    for line, cells in rows:
        if not any_filled(cells):
            yield Break(ends_table=False)
            continue
        if spellings.isdisjoint(cells):  # This spares nearly every row the work of making keys.
            yield line, cells
            continue

        keys = list(map(key_of, cells[: _filled_width(cells)]))
        shared_names = names.intersection(keys)
        has_wanted_names = bool(wanted_names) and wanted_names <= shared_names
        is_another_header = len(shared_names) > 1 and (has_wanted_names or shared_names == names)
        if keys == header_keys:
            yield Break(ends_table=True)
        elif is_another_header and hints.footers != "keep":
            table.problems.add(
                line,
                "this seems to be the header of another export, whose columns differ or are in another order. "
                "Import each export on its own, or pass --footers keep if it is a case.",
            )
            table.problems.check()
        else:
            yield line, cells


def _spellings(names: Iterable[str]) -> set[Raw]:
    """Ways in which another export might write these names."""
    spellings: set[Raw] = set()
    for name in filter(None, names):
        for joined in (name, column_key(name), column_key(name).replace(" ", "_")):
            for cased in (joined, joined.lower(), joined.upper(), joined.title(), joined.capitalize()):
                spellings.update((cased, f"{cased} "))
    return spellings


def _as_wide_as_header(table: SourceTable, rows: Iterable[SourceRow]) -> Iterator[SourceRow]:
    width = len(table.columns)
    for line, cells in rows:
        if len(cells) == width:
            yield line, cells
        elif problem := _width_problem(cells, width):
            table.problems.add(line, problem)
        else:
            yield line, cells[:width]


def _width_problem(cells: Sequence[Raw], width: int) -> str | None:
    if len(cells) < width:
        return f"the header has {width} columns and this has {len(cells)}. Complete it, or remove it."
    if not any_filled(cells[width:]):
        return None
    remedy = "Put quotes round a cell that holds the separator, or remove it."
    return f"the header has {width} columns and this has {_filled_width(cells)}. {remedy}"
