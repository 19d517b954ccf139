"""A table set aside in a private temporary database, so that memory does not grow with its length."""

import marshal
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from typing import Literal, NamedTuple

from msgspec import json

from trisect.engine.importing.source_table import SourceRow, SourceTable
from trisect.engine.progress import Report
from trisect.events.cases import CaseEvent
from trisect.events.log.database import insert
from trisect.events.values import Raw

_CELLS_A_PAGE = 50_000
_ENTRIES_AT_ONCE = 100
_LEAST_ASSUMED_WIDTH = 25
"""Some formats have named few columns, or none, when the size of a page is chosen."""
_COUNTED_IN_MEMORY = 300_000
_BYTES_COUNTED_IN_MEMORY = 100_000_000
"""A few cells can be huge, such as the descriptions of tickets."""

_SCHEMA = """
    PRAGMA journal_mode = OFF;
    PRAGMA cache_size = -16000;
    CREATE TABLE pages (rows BLOB);
    CREATE TABLE tallies (place INTEGER, counts BLOB);
    CREATE INDEX tallies_by_place ON tallies (place);
    CREATE TABLE entries (id TEXT, at INTEGER, outcome_only INTEGER, line INTEGER, content TEXT);
    CREATE TABLE backdated (id, at, line, subject, value, newest);
"""
_UNDATED_ENTRIES = "SELECT id, at, line, content, 1 AS is_last FROM entries"
_DATED_ENTRIES = """
    SELECT id, at, line, content, rowid = (
        SELECT rowid FROM entries
        WHERE at = entry.at AND id = entry.id
        ORDER BY outcome_only DESC, rowid DESC LIMIT 1
    ) AS is_last
    FROM entries AS entry
    ORDER BY at, outcome_only, rowid
"""
_STEPS_IN_CASES = """
    SELECT total(at > above), total(at < above), total(at = above) FROM (
        SELECT at, lag(at) OVER (PARTITION BY id ORDER BY line) AS above
        FROM entries WHERE NOT outcome_only AND line != ?
    )
"""
_PACE = """
    SELECT min(at), max(pause) FROM (
        SELECT at, at - lag(at) OVER (ORDER BY at) AS pause FROM entries WHERE NOT outcome_only GROUP BY at
    )
"""

Closing = Literal["ends", "withdraws"]
"""The option by which a row brings its case to a close."""
Subject = str | None
"""What a cell is about: the name of an attribute, or None for the outcome."""
THE_OUTCOME: None = None


class TableEntry(NamedTuple):
    """What one row says of one case at one time. A row that dates its outcome separately makes two entries."""

    case: str
    at: int | None
    line: int
    values: dict[str, Raw] | None
    """None in the entry that only dates an outcome."""
    outcome: str | None
    undated_outside: bool = False
    """The row says that the case is outside, but not since when."""
    closing: Closing | None = None
    recalls: CaseEvent | None = None
    """If the entry is not from the table, the event of the log that it tells again."""

    def after(self, earlier: "TableEntry", with_values: bool) -> "TableEntry":
        """This entry, with what it does not say itself taken from the one before it at the same time."""
        outcome = self.outcome
        closing = self.closing or earlier.closing
        if outcome is None and closing != "withdraws":
            outcome = earlier.outcome
        if not with_values:
            return self._replace(outcome=outcome)
        values = {**(earlier.values or {}), **(self.values or {})}
        return self._replace(values=values, outcome=outcome, closing=closing)


class BackdatedValue(NamedTuple):
    """A row's value that differs from the log's, and is older."""

    case: str
    at: int
    line: int
    subject: Subject
    value: str | None
    newest: int
    """The time of the log's value."""


