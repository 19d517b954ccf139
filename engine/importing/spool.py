"""A table set aside in a private temporary database, so that memory does not grow with its length."""

import marshal
import sqlite3
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Sized
from functools import lru_cache
from itertools import chain, compress, islice, repeat, zip_longest
from typing import Literal, NamedTuple

from msgspec import json

from trisect.engine.importing.source_table import SourceRow, SourceTable
from trisect.engine.progress import Report
from trisect.events.cases import CaseEvent
from trisect.events.log.database import insert
from trisect.events.values import Raw

_CELLS_A_PAGE = 50_000
_MOST_ROWS_A_PAGE = 500
"""A page is gone through several times, which is a third quicker while it fits the processor's cache."""
_ENTRIES_AT_ONCE = 100
_COUNTED_IN_MEMORY = 300_000
_BYTES_COUNTED_IN_MEMORY = 100_000_000
"""A few cells can be huge, such as the descriptions of tickets."""

_SCHEMA = """
    PRAGMA journal_mode = OFF;
    PRAGMA cache_size = -16000;
    CREATE TABLE row_pages (lines BLOB, columns BLOB);
    CREATE TABLE entry_pages (page BLOB);
    CREATE TABLE tallies (place INTEGER, counts BLOB);
    CREATE INDEX tallies_by_place ON tallies (place);
    CREATE TABLE entries (id TEXT, at INTEGER, outcome_only INTEGER, line INTEGER, content TEXT);
    CREATE TABLE passed_over (id TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE backdated (id, at, line, subject, value, newest);
    CREATE TABLE repeats (serial, at, kind, is_new, PRIMARY KEY (serial, at, kind)) WITHOUT ROWID;
"""
"""An undated entry has only its id and its line in `entries`. The rest is in `entry_pages`."""
_ENTRIES_AS_ADDED = "SELECT id, at, line, content, 1 AS is_last FROM entries"
_DATED_ENTRIES = """
    SELECT id, at, line, content, rowid = (
        SELECT rowid FROM entries
        WHERE at = entry.at AND id = entry.id
        ORDER BY outcome_only DESC, rowid DESC LIMIT 1
    ) AS is_last
    FROM entries AS entry WHERE id NOT IN passed_over
    ORDER BY at, outcome_only, rowid
"""
_ENTRIES_BY_CASE = """
    SELECT id, at, line, content FROM entries WHERE id NOT IN passed_over ORDER BY id, at, outcome_only, rowid
"""
_KINDS_OF_REPEATS = "SELECT kind FROM repeats WHERE serial = ? AND at = ?"
_STEPS_IN_CASES = """
    SELECT total(at > above), total(at < above), total(at = above) FROM (
        SELECT at, lag(at) OVER (PARTITION BY id ORDER BY line) AS above
        FROM entries WHERE NOT outcome_only AND line != ?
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


class RowPage(NamedTuple):
    """Some of a table's rows, column by column."""

    lines: Sequence[int]
    columns: Mapping[int, Sequence[Raw]]
    """The cells by their column's place. Each column has one for every line."""