class Spool:
    """Holds a table's rows, the counts of each column's cells, and the entries that are made from the rows."""

    def __init__(self) -> None:
        self.row_count = 0
        self.entry_count = 0
        self._db = sqlite3.connect("")  # With no name, SQLite makes a temporary file and deletes it on closing.
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        """Delete the temporary database."""
        self._db.close()

    def add_rows(self, table: SourceTable, report: Report) -> None:
        """Keep all of a table's rows, and count each column's different cells."""
        rows = iter(table.rows)
        counters: list[Counter[Raw]] = []
        bytes_counted = 0
        while page := list(islice(rows, _rows_a_page(table))):
            packed_page = marshal.dumps(page)
            self._db.execute("INSERT INTO pages VALUES (?)", (packed_page,))
            self.row_count += len(page)
            table.compare_repeats(page)

            while len(counters) < len(table.columns):
                counters.append(Counter())
            _count_cells(page, counters)
            bytes_counted += len(packed_page)
            if sum(map(len, counters)) > _COUNTED_IN_MEMORY or bytes_counted > _BYTES_COUNTED_IN_MEMORY:
                self._move_to_disk(counters)
                bytes_counted = 0
            report("Reading", table.share_read())
        self._move_to_disk(counters)

    def _move_to_disk(self, counters: list[Counter[Raw]]) -> None:
        for place, counter in enumerate(counters):
            counts = marshal.dumps(dict(counter))
            self._db.execute("INSERT INTO tallies VALUES (?, ?)", (place, counts))
            counter.clear()

    def cells(self, place: int) -> Iterator[tuple[Raw, int]]:
        """A column's different cells with their counts. In a long table one cell may come more than once."""
        for (counts,) in self._db.execute("SELECT counts FROM tallies WHERE place = ?", (place,)):
            yield from marshal.loads(counts).items()

    def rows(self) -> Iterator[SourceRow]:
        """The rows, in the order of the table."""
        for (page,) in self._db.execute("SELECT rows FROM pages"):
            yield from marshal.loads(page)

    def add_entries(self, entries: Iterable[TableEntry]) -> None:
        """Keep entries, after any that were added before."""
        entries = iter(entries)
        while batch := list(islice(entries, _ENTRIES_AT_ONCE)):
            insert(self._db, "INSERT INTO entries", "(?, ?, ?, ?, ?)", _packed(batch))
            self.entry_count += len(batch)
        self._db.execute("CREATE INDEX IF NOT EXISTS entries_by_case ON entries (id, at, outcome_only)")

    def reverse_entries(self) -> None:
        """Take the entries so far as if the file had its rows in the opposite order."""
        self._db.execute("UPDATE entries SET rowid = -rowid")

    def steps_in_cases(self, without_line: int) -> tuple[int, int, int]:
        """How often a case's next row in the file has a later time, an earlier one, or the same."""
        later, earlier, same = self._db.execute(_STEPS_IN_CASES, (without_line,)).fetchone()
        return int(later), int(earlier), int(same)

    def last_time(self) -> int | None:
        """The latest time of any entry, if they are dated."""
        last: int | None = self._db.execute("SELECT max(at) FROM entries").fetchone()[0]
        return last

    def pace(self) -> tuple[int, int | None]:
        """The time of the first row, and the longest pause from one row's time to the next if they have several."""
        first, longest_pause = self._db.execute(_PACE).fetchone()
        return first, longest_pause

    def has_one_row_a_case(self) -> bool:
        """Whether no id is on several rows."""
        (cases,) = self._db.execute("SELECT count(DISTINCT id) FROM entries").fetchone()
        return bool(cases == self.row_count)

    def dates_an_outcome(self) -> bool:
        """Whether any row gives an outcome a time of its own."""
        return self.entry_count > self.row_count

    def repeated_ids(self) -> Iterator[tuple[str, int, int]]:
        """Each id that is on several lines, with the first and the last of those lines."""
        return self._db.execute(
            "SELECT id, min(line), max(line) AS last FROM entries GROUP BY id HAVING count(*) > 1 ORDER BY last"
        )

    def entries_in_order(self, dated: bool) -> Iterator[tuple[TableEntry, bool]]:
        """The entries by time and then as in the file, each with whether it is its case's last one at that time.

        At any one time, the entries that only date an outcome come after the others.
        """
        query = _DATED_ENTRIES if dated else _UNDATED_ENTRIES
        for case, at, line, content, is_last in self._db.execute(query):
            yield TableEntry(case, at, line, *json.decode(content)), is_last

    def entries_of(self, case: str) -> Iterator[TableEntry]:
        """One case's entries, in the same order."""
        query = "SELECT at, line, content FROM entries WHERE id = ? ORDER BY at, outcome_only, rowid"
        for at, line, content in self._db.execute(query, (case,)):
            yield TableEntry(case, at, line, *json.decode(content))

    def entries_by_case(self) -> Iterator[TableEntry]:
        """All the entries, case by case, and each case's in that order."""
        query = "SELECT id, at, line, content FROM entries ORDER BY id, at, outcome_only, rowid"
        for case, at, line, content in self._db.execute(query):
            yield TableEntry(case, at, line, *json.decode(content))

    def add_backdated(self, value: BackdatedValue) -> None:
        """Set a value aside, to be judged when all the entries have been gone through."""
        self._db.execute("INSERT INTO backdated VALUES (?, ?, ?, ?, ?, ?)", value)

    def backdated_values(self) -> Iterator[BackdatedValue]:
        """The values that were set aside, case by case."""
        return map(BackdatedValue._make, self._db.execute("SELECT * FROM backdated ORDER BY id"))


def _rows_a_page(table: SourceTable) -> int:
    width = max(len(table.columns), _LEAST_ASSUMED_WIDTH)
    return 1 + _CELLS_A_PAGE // width


def _count_cells(page: list[SourceRow], counters: list[Counter[Raw]]) -> None:
    """Count column by column, which keeps the loop over the cells out of Python."""
    cells_by_row = [cells for _, cells in page]
    cells_by_column = zip_longest(*cells_by_row)
    for counter, cells in zip(counters, cells_by_column, strict=False):
        counter.update(cells)


def _packed(entries: Iterable[TableEntry]) -> list[object]:
    """The cells of entries' rows. The fields that no query needs share one, as JSON in the order of the class."""
    cells: list[object] = []
    for case, at, line, values, outcome, undated_outside, closing, _ in entries:
        outcome_only = int(values is None)
        content = json.encode((values, outcome, undated_outside, closing)).decode()
        cells += case, at, outcome_only, line, content
    return cells