class EntryPage(NamedTuple):
    """What some rows say, apart from their times, column by column."""

    cases: Sequence[str]
    lines: Sequence[int]
    values: Mapping[str, Sequence[Raw]]
    outcomes: Sequence[str | None]
    closings: Sequence[Closing | None]

    def value_rows(self) -> Iterator[tuple[Raw, ...]]:
        """Each row's values, in the order of the attributes in `values`."""
        if not self.values:
            return repeat((), len(self.cases))
        return zip(*self.values.values(), strict=True)

    def entries(self) -> Iterator[TableEntry]:
        """An undated entry for each row."""
        values = map(dict, map(zip, repeat(list(self.values)), self.value_rows()))
        times = repeat(None)
        undated_outside = repeat(False)
        return map(TableEntry, self.cases, times, self.lines, values, self.outcomes, undated_outside, self.closings)

    def only(self, wanted: Sequence[object]) -> "EntryPage":
        """The rows for which `wanted` has something true."""
        return EntryPage(
            cases=list(compress(self.cases, wanted)),
            lines=list(compress(self.lines, wanted)),
            values={attribute: list(compress(values, wanted)) for attribute, values in self.values.items()},
            outcomes=list(compress(self.outcomes, wanted)),
            closings=list(compress(self.closings, wanted)),
        )

    def entry(self, index: int) -> TableEntry:
        """One of the `entries`."""
        return TableEntry(
            case=self.cases[index],
            at=None,
            line=self.lines[index],
            values={attribute: values[index] for attribute, values in self.values.items()},
            outcome=self.outcomes[index],
            closing=self.closings[index],
        )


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
    """Holds a table's rows, the counts of each column's cells, and the entries that are made from the rows.

    Rows and undated entries are only gone through in order, so they are kept in pages. Dated entries must be sorted.
    """

    def __init__(self) -> None:
        self.row_count = 0
        self.entry_count = 0
        self.entries_passed_over = 0
        self._db = sqlite3.connect("")  # With no name, SQLite makes a temporary file and deletes it on closing.
        self._db.executescript(_SCHEMA)
        self._width = 0
        self._entries_before_page: list[int] = []
        self._entry_page = lru_cache(maxsize=1)(self._read_entry_page)

    def close(self) -> None:
        """Delete the temporary database."""
        self._db.close()

    def add_rows(self, table: SourceTable, report: Report) -> None:
        """Keep all of a table's rows, and count each column's different cells."""
        rows = iter(table.rows)
        counters: list[Counter[Raw]] = []
        bytes_counted = 0
        while page := list(islice(rows, _rows_a_page(table))):
            table.compare_repeats(page)
            lines, columns = _transposed(page)
            page.clear()  # marshal is much slower on a cell that something else also refers to.
            packed_columns = marshal.dumps(list(map(marshal.dumps, columns)))  # Each can then be read alone.
            self._db.execute("INSERT INTO row_pages VALUES (?, ?)", (marshal.dumps(lines), packed_columns))
            self.row_count += len(lines)

            while len(counters) < len(table.columns):
                counters.append(Counter())
            for counter, cells in zip(counters, columns, strict=False):
                counter.update(cells)
            bytes_counted += len(packed_columns)
            if sum(map(len, counters)) > _COUNTED_IN_MEMORY or bytes_counted > _BYTES_COUNTED_IN_MEMORY:
                self._move_to_disk(counters)
                bytes_counted = 0
            report("Reading", table.share_read())
        self._move_to_disk(counters)
        self._width = len(table.columns)

    def _move_to_disk(self, counters: list[Counter[Raw]]) -> None:
        for place, counter in enumerate(counters):
            cells_and_counts = (list(counter), list(counter.values()))
            counter.clear()
            self._db.execute("INSERT INTO tallies VALUES (?, ?)", (place, marshal.dumps(cells_and_counts)))

    def cells(self, place: int) -> Iterator[tuple[Raw, int]]:
        """A column's different cells with their counts. In a long table one cell may come more than once."""
        for (counts,) in self._db.execute("SELECT counts FROM tallies WHERE place = ?", (place,)):
            yield from zip(*marshal.loads(counts), strict=True)

    def row_pages(self, places: Collection[int]) -> Iterator[RowPage]:
        """The rows in the order of the table, with only the columns at these places."""
        for packed_lines, packed_columns in self._db.execute("SELECT lines, columns FROM row_pages"):
            lines = marshal.loads(packed_lines)
            stored = marshal.loads(packed_columns)
            columns: dict[int, Sequence[Raw]] = dict.fromkeys(places, (None,) * len(lines))
            for place in columns:
                if place < len(stored):
                    columns[place] = marshal.loads(stored[place])
            yield RowPage(lines, columns)

    def rows(self) -> Iterator[SourceRow]:
        """The rows in the order of the table, each with a cell for every column."""
        for lines, columns in self.row_pages(range(self._width)):
            yield from zip(lines, zip(*columns.values(), strict=True), strict=True)

    def add_undated_entries(self, pages: Iterable[EntryPage]) -> None:
        """Keep all the entries of a table that has no times."""
        for page in pages:
            self._db.execute("INSERT INTO entry_pages VALUES (?)", (json.encode(page),))
            ids_and_lines = list(chain.from_iterable(zip(page.cases, page.lines, strict=True)))
            insert(self._db, "INSERT INTO entries (id, line)", "(?, ?)", ids_and_lines)
            self._entries_before_page.append(self.entry_count)
            self.entry_count += len(page.cases)
        self._db.execute("CREATE INDEX entries_by_case ON entries (id)")

    def entry_pages(self) -> Iterator[EntryPage]:
        """The entries of a table that has no times, in its order."""
        return map(self._entry_page, range(1, len(self._entries_before_page) + 1))

    def _read_entry_page(self, number: int) -> EntryPage:
        (page,) = self._db.execute("SELECT page FROM entry_pages WHERE rowid = ?", (number,)).fetchone()
        return EntryPage(*json.decode(page))

    def _undated_entry(self, number: int) -> TableEntry:
        """Entries and their pages are both numbered from 1."""
        page_number = bisect_left(self._entries_before_page, number)
        index = number - 1 - self._entries_before_page[page_number - 1]
        return self._entry_page(page_number).entry(index)

    def add_dated_entries(self, entries: Iterable[TableEntry]) -> None:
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
        if self._entries_before_page:
            return None
        last: int | None = self._db.execute("SELECT max(at) FROM entries").fetchone()[0]
        return last

    def first_time(self) -> int:
        """The earliest time of any entry. They must be dated."""
        first: int = self._db.execute("SELECT min(at) FROM entries").fetchone()[0]
        return first

    def first_times(self) -> Iterator[tuple[str, int]]:
        """Each id, with the time of its earliest entry. They must be dated."""
        return self._db.execute("SELECT id, min(at) FROM entries GROUP BY id")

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
        if self._entries_before_page:
            for page in self.entry_pages():
                yield from zip(page.entries(), repeat(True))
            return
        query = _DATED_ENTRIES if dated else _ENTRIES_AS_ADDED
        for case, at, line, content, is_last in self._db.execute(query):
            yield TableEntry(case, at, line, *json.decode(content)), is_last

    def entries_of(self, case: str) -> Iterator[TableEntry]:
        """One case's entries, in the same order."""
        query = "SELECT rowid, at, line, content FROM entries WHERE id = ? ORDER BY at, outcome_only, rowid"
        for number, at, line, content in self._db.execute(query, (case,)):
            if at is None:
                yield self._undated_entry(number)
            else:
                yield TableEntry(case, at, line, *json.decode(content))

    def entries_by_case(self) -> Iterator[TableEntry]:
        """All the dated entries, case by case, and each case's in that order."""
        for case, at, line, content in self._db.execute(_ENTRIES_BY_CASE):
            yield TableEntry(case, at, line, *json.decode(content))

    def pass_over(self, entries_by_case: Mapping[str, Sized]) -> None:
        """From now on, leave these cases' dated entries out of `entries_in_order` and `entries_by_case`."""
        insert(self._db, "INSERT INTO passed_over", "(?)", list(entries_by_case))
        self.entries_passed_over += sum(map(len, entries_by_case.values()))

    def add_repeats(self, cells: Sequence[int | str], are_new: bool) -> None:
        """Keep rows that changed nothing. For each, the cells are its case's serial, its time and its kind."""
        insert(self._db, "INSERT OR IGNORE INTO repeats", f"(?, ?, ?, {are_new:d})", cells)

    def logged_repeats(self, serial: int) -> list[tuple[int, str]]:
        """The time and the kind of those that are about one case and are not new, earliest first."""
        query = "SELECT at, kind FROM repeats WHERE serial = ? AND NOT is_new ORDER BY at"
        return self._db.execute(query, (serial,)).fetchall()

    def repeats_at(self, serial: int, at: int) -> list[str]:
        """The kinds of those that are about one case at one time."""
        return [kind for (kind,) in self._db.execute(_KINDS_OF_REPEATS, (serial, at))]

    def new_repeats(self) -> Iterator[tuple[str, int, int]]:
        """The kind, the time and the serial of each that is new, in that order."""
        return self._db.execute("SELECT kind, at, serial FROM repeats WHERE is_new ORDER BY kind, at, serial")

    def add_backdated(self, value: BackdatedValue) -> None:
        """Set a value aside, to be judged when all the entries have been gone through."""
        self._db.execute("INSERT INTO backdated VALUES (?, ?, ?, ?, ?, ?)", value)

    def backdated_values(self) -> Iterator[BackdatedValue]:
        """The values that were set aside, case by case."""
        return map(BackdatedValue._make, self._db.execute("SELECT * FROM backdated ORDER BY id"))


def _rows_a_page(table: SourceTable) -> int:
    """Some formats have named no columns yet when the size of the first page is chosen."""
    return min(_MOST_ROWS_A_PAGE, 1 + _CELLS_A_PAGE // max(len(table.columns), 1))


def _transposed(rows: Sequence[SourceRow]) -> tuple[tuple[int, ...], list[tuple[Raw, ...]]]:
    """The rows' lines, and their cells column by column."""
    lines, cells_by_row = zip(*rows, strict=True)
    return lines, list(zip_longest(*cells_by_row))


def _packed(entries: Iterable[TableEntry]) -> list[object]:
    """The cells of entries' rows. The fields that no query needs share one, as JSON in the order of the class."""
    cells: list[object] = []
    for case, at, line, values, outcome, undated_outside, closing, _ in entries:
        outcome_only = int(values is None)
        content = json.encode((values, outcome, undated_outside, closing)).decode()
        cells += case, at, outcome_only, line, content
    return cells
